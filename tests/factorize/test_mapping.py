import numpy as np
import pytest

from kgemb.factorize.mapping import METHODS, best_mapping


@pytest.mark.parametrize("method", METHODS.values())
def test_a_planted_map_is_recovered(method):
    rng = np.random.default_rng(0)
    source, planted = (
        rng.standard_normal((500, 8)),
        np.linalg.qr(rng.standard_normal((8, 8)))[0] * np.arange(1, 9),
    )
    np.testing.assert_allclose(method(source, source @ planted), planted, atol=0.05)


def test_the_method_that_ranks_held_out_pairs_better_is_chosen():
    rng = np.random.default_rng(0)
    target = rng.standard_normal((2000, 16))
    # CCA gives the dimensions that are mere noise as much weight as the others.
    source = np.hstack([target[:, :4], rng.standard_normal((2000, 12))])
    mapping, scores = best_mapping(source, target, np.ones(2000), seed=0)
    assert scores["least squares"] > scores["CCA"]
    np.testing.assert_allclose(mapping, METHODS["least squares"](source, target), atol=1e-5)
