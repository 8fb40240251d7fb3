"""Rewrite held-out documents the ways that people write, so that the ranker meets more than one style.

A wiki links a name once and in full. News repeats it and shortens it, and a message is one sentence.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store import spellings
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import KINDS, TITLE
from kgemb.entity_store.store import EntityStore
from kgemb.features.sentences import sentence_starts
from kgemb.features.spans import count_in, is_pronoun, like_full_name, may_name
from kgemb.features.tokens import span_keys
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import Evidence, gather_evidence

AS_WRITTEN, AS_NEWS = 0.5, 0.3
SHORTENED, MISSPELT, SHOUTED, LOWERED = 0.5, 0.015, 0.015, 0.08
# Outside a wiki, text dwells on better-known things: how often the others' mentions are kept.
OBSCURE, UNKNOWN, PHRASES_IN_NEWS = 0.35, 0.15, 0.15


class Use(NamedTuple):
    """A labelled mention, or a later one that a label was carried to."""

    mention: Mention
    name: str  # As written, or cut short.
    named: bool
    carried: bool
    kept: bool  # By a style that mentions fewer obscure things than a wiki does.


class Page(NamedTuple):
    document: Document
    uses: list[Use]
    origins: list[int]  # Of its sentences.

    def sentences(self) -> list[tuple[int, int, list[Use]]]:
        """The start, the end and the uses of each."""
        ends = [*self.origins[1:], len(self.document.text)]
        bounds = np.searchsorted([use.mention.start for use in self.uses], [*self.origins, ends[-1]])
        return [
            (
                start,
                end,
                [use for use in self.uses[bounds[index] : bounds[index + 1]] if use.mention.end <= end],
            )
            for index, (start, end) in enumerate(zip(self.origins, ends, strict=False))
        ]


def restyle(store: EntityStore, documents: Sequence[Document], rng: np.random.Generator) -> list[Document]:
    """Each document as written, as news, or as loose sentences. Mentions all carry their labels."""
    restyled = []
    for page in read_pages(store, documents, rng):
        style, document = rng.random(), page.document
        uses = [use for use in page.uses if use.kept]
        if style < AS_WRITTEN or document.trees:
            restyled.append(document)
        elif style < AS_WRITTEN + AS_NEWS:
            uses = [use for use in uses if use.named or rng.random() < PHRASES_IN_NEWS]
            restyled.append(_reworded(document.text, uses, 0, len(document.text), rng))
        else:
            restyled += _loose_sentences(page._replace(uses=uses), rng)
    return restyled


def on_their_pages(
    store: EntityStore, documents: Sequence[Document], rng: np.random.Generator
) -> list[Document]:
    """Loose sentences of pages, each with its page's entity as the focus."""
    sentences = []
    for page in read_pages(
        store, [document for document in documents if document.entity and document.entity in store], rng
    ):
        known = store.entities.rows([str(use.mention.entity) for use in page.uses]) >= 0
        uses = [
            use for use, flag in zip(page.uses, known, strict=True) if use.kept or (flag and not use.carried)
        ]
        for sentence in _loose_sentences(page._replace(uses=uses), rng):
            sentence.focus = page.document.entity
            sentences.append(sentence)
    return sentences


def read_pages(store: EntityStore, documents: Sequence[Document], rng: np.random.Generator) -> list[Page]:
    if not documents:
        return []
    ids = list(labels_in(documents))
    evidence = gather_evidence(store, documents, {entity: number for number, entity in enumerate(ids)})
    tokens, _, _, spans, entity, links = evidence
    rows = store.entities.rows(ids)
    named = (count_in(may_name(tokens), spans.first, spans.stop) > 0) & ~is_pronoun(
        tokens, spans.first, spans.stop, store.facts["lang"]
    )
    fame = np.minimum(np.log1p(spellings.popularity(store, rows)) / 5, 1)
    kept = (rng.random(len(ids)) < np.where(rows < 0, UNKNOWN, OBSCURE + (1 - OBSCURE) * fame))[entity]
    kept &= ~_wiki_habits(store, evidence, rows[entity], named)
    kept &= named | (np.arange(spans.size) < links)
    names = _short_names(
        store, documents, evidence, rows[entity], named & (rng.random(len(ids)) < SHORTENED)[entity], rng
    )
    order = np.lexsort((spans.start, spans.document))
    by_document = np.split(order, np.searchsorted(spans.document[order], np.arange(1, len(documents))))
    starts = sentence_starts(tokens)
    sentences = np.split(tokens.start[starts], np.searchsorted(starts, tokens.offsets[1:-1]))
    mentions = map(Mention, spans.start.tolist(), spans.end.tolist(), [ids[number] for number in entity])
    uses = list(
        map(Use, mentions, names, named.tolist(), (np.arange(spans.size) >= links).tolist(), kept.tolist())
    )
    return [
        Page(document, [uses[index] for index in own], origins.tolist())
        for document, own, origins in zip(documents, by_document, sentences, strict=True)
    ]


def _wiki_habits(store: EntityStore, evidence: Evidence, rows: np.ndarray, named: np.ndarray) -> np.ndarray:
    """Links that only a wiki's editor would make.

    One goes to a bare title that a better-known entity also goes by, as any name typed between brackets
    does. Another leads from a plain word to further reading, as from "economy" to "Economy of India".
    """
    spans, links = evidence.spans, store.array("entities.links")
    cells = store.counts("names").cells(
        store.lexicon("names").find(span_keys(evidence.tokens, spans.first, spans.stop)[0])
    )
    entity, kind = np.divmod(cells.indices, KINDS)
    titled = np.bincount(cells.row, (entity == rows[cells.row]) & (kind == TITLE), spans.size) > 0
    outshone = (
        np.bincount(
            cells.row, values_at(links, entity) > 2 * values_at(links, rows)[cells.row] + 1, spans.size
        )
        > 0
    )
    own = cells.sums(cells.data * (entity == rows[cells.row]))
    called = cells.sums((entity == rows[cells.row]) & (kind >= TITLE)) > 0
    further_reading = ~named & ~called & (own < 0.2 * cells.sums())
    return further_reading | (titled & outshone & (store.counts("profiles").total(rows) == 0))


def _short_names(
    store: EntityStore,
    documents: Sequence[Document],
    evidence: Evidence,
    rows: np.ndarray,
    wanted: np.ndarray,
    rng: np.random.Generator,
) -> list[str]:
    """Each mention's text. A `wanted` one is cut to a surname, or a part or acronym that it has gone by."""
    tokens, spans = evidence.tokens, evidence.spans
    names, long = spans.texts(documents), np.flatnonzero(wanted & (spans.stop - spans.first > 1))
    first, stop = spans.first[long], spans.stop[long]
    cuts = [(stop - 1, stop), (first, first + 1), (first, stop - 1), (first + 1, stop)]
    keys = [*(span_keys(tokens, *cut)[1] for cut in cuts), spellings.acronym_keys(tokens, first, stop)[0]]
    cells = store.counts("names").cells(store.lexicon("names").find(np.concatenate(keys)))
    attested = np.zeros((len(keys), len(long)), bool)
    attested.flat[cells.row[cells.indices // KINDS == np.tile(rows[long], len(keys))[cells.row]]] = True
    attested[0] |= like_full_name(tokens, evidence.words.lower_share, first, stop) & (
        rng.random(len(long)) < 0.4
    )
    choice = (attested * rng.random(attested.shape)).argmax(axis=0)
    for index in np.flatnonzero(attested.any(axis=0)):
        text = documents[spans.document[long[index]]].text
        if choice[index] < len(cuts):
            low, high = (side[index] for side in cuts[choice[index]])
            names[long[index]] = text[tokens.start[low] : tokens.end[high - 1]]
        else:
            names[long[index]] = "".join(
                filter(str.isupper, (text[at] for at in tokens.start[first[index] : stop[index]]))
            )
    return names


def spliced(text: str, edits: list[tuple[Mention, list[str]]], start: int, end: int) -> Document:
    """`text[start:end]`, with each mention replaced by pieces, of which every other is a mention like it."""
    pieces, moved, position, length = [], [], start, 0
    for mention, wording in edits:
        if mention.start < position or not all(wording):
            continue
        for number, piece in enumerate([text[position : mention.start], *wording]):
            if number % 2:
                moved.append(Mention(length, length + len(piece), mention.entity))
            pieces.append(piece)
            length += len(piece)
        position = mention.end
    return Document("".join([*pieces, text[position:end]]), mentions=moved)


def _reworded(text: str, uses: list[Use], start: int, end: int, rng: np.random.Generator) -> Document:
    """With each mention under its short name, and now and then a slip."""
    edits = []
    for mention, name, *_ in uses:
        if (draw := rng.random()) < MISSPELT and len(name) > 6:
            cut = int(rng.integers(2, len(name) - 1))
            name = name[:cut] + name[cut + 1 :]
        elif draw > 1 - SHOUTED:
            name = name.upper()
        edits.append((mention, [name]))
    return spliced(text, edits, start, end)


def _loose_sentences(page: Page, rng: np.random.Generator) -> Iterator[Document]:
    met = set()
    for start, end, uses in page.sentences():
        # A page's subject would otherwise make up most of its sentences.
        fresh = [use for use in uses if (use.mention.entity, use.name) not in met]
        met |= {(use.mention.entity, use.name) for use in fresh}
        if fresh:
            sentence = _reworded(page.document.text, fresh, start, end, rng)
            if rng.random() < LOWERED and len(sentence.text.lower()) == len(sentence.text):
                sentence.text = sentence.text.lower()
            yield sentence
