"""The relation space: ComplEx on the facts that have a relation."""

from pathlib import Path
from tempfile import gettempdir

import numpy as np

from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, unit
from kgemb.factorize import ComplEx, fold_in_entities
from kgemb.factorize.complex_product import conjugate, query_vectors
from kgemb.pipeline.facts import in_blocks, joined_facts, renumbered_facts
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces.basis import spread


def _has_role(store: EntityStore) -> np.ndarray:
    return store.counts("roles").total(np.arange(len(store))) > 0


def relations_bytes(store: EntityStore, settings: Settings) -> int:
    """About the peak of `fit_relations`: the model, and the facts that it groups at once."""
    grouped = min(125 * len(stored_facts(store)), 250_000_000)
    return int(_has_role(store).sum()) * (8 * ComplEx(**settings.relations).rank + 130) + grouped


def _typed_facts(store: EntityStore) -> tuple[np.ndarray, np.ndarray]:
    """The entities that have a fact with a relation, and those facts with entities numbered among them."""
    has_role = _has_role(store)
    typed = (block[block[:, 1] >= 0] for block in in_blocks(stored_facts(store)))
    facts = joined_facts(renumbered_facts(typed, has_role.cumsum() - 1), Path(gettempdir()))
    return np.flatnonzero(has_role), facts


def fit_relations(store: EntityStore, settings: Settings) -> EntityStore:
    members, facts = _typed_facts(store)
    if not len(facts):
        return store
    model = ComplEx(**settings.options("relations"))
    model.fit(facts, len(members), len(store.relations))
    # Row 2r asks for the tails of relation r and row 2r + 1 for its heads, so that new relations append.
    basis = np.stack(np.split(model.relation_vectors, 2), axis=1).reshape(model.relation_vectors.shape)
    return store.changed(
        {
            "vectors.relations": spread(members, model.entity_vectors),
            "vectors.relations_basis": Vectors.of(basis),
        }
    )


def fold_relations(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    """Only entities and relations with no vector get one: a trained vector is better than a folded one."""
    members, facts = _typed_facts(store)
    space, basis = (
        store.space("relations"),
        store.space("relations_basis").take(np.arange(2 * len(store.relations))),
    )
    new = np.flatnonzero(~space.has(members))
    vectors, untrained = space.take(members), ~basis.any(axis=1)
    if not len(new) and not untrained.any():
        return store
    vectors[new] = fold_in_entities(vectors, np.concatenate([basis[::2], basis[1::2]]), facts, new)
    length = np.median(np.linalg.norm(basis[~untrained], axis=1))
    for role in np.flatnonzero(untrained):
        source, _, answer = facts[facts[:, 1] == role // 2].T[:: -1 if role % 2 else 1]
        basis[role] = (
            unit(query_vectors(conjugate(vectors[source]), vectors[answer]).sum(axis=0)[None]) * length
        )
    return store.changed(
        {
            "vectors.relations": space.replaced(members[new], vectors[new]),
            "vectors.relations_basis": Vectors.of(basis),
        }
    )
