"""Measure a store's completion against tables of triples."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from kgemb.corpus import read_relations
from kgemb.entity_store.facts import possible_answers, role_queries, stored_facts
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.evaluate.triples import Scorer, TripleMetrics, evaluate_triples


def evaluate_facts(store: EntityStore, tables: list[Path], known: Iterable[Any]) -> TripleMetrics:
    if not store.relations:
        raise KgembError(f"{tables[0]} is read as triples, but this store has no relations.")
    test = _numbered(store, tables)
    if (test < 0).any(axis=1).all():
        raise KgembError(
            f"{tables[0]} is read as triples, but none has a head, relation and tail that this store knows. "
            "Check the ids and the order of the columns."
        )
    true = np.concatenate([test, stored_facts(store), _numbered(store, known)])
    inside, parts = store.space("relations").has(test[:, 0]) & store.space("relations").has(test[:, 2]), []
    if inside.any():
        parts.append(_among_possible_answers(store, test[inside], true))
    if not inside.all():
        parts.append(evaluate_triples(store.score_tails, store.score_heads, test[~inside], true, len(store)))  # type: ignore[arg-type]
    counts, *shares = zip(*map(structs.astuple, parts), strict=True)
    return TripleMetrics(len(test), *np.average(shares, axis=1, weights=counts).tolist())


def _among_possible_answers(store: EntityStore, test: np.ndarray, true: np.ndarray) -> TripleMetrics:
    """Entities with no fact, often most of a store, rank below all others and so need no score."""
    members, answers = possible_answers(store)
    place = np.full(len(store) + 1, -1)  # The last is for row -1.
    place[members] = np.arange(len(members))

    def scorer(reverse: bool) -> Scorer:
        return lambda asked, relations: (
            role_queries(store, members[asked], 2 * relations + reverse) @ answers.T
        )

    test, true = (np.c_[place[some[:, 0]], some[:, 1], place[some[:, 2]]] for some in (test, true))
    return evaluate_triples(scorer(False), scorer(True), test, true, len(members))


def _numbered(store: EntityStore, sources: Iterable[Any]) -> np.ndarray:
    """(triples, 3), with -1 for what the store does not know."""
    triples = [triple for source in sources for triple in read_relations(source)]
    numbers = {relation: number for number, relation in enumerate(store.relations)}
    heads = store.entities.rows([triple.head for triple in triples])
    tails = store.entities.rows([triple.tail for triple in triples])
    relations = np.array([numbers.get(triple.relation or "", -1) for triple in triples], np.int32)
    return np.c_[heads, relations, tails]
