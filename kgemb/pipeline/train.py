"""Adapt a store's linker to labelled documents: its weights, and then its priors and vectors."""

from functools import partial
from pathlib import Path
from typing import Any

from kgemb.entity_store import files
from kgemb.entity_store.store import EntityStore, as_store, writing
from kgemb.errors import KgembError
from kgemb.pipeline.build import PathLike, as_sources
from kgemb.pipeline.counting import Knowledge
from kgemb.pipeline.inputs import labelled_in
from kgemb.pipeline.learning import with_adapted_ranker
from kgemb.pipeline.neural import check_neural, with_reranker
from kgemb.pipeline.setting import with_setting
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import read_corpus, split
from kgemb.pipeline.update import Store, absorb, rewrite, store_settings
from kgemb.pipeline.workspace import workspace

_MOST_LINKS = 100_000


def train(
    store: Store,
    corpus: Any,
    out: PathLike,
    *,
    neural: bool = False,
    threads: int | None = None,
    memory: str | int | None = None,
    progress: bool = False,
) -> EntityStore:
    """Write the adapted store to `out`, and open it. The documents should be new to the store."""
    old, folder = as_store(store), Path(out)
    files.check_writable(folder)
    if neural:
        check_neural({})
    adapt = partial(_adapted, sources=as_sources(corpus), neural=neural, progress=progress)
    if old.path and folder.exists() and folder.samefile(old.path):
        return rewrite(old, adapt, threads, memory)
    new = adapt(old, store_settings(old, threads, memory))
    files.verify_rewritten(old.parts, new.parts)
    with writing(folder):
        return new.save(folder)


def _adapted(
    old: EntityStore, settings: Settings, sources: list[Any], neural: bool, progress: bool
) -> EntityStore:
    with workspace(settings, progress) as work:
        read = read_corpus(sources, work)
        work.expect(len(old), read.links)
        documents = labelled_in(split(read.shards, read.share_for(_MOST_LINKS))[0], read, work)
        if not documents:
            raise KgembError(f"The {read.documents:,} documents to train on have no labelled mention.")
        # Features come first, while the store has not yet seen the answers.
        old = with_adapted_ranker(old, documents, work).changed({}, held_out=None)
        old = with_setting(old, documents, read.shards, work)
        if neural:
            old = with_reranker(old, documents, read.shards, work)
        return absorb(old, read, read.shards, Knowledge(), work, move_mentioned=True)
