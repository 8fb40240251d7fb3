"""Spectral graph embedding: factorize DeepWalk's matrix (NetMF; Qiu et al., 2018), then smooth over edges.

That matrix, log max(1, how much likelier a short walk from i is to visit j than any walk is), is dense, so
it is never formed. Where walks mix fast, a few eigenvectors describe them, and a sample of columns is
computed from those. Where walks stay local no few eigenvectors do, but the matrix is sparse, and it is
estimated from walks (as in NetSMF). Smoothing is the idea of ProNE (Zhang et al., 2019).
"""

import numpy as np
from scipy import sparse

from kgemb.factorize.checks import require_counts
from kgemb.factorize.kernels import kernel
from kgemb.factorize.sampling import draw, sampler_for
from kgemb.factorize.svd import (
    gram,
    multiply,
    orthonormal,
    principal_axes,
    reciprocal,
    transform,
    truncated_svd,
)
from kgemb.factorize.walks import Walker, walk, walker_on
from kgemb.factorize.workers import Workers

_SPARE = 32
_COLUMNS_PER_RANK = 8
_SAMPLED_ROWS = 8192
_BLOCK = 256
# Eigenvalues below this add little to a walk of several steps.
_CUTOFF = 0.15


def embed(
    graph: sparse.csr_array, rank: int, seed: int, workers: Workers, *, window: int = 10, walks: int = 16
) -> np.ndarray:
    """Rows of unit length. `walks` from each node are taken only on graphs where walks stay local."""
    require_counts(window=window, walks=walks)
    rng = np.random.default_rng(seed)
    degrees = graph.sum(axis=1)
    if _slow_modes(_normalized(graph, degrees), window, rng, workers) > rank / 2:
        vectors, values = truncated_svd(
            _sampled_matrix(graph, degrees, window, walks, rng, workers), rank, seed, workers.count
        )[:2]
        vectors *= np.sqrt(values)
        return _smooth(graph, vectors, 1, workers)
    values, vectors = _top_eigenpairs(_normalized(graph, degrees), rank, rng, workers)
    gains = np.mean([values**step for step in range(1, window + 1)], axis=0).clip(0)
    vectors *= np.sqrt(gains * degrees.sum(), dtype=np.float32)
    vectors *= degrees[:, None] ** -0.5
    vectors = _factorize_log_product(vectors, degrees, rank, rng, workers)
    return _smooth(graph, vectors, 2, workers)


def _rows_scaled(graph: sparse.csr_array, scales: np.ndarray) -> sparse.csr_array:
    values = np.repeat(scales, np.diff(graph.indptr))
    values *= graph.data
    return sparse.csr_array((values, graph.indices, graph.indptr), shape=graph.shape)


def _normalized(graph: sparse.csr_array, degrees: np.ndarray) -> sparse.csr_array:
    normalized = _rows_scaled(graph, degrees**-0.5)
    normalized.data *= (degrees**-0.5)[graph.indices]
    return normalized


def _slow_modes(
    normalized: sparse.csr_array, window: int, rng: np.random.Generator, workers: Workers
) -> float:
    """About how many eigenvectors outlast a walk: Hutchinson's estimate of Σ λ^(2 · window)."""
    probes = rng.standard_normal((normalized.shape[0], 8), np.float32)
    for _ in range(window):
        probes = multiply(normalized, probes, workers)
    return float(np.square(probes).sum() / probes.shape[1])


def _top_eigenpairs(
    normalized: sparse.csr_array, count: int, rng: np.random.Generator, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration with a Chebyshev polynomial that is small on [-1, cutoff] and steep above it."""
    n_nodes = normalized.shape[0]
    shift = sparse.eye_array(n_nodes, dtype=np.float32, format="csr") * ((1 - _CUTOFF) / 2)
    doubled = normalized + shift
    doubled.data *= 4 / (1 + _CUTOFF)
    negated = sparse.csr_array((-doubled.data, doubled.indices, doubled.indptr), shape=doubled.shape)
    basis = rng.random((n_nodes, min(n_nodes, count + _SPARE)), np.float32) - 0.5
    # A basis that spans everything needs no filter, which would only drown its weak directions.
    for _ in range(3 if basis.shape[1] < n_nodes else 0):
        odd = multiply(doubled, basis, workers)
        odd *= 0.5
        # T(k + 1) = 2x·T(k) - T(k - 1), in place; every second pair of terms is kept with its sign turned.
        for _ in range(2):
            multiply(negated, odd, workers, add_to=basis)
            multiply(doubled, basis, workers, add_to=odd)
        multiply(negated, odd, workers, add_to=basis)
        del odd
        basis = orthonormal(basis, workers)
    if basis.shape[1] == n_nodes:
        basis = np.eye(n_nodes, dtype=np.float32)
    values, rotation = np.linalg.eigh(gram(basis, workers, multiply(normalized, basis, workers)))
    return values[-count:].clip(-1, 1), transform(basis, rotation[:, -count:], workers)


def _factorize_log_product(
    factors: np.ndarray, degrees: np.ndarray, rank: int, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """u·√s of log max(1, factors @ factors.T), from a sample of its columns."""
    sampler = sampler_for(np.sqrt(degrees), _COLUMNS_PER_RANK * rank, rng)
    columns = draw(sampler, 0)
    landmarks, weights = factors[columns].T.copy(), np.exp(-sampler.log_chances[columns] / 2)

    def project(source: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
        out = np.empty((len(source), len(columns) if axes is None else rank), np.float32)

        def block(start: int, stop: int) -> None:
            cells = source[start:stop] @ landmarks
            # The floor lies just above 1 so that the nodes of a lone clique keep a direction.
            np.log(np.maximum(cells, 1.001, out=cells), out=cells)
            cells *= weights
            out[start:stop] = cells if axes is None else cells @ axes

        workers.spans(block, len(source), _BLOCK)
        return out

    sample = project(factors[rng.permutation(len(factors))[:_SAMPLED_ROWS]], None)
    basis = rng.standard_normal((len(columns), rank + _SPARE), np.float32)
    for _ in range(2):
        basis = orthonormal(transform(sample.T, transform(sample, basis, workers), workers), workers)
    values, axes = principal_axes(transform(sample, basis, workers), rank, workers)
    return project(factors, basis @ (axes * reciprocal(np.sqrt(values))))


def _sampled_matrix(
    graph: sparse.csr_array,
    degrees: np.ndarray,
    window: int,
    walks: int,
    rng: np.random.Generator,
    workers: Workers,
) -> sparse.csr_array:
    n_nodes = graph.shape[0]
    visits = np.empty((n_nodes, walks * window), np.int32)
    values = np.zeros(visits.shape, np.float32)
    walker, streams = walker_on(graph), rng.integers(2**62, size=n_nodes)
    lifts = degrees.sum() / degrees / visits.shape[1]

    def block(start: int, stop: int) -> None:
        _visit(walker, start, streams[start:stop], window, visits[start:stop])
        visits[start:stop].sort()
        _log_lifts(visits[start:stop], lifts, values[start:stop])

    workers.spans(block, n_nodes, _BLOCK)
    indptr = np.arange(
        0, visits.size + 1, visits.shape[1], dtype=np.int32 if visits.size < 2**31 else np.int64
    )
    matrix = sparse.csr_array((values.ravel(), visits.ravel(), indptr), shape=graph.shape)
    matrix.eliminate_zeros()
    return matrix


@kernel
def _visit(walker: Walker, first: int, streams: np.ndarray, window: int, visits: np.ndarray) -> None:
    path = np.empty(window + 1, np.int32)
    for i in range(len(visits)):
        for start in range(0, visits.shape[1], window):
            walk(walker, first + i, streams[i] + start, path)
            for step in range(window):
                visits[i, start + step] = path[step + 1]


@kernel
def _log_lifts(visits: np.ndarray, lifts: np.ndarray, values: np.ndarray) -> None:
    """Write log max(1, count · lift) at the last visit of each run of visits to one node."""
    for i in range(len(visits)):
        count = 0
        for j, node in enumerate(visits[i]):
            count += 1
            if j + 1 == visits.shape[1] or visits[i, j + 1] != node:
                values[i, j] = np.log(max(1.001, count * lifts[node]))
                count = 0


def _smooth(graph: sparse.csr_array, vectors: np.ndarray, rounds: int, workers: Workers) -> np.ndarray:
    """Average over one and two steps, in place, then even out the directions that averaging has shrunk."""
    degrees = graph.sum(axis=1)
    # Each node is its own neighbour, at the weight of its mean edge.
    loops = degrees / np.diff(graph.indptr).astype(np.float32)
    looped = graph + sparse.diags_array(loops)
    steps = _rows_scaled(looped, 1 / (degrees + loops))
    for _ in range(rounds):
        vectors += multiply(steps, vectors, workers)
        vectors[:] = multiply(looped, vectors, workers)
        values, axes = principal_axes(vectors, vectors.shape[1], workers)
        vectors[:] = transform(vectors, axes * reciprocal(np.sqrt(values)), workers)
        vectors *= reciprocal(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))[:, None]
    return vectors
