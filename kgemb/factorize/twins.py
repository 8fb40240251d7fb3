"""Entities that the facts cannot tell apart, such as the towns of one county, need not all be trained."""

import numpy as np

from kgemb.factorize.triples import blocks

# A few of each kind are kept, so that what they hang from is still learned from several facts.
_KEPT = 4


def stand_ins(facts: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """For each entity, itself, or another whose only fact is the same as its own only fact."""
    stand_in, lone = np.arange(len(degrees)), degrees == 1
    for own, other in ((0, 2), (2, 0)):
        hanging = np.concatenate([some[lone[some[:, own]] & ~lone[some[:, other]]] for some in blocks(facts)])
        kinds = hanging[:, 1] * len(degrees) + hanging[:, other]
        order = np.argsort(kinds, kind="stable")
        members, first = hanging[order, own], np.searchsorted(kinds[order], kinds[order])
        stand_in[members] = members[first + (np.arange(len(members)) - first) % _KEPT]
    return stand_in
