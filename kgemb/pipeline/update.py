"""Change a store in place: add entities, documents and facts, remove entities, merge two into one."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kgemb.entity_store import files
from kgemb.entity_store.lookup import unknown_entity
from kgemb.entity_store.store import EntityStore, writing
from kgemb.errors import KgembError
from kgemb.pipeline.build import PathLike, as_sources
from kgemb.pipeline.combining import with_combined
from kgemb.pipeline.counting import Knowledge, Labels, labels_in, with_corpus
from kgemb.pipeline.inputs import read_tables
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.renumbering import renumbered
from kgemb.pipeline.settings import Settings, load_settings
from kgemb.pipeline.shards import Corpus, Shard, read_corpus
from kgemb.pipeline.spaces import with_folded
from kgemb.pipeline.workspace import Workspace, workspace

Store = EntityStore | PathLike


def add(
    store: Store,
    corpus: Any = (),
    *,
    entities: Any = None,
    relations: Any = None,
    threads: int | None = None,
    memory: str | int | None = None,
    progress: bool = False,
) -> EntityStore:
    """Fold entities, labelled documents and facts into a store, and return it as it then is.

    An id that exists is updated. Entities that are only mentioned gain counts and keep their vectors.
    """
    sources = as_sources(corpus)
    if not sources and entities is None and relations is None:
        raise KgembError("There is nothing to add. Give a corpus, --entities or --relations.")

    def change(old: EntityStore, settings: Settings) -> EntityStore:
        with workspace(settings, progress) as work:
            tables = read_tables(entities, relations, old.facts["lang"], work)
            read = read_corpus(sources, work)
            if sources and not (read.links or read.subjects or read.entities):
                raise KgembError(f"The {read.documents:,} documents to add have no mention with an `entity`.")
            return absorb(old, read, read.shards, tables, work, move_mentioned=False)

    return rewrite(store, change, threads, memory)


def absorb(
    old: EntityStore,
    corpus: Corpus,
    shards: Sequence[Shard],
    tables: Knowledge,
    work: Workspace,
    move_mentioned: bool,
) -> EntityStore:
    knowledge = Knowledge([*corpus.entities, *tables.entities], tables.facts, corpus.redirects)
    store = with_patterns(with_corpus(old, shards, knowledge, work), shards, corpus.redirects, work)
    work.executor.release()
    labels, mentioned = Labels(corpus.redirects), set[str]()
    described = {entity.id for entity in knowledge.entities}
    for shard in shards:
        documents = shard.documents(work.folder)
        mentioned.update(labels_in(documents))
        described.update(document.entity for document in documents if document.entity)

    def rows(ids: Iterable[str]) -> np.ndarray:
        found = np.array(list(labels.rows(store, ids).values()), np.int64)
        return np.union1d(found[found >= 0], np.arange(len(old), len(store)))

    touched = rows([*mentioned, *tables.facts.ids])
    return refreshed(
        store, np.union1d(rows(described), touched[: None if move_mentioned else 0]), touched, work.settings
    )


def refreshed(store: EntityStore, moved: np.ndarray, touched: np.ndarray, settings: Settings) -> EntityStore:
    """Embed `moved` anew, and `touched` in the spaces where they have no vector yet."""
    folded = with_folded(store, moved, touched, settings)
    gained = [folded.space(name).has(touched) & ~store.space(name).has(touched) for name in store.spaces]
    return with_combined(folded, settings, np.union1d(moved, touched[np.any(gained, axis=0)]))


def remove(
    store: Store,
    entities: str | Iterable[str],
    *,
    threads: int | None = None,
    memory: str | int | None = None,
) -> EntityStore:
    """Remove entities with their names, counts, vectors and facts, and return the store as it then is."""
    ids = [entities] if isinstance(entities, str) else list(entities)

    def change(old: EntityStore, settings: Settings) -> EntityStore:
        target = np.arange(len(old))
        target[_rows(old, ids)] = -1
        if (target < 0).all():
            raise KgembError("That would remove every entity. Delete the store's folder instead.")
        with workspace(settings, show=False) as work:
            return renumbered(old, target, work)

    return rewrite(store, change, threads, memory)


def merge(
    store: Store, duplicate: str, into: str, *, threads: int | None = None, memory: str | int | None = None
) -> EntityStore:
    """Give all that is known of `duplicate` to the entity `into`, and remove `duplicate`."""
    if duplicate == into:
        raise KgembError(f'"{into}" cannot be merged into itself.')

    def change(old: EntityStore, settings: Settings) -> EntityStore:
        target, (source, kept) = np.arange(len(old)), _rows(old, [duplicate, into])
        target[source] = kept
        with workspace(settings, show=False) as work:
            merged = renumbered(old, target, work)
            return refreshed(merged, _rows(merged, [into]), np.empty(0, np.int64), settings)

    return rewrite(store, change, threads, memory)


def _rows(store: EntityStore, ids: Sequence[str]) -> np.ndarray:
    rows = store.entities.rows(ids).astype(np.int64)
    if (rows < 0).any():
        raise unknown_entity(store, ids[int(rows.argmin())])
    return rows


def store_settings(store: EntityStore, threads: int | None, memory: str | int | None = None) -> Settings:
    return load_settings(store.facts["settings"], threads=threads, memory=memory)


def rewrite(
    store: Store,
    change: Callable[[EntityStore, Settings], EntityStore],
    threads: int | None = None,
    memory: str | int | None = None,
) -> EntityStore:
    """Apply a change to the folder's latest store, as its only writer. A given open store follows."""
    folder = store.path if isinstance(store, EntityStore) else Path(store)
    assert folder is not None
    EntityStore.open(folder)  # A path that is no store is refused before any folder is made.
    with writing(folder):
        latest = EntityStore.open(folder)
        changed = change(latest, store_settings(latest, threads, memory))
        files.verify_rewritten(latest.parts, changed.parts)
        updated = changed.save(folder)
    if isinstance(store, EntityStore):
        store.become(updated)
    return updated
