"""Make ambiguous mentions whose answer is known, by writing an unambiguous name as one that others share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from kgemb.corpus import Document, Mention
from kgemb.entity_store.names import bare_stops
from kgemb.entity_store.store import EntityStore
from kgemb.features.tokens import string_keys, tokenize
from kgemb.pipeline.counting import labels_in
from kgemb.pipeline.mining.occurrences import senses


def shortened(store: EntityStore, documents: Sequence[Document]) -> Iterator[Document]:
    """Those weakly labelled documents in which a name can be shortened: "Portland, Maine" to "Portland".

    Every use of it is rewritten, or the one would give the other away. Only the first is a mention.
    """
    short = _shared_names(store, list(labels_in(documents)))
    names = list({d.text[m.start : m.end] for d in documents for m in d.mentions or ()})
    sole = {name for name, count in zip(names, _bearers(store, names), strict=True) if count == 1}
    for document in documents:
        named = ((document.text[m.start : m.end], str(m.entity)) for m in document.mentions or ())
        full = {name: entity for name, entity in named if name in sole and entity in short}
        # A name means one thing throughout a document.
        meanings = Counter(short[entity] for entity in set(full.values()))
        if full := {name: entity for name, entity in full.items() if meanings[short[entity]] == 1}:
            yield _rewritten(document, full, short)


def _bearers(store: EntityStore, names: list[str]) -> list[int]:
    """How many entities go by each name."""
    return np.diff(senses(store, store.lexicon("names").find(string_keys(names))).indptr).tolist()


def _shared_names(store: EntityStore, ids: list[str]) -> dict[str, str]:
    """For each entity that has one, its name without the qualifier, or an alias, that others have too."""
    records = [store.entities.record(row) for row in store.entities.rows(ids).tolist()]
    titles = tokenize([record.name or "" for record in records])
    ends = np.append(0, titles.end)[bare_stops(titles)].tolist()
    choices = [
        (record.id, name)
        for record, end in zip(records, ends, strict=True)
        for name in (*record.aliases[::-1], (record.name or "")[:end])
    ]
    bearers = _bearers(store, [name for _, name in choices])
    return {entity: name for (entity, name), count in zip(choices, bearers, strict=True) if count > 1}


def _rewritten(document: Document, full: dict[str, str], short: dict[str, str]) -> Document:
    names = "|".join(map(re.escape, sorted(full, key=len, reverse=True)))
    # Word boundaries in ASCII only, since Chinese and Japanese have none.
    pieces = re.split(rf"(?<!\w)({names})(?!\w)", document.text, flags=re.ASCII)
    entities = [full[name] for name in pieces[1::2]]
    pieces[1::2] = [short[entity] for entity in entities]
    bounds, mentions = list(accumulate(map(len, pieces))), dict[str, Mention]()
    for start, end, entity in zip(bounds[:-1:2], bounds[1::2], entities, strict=True):
        mentions.setdefault(entity, Mention(start, end, entity))
    return Document("".join(pieces), lang=document.lang, mentions=list(mentions.values()))
