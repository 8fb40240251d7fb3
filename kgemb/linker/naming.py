"""What a store's names and spellings say of some strings."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store import spellings
from kgemb.entity_store.names import KINDS, NO_NAME
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import slots_of
from kgemb.features.bags import distinct
from kgemb.features.keys import EMPTY_KEY, extend, mix
from kgemb.features.spans import count_in, may_name
from kgemb.features.tokens import Tokens, form_key, name_key, word_keys

# Ways to look up a name: whatever its case, as written, with an ending or article changed, and less a word
NAME, FORM, VARIANT, PART = range(4)
WAY_WEIGHTS = np.array([1, 1, 0.2, 0.001])
MOST_BY_SPELLING, _WELL_KNOWN = 10, 30
_STRENGTH = np.array([1, 0.3, 1, 0.5, 0.7], np.float32)
_WAYS = np.array([NAME, FORM, *[VARIANT] * 5, *[PART] * 3])
_THE, _S = word_keys("the s")
_COMPANY_ENDINGS = word_keys("inc corp co ltd llc plc gmbh ag sa")


class Rendered(NamedTuple):
    """How foreign mentions were read. Reading c is cluster c as it stands.

    The readings before `own` were looked up among the language's own names.
    """

    readings: Tokens
    own: int
    cost: np.ndarray  # Of each reading.
    pairs: np.ndarray  # Ascending.
    reading: np.ndarray  # The one that put each pair forward,
    doubt: np.ndarray  # and what that takes off its score.


class Naming(NamedTuple):
    """A pair is `(string << 32) + entity`."""

    pairs: np.ndarray  # Ascending.
    uses: np.ndarray  # (pairs, way, kind)
    totals: np.ndarray  # (strings, way, kind)
    names: np.ndarray  # (strings, 2): the rows of the name and of its form, or -1.
    fuzzy: np.ndarray  # The pairs that the fuzzy index found.
    likeness: np.ndarray
    rendered: Rendered | None = None


def strength(uses: np.ndarray) -> np.ndarray:
    """All kinds of use as one count."""
    return np.einsum("...k,k", uses, _STRENGTH)


def like_names(strings: Tokens) -> np.ndarray:
    """Whether each string has a word with a capital, or of a script that has none."""
    return count_in(may_name(strings), strings.offsets[:-1], strings.offsets[1:]) > 0


def has_title(store: EntityStore, entities: np.ndarray) -> np.ndarray:
    return slots_of(store.array("entities.title", np.int32), entities) >= 0


def titles_of(store: EntityStore, entities: np.ndarray) -> Tokens:
    return store.spellings.selected(store.array("entities.title", np.int32)[entities])


def look_up(store: EntityStore, surface: Tokens, asked: np.ndarray, allowed: np.ndarray | None) -> Naming:
    """Strings that were not `asked` for are looked up only as they stand."""
    size = len(asked)
    keys = _lookup_keys(surface, _COMPANY_ENDINGS)
    names = np.where(keys == NO_NAME, -1, store.lexicon("names").find(keys.ravel()).reshape(keys.shape))
    names[~asked, VARIANT:] = -1
    cells = store.counts("names").cells(names.ravel())
    owner, way = np.divmod(cells.row, len(_WAYS))
    entity, kind = np.divmod(cells.indices, KINDS)
    column, width = _WAYS[way] * KINDS + kind, 4 * KINDS
    totals = np.bincount(owner * width + column, cells.data, size * width).reshape(size, 4, KINDS)
    pairs, pair = distinct((owner << 32) + entity)
    uses = np.bincount(pair * width + column, cells.data, len(pairs) * width).reshape(-1, 4, KINDS)
    wanted = asked * np.where(strength(totals[:, NAME]) > _WELL_KNOWN, 3, MOST_BY_SPELLING)
    query, near, likeness = spellings.search(store, surface, wanted, allowed)
    return Naming(pairs, uses, totals, names[:, :VARIANT], (query.astype(np.int64) << 32) + near, likeness)


@njit(cache=True)
def _lookup_keys(surface: Tokens, endings: np.ndarray) -> np.ndarray:
    keys = np.full((len(surface.offsets) - 1, len(_WAYS)), NO_NAME, np.uint64)
    letters = surface.letters
    for index in range(len(keys)):
        first, stop = surface.offsets[index], surface.offsets[index + 1]
        if first == stop:
            continue
        low, high = surface.letter_offsets[first], surface.letter_offsets[stop]
        name = keys[index, NAME] = name_key(surface, first, stop)
        keys[index, FORM] = form_key(surface.case, surface.gap, first, stop, name)
        if letters[high - 1] != ord("s"):
            if high - low > 2:
                keys[index, 2] = mix(name, ord("s"))
        elif high - low > 3 or surface.key[stop - 1] == _S:  # A plural or a possessive.
            keys[index, 2] = extend(EMPTY_KEY, letters, low, high - 1)
            if high - low > 4 and letters[high - 2] == ord("e"):
                stem = extend(EMPTY_KEY, letters, low, high - 3)
                keys[index, 3] = mix(stem, ord("y") if letters[high - 3] == ord("i") else letters[high - 3])
        article = stop - first > 1 and surface.key[first] == _THE
        keys[index, 4] = name_key(surface, first + 1, stop) if article else extend(_THE, letters, low, high)
        if stop - first > 1 and surface.key[stop - 1] in endings:
            keys[index, 5] = name_key(surface, first, stop - 1)
            if article and stop - first > 2:
                keys[index, 6] = name_key(surface, first + 1, stop - 1)
        if stop - first > 1:
            keys[index, 7], keys[index, 8] = (
                name_key(surface, first + 1, stop),
                name_key(surface, first, stop - 1),
            )
            if stop - first > 3:
                keys[index, 9] = name_key(surface, stop - 2, stop)
        elif high - low > 5:  # "boycotting" and "axiomatic"
            for cut in range(2, 5):
                keys[index, 5 + cut] = extend(EMPTY_KEY, letters, low, max(high - cut, low + 4))
    return keys
