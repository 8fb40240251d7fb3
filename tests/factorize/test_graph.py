import numpy as np
import pytest
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize import embed_graph
from kgemb.factorize.checks import as_csr
from kgemb.factorize.walks import walk, walker_on


@pytest.mark.parametrize("method", ["spectral", "node2vec"])
def test_weights_alone_reveal_groups(method):
    same = np.arange(60)[:, None] % 3 == np.arange(60) % 3
    vectors = embed_graph(np.where(same, 30, 1), 8, method)
    similarities = np.corrcoef(vectors)
    assert similarities[same].mean() > similarities[~same].mean() + 0.3


def test_many_small_components_stay_apart():
    vectors = embed_graph(sparse.block_diag([np.ones((5, 5))] * 300), rank=32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-4)
    nearest = (vectors @ vectors.T - np.eye(1500)).argmax(axis=1)
    np.testing.assert_array_equal(nearest // 5, np.arange(1500) // 5)


@pytest.mark.parametrize("method", ["spectral", "node2vec"])
def test_a_sink_is_embedded_and_a_lone_loop_is_not(method):
    vectors = embed_graph([[0, 1, 0], [0, 0, 0], [0, 0, 1]], 4, method)
    assert vectors.any(axis=1).tolist() == [True, True, False]
    assert not embed_graph(sparse.csr_array((3, 3)), 4, method).any()


@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 2, 3)])
def test_walks_follow_p_q_and_weights(weights):
    # Having gone from 0 to 1, a walk can return, go to their common neighbour 2, or go on to 3.
    graph = np.zeros((4, 4))
    graph[1, [0, 2, 3]], graph[0, 2] = weights, 1
    walker = walker_on(as_csr(graph + graph.T, "graph"), p=2, q=0.25)
    paths = np.empty((20_000, 3), np.int32)
    for stream, path in enumerate(paths):
        walk(walker, 0, stream, path)
    third = paths[paths[:, 1] == 1, 2]
    expected = np.multiply(weights, [1 / 2, 1, 4])
    np.testing.assert_allclose(
        np.bincount(third)[[0, 2, 3]] / len(third), expected / expected.sum(), atol=0.015
    )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, 3), {}, "square"),
        ((2, 2), {"method": "line"}, "spectral, node2vec, pbg"),
        ((2, 2), {"p": 2}, "No spectral option 'p'"),
        ((2, 2), {"method": "node2vec", "q": 0}, "q must be"),
    ],
)
def test_misuse_is_explained(shape, options, message):
    with pytest.raises(KgembError, match=message):
        embed_graph(np.ones(shape), **options)
