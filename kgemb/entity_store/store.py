"""The entity store, as its users and the rest of kgemb see it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from kgemb.corpus.records import Entity
from kgemb.disk import needing_room
from kgemb.entity_store import files
from kgemb.entity_store.entities import SCHEMA, Entities, Strings
from kgemb.entity_store.neighbors import Neighbor, NeighborSearch
from kgemb.entity_store.vectors import Vectors
from kgemb.errors import KgembError

# These load Numba and SciPy, which a neighbour query has no use for.
if TYPE_CHECKING:
    from kgemb.entity_store.completion import Completion
    from kgemb.entity_store.counts import Counts
    from kgemb.entity_store.lexicon import Lexicon
    from kgemb.features.tokens import Tokens

COMBINED = "combined"
SPACES = (COMBINED, "syntax", "graph", "words", "relations", "pages")
# Checksums of this many bytes take a few hundredths of a second. They cover a small store whole.
_CHECKED_AT_OPEN = 16 << 20

Group = TypeVar("Group")


class EntityStore:
    """Entities with their names, counts and vectors. Open, it does not see what other programs write."""

    def __init__(self, parts: files.Parts, facts: dict[str, Any], path: Path | None = None) -> None:
        self.parts = parts
        self.facts = facts
        self.path = path
        self._groups: dict[str, Any] = {}

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "EntityStore":
        return cls(*files.read_parts(Path(path) / files.MANIFEST, _CHECKED_AT_OPEN), Path(path))

    def __len__(self) -> int:
        return len(self.entities)

    def __contains__(self, entity: object) -> bool:
        return isinstance(entity, str) and self.entities.row(entity) >= 0

    def __repr__(self) -> str:
        return f"<EntityStore of {len(self):,} entities at {self.path}>"

    @cached_property
    def ids(self) -> list[str]:
        """Every id, in the row order of all arrays."""
        return self.entities.table["id"].to_pylist()

    @property
    def spaces(self) -> list[str]:
        """The vector spaces, built-in and imported."""
        return [*SPACES, *self.facts.get("imported_spaces", [])]

    @cached_property
    def relations(self) -> list[str]:
        table = self.parts.get("relations.names")
        return [] if table is None else Strings(table["text"]).take(np.arange(len(table)))

    def entity(self, entity: str) -> Entity:
        """The entity's row of the table."""
        return self.entities.record(self.row(entity))

    def label(self, entity: str) -> str:
        """The id, followed by the entity's name where that says more."""
        name = self.entities.names[self.row(entity)]
        return entity if name in entity else f"{entity} ({name})"

    def row(self, entity: str) -> int:
        """The row of an id, or of a name or alias that only one entity has."""
        row = self.entities.row(entity)
        if row < 0:
            from kgemb.entity_store.lookup import row_by_name

            return row_by_name(self, entity)
        return row

    def search(self, name: str, k: int = 10) -> list[str]:
        """The ids of the entities whose names are most like this one."""
        from kgemb.entity_store.lookup import similar_names

        _check_k(k)
        return self.entities.ids.take(similar_names(self, name, k))

    def vectors(self, space: str = COMBINED) -> np.ndarray:
        """(entities, rank) float32. A zero row means that there is no evidence in that space."""
        return self.space(self._checked(space)).take(np.arange(len(self)))

    def neighbors(
        self, entity: str, k: int = 10, *, space: str = COMBINED, type: str | None = None, exact: bool = False
    ) -> list[Neighbor]:
        """The `k` entities nearest by cosine, or fewer if fewer have a vector."""
        return self.neighbors_many([entity], k, space=space, type=type, exact=exact)[0]

    def neighbors_many(
        self,
        entities: Sequence[str],
        k: int = 10,
        *,
        space: str = COMBINED,
        type: str | None = None,
        exact: bool = False,
    ) -> list[list[Neighbor]]:
        _check_k(k)
        if isinstance(entities, str):
            raise KgembError("neighbors_many takes a list of entities. For one, call neighbors.")
        rows = np.array([self.row(entity) for entity in entities], np.int64)
        vectors, index = self.space(self._checked(space)), self.parts.get(f"index.{space}")
        search = self.cached(f"search.{space}", lambda: NeighborSearch(vectors, index, self.entities.ids))
        return search.nearest(rows, k, None if type is None else self.rows_of_type(type), exact)

    def complete(
        self, entity: str, k: int = 10, *, relation: str | None = None, reverse: bool = False
    ) -> list["Completion"]:
        """The `k` likeliest types, patterns and facts; with `relation`, its tails (`reverse`: its heads)."""
        from kgemb.entity_store import completion

        _check_k(k)
        if relation is None:
            return completion.complete(self, self.row(entity), k)
        return completion.answer(self, self.row(entity), relation, reverse, k)

    def score_tails(self, heads: Sequence[str], relations: Sequence[str]) -> np.ndarray:
        """(queries, entities): how well each entity completes (head, relation, ?). Takes ids or rows."""
        from kgemb.entity_store.facts import score_facts

        return score_facts(self, heads, relations, reverse=False)

    def score_heads(self, tails: Sequence[str], relations: Sequence[str]) -> np.ndarray:
        """(queries, entities): how well each entity completes (?, relation, tail). Takes ids or rows."""
        from kgemb.entity_store.facts import score_facts

        return score_facts(self, tails, relations, reverse=True)

    def rows_of_type(self, entity_type: str) -> np.ndarray:
        rows = self.entities.with_type(entity_type)
        if not len(rows):
            raise KgembError(
                f'No entity in this store has the type "{entity_type}". `kgemb info` lists some.'
            )
        return rows

    def _checked(self, space: str) -> str:
        if space not in self.spaces:
            raise KgembError(f'No space "{space}" in this store. It has: {", ".join(self.spaces)}.')
        return space

    # What follows is for the rest of kgemb. A part that was never written reads as empty.

    @cached_property
    def entities(self) -> Entities:
        if "entities.table" not in self.parts:
            return Entities.of(SCHEMA.empty_table())
        return Entities(self.parts["entities.table"], self.parts["entities.by_id"])

    @property
    def spellings(self) -> "Tokens":
        from kgemb.features.tokens import Tokens, tokenize

        return self.group("spellings.tokens", Tokens, lambda: tokenize([]))

    def space(self, name: str) -> Vectors:
        return self.group(f"vectors.{name}", Vectors, Vectors.empty)

    def counts(self, name: str) -> "Counts":
        from kgemb.entity_store.counts import Counts

        return self.group(f"counts.{name}", Counts, Counts.empty)

    def lexicon(self, name: str) -> "Lexicon":
        from kgemb.entity_store.lexicon import Lexicon

        return self.group(f"lexicon.{name}", Lexicon, Lexicon.empty)

    def array(self, name: str, dtype: type = np.float32) -> np.ndarray:
        return self.parts[name] if name in self.parts else np.empty(0, dtype)

    def arrays(self, prefix: str) -> dict[str, Any]:
        """The parts named `prefix.field`, by field."""
        named = (name.rpartition(".") for name in self.parts)
        return {field: self.parts[f"{prefix}.{field}"] for head, _, field in named if head == prefix}

    def group(self, prefix: str, kind: Callable[..., Group], empty: Callable[[], Group]) -> Group:
        return self.cached(prefix, lambda: kind(**fields) if (fields := self.arrays(prefix)) else empty())

    def cached(self, name: str, make: Callable[[], Group]) -> Group:
        if name not in self._groups:
            self._groups[name] = make()
        return self._groups[name]

    def changed(self, changes: Mapping[str, Any], **facts: Any) -> "EntityStore":
        """A store with parts replaced. A named tuple or dict is a group of parts; None deletes."""
        parts = {name: part for name, part in self.parts.items() if not _belongs(name, changes)}
        for name, change in changes.items():
            fields = change._asdict() if isinstance(change, tuple) else change  # type: ignore[attr-defined]
            if isinstance(fields, dict):
                parts |= {f"{name}.{field}": part for field, part in fields.items()}
            elif change is not None:
                parts[name] = change
        return EntityStore(parts, self.facts | facts)

    def become(self, other: "EntityStore") -> None:
        """Follow an update, with every cache dropped."""
        self.__dict__ = dict(other.__dict__)

    def save(self, folder: Path) -> "EntityStore":
        """Make this the folder's store, all at once. Call it inside `writing(folder)`."""
        manifest = folder / files.MANIFEST
        try:
            with needing_room(folder):
                files.write_parts(manifest, dict(sorted(self.parts.items())), self.facts)
        finally:  # After a failure, this takes back the room that it used.
            files.sweep(folder, [manifest] if manifest.exists() else [])
        return EntityStore.open(folder)


def _check_k(k: int) -> None:
    if k < 1:
        raise KgembError(f"k must be at least 1, not {k}.")


def _belongs(part: str, names: Mapping[str, Any]) -> bool:
    return part in names or part.rpartition(".")[0] in names


def as_store(store: "EntityStore | str | PathLike[str]") -> EntityStore:
    return store if isinstance(store, EntityStore) else EntityStore.open(store)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the folder's only writer, waiting for another to finish."""
    from filelock import FileLock

    files.check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / files.LOCK):
        yield
