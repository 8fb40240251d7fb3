"""Weigh the signals: a linear score plus a small network, and a softmax over the candidates and NIL.

NIL always scores 0. The network also sees how far each feature falls short of the best among the rivals.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.store import EntityStore
from kgemb.linker.signals import BY_NAME, COLUMNS, DEFAULT_WEIGHTS

HIDDEN, SCREEN_HIDDEN = (64, 32), (48, 24)
SCREEN_WIDTH = COLUMNS[BY_NAME[-1]].stop


class Ranker(NamedTuple):
    linear: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    output: np.ndarray

    @classmethod
    def default(cls, seed: int = 0, screen: bool = False) -> "Ranker":
        """The signals' own weights, beside a network that adds nothing until it is trained."""
        if screen:
            return cls.around(DEFAULT_WEIGHTS[:SCREEN_WIDTH], SCREEN_HIDDEN, seed)
        return cls.around(DEFAULT_WEIGHTS, HIDDEN, seed)

    @classmethod
    def around(cls, linear: np.ndarray, hidden: tuple[int, int], seed: int) -> "Ranker":
        rng, sizes = np.random.default_rng(seed), (2 * len(linear), *hidden)
        first, second = (
            rng.standard_normal(sizes[i : i + 2], np.float32) * (2 / sizes[i]) ** 0.5 for i in (0, 1)
        )
        zeros = (np.zeros(size, np.float32) for size in (*hidden, hidden[1]))
        return cls(linear.copy(), first, next(zeros), second, *zeros)

    @classmethod
    def of(cls, store: EntityStore) -> "Ranker":
        return store.group("ranker", cls, cls.default)

    @classmethod
    def screen_of(cls, store: EntityStore) -> "Ranker":
        """The first round's ranker, which sees only the signals that need no context."""
        return store.group("screen", cls, lambda: cls.default(screen=True))

    def layers(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Both hidden layers and the scores, from `with_shortfalls` of the features."""
        first = inputs @ self.first
        first += self.first_bias
        second = np.maximum(first, 0, out=first) @ self.second
        second += self.second_bias
        scores = np.maximum(second, 0, out=second) @ self.output + inputs[:, : len(self.linear)] @ self.linear
        return first, second, scores

    def scores(self, features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.layers(with_shortfalls(features, offsets))[2]

    def contributions(self, features: np.ndarray, offsets: np.ndarray) -> dict[str, np.ndarray]:
        """Each signal's part of each score. With "base", the parts add up to the score.

        This is DeepLIFT's rescale rule (Shrikumar et al., 2017). The reference is the cluster's mean
        candidate, so the parts tell why one candidate beats another; "base" is what that mean scores.
        A lone candidate is compared with one that has no evidence at all.
        """
        inputs, sizes = with_shortfalls(features, offsets).astype(np.float64), np.diff(offsets)
        sizes = sizes[sizes > 0]
        means = np.add.reduceat(inputs, np.cumsum(sizes) - sizes) / sizes[:, None] * (sizes > 1)[:, None]
        reference = np.repeat(means, sizes, axis=0)
        (first, second, _), (first_at, second_at, base) = self.layers(inputs), self.layers(reference)
        slopes = _rescaled(self.output, second - second_at, (first - first_at) @ self.second)
        slopes = _rescaled(slopes @ self.second.T, first - first_at, (inputs - reference) @ self.first)
        slopes = slopes @ self.first.T + np.append(self.linear, np.zeros_like(self.linear))
        parts = np.add(*np.split(slopes * (inputs - reference), 2, axis=1))
        return {"base": base} | {name: parts[:, columns].sum(axis=1) for name, columns in COLUMNS.items()}


def _rescaled(slopes: np.ndarray, change_out: np.ndarray, change_in: np.ndarray) -> np.ndarray:
    return slopes * np.divide(
        change_out, change_in, out=np.zeros_like(change_in), where=np.abs(change_in) > 1e-12
    )


@njit(cache=True, nogil=True)
def with_shortfalls(features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    width = features.shape[1]
    inputs, best = np.empty((len(features), 2 * width), np.float32), np.empty(width, np.float32)
    for cluster in range(len(offsets) - 1):
        best[:] = -np.inf
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            for k in range(width):
                best[k] = features[pair, k] if features[pair, k] > best[k] else best[k]
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            for k in range(width):
                inputs[pair, k] = features[pair, k]
            for k in range(width):
                inputs[pair, width + k] = features[pair, k] - best[k]
    return inputs


@njit(cache=True, nogil=True)
def probabilities(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """What a cluster's probabilities leave of 1 belongs to NIL."""
    shares = np.empty(len(scores))
    for cluster in range(len(offsets) - 1):
        top = 0.0
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            top = max(top, scores[pair])
        total = np.exp(-top)
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            shares[pair] = np.exp(scores[pair] - top)
            total += shares[pair]
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            shares[pair] /= total
    return shares
