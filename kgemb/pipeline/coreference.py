"""Learn the coreference scorer from grouped mentions, and use it if it beats the rules."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec import structs

from kgemb.corpus import Document, Mention, read_documents
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.evaluate.clusters import ClusterTally
from kgemb.features.spans import Spans
from kgemb.features.tokens import tokenize
from kgemb.linker.coreference import mentions, rules, scorer
from kgemb.linker.coreference.senses import describer
from kgemb.linker.ranker import Ranker
from kgemb.linker.text import Text
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.build import as_sources
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spills import Spills
from kgemb.pipeline.update import Store, rewrite
from kgemb.pipeline.workspace import Workspace, workspace

# Reading stops at either.
_MOST_MENTIONS, _MOST_CHARS = 80_000, 20_000_000
_MEASURED, _THINNED, _EPOCHS = 8, 2, 4
# Few examples need more passes to make enough steps.
_LEAST_SEEN, _MOST_EPOCHS = 80_000, 200


def train_coreference(
    store: Store, corpus: Any, *, threads: int | None = None, memory: str | int | None = None
) -> EntityStore:
    """Mentions of one document belong together if they have the same `cluster`, or else the same `entity`."""
    documents = list(_grouped(read_documents(as_sources(corpus))))
    if len(documents) < 2:
        raise KgembError(
            f"{len(documents)} document(s) have two mentions with the same `cluster` or `entity`. "
            "Coreference is learned from at least two such documents."
        )
    teaching, measuring = [d for n, d in enumerate(documents) if n % _MEASURED], documents[::_MEASURED]

    def change(old: EntityStore, settings: Settings) -> EntityStore:
        with workspace(settings, False) as work:
            new = old.changed({"coreference": _learned(old, teaching, work)})
            work.memory.review("coreference")
        by_rules, by_scorer = _b_cubed(new, measuring)
        new.facts["coreference"] = {"rules": by_rules, "learned": by_scorer, "in_use": by_scorer > by_rules}
        return new

    return rewrite(store, change, threads, memory)


def _learned(store: EntityStore, documents: list[Document], work: Workspace) -> Ranker:
    seed, spills = work.settings.seed, Spills(work.folder)
    rng = np.random.default_rng(seed)
    for document in chain(documents, (_thinned(d, rng) for _ in range(_THINNED) for d in documents)):
        features, offsets, correct = _examples(store, document)
        spills.append({"features": features, "sizes": np.diff(offsets), "correct": correct})
    arrays = spills.finish()
    examples = Examples(arrays["features"], np.append(0, arrays["sizes"].cumsum()), arrays["correct"])
    start = Ranker.default(seed, screen=True)
    start = start._replace(linear=np.zeros_like(start.linear))
    epochs = int(np.clip(_LEAST_SEEN / max(examples.size, 1), _EPOCHS, _MOST_EPOCHS))
    return fit_ranker(start, examples, epochs, seed, work.settings.threads)


def _grouped(documents: Iterable[Document]) -> Iterator[Document]:
    """With just their labelled mentions, in reading order, each with a `cluster`."""
    count = chars = 0
    for document in documents:
        labelled = [
            Mention(m.start, m.end, cluster=g)
            for m in document.mentions or ()
            if (g := m.cluster or m.entity)
        ]
        if len({mention.cluster for mention in labelled}) < len(labelled):
            yield Document(
                document.text, lang=document.lang, mentions=sorted(labelled, key=lambda m: (m.start, m.end))
            )
            count, chars = count + len(labelled), chars + len(document.text)
        if count > _MOST_MENTIONS or chars > _MOST_CHARS:
            return


def _thinned(document: Document, rng: np.random.Generator) -> Document:
    """With only some of its entities. Users mark those that matter, which are mostly those that recur."""
    given = document.mentions or []
    names, sizes = np.unique([str(mention.cluster) for mention in given], return_counts=True)
    kept = set(names[rng.random(len(names)) < rng.uniform(0.2, 0.9) * np.minimum(sizes / 5, 1) ** 1.3])
    return structs.replace(
        document, mentions=[mention for mention in given if mention.cluster in kept] or given
    )


def _read(store: EntityStore, document: Document) -> tuple[Text, mentions.Mentions, np.ndarray, np.ndarray]:
    text = Text(in_language(store, document.lang), [document])
    spans = Spans.given([document], text.tokens)
    described = mentions.describe(text, spans, tokenize(spans.texts([document])), [None] * spans.size)
    return text, described, *rules.group(described, describer(text.store, described.surface))


def _examples(store: EntityStore, document: Document) -> Examples:
    text, described, by_rules, _ = _read(store, document)
    this, other = scorer.candidates(described, by_rules)
    gold = np.array([mention.cluster for mention in document.mentions or ()])
    # Any earlier mention of the entity will do, but the nearer ones explain it better.
    right = (gold[this] == gold[other]) / np.sqrt(this - other)
    right /= np.maximum(np.bincount(this, right)[this], 1e-9)
    features = scorer.features(text, described, by_rules, this, other).astype(np.float16)
    return Examples(
        features, np.append(np.unique(this, return_index=True)[1], len(this)), right.astype(np.float32)
    )


def _b_cubed(store: EntityStore, documents: Sequence[Document]) -> list[float]:
    """Of the rules, and of the scorer."""
    tallies = ClusterTally(), ClusterTally()
    for number, document in enumerate(documents):
        text, described, by_rules, heads = _read(store, document)
        gold = dict(enumerate((number, mention.cluster) for mention in document.mentions or ()))
        for tally, chosen in zip(
            tallies, (by_rules, scorer.group(text, described, by_rules, heads)[0]), strict=True
        ):
            tally.add(gold, dict(enumerate((number, cluster) for cluster in chosen.tolist())))
    return [round(scores.b_cubed.f1 or 0, 4) for tally in tallies if (scores := tally.scores())]
