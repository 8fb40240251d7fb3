"""Learn the ranker's weights from documents that the store's counts and vectors have not seen."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import UNSET, structs

from kgemb.corpus import Document
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.finding import parser_of
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.ranker import Ranker
from kgemb.linker.rounds import LENGTHS, Parse, featurize, length_class, name_features
from kgemb.linker.training import BATCH, RATE, Examples, fit_ranker
from kgemb.pipeline.counting import Labels
from kgemb.pipeline.parsing import cached_parse
from kgemb.pipeline.views import restyle
from kgemb.pipeline.workspace import Workspace, open_shared

_SCREEN_EPOCHS, _EPOCHS, _LEAST_STEPS, _MOST_EPOCHS = 3, 5, 300, 20
# From this many examples on, probabilities are good enough to save work by.
_CALIBRATED_FROM = 5000
# So many examples stay in the store, as numbers, so that later training does not unlearn them.
_REHEARSED = 25_000
# NIL labels are no links, so the links that are held out do not bound the examples.
_MOST_MENTIONS = 300_000
# A corpus with fewer links is small. It holds out a larger share, up to this one.
_SMALL_CORPUS, _LARGEST_SHARE = 80_000, 0.4
# Its few steps must be long ones. The network is held firmly, so that the linear weights learn first.
_SMALL_RATE, _SMALL_PULL = 0.03, (5, 25)
# So many new examples earn full steps in `train`, however many old ones stand beside them.
_FULL_STEPS_FROM = 1000


def held_out_share(share: float, links: int) -> float:
    """`share`, raised for a small corpus so that it leaves the ranker enough to learn from."""
    return max(share, min(share * _SMALL_CORPUS / max(links, 1), _LARGEST_SHARE))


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
    mentions = sum(len(document.mentions or ()) for document in documents)
    stride = mentions // max(_MOST_MENTIONS, 2 * work.settings.linker.held_out_links) + 1
    shared = work.share(store, "")
    batches = list(_batches_by_language(open_shared(shared), documents[::stride]))
    tasks = (
        (shared, batch, work.folder, (work.settings.seed, screen, number) if restyled else None, screen)
        for number, batch in enumerate(batches)
    )
    examples, misses = zip(*work.map("examples", _examples, tasks, len(batches)), strict=True)
    return Examples.join(list(examples)), np.sum(misses, axis=0)


def _batches_by_language(store: EntityStore, documents: Sequence[Document]) -> Iterator[list[Document]]:
    groups: dict[str, list[Document]] = {}
    for document in documents:
        groups.setdefault(in_language(store, document.lang).facts["lang"], []).append(document)
    return (batch for group in groups.values() for batch in in_batches(group))


def _examples(
    shared: Path, documents: list[Document], folder: Path, seed: tuple[int, ...] | None, screen: bool
) -> tuple[Examples, np.ndarray]:
    store = open_shared(shared)
    if seed is not None:
        # Loose sentences may leave nothing of a few short documents.
        documents = restyle(store, documents, np.random.default_rng(seed)) or documents
    linker = Linker(store)
    with linker.one_thread():
        batch, _ = linker.prepare(documents)
        if screen:
            features = name_features(batch)
        else:
            ranking = featurize(batch, _parse_for(batch, store, folder))
            features = ranking.features[ranking.open]
    (gold, has_label), pairs = gold_rows(batch), batch.pairs
    clusters = np.flatnonzero(has_label)
    examples = Examples(features.astype(np.float16), pairs.offsets, pairs.entity == gold[pairs.cluster])
    missed = clusters[~examples.answered()[clusters]]
    misses = [
        np.bincount(length_class(batch)[missed], weights, LENGTHS) for weights in (None, gold[missed] < 0)
    ]
    return examples.of(clusters[pairs.sizes[clusters] > 0]), np.array(misses)


def _parse_for(batch: CandidateBatch, home: EntityStore, folder: Path) -> Parse:
    if (parser := parser_of(batch.store)) is None:
        return None
    return partial(cached_parse, parser, folder=folder) if batch.store is home else batch.text.parse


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
    small, seed = store.array("entities.links").sum() < _SMALL_CORPUS, work.settings.seed
    fit = partial(fit_ranker, seed=seed, threads=work.settings.threads)
    if small:
        fit = partial(fit, pull=_SMALL_PULL, rate=_SMALL_RATE)
    examples, (missed, absent) = collect_examples(store, documents, work, restyled=True, screen=True)
    calibrated = examples.size >= _CALIBRATED_FROM
    if small:
        examples = _eked_out(examples, collect_examples(store, documents, work, False, screen=True)[0])
    screen = fit(Ranker.default(seed, screen=True), examples, epochs_for(examples, _SCREEN_EPOCHS))
    store = store.changed(
        {"screen": screen, "nil.absent": ((absent + 5) / (missed + 5)).astype(np.float32)},
        calibrated=calibrated,
    )
    examples, _ = collect_examples(store, documents, work, restyled=True)
    if small:
        examples = _eked_out(examples, collect_examples(store, documents, work, restyled=False)[0])
    ranker = fit(Ranker.default(seed), examples, epochs_for(examples, _EPOCHS))
    return store.changed({"ranker": ranker, "rehearsal": rehearsal(examples)})


def _eked_out(restyled: Examples, as_written: Examples) -> Examples:
    """A small corpus's examples in both forms, since the styles of a few documents are a poor sample.

    Those with a right candidate count twice. Most names are new to a small store, and more so before it has
    counted the held-out documents, so the ranker would otherwise answer NIL to many that it knows.
    """
    both = Examples.join([restyled, as_written])
    return both.of(np.append(np.arange(both.size), np.flatnonzero(both.answered())))


def with_adapted_ranker(store: EntityStore, documents: Sequence[Document], work: Workspace) -> EntityStore:
    """Tune the ranker on new documents, together with the examples that the store remembers."""
    new, _ = collect_examples(store, documents, work, restyled=False)
    remembered, settings = store.arrays("rehearsal"), work.settings
    examples = Examples.join([new, Examples(**remembered)]) if remembered else new
    # Full steps for a few new examples would only overfit the remembered ones.
    rate = RATE * min(new.size / min(examples.size or 1, _FULL_STEPS_FROM), 1)
    epochs = epochs_for(examples, 1) // 2 + 1
    ranker = fit_ranker(Ranker.of(store), examples, epochs, settings.seed, settings.threads, rate=rate)
    return store.changed({"ranker": ranker, "rehearsal": rehearsal(examples)})


def rehearsal(examples: Examples, most: int = _REHEARSED) -> Examples:
    return examples.of(np.linspace(0, examples.size, min(examples.size, most), False, dtype=int))


def epochs_for(examples: Examples, least: int) -> int:
    """Few examples need more passes to make enough steps."""
    return int(np.clip(BATCH * _LEAST_STEPS / max(examples.size, 1), least, _MOST_EPOCHS))
