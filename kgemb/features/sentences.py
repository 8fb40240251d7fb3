"""Cut out the sentences that hold mentions, have them parsed, and find the mentions' patterns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus.records import Document
from kgemb.features.patterns import Patterns, extract_patterns
from kgemb.features.spans import Spans
from kgemb.features.tokens import SENTENCE, Tokens
from kgemb.features.trees import Trees

MAX_SENTENCE_TOKENS = 64
# Junk between two words, such as a ruled line, could otherwise make a sentence of any length.
_MAX_SENTENCE_CHARS = 1000


class Sentences(NamedTuple):
    """`origin` is each sentence's start in its document; `of_token` the sentence of each token asked for."""

    texts: list[str]
    document: np.ndarray
    origin: np.ndarray
    of_token: np.ndarray


def sentence_starts(tokens: Tokens) -> np.ndarray:
    """The first token of each sentence. Run-on text is cut, so that no parse is long."""
    positions = np.arange(len(tokens.gap))
    opened = np.maximum.accumulate(np.where(tokens.gap == SENTENCE, positions, 0))
    return positions[(positions - opened) % MAX_SENTENCE_TOKENS == 0]


def cut_sentences(documents: Sequence[Document], tokens: Tokens, wanted: np.ndarray) -> Sentences:
    """The sentences that hold the `wanted` tokens, each once."""
    starts = np.append(sentence_starts(tokens), len(tokens.gap))
    chosen, of_token = np.unique(np.searchsorted(starts, wanted, side="right") - 1, return_inverse=True)
    spans = Spans.over(tokens, starts[chosen], starts[chosen + 1])
    # One character more keeps the full stop.
    texts = spans._replace(end=np.minimum(spans.end + 1, spans.start + _MAX_SENTENCE_CHARS)).texts(documents)
    return Sentences([text.rstrip() for text in texts], spans.document, spans.start, of_token)


class MentionPatterns(NamedTuple):
    """Patterns from several batches of trees. `mention` points into the spans that were given."""

    mention: np.ndarray
    key: np.ndarray
    batches: list[Patterns]

    def names(self, positions: np.ndarray) -> list[str]:
        names, start = np.empty(len(positions), object), 0
        for batch in self.batches:
            inside = (positions >= start) & (positions < start + len(batch))
            names[inside] = batch.names(positions[inside] - start)
            start += len(batch)
        return names.tolist()


def mention_patterns(
    documents: Sequence[Document], tokens: Tokens, spans: Spans, parse: Callable[[list[str]], Trees] | None
) -> MentionPatterns:
    """A document's own trees are used where it has them. The rest are parsed, or skipped with no parser."""
    has_trees = np.array([any(document.trees or ()) for document in documents], bool)[spans.document]
    batches, mentions = [], [np.empty(0, np.int64)]
    for own in (True, False):
        chosen = np.flatnonzero((has_trees == own) & (spans.stop > spans.first))
        some = spans.where(chosen)
        if len(chosen) and own:
            trees, origin, sentence = _own_trees(documents, some)
        elif len(chosen) and parse:
            texts, _, origin, sentence = cut_sentences(documents, tokens, some.first)
            trees = parse(texts)
        else:
            continue
        batches.append(
            extract_patterns(trees, sentence, some.start - origin[sentence], some.end - origin[sentence])
        )
        mentions.append(chosen[batches[-1].mention])
    keys = np.concatenate([np.empty(0, np.uint64), *(batch.key for batch in batches)])
    return MentionPatterns(np.concatenate(mentions), keys, batches)


def _own_trees(documents: Sequence[Document], spans: Spans) -> tuple[Trees, np.ndarray, np.ndarray]:
    owned = [
        (i, tree) for i in np.unique(spans.document).tolist() for tree in documents[i].trees or [] if tree
    ]
    origin = np.array([tree[0].start for _, tree in owned], np.int64)
    positions = (np.array([document for document, _ in owned], np.int64) << 32) + origin
    sentence = np.searchsorted(positions, (spans.document << 32) + spans.start, side="right") - 1
    return Trees.from_tokens([tree for _, tree in owned], origin.tolist()), origin, np.maximum(sentence, 0)
