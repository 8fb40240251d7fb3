"""node2vec (Grover and Leskovec, 2016): biased random walks, then skip-gram with negative sampling.

Walks are made as they are needed and never stored. All pairs within a stretch of a walk, and the negatives
that the stretch shares, are scored by one matrix product.
"""

import numpy as np
from scipy import sparse

from kgemb.factorize.checks import require_converged, require_counts, require_range
from kgemb.factorize.descent import Adagrad, NegativeSampler
from kgemb.factorize.kernels import f32, gather, kernel, sigmoid, uniform
from kgemb.factorize.workers import Workers

_CHUNKS = 8
_SHARED_NEGATIVES = 16
_STRETCH = 80


def embed(
    graph: sparse.csr_array,
    rank: int,
    seed: int,
    workers: Workers,
    *,
    p: float = 1.0,
    q: float = 1.0,
    walks: int = 10,
    length: int = 80,
    window: int = 10,
    negatives: int = 5,
    learning_rate: float = 0.1,
) -> np.ndarray:
    """A walk goes back with weight 1/p, to a neighbour of its last node with 1, and further with 1/q."""
    require_range(1e-3, 1e4, p=p, q=q)
    require_range(1e-6, np.inf, learning_rate=learning_rate)
    require_counts(walks=walks, length=length, window=window, negatives=negatives)
    n_nodes = graph.shape[0]
    rng = np.random.default_rng(seed)
    cumulative = cumulative_weights(graph.indptr, graph.data)
    noise = graph.sum(axis=1, dtype=np.float64) ** 0.75
    noise = np.cumsum(noise / noise.sum())[:-1]
    # Node vectors, then context vectors.
    table = np.zeros((2 * n_nodes, rank), np.float32)
    table[:n_nodes] = (rng.random((n_nodes, rank), np.float32) - 0.5) / rank**0.5
    optimizer = Adagrad(table, workers)
    chunk_walks = int(np.clip(n_nodes // 1024, 1, 4))
    batch_size = chunk_walks * int(np.clip(n_nodes // 32, 1, _CHUNKS))
    for lap in range(walks):
        origins = rng.permutation(n_nodes)
        drawn = np.searchsorted(noise, rng.random((n_nodes, _SHARED_NEGATIVES)))
        streams = rng.integers(2**63, size=n_nodes)
        for first in range(0, n_nodes, batch_size):
            count = min(batch_size, n_nodes - first)
            gradients = optimizer.slots(count * (2 * length + _SHARED_NEGATIVES))
            workers.spans(
                _walk_gradients, count, chunk_walks, origins[first:], streams[first:], drawn[first:], graph.indptr, graph.indices,
                cumulative, float(p), float(q), length, window, f32(negatives), table, *gradients,
            )  # fmt: skip
            optimizer.step(gradients, learning_rate * (1 - (lap + first / n_nodes) / walks))
    require_converged(table)
    return table[:n_nodes].copy()


@kernel
def cumulative_weights(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Running sums that start afresh at each node."""
    sums = weights.astype(np.float64)
    for node in range(len(indptr) - 1):
        for edge in range(indptr[node] + 1, indptr[node + 1]):
            sums[edge] += sums[edge - 1]
    return sums


@kernel
def walk(
    origin: int,
    stream: int,
    indptr: np.ndarray,
    neighbors: np.ndarray,
    cumulative: np.ndarray,
    p: float,
    q: float,
    length: int,
) -> np.ndarray:
    """One walk, by rejection sampling, which needs no table for each edge. Every node must have an edge."""
    path = np.full(length, origin, np.int64)
    ceiling = max(1 / p, 1.0, 1 / q)
    draws = 0
    for step in range(1, length):
        start, stop = indptr[path[step - 1]], indptr[path[step - 1] + 1]
        while True:
            draws += 2
            point = uniform(stream, draws) * cumulative[stop - 1]
            path[step] = node = neighbors[start + np.searchsorted(cumulative[start : stop - 1], point)]
            if step == 1 or stop - start == 1:
                break
            last, bias = path[step - 2], 1 / q
            if node == last:
                bias = 1 / p
            elif q != 1:
                around = neighbors[indptr[last] : indptr[last + 1]]
                if around[np.searchsorted(around[:-1], node)] == node:
                    bias = 1.0
            if uniform(stream, draws + 1) * ceiling < bias:
                break
    return path


@kernel
def _walk_gradients(
    start: int,
    stop: int,
    origins: np.ndarray,
    streams: np.ndarray,
    drawn: np.ndarray,
    indptr: np.ndarray,
    neighbors: np.ndarray,
    cumulative: np.ndarray,
    p: float,
    q: float,
    length: int,
    window: int,
    negatives: np.float32,
    table: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """For each walk, write the gradients of its nodes, of their contexts and of its negatives."""
    n_nodes, shared = len(table) // 2, drawn.shape[1]
    # word2vec draws a window size for each word; these weights are the expectation of that.
    weights = np.zeros((length, length + shared), np.float32)
    for i in range(length):
        for j in range(max(0, i - window), min(length, i + window + 1)):
            weights[i, j] = (i != j) * (window + 1 - abs(i - j)) / window
        weights[i, length:] = weights[i].sum() * negatives / shared
    for index in range(start, stop):
        nodes = index * (2 * length + shared)
        contexts, end = nodes + length, nodes + 2 * length + shared
        path = walk(origins[index], streams[index], indptr, neighbors, cumulative, p, q, length)
        for i in range(length):
            targets[nodes + i], targets[contexts + i] = path[i], path[i] + n_nodes
        for j in range(shared):
            targets[contexts + length + j] = drawn[index, j] + n_nodes
        left, right = gather(table, targets[nodes:contexts]), gather(table, targets[contexts:end])
        errors = left @ right.T
        for i in range(length):
            for j in range(length + shared):
                errors[i, j] = weights[i, j] * (sigmoid(errors[i, j]) - f32(j < length))
        np.dot(errors, right, values[nodes:contexts])
        np.dot(errors.T, left, values[contexts:end])
