"""Split CSV and TSV files into cells, whichever separator they were saved with."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from kgemb.corpus.files import STDIN, format_of, name_of, read_lines
from kgemb.corpus.limits import MAX_DOCUMENT_CHARS
from kgemb.corpus.values import column_key
from kgemb.errors import KgembError

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.
SAMPLE_ROWS = 200
_DECLARED = re.compile(r'"?sep=(.)"?\s*')  # Excel's way to name the separator.
_LONG_CELL = f"a cell may have {MAX_DOCUMENT_CHARS:,} characters at most. Is a quote left open?"
_NEEDED_QUOTE = re.compile(r'(?:^|\t)"[^"\t\r\n,;]*+(?:[\t\r\n,;]|"")')


def read_delimited(path: Path, expected: Collection[str], separators: str) -> tuple[str, Iterator[Row]]:
    """The separator and the rows. `expected` holds column keys that the header may have."""
    if path == STDIN or path.is_fifo():  # The start is read twice.
        raise KgembError(f"{name_of(path)}: a table cannot be read from a pipe. Save it as a file.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARS))
    sample = list(islice(read_lines(path), SAMPLE_ROWS))
    if any("\0" in line for line in sample):
        raise KgembError(f"{path}: the file has NUL characters. Save it as UTF-8 text, without them.")
    if sample and (declared := _DECLARED.fullmatch(sample[0])):
        return declared[1], islice(_rows(path, declared[1]), 1, None)
    if format_of(path) == ".csv":
        separators = "," + separators  # The first of equals wins.
    try:
        delimiter = max(separators, key=lambda separator: _fit(sample, separator, expected))
    except csv.Error as error:
        raise KgembError(f"{path}: {_LONG_CELL}") from error
    return delimiter, _rows(path, delimiter)


def _fit(sample: list[str], delimiter: str, expected: Collection[str]) -> tuple[int, bool, float]:
    """How many expected names a separator brings out, and how evenly it splits the rows."""
    rows = [row for row in csv.reader(sample, delimiter=delimiter, skipinitialspace=True) if any(row)]
    named = max((sum(column_key(cell) in expected for cell in row) for row in rows[:20]), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    share = max(widths.values(), default=0) / max(len(rows), 1)
    if delimiter == " ":  # Names hold spaces too, so this is the last resort.
        return 0, False, share / 2
    return named, delimiter == "\t" and share > 0.5, share


def _rows(path: Path, delimiter: str) -> Iterator[Row]:
    lines = read_lines(path)
    if delimiter != "\t":
        yield from _quoted_rows(lines, delimiter, path, 1)
        return
    quoted = None  # Finding out takes a pass over the file, which few files need.
    for number, line in enumerate(lines, 1):
        if quoted is None and (line.startswith('"') or '\t"' in line):
            quoted = _uses_quoting(path)
        if quoted:
            yield from _quoted_rows(chain([line], lines), delimiter, path, number)
            return
        yield number, line.split("\t")


def _quoted_rows(lines: Iterable[str], delimiter: str, path: Path, first: int) -> Iterator[Row]:
    if delimiter not in " \t":  # Lenient parsing would hide an unclosed quote, so padding is removed first.
        mark = re.escape(delimiter)
        # An even run of quotes closes no cell, unless it is the whole cell.
        padding = re.compile(rf'((?<!")(?:"")*+"|(?:^|{mark}) *+(?:"")++) ++(?={mark}|[\r\n]*\Z)')
        lines = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise KgembError(
            f"{path}, line {number}: broken quoting ({error}). "
            'Close each quoted cell, and write a quote inside it as "".'
        ) from error


def _uses_quoting(path: Path) -> bool:
    """Spreadsheets quote the cells of a TSV file. Scripts do not, and their ids may begin with a quote."""
    try:
        deque(csv.reader(read_lines(path), delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        return False
    return next(read_lines(path)).startswith('"') or any(map(_NEEDED_QUOTE.search, read_lines(path)))
