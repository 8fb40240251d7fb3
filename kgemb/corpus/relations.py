"""Read a knowledge base's facts, or a plain graph's edges, from files, frames or records."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kgemb.corpus.delimited import SAMPLE_ROWS, Row
from kgemb.corpus.files import format_of, readable_files
from kgemb.corpus.jsonl import JSON_FORMATS, json_values
from kgemb.corpus.problems import Tally, warn
from kgemb.corpus.rdf import RDF_FORMATS, rdf_facts
from kgemb.corpus.records import Triple
from kgemb.corpus.tables import SEPARATORS, TABLE_FORMATS, TableScan, is_frame, scan_table
from kgemb.corpus.values import as_text, column_key
from kgemb.corpus.wikidata import is_wikidata, item_facts
from kgemb.errors import KgembError

# The names of the head, relation and tail columns, the most telling first.
_NAMES = [
    [name + suffix for name in names.split() for suffix in ("", "id", "entity")]
    for names in (
        "head subject source src from fromnode node1 entity1",
        "relation predicate relationship relationtype rel property type label",
        "tail object target dst destination to tonode node2 entity2",
    )
]
_EXPECTED = frozenset(chain(*_NAMES))
_FORMATS = (*JSON_FORMATS, *TABLE_FORMATS, *RDF_FORMATS, ".edges", ".edgelist")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_ADD_HEADER = 'Add a header that names the "head" and "tail" columns, and "relation" if there is one.'


def read_relations(source: Any) -> Iterator[Triple]:
    """The facts of a path, a frame, or an iterable of paths, Triples, dicts or tuples, streamed."""
    incomplete = Tally("left out a row that lacks its head, relation or tail.")
    yield from _triples(source, incomplete)
    incomplete.report()


def _triples(source: Any, incomplete: Tally) -> Iterator[Triple]:
    if is_frame(source):
        yield from _from_table(source, incomplete)
    elif isinstance(source, str | os.PathLike):
        for path in readable_files(source, _FORMATS, "relations"):
            yield from _from_file(path, incomplete)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        for number, item in enumerate(source, 1):
            if isinstance(item, str | os.PathLike) or is_frame(item):
                yield from _triples(item, incomplete)
            else:
                yield from _from_record(item, f"relation {number}", incomplete)
    else:
        raise KgembError(f"Relations are a path, a frame or a list of records, not {type(source).__name__}.")


def _from_file(path: Path, incomplete: Tally) -> Iterator[Triple]:
    if format_of(path) in JSON_FORMATS:
        for place, value in json_values(path):
            yield from (
                item_facts(value, place) if is_wikidata(value) else _from_record(value, place, incomplete)
            )
    elif format_of(path) in RDF_FORMATS:
        yield from rdf_facts(path)
    else:
        yield from _from_table(path, incomplete)


@lru_cache(maxsize=256)
def _named_columns(names: tuple[Any, ...]) -> list[int] | None:
    """The positions of head, relation (if it is named) and tail, or None if this is no header."""
    keys = [column_key(str(name)) for name in names]
    found = [next((keys.index(name) for name in role if name in keys), None) for role in _NAMES]
    return None if found[0] is None or found[2] is None else [index for index in found if index is not None]


def _triple(values: Sequence[str]) -> Triple:
    return Triple(values[0], values[1] if len(values) == 3 else None, values[-1])


def _from_record(record: Any, place: str, incomplete: Tally) -> Iterator[Triple]:
    if isinstance(record, Triple):
        record = record.head, record.relation, record.tail
    elif isinstance(record, Mapping) and (columns := _named_columns(tuple(record))):
        given = list(record.values())
        record = [given[index] for index in columns]
    elif hasattr(record, "tolist"):
        record = record.tolist()
    if (
        not isinstance(record, list | tuple)
        or len(record) not in (2, 3)
        or any(isinstance(value, list | dict) for value in record)
    ):
        raise KgembError(f'{place}: a fact is one "head", "relation" and "tail", or one "head" and "tail".')
    if record[1] is None and len(record) == 3:
        record = record[0], record[2]
    values = [as_text(value) for value in record]
    if all(values):
        yield _triple(values)
    else:
        incomplete.add(place)


def _from_table(source: Any, incomplete: Tally) -> Iterator[Triple]:
    scan = scan_table(source, _EXPECTED, SEPARATORS + " ")
    sample = list(islice(scan.rows, SAMPLE_ROWS))
    if not sample:
        raise KgembError(f"{scan.name}: the table is empty.")
    first = sample[0][1]
    scan.rows = chain(sample[1:], scan.rows)
    rows: Iterable[Row]
    if columns := _named_columns(tuple(first)):
        rows = scan.body(first)
        unread = [name for index, name in enumerate(first) if name and index not in columns]
        if len(columns) == 2 and unread:
            warn(f'{scan.name}: no column is named "relation", so read plain edges, without "{unread[0]}".')
    else:
        columns = _unnamed_columns(scan, sample)
        is_header = scan.has_header or (len(columns) == 3 and column_key(first[columns[1]]) in _NAMES[1][:9])
        rows = scan.body(first) if is_header else _without_header(scan, sample[0], columns[-1] + 1)
    for number, cells in rows:
        values = [cells[index] for index in columns]
        if all(values):
            yield _triple(values)
        else:
            incomplete.add(scan.place(number))


def _unnamed_columns(scan: TableScan, sample: list[Row]) -> list[int]:
    used = sorted({index for _, cells in sample for index, cell in enumerate(cells) if cell})
    if len(used) not in (2, 3):
        number = next(number for number, cells in sample if any(cells[used[-1] :]))
        raise KgembError(f"{scan.place(number)}: found {len(used)} column(s), not 2 or 3. {_ADD_HEADER}")
    last = [cells[used[-1]] for _, cells in sample[1:] if len(cells) > used[-1]]
    if len(used) == 3 and last and all(map(_DECIMAL.fullmatch, last)):
        raise KgembError(f"{scan.name}: the third column looks like weights, not entities. {_ADD_HEADER}")
    return used


def _without_header(scan: TableScan, first: Row, width: int) -> Iterator[Row]:
    """All rows. A first row that shares nothing with the many others may be a header of unknown names."""
    yield first[0], first[1] + [""] * width
    names = set(filter(None, first[1]))
    alone, count = not any(name.isdigit() for name in names), 0
    for number, cells in scan.rows:
        if any(cells[width:]):
            raise KgembError(f"{scan.place(number)}: this row has more cells than the first. {_ADD_HEADER}")
        alone = alone and names.isdisjoint(cells)
        count += 1
        yield number, cells if len(cells) >= width else cells + [""] * width
    if alone and count >= 5:
        warn(
            f'{scan.place(first[0])}: read "{" ".join(first[1])}" as a fact. '
            'If it is a header, name the columns "head", "relation" and "tail".'
        )
