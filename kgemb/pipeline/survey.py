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
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.setting.pronouns import count_pronouns
from kgemb.linker.threads import name_of
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.workspace import Workspace

# Of each kind of document, about so much is kept.
_CHARS = 3_000_000
_LEAD_CHARS, _MOST_DESCRIBED, _TEXTS_AT_ONCE = 600, 100_000, 2000
_EARLIER_TURNS, _SURE = 4, 0.8


class Survey(NamedTuple):
    described: np.ndarray  # Rows of entities, and the pronouns counted where each is described.
    pronouns: np.ndarray
    focused: list[Document]  # Labelled or not.
    held_out_focused: list[Document]
    threads: list[Document]  # Held-out replies with their labels, and their earlier turns without.
    unlabelled: list[Document]  # Replies with their parents, and then other text.


class _Part(NamedTuple):
    subjects: list[str]
    pronouns: np.ndarray
    focused: list[Document]
    unlabelled: list[Document]


def survey(
    store: EntityStore,
    held_out: Sequence[Document],
    labelled: Sequence[Shard],
    raw: Sequence[Shard],
    work: Workspace,
) -> Survey:
    """Labels in the `raw` shards are not read."""
    shards = [*labelled, *raw]
    lang, quota = store.facts["lang"], _CHARS // max(len(shards), 1)
    tasks = (
        (shard, n >= len(labelled), work.folder, lang, quota, _MOST_DESCRIBED // len(shards) + 1)
        for n, shard in enumerate(shards)
    )
    parts = list(work.map("survey", _survey_shard, tasks, len(shards)))
    descriptions = Strings(store.entities.table["description"])
    rows = np.flatnonzero(descriptions.lengths() > 0)
    rows = rows[:: len(rows) // _MOST_DESCRIBED + 1]
    counts = [
        _pronouns(descriptions.take(some), lang)
        for some in np.array_split(rows, len(rows) // _TEXTS_AT_ONCE + 1)
    ]
    rows = np.append(rows, store.entities.rows([subject for part in parts for subject in part.subjects]))
    pronouns = np.concatenate([*counts, *(part.pronouns for part in parts)])
    unlabelled = [document for part in parts for document in part.unlabelled]
    replies = [document for document in held_out if document.parent is not None]
    earlier = _earlier_turns([*replies, *unlabelled], held_out, shards, work)
    unseen = {document.text for document in held_out if document.focus is not None}
    return Survey(
        rows[rows >= 0],
        pronouns[rows >= 0],
        _with_known_focus(store, [d for part in parts for d in part.focused if d.text not in unseen]),
        _with_known_focus(store, [document for document in held_out if document.focus is not None]),
        _closed(replies, earlier, _EARLIER_TURNS),
        _closed(unlabelled, earlier, 1),
    )


def _pronouns(texts: list[str], lang: str) -> np.ndarray:
    return count_pronouns(tokenize([text[:_LEAD_CHARS] for text in texts]), wording_of(lang))


def _survey_shard(shard: Shard, raw: bool, folder: Path, lang: str, chars: int, most_pages: int) -> _Part:
    documents = [
        document for document in shard.documents(folder) if language_code(document.lang or lang) == lang
    ]
    if raw:
        documents = [structs.replace(document, entity=None, mentions=None) for document in documents]
    pages = [document for document in documents if document.entity][:most_pages]
    bare = [d for d in documents if not d.entity and all(m.entity is UNSET for m in d.mentions or ())]
    bare.sort(key=lambda document: document.parent is None)
    return _Part(
        [str(page.entity) for page in pages],
        _pronouns([page.text for page in pages], lang),
        next(in_batches((document for document in documents if document.focus is not None), chars), []),
        next(in_batches(bare, chars // 2), []),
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


def _earlier_turns(
    replies: list[Document], held_out: Sequence[Document], shards: Sequence[Shard], work: Workspace
) -> dict[str | None, Document]:
    found: dict[str | None, Document] = {d.id: d for d in held_out if d.id is not None}
    for _ in range(_EARLIER_TURNS):
        parents = {reply.parent for reply in replies} - {None}
        if wanted := parents - found.keys():
            for some in work.map("parents", _with_ids, ((shard, work.folder, wanted) for shard in shards)):
                found |= {document.id: document for document in some}
        replies = [found[parent] for parent in parents if parent in found]
    return found


def _with_ids(shard: Shard, folder: Path, ids: set[str]) -> list[Document]:
    return [document for document in shard.documents(folder) if document.id in ids]


def _closed(documents: list[Document], earlier: dict[str | None, Document], turns: int) -> list[Document]:
    """These documents and some turns above them, with no `parent` that is not among them, and no focus."""
    closed, ids = list(documents), {document.id for document in documents}
    for _ in range(turns):
        above = [
            earlier[id] for id in dict.fromkeys(d.parent for d in closed) if id in earlier and id not in ids
        ]
        ids |= {document.id for document in above}
        closed += [
            structs.replace(d, mentions=d.mentions and [structs.replace(m, entity=UNSET) for m in d.mentions])
            for d in above
        ]
    return [structs.replace(d, parent=d.parent if d.parent in ids else None, focus=None) for d in closed]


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
