"""Sparse rows of counts in two segments, so that an update writes only the rows that it changes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from kgemb.entity_store.mapping import Spill
from kgemb.entity_store.vectors import CHUNK_ROWS, grown, slots_of
from kgemb.features.bags import Bag
from kgemb.features.cooccurrence import tally

# Higher than for vectors: a patch of counts slows no query.
MAX_PATCH_SHARE = 0.1
MAX_COLUMNS = 2**31 - 1
# Work that follows the length of the corpus is done on about this many cells at a time.
BLOCK_CELLS = 2_000_000


class Counts(NamedTuple):
    """`slots` points into the rows of the base matrix followed by those of the patch; -1 is an empty row."""

    slots: np.ndarray
    totals: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    patch_indptr: np.ndarray
    patch_indices: np.ndarray
    patch_data: np.ndarray

    @classmethod
    def empty(cls) -> "Counts":
        return cls.of(sparse.csr_array((0, 1), dtype=np.float32))

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Counts":
        slots = np.arange(matrix.shape[0], dtype=np.int32)
        return cls(slots, _totals(matrix), *_arrays(matrix), *_arrays(matrix[:0]))

    @classmethod
    def stacked(cls, blocks: Iterable[sparse.csr_array], spill: Path | None = None) -> "Counts":
        """Blocks of rows, one under another. A large result lies in the folder `spill`, not in memory."""
        totals, lengths = [np.empty(0, np.float32)], [np.zeros(1, np.int64)]
        indices, data = Spill(np.int32, spill), Spill(np.float32, spill)
        for matrix in blocks:
            totals.append(_totals(matrix))
            lengths.append(np.diff(matrix.indptr))
            indices.append(matrix.indices)
            data.append(matrix.data)
        indptr = np.concatenate(lengths).cumsum()
        return cls.empty()._replace(
            slots=np.arange(len(indptr) - 1, dtype=np.int32),
            totals=np.concatenate(totals),
            indptr=indptr,
            indices=indices.finish(),
            data=data.finish(),
        )

    @classmethod
    def summed(cls, terms: Sequence["Counts"], spill: Path | None = None) -> "Counts":
        rows = np.arange(max(len(term.slots) for term in terms))
        sums = (reduce(add, (term.take(rows[block]) for term in terms)) for block in row_blocks(terms, rows))
        return cls.stacked(sums, spill)

    def blocks(self, rows: np.ndarray) -> Iterator[sparse.csr_array]:
        """`take(rows)` in pieces of bounded size."""
        return (self.take(rows[block]) for block in row_blocks([self], rows))

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """The number of cells in each of these rows."""
        return values_at(
            np.append(np.diff(self.indptr), np.diff(self.patch_indptr)), slots_of(self.slots, rows)
        )

    def total(self, rows: np.ndarray) -> np.ndarray:
        return values_at(self.totals, rows)

    def cells(self, rows: np.ndarray) -> Bag:
        indptr, indices, data = _gather(self, rows.astype(np.int64))
        return Bag(indptr, np.arange(len(rows)).repeat(indptr[1:] - indptr[:-1]), indices, data)

    def take(self, rows: np.ndarray, columns: int = MAX_COLUMNS) -> sparse.csr_array:
        indptr, indices, data = _gather(self, rows.astype(np.int64))
        if indptr[-1] <= MAX_COLUMNS:  # SciPy would otherwise widen the indices to match.
            indptr = indptr.astype(np.int32)
        return sparse.csr_array((data, indices, indptr), shape=(len(rows), columns))

    def plus(self, change: sparse.csr_array, spill: Path | None = None) -> "Counts":
        """These counts with `change` added. A cell that falls to zero is gone."""
        if not change.nnz:
            return self
        if not len(self.data) + len(self.patch_data):
            return Counts.of(change)
        size = max(len(self.slots), change.shape[0])
        change = sparse.csr_array(change)
        change.resize((size, change.shape[1]))
        slots, base_rows = grown(self.slots, size, -1), len(self.indptr) - 1
        rows = np.flatnonzero((np.diff(change.indptr) > 0) | (slots >= base_rows))
        old = slots_of(self.slots, rows)
        old_cells = np.diff(self.indptr)[old[(old >= 0) & (old < base_rows)]].sum() + len(self.patch_data)
        if old_cells + change.nnz > MAX_PATCH_SHARE * len(self.data):
            return Counts.summed([self, Counts.of(change)], spill)
        patch = self.take(rows) + _widened(change[rows])
        totals = grown(self.totals, size)
        slots[rows], totals[rows] = base_rows + np.arange(len(rows)), _totals(patch)
        return Counts(slots, totals, self.indptr, self.indices, self.data, *_arrays(patch))

    def replaced(self, rows: np.ndarray, matrix: sparse.csr_array) -> "Counts":
        """These rows as `matrix` has them. It is as tall as the whole, and empty elsewhere."""
        old = self.take(rows).tocoo()
        return self.plus(
            matrix - tally(rows[old.row], old.col, matrix.shape, old.data) if old.nnz else matrix
        )


def row_blocks(terms: Sequence[Counts], rows: np.ndarray) -> Iterator[slice]:
    """Runs of `rows` that hold a bounded number of rows, and of cells in all these matrices."""
    cells = np.cumsum(sum(term.lengths(rows) for term in terms))
    by_cells = np.searchsorted(cells, np.arange(0, cells.max(initial=0), BLOCK_CELLS))
    cuts = np.unique(np.r_[by_cells, 0 : len(rows) : CHUNK_ROWS, len(rows)])
    return (slice(*bounds) for bounds in pairwise(cuts.tolist()))


def values_at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, with zero for row -1 and for rows added since."""
    if not len(values):
        return np.zeros(len(rows), values.dtype)
    return values.take(rows, mode="clip") * ((rows >= 0) & (rows < len(values)))


def _widened(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], MAX_COLUMNS))


def _totals(matrix: sparse.csr_array) -> np.ndarray:
    return np.asarray(matrix.sum(axis=1), np.float32)


def _arrays(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)


@njit(cache=True)
def row_cells(counts: Counts, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted columns of a row, and their counts."""
    slot = counts.slots[row] if 0 <= row < len(counts.slots) else -1
    if slot < 0:
        return counts.indices[:0], counts.data[:0]
    if slot < len(counts.indptr) - 1:
        start, stop = counts.indptr[slot], counts.indptr[slot + 1]
        return counts.indices[start:stop], counts.data[start:stop]
    slot -= len(counts.indptr) - 1
    start, stop = counts.patch_indptr[slot], counts.patch_indptr[slot + 1]
    return counts.patch_indices[start:stop], counts.patch_data[start:stop]


@njit(cache=True)
def _gather(counts: Counts, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr = np.zeros(len(rows) + 1, np.int64)
    for index in range(len(rows)):
        indptr[index + 1] = indptr[index] + len(row_cells(counts, rows[index])[0])
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for index in range(len(rows)):
        columns, values = row_cells(counts, rows[index])
        for cell in range(len(columns)):
            indices[indptr[index] + cell], data[indptr[index] + cell] = columns[cell], values[cell]
    return indptr, indices, data


class SharedCells(NamedTuple):
    """Columns that a stored row has in common with a query row."""

    pair: np.ndarray
    column: np.ndarray
    count: np.ndarray  # type: ignore[assignment]
    weight: np.ndarray  # The query's value in that column.


def shared_cells(counts: Counts, rows: np.ndarray, queries: Bag, query: np.ndarray) -> SharedCells:
    """Intersect stored row `rows[i]` with row `query[i]` of `queries`, for each i."""
    pair, position, count = _intersect(
        counts, rows.astype(np.int64, copy=False), queries.indptr, queries.indices, query
    )
    return SharedCells(pair, queries.indices[position], count, queries.data[position])


@njit(cache=True, inline="always")
def lower_bound(values: np.ndarray, low: int, high: int, wanted: int) -> int:
    """Written without a branch on the data, which the processor could only guess."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (values[np.uint64(low + half - 1)] < wanted)
        size -= half
    return low + (size > 0 and values[np.uint64(low)] < wanted)


@njit(cache=True)
def _intersect(
    counts: Counts, rows: np.ndarray, indptr: np.ndarray, indices: np.ndarray, query: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = 0
    for index in range(len(rows)):
        asked = indptr[query[index] + 1] - indptr[query[index]]
        most += min(asked, len(row_cells(counts, rows[index])[0]))
    pair, position, count = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
    found = 0
    for index in range(len(rows)):
        columns, values = row_cells(counts, rows[index])
        cell, at, stop = 0, indptr[query[index]], indptr[query[index] + 1]
        # Step through the shorter list and search the longer one.
        search_row = len(columns) > stop - at
        while cell < len(columns) and at < stop:
            if columns[cell] == indices[at]:
                pair[found], position[found], count[found] = index, at, values[cell]
                found, cell, at = found + 1, cell + 1, at + 1
            elif columns[cell] < indices[at]:
                cell = lower_bound(columns, cell + 1, len(columns), indices[at]) if search_row else cell + 1
            else:
                at = at + 1 if search_row else lower_bound(indices, at + 1, stop, columns[cell])
    return pair[:found], position[:found], count[:found]
