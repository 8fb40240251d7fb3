"""What is likely true of an entity: types and patterns from the completed matrix, facts from ComplEx."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from kgemb.entity_store.counts import row_cells, values_at
from kgemb.entity_store.facts import possible_answers, relation_number, role_queries, stored_facts
from kgemb.entity_store.store import EntityStore

# An entity is asked about its own relations and those of this many similar entities.
_PEERS = 5
_MOST_RELATIONS = 32


class Completion(NamedTuple):
    """`kind` is "type", "pattern", "fact" or a mined "word". docs/store.md says what each score means.

    A fact's `name` is its relation, and `entity` its other end.
    """

    kind: str
    name: str
    score: float
    seen: bool
    entity: str | None = None
    reverse: bool = False


def complete(store: EntityStore, row: int, k: int) -> list[Completion]:
    """For each kind, up to `k` that were seen and then up to `k` that are inferred."""
    types, patterns = (_features(store, row, family, k) for family in ("types", "patterns"))
    return [*types, *patterns, *_facts(store, row, k), *_mined_words(store, row, k)]


def _cells(store: EntityStore, counts: str, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Not compiled: loading a process's first kernel would take ten times as long as the whole query."""
    return row_cells.py_func(store.counts(counts), row)


def _mined_words(store: EntityStore, row: int, k: int) -> list[Completion]:
    """The words that unlabelled text has added, with their shares of all such words."""
    words, counts = _cells(store, "mined", row)
    best = np.argsort(-counts, kind="stable")[:k]
    shares = (counts[best] / counts.sum()).tolist()
    return [
        Completion("word", word, share, False)
        for word, share in zip(store.lexicon("words").spell(words[best]), shares, strict=True)
    ]


def _column_logits(store: EntityStore, row: int, family: str) -> tuple[np.ndarray, np.ndarray]:
    """The "types" or "patterns" that the model knows, and their logits for this entity."""
    rows, vectors = np.array([row]), store.space(family)
    if not store.space("syntax").has(rows)[0]:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    basis = store.cached(f"basis.{family}", lambda: vectors.base.astype(np.float32))
    logits = basis @ store.space("syntax").take(rows)[0] + store.array(f"{family}.bias")
    return vectors.filled_rows(), logits + values_at(store.array("syntax.bias"), rows)


def _features(store: EntityStore, row: int, family: str, k: int) -> list[Completion]:
    columns, logits = _column_logits(store, row, family)
    observed, counts = _cells(store, family, row)
    erased = store.lexicon(family).is_erased(columns)
    unseen = np.flatnonzero(~np.isin(columns, observed) & ~erased)
    strength, promise = np.sqrt(counts), expit(logits[unseen])
    if family == "patterns":  # What sets this entity apart comes before what all entities do.
        totals = store.array("patterns.total")
        strength *= np.log(totals.sum() / totals[observed])
        promise *= np.log(totals.sum() / totals[columns[unseen]]) ** 2
    seen = observed[np.argsort(-strength, kind="stable")[:k]]
    best = unseen[np.argsort(-promise, kind="stable")[:k]]
    best = best[np.argsort(-logits[best], kind="stable")]
    lexicon, kind = store.lexicon(family), family.removesuffix("s")
    inferred = zip(lexicon.spell(columns[best]), expit(logits[best]).tolist(), strict=True)
    return [
        *(Completion(kind, name, 1.0, True) for name in lexicon.spell(seen)),
        *(Completion(kind, name, score, False) for name, score in inferred),
    ]


def answer(store: EntityStore, row: int, relation: str, reverse: bool, k: int) -> list[Completion]:
    """Up to `k` known answers to (entity, relation, ?) or its reverse, and then up to `k` inferred ones."""
    return _answer(store, row, _facts_about(store, row), relation, reverse, k)


def _facts_about(store: EntityStore, row: int) -> np.ndarray:
    facts = stored_facts(store)
    return facts[(facts[:, 0] == row) | (facts[:, 2] == row)]


def _answer(
    store: EntityStore, row: int, facts: np.ndarray, relation: str, reverse: bool, k: int
) -> list[Completion]:
    number = relation_number(store, relation)
    source, _, target = facts[facts[:, 1] == number].T[:: -1 if reverse else 1]
    seen = target[source == row]
    found = [
        Completion("fact", relation, 1.0, True, entity, reverse)
        for entity in store.entities.ids.take(seen[:k])
    ]
    (query,) = role_queries(store, np.array([row]), np.array([2 * number + reverse]))
    if not query.any():
        return found
    members, answers = possible_answers(store)
    shares = softmax(scores := answers @ query)
    best = np.flatnonzero(~np.isin(members, [*seen, row]))
    if len(best) > k:  # Only those that can be among the first are sorted.
        best = best[scores[best] >= np.partition(scores[best], -k)[-k]]
    best = best[np.argsort(-scores[best], kind="stable")[:k]]
    inferred = zip(store.entities.ids.take(members[best]), shares[best].tolist(), strict=True)
    return found + [Completion("fact", relation, share, False, entity, reverse) for entity, share in inferred]


def _facts(store: EntityStore, row: int, k: int) -> list[Completion]:
    if not store.counts("roles").total(np.array([row]))[0]:
        return []
    peers = [
        neighbor.entity for neighbor in store.neighbors(store.entities.ids[row], _PEERS, space="relations")
    ]
    roles = [_cells(store, "roles", member)[0] for member in (row, *store.entities.rows(peers))]
    votes = np.bincount(np.concatenate(roles))
    votes[roles[0]] += _PEERS
    asked = [
        role
        for role in np.argsort(-votes, kind="stable")[:_MOST_RELATIONS].tolist()
        if votes[role] > _PEERS / 2
    ]
    facts = _facts_about(store, row)
    found = [
        fact
        for role in asked
        for fact in _answer(store, row, facts, store.relations[role // 2], bool(role % 2), k)
    ]
    inferred = sorted((fact for fact in found if not fact.seen), key=lambda fact: -fact.score)
    return sorted((fact for fact in found if fact.seen), key=lambda fact: fact.reverse)[:k] + inferred[:k]
