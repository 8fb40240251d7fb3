"""What the store's names say of a mention before it is linked."""

from collections.abc import Callable
from functools import cache

import numpy as np

from kgemb.entity_store.names import KINDS, LINK, TITLE
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import HINT_KINDS
from kgemb.features.bags import distinct
from kgemb.features.tokens import Tokens, span_keys

_MUCH_LINKED = 25


def likeliest_entities(store: EntityStore, names: np.ndarray) -> np.ndarray:
    """The entity that each of these rows of names is most often used for, or -1."""
    rows, which = distinct(names)
    cells, entity = store.counts("names").cells(rows), np.full(len(rows), -1)
    order = np.argsort(-cells.data, kind="stable")[::-1]
    entity[cells.row[order]] = cells.indices[order] // KINDS
    return entity[which]


def is_taken(store: EntityStore, keys: np.ndarray) -> np.ndarray:
    """Whether each name is a title or much linked, as surnames and nicknames are not."""
    cells = store.counts("names").cells(store.lexicon("names").find(keys))
    kind = cells.indices % KINDS
    return (cells.sums(cells.data * (kind == LINK)) >= _MUCH_LINKED) | (cells.sums(kind == TITLE) > 0)


def describer(store: EntityStore, surface: Tokens) -> Callable[[int, int], bool]:
    """Tells whether the store calls a mention's likeliest entity by the word with this key."""

    @cache
    def kind_words() -> tuple[list[int], list[int]]:
        names = store.lexicon("names").find(span_keys(surface, surface.offsets[:-1], surface.offsets[1:])[0])
        hints = store.counts("hints").cells(likeliest_entities(store, names))
        return hints.indptr.tolist(), store.lexicon("words").keys[hints.indices // HINT_KINDS].tolist()

    def describes(mention: int, word: int) -> bool:
        bounds, words = kind_words()
        return word in words[bounds[mention] : bounds[mention + 1]]

    return describes
