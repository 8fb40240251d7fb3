"""Sort whatever is given as entities or relations into tables, RDF files and single records."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal

from kgemb.corpus.files import format_of, readable_files
from kgemb.corpus.jsonl import JSON_FORMATS, json_values
from kgemb.corpus.rdf import RDF_FORMATS
from kgemb.corpus.tables import is_frame
from kgemb.errors import KgembError

Part = tuple[Literal["table", "rdf", "record"], str, Any]  # The kind, the place, and the thing itself.


def parts_of(source: Any, table_formats: Collection[str], content: str) -> Iterator[Part]:
    """The parts of a path, a frame, or an iterable of paths, frames and records."""
    if is_frame(source):
        yield "table", "the data frame", source
    elif isinstance(source, str | os.PathLike):
        for path in readable_files(source, (*JSON_FORMATS, *RDF_FORMATS, *table_formats), content):
            if format_of(path) in JSON_FORMATS:
                yield from (("record", place, value) for place, value in json_values(path))
            else:
                yield "rdf" if format_of(path) in RDF_FORMATS else "table", str(path), path
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        for number, item in enumerate(source, 1):
            if isinstance(item, str | os.PathLike) or is_frame(item):
                yield from parts_of(item, table_formats, content)
            else:
                yield "record", f"{content}, record {number}", item
    else:
        raise KgembError(
            f"Give {content} as a path, a frame or a list of records, not {type(source).__name__}."
        )
