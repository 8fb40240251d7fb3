"""Count a corpus into a store. Each pass is a function of one shard, and a merge in shard order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from kgemb.corpus import Document, Entity, Redirect, resolve_redirects
from kgemb.entity_store import names
from kgemb.entity_store.names import NameUses, added
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.features.cooccurrence import nearby, neighbors_in_group
from kgemb.features.tokens import tokenize
from kgemb.pipeline import catalogue
from kgemb.pipeline.evidence import SHARED_PARTS, gather_evidence
from kgemb.pipeline.facts import Facts, with_facts
from kgemb.pipeline.name_sums import RunningUses
from kgemb.pipeline.settings import Features
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.sums import Cells, RunningSum
from kgemb.pipeline.workspace import Workspace, open_shared

_PAGE_WORDS = 300


class Knowledge(NamedTuple):
    """What is given beside the text."""

    entities: Sequence[Entity] = ()
    facts: Facts = Facts.of(())
    redirects: Sequence[Redirect] = ()


class Labels:
    """Turns the ids that documents use into rows, through the redirects."""

    def __init__(self, redirects: Sequence[Redirect]) -> None:
        self.targets = resolve_redirects(redirects)

    def resolve(self, label: str) -> str | None:
        return self.targets.get(label, label)

    def rows(self, store: EntityStore, labels: Iterable[str]) -> dict[str, int]:
        labels = list(labels)
        return dict(
            zip(labels, store.entities.rows([self.resolve(x) or "" for x in labels]).tolist(), strict=True)
        )


def labels_in(documents: Iterable[Document]) -> Counter[str]:
    labels: Counter[Any] = Counter()
    for document in documents:
        labels.update([document.entity, *[mention.entity for mention in document.mentions or ()]])
    del labels[None], labels[UNSET]
    return labels


def rows_by_shard(
    store: EntityStore, shards: Sequence[Shard], labels: Labels, work: Workspace
) -> Iterator[dict[str, int]]:
    """The rows of each shard's labels. They are read again each time, since to hold them all takes memory."""
    listed = work.executor.map(_labels_of, ((shard, work.folder) for shard in shards))
    return (labels.rows(store, some) for some in listed)


def _labels_of(shard: Shard, folder: Path) -> list[str]:
    return list(labels_in(shard.documents(folder)))


def with_corpus(
    store: EntityStore, shards: Sequence[Shard], knowledge: Knowledge, work: Workspace
) -> EntityStore:
    """The store with these documents, entities and facts counted in. Patterns are a later pass."""
    labels, words, links = Labels(knowledge.redirects), WordCounts.empty(), Counter[str]()
    tasks = ((shard, work.folder) for shard in shards)
    for more_labels, more_words in work.map("words", _survey, tasks, len(shards), resumable=True):
        words.update(more_words)
        for label, count in more_labels.items():
            if (entity := labels.resolve(label)) is not None:
                links[entity] += count
    knowledge = knowledge._replace(facts=knowledge.facts.resolved(labels.resolve, work.folder))
    entities = _entities(store, knowledge, labels, links)
    work.expect(len(store) + len(entities), links.total())
    store = store.changed({}, words_labelled=store.facts.get("words_labelled", 0) + words.total.total())
    words.update(catalogue.table_words(entities))
    store = with_words(store, words)
    del words, links
    if entities:
        store = catalogue.with_entities(store, entities)
    del entities
    store = with_facts(store, knowledge.facts, work.folder)
    if not shards:
        return store
    store, uses = with_contexts(store, shards, rows_by_shard(store, shards, labels, work), work)
    return with_occurrences(names.with_names(store, uses), shards, work)


def with_contexts(
    store: EntityStore, shards: Sequence[Shard], rows: Iterable[dict[str, int]], work: Workspace
) -> tuple[EntityStore, NameUses]:
    """Count what stands around the mentions, and give their names. `rows` numbers each shard's labels."""
    shared, features = work.share(store, *SHARED_PARTS), work.settings.features
    tasks = ((s, work.folder, shared, r, features) for s, r in zip(shards, rows, strict=True))
    sums, uses = {name: RunningSum(work.folder) for name in ("words", "pages", "graph")}, RunningUses()
    for more_uses, matrices in work.map("contexts", _count, tasks, len(shards), resumable=True):
        uses.add(more_uses)
        for name, cells in matrices.items():
            sums[name].add_cells(cells, len(store))
    counts = {f"counts.{name}": sums[name].added_to(store.counts(name)) for name in sums}
    joined = uses.joined()
    return store.changed(
        counts | {"entities.uses": added(store.array("entities.uses"), joined.entity, joined.weight)}
    ), joined


def _entities(store: EntityStore, knowledge: Knowledge, labels: Labels, links: Counter[str]) -> list[Entity]:
    """The records to enter, best known first, which is the order that the fuzzy index relies on."""
    records: dict[str, Entity] = {}
    for entity in knowledge.entities:
        records[entity.id] = catalogue.updated(records.get(entity.id, Entity(entity.id)), entity)
    named = [x for x in dict.fromkeys([*links, *knowledge.facts.ids]) if x not in records]
    records |= {x: Entity(x) for x, row in zip(named, store.entities.rows(named), strict=True) if row < 0}
    for source, target in labels.targets.items():
        if target in records or (target is not None and len(store) and target in store):
            record = records.setdefault(target, Entity(target))
            old = record.aliases or (store.entity(target).aliases if len(store) and target in store else [])
            record.aliases = old if source in old else [*old, source]
    return sorted(records.values(), key=lambda entity: -(links[entity.id] + (entity.popularity or 0)))


def _survey(shard: Shard, folder: Path) -> tuple[Counter[str], WordCounts]:
    documents = shard.documents(folder)
    return labels_in(documents), WordCounts.of(tokenize([document.text for document in documents]))


def _count(
    shard: Shard, folder: Path, shared: Path, rows: dict[str, int], features: Features
) -> tuple[NameUses, dict[str, Cells]]:
    documents, store = shard.documents(folder), open_shared(shared)
    evidence = gather_evidence(store, documents, rows)
    tokens, words, subject, spans, entity, links = evidence
    low, high = tokens.offsets[:-1], tokens.offsets[1:]
    mention, word, _ = nearby(
        words.word, low[spans.document], spans.first, spans.stop, high[spans.document], features.word_window
    )
    pages = np.flatnonzero(subject >= 0)
    page, page_word, _ = nearby(words.word, low[pages], low[pages], low[pages], high[pages], _PAGE_WORDS)
    link, neighbor, _ = neighbors_in_group(entity[:links], spans.document[:links], features.entity_window)
    about = subject[spans.document[:links]]
    pairs = np.hstack([[entity[link], neighbor], [about, entity[:links]], [entity[:links], about]])
    pairs = pairs[:, (pairs.min(axis=0) >= 0) & (pairs[0] != pairs[1])]
    return evidence.name_uses(documents, store.facts["lang"]), {
        "words": Cells.counted(entity[mention], word),
        "pages": Cells.counted(subject[pages][page], page_word),
        "graph": Cells.counted(pairs[0], pairs[1]),
    }


def with_occurrences(store: EntityStore, shards: Sequence[Shard], work: Workspace) -> EntityStore:
    shared = work.share(store, "lexicon.names", "names.lengths", "names.reach")
    occurrences = np.zeros(store.lexicon("names").size)
    tasks = ((shard, work.folder, shared) for shard in shards)
    for rows, counts in work.map("names", _occurrences, tasks, len(shards), resumable=True):
        occurrences[rows] += counts
    everything = np.arange(len(occurrences))
    return store.changed(
        {"names.occurrences": added(store.array("names.occurrences"), everything, occurrences)}
    )


def _occurrences(shard: Shard, folder: Path, shared: Path) -> tuple[np.ndarray, np.ndarray]:
    # A text with no `mentions` key was never annotated, so its names do not count as left unlinked.
    texts = [document.text for document in shard.documents(folder) if document.mentions is not None]
    found = names.match_names(open_shared(shared), tokenize(texts))
    return np.unique(np.append(found.name, found.form[found.form >= 0]), return_counts=True)
