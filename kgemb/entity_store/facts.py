"""Score facts with the store's ComplEx vectors."""

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.factorize.complex_product import query_vectors


def stored_facts(store: EntityStore) -> np.ndarray:
    """(facts, 3): head, relation and tail. A plain edge has relation -1."""
    return store.array("relations.facts", np.int32).reshape(-1, 3)


def relation_number(store: EntityStore, relation: str) -> int:
    numbers = store.cached("relation numbers", lambda: {name: i for i, name in enumerate(store.relations)})
    if relation in numbers:
        return numbers[relation]
    if not numbers:
        raise KgembError(
            "This store has no relations. Give them with --relations to `kgemb build` or `kgemb add`."
        )
    similar = " or ".join(f'"{name}"' for name in difflib.get_close_matches(relation, numbers, 3, 0.3))
    hint = f" Did you mean {similar}?" if similar else ""
    raise KgembError(f'No relation "{relation}" in this store.{hint}')


def role_queries(store: EntityStore, rows: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Role 2r asks for the tails of relation r, and role 2r + 1 for its heads."""
    return query_vectors(store.space("relations").take(rows), store.space("relations_basis").take(roles))


def possible_answers(store: EntityStore) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a relation vector, and those vectors."""
    space = store.space("relations")
    return store.cached("relation answers", lambda: (members := space.filled_rows(), space.take(members)))


def score_facts(
    store: EntityStore, entities: Sequence[Any], relations: Sequence[Any], reverse: bool
) -> np.ndarray:
    if isinstance(entities, str) or isinstance(relations, str) or len(entities) != len(relations):
        raise KgembError("Give a list of entities and a list of relations, of one length.")
    rows = np.array([store.row(e) if isinstance(e, str) else e for e in entities], np.int64)
    numbers = np.array([relation_number(store, r) if isinstance(r, str) else r for r in relations], np.int64)
    if ((rows < 0) | (rows >= len(store)) | (numbers < 0) | (numbers >= len(store.relations))).any():
        raise KgembError(
            f"A number is outside this store's {len(store)} entities and {len(store.relations)} relations."
        )
    members, answers = possible_answers(store)
    scores = role_queries(store, rows, 2 * numbers + reverse) @ answers.T
    if len(members) == len(store):
        return scores
    # An entity with no fact is no answer, and ranks last.
    every = np.empty((len(rows), len(store)), np.float32)
    every[:] = scores.min(axis=1, initial=0, keepdims=True) - 1
    every[:, members] = scores
    return every
