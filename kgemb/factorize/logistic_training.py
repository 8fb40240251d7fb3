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
from kgemb.factorize.checkpoints import Checkpoint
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
from kgemb.factorize.sampling import Sampler, draw, sampler_for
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
    checkpoint: Checkpoint,
) -> Iterator[Factors]:
    """The factors after each epoch that the checkpoint has not done."""
    n_rows, n_columns = weights.shape
    lengths = np.diff(weights.indptr)
    cells = Cells(weights.indptr, weights.indices, weights.data)
    frequencies = np.bincount(weights.indices, minlength=n_columns)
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
    for epoch in checkpoint.epochs(epochs, rng, *optimizer.state):
        sampler = sampler_for(frequencies**0.6, negatives, rng)
        order = rng.permutation(np.flatnonzero(lengths))
        cells_before = np.append(0, np.cumsum(lengths[order]))
        cuts = np.unique(np.searchsorted(cells_before, np.r_[0 : weights.nnz : chunk_cells, weights.nnz]))
        slots = sampler.size + 2 * np.diff(cells_before[cuts])
        optimizer.run(
            _run, slots, cooling(learning_rate, epoch, epochs), cells, order, cuts, sampler, penalties
        )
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
    epoch: Epoch, cells: Cells, order: np.ndarray, cuts: np.ndarray, sampler: Sampler, penalties: np.ndarray
) -> None:
    places = np.full(len(penalties), -1, np.int32)
    chunk = claim_chunk(epoch)
    while chunk >= 0:
        rows, negatives = _take(cells, order[cuts[chunk] : cuts[chunk + 1]]), draw(sampler, chunk)
        targets, values = slots_of(epoch, chunk)
        gradients(epoch.table, rows, negatives, sampler.log_chances, penalties, places, targets, values)
        chunk = next_chunk(epoch)


@kernel
def _take(cells: Cells, rows: np.ndarray) -> Cells:
    indptr = np.zeros(len(rows) + 1, np.int32)
    for i, row in enumerate(rows):
        indptr[i + 1] = indptr[i] + cells.indptr[row + 1] - cells.indptr[row]
    columns, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for i, row in enumerate(rows):
        for cell in range(indptr[i], indptr[i + 1]):
            source = cells.indptr[row] + cell - indptr[i]
            columns[cell], weights[cell] = cells.columns[source], cells.weights[source]
    return Cells(indptr, columns, weights)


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
            slot = len(negatives) + 2 * cell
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
            add_row(values, len(negatives) + 2 * cell, weights[cell], pulls, i)
