"""MENED (Li et al.): the topic model of one name, and its blocked Gibbs sampler.

A passage has one label: a candidate, or the default topic for whatever the knowledge base lacks. Each of
its words comes from that label's topic or from the background. Topics are numbered so: the candidates,
then the default, then the background.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.features.tokens import ranges


class Model(NamedTuple):
    """Each table starts as its Dirichlet prior plus the seeds, and takes in the sampled labels."""

    words: np.ndarray  # (words, topics)
    totals: np.ndarray  # (topics,): over the whole vocabulary, of which `words` is a part.
    labels: np.ndarray  # (topics - 1,)
    topical_odds: float  # That a word comes from its passage's label rather than from the background.
    mined_weight: float  # Of a sampled label, against 1 for a seed.
    sharpness: float  # The likelihood's exponent: below 1, as a passage's words are far from independent.


class Passages(NamedTuple):
    """Passage p has the words `offsets[p]:offsets[p + 1]`."""

    offsets: np.ndarray
    words: np.ndarray

    def selected(self, passages: np.ndarray) -> "Passages":
        offsets, cells = ranges(self.offsets[passages], self.offsets[passages + 1])
        return Passages(offsets, self.words[cells])


class Sample(NamedTuple):
    """The state of the chain."""

    label: np.ndarray  # For each passage; -1 until it is first drawn.
    topical: np.ndarray  # For each word: whether it has its passage's label.

    @classmethod
    def empty(cls, passages: Passages) -> "Sample":
        return cls(np.full(len(passages.offsets) - 1, -1), np.zeros(len(passages.words), bool))


@njit(cache=True)
def _likelihood(model: Model, words: np.ndarray, label: int) -> float:
    """Of these words under a label, with their own labels summed out, as a multiple of the background's."""
    table, scale = model.words, model.topical_odds * model.totals[-1] / model.totals[label]
    ratio, background, share = 1.0, len(model.labels), 1 / (1 + model.topical_odds)
    for word in words:
        ratio *= share * (1 + scale * table[word, label] / table[word, background])
        if ratio > 1e200:  # Beyond all doubt, and near overflow.
            break
    return ratio


@njit(cache=True)
def _count(model: Model, words: np.ndarray, topical: np.ndarray, label: int, weight: float) -> None:
    table, totals, labels = model.words, model.totals, model.labels
    labels[label] += weight
    for position in range(len(words)):
        topic = label if topical[position] else len(labels)
        table[words[position], topic] += weight
        totals[topic] += weight


@njit(cache=True)
def evidence(model: Model, passages: Passages, chosen: np.ndarray) -> np.ndarray:
    """For each chosen passage, its likelihood under its best candidate, over that under the background."""
    ratios = np.zeros(len(chosen))
    for index, passage in enumerate(chosen):
        words = passages.words[passages.offsets[passage] : passages.offsets[passage + 1]]
        for label in range(len(model.labels) - 1):
            ratios[index] = max(ratios[index], _likelihood(model, words, label))
    return ratios


@njit(cache=True)
def _forget(model: Model, passages: Passages, passage: int, sample: Sample) -> None:
    """Take a passage's labels out of the model, if it has any."""
    if sample.label[passage] >= 0:
        low, high = passages.offsets[passage], passages.offsets[passage + 1]
        _count(
            model,
            passages.words[low:high],
            sample.topical[low:high],
            sample.label[passage],
            -model.mined_weight,
        )
        sample.label[passage] = -1


@njit(cache=True)
def gibbs(
    model: Model,
    passages: Passages,
    free: np.ndarray,
    outside: np.ndarray,
    sample: Sample,
    sweeps: int,
    seed: int,
) -> np.ndarray:
    """Draw each passage's label and then its words' labels, `sweeps` times. Changes `model` and `sample`.

    `free` flags the passages whose label is drawn, and `outside` those that are held to the default topic.
    Gives the (passages, labels) posterior over the second half of the sweeps; other passages have zeros.
    """
    np.random.seed(seed)  # Numba's own stream, which NumPy and other threads do not share.
    table, default, burn_in = model.words, len(model.labels) - 1, sweeps // 2
    posterior, chances = np.zeros((len(free), default + 1)), np.zeros(default + 1)
    # Passages held until now leave together, or each would keep its like in the default topic.
    for passage in range(len(free)):
        if free[passage] and outside[passage]:
            _forget(model, passages, passage, sample)
            outside[passage] = False
    for sweep in range(sweeps):
        for passage in range(len(free)):
            if not (free[passage] or outside[passage]):
                continue
            low, high = passages.offsets[passage], passages.offsets[passage + 1]
            words, topical = passages.words[low:high], sample.topical[low:high]
            _forget(model, passages, passage, sample)
            label = default
            if free[passage]:
                total = 0.0
                for topic in range(default + 1):
                    chances[topic] = model.labels[topic] * _likelihood(model, words, topic) ** model.sharpness
                    total += chances[topic]
                draw = np.random.random() * total
                for topic in range(default + 1):
                    if 0 <= draw < chances[topic]:
                        label = topic
                    draw -= chances[topic]
                    posterior[passage, topic] += (
                        (sweep >= burn_in) * chances[topic] / total / (sweeps - burn_in)
                    )
            scale = model.topical_odds * model.totals[-1] / model.totals[label]
            for position in range(len(words)):
                own = scale * table[words[position], label]
                topical[position] = np.random.random() * (own + table[words[position], default + 1]) < own
            sample.label[passage] = label
            _count(model, words, topical, label, model.mined_weight)
    return posterior
