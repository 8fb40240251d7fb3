"""JSON Lines, and JSON files that hold one array of records."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from kgemb.corpus.files import STDIN, format_of, name_of, read_lines
from kgemb.corpus.limits import MAX_RECORD_CHARS
from kgemb.corpus.problems import warn
from kgemb.errors import KgembError

JSON_FORMATS = (".json", ".jsonl", ".ndjson")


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
        raise KgembError("the JSON is nested too deeply.") from error


def json_texts(path: Path) -> Iterator[tuple[str, str]]:
    """The place and the undecoded text of each record."""
    name = name_of(path)
    if format_of(path) == ".json" and not _has_a_record_a_line(path):
        for number, record in enumerate(_whole_file(path), 1):
            yield f"{name}, record {number}", msgspec.json.encode(record).decode()
        return
    empty = True
    for number, line in enumerate(read_lines(path), 1):
        if text := _bare(line):
            empty = False
            yield f"{name}, line {number}", text
    if empty and path != STDIN:
        warn(f"{name}: the file holds no records.")


def _bare(line: str) -> str:
    """A line without what surrounds a record in an array laid out as Wikidata's dumps are."""
    text = line.strip().lstrip("\ufeff").removesuffix(",")  # Joined files have a mark at each joint.
    return "" if text in ("[", "]") else text


def _has_a_record_a_line(path: Path) -> bool:
    first = "".join(islice(filter(None, map(_bare, read_lines(path))), 1))
    return not first or (first.startswith("{") and first.endswith("}"))


def _whole_file(path: Path) -> list[Any]:
    lines, size = [], 0
    for line in read_lines(path):
        lines.append(line)
        size += len(line)
        if size > MAX_RECORD_CHARS:
            raise KgembError(f"{path}: too long for one JSON value. Write one record a line.")
    try:
        value = decode_json("".join(lines))
    except KgembError as error:
        raise KgembError(f"{path}: {error}") from error
    return value if isinstance(value, list) else [value]


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """The place and the value of each record."""
    for place, text in json_texts(path):
        try:
            value = decode_json(text)
        except KgembError as error:
            raise KgembError(f"{place}: {error}") from error
        yield place, value
