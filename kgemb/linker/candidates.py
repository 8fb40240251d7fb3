"""The entities that each cluster of mentions might name, with the evidence that put them forward."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store import spellings
from kgemb.entity_store.names import KINDS, NO_NAME
from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.keys import EMPTY_KEY, extend, mix
from kgemb.features.tokens import Tokens, form_key, name_key, ranges, word_keys

# Ways to look up a name: whatever its case, as written, with an ending or article changed, and less a word
NAME, FORM, VARIANT, PART = range(4)
MOST_BY_NAME, MOST_BY_SPELLING, MOST_FOR_CONTEXT = 24, 10, 3
_INHERITED, _WELL_KNOWN = 3, 30
_STRENGTH = np.array([1, 0.3, 1, 0.5, 0.7], np.float32)
_WAYS = np.array([NAME, FORM, *[VARIANT] * 5, *[PART] * 3])
_THE, _S = word_keys("the s")
_COMPANY_ENDINGS = word_keys("inc corp co ltd llc plc gmbh ag sa")


class Candidates(NamedTuple):
    """Pairs of cluster and entity, sorted by both. Cluster c owns the pairs `offsets[c]:offsets[c + 1]`."""

    offsets: np.ndarray
    cluster: np.ndarray
    entity: np.ndarray
    uses: np.ndarray  # (pairs, way, kind): what the store's names say of this pair.
    totals: np.ndarray  # (clusters, way, kind): the same, summed over all entities.
    names: np.ndarray  # (clusters, 2): the rows of the name and of its form, or -1.
    likeness: np.ndarray  # Of the nearest spelling, for pairs that the fuzzy index found.
    inherited: np.ndarray
    given: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def where(self, pairs: np.ndarray) -> "Candidates":
        """Only these pairs, which ascend."""
        fields = {
            name: getattr(self, name)[pairs]
            for name in ("cluster", "entity", "uses", "likeness", "inherited", "given")
        }
        return self._replace(offsets=pairs.searchsorted(self.offsets), **fields)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """For each cluster, the sum of a value over its pairs."""
        return np.bincount(self.cluster, values, len(self.offsets) - 1)

    def find(self, cluster: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """The number of each pair, or -1."""
        keys, wanted = (self.cluster << 32) + self.entity, (cluster << 32) + entity
        position = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[position] == wanted, position, -1)


def strength(uses: np.ndarray) -> np.ndarray:
    """All kinds of use as one count."""
    return np.einsum("...k,k", uses, _STRENGTH)


def gather(
    store: EntityStore,
    surface: Tokens,
    asked: np.ndarray,
    antecedent: np.ndarray,
    given: Mapping[int, np.ndarray],
    allowed: np.ndarray | None,
    offer: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Candidates:
    """`surface` has one name for each cluster. Clusters that were not `asked` for get only a few candidates.

    `given` maps clusters to the only rows they may take; `allowed` flags the rows that asked ones may take.
    `offer` is shown every pair that a name puts forward, as `(cluster << 32) + entity`, and gives more pairs.
    """
    size = len(asked)
    keys = _lookup_keys(surface, _COMPANY_ENDINGS)
    names = np.where(keys == NO_NAME, -1, store.lexicon("names").find(keys.ravel()).reshape(keys.shape))
    names[~asked, VARIANT:] = -1
    cells = store.counts("names").cells(names.ravel())
    owner, way = np.divmod(cells.row, len(_WAYS))
    entity, kind = np.divmod(cells.indices, KINDS)
    column, width = _WAYS[way] * KINDS + kind, 4 * KINDS
    totals = np.bincount(owner * width + column, cells.data, size * width).reshape(size, 4, KINDS)
    named, pair = distinct((owner << 32) + entity)
    uses = np.bincount(pair * width + column, cells.data, (len(named) + 1) * width).reshape(-1, 4, KINDS)

    cluster, entity = named >> 32, named & 0xFFFFFFFF
    promise = (strength(uses[:-1]) * [1, 1, 0.2, 0.001]).sum(axis=1) + 0.02 * np.log1p(
        spellings.popularity(store, entity)
    )
    if allowed is not None:
        promise[asked[cluster] & ~allowed[entity]] = 0
    # A part of a name has many senses, of which only the main ones matter.
    by_part = np.flatnonzero(~uses[:-1, :PART].any(axis=(1, 2)))
    promise[by_part[strength(uses[by_part, PART]) < 0.15 * strength(totals[cluster[by_part], PART])]] = 0
    order = np.lexsort((-promise, cluster))
    order = order[promise[order] > 0]
    rank = rank_in_group(cluster[order])
    best = named[order[rank < np.where(asked, MOST_BY_NAME, MOST_FOR_CONTEXT)[cluster[order]]]]
    leading = order[rank < _INHERITED]
    heirs = np.flatnonzero(antecedent >= 0)
    bounds = np.searchsorted(cluster[leading], [antecedent[heirs], antecedent[heirs] + 1])
    inherited = (np.repeat(heirs, bounds[1] - bounds[0]) << 32) + entity[leading][ranges(*bounds)[1]]

    familiar = strength(totals[:, NAME]) > _WELL_KNOWN
    query, near, likeness = spellings.search(
        store, surface, asked * np.where(familiar, 3, MOST_BY_SPELLING), allowed
    )
    fuzzy = (query.astype(np.int64) << 32) + near

    pairs = np.concatenate([best, inherited, fuzzy, offer(named[promise > 0]) if offer else best[:0]])
    restricted = np.zeros(size, bool)
    restricted[list(given)] = True
    pairs = np.unique(
        np.concatenate([pairs[~restricted[pairs >> 32]], *((c << 32) + rows for c, rows in given.items())])
    )
    if allowed is not None:
        pairs = pairs[~asked[pairs >> 32] | allowed[pairs & 0xFFFFFFFF]]
    cluster, by_spelling = pairs >> 32, np.argsort(fuzzy)
    return Candidates(
        np.searchsorted(cluster, np.arange(size + 1)),
        cluster,
        pairs & 0xFFFFFFFF,
        uses[_positions(named, pairs)].astype(np.float32),
        totals.astype(np.float32),
        names[:, :VARIANT],
        np.append(likeness[by_spelling], np.float32(0))[_positions(fuzzy[by_spelling], pairs)],
        _positions(np.sort(inherited), pairs) < len(inherited),
        restricted[cluster],
    )


def _positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Positions in sorted `keys`; one past the end for what is missing."""
    position = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[position] == wanted, position, len(keys))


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
