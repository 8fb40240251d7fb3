"""Random walks on a weighted graph, with node2vec's second-order bias."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgemb.factorize.kernels import inlined, kernel, search, uniform


class Walker(NamedTuple):
    """A walk goes back with weight 1/p, to a neighbour of its last node with 1, and further with 1/q."""

    indptr: np.ndarray
    neighbors: np.ndarray
    cumulative: np.ndarray  # running sums of each node's weights; empty if all weights are equal
    p: float
    q: float


def walker_on(graph: sparse.csr_array, p: float = 1.0, q: float = 1.0) -> Walker:
    """Every node of the graph must have an edge."""
    weighted = graph.data.min() < graph.data.max()
    cumulative = _running_sums(graph.indptr, graph.data) if weighted else np.empty(0)
    return Walker(graph.indptr, graph.indices, cumulative, float(p), float(q))


@kernel
def _running_sums(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = weights.astype(np.float64)
    for node in range(len(indptr) - 1):
        for edge in range(indptr[node] + 1, indptr[node + 1]):
            sums[edge] += sums[edge - 1]
    return sums


@inlined
def walk(walker: Walker, origin: int, stream: int, path: np.ndarray) -> None:
    """Fill `path` by rejection sampling, which needs no table for each edge."""
    indptr, neighbors, cumulative, p, q = walker
    ceiling = max(1 / p, 1.0, 1 / q)
    path[0] = origin
    draws = 0
    for step in range(1, len(path)):
        start, stop = np.int64(indptr[path[step - 1]]), np.int64(indptr[path[step - 1] + 1])
        while True:
            draws += 2
            point = uniform(stream, draws)
            if len(cumulative):
                path[step] = neighbors[search(cumulative, start, stop, point * cumulative[stop - 1])]
            else:
                path[step] = neighbors[start + int(point * (stop - start))]
            if step == 1 or stop - start == 1 or p == q == 1:
                break
            node, last, bias = path[step], path[step - 2], 1 / q
            if node == last:
                bias = 1 / p
            elif (
                neighbors[search(neighbors, np.int64(indptr[last]), np.int64(indptr[last + 1]), node)] == node
            ):
                bias = 1.0
            if uniform(stream, draws + 1) * ceiling < bias:
                break
