"""What every model promises. Each is wrapped as a function from a square matrix to one vector a row."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize import ComplEx, LogisticMF, embed_graph, truncated_svd


def complex_vectors(matrix, **settings):
    heads, tails = matrix.nonzero()
    triples = np.column_stack([heads, (heads + tails) % 3 % 2, tails])
    return (
        ComplEx(epochs=5, negatives=64, batch_size=200, **settings)
        .fit(triples, matrix.shape[0], 2)
        .entity_vectors
    )


NATIVE = {
    "logistic": lambda matrix, **settings: LogisticMF(**settings).fit(matrix).row_vectors,
    "svd": lambda matrix, **settings: np.multiply(*truncated_svd(matrix, **settings)[:2]),
    "spectral": embed_graph,
    "node2vec": lambda matrix, **settings: embed_graph(
        matrix, method="node2vec", walks=4, length=20, **settings
    ),
    "complex": complex_vectors,
}
IN_PROCESS = NATIVE | {
    "als": lambda matrix, **settings: LogisticMF(solver="als", **settings).fit(matrix).row_vectors
}
ALL = IN_PROCESS | {
    "pbg-graph": lambda matrix, **settings: embed_graph(
        matrix, method="pbg", partitions=2, epochs=6, **settings
    ),
    "pbg-triples": lambda matrix, **settings: complex_vectors(matrix, backend="pbg", **settings),
}
TAKE_MATRICES = ["logistic", "als", "spectral", "node2vec"]


def model(name):
    if name == "als" or name.startswith("pbg"):
        pytest.importorskip("implicit" if name == "als" else "h5py")
    return ALL[name]


@pytest.fixture(scope="module")
def blocks(planted):
    """Four groups of nodes, and a last node with no edge."""
    matrix = sparse.triu(planted(240, 240)[1], 1)
    return sparse.block_diag([matrix + matrix.T, [[0]]], "csr")


@pytest.mark.parametrize("name", ALL)
def test_recovers_groups_and_leaves_an_isolated_row_zero(name, blocks):
    vectors = model(name)(blocks, rank=8, threads=1)
    assert vectors.shape == (241, 8)
    assert vectors.dtype == np.float32
    assert not vectors[-1].any()
    unit = vectors[:-1] / np.linalg.norm(vectors[:-1], axis=1, keepdims=True)
    nearest = (unit @ unit.T - 2 * np.eye(240)).argmax(axis=1)
    assert np.mean(nearest % 4 == np.arange(240) % 4) > 0.95


@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.parametrize("inside", [0.06, 0.004], ids=["dense", "sparse"])
def test_the_seed_decides_the_result_and_threads_do_not(name, inside, planted):
    matrix = planted(1300, 1300, inside=inside, outside=inside / 20)[1]
    one, three, other = (
        NATIVE[name](matrix, rank=6, seed=seed, threads=n) for seed, n in [(0, 1), (0, 3), (1, 1)]
    )
    np.testing.assert_array_equal(one, three)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("name", IN_PROCESS)
@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(10),
        np.ones((5, 5)),
        np.array([[0, 1], [0, 0]]),
        np.triu(np.ones((6, 6))) * np.logspace(-30, 30, 6),
    ],
    ids=["identity", "full", "one cell", "extreme values"],
)
def test_a_rank_above_the_shape_gives_finite_vectors(name, matrix):
    vectors = model(name)(sparse.coo_array(matrix), rank=16)
    assert vectors.shape == (len(matrix), 16)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("name", TAKE_MATRICES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0, 1e300])
def test_a_bad_value_is_refused_by_its_place(name, value):
    matrix = np.ones((3, 3))
    matrix[2, 1] = value
    with pytest.raises(KgembError, match="row 2, column 1"):
        ALL[name](sparse.csr_array(matrix), rank=2)


@pytest.mark.parametrize("name", [*TAKE_MATRICES, "svd"])
@pytest.mark.parametrize(("column", "width"), [(3, 3), (-1, 3), (2**31, 2**32)])
def test_a_cell_that_a_kernel_could_not_address_is_refused(name, column, width):
    with pytest.raises(KgembError, match=r"column numbers must lie|fewer than 2"):
        ALL[name](sparse.csr_array(([1.0], [column], [0, 0, 0, 1]), shape=(3, width)), rank=2)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "settings", [{"rank": 0}, {"rank": 2.5}, {"rank": 2, "threads": 0}, {"rank": 2, "seed": -1}]
)
def test_a_bad_setting_is_refused_by_name(name, settings, blocks):
    with pytest.raises(KgembError, match=list(settings)[-1]):
        ALL[name](blocks, **settings)


@pytest.mark.parametrize("name", ["logistic", "node2vec", "complex"])
def test_a_huge_learning_rate_is_an_error(name, blocks):
    with pytest.raises(KgembError, match="learning_rate"):
        NATIVE[name](blocks, rank=4, learning_rate=1e12)


@pytest.mark.parametrize("name", [*TAKE_MATRICES, "svd"])
def test_any_format_gives_the_same_result_and_is_left_as_it_was(name):
    # Unsorted, with a repeated cell and a stored zero.
    messy = sparse.csr_matrix((np.float32([1, 2, 1, 0, 3]), [2, 1, 2, 0, 0], [0, 3, 4, 5]), shape=(3, 3))
    results = [
        model(name)(form, rank=2)
        for form in (messy, messy.toarray().astype(int), sparse.lil_array(messy.copy()))
    ]
    assert (messy.data.tolist(), messy.indices.tolist()) == ([1, 2, 1, 0, 3], [2, 1, 2, 0, 0])
    np.testing.assert_array_equal(results[1:], results[:2])


def test_scoring_triples_loads_no_heavy_library():
    code = "import sys, kgemb.factorize.complex_product; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
