"""Triples are read in blocks and never copied whole, so they may lie in a mapped file of any integer type."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kgemb.errors import KgembError
from kgemb.factorize.checks import require_indices

_BLOCK = 2**19
_RUN = 64


def as_triples(triples: Any, n_entities: int, n_relations: int) -> np.ndarray:
    facts = np.asarray(triples)
    if facts.size and (facts.ndim != 2 or facts.shape[1] != 3):
        raise KgembError(f"Triples need the shape (n, 3), for head, relation and tail, not {facts.shape}.")
    facts = facts.reshape(-1, 3)
    for end in (0, 2):
        require_indices(facts[:, end], n_entities, "Heads and tails")
    require_indices(facts[:, 1], n_relations, "Relations")
    return facts


def blocks(facts: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(facts), _BLOCK):
        yield facts[start : start + _BLOCK].astype(np.int64)


def occurrences(columns: np.ndarray, size: int) -> np.ndarray:
    """How often each number stands in these columns of the facts."""
    counts = np.zeros(size, np.int64)
    for block in blocks(columns):
        counts += np.bincount(block.ravel(), minlength=size)
    return counts


def random_part(facts: np.ndarray, part: int, parts: int, seed: tuple[int, ...]) -> np.ndarray:
    """One of `parts` that hold each fact once. They are dealt in short runs, which a disk reads faster."""
    runs = np.sort(np.random.default_rng(seed).permutation(-(-len(facts) // _RUN))[part::parts])
    rows = np.add.outer(runs * _RUN, np.arange(_RUN))
    return facts[rows[rows < len(facts)]]
