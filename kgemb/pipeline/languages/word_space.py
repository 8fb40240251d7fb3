"""Learn word vectors from a foreign corpus, and map them into the store's word space by the dictionary."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import Counts
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import Words, meanings
from kgemb.factorize import ppmi
from kgemb.factorize.mapping import best_mapping
from kgemb.factorize.workers import Workers
from kgemb.features.cooccurrence import neighbors_in_group, tally
from kgemb.features.tokens import tokenize
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.spaces.basis import restricted, sampled_blocks, spread, strongest
from kgemb.pipeline.sums import RunningSum
from kgemb.pipeline.workspace import Workspace, open_shared

_MOST_WORDS, _LEAST_COUNT, _WINDOW, _LEAST_PAIRS = 50_000, 5, 5, 20
# The memory that learning takes for each cell of the sample.
_BYTES_A_CELL = 30


def with_mapped_vectors(
    glossary: EntityStore, store: EntityStore, shards: Sequence[Shard], held: float, work: Workspace
) -> tuple[EntityStore, dict[str, float] | None]:
    """Vectors for the corpus's words that have no translation, and how well each way of mapping did.

    `held` is the memory that the job has planned for its other inputs.
    """
    totals, basis = glossary.array("words.total"), store.space("words_basis")
    words = Words.numbered(glossary, np.arange(len(totals)))
    kept = strongest(totals * (words.word >= 0), _MOST_WORDS, _LEAST_COUNT)
    keys = glossary.lexicon("words").keys[kept]
    meaning = meanings(glossary, keys)
    # Names are mostly spelt alike, and so tie the spaces together even with no dictionary.
    alike = np.where(words.lower_share[kept] < 0.5, store.lexicon("words").find(keys), -1)
    meaning = np.where(meaning >= 0, meaning, alike)
    paired, lacking = basis.has(meaning), meaning < 0
    if paired.sum() < _LEAST_PAIRS or not lacking.any():
        return glossary, None
    settings, weights = work.settings, _weights(glossary, kept, shards, held, work)
    vectors = unit(weights @ ppmi.column_vectors(weights, basis.rank, settings.seed, settings.threads))
    targets = basis.take(meaning[paired])
    with Workers(1):
        evidence = np.log(totals[kept][paired])
        mapping, scores = best_mapping(vectors[paired], unit(targets), evidence, settings.seed)
        directions = unit(vectors[lacking] @ mapping)
    # Words with no translation are rare, and so take the length of a rare word's vector.
    mapped = spread(kept[lacking], np.quantile(np.linalg.norm(targets, axis=1), 0.25) * directions)
    return glossary.changed({"vectors.words_basis": mapped}), scores


def _weights(
    glossary: EntityStore, kept: np.ndarray, shards: Sequence[Shard], held: float, work: Workspace
) -> sparse.csr_array:
    """PPMI among the kept words, from as bounded a sample of their counts as the store's own spaces take."""
    shared, sums, words = work.share(glossary, "lexicon.words"), RunningSum(work.folder), np.arange(len(kept))
    for matrix in work.map("contexts", _count, ((s, work.folder, shared, kept) for s in shards), len(shards)):
        sums.add(matrix)
    counted = glossary.changed({"counts.words": sums.added_to(Counts.empty())})
    blocks = [
        restricted(block, words) for block in sampled_blocks(counted, ("words",), words, work.settings.seed)
    ]
    work.expect(0, 0, held + _BYTES_A_CELL * sum(block.nnz for block in blocks))
    shares = ppmi.column_shares(*blocks)
    return sparse.vstack([ppmi.ppmi(blocks.pop(0), shares) for _ in range(len(blocks))], format="csr")


def _count(shard: Shard, folder: Path, shared: Path, kept: np.ndarray) -> sparse.csr_array:
    tokens = tokenize([document.text for document in shard.documents(folder)])
    word = open_shared(shared).lexicon("words").find(tokens.key)
    counted = np.isin(word, kept)
    word = kept.searchsorted(word[counted])
    position, neighbor, _ = neighbors_in_group(word, tokens.owners()[counted], _WINDOW)
    return tally(word[position], neighbor, (len(kept), len(kept)))
