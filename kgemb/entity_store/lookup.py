"""Find entities by name rather than by id."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from scipy import sparse

from kgemb.entity_store import spellings
from kgemb.entity_store.names import BARE, KINDS, LINK, TITLE
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.features.tokens import string_keys, tokenize

# Hits are sorted again by likeness, so even a search for one looks at several.
_LEAST_FUZZY, _MOST_FUZZY = 10, 32


def _uses(store: EntityStore, names: Sequence[str]) -> sparse.csr_array:
    return store.counts("names").take(store.lexicon("names").find(string_keys(names)))


def _exact(store: EntityStore, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cells = _uses(store, [name])
    return cells.indices // KINDS, cells.indices % KINDS, cells.data


def most_linked(store: EntityStore, names: Sequence[str]) -> list[str | None]:
    """The prior alone: the entity that each name was linked to most, or else the first that bears it."""
    cells = _uses(store, names)
    owner = np.repeat(np.arange(len(names)), np.diff(cells.indptr))
    order = np.lexsort((-cells.data * (cells.indices % KINDS == LINK), owner))
    named = np.flatnonzero(np.diff(cells.indptr))
    ids = store.entities.ids.take(cells.indices[order[cells.indptr[named]]] // KINDS)
    best = dict(zip(named.tolist(), ids, strict=True))
    return [best.get(index) for index in range(len(names))]


def similar_names(store: EntityStore, name: str, k: int) -> np.ndarray:
    """Rows of the entities that go by this name, most used first, and then of those spelt like it."""
    entity, _, count = _exact(store, name)
    fuzzy = spellings.search(store, tokenize([name]), np.array([np.clip(k, _LEAST_FUZZY, _MOST_FUZZY)]))[1]
    fuzzy = fuzzy[
        np.argsort(
            [
                -SequenceMatcher(None, name[:100].lower(), other[:100].lower()).ratio()
                for other in store.entities.names.take(fuzzy)
            ],
            kind="stable",
        )
    ]
    rows = np.concatenate([entity[np.lexsort((-spellings.popularity(store, entity), -count))], fuzzy])
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:k]


def row_by_name(store: EntityStore, name: str) -> int:
    entity, kind, _ = _exact(store, name)
    named = np.unique(entity[(kind >= TITLE) & (kind != BARE)])
    if len(named) == 1:
        return int(named[0])
    raise unknown_entity(store, name)


def unknown_entity(store: EntityStore, entity: str) -> KgembError:
    similar = [f'"{store.label(other)}"' for other in store.search(entity, 3)]
    hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
    return KgembError(f'No entity "{entity}" in this store.{hint}')
