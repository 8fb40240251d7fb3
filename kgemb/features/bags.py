"""Small sparse matrices for the link path, where SciPy's checks would cost more than the sums."""

from typing import NamedTuple

import numpy as np

from kgemb.features.tokens import ranges


class Bag(NamedTuple):
    """Cells sorted by row and column, with the names of SciPy's CSR format."""

    indptr: np.ndarray
    row: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, size: int, weights: np.ndarray | None = None) -> "Bag":
        cells, cell = distinct((rows.astype(np.int64) << 32) + columns)
        row, data = cells >> 32, np.bincount(cell, weights, len(cells)).astype(np.float32)
        return cls(row.searchsorted(np.arange(size + 1)), row, cells & 0xFFFFFFFF, data)

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.row, self.data if values is None else values, len(self.indptr) - 1)

    def cells_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every cell of each of `rows`, and beside it the position in `rows` that it is for."""
        return members(self.indptr[rows], self.indptr[rows + 1])


def members(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number in these ranges: which range it is in, and the number."""
    return np.arange(len(starts)).repeat(stops - starts), ranges(starts, stops)[1]


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(values, return_inverse=True)`, with a third of its overhead."""
    order = values.argsort()
    ordered, new, inverse = values[order], np.ones(len(values), bool), np.empty(len(values), np.int64)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    inverse[order] = new.cumsum() - 1
    return ordered[new], inverse
