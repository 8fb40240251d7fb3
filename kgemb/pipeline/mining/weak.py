"""Count weak mentions into a store, through the same passes as links."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store.counts import Counts
from kgemb.entity_store.store import EntityStore
from kgemb.pipeline.counting import Labels, rows_by_shard, with_contexts
from kgemb.pipeline.mining.occurrences import Occurrences
from kgemb.pipeline.mining.spool import Spool
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.shards import Shard, write_shard
from kgemb.pipeline.workspace import Workspace, open_shared

_CONTEXTS = ("words", "graph")


def weak_shards(
    store: EntityStore, shards: Sequence[Shard], spool: Spool, work: Workspace
) -> tuple[list[Shard], int]:
    """The shards, labelled only by weak mentions, and the number of those."""
    shared = work.share(store, "entities.")
    tasks = ((shard, work.folder, shared, spool.of_shard(n)) for n, shard in enumerate(shards))
    labelled, mentions = zip(*work.map("labels", _label_shard, tasks, len(shards)), strict=True)
    return list(labelled), sum(mentions)


def _label_shard(shard: Shard, folder: Path, shared: Path, found: Occurrences) -> tuple[Shard, int]:
    documents = shard.documents(folder)
    ids = open_shared(shared).entities.ids.take(found.entity)
    mentions = list(map(Mention, found.start.tolist(), found.end.tolist(), ids))
    bounds = np.searchsorted(found.document, np.arange(len(documents) + 1))
    labelled = [
        Document(document.text, lang=document.lang, mentions=mentions[low:high], trees=document.trees)
        for document, low, high in zip(documents, bounds[:-1], bounds[1:], strict=True)
    ]
    return write_shard(labelled, folder), len(mentions)


def with_weak_mentions(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> EntityStore:
    """The store with the mentions' contexts counted in. Its vectors are not yet brought up to date.

    Names and priors stay as they were. Weak mentions are a biased sample, mostly of names with one meaning:
    counted as links they would make "London" mean London, Ontario, and every other name look never linked.
    """
    rows = rows_by_shard(store, shards, Labels(()), work)
    weak, _ = with_contexts(store.changed({f"counts.{name}": None for name in _CONTEXTS}), shards, rows, work)
    for name in _CONTEXTS:
        # In place, as these new counts may lie in a file that memory could not hold.
        weak.counts(name).data[:] *= np.float32(work.settings.mining.weak_weight)
        summed = Counts.summed([store.counts(name), weak.counts(name)], work.folder)
        weak = weak.changed({f"counts.{name}": summed})
    store = with_patterns(weak, shards, (), work)
    work.executor.release()
    return store
