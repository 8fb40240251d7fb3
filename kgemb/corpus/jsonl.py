"""JSON Lines, and JSON files that hold an array of records."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from kgemb.corpus.files import STDIN, format_of, name_of, read_lines
from kgemb.corpus.json_array import TOO_DEEP, array_texts
from kgemb.corpus.problems import warn
from kgemb.errors import KgembError

JSON_FORMATS = (".json", ".jsonl", ".ndjson")
_SAMPLE_LINES, _SAMPLE_CHARS = 3, 8_000_000


def decode_json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        if found := re.search(r"\(byte (\d+)\)", cause):
            near = text.encode()[max(0, int(found[1]) - 20) : int(found[1]) + 20].decode(errors="ignore")
            cause += f" in {near!r}"
        raise KgembError(f"broken JSON: {cause}. Write one whole JSON object on each line.") from error
    except RecursionError as error:
        raise KgembError(TOO_DEEP) from error


def json_texts(path: Path) -> Iterator[tuple[str, str]]:
    """The place and the undecoded text of each record."""
    name, empty = name_of(path), True
    by_line = format_of(path) != ".json" or _has_a_record_a_line(path)
    unit, texts = ("line", map(_bare, read_lines(path))) if by_line else ("record", array_texts(path))
    for number, text in enumerate(texts, 1):
        if text:
            empty = False
            yield f"{name}, {unit} {number}", text
    if empty and path != STDIN:
        warn(f"{name}: the file holds no records.")


def _bare(line: str) -> str:
    """A line without what surrounds a record in an array laid out as Wikidata's dumps are."""
    text = line.strip().lstrip("\ufeff").removesuffix(",")  # Joined files have a mark at each joint.
    if text.startswith("{"):
        return text.removesuffix("]") if text.endswith("}]") else text
    return "" if text in ("[", "]") else text


def _has_a_record_a_line(path: Path) -> bool:
    """Such a file is cut into records without parsing it, which is much faster."""
    lines = islice(filter(None, map(_bare, read_lines(path, cut=_SAMPLE_CHARS))), _SAMPLE_LINES)
    try:
        return all(line.startswith("{") and msgspec.json.decode(line, type=msgspec.Raw) for line in lines)
    except (msgspec.DecodeError, RecursionError):
        return False


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """The place and the value of each record."""
    for place, text in json_texts(path):
        try:
            value = decode_json(text)
        except KgembError as error:
            raise KgembError(f"{place}: {error}") from error
        yield place, value
