"""Lists and numbers as people type them into cells. A column is judged as a whole."""

import ast
import math
import re
import warnings
from collections.abc import Iterable, Sequence

import msgspec

from kgemb.corpus.problems import warn
from kgemb.corpus.values import as_text, clean_text
from kgemb.errors import KgembError

_NO_NUMBER = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_GROUP_MARKS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    ".": re.compile(r"[-+]?(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e[-+]?\d+)?"),
}


def parse_lists(cells: Sequence[str], column: str, places: Sequence[str]) -> list[list[str]]:
    """Each cell as a list: written as in JSON or Python, or split at the column's one separator."""
    literals = [_literal(cell) for cell in cells]
    typed = "\0".join(cell for cell, literal in zip(cells, literals, strict=True) if literal is None)
    separator = next((mark for mark in "|;," if mark in typed), "|")
    if separator == ",":
        first = next(i for i, cell in enumerate(cells) if literals[i] is None and "," in cell)
        warn(
            f'{places[first]}: split the {column} at commas, as in "{cells[first][:60]}". '
            'If a comma is part of a name, separate names with "|" or end one cell with it.'
        )
    return [
        clean_list(cell.replace("\n", separator).split(separator) if items is None else map(as_text, items))
        for cell, items in zip(cells, literals, strict=True)
    ]


def clean_list(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean_text, items))))


def _literal(cell: str) -> list[object] | None:
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return msgspec.json.decode(cell, type=list)
    except (msgspec.DecodeError, RecursionError):
        pass
    try:  # pandas writes lists as Python prints them, and arrays without the commas.
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(re.sub(r"""(['"])\s+(?=['"])""", r"\1, ", cell))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None


def parse_numbers(
    cells: Sequence[str], column: str, places: Sequence[str], delimiter: str | None
) -> list[float | None]:
    """Each cell as a number. "1,234" is refused unless another cell shows what its comma means."""
    texts = [_GROUP_MARKS.sub("", cell.lower().replace("−", "-")) for cell in cells]
    mark = _decimal_mark(texts, column, delimiter)
    numbers: list[float | None] = []
    for text, cell, place in zip(texts, cells, places, strict=True):
        if text in _NO_NUMBER:
            numbers.append(None)
            continue
        if mark is None and _EITHER_MARK.fullmatch(text):
            raise KgembError(
                f'{place}: the {column} "{cell}" could have a decimal mark or a thousands separator. '
                "Write it without a thousands separator, or with other than three decimals."
            )
        number = _number(text, mark or ".")
        if not math.isfinite(number):
            raise KgembError(
                f'{place}: the {column} "{cell[:60]}" is not a number like the column\'s others.'
            )
        numbers.append(number)
    return numbers


def _decimal_mark(texts: Sequence[str], column: str, delimiter: str | None) -> str | None:
    marked = [text for text in texts if "," in text or "." in text]
    for text in marked:
        if not _EITHER_MARK.fullmatch(text):
            return "." if _NUMBER["."].fullmatch(text) else ","
    has_comma = any("," in text for text in marked)
    if column != "popularity":  # No coordinate reaches a thousand.
        return "," if has_comma else "."
    # Spreadsheets separate cells by semicolons where a full stop groups thousands.
    return None if has_comma or delimiter == ";" else "."


def _number(text: str, mark: str) -> float:
    try:
        plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
        return float(plain) if _NUMBER[mark].fullmatch(text) else math.nan
    except ValueError:
        return math.nan
