"""Trees from a pipeline made by jobs/distil_parser.py.

One tagger gives parts of speech and entities, and a table gives lemmas. The layers are run on whole batches
as flat arrays, since spaCy's overhead for each sentence and each parser step costs more than they do.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import spacy
from spacy.attrs import LOWER, NORM, ORTH, PREFIX, SHAPE, SUFFIX
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from kgemb.features.labels import POS_TAGS, pos_code, type_code
from kgemb.features.parsers import SLIM_LEMMAS
from kgemb.features.spacy_parser import MOST_STRINGS, SYNTAX, SpacyParser
from kgemb.features.trees import Trees

EMBEDDED = {"NORM": NORM, "PREFIX": PREFIX, "SUFFIX": SUFFIX, "SHAPE": SHAPE}
_TOKENIZER = "kgemb.SlimTokenizer.v1"
_FEW_SENTENCES = 16  # Below this, the parser's own loop is faster than array operations.


@spacy.registry.tokenizers(_TOKENIZER)
def _slim_tokenizer() -> Callable[[Language], Tokenizer]:
    """The language's own tokenizer, with a large cache and no search for affixes in a word of letters."""

    def make(nlp: Language) -> Tokenizer:
        rules: Any = nlp.Defaults
        vocab: Any = nlp.vocab
        vocab.lex_attr_getters = {key: vocab.lex_attr_getters[key] for key in (LOWER, *EMBEDDED.values())}
        return Tokenizer(
            vocab,
            rules=rules.tokenizer_exceptions,
            prefix_search=compile_prefix_regex(rules.prefixes).search if rules.prefixes else None,
            suffix_search=compile_suffix_regex(rules.suffixes).search if rules.suffixes else None,
            infix_finditer=compile_infix_regex(rules.infixes).finditer if rules.infixes else None,
            token_match=rules.token_match or re.compile("[A-Za-z]+").fullmatch,
            url_match=rules.url_match,
            max_cache_size=MOST_STRINGS,
        )

    return make


class _Stepper:
    """Drives spaCy's transition system, scoring the next step of all sentences in two matrix products."""

    def __init__(self, parser: Any) -> None:
        self._parser = parser
        self._reduce = parser.model.get_ref("tok2vec").layers[-1]
        lower, upper = parser.model.get_ref("lower"), parser.model.get_ref("upper")
        # From (context word, hidden unit, maxout piece, input), so that each piece is a block of columns.
        self._bias = lower.get_param("b").T.ravel()
        self._weights = lower.get_param("W").transpose(0, 3, 2, 1).reshape(-1, len(self._bias))
        self._absent = lower.get_param("pad")[0].transpose(0, 2, 1).reshape(-1, len(self._bias))
        self._output = upper.get_param("W").T.copy()
        self._output_bias = upper.get_param("b").copy()
        self._output_bias[list(parser.model.attrs["unseen_classes"])] = -1e9

    def parse(self, docs: list[Doc], vectors: np.ndarray) -> None:
        """Set the heads and labels of non-empty sentences, given their tokens' vectors."""
        few = len(docs) < _FEW_SENTENCES
        stop = 0
        for doc in docs if few else docs[:1]:
            doc.tensor, stop = vectors[stop : stop + len(doc)], stop + len(doc)
        self._parser.set_annotations(docs, self._parser.predict(docs) if few else self._step(docs, vectors))

    def _step(self, docs: list[Doc], vectors: np.ndarray) -> list[Any]:
        context_words = self._parser.model.predict(docs[:1]).get_token_ids
        words = np.pad(self._reduce.predict(vectors), ((0, 1), (0, 0)))  # An absent word is number -1.
        states = unfinished = self._parser.moves.init_batch(docs)
        while unfinished:
            context = context_words(unfinished)
            hidden = words.take(context, axis=0).reshape(len(context), -1) @ self._weights
            hidden += (context < 0).astype(np.float32) @ self._absent
            hidden += self._bias
            half = hidden.shape[1] // 2
            scores = np.maximum(hidden[:, :half], hidden[:, half:]) @ self._output
            scores += self._output_bias
            unfinished = self._parser.transition_states(unfinished, scores)
        return states


class SlimParser(SpacyParser):
    """Gives what running the pipeline in spaCy would give, at less cost."""

    def _read_pipeline(self, config: Any) -> Language:
        by_rules = config["nlp"]["tokenizer"]["@tokenizers"] == "spacy.Tokenizer.v1"
        if by_rules:
            config["nlp"]["tokenizer"] = {"@tokenizers": _TOKENIZER}
        nlp = spacy.util.load_model_from_config(config)
        nlp.from_disk(self._folder, exclude=["tokenizer"] if by_rules else [])
        pipes: dict[str, Any] = dict(nlp.pipeline)
        self._embed = pipes["tok2vec"].model.get_ref("embed").layers[2:4]  # The hash tables and their mixer.
        self._encode = pipes["tok2vec"].model.get_ref("encode")
        self._tagger, self._stepper = pipes["tagger"].model.get_ref("softmax"), _Stepper(pipes["parser"])
        tags = [tag.split("|") for tag in pipes["tagger"].labels]
        self._tags = np.array(
            [(pos_code(pos), iob == "I", type_code(kind)) for pos, iob, kind in tags], np.uint8
        )
        lemmas = json.loads((self._folder / SLIM_LEMMAS).read_text(encoding="utf-8"))
        self._lemmas = [lemmas.get(pos, {}) for pos in POS_TAGS]
        return nlp

    def _annotate(self, sentences: list[str], names_only: bool) -> Trees:
        batches = [self._predict(docs, names_only) for docs in self._batches(sentences)]
        lengths, columns, tags = map(np.concatenate, zip(*batches, strict=True))
        *syntax, lower = columns.T
        pos, inside, entity_type = self._tags[tags].T.copy()
        # An entity goes on while its tags say so, and has the type of its last word, which is its head.
        continues = (inside > 0) & (np.append(0, entity_type[:-1]) > 0) & (syntax[0] > 0)
        entity_type = entity_type[~np.append(continues, False)[1:]][np.cumsum(~continues) - 1]
        lemma, lemmas = (np.zeros(len(pos), np.int32), ["_"]) if names_only else self._lemmatize(lower, pos)
        return self._trees(
            lengths.tolist(),
            syntax,
            lemmas,
            lemma=lemma,
            pos=pos,
            entity_type=entity_type,
            continues=continues,
        )

    def _predict(self, docs: list[Doc], names_only: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each sentence's length, and each token's SYNTAX, lower-case form and tag."""
        lengths = np.array([len(doc) for doc in docs])
        tags = np.zeros(0, np.intp)
        if lengths.any():
            vectors = self._contextualize(docs, lengths)
            tags = (vectors @ self._tagger.get_param("W").T + self._tagger.get_param("b")).argmax(axis=1)
            if not names_only:
                self._stepper.parse([doc for doc in docs if len(doc)], vectors)
        return lengths, np.concatenate([doc.to_array([*SYNTAX, LOWER]) for doc in docs]), tags

    def _contextualize(self, docs: list[Doc], lengths: np.ndarray) -> np.ndarray:
        """(tokens, width). Each distinct word is embedded once, and blank rows keep sentences apart."""
        words = np.concatenate([doc.to_array([ORTH, *EMBEDDED.values()]) for doc in docs])
        _, first, inverse = np.unique(words[:, 0] * 3 + words[:, 1], return_index=True, return_inverse=True)
        embedded = words[first, 1:]
        for layer in self._embed:
            embedded = layer.predict(embedded)
        gap = self._encode.attrs["pad"]
        rows = np.arange(len(words)) + gap * np.arange(1, len(docs) + 1).repeat(lengths)
        padded = np.zeros((rows[-1] + 1 + gap, embedded.shape[1]), np.float32)
        padded[rows] = embedded[inverse]
        return self._encode.predict(padded)[rows]

    def _lemmatize(self, lower: np.ndarray, pos: np.ndarray) -> tuple[np.ndarray, list[str]]:
        _, first, lemma = np.unique(lower + pos, return_index=True, return_inverse=True)
        words = map(self._nlp.vocab.strings.__getitem__, lower[first].tolist())
        tables = map(self._lemmas.__getitem__, pos[first].tolist())
        return lemma.astype(np.int32), [
            table.get(word, word) for table, word in zip(tables, words, strict=True)
        ]
