"""Prepare an encoder to stand in for a dictionary: a foreign word means the home words that lie nearest."""

import numpy as np

from kgemb.entity_store.languages import layer
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words, written
from kgemb.factorize.workers import Workers
from kgemb.features.encoder import load_encoder
from kgemb.pipeline.spaces.basis import spread, strongest

_MOST_WORDS, _MOST_FOREIGN, _LEAST_COSINE = 30_000, 10_000, 0.8


def with_encoded_words(glossary: EntityStore, store: EntityStore, encoder: str) -> EntityStore:
    """The commonest words of the store's names. Another language may have had them encoded already."""
    for lang, language in store.facts.get("languages", {}).items():
        if language.get("encoder") == encoder and language["encoded_for"] == len(store.spellings.key):
            return glossary.changed({"vectors.encoded": layer(store, f"{lang}/glossary").space("encoded")})
    in_names = store.lexicon("terms").find(store.lexicon("words").keys) >= 0
    words = strongest(store.array("words.total") * in_names, _MOST_WORDS)
    vectors = load_encoder(encoder).encode(written(store, words) or [""])
    return glossary.changed({"vectors.encoded": spread(words, vectors[: len(words)])})


def induced_dictionary(glossary: EntityStore, store: EntityStore, encoder: str) -> list[tuple[str, str]]:
    """The corpus's commonest words, each with the home word nearest to it, where one is near."""
    totals, encoded = glossary.array("words.total"), glossary.space("encoded")
    words = strongest(totals * (Words.numbered(glossary, np.arange(len(totals))).word >= 0), _MOST_FOREIGN)
    home, pairs = encoded.base.astype(np.float32), list[tuple[str, str]]()
    for chunk in np.array_split(words, len(words) // 1000 + 1) if len(words) and len(home) else ():
        foreign = load_encoder(encoder).encode(written(glossary, chunk))
        with Workers(1):
            cosines = foreign @ home.T
        near = cosines.max(axis=1) >= _LEAST_COSINE
        meant = encoded.filled_rows()[cosines.argmax(axis=1)[near]]
        pairs += zip(
            glossary.lexicon("words").spell(chunk[near]), store.lexicon("words").spell(meant), strict=True
        )
    return pairs
