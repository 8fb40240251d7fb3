"""Mentions as a label for each symbol, and the best sequence of labels for a tagger's scores.

Label 0 is outside every mention. Each class then has four: first, inner, last and alone.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.names import covered
from kgemb.features.spans import count_in
from kgemb.features.tokens import ranges

FIRST, INNER, LAST, ALONE = range(4)
PLACES = 4


def label_count(classes: int) -> int:
    return 1 + PLACES * classes


class Tagged(NamedTuple):
    """Mentions that do not overlap, over the symbols `first:stop`."""

    first: np.ndarray
    stop: np.ndarray
    kind: np.ndarray
    probability: np.ndarray

    @classmethod
    def sure(cls, first: np.ndarray, stop: np.ndarray, kind: np.ndarray) -> "Tagged":
        return cls(first, stop, kind, np.ones(len(first)))

    def where(self, chosen: np.ndarray) -> "Tagged":
        return Tagged(*(field[chosen] for field in self))

    def spread(self, values: np.ndarray, size: int) -> np.ndarray:
        """Each mention's value at its symbols, and zero at the others."""
        spread = np.zeros(size, values.dtype)
        spread[ranges(self.first, self.stop)[1]] = values.repeat(self.stop - self.first)
        return spread

    def labels(self, size: int) -> np.ndarray:
        labels = self.spread(1 + PLACES * self.kind + INNER, size)
        labels[self.first] += np.where(self.stop - self.first > 1, FIRST, ALONE) - INNER
        labels[self.stop - 1] += (self.stop - self.first > 1) * (LAST - INNER)
        return labels

    def then(self, other: "Tagged", size: int) -> "Tagged":
        """These mentions, and those of `other` that overlap none of them."""
        free = count_in(covered(self.first, self.stop, size), other.first, other.stop) == 0
        both = Tagged(*map(np.concatenate, zip(self, other.where(free), strict=True)))
        return both.where(both.first.argsort())


def decode(scores: np.ndarray, offsets: np.ndarray, transitions: np.ndarray | float = 0.0) -> Tagged:
    """The mentions of each sentence's likeliest valid sequence. `scores` is (symbols, labels), in logs."""
    kind, place = np.divmod(np.arange(scores.shape[1]) - 1, PLACES)  # Label 0 comes out as ALONE.
    opens, closes = np.isin(place, (FIRST, ALONE)), place >= LAST
    allowed = np.where(closes[:, None], opens, ~opens & (kind[:, None] == kind))
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -50), dtype=np.float64)
    steps = allowed * np.exp(transitions, dtype=np.float64)
    path, probability = _best_paths(weights, offsets, steps, opens, closes)
    first, last = (np.flatnonzero((path > 0) & flag[path]) for flag in (opens, closes))
    return Tagged(first, last + 1, kind[path[first]], probability[last])


@njit(cache=True, error_model="numpy")
def _best_paths(
    weights: np.ndarray, offsets: np.ndarray, steps: np.ndarray, opens: np.ndarray, closes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Viterbi's labels, and at each symbol the probability of those since its mention opened."""
    size, labels = weights.shape
    path, probability = np.zeros(size, np.int64), np.zeros(size)
    for sentence in range(len(offsets) - 1):
        start, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        # The sum and the best of all ways from each label to the sentence's end, scaled at each step.
        total, best = weights[start : start + length].copy(), weights[start : start + length].copy()
        total[-1] *= closes
        best[-1] *= closes
        for at in range(length - 2, -1, -1):
            for label in range(labels):
                summed = most = 0.0
                for after in range(labels):
                    summed += steps[label, after] * total[at + 1, after]
                    most = max(most, steps[label, after] * best[at + 1, after])
                total[at, label] *= summed
                best[at, label] *= most
            total[at] /= total[at].sum()
            best[at] /= best[at].max()
        step, reach, label = opens * 1.0, opens * 1.0, 0
        for at in range(length):
            label = path[start + at] = int(np.argmax(step * best[at]))
            rivals, earlier = (reach, 1.0) if opens[label] else (step, probability[start + at - 1])
            probability[start + at] = earlier * rivals[label] * total[at, label] / (rivals * total[at]).sum()
            step, arrived, reach = steps[label], reach * weights[start + at], np.zeros(labels)
            arrived /= arrived.sum()
            for before in range(labels):
                for after in range(labels):
                    reach[after] += arrived[before] * steps[before, after]
    return path, probability
