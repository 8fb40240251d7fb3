"""FocalLink (Han et al.): a relation is drawn, then an entity by a walk from the focus, then the context.

Each context word comes from the entity's description, from the relation, or from text in general.
"""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kgemb.entity_store.counts import shared_cells, values_at
from kgemb.entity_store.store import EntityStore, as_store
from kgemb.features.bags import Bag, distinct, members
from kgemb.features.spans import at_token
from kgemb.linker.setting import paths
from kgemb.linker.setting.geography import Geography
from kgemb.linker.setting.paths import CO_TYPE, NEAR, OTHER, SEEN_WITH, SELF, Graph

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch

OF_ENTITY, OF_RELATION = 0.05, 0.3
_SIDE, _MOST_LIFT, _ROUNDS = 3, 100, 4
# Priors, as so many mentions and so many words of general text.
_MENTIONS, _WORDS = 20, 300
_DEFAULT_SHARES = {
    OTHER: 0.08,
    SELF: 0.1,
    CO_TYPE: 0.02,
    NEAR: 0.3,
    SEEN_WITH: 0.1,
    paths.STRAY: 0.5,
    paths.TWO_STEPS: 0.03,
    paths.INSIDE: 0.1,
    paths.CO_INSIDE: 0.05,
    paths.CONTAINS: 0.05,
}
_SHARE_OF_OWN = 0.2


class Routes(NamedTuple):
    """Each relation that leads from its focus to a pair's entity, with P(entity | focus, relation)."""

    pair: np.ndarray
    relation: np.ndarray
    chance: np.ndarray


def routes(store: EntityStore, focus: np.ndarray, entity: np.ndarray) -> Routes:
    geography, every = Geography.of(store), np.arange(len(entity))
    share = geography.fame[entity] / geography.total_fame
    found: list[tuple[np.ndarray, np.ndarray | int, np.ndarray]] = [
        (every, OTHER, share),
        (every, SELF, focus == entity),
        Graph.of(store).walks(focus, entity),
        (every, CO_TYPE, by_type(store, focus, entity)),
        (every, SEEN_WITH, seen_with(store, focus, entity) / (store.counts("graph").total(focus) + 10)),
    ]
    if len(geography.cells):
        found.append((every, NEAR, share * geography.nearness(entity, focus)))
    pair, relation, chance = (
        np.concatenate([np.broadcast_to(part[field], len(part[0])) for part in found]) for field in range(3)
    )
    cells, cell = distinct(((pair << 32) + relation)[chance > 0])
    return Routes(cells >> 32, cells & 0xFFFFFFFF, np.bincount(cell, chance[chance > 0]).clip(max=1))


def with_strays(store: EntityStore, found: Routes, unlabelled: np.ndarray) -> Routes:
    """These pairs may be no mentions at all, and then one entity is as likely as another."""
    strays = unlabelled, np.full(len(unlabelled), paths.STRAY), np.full(len(unlabelled), 1 / len(store))
    return Routes(*map(np.append, found, strays))


def occasions_of(store: EntityStore, focus: np.ndarray) -> np.ndarray:
    """For each relation, how many of these foci it leads anywhere from."""
    graph, (foci, times) = Graph.of(store), np.unique(focus, return_counts=True)
    low, high = graph.indptr[foci], graph.indptr[foci + 1]
    which, edge = members(low, high)
    roles = Bag.of(which, graph.role[edge], len(foci))
    by_role = np.bincount(roles.indices, times[roles.row], (paths.relation_count(store) - paths.PATHS) // 2)
    by_role[(paths.STRAY - paths.PATHS) // 2] = len(focus)
    has = {
        CO_TYPE: store.counts("types").total(foci) > 0,
        NEAR: Geography.of(store).position[foci].any(axis=1),
        SEEN_WITH: store.counts("graph").total(foci) > 0,
        paths.TWO_STEPS: high > low,
    }
    return np.append(
        [(times * has.get(relation, 1)).sum() for relation in range(paths.PATHS)], by_role.repeat(2)
    )


def seen_with(store: EntityStore, focus: np.ndarray, entity: np.ndarray) -> np.ndarray:
    every = np.arange(len(entity))
    cells = shared_cells(store.counts("graph"), focus, Bag.of(every, entity, len(every)), every)
    return np.bincount(cells.pair, cells.count, len(every))


def by_type(store: EntityStore, focus: np.ndarray, entity: np.ndarray) -> np.ndarray:
    types = store.counts("types")
    sizes = store.cached("type sizes", lambda: np.bincount(types.cells(np.arange(len(store))).indices))
    foci, which = distinct(focus)
    cells = shared_cells(types, entity, types.cells(foci), which)
    chance = np.bincount(cells.pair, 1 / sizes[cells.column], len(entity)) / np.maximum(types.total(focus), 1)
    return chance * (focus != entity)


class Contexts(NamedTuple):
    """For each pair, the words beside its mention: (pairs, places). A place with no word has share 0."""

    key: np.ndarray
    share: np.ndarray  # Of text in general.
    by_entity: np.ndarray  # How much likelier the entity's description makes it.

    @classmethod
    def of(cls, batch: "CandidateBatch", cluster: np.ndarray, entity: np.ndarray) -> "Contexts":
        text, head, steps = batch.text, batch.spans.where(batch.clusters.head[cluster]), np.arange(_SIDE)
        token = np.hstack([head.first[:, None] - 1 - steps, head.stop[:, None] + steps])
        low, high = (text.tokens.offsets[head.document + side, None] for side in (0, 1))
        inside = (token >= low) & (token < high)
        key, share, word = (
            at_token(values, token.ravel()).reshape(token.shape)
            for values in (text.tokens.key, text.words.share, text.words.word)
        )
        share, profiles, seen = share * inside, batch.store.counts("profiles"), np.zeros(token.size)
        content, owner = np.flatnonzero(inside & (word >= 0)), entity.repeat(2 * _SIDE)
        every = np.arange(len(content))
        cells = shared_cells(profiles, owner[content], Bag.of(every, word.flat[content], len(every)), every)
        seen[content[cells.pair]] = cells.count / share.flat[content[cells.pair]]
        by_entity = 1 + seen / (profiles.total(owner) + _WORDS)
        return cls(key, share, by_entity.reshape(token.shape).clip(max=_MOST_LIFT))


class FocalModel(NamedTuple):
    """Expected counts: the mentions that each relation accounts for, and its words.

    `occasions` counts the mentions whose focus has the relation at all. A word's `cell` is its key plus the
    relation's number. Cells ascend.
    """

    mentions: np.ndarray
    occasions: np.ndarray
    cell: np.ndarray
    relation: np.ndarray
    uses: np.ndarray

    @classmethod
    def untrained(cls) -> "FocalModel":
        return cls(np.empty(0), np.empty(0), np.empty(0, np.uint64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def of(cls, store: EntityStore) -> "FocalModel":
        return store.group("focal", cls, cls.untrained)

    def shares(self, relations: int) -> np.ndarray:
        """P(relation), for a focus that has it."""
        prior = np.full(relations, _SHARE_OF_OWN / min(max(relations - paths.CONTAINS, 8), 20))
        prior[list(_DEFAULT_SHARES)] = list(_DEFAULT_SHARES.values())
        mentions, occasions = (values_at(counts, np.arange(relations)) for counts in self[:2])
        return (mentions + _MENTIONS * prior) / (occasions + _MENTIONS)

    def explain(self, found: Routes, contexts: Contexts, relations: int) -> tuple[np.ndarray, np.ndarray]:
        """Each route's P(relation, entity, context), over that of the context in general text.

        Also, for each of its words, the chance that the relation wrote it.
        """
        cell, share = _cells(found, contexts), contexts.share[found.pair]
        position = self.cell.searchsorted(cell.ravel())
        uses = values_at(self.uses, position) * (at_token(self.cell, position) == cell.ravel())
        total = OF_RELATION * 2 * _SIDE * values_at(self.mentions, found.relation)[:, None]
        lift = (uses.reshape(cell.shape) / np.maximum(share, 1e-12) + _WORDS) / (total + _WORDS)
        by_relation = OF_RELATION * np.where(share > 0, lift.clip(max=_MOST_LIFT), 1)
        word = OF_ENTITY * contexts.by_entity[found.pair] + by_relation + (1 - OF_ENTITY - OF_RELATION)
        joint = self.shares(relations)[found.relation] * found.chance * word.prod(axis=1)
        return joint, by_relation / word * (share > 0)


def _cells(found: Routes, contexts: Contexts) -> np.ndarray:
    return contexts.key[found.pair] + found.relation.astype(np.uint64)[:, None]


class Observed(NamedTuple):
    """Mentions to learn from. `weight` is how well each pair's entity fits its mention's name."""

    routes: Routes
    contexts: Contexts
    mention: np.ndarray
    weight: np.ndarray
    occasions: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Observed"]) -> "Observed":
        starts = np.cumsum([0, *(len(part.weight) for part in parts)])
        found = [
            p.routes._replace(pair=p.routes.pair + start) for p, start in zip(parts, starts, strict=False)
        ]
        return cls(
            Routes(*map(np.concatenate, zip(*found, strict=True))),
            Contexts(*map(np.concatenate, zip(*(part.contexts for part in parts), strict=True))),
            np.concatenate([distinct(p.mention)[1] + start for p, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.weight for part in parts]),
            np.sum([part.occasions for part in parts], axis=0),
        )


def fit_focal(start: FocalModel, observed: Observed, relations: int) -> FocalModel:
    """EM, on top of the counts in `start`. A labelled mention has one pair; an unlabelled one, its rivals."""
    model, (found, contexts, mention, weight, occasions) = start, observed
    occasions = occasions + values_at(start.occasions, np.arange(relations))
    cells, first, cell = np.unique(
        np.append(start.cell, _cells(found, contexts)), return_index=True, return_inverse=True
    )
    relation = np.append(start.relation, found.relation.repeat(2 * _SIDE))[first].astype(np.int32)
    owner, before = mention[found.pair], values_at(start.mentions, np.arange(relations))
    for _ in range(_ROUNDS):
        joint, written = model.explain(found, contexts, relations)
        joint *= weight[found.pair]
        share = joint / np.bincount(owner, joint)[owner]
        uses = np.bincount(cell, np.append(start.uses, share[:, None] * written))
        # Less than one use is chance, and would only tie each mention to the relation that it has now.
        mentions, kept = before + np.bincount(found.relation, share, relations), uses > 0.5
        model = FocalModel(mentions, occasions, cells[kept], relation[kept], uses[kept] - 0.5)
    return model


class FocalRelation(NamedTuple):
    """`share` is the part of all mentions that the relation accounts for."""

    name: str
    share: float
    words: list[str]


def focal_relations(store: EntityStore | str | PathLike[str], words: int = 10) -> list[FocalRelation]:
    """The relations that the store has seen lead from a focus, commonest first, with their telling words."""
    store = as_store(store)
    model, lexicon, listed = FocalModel.of(store), store.lexicon("words"), []
    word = lexicon.find(model.cell - model.relation.astype(np.uint64))
    general = values_at(store.array("words.total"), word) / max(store.facts.get("words_seen", 0), 1)
    expected = np.bincount(model.relation, model.uses)[model.relation] * general
    telling = model.uses * np.log((model.uses + 1) / (expected + 1)) * (word >= 0)
    mentions = model.mentions * (np.arange(len(model.mentions)) != paths.STRAY)
    for relation in np.argsort(-mentions, kind="stable")[: np.count_nonzero(mentions >= 0.5)]:
        own = np.flatnonzero((model.relation == relation) & (telling > 0))
        best = lexicon.spell(word[own[np.argsort(-telling[own], kind="stable")[:words]]])
        share = float(mentions[relation] / mentions.sum())
        listed.append(FocalRelation(paths.relation_name(store, relation), share, best))
    return listed
