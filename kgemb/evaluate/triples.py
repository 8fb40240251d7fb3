"""Filtered link-prediction metrics."""

from collections.abc import Callable

import msgspec
import numpy as np

from kgemb.errors import KgembError

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SCORES_AT_ONCE = 2**22


class TripleMetrics(msgspec.Struct, frozen=True):
    """Means over both directions of every test triple."""

    triples: int
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float


def evaluate_triples(
    score_tails: Scorer, score_heads: Scorer, test: np.ndarray, known: np.ndarray, n_entities: int
) -> TripleMetrics:
    """Rank each test triple's tail, and its head, among the entities that make no other true triple.

    `test` and `known` are (n, 3) arrays of head, relation and tail; both are filtered out. A scorer maps
    arrays of entities and relations to (queries, entities). Ties take their mean rank. A test triple with
    an unknown id, given as -1, is a miss in both directions.
    """
    test, known = (np.asarray(triples, np.int64).reshape(-1, 3) for triples in (test, known))
    if not len(test):
        raise KgembError("There are no test triples to evaluate.")
    true = np.concatenate([test, known])
    if true[:, ::2].max() >= n_entities:
        raise KgembError(f"A triple names entity {true[:, ::2].max()}, but there are only {n_entities}.")
    true, answerable = true[(true >= 0).all(axis=1)], test[(test >= 0).all(axis=1)]
    ranks = np.concatenate(
        [
            _ranks(score_tails, answerable, true, n_entities),
            _ranks(score_heads, answerable[:, ::-1], true[:, ::-1], n_entities),
            np.full(2 * (len(test) - len(answerable)), np.inf),
        ]
    )
    return TripleMetrics(
        len(test), float(np.mean(1 / ranks)), *(float(np.mean(ranks <= k)) for k in (1, 3, 10))
    )


def _ranks(score: Scorer, test: np.ndarray, true: np.ndarray, n_entities: int) -> np.ndarray:
    """The filtered rank of the last column, given the first two."""
    true_keys = true[:, 1] * n_entities + true[:, 0]
    order = np.argsort(true_keys)
    true_keys, answers = true_keys[order], true[order, 2]
    keys = test[:, 1] * n_entities + test[:, 0]
    starts, stops = np.searchsorted(true_keys, keys), np.searchsorted(true_keys, keys, side="right")
    ranks = np.empty(len(test))
    step = max(1, _SCORES_AT_ONCE // max(1, n_entities))
    for first in range(0, len(test), step):
        batch = test[first : first + step]
        scores = np.asarray(score(batch[:, 0], batch[:, 1]))
        if scores.shape != (len(batch), n_entities):
            raise KgembError(
                f"Scores have shape {scores.shape}, but {(len(batch), n_entities)} was expected."
            )
        if np.isnan(scores).any():
            raise KgembError("Some scores are NaN, so they cannot be ranked. Train the model again.")
        for i, row in enumerate(scores, first):
            target, filtered = row[test[i, 2]], row[np.unique(answers[starts[i] : stops[i]])]
            above = np.count_nonzero(row > target) - np.count_nonzero(filtered > target)
            tied = np.count_nonzero(row == target) - np.count_nonzero(filtered == target)
            ranks[i] = 1 + above + tied / 2
    return ranks
