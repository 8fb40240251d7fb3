"""Add up the cells of any number of shards, in memory that does not grow with their number."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import BLOCK_CELLS, MAX_COLUMNS, Counts
from kgemb.features.cooccurrence import tally


class Cells(NamedTuple):
    """A shard's counts. Unlike a CSR matrix, they take no room for the rows that the shard lacks."""

    row: np.ndarray
    column: np.ndarray
    weight: np.ndarray

    @classmethod
    def counted(cls, rows: np.ndarray, columns: np.ndarray) -> "Cells":
        keys, counts = np.unique((rows.astype(np.int64) << 32) + columns, return_counts=True)
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32), counts.astype(np.float32))


class RunningSum:
    """Adds matrices of like size first, so that no cell is copied more than a logarithmic number of times.

    The large partial sums lie in the folder `spill`.
    """

    def __init__(self, spill: Path) -> None:
        self._spill = spill
        self._rows = self._loose_cells = 0
        self._loose: list[Cells] = []
        self._stack: list[Counts] = []

    def add(self, matrix: sparse.csr_array) -> None:
        cells = matrix.tocoo()
        self.add_cells(Cells(cells.row, cells.col, cells.data), matrix.shape[0])

    def add_cells(self, cells: Cells, rows: int) -> None:
        """`rows` is the height of the matrix that they belong to."""
        self._loose.append(cells)
        self._rows, self._loose_cells = max(self._rows, rows), self._loose_cells + len(cells.row)
        # A partial sum costs time for every row, so it waits for at least as many cells.
        if self._loose_cells > max(BLOCK_CELLS, self._rows):
            terms = [Counts.of(self._take_loose())]
            while self._stack and len(self._stack[-1].data) <= 2 * sum(len(term.data) for term in terms):
                terms.append(self._stack.pop())
            self._stack.append(Counts.summed(terms, self._spill))

    def added_to(self, counts: Counts) -> Counts:
        """Those counts with the sum added. This ends the sum."""
        rest, stack, self._stack = self._take_loose(), self._stack, []
        if not stack:
            return counts.plus(rest, self._spill)
        return Counts.summed([counts, *stack, Counts.of(rest)], self._spill)

    def _take_loose(self) -> sparse.csr_array:
        loose, self._loose, self._loose_cells = self._loose or [Cells(*np.empty((3, 0)))], [], 0
        row, column, weight = map(np.concatenate, zip(*loose, strict=True))
        return tally(row, column, (self._rows, MAX_COLUMNS), weight)
