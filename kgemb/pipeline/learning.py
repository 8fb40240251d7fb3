"""Learn the ranker's weights from documents that the store's counts and vectors have not seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import UNSET, structs

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.ranker import Ranker
from kgemb.linker.rounds import rank_batch
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.counting import Labels
from kgemb.pipeline.parsing import cached_parse
from kgemb.pipeline.views import restyle
from kgemb.pipeline.workspace import Workspace, open_shared

# The first, rough ranker only has to give the later rounds sensible beliefs to look at.
_ROUGH_SHARE, _ROUGH_EPOCHS, _EPOCHS = 0.2, 6, 6
_LEAST_STEPS, _MOST_EPOCHS = 300, 20
# So many examples stay in the store, as numbers, so that later training does not unlearn them.
_REHEARSED = 12_000
# More is parsed than at link time, so that the syntax signal has enough examples.
_SURE_IN_TRAINING = 0.97


def labelled(documents: Sequence[Document], labels: Labels) -> list[Document]:
    """The documents that have labels, with redirects followed and unlabelled mentions left out."""
    resolved = []
    for document in documents:
        mentions = [
            structs.replace(m, entity=m.entity and labels.resolve(m.entity))
            for m in document.mentions or ()
            if m.entity is not UNSET and (m.entity is None or labels.resolve(m.entity))
        ]
        if mentions:
            resolved.append(structs.replace(document, mentions=mentions))
    return resolved


def collect_examples(
    store: EntityStore, documents: Sequence[Document], work: Workspace, restyled: bool
) -> Examples:
    """The features of every labelled cluster, as the store's present ranker brings them to the last round."""
    shared, batches = work.share(store, ""), list(in_batches(documents))
    tasks = (
        (shared, batch, work.folder, (work.settings.seed, n) if restyled else None)
        for n, batch in enumerate(batches)
    )
    return Examples.join(list(work.map("examples", _examples, tasks, len(batches))))


def _examples(
    shared: Path, documents: list[Document], folder: Path, seed: tuple[int, int] | None
) -> Examples:
    store = open_shared(shared)
    if seed is not None:
        documents = restyle(store, documents, np.random.default_rng(seed))
    linker, parser = Linker(store), store.facts["parsers"][store.facts["lang"]]
    with linker.one_thread():
        batch, _ = linker.prepare(documents)
        parse = None if parser is None else lambda texts: cached_parse(parser, texts, folder)
        ranking = rank_batch(batch, Ranker.of(store), parse, _SURE_IN_TRAINING)
    rows = store.entities.rows([m.entity or "" for document in documents for m in document.mentions or ()])
    clusters, first = np.unique(batch.clusters.of_mention[batch.asked_mentions], return_index=True)
    gold = np.full(batch.size, -1)
    gold[clusters] = rows[first]
    pairs = batch.pairs
    examples = Examples(
        ranking.features.astype(np.float16), pairs.offsets, pairs.entity == gold[pairs.cluster]
    )
    return examples.of(clusters[np.diff(pairs.offsets)[clusters] > 0])


def with_ranker(store: EntityStore, documents: Sequence[Document], work: Workspace) -> EntityStore:
    if not documents:
        return store
    settings, default = work.settings, Ranker.default(work.settings.seed)
    ranker, rough = default, documents[:: round(1 / _ROUGH_SHARE)]
    for chosen, epochs in ((rough, _ROUGH_EPOCHS), (documents, _EPOCHS)):
        examples = collect_examples(store.changed({"ranker": ranker}), chosen, work, restyled=True)
        ranker = fit_ranker(default, examples, epochs_for(examples, epochs), settings.seed, settings.threads)
    rehearsal = examples.of(np.arange(0, examples.size, -(-examples.size // _REHEARSED) or 1))
    return store.changed({"ranker": ranker, "rehearsal": rehearsal})


def epochs_for(examples: Examples, least: int) -> int:
    """Few examples need more passes to make enough steps."""
    return int(np.clip(256 * _LEAST_STEPS / max(examples.size, 1), least, _MOST_EPOCHS))
