"""Give the mentions of one unknown entity a shared id, within and across documents."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from kgemb.corpus.records import Document
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.spellings import acronym_keys
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.features.spans import is_pronoun
from kgemb.features.tokens import UPPER, span_keys, tokenize, word_keys
from kgemb.linker.linker import in_batches
from kgemb.linker.results import Link
from kgemb.linker.text import Text

_FILLERS = frozenset(word_keys("the s inc corp co ltd llc plc mr mrs ms dr").tolist())
# Bearers of a one-word name are taken for one entity if their documents are at least this alike.
_ALIKE = 0.25
_MOST_BEARERS = 64

Name = tuple[int, ...]


def assign_nil_ids(
    store: EntityStore, linked: Sequence[tuple[Document, list[Link]]], lang: str | None = None
) -> Sequence[tuple[Document, list[Link]]]:
    """Set `nil_id` on every NIL link: "NIL1", "NIL2" and so on, in order of appearance.

    `lang` is the language of documents that name none.
    """
    topics = [
        topic
        for language, run in groupby((d for d, _ in linked), lambda document: document.lang or lang)
        for batch in in_batches(run)
        for topic in unit(Text(in_language(store, language), batch).document_vectors())
    ]
    bearers: dict[Name, list[tuple[str, np.ndarray]]] = defaultdict(list)
    count = 0
    for (document, links), topic in zip(linked, topics, strict=True):
        unknown = [link for link in links if link.entity is None]
        for name, group in _within_document(unknown, document.lang or lang or store.facts["lang"]):
            earlier = bearers[name] if name else []
            likeness = [float(topic @ other) if topic.any() and other.any() else 1.0 for _, other in earlier]
            if earlier and (len(name) > 1 or max(likeness) >= _ALIKE):
                nil_id = earlier[int(np.argmax(likeness))][0]
            else:
                count += 1
                nil_id = f"NIL{count}"
            earlier[:] = [*earlier[-_MOST_BEARERS:], (nil_id, topic)]
            for link in group:
                link.nil_id = nil_id
    return linked


def _within_document(links: list[Link], lang: str) -> list[tuple[Name, list[Link]]]:
    """Groups of one document's links, each under its fullest name. Pronouns alone have the empty name."""
    tokens = tokenize([link.text for link in links])
    first, stop = tokens.offsets[:-1], tokens.offsets[1:]
    keys, acronyms, pronoun = (
        span_keys(tokens, first, stop)[0],
        acronym_keys(tokens, first, stop)[0],
        is_pronoun(tokens, first, stop, lang),
    )
    fullest: dict[int, tuple[Name, int]] = {}
    for index, link in enumerate(links):
        words = (
            ()
            if pronoun[index]
            else tuple(k for k in tokens.key[first[index] : stop[index]].tolist() if k not in _FILLERS)
        )
        if link.cluster not in fullest or (
            len(words) > len(fullest[link.cluster][0]) and link.text != link.text.lower()
        ):
            fullest[link.cluster] = words, index
    # A one-word name belongs to the first longer one that it opens, closes or abbreviates.
    longer: dict[int, Name] = {}
    for words, index in reversed(fullest.values()):
        if len(words) > 1 and not links[index].text.islower():
            longer |= dict.fromkeys([words[0], words[-1], int(acronyms[index])], words)
    groups: dict[tuple[Name, int], list[Link]] = {}
    for link in links:
        words, index = fullest[link.cluster]
        if len(words) == 1 and not links[index].text.islower():
            words = longer.get(int(keys[index]) if tokens.case[first[index]] == UPPER else words[0], words)
        groups.setdefault((words, -1 if words else link.cluster), []).append(link)
    return [(words, group) for (words, _), group in groups.items()]
