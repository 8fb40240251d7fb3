"""Take entities into a store: the table, and the names, words and types that come from it."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, compress

import msgspec
import numpy as np
import pyarrow as pa

from kgemb.corpus import Entity
from kgemb.corpus.problems import Tally
from kgemb.corpus.values import trim
from kgemb.entity_store import names, spellings
from kgemb.entity_store.counts import MAX_COLUMNS
from kgemb.entity_store.entities import Entities, entity_table
from kgemb.entity_store.names import ALIAS, BARE, TITLE, NameUses
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import grown
from kgemb.entity_store.words import CLOSES_NAME, DESCRIBES, HINT_KINDS, OPENS_NAME, WordCounts, Words
from kgemb.features.cooccurrence import nearby, rank_in_group, tally
from kgemb.features.keys import exact_keys
from kgemb.features.spans import among
from kgemb.features.tokens import Tokens, tokenize, word_keys

_COPULAS = word_keys("is was are were")
_HINT_WORDS = 6
_TEXTS_AT_ONCE = 10_000


def updated(old: Entity, new: Entity) -> Entity:
    """The fields that `new` fills, over those of `old`."""
    given = {k: v for k, v in msgspec.structs.asdict(new).items() if v not in (None, "", [])}
    return msgspec.structs.replace(old, **given)


def table_words(entities: Sequence[Entity]) -> WordCounts:
    counts = WordCounts.empty()
    texts = [entity.description for entity in entities if entity.description]
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        # Twice, so that none is dropped as too rare.
        counts.update(WordCounts.of(tokenize(texts[start : start + _TEXTS_AT_ONCE]), weight=2))
    # Capitals in names and types do not tell how a word is written in running text.
    labels = (label for entity in entities for label in (entity.name or entity.id, *_plain_types(entity)))
    counts.total.update(WordCounts.of(tokenize(list(set(labels)))).total)
    return WordCounts(*(type(counter)(dict(sorted(counter.items()))) for counter in counts))


def with_entities(store: EntityStore, entities: Sequence[Entity]) -> EntityStore:
    """Append new ids in order and update the others. Their words must be in the vocabulary already."""
    rows = store.entities.rows([entity.id for entity in entities]).astype(np.int64)
    known = np.flatnonzero(rows >= 0)
    old = [store.entities.record(row) for row in rows[known]]
    store = _with_names(store, old, rows[known], -1)
    entities = list(entities)
    for position, record in zip(known, old, strict=True):
        entities[position] = updated(record, entities[position])
    for entity in entities:
        entity.name = entity.name or entity.id
    rows[rows < 0] = len(store) + np.arange(len(rows) - len(known))
    # Each row's place in the old table followed by the new records.
    source = grown(np.arange(len(store)), len(store) + len(rows) - len(known))
    source[rows] = len(store) + np.arange(len(rows))
    table = pa.concat_tables([store.entities.table, entity_table(entities)])
    whole = Entities.of(table.take(source) if len(known) else table)
    _check_lookalikes(whole, (entity.id for entity in compress(entities, rows >= len(store))))
    popularity = grown(store.array("entities.popularity"), len(whole))
    popularity[rows] = [entity.popularity or 0 for entity in entities]
    store = store.changed(
        {"entities.table": whole.table, "entities.by_id": whole.by_id, "entities.popularity": popularity}
    )
    store = _with_names(store, entities, rows, 1)
    return _with_profiles(store, entities, rows)


def _check_lookalikes(entities: Entities, new: Iterable[str]) -> None:
    """Ids are opaque, so these stay apart. But they print alike, and are seldom meant to be two."""
    odd = (entity for entity in new if not entity.isascii() or entity != entity.strip())
    forms = ((x, unicodedata.normalize(form, trim(x))) for x in odd for form in ("NFC", "NFD"))
    pairs = [(entity, form) for entity, form in forms if form != entity]
    found = entities.rows([form for _, form in pairs]) >= 0
    alike = Tally(
        "these ids differ only in Unicode form or in spaces, and were kept as two entities. "
        "Write them alike in every file, or join them with `kgemb merge`."
    )
    for one, other in sorted({tuple(sorted(pair)) for pair in compress(pairs, found)}):
        alike.add(f"{one!a} and {other!a}")
    alike.report()


def _with_names(store: EntityStore, entities: Sequence[Entity], rows: np.ndarray, sign: int) -> EntityStore:
    """Enter the names and aliases of these records or, with sign -1, take them out."""
    if not entities:
        return store
    tokens = tokenize(
        [*(e.name or e.id for e in entities), *chain.from_iterable(e.aliases for e in entities)]
    )
    owner = np.append(rows, np.repeat(rows, [len(entity.aliases) for entity in entities])).astype(np.int32)
    first, stop, bare = tokens.offsets[:-1], tokens.offsets[1:], names.bare_stops(tokens)
    full = NameUses.of(tokens, first, stop, owner, ALIAS)
    full.kind[: len(rows)] = TITLE
    uses = NameUses.join(
        [full, NameUses.of(tokens, first, bare, owner, BARE).where((bare < stop) & (full.kind == TITLE))]
    )
    uses = NameUses.join([uses, names.given_names(tokens, np.where(full.kind == TITLE, owner, -1))])
    store = names.with_names(store, uses._replace(weight=uses.weight * sign))
    return spellings.with_spellings(store, tokens, owner, len(rows)) if sign > 0 else store


def _plain_types(entity: Entity) -> list[str]:
    return [entity_type.rpartition(":")[2] for entity_type in entity.types]


def _with_profiles(store: EntityStore, entities: Sequence[Entity], rows: np.ndarray) -> EntityStore:
    """Replace these rows' types, the words of their descriptions, and the hints at their kind."""
    shape = len(store), MAX_COLUMNS
    types = [entity_type for entity in entities for entity_type in entity.types]
    keys = exact_keys(types)
    lexicon = store.lexicon("types").extended(keys, lambda new: [types[index] for index in new])
    typed = np.repeat(rows, [len(entity.types) for entity in entities])
    titles = store.spellings.selected(store.array("entities.title", np.int32)[rows])
    profiles, hints = (
        [np.array([[], []], np.int32)],
        [_name_hints(titles, Words.of(store, titles).word, rows)],
    )
    described = [index for index, entity in enumerate(entities) if entity.description or entity.types]
    for start in range(0, len(described), _TEXTS_AT_ONCE):
        chosen = described[start : start + _TEXTS_AT_ONCE]
        tokens = tokenize([" \n".join([entities[i].description, *_plain_types(entities[i])]) for i in chosen])
        word = Words.of(store, tokens).word
        profiles.append(np.array([rows[chosen][tokens.owners()], word], np.int32)[:, word >= 0])
        hints.append(_description_hints(tokens, word, rows[chosen]))
    profile, hint = np.hstack(profiles), np.hstack(hints)
    new = {
        "types": tally(typed, lexicon.find(keys), shape),
        "profiles": tally(profile[0], profile[1], shape),
        "hints": tally(hint[0], hint[1], shape),
    }
    changes = {f"counts.{name}": store.counts(name).replaced(rows, matrix) for name, matrix in new.items()}
    return store.changed({"lexicon.types": lexicon, **changes})


def _name_hints(titles: Tokens, word: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The outer words of a name and its qualifier: "Lake Erie", "Polish language", "Java (island)"."""
    named = np.diff(titles.offsets) > 0
    first, bare, stop = titles.offsets[:-1][named], names.bare_stops(titles)[named], titles.offsets[1:][named]
    cells = np.hstack(
        [
            [rows[named], word[token] * HINT_KINDS + kind]
            for token, kind in ((first, OPENS_NAME), (bare - 1, CLOSES_NAME), (stop - 1, CLOSES_NAME))
        ]
    )
    return cells[:, cells[1] >= 0]


def _description_hints(tokens: Tokens, word: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The words after a description's first "is", or else its first words."""
    owner, start = tokens.owners(), tokens.offsets[:-1].copy()
    copulas = np.flatnonzero(among(tokens.key, _COPULAS))
    copulas = copulas[rank_in_group(owner[copulas]) == 0]
    start[owner[copulas]] = copulas
    text, hint, _ = nearby(word, start, start, start, tokens.offsets[1:], _HINT_WORDS)
    return np.array([rows[text], hint * HINT_KINDS + DESCRIBES])
