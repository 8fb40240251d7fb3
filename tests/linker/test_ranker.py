import numpy as np
import pytest

from kgemb.linker.ranker import Ranker, probabilities, with_shortfalls
from kgemb.linker.signals import COLUMNS, FEATURES
from kgemb.linker.training import Examples, fit_ranker, gradient


def examples(size, rng):
    """Three candidates each; the right one has most of a feature that has no default weight."""
    features = rng.random((3 * size, len(FEATURES)), np.float32) * 0.1
    telling = features[:, FEATURES.index("prior.links")] = rng.random(3 * size)
    correct = (telling.reshape(-1, 3) == telling.reshape(-1, 3).max(axis=1, keepdims=True)).ravel()
    return Examples(features, np.arange(0, 3 * size + 1, 3), correct)


def loss(ranker, data):
    scores = ranker.layers(with_shortfalls(data.features, data.offsets))[2]
    return -np.log(probabilities(scores, data.offsets)[data.correct]).sum()


@pytest.fixture
def ranker():
    default = Ranker.default()
    return default._replace(output=np.random.default_rng(0).standard_normal(len(default.output), np.float32))


def test_the_gradient_passes_a_numerical_check(ranker):
    rng = np.random.default_rng(1)
    data, exact = examples(5, rng), Ranker(*(weights.astype(float) for weights in ranker))
    for name, slope in gradient(exact, data)._asdict().items():
        step = 1e-6 * rng.standard_normal(slope.shape)
        up, down = (
            loss(exact._replace(**{name: getattr(exact, name) + sign * step}), data) for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx((slope * step).sum(), rel=1e-3)


def test_training_learns_the_same_on_any_number_of_threads():
    rng = np.random.default_rng(2)
    data, unseen = examples(4000, rng), examples(300, rng)
    one, two = (fit_ranker(Ranker.default(), data, 20, 0, threads) for threads in (1, 2))
    assert all(np.array_equal(left, right) for left, right in zip(one, two, strict=True))
    chosen = one.scores(unseen.features, unseen.offsets).reshape(-1, 3).argmax(axis=1)
    assert unseen.correct.reshape(-1, 3)[np.arange(300), chosen].mean() > 0.85


def test_contributions_add_up_and_an_absent_signal_gives_nothing(ranker):
    features, offsets = examples(2, np.random.default_rng(3)).features, np.array([0, 1, 1, 6])
    features[:, COLUMNS["syntax"]] = 0
    parts = ranker.contributions(features, offsets)
    assert sum(parts.values()) == pytest.approx(ranker.scores(features, offsets), abs=1e-4)
    assert not parts["syntax"].any()
