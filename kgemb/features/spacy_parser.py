"""Trees from any spaCy pipeline."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.attrs import DEP, ENT_IOB, ENT_TYPE, HEAD, IDX, LEMMA, LENGTH, LOWER, POS
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, NumpyOps

from kgemb.errors import KgembError
from kgemb.features.labels import label_code, plain_lemma, pos_code, type_code
from kgemb.features.parsers import Parser
from kgemb.features.trees import Trees

SYNTAX = [IDX, LENGTH, HEAD, DEP]
MOST_STRINGS = 300_000
_BATCH_CHARACTERS = 25_000  # Keeps the activations in the processor's cache.
_INSIDE = 1  # spaCy's code for the I of IOB.


def use_numpy_blas(nlp: Language) -> None:
    """NumPy's matrix product is much faster than that of BLIS, spaCy's default."""
    ops = NumpyOps(use_blis=False)
    for _, component in nlp.pipeline:
        if isinstance(model := getattr(component, "model", None), Model):
            for layer in model.walk():
                layer.ops = ops


def _refuse_imports(sections: Iterable[Any]) -> None:
    """These settings make spaCy import a package by name. A trained pipeline has no need of them."""
    for section in sections:
        if isinstance(section, dict):
            if unsafe := section.keys() & {"source", "@callbacks", "@readers"}:
                raise ValueError(f'Remove "{min(unsafe)}" from config.cfg: it could run other code.')
            section = list(section.values())
        if isinstance(section, list):
            _refuse_imports(section)


class SpacyParser(Parser):
    """Any spaCy pipeline with a dependency parser."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._load()

    def _read_pipeline(self, config: Any) -> Language:
        meta = spacy.util.get_model_meta(self._folder)
        return spacy.util.load_model_from_config(config, meta=meta).from_disk(self._folder)

    def _load(self) -> None:
        try:
            config = spacy.util.load_config(self._folder / "config.cfg", interpolate=True)
            _refuse_imports([config["nlp"], config["components"]])
            self._nlp = self._read_pipeline(config)
        except (OSError, ValueError, KeyError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise KgembError(f"{self._folder}: spaCy cannot load this pipeline. {cause}") from error
        assigns = {name: self._nlp.get_pipe_meta(name).assigns for name in self._nlp.pipe_names}
        if not any("token.dep" in attributes for attributes in assigns.values()):
            raise KgembError(f"{self._folder}: this pipeline has no dependency parser. Choose one that has.")
        use_numpy_blas(self._nlp)
        self.lang = self._nlp.lang or "xx"
        self._string_limit = len(self._nlp.vocab.strings) + MOST_STRINGS

    def _batches(self, sentences: list[str]) -> Iterator[list[Doc]]:
        """Tokenized sentences, a few thousand words at a time."""
        # A vocabulary only grows. A memory zone would bound it too, but turns off the tokenizer's cache.
        if len(self._nlp.vocab.strings) > self._string_limit:
            self._load()
        docs: list[Doc] = []
        size = 0
        for sentence in sentences:
            if size > _BATCH_CHARACTERS:
                yield docs
                docs, size = [], 0
            docs.append(self._nlp.tokenizer(sentence))
            size += len(sentence)
        yield docs

    def _annotate(self, sentences: list[str], names_only: bool) -> Trees:
        skipped = ["parser", "lemmatizer"] if names_only else []
        rows = [
            doc.to_array([*SYNTAX, LOWER, LEMMA, POS, ENT_TYPE, ENT_IOB])
            for docs in self._batches(sentences)
            for doc in self._nlp.pipe(docs, disable=skipped)
        ]
        *syntax, lower, lemma, pos, entity_type, iob = np.concatenate(rows).T
        distinct, lemma = np.unique(np.where(lemma == 0, lower, lemma), return_inverse=True)
        return self._trees(
            [len(row) for row in rows],
            syntax,
            lemma=lemma.astype(np.int32),
            lemmas=[plain_lemma(self._nlp.vocab.strings[key]) for key in distinct.tolist()],
            pos=self._recode(pos, pos_code),
            entity_type=self._recode(entity_type, type_code),
            continues=iob == _INSIDE,
        )

    def _recode(self, keys: np.ndarray, code: Callable[[str], int]) -> np.ndarray:
        distinct, inverse = np.unique(keys, return_inverse=True)
        return np.array([code(self._nlp.vocab.strings[key]) for key in distinct.tolist()], np.uint8)[inverse]

    def _trees(
        self, lengths: list[int], syntax: list[np.ndarray], lemmas: list[str], **tags: np.ndarray
    ) -> Trees:
        start, length, step_to_head, label = syntax
        offsets = np.cumsum([0, *lengths], dtype=np.int32)
        place = np.arange(offsets[-1], dtype=np.int32) - offsets[:-1].repeat(lengths)
        return Trees(
            offsets=offsets,
            start=start.astype(np.int32),
            end=(start + length).astype(np.int32),
            head=place + step_to_head.astype(np.int32),
            label=self._recode(label, label_code),
            lemmas=lemmas,
            **tags,
        )
