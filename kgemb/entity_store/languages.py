"""A store as it looks to text in another language.

An added language is a few small stores whose parts lie among the home store's, under "fr/names/" and so on.
They are laid over the home store when first asked for, so whatever is added to it later shows through.
"""

from typing import Any

import numpy as np

from kgemb.entity_store.counts import MAX_COLUMNS, values_at
from kgemb.entity_store.names import added
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, grown
from kgemb.errors import KgembError
from kgemb.features.cooccurrence import tally
from kgemb.features.wording import language_code

_SHARED = ("entities.table", "entities.by_id")


class LanguageView(EntityStore):
    """Entities keep their rows and words their numbers. Words that only this language has follow those.

    `titles` holds the language's own names and spellings. `glossary` holds its word counts and vectors,
    and its translations as names whose entities are the home store's words.
    """

    def __init__(self, home: EntityStore, lang: str) -> None:
        self.home, self.language = home, home.facts["languages"][lang]
        self.titles = layer(home, f"{lang}/titles")
        self.glossary = layer(home, f"{lang}/glossary", words_seen=self.language["words_seen"])
        overlaid = home.changed(_names(home, self.titles) | _words(home, self.glossary), lang=lang)
        super().__init__(overlaid.parts, overlaid.facts, home.path)
        self.entities = home.entities


def in_language(store: EntityStore, lang: str | None) -> EntityStore:
    """The store with that language's names and words beside its own."""
    if not lang or (code := language_code(lang)) == language_code(store.facts["lang"]):
        return store
    home = home_of(store)
    if code == language_code(home.facts["lang"]):
        return home
    if code not in home.facts.get("languages", ()):
        if home.path is None:  # It is being built or trained, and counts every document as its own.
            return home
        known = ", ".join([home.facts["lang"], *home.facts.get("languages", ())])
        raise KgembError(
            f'This store has no language "{lang}", only {known}. Add it with: kgemb add-language '
            f"STORE {code} [CORPUS...] [--titles FILE] [--dictionary FILE]"
        )
    return home.cached(f"language {code}", lambda: LanguageView(home, code))


def home_of(store: EntityStore) -> EntityStore:
    """The store in the language that it was built in, which is that of its names and descriptions."""
    return store.home if isinstance(store, LanguageView) else store


def layer(store: EntityStore, name: str, **facts: Any) -> EntityStore:
    """The parts under `name`, as a store of the same entities."""
    prefix = f"{name}/"
    own = {key.removeprefix(prefix): part for key, part in store.parts.items() if key.startswith(prefix)}
    return EntityStore(own | {key: store.parts[key] for key in _SHARED}, facts)


def with_layer(store: EntityStore, name: str, inner: EntityStore) -> EntityStore:
    parts = {key: part for key, part in store.parts.items() if not key.startswith(f"{name}/")}
    own = {f"{name}/{key}": part for key, part in inner.parts.items() if key not in _SHARED}
    return EntityStore(parts | own, store.facts)


def _names(home: EntityStore, titles: EntityStore) -> dict[str, Any]:
    keys, known = titles.lexicon("names").keys, home.lexicon("names")
    if not len(keys):
        return {}
    lexicon, everything = known.extended(keys), np.arange(len(keys))
    rows, cells = lexicon.find(keys), titles.counts("names").cells(everything)
    lengths = grown(home.array("names.lengths", np.uint8), lexicon.size)
    lengths[rows] = titles.array("names.lengths", np.uint8)
    reaches = [store.array("names.reach", np.uint8) for store in (home, titles)]
    change = tally(rows[cells.row], cells.indices, (lexicon.size, MAX_COLUMNS), cells.data)
    sums = {
        name: added(home.array(name), rows, values_at(titles.array(name), everything))
        for name in ("names.mentions", "names.occurrences")
    }
    return sums | {
        "lexicon.names": lexicon,
        "counts.names": home.counts("names").plus(change),
        "names.lengths": lengths,
        "names.reach": np.maximum(*(np.resize(reach, max(map(len, reaches))) for reach in reaches)),
    }


def _words(home: EntityStore, glossary: EntityStore) -> dict[str, Any]:
    basis, mapped, size = home.space("words_basis"), glossary.space("words_basis"), home.lexicon("words").size
    if not len(mapped.base):
        return {}
    slots = len(basis.base) + len(basis.patch) + np.arange(len(mapped.base), dtype=np.int32)
    scale = home.facts["words_seen"] / glossary.facts["words_seen"]
    return {
        "vectors.words_basis": Vectors(
            np.append(grown(basis.slots, size, -1), slots), basis.base, np.vstack([basis.patch, mapped.base])
        ),
        "words.total": np.append(
            grown(home.array("words.total"), size),
            scale * glossary.array("words.total")[mapped.filled_rows()],
        ),
    }
