"""Print the rows of a table so that a spreadsheet takes every cell as data."""

import csv
import re
import sys
from codecs import getwriter
from collections.abc import Iterator
from typing import Any

from kgemb.cli.common import print_json
from kgemb.errors import KgembError

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def print_table(rows: Iterator[list[Any]], as_json: bool) -> None:
    """The first row is the header. JSON has an object a row, and changes no cell."""
    header = next(rows)
    if as_json:
        if len(set(header)) < len(header):
            raise KgembError("Two columns have the same name, so JSON would lose one. Rename it.")
        for row in rows:
            print_json(dict(zip(header, row, strict=True)))
        return
    writer = csv.writer(getwriter("utf-8")(sys.stdout.buffer))
    writer.writerow(map(_as_data, header))
    writer.writerows(map(_as_data, row) for row in rows)


def _as_data(cell: Any) -> Any:
    if isinstance(cell, float):
        return round(cell, 4)
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell
