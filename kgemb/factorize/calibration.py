"""Held-out cells, which say when to stop training and turn any solver's scores into probabilities.

If a share h of the filled cells is hidden, a cell that looks empty is a hidden one with odds h·p/(1 - p),
where p is its chance of being filled. So a logistic regression of hidden cells against sampled empty ones,
with the two sampling rates as an offset, estimates p itself.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from kgemb.factorize.kernels import kernel, row_dot
from kgemb.factorize.workers import Workers

_MOST_HIDDEN = 8000
_FEWEST_HIDDEN = 50
_EMPTY_PER_HIDDEN = 8


class Factors(NamedTuple):
    """What a solver learns, all by column. Row vectors follow from the encoder."""

    encoder: np.ndarray
    column_vectors: np.ndarray
    column_bias: np.ndarray


class Calibration(NamedTuple):
    """logit = product · (row · column) + column · column bias + length · log(1 + row's cells) + intercept"""

    product: float = 1.0
    column: float = 1.0
    length: float = 1.0
    intercept: float = 0.0


class HeldOut:
    """Splits a matrix into `training` and a sample of cells to judge by.

    A matrix too small to spare any cells is judged on its training cells.
    """

    def __init__(self, weights: sparse.csr_array, rng: np.random.Generator) -> None:
        count = int(min(max(weights.nnz / 40, min(weights.nnz / 10, 500)), _MOST_HIDDEN))
        frequencies = np.bincount(weights.indices, minlength=weights.shape[1])
        hidden = np.sort(rng.choice(weights.nnz, count, replace=False))
        remaining = frequencies - np.bincount(weights.indices[hidden], minlength=len(frequencies))
        # A column that would be left with no cell keeps its cells, and is not judged.
        hidden = hidden[remaining[weights.indices[hidden]] > 0]
        if len(hidden) >= _FEWEST_HIDDEN:
            indptr = weights.indptr - np.searchsorted(hidden, weights.indptr).astype(weights.indptr.dtype)
            kept = np.delete(weights.data, hidden), np.delete(weights.indices, hidden), indptr
            self.training = sparse.csr_array(kept, shape=weights.shape)
        else:
            self.training, hidden, remaining, count = (
                weights,
                np.arange(weights.nnz),
                frequencies,
                weights.nnz,
            )

        # Empty cells are drawn where filled ones are likely, since the rest say little. Each drawn row
        # serves several, because encoding rows is what an evaluation costs.
        lengths = np.diff(weights.indptr)
        row_chances = lengths / weights.nnz
        column_chances = remaining**0.75
        column_chances /= column_chances.sum()
        empty_rows = np.repeat(rng.choice(len(lengths), len(hidden), p=row_chances), _EMPTY_PER_HIDDEN)
        empty_columns = rng.choice(weights.shape[1], len(empty_rows), p=column_chances)
        empty = weights[empty_rows, empty_columns] == 0
        rows = np.concatenate([np.searchsorted(weights.indptr, hidden, side="right") - 1, empty_rows[empty]])
        self._columns = np.concatenate([weights.indices[hidden], empty_columns[empty]])
        self._filled = np.arange(len(rows)) < len(hidden)
        draws = len(empty_rows) * row_chances[rows] * column_chances[self._columns]
        self._offsets = np.log(count / weights.nnz / draws)
        distinct, self._rows = np.unique(rows, return_inverse=True)
        self.sample = self.training[distinct]
        self._log_lengths = np.log1p(np.diff(self.sample.indptr))[self._rows]

    def calibrate(
        self, sample_vectors: np.ndarray, factors: Factors, start: np.ndarray, workers: Workers
    ) -> tuple[np.ndarray, float]:
        """The best calibration's fields and its mean log loss, given the vectors of the rows of `sample`."""
        products = np.empty(len(self._rows), np.float32)
        workers.spans(
            _products,
            len(products),
            8192,
            sample_vectors,
            self._rows,
            factors.column_vectors,
            self._columns,
            products,
        )
        features = np.stack(
            [products, factors.column_bias[self._columns], self._log_lengths, np.ones(len(products))]
        )
        return _regress(features, self._offsets, self._filled, start)


@kernel
def _products(
    start: int,
    stop: int,
    left: np.ndarray,
    rows: np.ndarray,
    right: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        out[i] = row_dot(left, rows[i], right, columns[i])


def _regress(
    features: np.ndarray, offsets: np.ndarray, labels: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """Logistic regression by damped Newton steps, with a unit Gaussian prior around no correction."""
    prior = np.array(Calibration())
    signs = np.where(labels, -1.0, 1.0)

    def loss_at(point: np.ndarray) -> float:
        margins = signs * (point @ features + offsets)
        losses = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        return float(losses.sum() + ((point - prior) ** 2).sum() / 2)

    point, loss = start, loss_at(start)
    for _ in range(50):
        chances = expit(point @ features + offsets)
        gradient = features @ (chances - labels) + point - prior
        step = np.linalg.solve(
            (features * (chances * (1 - chances))) @ features.T + np.eye(len(prior)), gradient
        )
        if step @ gradient < 1e-5 * loss:
            break
        while (trial := loss_at(point - step)) > loss:
            step /= 2
        point, loss = point - step, trial
    return point, loss / len(labels)
