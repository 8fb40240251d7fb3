"""Learn from text that has no links: label what is evident, mine what is in doubt, and count both in."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from kgemb.corpus import Document
from kgemb.corpus.problems import warn
from kgemb.entity_store.counts import Counts
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.features.tokens import tokenize
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import SHARED_PARTS
from kgemb.pipeline.learning import with_ranker
from kgemb.pipeline.mining.gibbs import Passages
from kgemb.pipeline.mining.occurrences import Occurrences, find_occurrences
from kgemb.pipeline.mining.shortening import shortened
from kgemb.pipeline.mining.spool import Spool, SpoolWriter
from kgemb.pipeline.mining.topics import SEEDS, Mined, mine_names
from kgemb.pipeline.mining.weak import weak_shards, with_weak_mentions
from kgemb.pipeline.mining.weights import with_weak_patterns, with_weak_ranker
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import Shard, split
from kgemb.pipeline.spaces import SPACES, with_folded
from kgemb.pipeline.sums import Cells, RunningSum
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
    spool, seeds = _spool_occurrences(store, shards, work)
    mined = _mine(store.changed({f"counts.{SEEDS}": seeds}), spool, work)
    weak, mentions = weak_shards(store, shards, spool, work)
    del spool, seeds
    if not mentions:
        warn(
            "The unlabelled text has no name that could be tied to an entity, so it taught nothing. "
            "Check that names and aliases are written as in the text."
        )
        return with_ranker(store, held_out, work)
    # From here on, weak mentions cost what links do.
    work.expect(len(store), int(store.array("entities.links").sum(dtype=float)) + mentions)
    return _learned(store.changed({"counts.mined": mined}), before, weak, mentions, held_out, work)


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
        return with_weak_patterns(store, before, work.settings)
    store = with_weak_mentions(with_weak_ranker(store, before, lessons, work), late, work)
    rows = store.entities.rows(list(labels_in(d for shard in late for d in shard.documents(work.folder))))
    return with_folded(store, np.unique(rows), rows[:0], work.settings)


def _lessons(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> list[Document]:
    """These shards' documents with names shortened, or none if they would be too few to learn from."""

    def documents() -> Iterator[Document]:
        return (document for shard in shards for document in shortened(store, shard.documents(work.folder)))

    examples = sum(len(document.mentions or ()) for document in documents())
    stride = examples // _MOST_EXAMPLES + 1
    return list(islice(documents(), 0, None, stride)) if examples >= _LEAST_EXAMPLES else []


def _with_vocabulary(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> EntityStore:
    """First of all, since the words worth mining are often those that the store lacks."""
    counts, tasks = WordCounts.empty(), ((shard, work.folder) for shard in shards)
    for more in work.map("words", _count_words, tasks, len(shards), resumable=True):
        counts.update(more)
    return with_words(store, counts)


def _count_words(shard: Shard, folder: Path) -> WordCounts:
    return WordCounts.of(tokenize([document.text for document in shard.documents(folder)]))


def _spool_occurrences(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> tuple[Spool, Counts]:
    """Also gives each entity's seed words."""
    shared, evident = work.share(store, *_NAME_PARTS), RunningSum(work.folder)
    spool = SpoolWriter(store.lexicon("names").size, work.folder)
    tasks = ((shard, work.folder, shared, work.settings.features.word_window) for shard in shards)
    for found, passages, words in work.map("names", _find, tasks, len(shards), resumable=True):
        spool.append(found, passages)
        evident.add_cells(words, len(store))
    known = [store.counts(source) for source in ("words", "pages", "profiles")]
    return spool.finish(), Counts.summed([*known, evident.added_to(Counts.empty())], work.folder)


def _find(shard: Shard, folder: Path, shared: Path, window: int) -> tuple[Occurrences, Passages, Cells]:
    found, passages = find_occurrences(open_shared(shared), shard.documents(folder), window)
    owner = np.repeat(found.entity, np.diff(passages.offsets))
    return found, passages, Cells.counted(owner[owner >= 0], passages.words[owner >= 0])


def _mine(store: EntityStore, spool: Spool, work: Workspace) -> Counts:
    """Gives the mined words, and writes into the spool the entity of each doubt that was settled."""
    words = RunningSum(work.folder)
    if work.settings.mining.rounds:
        strides = (spool.doubts_of_name - 1).clip(0) // _PASSAGES_AT_ONCE + 1
        task_of_name = np.cumsum(spool.doubts_of_name // strides) // _PASSAGES_AT_ONCE
        bounds = [*np.unique(task_of_name, return_index=True)[1].tolist(), len(strides)]
        groups = [slice(*pair) for pair in pairwise(bounds)]
        shared = work.share(store, *_NAME_PARTS, f"counts.{SEEDS}")
        doubts = (spool.doubts(names, strides) for names in groups)
        tasks = ((shared, spool.found.name[d], spool.passages.selected(d), work.settings) for d in doubts)
        results = work.map("evidence", _mine_names, tasks, len(groups), resumable=True)
        for names, mined in zip(groups, results, strict=True):
            spool.found.entity[spool.doubts(names, strides)] = mined.entity
            words.add_cells(mined.words, len(store))
    return words.added_to(store.counts("mined"))


def _mine_names(shared: Path, names: np.ndarray, passages: Passages, settings: Settings) -> Mined:
    return mine_names(open_shared(shared), names.astype(np.int64), passages, settings.mining, settings.seed)
