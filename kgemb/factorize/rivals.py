"""Tune column vectors to tell apart rows that compete, such as the entities that share a name.

A completed matrix says which columns a row has. Ranking needs the reverse: given a few columns, which of
some rival rows they came from. This fits that directly, by a softmax over rivals, with the rows held fixed.
"""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import logsumexp

_RIVALS, _COLUMNS, _RATE = 7, 2, 0.35
_MOST_STEPS, _STEPS_PER_CELL, _CHUNK, _SAMPLE = 5_000_000, 20, 100_000, 256
_SCORED_AT_ONCE = 4096


def tune_columns(
    counts: sparse.csr_array, rows: np.ndarray, groups: sparse.csr_array, group_weights: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and biases such that `rows @ vectors.T + biases` is about log P(column | row) / P(column).

    `groups` has a row for each set of rivals, with their weights. Every rival needs a cell in `counts`.
    """
    rng = np.random.default_rng(seed)
    vectors, squares = (
        np.zeros((counts.shape[1], rows.shape[1]), np.float32),
        np.full(counts.shape[1], 1.0, np.float32),
    )
    steps, totals = min(_MOST_STEPS, _STEPS_PER_CELL * counts.nnz), np.cumsum(group_weights, dtype=float)
    draw_rivals, draw_columns = _Sampler(groups), _Sampler(counts)
    for start in range(0, steps, _CHUNK):
        chosen = np.searchsorted(totals, rng.random(min(_CHUNK, steps - start)) * totals[-1])
        rivals = draw_rivals(chosen, _RIVALS + 1, rng)
        _descend(rivals, draw_columns(rivals[:, 0], _COLUMNS, rng), rows, vectors, squares)
    totals = counts.sum(axis=1, dtype=float)
    sample = rows[rng.choice(len(rows), _SAMPLE, p=totals / totals.sum())]
    blocks = np.array_split(vectors, len(vectors) // _SCORED_AT_ONCE + 1)
    sums = [logsumexp(np.einsum("cr,sr->cs", block, sample), axis=1) for block in blocks]
    biases = np.log(_SAMPLE) - np.concatenate(sums)
    return vectors, biases.astype(np.float32)


class _Sampler:
    """Draws columns of a matrix's rows, in proportion to their values."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._arrays = (
            matrix.indptr.astype(np.int64),
            matrix.indices,
            np.append(0, np.cumsum(matrix.data, dtype=float)),
        )

    def __call__(self, rows: np.ndarray, each: int, rng: np.random.Generator) -> np.ndarray:
        return _draw(*self._arrays, rows.astype(np.int64), rng.random((len(rows), each)))


@njit(cache=True)
def _draw(
    indptr: np.ndarray, indices: np.ndarray, sums: np.ndarray, rows: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    drawn = np.empty(draws.shape, np.int32)
    for index in range(len(rows)):
        start, stop = indptr[rows[index]], indptr[rows[index] + 1]
        for k in range(draws.shape[1]):
            wanted, low, high = sums[start] + draws[index, k] * (sums[stop] - sums[start]), start, stop - 1
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if sums[middle + 1] <= wanted else (low, middle)
            drawn[index, k] = indices[low]
    return drawn


@njit(cache=True, fastmath=True)
def _descend(
    rivals: np.ndarray, columns: np.ndarray, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray
) -> None:
    """Adagrad, one example at a time. The first rival is the row that the columns were drawn from."""
    rank = rows.shape[1]
    query, slope, odds = (
        np.empty(rank, np.float32),
        np.empty(rank, np.float32),
        np.empty(rivals.shape[1], np.float32),
    )
    for step in range(len(rivals)):
        for k in range(rank):
            query[k], slope[k] = 0, rows[rivals[step, 0], k]
        for column in columns[step]:
            for k in range(rank):
                query[k] += vectors[column, k]
        for place in range(len(odds)):
            score = np.float32(0)
            for k in range(rank):
                score += query[k] * rows[rivals[step, place], k]
            odds[place] = np.exp(np.minimum(np.maximum(score, -30), 30))
        total, length = odds.sum(), np.float32(0)
        for place in range(len(odds)):
            share = odds[place] / total
            for k in range(rank):
                slope[k] -= share * rows[rivals[step, place], k]
        for k in range(rank):
            length += slope[k] * slope[k]
        for column in columns[step]:
            squares[column] += length
            rate = np.float32(_RATE / np.sqrt(squares[column]))
            for k in range(rank):
                vectors[column, k] += rate * slope[k]
