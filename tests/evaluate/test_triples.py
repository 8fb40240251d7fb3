import numpy as np
import pytest

from kgemb.errors import KgembError
from kgemb.evaluate.triples import TripleMetrics, evaluate_triples


def evaluate(scores, test, known=()):
    def score(entities, _):
        return np.tile(scores, (len(entities), 1))

    return evaluate_triples(score, score, np.array(test), np.array(known), len(scores))


def test_both_directions_count():
    assert evaluate([5, 4, 3, 2, 1], [(0, 0, 3)]) == TripleMetrics(1, (1 + 1 / 4) / 2, 0.5, 0.5, 1.0)


def test_constant_scores_take_the_mean_rank():
    assert evaluate(np.zeros(99), [(0, 0, 1)]) == TripleMetrics(1, 1 / 50, 0, 0, 0)


def test_other_true_triples_are_filtered_once_and_only_for_their_relation():
    known = [(0, 0, 0), (0, 0, 0), (0, 1, 1)]
    assert evaluate([5, 4, 3, 2], [(0, 0, 2)], known).mrr == (1 / 2 + 1) / 2
    assert evaluate([5, 4, 3, 2], [(0, 0, 2), (0, 0, 1)], known).mrr == 1


def test_an_unknown_id_is_a_miss():
    assert evaluate([1, 0], [(0, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 0, -1)]) == TripleMetrics(4, *[0.25] * 4)
    assert evaluate([1, 0], [(-1, 0, 0)]) == TripleMetrics(1, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("scores", "test", "message"),
    [([0, np.nan], [(0, 0, 0)], "NaN"), ([0, 1], [], "no test triples"), ([0, 1], [(0, 0, 2)], "only 2")],
)
def test_what_cannot_be_ranked_is_an_error(scores, test, message):
    with pytest.raises(KgembError, match=message):
        evaluate(scores, test)
