"""What people who browse a store need of it: names as they type, and a flat map of a neighbourhood."""

from collections.abc import Sequence

import numpy as np
from pyarrow import compute

from kgemb.entity_store.lookup import most_linked
from kgemb.entity_store.spellings import popularity
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit


def name_of(store: EntityStore, entity: str | None) -> str | None:
    return None if entity is None else store.entities.names[store.row(entity)]


def suggest_entities(store: EntityStore, typed: str, k: int) -> list[str]:
    """The entity with this id or name, then the most popular that begin so, then those spelt like it."""
    names = store.cached("lower names", lambda: compute.utf8_lower(store.entities.table["name"]))
    rows = np.flatnonzero(compute.starts_with(names, compute.utf8_lower(typed).as_py()))
    begun = store.entities.ids.take(rows[np.argsort(-popularity(store, rows), kind="stable")[:k]])
    found = [typed if typed in store else None, *most_linked(store, [typed]), *begun, *store.search(typed, k)]
    return list(dict.fromkeys(filter(None, found)))[:k]


def types_by_frequency(store: EntityStore) -> list[str]:
    def count() -> list[str]:
        counts = compute.value_counts(compute.list_flatten(store.entities.table["types"]))
        return counts.sort("descending", by="counts").field("values").to_pylist()

    return store.cached("types by frequency", count)


def suggest_labels(labels: Sequence[str], typed: str) -> list[str]:
    """The labels that hold what was typed: an equal one first, then those that begin so."""
    typed = typed.casefold()
    holding = [label for label in labels if typed in label.casefold()]
    return sorted(
        holding, key=lambda label: (label.casefold() != typed, not label.casefold().startswith(typed))
    )


def flat_map(store: EntityStore, entities: Sequence[str], space: str) -> np.ndarray:
    """(entities, 2): their unit vectors on the two axes along which they differ most."""
    vectors = unit(store.space(space).take(store.entities.rows(entities)))
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2]
