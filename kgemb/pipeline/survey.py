"""Look through a corpus for what tells of settings: replies, texts with a focus, and entities' pronouns."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, structs

from kgemb.corpus import Document, Mention
from kgemb.entity_store.entities import Strings
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, KgembWarning
from kgemb.features.tokens import string_keys, tokenize
from kgemb.features.wording import language_code, wording_of
from kgemb.linker.linker import Linker
from kgemb.linker.setting.pronouns import count_pronouns
from kgemb.linker.threads import name_of
from kgemb.pipeline.earlier_turns import with_earlier_turns
from kgemb.pipeline.sampling import Sample
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.workspace import Workspace

# About so much is sampled of the documents with a focus, and of those with no label.
_FOCUSED_CHARS, _BARE_CHARS = 3_000_000, 1_500_000
_LEAD_CHARS, _MOST_DESCRIBED, _TEXTS_AT_ONCE = 600, 100_000, 2000
_SURE = 0.8


class Survey(NamedTuple):
    described: np.ndarray  # Rows of entities, and the pronouns counted where each is described.
    pronouns: np.ndarray
    focused: list[Document]  # Labelled or not.
    held_out_focused: list[Document]
    unlabelled: list[Document]  # Replies with their parents, and then other text.


class _Part(NamedTuple):
    subjects: list[str]
    pronouns: np.ndarray
    focused: list[Document]
    bare: list[Document]


def survey(
    store: EntityStore,
    held_out: Sequence[Document],
    labelled: Sequence[Shard],
    raw: Sequence[Shard],
    work: Workspace,
) -> Survey:
    """Labels in the `raw` shards are not read."""
    shards, lang, seed = [*labelled, *raw], store.facts["lang"], work.settings.seed
    held_out_focused = [document for document in held_out if document.focus is not None]
    unseen = {document.text for document in held_out_focused}
    focused, bare = Sample(_FOCUSED_CHARS, seed), Sample(_BARE_CHARS, seed, by_thread=True)
    described, pronouns = _from_descriptions(store)
    tasks = (
        (shard, n >= len(labelled), work.folder, lang, _MOST_DESCRIBED // len(shards) + 1)
        for n, shard in enumerate(shards)
    )
    for part in work.map("survey", _survey_shard, tasks, len(shards)):
        described.append(store.entities.rows(part.subjects))
        pronouns.append(part.pronouns)
        focused.extend(document for document in part.focused if document.text not in unseen)
        bare.extend(part.bare)
    rows, replies_first = np.concatenate(described), sorted(bare.documents(), key=lambda d: d.parent is None)
    return Survey(
        rows[rows >= 0],
        np.concatenate(pronouns)[rows >= 0],
        _with_known_focus(store, focused.documents()),
        _with_known_focus(store, held_out_focused),
        with_earlier_turns(replies_first, 1, held_out, shards, work),
    )


def _from_descriptions(store: EntityStore) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Rows and their pronouns, in pieces."""
    descriptions = Strings(store.entities.table["description"])
    rows = np.flatnonzero(descriptions.lengths() > 0)
    rows = rows[:: len(rows) // _MOST_DESCRIBED + 1]
    pieces = np.array_split(rows, len(rows) // _TEXTS_AT_ONCE + 1)
    return pieces, [_pronouns(descriptions.take(some), store.facts["lang"]) for some in pieces]


def _pronouns(texts: list[str], lang: str) -> np.ndarray:
    return count_pronouns(tokenize([text[:_LEAD_CHARS] for text in texts]), wording_of(lang))


def _survey_shard(shard: Shard, raw: bool, folder: Path, lang: str, most_pages: int) -> _Part:
    documents = [
        document for document in shard.documents(folder) if language_code(document.lang or lang) == lang
    ]
    if raw:
        documents = [structs.replace(document, entity=None, mentions=None) for document in documents]
    pages = [document for document in documents if document.entity][:most_pages]
    return _Part(
        [str(page.entity) for page in pages],
        _pronouns([page.text for page in pages], lang),
        [document for document in documents if document.focus is not None],
        [d for d in documents if not d.entity and all(m.entity is UNSET for m in d.mentions or ())],
    )


def _with_known_focus(store: EntityStore, documents: list[Document]) -> list[Document]:
    known, unknown = [], []
    for document in documents:
        try:
            store.row(str(document.focus))
            known.append(structs.replace(document, parent=None))
        except KgembError:
            unknown.append(document)
    if unknown:
        message = (
            f'{name_of(unknown[0])} has the focus "{unknown[0].focus}", which is not among the entities. '
            f"Nothing is learned from the focus of {len(unknown):,} such documents."
        )
        warnings.warn(message, KgembWarning, stacklevel=2)
    return known


def by_canonical_names(store: EntityStore, documents: list[Document]) -> list[Document]:
    """Unlabelled documents with those mentions labelled that surely name an entity by its own name."""
    alone = (structs.replace(document, parent=None, mentions=None) for document in documents)
    labelled = []
    for document, (_, links) in zip(documents, Linker(store).stream(alone, candidates=False), strict=True):
        sure = [link for link in links if link.entity is not None and link.confidence >= _SURE]
        names = store.entities.names.take(store.entities.rows([str(link.entity) for link in sure]))
        canonical = string_keys(names) == string_keys([link.text for link in sure])
        mentions = [
            Mention(k.start, k.end, k.entity) for k, same in zip(sure, canonical, strict=True) if same
        ]
        labelled.append(structs.replace(document, mentions=mentions))
    return labelled
