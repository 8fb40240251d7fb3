"""A batch of documents, tokenized and looked up in a store once for all later steps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kgemb.corpus.records import Document
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.names import Matches, match_names
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words, idf, meanings
from kgemb.features.bags import Bag, distinct
from kgemb.features.parsers import load_parser
from kgemb.features.spans import has_capital
from kgemb.features.tokens import string_keys, tokenize
from kgemb.features.trees import Trees
from kgemb.features.wording import wording_of
from kgemb.linker.products import sum_rows

# A long document counts as several sections, which keeps the cost of document-wide signals linear.
SECTION_TOKENS = 2500


class Text:
    def __init__(self, store: EntityStore, documents: Sequence[Document]) -> None:
        self.store = store
        self.documents = documents
        self.wording = wording_of(store.facts["lang"])
        self.tokens = tokenize([document.text for document in documents])
        self.words = Words.of(store, self.tokens)
        self.capital = has_capital(self.tokens)
        self.name_odds: tuple[np.ndarray, np.ndarray] | None = None  # Kept by detection, which asks twice.
        lengths = np.diff(self.tokens.offsets)
        self._pieces = lengths // SECTION_TOKENS + 1
        self._first_section = np.cumsum(self._pieces) - self._pieces
        self._lengths = lengths + 1
        self.sections = int(self._pieces.sum())

    def section_of(self, document: np.ndarray, token: np.ndarray) -> np.ndarray:
        position = token - self.tokens.offsets[document]
        return self._first_section[document] + position * self._pieces[document] // self._lengths[document]

    @cached_property
    def token_sections(self) -> np.ndarray:
        return self.section_of(self.tokens.owners(), np.arange(len(self.tokens.key)))

    @cached_property
    def matches(self) -> Matches:
        return match_names(self.store, self.tokens)

    def parse(self, sentences: list[str]) -> Trees:
        """By the language's parser. Foreign lemmas are translated, so that their patterns are the store's."""
        store = self.store
        trees = load_parser(store.facts["parsers"][store.facts["lang"]]).parse(sentences)
        if not isinstance(store, LanguageView):
            return trees
        meaning, lemmas = meanings(store.glossary, string_keys(trees.lemmas)), np.array(trees.lemmas, object)
        lemmas[meaning >= 0] = store.lexicon("words").spell(meaning[meaning >= 0])
        return replace(trees, lemmas=lemmas.tolist())

    def word_bag(
        self, rows: np.ndarray, words: np.ndarray, size: int, weights: np.ndarray | None = None
    ) -> Bag:
        known = words >= 0
        bag = Bag.of(rows[known], words[known], size, None if weights is None else weights[known])
        return bag._replace(data=np.sqrt(bag.data) * idf(self.store, bag.indices))

    def embed_words(self, bag: Bag) -> np.ndarray:
        words, local = distinct(bag.indices)
        return sum_rows(bag.indptr, local, bag.data, self.store.space("words_basis").take(words))

    def document_vectors(self) -> np.ndarray:
        return self.embed_words(self.word_bag(self.tokens.owners(), self.words.word, len(self.documents)))
