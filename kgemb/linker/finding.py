"""Find the mentions of raw text by the means that the store and the text's setting give."""

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.features.parsers import load_parser
from kgemb.features.spans import Spans
from kgemb.linker.detect import find_mentions
from kgemb.linker.setting.pointers import find_pointers
from kgemb.linker.setting.surroundings import Setting
from kgemb.linker.text import Text


def parser_of(store: EntityStore) -> str | None:
    return store.facts["parsers"].get(store.facts["lang"])


def find_all(text: Text, setting: Setting, wanted: np.ndarray) -> tuple[Spans, list[str | None], np.ndarray]:
    """The mentions in reading order, their classes, and which are mentions only if they turn out to link."""
    found, types = _find_names(text, wanted)
    if not (wanted & setting.placed).any():
        return found, types, np.zeros(found.size, bool)
    every = found.followed_by(find_pointers(text, setting, wanted & setting.placed, found))
    order = np.argsort(every.first, kind="stable")
    return every.where(order), [types[n] if n < found.size else None for n in order], order >= found.size


def _find_names(text: Text, wanted: np.ndarray) -> tuple[Spans, list[str | None]]:
    if text.store.facts["lang"] in text.store.facts.get("taggers", ()):
        from kgemb.linker.tagging import tag_mentions

        found, types = tag_mentions(text, wanted)
        return found, [*types]
    parser = parser_of(text.store)
    found = find_mentions(text, wanted, (lambda s: load_parser(parser).find_names(s)) if parser else None)
    return found, [None] * found.size
