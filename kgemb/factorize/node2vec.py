"""node2vec (Grover and Leskovec, 2016): biased random walks, then skip-gram with negative sampling.

Walks are made as they are needed and never stored. All pairs within a walk, and the negatives that
they share, are scored by one matrix product.
"""

import numpy as np
from scipy import sparse

from kgemb.factorize.checkpoints import Checkpoint
from kgemb.factorize.checks import require_counts, require_range
from kgemb.factorize.descent import Adagrad, Epoch, claim_chunk, cooling, next_chunk, slots_of
from kgemb.factorize.kernels import f32, gather, kernel, sigmoid, uniform
from kgemb.factorize.walks import Walker, walk, walker_on
from kgemb.factorize.workers import Workers

_CHUNKS = 8
_SHARED_NEGATIVES = 32
# So much damping makes Adagrad plain SGD for most nodes, which suits skip-gram, and still reins in the hubs.
_DAMPING = 300.0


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
    learning_rate: float = 0.5,
) -> np.ndarray:
    """`walks` of `length` nodes start at each node; `Walker` says what p and q do."""
    require_range(1e-3, 1e4, p=p, q=q)
    require_range(1e-6, np.inf, learning_rate=learning_rate)
    require_counts(walks=walks, length=length, window=window, negatives=negatives)
    n_nodes = graph.shape[0]
    rng = np.random.default_rng(seed)
    noise = graph.sum(axis=1, dtype=np.float64) ** 0.75
    noise = np.cumsum(noise / noise.sum())[:-1]
    # Node vectors, then context vectors.
    table = np.zeros((2 * n_nodes, rank), np.float32)
    table[:n_nodes] = (rng.random((n_nodes, rank), np.float32) - 0.5) / rank**0.5
    optimizer = Adagrad(table, _CHUNKS, _DAMPING, workers)
    walker = walker_on(graph, p, q)
    pairs = _pair_weights(length, window, negatives)
    slots = np.full(n_nodes, 2 * length + _SHARED_NEGATIVES)
    settings = rank, seed, p, q, walks, length, window, negatives, learning_rate
    checkpoint = Checkpoint(settings, graph.indptr, graph.indices, graph.data)
    for lap in checkpoint.epochs(walks, rng, *optimizer.state):
        rates = cooling(learning_rate, lap, walks)
        optimizer.run(
            _run,
            slots,
            rates,
            walker,
            rng.permutation(n_nodes),
            rng.integers(2**63, size=n_nodes),
            noise,
            pairs,
        )
    return table[:n_nodes]


def _pair_weights(length: int, window: int, negatives: int) -> np.ndarray:
    """(length, length + shared negatives): how much each node of a walk counts with each context."""
    distances = np.abs(np.subtract.outer(np.arange(length), np.arange(length)))
    # word2vec draws a window size for each word; these weights are the expectation of that.
    near = np.where(distances > 0, np.maximum(0, window + 1 - distances) / window, 0)
    noise = near.sum(axis=1, keepdims=True) * np.full(_SHARED_NEGATIVES, negatives / _SHARED_NEGATIVES)
    return np.hstack([near, noise]).astype(np.float32)


@kernel
def _run(
    epoch: Epoch,
    walker: Walker,
    origins: np.ndarray,
    streams: np.ndarray,
    noise: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """For each walk, write the gradients of its nodes, of their contexts and of its negatives."""
    n_nodes, length = len(origins), len(pairs)
    chunk = claim_chunk(epoch)
    while chunk >= 0:
        targets, values = slots_of(epoch, chunk)
        walk(walker, origins[chunk], streams[chunk], targets[:length])
        for i in range(length):
            targets[length + i] = targets[i] + n_nodes
        for i in range(2 * length, len(targets)):
            targets[i] = np.searchsorted(noise, uniform(streams[chunk], -i)) + n_nodes
        nodes, contexts = gather(epoch.table, targets[:length]), gather(epoch.table, targets[length:])
        errors = nodes @ contexts.T
        for i in range(length):
            for j in range(len(contexts)):
                errors[i, j] = pairs[i, j] * (sigmoid(errors[i, j]) - f32(j < length))
        np.dot(errors, contexts, values[:length])
        np.dot(errors.T, nodes, values[length:])
        chunk = next_chunk(epoch)
