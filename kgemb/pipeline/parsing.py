"""Parse the sentences that hold a mention, up to a budget for each entity, and count their patterns."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Redirect
from kgemb.disk import UNREADABLE_ARCHIVE, save_array, write_whole
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import added
from kgemb.entity_store.store import EntityStore
from kgemb.features.parsers import load_parser, parser_version
from kgemb.features.sentences import mention_patterns, sentence_starts
from kgemb.features.trees import Trees
from kgemb.pipeline.counting import Labels, rows_by_shard
from kgemb.pipeline.evidence import SHARED_PARTS, gather_evidence
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.sums import Cells, RunningSum
from kgemb.pipeline.workfiles import digest
from kgemb.pipeline.workspace import Workspace, open_shared

# In a shard with this many patterns, one that occurs once does not earn a column.
_PRUNE_FROM = 30_000


class _Found(NamedTuple):
    """`keys` are a shard's distinct patterns, and `names` spells those at the positions `named`."""

    keys: np.ndarray
    named: np.ndarray
    names: list[str]
    entity: np.ndarray
    pattern: np.ndarray


def with_patterns(
    store: EntityStore, shards: Sequence[Shard], redirects: Sequence[Redirect], work: Workspace
) -> EntityStore:
    if not shards:
        return store
    shared, rows = work.share(store, *SHARED_PARTS), rows_by_shard(store, shards, Labels(redirects), work)
    tasks = ((s, work.folder, shared, r, work.settings) for s, r in zip(shards, rows, strict=True))
    spelt: dict[int, str] = {}
    counts = RunningSum(work.folder)
    # Which patterns earn a column is known only at the end, so the cells wait on disk.
    with TemporaryFile(dir=work.folder) as waiting:
        for found in work.map("sentences", _find_patterns, tasks, len(shards), resumable=True):
            spelt.update(zip(found.keys[found.named].tolist(), found.names, strict=True))
            for array in (found.keys, found.entity, found.pattern):
                save_array(waiting, array)
        texts = list(spelt.values())
        lexicon = store.lexicon("patterns").extended(
            np.array(list(spelt), np.uint64), lambda new: [texts[i] for i in new]
        )
        waiting.seek(0)
        totals = np.zeros(lexicon.size)
        for _ in shards:
            keys, entity, pattern = (np.load(waiting) for _ in range(3))
            column = lexicon.find(keys)[pattern]
            cells = Cells.counted(entity[column >= 0], column[column >= 0])
            counts.add_cells(cells, len(store))
            np.add.at(totals, cells.column, cells.weight.astype(float))
    return store.changed(
        {
            "lexicon.patterns": lexicon,
            "counts.patterns": counts.added_to(store.counts("patterns")),
            "patterns.total": added(store.array("patterns.total"), np.arange(len(totals)), totals),
        }
    )


def _find_patterns(
    shard: Shard, folder: Path, shared: Path, rows: dict[str, int], settings: Settings
) -> _Found:
    documents, store = shard.documents(folder), open_shared(shared)
    evidence = gather_evidence(store, documents, rows)
    uses = values_at(store.array("entities.uses"), evidence.entity)
    draws = np.random.default_rng([settings.seed, int(Path(shard.file).stem, 16)]).random(len(uses))
    sentence = np.searchsorted(sentence_starts(evidence.tokens), evidence.spans.first, side="right")
    has_tree = np.array([document.trees is not None for document in documents], bool)[evidence.spans.document]
    # Every mention in a sentence that is parsed anyway comes free.
    chosen = has_tree | np.isin(sentence, sentence[draws * uses < settings.features.sentences_per_entity])
    parser = store.facts["parsers"][settings.lang]
    patterns = mention_patterns(
        documents,
        evidence.tokens,
        evidence.spans.where(chosen),
        None if parser is None else lambda texts: cached_parse(parser, texts, folder),
    )
    keys, first, pattern, count = np.unique(
        patterns.key, return_index=True, return_inverse=True, return_counts=True
    )
    named = np.flatnonzero(count >= (2 if len(pattern) > _PRUNE_FROM else 1))
    entity = evidence.entity[chosen][patterns.mention].astype(np.int32)
    return _Found(keys, named, patterns.names(first[named]), entity, pattern.astype(np.int32))


def cached_parse(parser: str, sentences: list[str], folder: Path) -> Trees:
    """Keyed by the parser and the text alone, so that new patterns or settings need no new parse."""
    path = folder / f"{digest(parser_version(parser), sentences)}.trees"
    with suppress(*UNREADABLE_ARCHIVE):  # Missing or damaged: parse again.
        trees = Trees.load(path)
        path.touch()  # Marks it as in use for the clean-up.
        return trees
    trees = load_parser(parser).parse(sentences)
    write_whole(path, trees.save)
    return trees
