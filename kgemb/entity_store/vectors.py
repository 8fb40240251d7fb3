"""Dense rows in two segments, so that an update writes only the rows that it changes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# The patch is merged into the base when it passes this share of it.
MAX_PATCH_SHARE = 0.02
CHUNK_ROWS = 32_768


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length one. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(rows), CHUNK_ROWS):
        yield rows[start : start + CHUNK_ROWS]


def slots_of(slots: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where these rows are kept. A row past the end was added later and, like row -1, is empty."""
    inside = (rows >= 0) & (rows < len(slots))
    return np.where(inside, slots.take(rows, mode="clip"), -1) if len(slots) else np.full(len(rows), -1)


def grown(values: np.ndarray, size: int, fill: float = 0) -> np.ndarray:
    """A copy with at least `size` rows."""
    return np.concatenate([values, np.full(max(size - len(values), 0), fill, values.dtype)])


class Vectors(NamedTuple):
    """`slots` points into `base` followed by `patch`, both float16. Slot -1 is a zero row."""

    slots: np.ndarray
    base: np.ndarray
    patch: np.ndarray

    @classmethod
    def empty(cls, rank: int = 0) -> "Vectors":
        return cls(np.empty(0, np.int32), np.empty((0, rank), np.float16), np.empty((0, rank), np.float16))

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Vectors":
        filled = np.asarray(vectors.any(axis=1))
        return cls._packed(filled, vectors if filled.all() else vectors[filled])

    @classmethod
    def _packed(cls, filled: np.ndarray, vectors: np.ndarray) -> "Vectors":
        base = vectors.astype(np.float16, copy=False)
        return cls(np.where(filled, np.cumsum(filled) - 1, -1).astype(np.int32), base, base[:0].copy())

    @property
    def rank(self) -> int:
        return self.base.shape[1]

    def has(self, rows: np.ndarray) -> np.ndarray:
        return slots_of(self.slots, rows) >= 0

    def filled_rows(self) -> np.ndarray:
        return np.flatnonzero(self.slots >= 0)

    def take(self, rows: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        slots = slots_of(self.slots, rows)
        if not len(self.base):
            return np.zeros((len(rows), self.rank), dtype)
        vectors = self.base.take(slots, axis=0, mode="clip")
        patched = slots >= len(self.base)
        if len(self.patch):
            vectors[patched] = self.patch[slots[patched] - len(self.base)]
        vectors[slots < 0] = 0
        return vectors.astype(dtype, copy=False)

    def replaced(self, rows: np.ndarray, vectors: np.ndarray) -> "Vectors":
        slots = grown(self.slots, rows.max(initial=-1) + 1, -1)
        slots[rows] = -1
        kept = np.flatnonzero(slots >= len(self.base))
        filled = vectors.any(axis=1)
        patch = np.concatenate([self.take(kept, np.float16), vectors[filled].astype(np.float16)])
        if len(patch) > MAX_PATCH_SHARE * len(self.base):
            whole = self.take(np.arange(len(slots)), np.float16)
            whole[rows] = vectors
            return Vectors.of(whole)
        slots[np.concatenate([kept, rows[filled]])] = len(self.base) + np.arange(len(patch))
        return Vectors(slots, self.base, patch)

    def selected(self, rows: np.ndarray) -> "Vectors":
        """Only these rows, renumbered, with nothing left of the others."""
        filled = self.has(rows)
        return self._packed(filled, self.take(rows[filled], np.float16))
