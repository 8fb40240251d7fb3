import numpy as np
from scipy import sparse

from kgemb.entity_store.vectors import unit
from kgemb.factorize import ppmi


def planted(rng):
    groups = np.arange(120) % 4
    rates = np.where(groups[:, None] == np.arange(80) % 4, 1.0, 0.05)
    return groups, sparse.csr_array(rng.poisson(rates).astype(np.float32))


def test_rows_of_one_block_become_neighbours():
    groups, counts = planted(np.random.default_rng(0))
    weights = ppmi.ppmi(counts, ppmi.column_shares(counts))
    vectors = unit(weights @ ppmi.column_vectors(weights, 8, 0, 1))
    cosines = vectors @ vectors.T - 2 * np.eye(120)
    assert (groups[cosines.argmax(axis=1)] == groups).all()


def test_a_row_is_weighted_the_same_alone():
    _, counts = planted(np.random.default_rng(1))
    shares = ppmi.column_shares(counts)
    assert np.allclose(ppmi.ppmi(counts[[7]], shares).toarray(), ppmi.ppmi(counts, shares)[[7]].toarray())
