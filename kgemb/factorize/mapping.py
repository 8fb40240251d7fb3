"""Linear maps from one vector space into another, learned from rows that mean the same."""

import numpy as np
from scipy import linalg

_RIDGE, _HELD_OUT, _MOST_HELD_OUT = 1e-3, 0.1, 1000


def least_squares(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Mikolov et al., 2013."""
    return linalg.solve(_scatter(source), source.T @ target, assume_a="pos")


def cca(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Into the canonical space, and from there back into the target's (Ammar et al., 2016)."""
    left, right = (linalg.cholesky(_scatter(side)) for side in (source, target))
    whitened = linalg.solve(left.T, source.T @ target) @ linalg.inv(right)
    u, _, vt = linalg.svd(whitened, full_matrices=False)
    return linalg.solve(left, u @ vt @ right)


METHODS = {"least squares": least_squares, "CCA": cca}


def best_mapping(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[np.ndarray, dict[str, float]]:
    """The map by the method that ranks held-out pairs best, and each one's mean reciprocal rank."""
    order = np.random.default_rng(seed).permutation(len(source))
    held, rest = np.split(order, [min(int(_HELD_OUT * len(order)) + 1, _MOST_HELD_OUT)])
    weighted = [side * np.sqrt(weights, dtype=np.float64)[:, None] for side in (source, target)]
    scores = {}
    for name, method in METHODS.items():
        likeness = (source[held] @ method(*(side[rest] for side in weighted))).astype(np.float32) @ target.T
        own = likeness[np.arange(len(held)), held]
        scores[name] = round(float(np.mean(1 / (1 + (likeness > own[:, None] + 1e-6).sum(axis=1)))), 4)
    return METHODS[max(scores, key=scores.__getitem__)](*weighted).astype(np.float32), scores


def _scatter(rows: np.ndarray) -> np.ndarray:
    scatter = rows.T @ rows
    return scatter + np.eye(len(scatter)) * (_RIDGE * np.trace(scatter) / len(scatter) + 1e-9)
