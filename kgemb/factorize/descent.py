"""Mini-batch Adagrad that gives the same result on any number of threads.

A step has two phases. First the chunks of a batch read the table and write gradients, each to slots of its
own. Then each owner sums, in slot order, the gradients of the table rows that it owns, and moves them.

A phase lasts a fraction of a millisecond, too short for locks and the interpreter. So threads stay in
compiled code for a whole epoch, draw numbered tickets for pieces of work, and start a piece once all tickets
of earlier phases are finished. A model supplies a kernel of this form:

    chunk = claim_chunk(epoch)
    while chunk >= 0:
        rows, values = slots_of(epoch, chunk)
        ...  # values[i] = a gradient for table row rows[i], or rows[i] = -1 for none
        chunk = next_chunk(epoch)
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import numpy as np

from kgemb.factorize.checks import require_converged
from kgemb.factorize.intrinsics import increment, read, yield_core
from kgemb.factorize.kernels import add_row, f32, kernel, prefetch_row, set_row
from kgemb.factorize.workers import Workers


class Epoch(NamedTuple):
    """What the threads of one epoch share."""

    table: np.ndarray
    squares: np.ndarray
    last_slot: np.ndarray  # for each table row; -1 between steps
    rows: np.ndarray
    values: np.ndarray
    slots_before: np.ndarray  # for each chunk, and one more
    rates: np.ndarray  # for each step
    chunks_per_step: int
    owners: int
    drawn: np.ndarray
    finished: np.ndarray
    stopped: np.ndarray


def cooling(rate: float, epoch: int, epochs: int) -> tuple[float, float]:
    """The learning rate at the start and the end of an epoch. Over all epochs it falls to a tenth."""
    return rate * (1 - 0.9 * epoch / epochs), rate * (1 - 0.9 * (epoch + 1) / epochs)


class Adagrad:
    """Moves the rows of `table` in place. `damping` is where the sums of squared gradients start."""

    def __init__(self, table: np.ndarray, chunks_per_step: int, damping: float, workers: Workers) -> None:
        self._state = table, np.full_like(table, damping), np.full(len(table), -1, np.int32)
        self._chunks_per_step = chunks_per_step
        self._threads = min(workers.count, chunks_per_step)

    @property
    def state(self) -> tuple[np.ndarray, np.ndarray]:
        """All that an epoch changes."""
        return self._state[:2]

    def run(
        self, gradients: Callable[..., None], slots: np.ndarray, rates: tuple[float, float], *arguments: Any
    ) -> None:
        """One epoch of `gradients(epoch, *arguments)`, in which chunk i fills `slots[i]` slots.

        The learning rate moves evenly from `rates[0]` to `rates[1]`.
        """
        table = self._state[0]
        step_slots = np.add.reduceat(slots, np.arange(0, len(slots), self._chunks_per_step))
        epoch = Epoch(
            *self._state,
            np.empty(step_slots.max(), np.int32),
            np.empty((step_slots.max(), table.shape[1]), np.float32),
            np.append(0, np.cumsum(slots)),
            np.linspace(rates[0], rates[1], len(step_slots), endpoint=False, dtype=np.float32),
            self._chunks_per_step,
            self._threads,
            *np.zeros((3, 16), np.int64),  # a cache line apart
        )
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                for thread in as_completed(
                    [pool.submit(gradients, epoch, *arguments) for _ in range(self._threads)]
                ):
                    thread.result()
            finally:
                # After an error or Ctrl-C, the other threads must not wait for a ticket for ever.
                epoch.stopped[0] = 1
        require_converged(table)


@kernel
def next_chunk(epoch: Epoch) -> int:
    """Hand in this thread's chunk and claim another."""
    increment(epoch.finished)
    return claim_chunk(epoch)


@kernel
def claim_chunk(epoch: Epoch) -> int:
    """Help with any updates that come first, then return a chunk to work on, or -1 at the end."""
    chunks, n_chunks = epoch.chunks_per_step, len(epoch.slots_before) - 1
    while True:
        ticket = increment(epoch.drawn)
        step, piece = divmod(ticket, chunks + epoch.owners)
        if step >= len(epoch.rates):
            return -1
        earlier = ticket - (piece if piece < chunks else piece - chunks)
        while not read(epoch.stopped) and read(epoch.finished) < earlier:
            yield_core()
        if read(epoch.stopped):
            return -1
        first = step * chunks
        if piece >= chunks:
            used = epoch.slots_before[min(first + chunks, n_chunks)] - epoch.slots_before[first]
            _update(epoch, used, piece - chunks, epoch.rates[step])
        elif first + piece < n_chunks:
            return first + piece
        increment(epoch.finished)


@kernel
def slots_of(epoch: Epoch, chunk: int) -> tuple[np.ndarray, np.ndarray]:
    base = epoch.slots_before[chunk - chunk % epoch.chunks_per_step]
    start, stop = epoch.slots_before[chunk] - base, epoch.slots_before[chunk + 1] - base
    return epoch.rows[start:stop], epoch.values[start:stop]


@kernel
def _update(epoch: Epoch, used: int, owner: int, rate: np.float32) -> None:
    table, squares, last_slot, rows, values = epoch[:5]
    earlier_slot = np.empty(used, np.int32)
    owned = np.empty(used + 1, np.int32)
    count = 0
    for slot in range(used):
        # Rows are owned in hashed runs of 16, so that threads seldom write to one cache line.
        owned[count] = slot
        count += (rows[slot] >= 0) & (((((rows[slot] >> 4) * 40503) & 0xFFFF) * epoch.owners) >> 16 == owner)
    touched = 0
    for i in range(count):
        slot = owned[i]
        owned[touched] = row = rows[slot]
        touched += last_slot[row] < 0
        earlier_slot[slot], last_slot[row] = last_slot[row], slot
    total = np.empty((1, table.shape[1]), np.float32)
    for i in range(touched):
        row, ahead = owned[i], owned[min(i + 3, touched - 1)]
        prefetch_row(table, ahead)
        prefetch_row(squares, ahead)
        prefetch_row(values, last_slot[ahead])
        slot, last_slot[row] = last_slot[row], -1
        set_row(total, 0, f32(1), values, slot)
        while earlier_slot[slot] >= 0:
            slot = earlier_slot[slot]
            add_row(total, 0, f32(1), values, slot)
        for k in range(table.shape[1]):
            square = squares[row, k] + total[0, k] * total[0, k]
            squares[row, k] = square
            table[row, k] -= rate * total[0, k] / np.sqrt(square)
