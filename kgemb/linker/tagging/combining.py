"""Two ways to make one answer of several taggers': a rule, and a classifier learned on another language."""

from collections.abc import Iterator, Sequence

import numpy as np

from kgemb.linker.tagging.crf import Crf, Template, fit_crf
from kgemb.linker.tagging.inputs import Inputs
from kgemb.linker.tagging.labels import PLACES, Tagged

_SURENESS = np.array([0.01, 0.4, 0.65, 0.85, 0.96])
# Strong, since what holds only for the language that it is learned on would mislead it in the next.
_PENALTY = 5.0


def best_first(answers: Sequence[Tagged], size: int, floors: Sequence[float]) -> Tagged:
    """The best system's mentions, then each further system's that overlap none so far.

    The rule suits precise systems, so `floors` gives the least probability for the best and for the others.
    """
    best, *others = answers
    combined = best.where(best.probability >= (floors[0] if others else 0))
    for other in others:
        combined = combined.then(other.where(other.probability >= floors[1]), size)
    return combined


def fit_combiner(inputs: Inputs, answers: Sequence[Tagged], gold: Tagged, classes: int, seed: int) -> Crf:
    return fit_crf(_templates(inputs, answers), inputs.offsets, gold, classes, _PENALTY, seed)


def combine(combiner: Crf, inputs: Inputs, answers: Sequence[Tagged]) -> Tagged:
    return combiner.tag(_templates(inputs, answers), inputs.offsets)


def _templates(inputs: Inputs, answers: Sequence[Tagged]) -> Iterator[Template]:
    """Features of the weak taggers' answers, and of shapes and names, but of no language's words."""
    shape, _, frequency, lower_share, name_place, likelihood, *_ = inputs.codes.T
    labels = [answer.labels(inputs.size) for answer in answers]
    places = [np.where(label > 0, (label - 1) % PLACES, -1) for label in labels]
    yield from (labels, [*places, shape, name_place], [shape, name_place, likelihood], [shape, lower_share])
    yield [inputs.beside(shape, -1), shape, inputs.beside(shape, 1), *places]
    for answer, label, place in zip(answers, labels, places, strict=True):
        sure = np.digitize(answer.spread(answer.probability, inputs.size), _SURENESS)
        yield from ([label], [label, sure], [place, shape, sure], [place, shape, frequency])
        yield from ([inputs.beside(label, step), shape] for step in (-1, 1))
