"""The mentions of known entities in one shard: its links, and later uses that the links are carried to.

Wikis link only the first use of a name and never the page's own subject, though the telling verbs
stand beside the later uses.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Document
from kgemb.entity_store import names
from kgemb.entity_store.names import CARRIED, LINK, NameUses
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.spans import (
    Spans,
    among,
    at_token,
    count_in,
    has_capital,
    is_pronoun,
    like_full_name,
    may_name,
)
from kgemb.features.tokens import SENTENCE, SPACE, Tokens, tokenize
from kgemb.features.wording import wording_of

# So that one long page does not speak for an entity.
_MOST_CARRIED, _MOST_FOR_SUBJECT = 6, 40
SHARED_PARTS = ("lexicon.words", "words.", "entities.")


class Evidence(NamedTuple):
    """Links come first among the spans, in document order."""

    tokens: Tokens
    words: Words
    subject: np.ndarray  # For each document; -1 where it describes no entity.
    spans: Spans
    entity: np.ndarray
    links: int

    def name_uses(self, documents: Sequence[Document], lang: str = "en") -> NameUses:
        # Tokenized on their own, since a link may begin or end inside a word.
        tokens = tokenize(self.spans.texts(documents))
        first, stop = tokens.offsets[:-1], tokens.offsets[1:]
        uses = NameUses.of(tokens, first, stop, self.entity, LINK)
        uses.kind[self.links :] = CARRIED
        return uses.where(~is_pronoun(tokens, first, stop, lang))


def gather_evidence(store: EntityStore, documents: Sequence[Document], rows: Mapping[str, int]) -> Evidence:
    """`rows` numbers the ids in these documents; -1 leaves one out. A subject's name comes from the store."""
    tokens = tokenize([document.text for document in documents])
    words, given = Words.of(store, tokens), Spans.given(documents, tokens)
    labels = [m.entity for document in documents for m in document.mentions or ()]
    entity = np.array([rows[label] if isinstance(label, str) else -1 for label in labels], np.int64)
    subject = np.array([rows[d.entity] if d.entity else -1 for d in documents], np.int64)
    order = np.lexsort((given.start, given.document))
    order = order[entity[order] >= 0]
    links, entity = given.where(order), entity[order]
    titles = tokenize(
        [_name(store, d.entity) for d, row in zip(documents, subject, strict=True) if d.entity and row >= 0]
    )
    carried, carried_entity = _carry(store, tokens, words, given, links, entity, subject, titles)
    return Evidence(
        tokens, words, subject, links.followed_by(carried), np.append(entity, carried_entity), links.size
    )


def _name(store: EntityStore, entity: str) -> str:
    row = store.entities.row(entity)
    return store.entities.names[row] if row >= 0 else entity


def _carry(
    store: EntityStore,
    tokens: Tokens,
    words: Words,
    given: Spans,
    links: Spans,
    entity: np.ndarray,
    subject: np.ndarray,
    titles: Tokens,
) -> tuple[Spans, np.ndarray]:
    capital, owner = has_capital(tokens), tokens.owners()
    wording = wording_of(store.facts["lang"])
    # Only where they can mean nothing but a person.
    masculine, feminine = (
        among(tokens.key, wording.keys(name)[: int(not wording.things_have_gender)])
        for name in ("masculine", "feminine")
    )
    he, she = (np.bincount(owner[flags], minlength=len(subject)) for flags in (masculine, feminine))
    uses, document, is_person = _subject_names(store, subject, titles, np.maximum(he, she) >= 3)
    own = np.count_nonzero(subject >= 0)
    named = count_in(may_name(tokens), links.first, links.stop) > 0
    named &= (links.stop - links.first > 1) | (at_token(words.lower_share, links.first) < 0.8)
    full = like_full_name(tokens, words.lower_share, links.first, links.stop)
    full &= at_token(words.lower_share, links.stop - 1) < 0.5
    uses = NameUses.join(
        [
            uses,
            NameUses.of(tokens, links.first[named], links.stop[named], entity[named], CARRIED),
            NameUses.of(tokens, links.stop[full] - 1, links.stop[full], entity[full], CARRIED),
        ]
    )
    document = np.concatenate([document, links.document[named], links.document[full]])
    local = names.with_names(EntityStore({}, {}), uses)
    found = names.match_names(local, tokens)
    # A link is carried to its own form only; a page's subject, as titles are capitalised, to any form.
    lexicon = local.lexicon("names")
    sources = np.append(
        (document << 32) + lexicon.find(uses.form), (document << 32)[:own] + lexicon.find(uses.name[:own])
    )
    sources, earliest = np.unique(sources, return_index=True)
    targets = np.append(uses.entity, uses.entity[:own])[earliest]
    target = np.full(len(found.first), -1)
    for row in (found.name, found.form):
        wanted = (owner[found.first].astype(np.int64) << 32) + row
        position = np.searchsorted(sources, wanted)
        target = np.where(
            (row >= 0) & (at_token(sources, position) == wanted), at_token(targets, position), target
        )
    # A capitalised neighbour means that this is part of some longer name.
    joins = np.append(capital & np.roll(capital, 1) & (tokens.gap <= SPACE), False)
    opens = np.roll(tokens.gap == SENTENCE, 1) & (np.roll(words.lower_share, 1) > 0.5)
    alone = (target >= 0) & ~joins[found.stop] & ~(joins[found.first] & ~opens[found.first])
    first, stop, target = found.first[alone], found.stop[alone], target[alone]
    pronouns = np.flatnonzero(is_person[owner] & np.where((he > she)[owner], masculine, feminine))
    first, stop, target = (
        np.append(first, pronouns),
        np.append(stop, pronouns + 1),
        np.append(target, subject[owner[pronouns]]),
    )
    kept = np.flatnonzero(
        names.longest_first(first, stop, names.covered(given.first, given.stop, len(owner)))
    )
    kept = kept[np.argsort(first[kept])]
    spans, target = Spans.over(tokens, first[kept], stop[kept]), target[kept]
    most = np.where(target == subject[spans.document], _MOST_FOR_SUBJECT, _MOST_CARRIED)
    early = rank_in_group((spans.document << 32) + target) < most
    return spans.where(early), target[early]


def _subject_names(
    store: EntityStore, subject: np.ndarray, titles: Tokens, gendered: np.ndarray
) -> tuple[NameUses, np.ndarray, np.ndarray]:
    """What pages call their subjects, the document of each such name, and which pages are about people."""
    pages = np.flatnonzero(subject >= 0)
    first, stop = titles.offsets[:-1], names.bare_stops(titles)
    person = like_full_name(titles, Words.of(store, titles).lower_share, first, stop) & gendered[pages]
    uses = NameUses.join(
        [
            NameUses.of(titles, first, stop, subject[pages], CARRIED),
            NameUses.of(titles, stop[person] - 1, stop[person], subject[pages[person]], CARRIED),
        ]
    )
    return uses, np.append(pages, pages[person]), np.isin(np.arange(len(subject)), pages[person])
