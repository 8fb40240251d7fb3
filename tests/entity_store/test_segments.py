import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import Counts, shared_cells
from kgemb.entity_store.vectors import Vectors
from kgemb.features.bags import Bag


def random_counts(rng, rows, density):
    return sparse.csr_array(
        (rng.random((rows, 40)) < density) * rng.integers(1, 5, (rows, 40)).astype(np.float32)
    )


def test_counts_equal_a_dense_sum_through_patches_and_merges():
    rng = np.random.default_rng(0)
    dense = random_counts(rng, 300, 0.3).toarray()
    counts, patched = Counts.of(sparse.csr_array(dense)), 0
    for _ in range(30):
        change = random_counts(rng, len(dense) + 1, 0.0004)
        dense = np.vstack([dense, np.zeros(40)]) + change.toarray()
        counts = counts.plus(change)
        patched += len(counts.patch_data) > 0
        rows = np.arange(len(dense))
        assert np.array_equal(counts.take(rows, 40).toarray(), dense)
        assert np.array_equal(counts.total(rows), dense.sum(axis=1))
    assert 0 < patched < 30


def test_shared_cells_equal_an_elementwise_product():
    rng = np.random.default_rng(1)
    stored, queries = random_counts(rng, 20, rng.random((20, 1))), random_counts(rng, 5, rng.random((5, 1)))
    rows, query = rng.integers(0, 20, 50), rng.integers(0, 5, 50)
    cells = shared_cells(Counts.of(stored), rows, Bag.of(*queries.nonzero(), 5, queries.data), query)
    products = np.zeros((50, 40))
    products[cells.pair, cells.column] = cells.count * cells.weight
    assert np.array_equal(products, stored[rows].toarray() * queries[query].toarray())


def test_vectors_equal_a_dense_array_through_patches_and_merges():
    rng = np.random.default_rng(2)
    dense = rng.standard_normal((500, 4)).astype(np.float16)
    vectors, patched = Vectors.of(dense.copy()), 0
    for _ in range(20):
        rows = np.array([rng.integers(len(dense)), len(dense)])
        new = rng.standard_normal((2, 4)).astype(np.float16) * (rng.random((2, 1)) < 0.8)
        dense = np.vstack([dense, np.zeros((1, 4))])
        dense[rows] = new
        vectors = vectors.replaced(rows, new)
        patched += len(vectors.patch) > 0
        assert np.array_equal(vectors.take(np.arange(len(dense))), dense)
    assert 0 < patched < 20
