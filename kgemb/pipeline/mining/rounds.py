"""Learn from text that has no links: label what is evident, mine what is in doubt, and count both in."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from kgemb.corpus import Document
from kgemb.corpus.problems import warn
from kgemb.entity_store.counts import MAX_COLUMNS, Counts
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.features.cooccurrence import tally
from kgemb.features.tokens import tokenize
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import SHARED_PARTS
from kgemb.pipeline.learning import with_ranker
from kgemb.pipeline.mining.occurrences import find_occurrences
from kgemb.pipeline.mining.shortening import shortened
from kgemb.pipeline.mining.spool import read_doubts, write_spool
from kgemb.pipeline.mining.topics import SEEDS, mine_names
from kgemb.pipeline.mining.weak import weak_shards, with_weak_mentions
from kgemb.pipeline.mining.weights import with_weak_ranker
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import Shard, split
from kgemb.pipeline.spaces import SPACES, with_folded
from kgemb.pipeline.sums import RunningSum
from kgemb.pipeline.workspace import Workspace, open_shared

_NAME_PARTS = (*SHARED_PARTS, "lexicon.names", "names.", "counts.names")
# One task mines about this many passages. A name that has more is sampled down to as many.
_PASSAGES_AT_ONCE = 50_000
# The ranker learns from weak mentions only if this many are held out and can be made ambiguous.
_LEAST_EXAMPLES, _MOST_EXAMPLES = 200, 6000


def with_unlabelled(
    store: EntityStore, shards: Sequence[Shard], held_out: Sequence[Document], work: Workspace
) -> EntityStore:
    """The store with what these shards teach. `held_out` are labelled documents that it has not counted."""
    if not len(store):
        return store
    before, store = store, _with_vocabulary(store, shards, work)
    with TemporaryDirectory(dir=work.folder, ignore_cleanup_errors=True) as folder:
        spool = Path(folder)
        seeds, doubts = _spool_occurrences(store, shards, spool, work)
        mined, words = _mine(store.changed({f"counts.{SEEDS}": seeds}), doubts, len(shards), spool, work)
        weak, mentions = weak_shards(store, shards, mined, spool, work)
        if not mentions:
            warn(
                "The unlabelled text has no name that could be tied to an entity, so it taught nothing. "
                "Check that names and aliases are written as in the text."
            )
            return with_ranker(store, held_out, work)
        store = store.changed({"counts.mined": store.counts("mined").plus(words)})
        return _learned(store, before, weak, mentions, held_out, work)


def _learned(
    store: EntityStore,
    before: EntityStore,
    weak: list[Shard],
    mentions: int,
    held_out: Sequence[Document],
    work: Workspace,
) -> EntityStore:
    """Counts, vectors and ranker. The weak documents that teach the ranker are counted only after that."""
    training = work.settings.linker
    late, early = split(weak, min(training.held_out_share, training.held_out_links / mentions))
    lessons = [] if store.facts.get("calibrated") else _lessons(store, late, work)
    store = with_weak_mentions(store, early if lessons else weak, work)
    for name in ("syntax", "graph", "words"):
        store = SPACES[name].fit(store, work.settings)
    store = with_ranker(store, held_out, work)
    if not lessons:
        return store
    store = with_weak_mentions(with_weak_ranker(store, before, lessons, work), late, work)
    rows = store.entities.rows(list(labels_in(d for shard in late for d in shard.documents(work.folder))))
    return with_folded(store, np.unique(rows), rows[:0], work.settings)


def _lessons(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> list[Document]:
    """These shards' documents with names shortened, or none if they would be too few to learn from."""
    documents = [document for shard in shards for document in shortened(store, shard.documents(work.folder))]
    examples = sum(len(document.mentions or ()) for document in documents)
    return documents[:: examples // _MOST_EXAMPLES + 1] if examples >= _LEAST_EXAMPLES else []


def _with_vocabulary(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> EntityStore:
    """First of all, since the words worth mining are often those that the store lacks."""
    counts, tasks = WordCounts.empty(), ((shard, work.folder) for shard in shards)
    for more in work.map("words", _count_words, tasks, len(shards), resumable=True):
        counts.update(more)
    return with_words(store, counts)


def _count_words(shard: Shard, folder: Path) -> WordCounts:
    return WordCounts.of(tokenize([document.text for document in shard.documents(folder)]))


def _spool_occurrences(
    store: EntityStore, shards: Sequence[Shard], spool: Path, work: Workspace
) -> tuple[Counts, np.ndarray]:
    """Gives each entity's seed words, and for each name the number of its occurrences that are in doubt."""
    shared, seeds = work.share(store, *_NAME_PARTS), RunningSum(work.folder)
    for source in ("words", "pages", "profiles"):
        seeds.add(store.counts(source).take(np.arange(len(store))))
    doubts = np.zeros(store.lexicon("names").size, np.int64)
    window = work.settings.features.word_window
    tasks = ((n, shard, work.folder, spool, shared, window) for n, shard in enumerate(shards))
    for words, names in work.map("names", _spool_shard, tasks, len(shards)):
        seeds.add(words)
        np.add.at(doubts, names, 1)
    return seeds.added_to(Counts.empty()), doubts


def _spool_shard(
    number: int, shard: Shard, folder: Path, spool: Path, shared: Path, window: int
) -> tuple[sparse.csr_array, np.ndarray]:
    store = open_shared(shared)
    found, passages = find_occurrences(store, shard.documents(folder), window)
    write_spool(spool, number, found, passages)
    owner = np.repeat(found.entity, np.diff(passages.offsets))
    words = tally(owner[owner >= 0], passages.words[owner >= 0], (len(store), MAX_COLUMNS))
    return words, found.name[found.entity < 0]


def _mine(
    store: EntityStore, doubts: np.ndarray, shards: int, spool: Path, work: Workspace
) -> tuple[np.ndarray, sparse.csr_array]:
    """Gives the shard, occurrence and entity of each doubt that was settled, and the mined words."""
    labels, words = [np.empty((3, 0), np.int32)], RunningSum()
    words.add(sparse.csr_array((len(store), MAX_COLUMNS), dtype=np.float32))
    if work.settings.mining.rounds:
        strides = (doubts - 1).clip(0) // _PASSAGES_AT_ONCE + 1
        task_of_name = np.cumsum(doubts // strides) // _PASSAGES_AT_ONCE
        bounds = [*np.unique(task_of_name, return_index=True)[1].tolist(), len(doubts)]
        shared = work.share(store, *_NAME_PARTS, f"counts.{SEEDS}")
        tasks = (
            (spool, shards, range(low, high), strides[low:high], shared, work.settings)
            for low, high in pairwise(bounds)
        )
        for more_labels, more_words in work.map("evidence", _mine_range, tasks, len(bounds) - 1):
            labels.append(more_labels)
            words.add(more_words)
    return np.hstack(labels), words.total()


def _mine_range(
    spool: Path, shards: int, names: range, strides: np.ndarray, shared: Path, settings: Settings
) -> tuple[np.ndarray, sparse.csr_array]:
    doubts, passages = read_doubts(spool, shards, names, strides)
    entity, words = mine_names(open_shared(shared), doubts.name, passages, settings.mining, settings.seed)
    return np.array([doubts.shard, doubts.occurrence, entity], np.int32)[:, entity >= 0], words
