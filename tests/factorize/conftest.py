import numpy as np
import pytest
from scipy import sparse


@pytest.fixture(scope="session")
def planted():
    """A function that gives (chances, matrix). Cell (i, j) is likely when i ≡ j modulo `groups`."""

    def draw(rows, columns, groups=4, inside=0.3, outside=0.01):
        chances = np.where(np.arange(rows)[:, None] % groups == np.arange(columns) % groups, inside, outside)
        filled = np.random.default_rng(0).random(chances.shape) < chances
        return chances, sparse.csr_array(filled.astype(np.float32))

    return draw


@pytest.fixture(scope="session")
def check_gradient():
    """A function that compares slots of gradients with central differences of a float64 loss."""

    def check(loss, table, targets, values):
        computed = np.zeros(table.shape)
        np.add.at(computed, targets, values)
        expected = np.zeros(table.shape)
        for place in np.ndindex(table.shape):
            step = np.zeros(table.shape)
            step[place] = 1e-5
            expected[place] = (loss(table + step) - loss(table - step)) / 2e-5
        np.testing.assert_allclose(computed, expected, atol=2e-4)

    return check
