"""Learn word vectors from a foreign corpus, and map them into the store's word space by the dictionary."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import Words, meanings
from kgemb.factorize import ppmi
from kgemb.factorize.mapping import best_mapping
from kgemb.features.cooccurrence import neighbors_in_group, tally
from kgemb.features.tokens import tokenize
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.spaces.basis import restricted, spread, strongest
from kgemb.pipeline.sums import RunningSum
from kgemb.pipeline.workspace import Workspace, open_shared

_MOST_WORDS, _LEAST_COUNT, _WINDOW, _LEAST_PAIRS = 50_000, 5, 5, 20


def with_mapped_vectors(
    glossary: EntityStore, store: EntityStore, shards: Sequence[Shard], work: Workspace
) -> tuple[EntityStore, dict[str, float] | None]:
    """Vectors for the corpus's words that have no translation, and how well each way of mapping did."""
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
    shared, counts, settings = work.share(glossary, "lexicon.words"), RunningSum(), work.settings
    for matrix in work.map("contexts", _count, ((s, work.folder, shared, kept) for s in shards), len(shards)):
        counts.add(matrix)
    matrix = restricted(counts.total(), np.arange(len(kept)))
    weights = ppmi.ppmi(matrix, ppmi.column_shares(matrix))
    vectors = unit(weights @ ppmi.column_vectors(weights, basis.rank, settings.seed, settings.threads))
    targets = basis.take(meaning[paired])
    mapping, scores = best_mapping(
        vectors[paired], unit(targets), np.log(totals[kept][paired]), settings.seed
    )
    # Words with no translation are rare, and so take the length of a rare word's vector.
    length = np.quantile(np.linalg.norm(targets, axis=1), 0.25)
    mapped = spread(kept[lacking], length * unit(vectors[lacking] @ mapping))
    return glossary.changed({"vectors.words_basis": mapped}), scores


def _count(shard: Shard, folder: Path, shared: Path, kept: np.ndarray) -> sparse.csr_array:
    tokens = tokenize([document.text for document in shard.documents(folder)])
    word = open_shared(shared).lexicon("words").find(tokens.key)
    counted = np.isin(word, kept)
    word = kept.searchsorted(word[counted])
    position, neighbor, _ = neighbors_in_group(word, tokens.owners()[counted], _WINDOW)
    return tally(word[position], neighbor, (len(kept), len(kept)))
