"""Learn the ranker's weights from documents that the store's counts and vectors have not seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import UNSET, structs

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.ranker import Ranker
from kgemb.linker.rounds import LENGTHS, featurize, length_class, name_features
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.counting import Labels
from kgemb.pipeline.parsing import cached_parse
from kgemb.pipeline.views import restyle
from kgemb.pipeline.workspace import Workspace, open_shared

_EPOCHS, _LEAST_STEPS, _MOST_EPOCHS = 5, 300, 20
# From this many examples on, probabilities are good enough to save work by.
_CALIBRATED_FROM = 5000
# So many examples stay in the store, as numbers, so that later training does not unlearn them.
_REHEARSED = 25_000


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
    store: EntityStore, documents: Sequence[Document], work: Workspace, restyled: bool, screen: bool = False
) -> tuple[Examples, np.ndarray]:
    """The features of the labelled clusters: all for the screen, or else those that it leaves open.

    Also, by length of name, how many had no right candidate, and how many of those the store lacks.
    """
    shared, batches = work.share(store, ""), list(in_batches(documents))
    tasks = (
        (shared, batch, work.folder, (work.settings.seed, screen, number) if restyled else None, screen)
        for number, batch in enumerate(batches)
    )
    examples, misses = zip(*work.map("examples", _examples, tasks, len(batches)), strict=True)
    return Examples.join(list(examples)), np.sum(misses, axis=0)


def _examples(
    shared: Path, documents: list[Document], folder: Path, seed: tuple[int, ...] | None, screen: bool
) -> tuple[Examples, np.ndarray]:
    store = open_shared(shared)
    if seed is not None:
        documents = restyle(store, documents, np.random.default_rng(seed))
    linker, parser = Linker(store), store.facts["parsers"][store.facts["lang"]]
    with linker.one_thread():
        batch, _ = linker.prepare(documents)
        if screen:
            features = name_features(batch)
        else:
            ranking = featurize(
                batch, None if parser is None else lambda texts: cached_parse(parser, texts, folder)
            )
            features = ranking.features[ranking.open]
    (gold, has_label), pairs = gold_rows(batch), batch.pairs
    clusters = np.flatnonzero(has_label)
    examples = Examples(features.astype(np.float16), pairs.offsets, pairs.entity == gold[pairs.cluster])
    missed = clusters[pairs.sum(examples.correct)[clusters] == 0]
    misses = [
        np.bincount(length_class(batch)[missed], weights, LENGTHS) for weights in (None, gold[missed] < 0)
    ]
    return examples.of(clusters[pairs.sizes[clusters] > 0]), np.array(misses)


def gold_rows(batch: CandidateBatch) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's entity by its first label, or -1 if the store lacks it, and whether it has a label."""
    labels = [mention.entity for document in batch.text.documents for mention in document.mentions or ()]
    given = np.flatnonzero([label is not UNSET for label in labels])
    clusters, first = np.unique(batch.clusters.of_mention[batch.asked_mentions[given]], return_index=True)
    gold, has_label = np.full(batch.size, -1), np.zeros(batch.size, bool)
    gold[clusters], has_label[clusters] = (
        batch.store.entities.rows([labels[n] or "" for n in given[first]]),
        True,
    )
    return gold, has_label


def with_ranker(store: EntityStore, documents: Sequence[Document], work: Workspace) -> EntityStore:
    """Learn the screen, and then the ranker on what the screen lets through."""
    if not documents or not len(store):
        return store
    seed, threads = work.settings.seed, work.settings.threads
    examples, (missed, absent) = collect_examples(store, documents, work, restyled=True, screen=True)
    screen = fit_ranker(Ranker.default(seed, screen=True), examples, epochs_for(examples, 3), seed, threads)
    store = store.changed(
        {"screen": screen, "nil.absent": ((absent + 5) / (missed + 5)).astype(np.float32)},
        calibrated=examples.size >= _CALIBRATED_FROM,
    )
    examples, _ = collect_examples(store, documents, work, restyled=True)
    ranker = fit_ranker(Ranker.default(seed), examples, epochs_for(examples, _EPOCHS), seed, threads)
    return store.changed({"ranker": ranker, "rehearsal": rehearsal(examples)})


def rehearsal(examples: Examples, most: int = _REHEARSED) -> Examples:
    return examples.of(np.linspace(0, examples.size, min(examples.size, most), False, dtype=int))


def epochs_for(examples: Examples, least: int) -> int:
    """Few examples need more passes to make enough steps."""
    return int(np.clip(256 * _LEAST_STEPS / max(examples.size, 1), least, _MOST_EPOCHS))
