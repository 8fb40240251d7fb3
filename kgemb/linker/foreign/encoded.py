"""What a multilingual encoder adds: translations of a name's parts, and a second opinion on the whole."""

import numpy as np

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.vectors import unit
from kgemb.features.encoder import load_encoder
from kgemb.features.tokens import Tokens

_NEAREST = 8
_AT_ONCE = 500


def nearest_words(store: LanguageView, parts: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Strings of `parts`, home words that lie near them, and the cosines."""
    encoded = store.glossary.space("encoded")
    words, vectors = encoded.filled_rows(), store.cached("encoded", lambda: _centred(store, encoded.base))
    size, most = len(parts.offsets) - 1, min(_NEAREST, len(words))
    nearest, cosines = np.empty((size, most), np.int64), np.empty((size, most), np.float32)
    for start in range(0, size if most else 0, _AT_ONCE):
        rows = np.arange(start, min(start + _AT_ONCE, size))
        likeness = _encode(store, parts.texts(rows)) @ vectors.T
        nearest[rows] = np.argpartition(likeness, -most, axis=1)[:, -most:]
        cosines[rows] = np.take_along_axis(likeness, nearest[rows], axis=1)
    return np.arange(size).repeat(most), words[nearest.ravel()], cosines.ravel()


def cosines(store: LanguageView, names: Tokens, name: np.ndarray, translations: Tokens) -> np.ndarray:
    """Between each translation and its one of the `names`."""
    if not len(name):
        return np.empty(0)
    texts = [text.title() for text in translations.texts(np.arange(len(name)))]
    return np.einsum("ij,ij->i", _encode(store, names.texts(name)), _encode(store, texts))


def _encode(store: LanguageView, texts: list[str]) -> np.ndarray:
    return _centred(store, load_encoder(store.language["encoder"]).encode(texts))


def _centred(store: LanguageView, vectors: np.ndarray) -> np.ndarray:
    """Short texts all lean one way, which would make vague ones near to everything."""
    mean = store.cached(
        "encoded mean", lambda: store.glossary.space("encoded").base.mean(axis=0, dtype=np.float32)
    )
    return unit(vectors - mean)
