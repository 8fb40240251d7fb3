"""Take facts into a store, a block at a time. They lie on disk, and only their ids are in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Triple
from kgemb.entity_store.entities import text_table
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.mapping import Spill
from kgemb.entity_store.store import EntityStore
from kgemb.features.tokens import ranges
from kgemb.pipeline.sums import Cells, RunningSum
from kgemb.pipeline.workfiles import digest

_READ_AT_ONCE, _BLOCK_FACTS = 50_000, 1_000_000
_SCATTER = np.array([2654435761, 40503, 2246822519])


class Facts(NamedTuple):
    """`rows` are (facts, 3): positions in `ids`, `relations` and `ids`. A plain edge has relation -1."""

    ids: list[str]
    relations: list[str]
    rows: np.ndarray

    @classmethod
    def of(cls, triples: Iterable[Triple], spill: Path | None = None) -> "Facts":
        ids: dict[str, int] = defaultdict(count().__next__)
        relations: dict[str | None, int] = defaultdict(count().__next__, {None: -1})
        numbered = (n for t in triples for n in (ids[t.head], relations[t.relation], ids[t.tail]))
        blocks = iter(lambda: list(islice(numbered, 3 * _READ_AT_ONCE)), [])
        rows = joined_facts(map(np.array, blocks), spill)
        return cls(list(ids), [name for name in relations if name is not None], rows)

    def resolved(self, resolve: Callable[[str], str | None], spill: Path) -> "Facts":
        """With ids replaced, and without the facts that have an end which resolves to None."""
        ids = list(map(resolve, self.ids))
        if ids == self.ids:
            return self
        relations = [*self.relations, None]
        named = (
            (ids[head], relations[relation], ids[tail])
            for block in in_blocks(self.rows, _READ_AT_ONCE)
            for head, relation, tail in block.tolist()
        )
        return Facts.of((Triple(h, relation, t) for h, relation, t in named if h and t), spill)


def in_blocks(facts: np.ndarray, size: int | None = None) -> Iterator[np.ndarray]:
    size = size or _BLOCK_FACTS
    return (facts[start : start + size] for start in range(0, len(facts), size))


def joined_facts(blocks: Iterable[np.ndarray], spill: Path | None) -> np.ndarray:
    rows = Spill(np.int32, spill)
    for block in blocks:
        rows.append(block.ravel())
    return rows.finish().reshape(-1, 3)


def facts_digest(facts: np.ndarray) -> str:
    return digest([digest(block.tobytes()) for block in in_blocks(facts)])


def renumbered_facts(
    blocks: Iterable[np.ndarray], entity: np.ndarray, relation: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """The facts under new numbers. Those with an end whose number is -1 are left out."""
    for block in blocks:
        head, kind, tail = block.T
        kind = kind if relation is None else np.append(relation, -1)[kind]
        facts = np.column_stack([entity[head], kind, entity[tail]])
        yield facts[(facts[:, ::2] >= 0).all(axis=1)]


def with_facts(store: EntityStore, facts: Facts, spill: Path) -> EntityStore:
    """Add the facts that are new. Their entities must be in the store already."""
    if not len(facts.rows):
        return store
    numbers = {name: n for n, name in enumerate(dict.fromkeys([*store.relations, *facts.relations]))}
    relation = np.array([numbers[name] for name in facts.relations], np.int32)
    blocks = renumbered_facts(in_blocks(facts.rows), store.entities.rows(facts.ids), relation)
    return with_fact_rows(store.changed({"relations.names": text_table(numbers)}), blocks, spill)


def with_fact_rows(store: EntityStore, blocks: Iterable[np.ndarray], spill: Path) -> EntityStore:
    old, given = stored_facts(store), joined_facts(map(_undirected, blocks), spill)
    is_new = ~_repeated([*in_blocks(old), *in_blocks(given)], spill)[len(old) :]
    new = (block[flags] for block, flags in zip(in_blocks(given), in_blocks(is_new), strict=True))
    facts = joined_facts((block for some in (in_blocks(old), new) for block in some), spill)
    pairs, roles = RunningSum(spill), RunningSum(spill)
    for block in in_blocks(facts[len(old) :]):
        head, _, tail = block[block[:, 0] != block[:, 2]].T
        pairs.add_cells(Cells.counted(np.append(head, tail), np.append(tail, head)), len(store))
        head, relation, tail = block[block[:, 1] >= 0].T
        role = np.append(2 * relation, 2 * relation + 1)
        roles.add_cells(Cells.counted(np.append(head, tail), role), len(store))
    return store.changed(
        {
            "relations.facts": facts,
            "counts.facts": pairs.added_to(store.counts("facts")),
            "counts.roles": roles.added_to(store.counts("roles")),
        }
    )


def _undirected(facts: np.ndarray) -> np.ndarray:
    """A plain edge is kept with its lower end first."""
    return np.where((facts[:, 1:2] < 0) & (facts[:, :1] > facts[:, 2:]), facts[:, ::-1], facts)


def _repeated(blocks: list[np.ndarray], spill: Path) -> np.ndarray:
    """Which facts equal an earlier one. They are dealt into as many heaps as blocks, and each is sorted."""
    dealt, bounds, size = Spill(np.int64, spill), [], 0
    for block in blocks:
        heap = (block @ _SCATTER >> 8) % len(blocks)
        order = heap.argsort(kind="stable")
        dealt.append(np.column_stack([block[order], size + order]).ravel())
        bounds.append(size + np.searchsorted(heap[order], np.arange(len(blocks) + 1)))
        size += len(block)
    rows, cuts, repeated = dealt.finish().reshape(-1, 4), np.array(bounds).T, np.zeros(size, bool)
    for first, stop in pairwise(cuts):
        facts = rows[ranges(first, stop)[1]]
        facts = facts[np.lexsort(facts[:, :3].T)]
        repeated[facts[1:, 3]] = (facts[1:, :3] == facts[:-1, :3]).all(axis=1)
    return repeated
