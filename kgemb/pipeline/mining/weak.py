"""Count weak mentions into a store, through the same passes as links."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store.store import EntityStore
from kgemb.pipeline.counting import Labels, rows_by_shard, with_contexts
from kgemb.pipeline.mining.spool import read_occurrences
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.shards import Shard, write_shard
from kgemb.pipeline.workspace import Workspace, open_shared

_CONTEXTS = ("words", "graph")


def weak_shards(
    store: EntityStore, shards: Sequence[Shard], mined: np.ndarray, spool: Path, work: Workspace
) -> tuple[list[Shard], int]:
    """The shards, labelled only by weak mentions, and the number of those.

    `mined` has rows of shard, occurrence and entity.
    """
    shared = work.share(store, "entities.")
    mined = mined[:, np.argsort(mined[0], kind="stable")]
    of_shard = np.split(mined[1:], np.searchsorted(mined[0], np.arange(1, len(shards))), axis=1)
    tasks = ((n, shard, work.folder, spool, shared, of_shard[n]) for n, shard in enumerate(shards))
    labelled, mentions = zip(*work.map("labels", _label_shard, tasks, len(shards)), strict=True)
    return list(labelled), sum(mentions)


def _label_shard(
    number: int, shard: Shard, folder: Path, spool: Path, shared: Path, mined: np.ndarray
) -> tuple[Shard, int]:
    found, documents = read_occurrences(spool, number), shard.documents(folder)
    found.entity[mined[0]] = mined[1]
    found = found.where(found.entity >= 0)
    ids = open_shared(shared).entities.ids.take(found.entity)
    mentions = list(map(Mention, found.start.tolist(), found.end.tolist(), ids))
    bounds = np.searchsorted(found.document, np.arange(len(documents) + 1))
    labelled = [
        Document(document.text, lang=document.lang, mentions=mentions[low:high], trees=document.trees)
        for document, low, high in zip(documents, bounds[:-1], bounds[1:], strict=True)
    ]
    return Shard(f"{spool.name}/{write_shard(labelled, spool).file}"), len(mentions)


def with_weak_mentions(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> EntityStore:
    """The store with the mentions' contexts counted in. Its vectors are not yet brought up to date.

    Names and priors stay as they were. Weak mentions are a biased sample, mostly of names with one meaning:
    counted as links they would make "London" mean London, Ontario, and every other name look never linked.
    """
    rows = rows_by_shard(store, shards, Labels(()), work)
    weak, _ = with_contexts(store.changed({f"counts.{name}": None for name in _CONTEXTS}), shards, rows, work)
    everyone, weight = np.arange(len(store)), np.float32(work.settings.mining.weak_weight)
    counts = {f"counts.{n}": store.counts(n).plus(weak.counts(n).take(everyone) * weight) for n in _CONTEXTS}
    store = with_patterns(weak.changed(counts), shards, (), work)
    work.executor.release()
    return store
