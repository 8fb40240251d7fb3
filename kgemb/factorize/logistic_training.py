"""Fits the logistic model by pseudo-likelihood: every cell is predicted from the rest of its row.

A row's vector is the weighted sum of its columns' encoder vectors over the norm of the weights, as in FISM
(Kabbur, Ning and Karypis, 2013). Rows have no parameters of their own, so a row of three cells cannot be
overfitted and a new row needs no training. Empty cells are sampled, one set of columns for a chunk of rows,
so that one matrix product scores them; each column's log chance is taken off its logit, which keeps the
estimate consistent.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kgemb.factorize.calibration import Factors
from kgemb.factorize.checks import require_converged
from kgemb.factorize.descent import Adagrad, Gradients, NegativeSampler
from kgemb.factorize.kernels import add_row, f32, gather, kernel, row_dot, set_row, sigmoid, uniform
from kgemb.factorize.svd import multiply, reciprocal
from kgemb.factorize.workers import Workers

_CHUNKS = 8
_CHUNK_CELLS = 1024


def encode(weights: sparse.csr_array, encoder: np.ndarray, workers: Workers) -> np.ndarray:
    """The vector of each row; zero for an empty one."""
    vectors = multiply(weights, encoder, workers)
    vectors *= reciprocal(np.sqrt(weights.power(2).sum(axis=1)))[:, None]
    return vectors


def train(
    weights: sparse.csr_array,
    rank: int,
    epochs: int,
    negatives: int,
    learning_rate: float,
    regularization: float,
    dropout: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Iterator[Factors]:
    """The factors after each epoch."""
    n_rows, n_columns = weights.shape
    lengths = np.diff(weights.indptr)
    frequencies = np.bincount(weights.indices, minlength=n_columns)
    sampler = NegativeSampler(frequencies**0.75, negatives)
    # Encoder rows, then column rows. The last component is a column's bias, and unused in the encoder.
    table = np.zeros((2 * n_columns, rank + 1), np.float32)
    table[:n_columns, :rank] = (rng.random((n_columns, rank), np.float32) - 0.5) * 0.1
    table[:n_columns][frequencies == 0] = 0
    table[n_columns:, rank] = np.log((frequencies + 0.1) / (weights.nnz + n_rows))
    optimizer = Adagrad(table, workers, damping=0.1)
    chunk_cells = int(np.clip(weights.nnz // (_CHUNKS * 32), 16, _CHUNK_CELLS))
    for epoch in range(epochs):
        order = rng.permutation(np.flatnonzero(lengths))
        cells_before = np.concatenate([[0], np.cumsum(lengths[order])])
        cuts = np.unique(np.searchsorted(cells_before, np.r_[0 : weights.nnz : chunk_cells, weights.nnz]))
        drawn = sampler.draw(len(cuts) - 1, rng)
        stream = int(rng.integers(2**63))
        for first in range(0, len(drawn), _CHUNKS):
            batch = cuts[first : first + _CHUNKS + 1]
            slots = 2 * (cells_before[batch] - cells_before[batch[0]]) + sampler.size * np.arange(len(batch))
            gradients = optimizer.slots(slots[-1])
            workers.each(
                chunk_gradients, len(batch) - 1, batch, slots, order, weights.indptr, weights.indices, weights.data,
                drawn[first:], sampler.log_chances, table, f32(regularization), dropout, stream, *gradients,
            )  # fmt: skip
            optimizer.step(gradients, learning_rate * (1 - 0.0 * (epoch + first / len(drawn)) / epochs))
        require_converged(table)
        yield Factors(
            table[:n_columns, :rank].copy(), table[n_columns:, :rank].copy(), table[n_columns:, rank].copy()
        )


@kernel
def chunk_gradients(
    chunk: int,
    cuts: np.ndarray,
    slots: np.ndarray,
    order: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    drawn: np.ndarray,
    log_chances: np.ndarray,
    table: np.ndarray,
    regularization: np.float32,
    dropout: float,
    stream: int,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write a gradient for each sampled column, then two for each cell: its encoder's and its column's."""
    rows, negatives = order[cuts[chunk] : cuts[chunk + 1]], drawn[chunk]
    n_columns, rank = len(table) // 2, table.shape[1] - 1
    slot = slots[chunk] + len(negatives)

    queries = np.zeros((len(rows), rank + 1), np.float32)
    squares = np.full(len(rows), 1e-6, np.float32)
    for i, row in enumerate(rows):
        for cell in range(indptr[row], indptr[row + 1]):
            if uniform(stream, cell) >= dropout:
                add_row(queries, i, weights[cell], table, columns[cell])
                squares[i] += weights[cell] ** 2
        set_row(queries, i, f32(1) / np.sqrt(squares[i]), queries, i)
        queries[i, rank] = 1

    sampled = gather(table, negatives + n_columns)
    sampled[:, rank] -= log_chances[negatives]
    errors = queries @ sampled.T
    place = np.full(4096, -1, np.int32)
    for j, column in enumerate(negatives):
        key = column & 4095
        while place[key] >= 0:
            key = (key + 1) & 4095
        place[key] = j
    for i, row in enumerate(rows):
        row_bias = np.log(f32(1 + indptr[row + 1] - indptr[row]))
        for j in range(len(negatives)):
            errors[i, j] = sigmoid(errors[i, j] + row_bias)
        for cell in range(indptr[row], indptr[row + 1]):
            key = columns[cell] & 4095
            while place[key] >= 0:
                if negatives[place[key]] == columns[cell]:
                    errors[i, place[key]] = 0
                key = (key + 1) & 4095
    targets[slots[chunk] : slot] = negatives + n_columns
    np.dot(errors.T, queries, values[slots[chunk] : slot])
    pulls = errors @ sampled

    for i, row in enumerate(rows):
        norm = np.sqrt(squares[i])
        row_bias = np.log(f32(indptr[row + 1] - indptr[row]))
        set_row(pulls, i, f32(1) / norm, pulls, i)
        first = slot
        for cell in range(indptr[row], indptr[row + 1]):
            source, target = columns[cell], columns[cell] + n_columns
            weight = weights[cell] if uniform(stream, cell) >= dropout else f32(0)
            rest = squares[i] - weight * weight
            scale = f32(1) / np.sqrt(rest) if rest > f32(1e-4) * squares[i] and rest > 1e-5 else f32(0)
            for k in range(rank + 1):
                values[slot + 1, k] = (queries[i, k] * norm - weight * table[source, k]) * scale
            values[slot + 1, rank] = 1
            error = -sigmoid(log_chances[source] - row_bias - row_dot(values, slot + 1, table, target))
            for k in range(rank + 1):
                values[slot + 1, k] = error * values[slot + 1, k] + regularization * table[target, k]
            values[slot + 1, rank] = error
            add_row(pulls, i, error * scale, table, target)
            for k in range(rank + 1):
                values[slot, k] = (
                    regularization * table[source, k] - weight * error * scale * table[target, k]
                )
            targets[slot], targets[slot + 1] = source if weight > 0 else -1, target
            slot += 2
        for cell in range(indptr[row], indptr[row + 1]):
            add_row(values, first, weights[cell], pulls, i)
            values[first, rank] = 0
            first += 2
