"""Entities that the facts cannot tell apart, such as the towns of one county, need not all be trained."""

import numpy as np

# A few of each kind are kept, so that what they hang from is still learned from several facts.
_KEPT = 4


def stand_ins(facts: np.ndarray, n_entities: int) -> np.ndarray:
    """For each entity, itself, or another whose only fact is the same as its own only fact."""
    stand_in = np.arange(n_entities)
    lone = np.bincount(facts[:, ::2].ravel(), minlength=n_entities) == 1
    for own, other in ((0, 2), (2, 0)):
        hanging = facts[lone[facts[:, own]] & ~lone[facts[:, other]]]
        kinds = hanging[:, 1] * n_entities + hanging[:, other]
        order = np.argsort(kinds, kind="stable")
        members, first = hanging[order, own], np.searchsorted(kinds[order], kinds[order])
        stand_in[members] = members[first + (np.arange(len(members)) - first) % _KEPT]
    return stand_in
