"""Rewrite held-out documents the ways that people write, so that the ranker meets more than one style.

A wiki links a name once and in full. News repeats it and shortens it, and a message is one sentence.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store import spellings
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import KINDS, TITLE
from kgemb.entity_store.store import EntityStore
from kgemb.features.sentences import sentence_starts
from kgemb.features.spans import count_in, has_capital, is_pronoun, like_full_name
from kgemb.features.tokens import span_keys
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import Evidence, gather_evidence

AS_WRITTEN, AS_NEWS = 0.5, 0.35
SHORTENED, MISSPELT, SHOUTED, LOWERED = 0.5, 0.015, 0.015, 0.08
# Outside a wiki, text dwells on better-known things: how often the others' mentions are kept.
OBSCURE, UNKNOWN = 0.35, 0.15


def restyle(store: EntityStore, documents: Sequence[Document], rng: np.random.Generator) -> list[Document]:
    """Each document as written, as news, or as loose sentences. Mentions all carry their labels."""
    ids = list(labels_in(documents))
    evidence = gather_evidence(store, documents, {entity: number for number, entity in enumerate(ids)})
    tokens, _, _, spans, entity, links = evidence
    rows = store.entities.rows(ids)
    named = (count_in(has_capital(tokens), spans.first, spans.stop) > 0) & ~is_pronoun(
        tokens, spans.first, spans.stop
    )
    fame = np.minimum(np.log1p(spellings.popularity(store, rows)) / 5, 1)
    kept = (rng.random(len(ids)) < np.where(rows < 0, UNKNOWN, OBSCURE + (1 - OBSCURE) * fame))[entity]
    kept &= ~_duplicates(store, evidence, rows[entity])
    kept &= named | ((np.arange(spans.size) < links) & (rng.random(spans.size) < 0.15))
    names = _short_names(
        store, documents, evidence, rows[entity], named & (rng.random(len(ids)) < SHORTENED)[entity], rng
    )
    order = np.lexsort((spans.start, spans.document))
    by_document = np.split(order, np.searchsorted(spans.document[order], np.arange(1, len(documents))))
    starts = sentence_starts(tokens)
    sentences = np.split(tokens.start[starts], np.searchsorted(starts, tokens.offsets[1:-1]))
    restyled = []
    for document, own, origins in zip(documents, by_document, sentences, strict=True):
        style = rng.random()
        if style < AS_WRITTEN or document.trees:
            restyled.append(document)
            continue
        mentions = [
            (Mention(int(spans.start[i]), int(spans.end[i]), ids[entity[i]]), names[i])
            for i in own[kept[own]]
        ]
        if style < AS_WRITTEN + AS_NEWS:
            restyled.append(_reworded(document.text, mentions, 0, len(document.text), rng))
        else:
            restyled += _loose_sentences(document.text, mentions, origins.tolist(), rng)
    return restyled


def _duplicates(store: EntityStore, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """Links to a bare title that a better-known entity also goes by.

    Typing a name between brackets makes these, whether or not the page is the right one.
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
    return titled & outshone & (store.counts("profiles").total(rows) == 0)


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


def _reworded(
    text: str, mentions: list[tuple[Mention, str]], start: int, end: int, rng: np.random.Generator
) -> Document:
    """`text[start:end]`, with each mention under the name beside it, and now and then a slip."""
    pieces, moved, position, length = [], [], start, 0
    for mention, name in mentions:
        if mention.start < position or not name:
            continue
        if (draw := rng.random()) < MISSPELT and len(name) > 6:
            cut = int(rng.integers(2, len(name) - 1))
            name = name[:cut] + name[cut + 1 :]
        elif draw > 1 - SHOUTED:
            name = name.upper()
        length += mention.start - position
        pieces += [text[position : mention.start], name]
        moved.append(Mention(length, length + len(name), mention.entity))
        position, length = mention.end, length + len(name)
    return Document("".join([*pieces, text[position:end]]), mentions=moved)


def _loose_sentences(
    text: str, mentions: list[tuple[Mention, str]], origins: list[int], rng: np.random.Generator
) -> Iterator[Document]:
    bounds, met = np.searchsorted([mention.start for mention, _ in mentions], [*origins, len(text)]), set()
    for index, (start, end) in enumerate(zip(origins, [*origins[1:], len(text)], strict=False)):
        # A page's subject would otherwise make up most of its sentences.
        fresh = [
            (m, name)
            for m, name in mentions[bounds[index] : bounds[index + 1]]
            if m.end <= end and (m.entity, name) not in met
        ]
        met |= {(mention.entity, name) for mention, name in fresh}
        if fresh:
            sentence = _reworded(text, fresh, start, end, rng)
            if rng.random() < LOWERED and len(sentence.text.lower()) == len(sentence.text):
                sentence.text = sentence.text.lower()
            yield sentence
