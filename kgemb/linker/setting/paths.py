"""The relations that can lead from a focus to a mentioned entity, and random walks along them."""

import re
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from kgemb.entity_store.counts import lower_bound
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.store import EntityStore
from kgemb.features.cooccurrence import tally

OTHER, SELF, CO_TYPE, NEAR, SEEN_WITH, TWO_STEPS, PATHS = range(7)
# A role is a way to leave an entity: by a plain edge, outwards, inwards, or along or against each relation.
# It gives two paths: `PATHS + 2 * role` is the one step, and the next is that step and one back.
_EDGE, _OUTWARDS, _INWARDS, _FIRST_OWN = 0, 2, 3, 4
INSIDE, CO_INSIDE, CONTAINS = (PATHS + 2 * _OUTWARDS + step for step in range(3))
# No walk has this number. It stands for a word that was taken for a name, which unlabelled text is full of.
STRAY = PATHS + 2
_NAMES = ["Other", "Self", "Co-Type", "Near", "Seen with", "Two steps", "Edge", "Co-Edge", "", ""]
_NAMES += ["Inside", "Co-Inside", "Contains", ""]
_MEANS_INSIDE = frozenset(
    {"in", "inside", "within", "locatedin", "containedin", "containedby", "partof", "parentfeature"}
    | {"p131", "p276", "p361", "locatedintheadministrativeterritorialentity", "containedinplace"}
)
_MEANS_CONTAINS = frozenset({"contains", "haspart", "containsplace", "p150", "p527"})
_DEEPEST, _MOST_SEARCHED = 6, 2000


def relation_count(store: EntityStore) -> int:
    return len(_NAMES) + 4 * len(store.relations)


def relation_name(store: EntityStore, relation: int) -> str:
    if relation < len(_NAMES):
        return _NAMES[relation]
    number, way = divmod(relation - len(_NAMES), 4)
    return ("{}", "same {}", "{} (reversed)", "same {} (reversed)")[way].format(store.relations[number])


def _directions(store: EntityStore) -> np.ndarray:
    """For each relation and then for plain edges: 1 if its head lies inside its tail, -1 if around it."""
    names = [re.sub(r"[\W_]", "", re.split("[/#:]", relation)[-1].lower()) for relation in store.relations]
    inside = [name in _MEANS_INSIDE or name.removeprefix("is") in _MEANS_INSIDE for name in names]
    return np.array(
        [*(flag - (name in _MEANS_CONTAINS) for name, flag in zip(names, inside, strict=True)), 0]
    )


def containment(store: EntityStore) -> sparse.csr_array:
    """A cell for each entity and everything that it lies inside, at any depth."""

    def close() -> sparse.csr_array:
        head, relation, tail = stored_facts(store).T
        direction = _directions(store)[relation]
        inner, outer = (
            np.append(a[direction > 0], b[direction < 0]) for a, b in ((head, tail), (tail, head))
        )
        every = step = tally(inner, outer, (len(store), len(store))).astype(bool)
        for _ in range(_DEEPEST - 1):
            every = step + every @ step
        cells = every.tocoo()
        apart = cells.row != cells.col
        return tally(cells.row[apart], cells.col[apart], cells.shape)

    return store.cached("containment", close)


class Graph(NamedTuple):
    """Each entity's edges, by neighbour. `out` is a walk's chance to take one, and `back` to come by it."""

    indptr: np.ndarray
    neighbor: np.ndarray
    role: np.ndarray
    out: np.ndarray
    back: np.ndarray

    @classmethod
    def of(cls, store: EntityStore) -> "Graph":
        return store.cached("paths", lambda: _graph(store))

    def walks(self, focus: np.ndarray, entity: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each path from `focus[i]` to `entity[i]`: i, the path, and the chance that its walk ends there."""
        return _walk(self, focus.astype(np.int64), entity.astype(np.int64))


def _graph(store: EntityStore) -> Graph:
    facts, inside = stored_facts(store), containment(store).tocoo()
    head, relation, tail = facts[_directions(store)[facts[:, 1]] == 0].T
    head, tail = np.append(head, inside.row), np.append(tail, inside.col)
    role = np.append(np.where(relation < 0, _EDGE, _FIRST_OWN + 2 * relation), np.full(inside.nnz, _OUTWARDS))
    source, target = np.append(head, tail).astype(np.int64), np.append(tail, head)
    role = np.append(role, role + (role != _EDGE)).astype(np.int32)
    _, group, sizes = np.unique((source << 32) + role, return_inverse=True, return_counts=True)
    out, order = (1 / sizes[group]).astype(np.float32), np.argsort((source << 32) + target, kind="stable")
    indptr = np.append(0, np.bincount(source, minlength=len(store)).cumsum())
    back = np.roll(out, len(head))
    return Graph(indptr, target[order].astype(np.int32), role[order], out[order], back[order])


@njit(cache=True)
def _walk(graph: Graph, focus: np.ndarray, entity: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr, neighbor, role, out, back = graph
    pairs, paths, chances = [0][:0], [0][:0], [0.0][:0]
    for pair in range(len(focus)):
        if focus[pair] == entity[pair]:
            continue
        low, high = indptr[focus[pair]], indptr[focus[pair] + 1]
        edge = lower_bound(neighbor, low, high, entity[pair])
        while edge < high and neighbor[edge] == entity[pair]:
            pairs.append(pair), paths.append(PATHS + 2 * role[edge]), chances.append(out[edge])  # type: ignore[func-returns-value]
            edge += 1
        # Longer walks meet in the middle. The shorter list is stepped through and the longer one searched.
        first, stop = indptr[entity[pair]], indptr[entity[pair] + 1]
        degree, swapped, two_steps = high - low, high - low > stop - first, 0.0
        if swapped:
            low, high, first, stop = first, stop, low, high
        for edge in range(low, min(high, low + _MOST_SEARCHED)):
            other = first = lower_bound(neighbor, first, stop, neighbor[edge])
            while other < stop and neighbor[other] == neighbor[edge]:
                leaving, arriving = (other, edge) if swapped else (edge, other)
                if role[edge] == role[other] != _INWARDS:
                    pairs.append(pair), paths.append(PATHS + 2 * role[edge] + 1)  # type: ignore[func-returns-value]
                    chances.append(out[leaving] * back[arriving])
                elif role[edge] | 1 != _INWARDS or role[other] | 1 != _INWARDS:
                    two_steps += 1 / degree / (indptr[neighbor[edge] + 1] - indptr[neighbor[edge]])
                other += 1
        if two_steps:
            pairs.append(pair), paths.append(TWO_STEPS), chances.append(two_steps)  # type: ignore[func-returns-value]
    return np.array(pairs), np.array(paths), np.array(chances)
