"""Fits the logistic model by pseudo-likelihood: every cell is predicted from the rest of its row.

A row's vector is the weighted sum of its columns' encoder vectors over the norm of the weights, as in FISM
(Kabbur, Ning and Karypis, 2013). Rows have no parameters of their own, so a row of three cells cannot be
overfitted and a new row needs no training. Empty cells are sampled, one set of columns for a chunk of rows,
so that one matrix product scores them; each column's log chance is taken off its logit, which keeps the
estimate consistent.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgemb.factorize.calibration import Factors
from kgemb.factorize.descent import Adagrad, Epoch, claim_chunk, cooling, next_chunk, slots_of
from kgemb.factorize.kernels import (
    add_row,
    f32,
    gather,
    kernel,
    prefetch_row,
    scale_row,
    sigmoid,
)
from kgemb.factorize.sampling import NegativeSampler
from kgemb.factorize.svd import multiply, reciprocal
from kgemb.factorize.workers import Workers

_CHUNKS = 8
_CHUNK_CELLS = 256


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
    rng: np.random.Generator,
    workers: Workers,
) -> Iterator[Factors]:
    """The factors after each epoch."""
    n_rows, n_columns = weights.shape
    filled_rows = np.flatnonzero(np.diff(weights.indptr))
    frequencies = np.bincount(weights.indices, minlength=n_columns)
    sampler = NegativeSampler(frequencies**0.6, negatives)
    # Encoder rows, then column rows. The last component is a column's bias, and unused in the encoder.
    table = np.zeros((2 * n_columns, rank + 1), np.float32)
    table[:n_columns, :rank] = (rng.random((n_columns, rank), np.float32) - 0.5) * 0.25
    table[:n_columns][frequencies == 0] = 0
    table[n_columns:, rank] = np.log((frequencies + 0.1) / (weights.nnz + n_rows))
    optimizer = Adagrad(table, _CHUNKS, 0.1, workers)
    # Rare columns are held more firmly, both to zero and to having one vector in both of their roles.
    penalties = (regularization * (1 + np.array([5, 30]) / np.maximum(frequencies, 1)[:, None])).astype(
        np.float32
    )
    chunk_cells = int(np.clip(weights.nnz // (_CHUNKS * 32), 16, _CHUNK_CELLS))
    for epoch in range(epochs):
        shuffled = weights[rng.permutation(filled_rows)]
        cuts = np.unique(np.searchsorted(shuffled.indptr, np.r_[0 : weights.nnz : chunk_cells, weights.nnz]))
        drawn = sampler.draw(len(cuts) - 1, rng)
        slots = sampler.size + 2 * np.diff(shuffled.indptr[cuts])
        rates = cooling(learning_rate, epoch, epochs)
        cells = Cells(shuffled.indptr, shuffled.indices, shuffled.data)
        optimizer.run(_run, slots, rates, cells, cuts, drawn, sampler.log_chances, penalties)
        yield Factors(
            table[:n_columns, :rank].copy(), table[n_columns:, :rank].copy(), table[n_columns:, rank].copy()
        )


class Cells(NamedTuple):
    """Rows of a CSR matrix, in a form that kernels take."""

    indptr: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


@kernel
def _run(
    epoch: Epoch,
    cells: Cells,
    cuts: np.ndarray,
    drawn: np.ndarray,
    log_chances: np.ndarray,
    penalties: np.ndarray,
) -> None:
    places = np.full(len(penalties), -1, np.int32)
    chunk = claim_chunk(epoch)
    while chunk >= 0:
        rows = Cells(cells.indptr[cuts[chunk] : cuts[chunk + 1] + 1], cells.columns, cells.weights)
        targets, values = slots_of(epoch, chunk)
        gradients(epoch.table, rows, drawn[chunk], log_chances, penalties, places, targets, values)
        chunk = next_chunk(epoch)


@kernel
def gradients(
    table: np.ndarray,
    cells: Cells,
    negatives: np.ndarray,
    log_chances: np.ndarray,
    penalties: np.ndarray,
    places: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write a gradient for each sampled column, then two for each cell: its encoder's and its column's.

    `places` is scratch space, -1 for every column before and after.
    """
    indptr, columns, weights = cells
    n_rows, n_columns, rank = len(indptr) - 1, len(penalties), table.shape[1] - 1
    queries = np.zeros((n_rows, rank + 1), np.float32)
    squares = np.zeros(n_rows)
    for i in range(n_rows):
        for cell in range(indptr[i], indptr[i + 1]):
            prefetch_row(table, columns[min(cell + 6, len(columns) - 1)])
            add_row(queries, i, weights[cell], table, columns[cell])
            squares[i] += np.float64(weights[cell]) ** 2
        scale_row(queries, i, f32(1 / np.sqrt(squares[i])))
        queries[i, rank] = 1

    for j, column in enumerate(negatives):
        places[column], targets[j] = j, column + n_columns
    sampled = gather(table, targets[: len(negatives)])
    for j, column in enumerate(negatives):
        sampled[j, rank] -= log_chances[column]
    errors = queries @ sampled.T
    for i in range(n_rows):
        row_bias = np.log(f32(1 + indptr[i + 1] - indptr[i]))
        for j in range(len(negatives)):
            errors[i, j] = sigmoid(errors[i, j] + row_bias)
        for cell in range(indptr[i], indptr[i + 1]):
            if places[columns[cell]] >= 0:
                errors[i, places[columns[cell]]] = 0
    for column in negatives:
        places[column] = -1
    np.dot(errors.T, queries, values[: len(negatives)])
    pulls = errors @ sampled

    others = np.empty((1, rank + 1), np.float32)
    for i in range(n_rows):
        norm = f32(np.sqrt(squares[i]))
        row_bias = np.log(f32(indptr[i + 1] - indptr[i]))
        scale_row(pulls, i, f32(1) / norm)
        for cell in range(indptr[i], indptr[i + 1]):
            prefetch_row(table, columns[min(cell + 4, len(columns) - 1)] + n_columns)
            slot = len(negatives) + 2 * (cell - indptr[0])
            source, target, weight = columns[cell], columns[cell] + n_columns, weights[cell]
            # The row without this cell; if the cell is nearly the whole row, only rounding is left.
            rest = squares[i] - np.float64(weight) ** 2
            scale = f32(1 / np.sqrt(rest)) if rest > 1e-6 * squares[i] else f32(0)
            logit = table[target, rank] + row_bias - log_chances[source]
            for k in range(rank):
                others[0, k] = (queries[i, k] * norm - weight * table[source, k]) * scale
                logit += others[0, k] * table[target, k]
            error, tie = -sigmoid(-logit), penalties[source, 1]
            shrink = penalties[source, 0] + tie
            for k in range(rank):
                values[slot + 1, k] = (
                    error * others[0, k] + shrink * table[target, k] - tie * table[source, k]
                )
            for k in range(rank):
                pulls[i, k] += error * scale * table[target, k]
            # The whole row's pull is added to every cell below, so take out this cell's pull on itself.
            for k in range(rank):
                values[slot, k] = (
                    shrink * table[source, k] - (tie + weight * error * scale) * table[target, k]
                )
            values[slot, rank], values[slot + 1, rank] = 0, error
            targets[slot], targets[slot + 1] = source, target
        pulls[i, rank] = 0
        for cell in range(indptr[i], indptr[i + 1]):
            add_row(values, len(negatives) + 2 * (cell - indptr[0]), weights[cell], pulls, i)
