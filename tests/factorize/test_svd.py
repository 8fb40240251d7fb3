import numpy as np
import pytest
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize import sparse_dot, truncated_svd


@pytest.mark.parametrize("shape", [(700, 200), (200, 700)])
def test_agrees_with_the_exact_svd(planted, shape):
    matrix = planted(*shape)[1]
    u, s, vt = truncated_svd(matrix, 4)
    np.testing.assert_allclose(s, np.linalg.svd(matrix.toarray(), compute_uv=False)[:4], rtol=1e-3)
    np.testing.assert_allclose([u.T @ u, vt @ vt.T], [np.eye(4)] * 2, atol=1e-4)
    np.testing.assert_allclose(u * s, matrix @ vt.T, atol=1e-4)


@pytest.mark.parametrize("scale", [0, 1e-20, -1, 1e20])
def test_a_rank_above_the_matrix_s_own_is_padded_with_zeros(scale):
    matrix = scale * np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 0], [0, 0, 0]])
    u, s, vt = truncated_svd(matrix, 6)
    np.testing.assert_allclose(u * s @ vt, matrix, atol=1e-5 * abs(scale))
    assert not (s[2:].any() or u[:, 2:].any() or vt[2:].any())


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_an_empty_matrix(shape):
    u, _, vt = truncated_svd(sparse.csr_array(shape), 2)
    assert (u.shape, vt.shape) == ((shape[0], 2), (2, shape[1]))


def test_sparse_dot(planted):
    matrix, dense = planted(2000, 300)[1], np.random.default_rng(0).normal(size=(300, 7))
    np.testing.assert_allclose(sparse_dot(matrix, dense, 3), matrix @ dense, atol=1e-4)
    np.testing.assert_array_equal(sparse_dot(matrix, dense, 3), sparse_dot(matrix, dense, 1))
    with pytest.raises(KgembError, match="Cannot multiply"):
        sparse_dot(matrix, dense[1:])
