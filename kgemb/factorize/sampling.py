"""Sets of distinct indices, each index drawn with a known chance that an estimate can correct for."""

from typing import NamedTuple

import numpy as np

from kgemb.factorize.kernels import kernel, search, uniform


class Sampler(NamedTuple):
    """Systematic sampling: the chances lie end to end in a shuffled order, and a set is points 1 apart."""

    size: int
    log_chances: np.ndarray
    order: np.ndarray
    ends: np.ndarray
    first_past: np.ndarray  # for each whole number, the first end beyond it
    stream: int


def sampler_for(weights: np.ndarray, size: int, rng: np.random.Generator) -> Sampler:
    """Chances follow the weights, up to 1. An index of weight zero is never drawn."""
    order = rng.permutation(np.flatnonzero(weights)).astype(np.int32)
    size = int(min(size, len(order)))
    # The heaviest are in every set; the others share the places that are left.
    heaviest = np.sort(weights.astype(np.float64))[::-1]
    scales = (size - np.arange(size)) / np.cumsum(heaviest[::-1])[::-1][:size]
    chances = np.minimum(1, weights * scales[np.argmax(scales * heaviest[:size] <= 1 + 1e-9)])
    ends = np.cumsum(chances[order])
    first_past = np.searchsorted(ends[:-1], np.arange(size + 1), side="right")
    log_chances = np.log(np.maximum(chances, 1e-12)).astype(np.float32)
    return Sampler(size, log_chances, order, ends, first_past, int(rng.integers(2**63)))


@kernel
def draw(sampler: Sampler, number: int) -> np.ndarray:
    """The set with this number, whichever thread asks."""
    size, _, order, ends, first_past, stream = sampler
    drawn = np.empty(size, np.int32)
    offset = uniform(stream, number)
    for i in range(size):
        drawn[i] = order[search(ends, first_past[i], first_past[i + 1] + 1, i + offset)]
    return drawn
