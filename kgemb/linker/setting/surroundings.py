"""The parents and foci of a batch's documents, and the candidates that they put forward."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import Bag, distinct, members
from kgemb.features.cooccurrence import rank_in_group
from kgemb.linker.setting.anaphors import NO_ANAPHOR
from kgemb.linker.setting.focal import FocalModel, routes
from kgemb.linker.setting.geography import Geography
from kgemb.linker.setting.paths import OTHER, containment, relation_count
from kgemb.linker.setting.referents import Parent, Referents, Spelling, of_foci

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch

_MOST_BY_FOCUS, _LEAST_LIFT, _PRESENCE_OF_OUTER = 8, 3, 0.1
# An ingredient is "in" thousands of things. Only the best known of them can be pointed at.
_MOST_OUTER = 32


class Setting:
    """`focus` holds a row for each document, or -1, in which case a reply takes its parent's."""

    def __init__(self, store: EntityStore, parents: Sequence[Parent | None], focus: np.ndarray) -> None:
        self._store, self._parents = store, parents
        self.replies = np.array([parent is not None for parent in parents], bool)
        self.focus = np.where(focus >= 0, focus, [parent.focus if parent else -1 for parent in parents])
        self.placed = self.replies | (self.focus >= 0)

    @classmethod
    def none(cls, store: EntityStore, documents: int) -> "Setting":
        return cls(store, [None] * documents, np.full(documents, -1))

    @cached_property
    def topics(self) -> np.ndarray:
        none = np.zeros(self._store.space("words_basis").rank, np.float32)
        return np.array([parent.topic if parent else none for parent in self._parents])

    @cached_property
    def referents(self) -> Referents:
        """Those of each parent once, and then the foci. Only a batch with some `placed` document has any."""
        parts = [parent.referents for parent in self._distinct.values()]
        if len(self._around.row):
            parts.append(of_foci(self._store, self._around.indices, self._around.data))
        return Referents.join(parts)

    def rows_of(self, documents: np.ndarray, focus: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Every referent of each of these documents: the position in `documents`, and the row."""
        bounds = self._bounds[:, documents, : 1 + focus].reshape(2, -1)
        which, row = members(*bounds)
        return which // (1 + focus), row

    @cached_property
    def _distinct(self) -> dict[int, Parent]:
        return {id(parent): parent for parent in self._parents if parent}

    @cached_property
    def _around(self) -> Bag:
        """For each document its focus and, more faintly, what that lies inside."""
        focused = np.flatnonzero(self.focus >= 0)
        focus = self.focus[focused]
        if not len(focused):
            return Bag.of(focused, focus, len(self.focus))
        inside, (foci, slot) = containment(self._store), distinct(focus)
        owner, cell = members(inside.indptr[foci], inside.indptr[foci + 1])
        order = np.lexsort((-Geography.of(self._store).fame[inside.indices[cell]], owner))
        best = order[rank_in_group(owner) < _MOST_OUTER]
        around = Bag.of(owner[best], inside.indices[cell[best]], len(foci))
        which, cell = around.cells_of(slot)
        documents, outer = np.append(focused, focused[which]), around.indices[cell]
        presence = np.append(np.ones(len(focus)), np.full(len(outer), _PRESENCE_OF_OUTER))
        return Bag.of(documents, np.append(focus, outer), len(self.focus), presence)

    @cached_property
    def _bounds(self) -> np.ndarray:
        """(start and stop, documents, parent and focus)."""
        spans, end = {id(None): (0, 0)}, 0
        for key, parent in self._distinct.items():
            spans[key] = end, (end := end + len(parent.referents.entity))
        around = end + self._around.indptr
        inherited = np.array([spans[id(parent)] for parent in self._parents]).T
        return np.stack([inherited, [around[:-1], around[1:]]], axis=2)


def likeness(mention: Spelling, referent: Referents) -> dict[str, np.ndarray]:
    """The ways in which each mention could be a short name or a nickname of the referent beside it."""
    words, is_name = mention.words != 0, referent.anaphor == NO_ANAPHOR
    shared = words & (mention.words[:, :, None] == referent.words[:, None, :]).any(axis=2)
    own, other = (
        np.ascontiguousarray(name.openings).view(np.uint8).reshape(-1, 2, 8) for name in (mention, referent)
    )
    both = (own[:, :1] > 0) & (other > 0)
    # One word begins with the other, as in "Cap" for "Captain" and "Russian" for "Russia".
    begins = ~(both & (own[:, :1] != other)).any(axis=2) & (both.sum(axis=2) >= 3)
    return {
        "same_name": (mention.name == referent.name) & is_name,
        "shared_words": shared.sum(axis=1) / np.maximum(words.sum(axis=1), 1) * is_name,
        "acronym": (mention.name == referent.acronym) & is_name,
        "opening": (mention.name == mention.words[:, 0]) & begins.any(axis=1) & is_name,
    }


def offered(batch: "CandidateBatch", named: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs that the setting speaks for, however rare the name makes them, and those that it abbreviates.

    Pairs are as `gather` has them.
    """
    setting, document = batch.setting, batch.cluster_document
    asking = batch.asked & setting.placed[document] & ~batch.is_anaphor
    named, clusters = named[asking[named >> 32]], np.flatnonzero(asking)
    which, row = setting.rows_of(document[clusters])
    referents, head = setting.referents.where(row), batch.clusters.head[clusters[which]]
    alike = likeness(Spelling(*(field[head] for field in batch.spelling)), referents)
    pairs, focus = (clusters[which] << 32) + referents.entity, setting.focus[document[named >> 32]]
    related = _related(batch.store, named[focus >= 0], focus[focus >= 0])
    short = alike["acronym"] | (alike["opening"] & (alike["shared_words"] == 0))
    return np.append(pairs[np.any([*alike.values()], axis=0) | np.isin(pairs, named)], related), pairs[short]


def _related(store: EntityStore, pairs: np.ndarray, focus: np.ndarray) -> np.ndarray:
    if not len(pairs):
        return pairs
    found = routes(store, focus, pairs & 0xFFFFFFFF)
    chances = FocalModel.of(store).shares(relation_count(store))[found.relation] * found.chance
    chance = np.bincount(found.pair, chances)
    order = np.lexsort((-chance, pairs >> 32))
    order = order[(chance > _LEAST_LIFT * chances[found.relation == OTHER])[order]]
    return pairs[order[rank_in_group(pairs[order] >> 32) < _MOST_BY_FOCUS]]
