"""Mini-batch descent that gives the same result on any number of threads.

A step has two phases. First the chunks of a batch read the table and write gradients, each to slots of its
own. Then every thread sums, in slot order, the gradients of the table rows that it owns, and moves them.
"""

from typing import NamedTuple

import numpy as np

from kgemb.factorize.kernels import add_row, f32, kernel, row_dot, set_row
from kgemb.factorize.workers import Workers


class Gradients(NamedTuple):
    """Slot i holds a gradient `values[i]` for table row `rows[i]`, or nothing if that is -1."""

    rows: np.ndarray
    values: np.ndarray


class Adagrad:
    """Row-sparse Adagrad with one accumulator a row."""

    def __init__(self, table: np.ndarray, workers: Workers, damping: float = 1e-12) -> None:
        self.table = table
        self._workers = workers
        self._squares = np.full(len(table), damping, np.float32)
        self._first_slot = np.full(len(table), -1, np.int32)
        self._gradients = Gradients(np.empty(0, np.int32), np.empty((0, table.shape[1]), np.float32))

    def slots(self, count: int) -> Gradients:
        """Room for one step's gradients. Every slot must be written."""
        rows, values = self._gradients
        if count > len(rows):
            rows, values = np.empty(2 * count, np.int32), np.empty((2 * count, values.shape[1]), np.float32)
            self._gradients = Gradients(rows, values)
        return Gradients(rows[:count], values[:count])

    def step(self, gradients: Gradients, rate: float) -> None:
        owners = self._workers.count
        self._workers.each(
            _step, owners, owners, self.table, self._squares, self._first_slot, *gradients, f32(rate)
        )


@kernel
def _step(
    owner: int,
    owners: int,
    table: np.ndarray,
    squares: np.ndarray,
    first_slot: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    rate: np.float32,
) -> None:
    next_slot = np.empty(len(rows), np.int32)
    touched = np.empty(len(rows), np.int32)
    count = 0
    for slot in range(len(rows)):
        row = rows[slot]
        # Rows are owned in hashed runs of 16, so that threads share no cache line of the accumulators.
        if row >= 0 and ((((row >> 4) * 40503) & 0xFFFF) * owners) >> 16 == owner:
            touched[count] = row
            count += first_slot[row] < 0
            next_slot[slot] = first_slot[row]
            first_slot[row] = slot
    total = np.empty((1, table.shape[1]), np.float32)
    for row in touched[:count]:
        slot = first_slot[row]
        first_slot[row] = -1
        set_row(total, 0, f32(1), values, slot)
        while next_slot[slot] >= 0:
            slot = next_slot[slot]
            add_row(total, 0, f32(1), values, slot)
        squares[row] += row_dot(total, 0, total, 0) / f32(table.shape[1])
        add_row(table, row, -rate / np.sqrt(squares[row]), total, 0)


class NegativeSampler:
    """Draws sets of distinct rows, each row with a known chance that the loss can correct for."""

    def __init__(self, weights: np.ndarray, size: int) -> None:
        self.size = min(size, np.count_nonzero(weights))
        # The heaviest rows are in every set; the others share the places that are left.
        heaviest = np.sort(weights.astype(np.float64))[::-1]
        scales = (self.size - np.arange(self.size)) / np.cumsum(heaviest[::-1])[::-1][: self.size]
        scale = scales[np.argmax(scales * heaviest[: self.size] <= 1 + 1e-9)]
        self._chances = np.minimum(1, weights * scale)
        self.log_chances = np.log(np.maximum(self._chances, 1e-12)).astype(np.float32)

    def draw(self, sets: int, rng: np.random.Generator) -> np.ndarray:
        """(sets, size) rows, by systematic sampling along a shuffled order."""
        order = rng.permutation(np.flatnonzero(self._chances)).astype(np.int32)
        points = rng.random((sets, 1)) + np.arange(self.size)
        return order[np.searchsorted(np.cumsum(self._chances[order])[:-1], points.T, side="right").T.copy()]
