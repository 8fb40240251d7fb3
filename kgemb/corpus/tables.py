"""One reader for tables as people save them: delimited text, Excel, Parquet and data frames."""

import io
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kgemb.corpus.delimited import SAMPLE_ROWS, Row, read_delimited
from kgemb.corpus.files import format_of, open_bytes
from kgemb.corpus.problems import Tally, warn
from kgemb.corpus.values import as_text, column_key, trim
from kgemb.errors import KgembError

_WORKBOOK_FORMATS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_FORMATS = (".csv", ".tsv", ".tab", ".txt", ".parquet", *_WORKBOOK_FORMATS)
SEPARATORS = "\t,;|"
_PARQUET_ROWS, _PARQUET_BYTES = 1024, 1 << 20  # Read at once. A row group may be the whole file.


@dataclass
class TableScan:
    """Trimmed text cells being read. `rows` starts at the header, or else at the first data."""

    name: str
    delimiter: str | None  # None unless it comes from text.
    rows: Iterator[Row]
    has_header: bool = False  # Known for certain, as in a frame.

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.delimiter else 'row'} {number}"

    def first_row(self) -> Row:
        for row in self.rows:
            return row
        raise KgembError(f"{self.name}: the table is empty.")

    def body(self, header: list[str]) -> Iterator[Row]:
        """The remaining rows, as wide as `header`."""
        repeated = Tally("left out a repeat of the header.")
        short = Tally("the row has fewer cells than the header; read the missing ones as empty.")
        width, number = len(header), None
        for number, cells in self.rows:
            if cells == header:
                repeated.add(self.place(number))
                continue
            if any(cells[width:]):
                raise KgembError(
                    f"{self.place(number)}: the row has {len(cells)} cells but the header has {width}. "
                    "Name every column, and put quotes around a cell that holds the separator."
                )
            if len(cells) < width and any(header[len(cells) :]):
                short.add(self.place(number))
            yield number, cells if len(cells) == width else (cells + [""] * width)[:width]
        if number is None:
            warn(f"{self.name}: the table has a header but no rows.")
        repeated.report()
        short.report()


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and (hasattr(source, "iter_rows") or hasattr(source, "itertuples"))


def scan_table(source: Any, expected: Collection[str], separators: str = SEPARATORS) -> TableScan:
    """Stream a table, without its blank rows and any title above it. `expected` holds column keys."""
    if is_frame(source):
        return TableScan("the data frame", None, _filled(_as_rows(_frame_values(source), 0)), True)
    if not isinstance(source, str | os.PathLike):
        raise KgembError(f"A table is a path or a pandas or Polars frame, not {type(source).__name__}.")
    path = Path(source)
    if format_of(path) == ".parquet":
        return TableScan(str(path), None, _filled(_as_rows(_parquet_values(path), 0)), True)
    if format_of(path) in _WORKBOOK_FORMATS:
        scan = TableScan(str(path), None, _filled(_as_rows(_workbook_values(path, expected), 1)))
    else:
        delimiter, rows = read_delimited(path, expected, separators)
        scan = TableScan(str(path), delimiter, _filled(rows))
    sample = list(islice(scan.rows, SAMPLE_ROWS))
    start = _first_table_row([cells for _, cells in sample], expected)
    if start:
        title = " ".join(filter(None, sample[0][1]))[:60]
        warn(f'{scan.place(sample[0][0])}: left out {start} row(s) above the table, from "{title}".')
    scan.rows = chain(sample[start:], scan.rows)
    return scan


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        cells = [trim(cell) for cell in cells]
        if any(cells):
            yield number, cells


def _first_table_row(rows: list[list[str]], expected: Collection[str]) -> int:
    """The row with the most expected names, or else the first that is about as full as the others."""
    if not rows:
        return 0
    named = [len({key for key in map(column_key, row) if key in expected}) for row in rows[:20]]
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    if max(named) >= min(2, usual):
        return named.index(max(named))
    # Comments head many published edge lists.
    full = (i for i, row in enumerate(rows) if filled[i] > usual / 2 and not row[0].startswith(("# ", "% ")))
    return next(full, 0)


def _as_rows(values: Iterable[Iterable[Any]], first: int) -> Iterator[Row]:
    return enumerate(([as_text(value) for value in row] for row in values), first)


def _frame_values(frame: Any) -> Iterator[Iterable[Any]]:
    if hasattr(frame, "iter_rows"):
        return chain([frame.columns], frame.iter_rows())
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # The ids are often the index.
    frame = frame.astype(object).where(frame.notna(), None)
    return chain([frame.columns], frame.itertuples(index=False, name=None))


def _parquet_values(path: Path) -> Iterator[Iterable[Any]]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=_PARQUET_BYTES, pre_buffer=False)
            yield file.schema_arrow.names
            for batch in file.iter_batches(_PARQUET_ROWS, use_threads=False):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except pyarrow.ArrowException as error:
            raise KgembError(f"{path}: not a readable Parquet file: {error}") from error


def _workbook_values(path: Path, expected: Collection[str]) -> list[Any]:
    """The sheet that has the most expected names near its top, the first of equals."""
    from python_calamine import CalamineError, CalamineWorkbook

    with open_bytes(path) as stream:
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
        except CalamineError as error:
            raise KgembError(f"{path}: not a readable workbook: {error}.") from error
    scores = {
        name: len({column_key(as_text(cell)) for row in rows[:20] for cell in row}.intersection(expected))
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        return []
    best = max(scores, key=scores.__getitem__)
    if others := [name for name in scores if name != best]:
        warn(f'{path}: read the sheet "{best}" and left out: {", ".join(others)}.')
    return sheets[best]
