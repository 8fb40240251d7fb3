"""Silver labels, after Pan et al.: a corpus's links become mentions, classed by their entities' types.

People link only some names, so links are carried to later uses, and a sentence is kept only if no name in it
is left over.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.corpus.bio import UNNAMED_CLASS
from kgemb.entity_store.lookup import most_linked
from kgemb.entity_store.names import covered
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.features.spans import Spans, count_in, has_capital, is_pronoun
from kgemb.features.tokens import CASELESS, SENTENCE
from kgemb.linker.tagging.crf_tagger import fit_guesser, guess
from kgemb.linker.tagging.symbols import Symbols
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.evidence import Evidence, gather_evidence

# A capitalised word that is this common and this seldom linked, such as "January", is no name.
_COMMON, _SELDOM = 10, 0.1
_FEW_TYPES, _MOST_EXAMPLES = 200, 100_000


def silver_sentences(
    store: EntityStore, documents: Sequence[Document], classes: Mapping[str, list[str]]
) -> list[Document]:
    """`store` is the view in the documents' language, so that their links may be that language's titles."""
    labels = list(labels_in(documents))
    rows = store.entities.rows(labels)
    titles = most_linked(store, [label for label, row in zip(labels, rows, strict=True) if row < 0])
    rows[rows < 0] = store.entities.rows([entity or "" for entity in titles])
    evidence = gather_evidence(store, documents, dict(zip(labels, rows.tolist(), strict=True)))
    named, left_over = _names(evidence, documents, store.facts["lang"])
    spans, kinds = evidence.spans.where(named), entity_classes(store, evidence.entity[named], classes)
    symbols = Symbols.of(documents, evidence.tokens)
    first, stop = symbols.locate(spans)
    sentence, last = (np.searchsorted(symbols.offsets, at, side="right") - 1 for at in (first, stop - 1))
    spoilt = np.searchsorted(symbols.offsets, symbols.of_token[left_over], side="right") - 1
    kept = np.flatnonzero(~np.isin(sentence, [*spoilt, *sentence[sentence < last], *last[sentence < last]]))
    kept = kept[first[kept].argsort()]
    chosen, bounds = np.unique(sentence[kept], return_index=True)
    cuts = symbols.spans(evidence.tokens, symbols.offsets[chosen], symbols.offsets[chosen + 1])
    start, end = (
        (bound - symbols.start[symbols.offsets[sentence]])[kept].tolist()
        for bound in (symbols.start[first], symbols.end[stop - 1])
    )
    mentions = [Mention(a, b, type=kind) for a, b, kind in zip(start, end, kinds[kept], strict=True)]
    groups = pairwise([*bounds, len(kept)])
    return [
        Document(text, mentions=mentions[a:b])
        for text, (a, b) in zip(cuts.texts(documents), groups, strict=True)
    ]


def _names(evidence: Evidence, documents: Sequence[Document], lang: str) -> tuple[np.ndarray, np.ndarray]:
    """Which of the spans are names, and which tokens may be names but lie in none."""
    tokens, words, _, (*_, first, stop), _, _ = evidence
    size, letters = len(tokens.key), (tokens.case == CASELESS) & ~tokens.numeric
    proper = has_capital(tokens) & ((tokens.gap != SENTENCE) | (words.lower_share < 0.5))
    named = (count_in(proper | letters, first, stop) > 0) & ~is_pronoun(tokens, first, stop, lang)
    given = Spans.given(documents, tokens)
    linked = covered(given.first, given.stop, size) | covered(first, stop, size)
    word = np.unique(tokens.key, return_inverse=True)[1]
    uses, linked_uses = np.bincount(word, proper)[word], np.bincount(word, proper & linked)[word]
    no_name = (uses >= _COMMON) & (linked_uses < _SELDOM * uses)
    return named, ((proper & ~no_name) | (letters & linked)) & ~covered(first[named], stop[named], size)


def entity_classes(store: EntityStore, rows: np.ndarray, classes: Mapping[str, list[str]]) -> np.ndarray:
    """The class that most of an entity's types speak for, or else that of the entities with like vectors."""
    names, types = list(dict.fromkeys([*classes, UNNAMED_CLASS])), store.lexicon("types")
    meant = {_last_word(word): names.index(name) for name, words in classes.items() for word in words}
    votes, rest = np.zeros((types.size, len(names)), np.float32), names.index(UNNAMED_CLASS)
    # Among a wiki's thousands of categories, one that no class lists says nothing. In a short list it does.
    if types.size <= _FEW_TYPES or UNNAMED_CLASS not in classes:
        votes[:, rest] = 1e-3
    for number, spelt in enumerate(types.spell(np.arange(types.size))):
        if (word := _last_word(spelt)) in meant:
            votes[number, meant[word]] = 1
    votes = store.counts("types").take(np.arange(len(store)))[:, : types.size].sign() @ votes
    typed, syntax = np.flatnonzero(votes.any(axis=1))[:_MOST_EXAMPLES], store.space("syntax")
    guesser = fit_guesser(unit(syntax.take(typed)), np.eye(len(names))[votes[typed].argmax(axis=1)])
    guessed = guess(guesser, unit(syntax.take(rows)))[0]
    guessed[(guessed < 0) | (len(typed) == 0)] = rest
    return np.array(names, object)[np.where(votes[rows].any(axis=1), votes[rows].argmax(axis=1), guessed)]


def _last_word(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text.lower())[-1:])
