"""The entities that each cluster of mentions might name, with the evidence that put them forward."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from kgemb.entity_store import spellings
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.store import EntityStore
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.tokens import Tokens, ranges
from kgemb.linker.naming import PART, WAY_WEIGHTS, Rendered, look_up, strength

MOST_BY_NAME, MOST_FOR_CONTEXT, _INHERITED = 24, 3, 3
# The fields that say, for each pair, what put it forward.
EVIDENCE = "uses", "likeness", "inherited", "given"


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
    rendered: Rendered | None = None  # For text in an added language.

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def keys(self) -> np.ndarray:
        """Each pair as one number. These ascend."""
        return (self.cluster << 32) + self.entity

    def where(self, pairs: np.ndarray) -> "Candidates":
        """Only these pairs, which ascend."""
        fields = {name: getattr(self, name)[pairs] for name in ("cluster", "entity", *EVIDENCE)}
        return self._replace(offsets=pairs.searchsorted(self.offsets), **fields)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """For each cluster, the sum of a value over its pairs."""
        return np.bincount(self.cluster, values, len(self.offsets) - 1)

    def find(self, cluster: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """The number of each pair, or -1."""
        position = _positions(self.keys, (cluster << 32) + entity)
        return np.where(position < len(self.entity), position, -1)

    def readings(self) -> np.ndarray:
        """Which of the `rendered` readings put each pair forward."""
        assert self.rendered is not None
        reading = self._rendered(self.rendered.reading, -1)
        return np.where(reading >= 0, reading, self.cluster)

    def trust(self) -> np.ndarray:
        """What to add to each pair's score, as its name may have been mistranslated."""
        if self.rendered is None:
            return np.zeros(len(self.entity), np.float32)
        return -self._rendered(self.rendered.doubt.astype(np.float32), 0)

    def _rendered(self, values: np.ndarray, default: int) -> np.ndarray:
        assert self.rendered is not None
        return _values(self.rendered.pairs, values, self.keys, default)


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
    if isinstance(store, LanguageView):
        from kgemb.linker.foreign.evidence import look_up_readings

        naming = look_up_readings(store, surface, asked, allowed)
    else:
        naming = look_up(store, surface, asked, allowed)
    named, uses, totals, names, fuzzy, likeness, rendered = naming
    cluster, entity = named >> 32, named & 0xFFFFFFFF
    promise = (strength(uses) * WAY_WEIGHTS).sum(axis=1) + 0.02 * np.log1p(
        spellings.popularity(store, entity)
    )
    if allowed is not None:
        promise[asked[cluster] & ~allowed[entity]] = 0
    # A part of a name has many senses, of which only the main ones matter.
    by_part = np.flatnonzero(~uses[:, :PART].any(axis=(1, 2)))
    promise[by_part[strength(uses[by_part, PART]) < 0.15 * strength(totals[cluster[by_part], PART])]] = 0
    order = np.lexsort((-promise, cluster))
    order = order[promise[order] > 0]
    rank = rank_in_group(cluster[order])
    best = named[order[rank < np.where(asked, MOST_BY_NAME, MOST_FOR_CONTEXT)[cluster[order]]]]
    leading = order[rank < _INHERITED]
    heirs = np.flatnonzero(antecedent >= 0)
    bounds = np.searchsorted(cluster[leading], [antecedent[heirs], antecedent[heirs] + 1])
    inherited = (np.repeat(heirs, bounds[1] - bounds[0]) << 32) + entity[leading][ranges(*bounds)[1]]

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
        _values(named, uses, pairs, 0).astype(np.float32),
        totals.astype(np.float32),
        names,
        _values(fuzzy[by_spelling], likeness[by_spelling], pairs, 0),
        _positions(np.sort(inherited), pairs) < len(inherited),
        restricted[cluster],
        rendered,
    )


def _values(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: int) -> np.ndarray:
    filler = np.full((1, *values.shape[1:]), default, values.dtype)
    return np.concatenate([values, filler])[_positions(keys, wanted)]


def _positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Positions in sorted `keys`; one past the end for what is missing."""
    position = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[position] == wanted, position, len(keys))
