"""Negatives for a sampled loss."""

import numpy as np


class NegativeSampler:
    """Draws sets of distinct rows, each row with a known chance that the loss can correct for."""

    def __init__(self, weights: np.ndarray, size: int) -> None:
        self.size = min(size, np.count_nonzero(weights))
        # The heaviest rows are in every set; the others share the places that are left.
        heaviest = np.sort(weights.astype(np.float64))[::-1]
        scales = (self.size - np.arange(self.size)) / np.cumsum(heaviest[::-1])[::-1][: self.size]
        scale = scales[np.argmax(scales * heaviest[: self.size] <= 1 + 1e-9)]
        self._chances = np.minimum(1, weights * scale)
        self.log_chances = np.log(np.maximum(self._chances, 1e-12)).astype(np.float32)

    def draw(self, sets: int, rng: np.random.Generator) -> np.ndarray:
        """(sets, size) rows, by systematic sampling along a shuffled order."""
        order = rng.permutation(np.flatnonzero(self._chances)).astype(np.int32)
        points = rng.random((sets, 1)) + np.arange(self.size)
        return order[np.searchsorted(np.cumsum(self._chances[order])[:-1], points.T, side="right").T.copy()]
