"""Fit the ranker to labelled clusters, with signals dropped at random so that it copes without them."""

from typing import NamedTuple

import numpy as np

from kgemb.factorize.workers import Workers
from kgemb.features.tokens import ranges
from kgemb.linker.ranker import Ranker, probabilities, with_shortfalls
from kgemb.linker.signals import COLUMNS

# The second round never has syntax.
DROPPED = {("words",): 0.06, ("description",): 0.1, ("syntax",): 0.25, ("coherence", "relational"): 0.12}
BATCH, _LANES, RATE = 256, 2, 8e-3
# The precision of a Gaussian prior on the weights, centred where they started.
_PULL = 10.0


class Examples(NamedTuple):
    """Cluster c owns the rows `offsets[c]:offsets[c + 1]`. One with no `correct` row is NIL."""

    features: np.ndarray
    offsets: np.ndarray
    correct: np.ndarray

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        features, correct = (
            np.concatenate([p.features for p in parts]),
            np.concatenate([p.correct for p in parts]),
        )
        return cls(features, np.append(0, np.cumsum(sizes)), correct)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def answered(self) -> np.ndarray:
        """Whether each cluster has a right candidate."""
        return np.diff(np.append(0, np.cumsum(self.correct))[self.offsets]) > 0

    def of(self, clusters: np.ndarray) -> "Examples":
        offsets, rows = ranges(self.offsets[clusters], self.offsets[clusters + 1])
        return Examples(self.features[rows], offsets, self.correct[rows])


def fit_ranker(
    start: Ranker,
    examples: Examples,
    epochs: int,
    seed: int,
    threads: int | None,
    drop: bool = True,
    pull: tuple[float, float] = (_PULL, _PULL),
    rate: float = RATE,
) -> Ranker:
    """Adam on the cross-entropy. With few examples the result stays near `start`.

    `pull` says how firmly the linear weights are held there, and how firmly the network's.
    """
    if not examples.size:
        return start
    rng = np.random.default_rng(seed)
    ranker = Ranker(*(np.array(weights) for weights in start))
    means, squares = ([np.zeros_like(weights) for weights in start] for _ in range(2))
    batches = [
        b
        for _ in range(epochs)
        for b in np.array_split(rng.permutation(examples.size), -(-examples.size // BATCH))
    ]
    pulls = [pull[0], *[pull[1]] * (len(ranker) - 1)]
    gradients = [ranker] * _LANES

    def run(lane: int, clusters: list[np.ndarray], draws: np.ndarray) -> None:
        some = examples.of(clusters[lane])
        some = some._replace(features=some.features.astype(np.float32))
        if drop:
            _drop_signals(some, draws[lane])
        gradients[lane] = gradient(ranker, some)

    with Workers(threads) as workers:
        for step, batch in enumerate(batches, 1):
            draws = rng.random((_LANES, len(DROPPED), len(batch)))
            workers.each(run, _LANES, np.array_split(batch, _LANES), draws)
            pace = rate * min(step / 20, 1) * (1 - (step - 1) / len(batches))
            for weights, home, precision, mean, square, *parts in zip(
                ranker, start, pulls, means, squares, *gradients, strict=True
            ):
                slope = sum(parts) / len(batch) + (weights - home) * (precision / examples.size)
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                weights -= pace * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
    return ranker


def _drop_signals(examples: Examples, draws: np.ndarray) -> None:
    sizes = np.diff(examples.offsets)
    for (names, chance), draw in zip(DROPPED.items(), draws, strict=True):
        rows = np.flatnonzero(np.repeat(draw[: examples.size] < chance, sizes))
        for name in names:
            examples.features[rows, COLUMNS[name]] = 0


def gradient(ranker: Ranker, examples: Examples) -> Ranker:
    """Of the summed cross-entropy, for each of the ranker's arrays."""
    inputs = with_shortfalls(examples.features, examples.offsets)
    first, second, scores = ranker.layers(inputs)
    error = (probabilities(scores, examples.offsets) - examples.correct).astype(np.float32)
    second_error = error[:, None] * ranker.output * (second > 0)
    first_error = second_error @ ranker.second.T * (first > 0)
    return Ranker(
        error @ examples.features,
        inputs.T @ first_error,
        first_error.sum(axis=0),
        first.T @ second_error,
        second_error.sum(axis=0),
        error @ second,
    )
