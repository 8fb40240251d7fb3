from itertools import product

import numpy as np
import pytest

from kgemb.linker.tagging.combining import best_first
from kgemb.linker.tagging.labels import Tagged, decode


def tagged(*mentions):
    first, stop, kind, probability = np.array(mentions, float).reshape(-1, 4).T
    return Tagged(first.astype(int), stop.astype(int), kind.astype(int), probability)


def spans(mentions):
    return list(zip(*(field.tolist() for field in mentions[:3]), strict=True))


def every_tagging(start, length):
    if start == length:
        yield []
        return
    yield from every_tagging(start + 1, length)
    for stop, kind in product(range(start + 1, length + 1), range(2)):
        yield from ([(start, stop, kind), *rest] for rest in every_tagging(stop, length))


@pytest.mark.parametrize("seed", range(5))
def test_decoding_equals_a_search_of_every_tagging(seed):
    chance = np.random.default_rng(seed)
    scores, transitions = chance.normal(size=(10, 9)), chance.normal(size=(9, 9))
    expected, chances = [], []
    for origin in (0, 5):
        taggings = list(every_tagging(0, 5))
        paths = [tagged(*((*span, 1) for span in tagging)).labels(5) for tagging in taggings]
        odds = np.exp(
            [scores[origin + np.arange(5), p].sum() + transitions[p[:-1], p[1:]].sum() for p in paths]
        )
        for span in taggings[odds.argmax()]:
            expected.append((origin + span[0], origin + span[1], span[2]))
            chances.append(odds[[span in tagging for tagging in taggings]].sum() / odds.sum())
    found = decode(scores, np.array([0, 5, 10]), transitions)
    assert spans(found) == expected
    assert found.probability == pytest.approx(chances)


def test_the_best_system_comes_first_and_the_next_fills_its_gaps():
    best = tagged((0, 2, 0, 0.9), (4, 5, 0, 0.5))
    other = tagged((1, 3, 1, 0.99), (4, 6, 1, 0.8), (7, 8, 1, 0.6), (9, 10, 1, 0.2))
    assert spans(best_first([best, other], 10, (0.7, 0.4))) == [(0, 2, 0), (4, 6, 1), (7, 8, 1)]
    assert spans(best_first([best, other], 10, (0, 0))) == [(0, 2, 0), (4, 5, 0), (7, 8, 1), (9, 10, 1)]
    assert spans(best_first([best], 10, (0.7, 0.4))) == spans(best)
