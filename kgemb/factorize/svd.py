"""Randomized SVD of a sparse matrix (Halko, Martinsson and Tropp, 2011), and the products behind it."""

from typing import Any

import numpy as np
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize.checks import as_csr, require_counts, require_range
from kgemb.factorize.kernels import add_row, kernel
from kgemb.factorize.workers import Workers

_BLOCK = 512
_SPAN_CELLS = 2**15
_OVERSAMPLING = 16


def sparse_dot(csr: Any, dense: np.ndarray, threads: int | None = None) -> np.ndarray:
    """`csr @ dense` in float32."""
    matrix = as_csr(csr, "The matrix", signed=True)
    if dense.ndim != 2 or matrix.shape[1] != len(dense):
        raise KgembError(f"Cannot multiply shape {matrix.shape} by shape {dense.shape}.")
    with Workers(threads) as workers:
        return multiply(matrix, np.ascontiguousarray(dense, np.float32), workers)


def truncated_svd(
    csr: Any, rank: int, seed: int = 0, threads: int | None = None, iterations: int = 3
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """u (rows, rank), s (rank,) and vt (rank, columns), with zeros past the matrix's own rank.

    `u * s` equals `csr @ vt.T`, so a new row is folded in by the same product.
    """
    require_counts(rank=rank, iterations=iterations)
    require_range(0, np.inf, seed=seed)
    matrix = as_csr(csr, "The matrix", signed=True)
    # The iteration squares the values, which float32 survives only near 1.
    scale = float(np.abs(matrix.data).max(initial=0)) or 1.0
    if not 1e-6 < scale < 1e6:
        u, s, vt = truncated_svd(matrix.astype(np.float64) / scale, rank, seed, threads, iterations)
        return u, s * scale, vt
    transposed = matrix.T.tocsr()
    width = min(rank + _OVERSAMPLING, matrix.shape[1])
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    with Workers(threads) as workers:
        for _ in range(iterations):
            # One name for every step, so that no more than two tables are alive.
            basis = multiply(matrix, basis, workers)
            basis = multiply(transposed, basis, workers)
            basis = orthonormal(basis, workers)
        del transposed
        image = multiply(matrix, basis, workers)
        s, axes = principal_axes(image, rank, workers)
        image = transform(image, axes * reciprocal(s), workers)
        return image, s, transform(basis, axes, workers).T


def multiply(
    matrix: sparse.csr_array, dense: np.ndarray, workers: Workers, add_to: np.ndarray | None = None
) -> np.ndarray:
    """`matrix @ dense` for operands that are already checked, added in place to `add_to` if that is given."""
    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32) if add_to is None else add_to
    # Spans hold about equal work, so that a few full rows do not leave the other threads idle.
    marks = np.arange(0, matrix.nnz, max(_SPAN_CELLS, matrix.nnz // 256), dtype=matrix.indptr.dtype)
    cuts = np.append(np.searchsorted(matrix.indptr, marks), len(product))
    workers.each(_multiply, len(cuts) - 1, cuts, matrix.indptr, matrix.indices, matrix.data, dense, product)
    return product


@kernel
def _multiply(
    span: int,
    cuts: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(cuts[span], cuts[span + 1]):
        fours = indptr[row] + (indptr[row + 1] - indptr[row]) // 4 * 4
        # Four cells a pass overlap their cache misses and store a quarter as often.
        for cell in range(indptr[row], fours, 4):
            a, b, c, d = columns[cell], columns[cell + 1], columns[cell + 2], columns[cell + 3]
            p, q, r, s = values[cell], values[cell + 1], values[cell + 2], values[cell + 3]
            for k in range(out.shape[1]):
                out[row, k] += p * dense[a, k] + q * dense[b, k] + r * dense[c, k] + s * dense[d, k]
        for cell in range(fours, indptr[row + 1]):
            add_row(out, row, values[cell], dense, columns[cell])


def transform(tall: np.ndarray, small: np.ndarray, workers: Workers) -> np.ndarray:
    """`tall @ small` in float32."""
    small = np.ascontiguousarray(small, np.float32)
    product = np.empty((len(tall), small.shape[1]), np.float32)
    workers.spans(lambda i, j: np.matmul(tall[i:j], small, out=product[i:j]), len(tall), _BLOCK)
    return product


def gram(tall: np.ndarray, workers: Workers, other: np.ndarray | None = None) -> np.ndarray:
    """`tall.T @ tall`, or `tall.T @ other`, in float64 and summed in a fixed order."""
    lanes = min(16, -(-len(tall) // _BLOCK))
    sums = np.zeros((lanes, tall.shape[1], tall.shape[1]))

    def add_lane(lane: int) -> None:
        for start in range(lane * _BLOCK, len(tall), lanes * _BLOCK):
            block = tall[start : start + _BLOCK].astype(np.float64)
            sums[lane] += block.T @ (block if other is None else other[start : start + _BLOCK])

    workers.each(add_lane, lanes)
    return sums.sum(axis=0)


def principal_axes(tall: np.ndarray, rank: int, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """The top singular values and their right vectors (width, rank), with zeros for rounding noise."""
    squares, vectors = np.linalg.eigh(gram(tall, workers))
    kept = min(rank, np.count_nonzero(squares > 1e-12 * squares.max(initial=0)))
    values, axes = np.zeros(rank, np.float32), np.zeros((tall.shape[1], rank), np.float32)
    values[:kept] = np.sqrt(squares[::-1][:kept])
    axes[:, :kept] = vectors[:, ::-1][:, :kept]
    return values, axes


def orthonormal(tall: np.ndarray, workers: Workers) -> np.ndarray:
    values, axes = principal_axes(tall, tall.shape[1], workers)
    return transform(tall, axes * reciprocal(values), workers)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, with zero for zero."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)
