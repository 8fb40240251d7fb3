"""Spectral graph embedding."""

import numpy as np
from scipy import sparse

from kgemb.factorize.svd import multiply, truncated_svd
from kgemb.factorize.workers import Workers


def embed(graph: sparse.csr_array, rank: int, seed: int, workers: Workers) -> np.ndarray:
    degrees = graph.sum(axis=1)
    steps = sparse.csr_array(sparse.diags_array(1 / degrees) @ graph)
    pmi = sparse.csr_array(steps @ sparse.diags_array(degrees.sum() / degrees))
    pmi.data = np.log1p(pmi.data)
    u, s, _ = truncated_svd(pmi, rank, seed, workers.count)
    vectors = u * np.sqrt(s)
    return vectors + multiply(steps, vectors + multiply(steps, vectors, workers), workers)
