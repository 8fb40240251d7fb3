"""Rewrite held-out documents the ways that people write, so that the ranker meets more than one style.

A wiki links a name once and in full. News repeats it and shortens it, and a message is one sentence.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store.store import EntityStore
from kgemb.features.sentences import sentence_starts
from kgemb.features.spans import at_token, count_in, has_capital, is_pronoun, like_full_name
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import gather_evidence

_AS_WRITTEN, _AS_NEWS = 0.5, 0.3
_SHORTENED, _MISSPELT, _SHOUTED, _LOWERED = 0.3, 0.015, 0.015, 0.08


def restyle(store: EntityStore, documents: Sequence[Document], rng: np.random.Generator) -> list[Document]:
    """Each document as written, as news, or as loose sentences. Mentions all carry their labels."""
    ids = list(labels_in(documents))
    tokens, words, _, spans, entity, links = gather_evidence(
        store, documents, {x: n for n, x in enumerate(ids)}
    )
    named = (count_in(has_capital(tokens), spans.first, spans.stop) > 0) & ~is_pronoun(
        tokens, spans.first, spans.stop
    )
    # Where a full name's last word begins.
    surname = np.where(
        like_full_name(tokens, words.lower_share, spans.first, spans.stop),
        at_token(tokens.start, spans.stop - 1),
        -1,
    )
    starts = sentence_starts(tokens)
    sentences = np.split(tokens.start[starts], np.searchsorted(starts, tokens.offsets[1:-1]))
    order = np.lexsort((spans.start, spans.document))
    restyled = []
    for document, own, origins in zip(
        documents,
        np.split(order, np.searchsorted(spans.document[order], np.arange(1, len(documents)))),
        sentences,
        strict=True,
    ):
        style = rng.random()
        if style < _AS_WRITTEN or document.trees:
            restyled.append(document)
            continue
        own = own[named[own] | ((own < links) & (rng.random(len(own)) < 0.3))]
        mentions = [Mention(int(spans.start[i]), int(spans.end[i]), ids[entity[i]]) for i in own]
        if style < _AS_WRITTEN + _AS_NEWS:
            restyled.append(_reworded(document.text, mentions, surname[own].tolist(), rng))
        else:
            restyled += _loose_sentences(document.text, mentions, origins.tolist(), rng)
    return restyled


def _reworded(text: str, mentions: list[Mention], surnames: list[int], rng: np.random.Generator) -> Document:
    pieces, moved, position, length = [], [], 0, 0
    for mention, surname in zip(mentions, surnames, strict=True):
        if mention.start < position:
            continue
        name, draw = text[mention.start : mention.end], rng.random()
        if draw < _SHORTENED:
            name = text[surname : mention.end] if surname > mention.start else name.partition(", ")[0]
        elif draw > 1 - _MISSPELT and len(name) > 6:
            cut = int(rng.integers(2, len(name) - 1))
            name = name[:cut] + name[cut + 1 :]
        elif draw < _SHORTENED + _SHOUTED:
            name = name.upper()
        length += mention.start - position
        pieces += [text[position : mention.start], name]
        moved.append(Mention(length, length + len(name), mention.entity))
        position, length = mention.end, length + len(name)
    return Document("".join([*pieces, text[position:]]), mentions=moved)


def _loose_sentences(
    text: str, mentions: list[Mention], origins: list[int], rng: np.random.Generator
) -> Iterator[Document]:
    starts, met = [mention.start for mention in mentions], set()
    for start, end in zip(origins, [*origins[1:], len(text)], strict=False):
        inside = [m for m in mentions[slice(*np.searchsorted(starts, [start, end]))] if m.end <= end]
        # A page's subject would otherwise make up most of its sentences.
        fresh = [m for m in inside if (m.entity, text[m.start : m.end]) not in met]
        met |= {(m.entity, text[m.start : m.end]) for m in inside}
        if fresh:
            sentence = text[start:end]
            if rng.random() < _LOWERED and len(sentence.lower()) == len(sentence):
                sentence = sentence.lower()
            yield Document(
                sentence, mentions=[Mention(m.start - start, m.end - start, m.entity) for m in fresh]
            )
