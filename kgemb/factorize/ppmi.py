"""SVD of positive pointwise mutual information (Levy and Goldberg, 2014), with fold-in of new rows."""

import numpy as np
from scipy import sparse

from kgemb.factorize.svd import reciprocal, sparse_dot, truncated_svd

# Flattening the column distribution keeps rare columns from dominating.
_SMOOTHING = 0.75
_SINGULAR_POWER = 0.5


def column_shares(*blocks: sparse.csr_array) -> np.ndarray:
    """For the matrix that these blocks of rows make up."""
    shares = np.zeros(blocks[0].shape[1])
    for counts in blocks:
        np.add.at(shares, counts.indices, np.sqrt(counts.data).astype(float))
    shares **= _SMOOTHING
    return (shares / max(shares.sum(), 1e-12)).astype(np.float32)


def ppmi(counts: sparse.csr_array, shares: np.ndarray) -> sparse.csr_array:
    """Unit rows of smooth PPMI, log(1 + observed / expected). Each row depends on itself alone."""
    lengths = np.diff(counts.indptr)
    values = np.sqrt(counts.data, dtype=np.float32)  # Repeats within one text are not independent.
    weights = sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    expected = np.repeat(weights.sum(axis=1), lengths) * shares[counts.indices]
    weights.data = np.log1p(values * reciprocal(expected)) * np.log1p(values)
    weights.data *= np.repeat(reciprocal(np.sqrt(weights.power(2).sum(axis=1))), lengths)
    return weights


def column_vectors(weights: sparse.csr_array, rank: int, seed: int, threads: int | None) -> np.ndarray:
    """(columns, rank), such that `weights @ vectors` embeds rows, with what all rows share taken out."""
    _, s, vt = truncated_svd(weights, rank, seed, threads)
    s[s < 1e-3 * s[0]] = 0
    vectors = np.ascontiguousarray(vt.T) * (reciprocal(s) * s[0]) ** (1 - _SINGULAR_POWER)
    if np.count_nonzero(s) > 2:
        mean = sparse_dot(sparse.csr_array(weights.sum(axis=0)[None]), vectors, threads)[0]
        mean /= max(float(np.sqrt(np.einsum("i,i", mean, mean))), 1e-12)
        vectors -= np.einsum("ij,j->i", vectors, mean)[:, None] * mean
    return vectors
