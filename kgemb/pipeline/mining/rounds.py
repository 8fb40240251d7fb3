"""Learn from text that has no links."""

from collections.abc import Sequence
from pathlib import Path

from kgemb.corpus import Document, Mention
from kgemb.entity_store.store import EntityStore
from kgemb.pipeline.counting import Knowledge, with_corpus
from kgemb.pipeline.learning import with_ranker
from kgemb.pipeline.mining.occurrences import find_occurrences
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.shards import Shard, write_shard
from kgemb.pipeline.spaces import SPACES
from kgemb.pipeline.workspace import Workspace, open_shared

_NAME_PARTS = ("names.", "counts.names.", "lexicon.names.")


def with_unlabelled(
    store: EntityStore, shards: Sequence[Shard], held_out: Sequence[Document], work: Workspace
) -> EntityStore:
    shared = work.share(store, "")
    weak = list(work.map("names", _label, ((s, work.folder, shared) for s in shards), len(shards)))
    counted = with_patterns(with_corpus(store, weak, Knowledge(), work), weak, (), work)
    # Weak mentions say what an entity's contexts are like, not how often a name is a mention.
    store = counted.changed({k: store.parts.get(k) for k in counted.parts if k.startswith(_NAME_PARTS)})
    for name in ("syntax", "graph", "words"):
        store = SPACES[name].fit(store, work.settings)
    return with_ranker(store, held_out, work)


def _label(shard: Shard, folder: Path, shared: Path) -> Shard:
    store = open_shared(shared)
    documents = [Document(d.text, mentions=[], trees=d.trees) for d in shard.documents(folder)]
    found = find_occurrences(store, documents)
    found = found.where(found.entity >= 0)
    ids = store.entities.ids.take(found.entity)
    for document, *mention in zip(found.document, found.start.tolist(), found.end.tolist(), ids, strict=True):
        documents[document].mentions.append(Mention(*mention))  # type: ignore[union-attr]
    return write_shard(documents, folder)
