"""A store as it looks to text in another language."""

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError


def in_language(store: EntityStore, lang: str | None) -> EntityStore:
    """The store with that language's names and words in place of its own. Entities keep their rows."""
    if lang is None or lang == store.facts["lang"]:
        return store
    raise KgembError(f'This store has no language "{lang}". Add it with: kgemb add-language STORE {lang}')
