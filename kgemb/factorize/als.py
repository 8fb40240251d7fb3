"""implicit's alternating least squares (Hu, Koren and Volinsky, 2008) as a solver for `LogisticMF`."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kgemb.errors import import_extra
from kgemb.factorize.calibration import Factors
from kgemb.factorize.kernels import add_row, f32, kernel
from kgemb.factorize.svd import gram
from kgemb.factorize.workers import Workers

# A filled cell counts 1 + this many times its weight as much as an empty one.
_CONFIDENCE = 20.0


def train(
    weights: sparse.csr_array, rank: int, epochs: int, regularization: float, seed: int, workers: Workers
) -> Iterator[Factors]:
    """The factors after each pair of sweeps."""
    model = import_extra("implicit.cpu.als", "als").AlternatingLeastSquares(
        factors=rank,
        regularization=regularization,
        iterations=2,
        num_threads=workers.count,
        random_state=seed,
    )
    confidences = sparse.csr_matrix(
        (1 + _CONFIDENCE * weights.data, weights.indices, weights.indptr), weights.shape
    )
    popularity = np.log(np.bincount(weights.indices, minlength=weights.shape[1]) + 0.1).astype(np.float32)
    for _ in range(epochs):
        model.fit(confidences, show_progress=False)
        yield Factors(
            model.item_factors.copy(), model.item_factors.copy(), popularity - f32(np.log(weights.nnz))
        )


def encode(
    weights: sparse.csr_array, encoder: np.ndarray, regularization: float, workers: Workers
) -> np.ndarray:
    """Each row's least-squares vector. Solved here so that a saved model needs no extra."""
    shared = gram(encoder, workers) + max(regularization, 1e-6) * np.eye(encoder.shape[1])
    vectors = np.zeros((weights.shape[0], encoder.shape[1]), np.float32)
    workers.spans(
        _solve, len(vectors), 256, weights.indptr, weights.indices, weights.data, encoder, shared, vectors
    )
    return vectors


@kernel
def _solve(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    encoder: np.ndarray,
    shared: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(start, stop):
        system, right = shared.copy(), np.zeros((1, len(shared)))
        for cell in range(indptr[row], indptr[row + 1]):
            extra = _CONFIDENCE * weights[cell]
            add_row(right, 0, 1 + extra, encoder, columns[cell])
            for k in range(len(shared)):
                add_row(system, k, extra * encoder[columns[cell], k], encoder, columns[cell])
        out[row] = np.linalg.solve(system, right[0])
