"""Fetch from a corpus what some documents reply to."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import UNSET, structs

from kgemb.corpus import Document
from kgemb.pipeline.sampling import Sample
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.workspace import Workspace

# At each step up the threads, about so much is fetched. A reply whose parent is left out stands alone.
_CHARS = 9_000_000
_TURNS = 4


def labelled_threads(
    held_out: Sequence[Document], shards: Sequence[Shard], work: Workspace
) -> list[Document]:
    """The held-out replies with their labels, and their earlier turns without."""
    return with_earlier_turns([d for d in held_out if d.parent is not None], _TURNS, held_out, shards, work)


def with_earlier_turns(
    documents: list[Document],
    turns: int,
    held_out: Sequence[Document],
    shards: Sequence[Shard],
    work: Workspace,
) -> list[Document]:
    """These documents and some turns above them, with no `parent` that is not among them, and no focus."""
    closed, above, ids = list(documents), documents, {document.id for document in documents}
    known = {document.id: document for document in held_out}
    for _ in range(turns):
        parents = [parent for d in above if (parent := d.parent) is not None and parent not in ids]
        if wanted := set(parents).difference(known):
            known |= {document.id: document for document in _fetched(wanted, shards, work)}
        above = [known[parent] for parent in dict.fromkeys(parents) if parent in known]
        ids |= {document.id for document in above}
        closed += [
            structs.replace(d, mentions=d.mentions and [structs.replace(m, entity=UNSET) for m in d.mentions])
            for d in above
        ]
    return [structs.replace(d, parent=d.parent if d.parent in ids else None, focus=None) for d in closed]


def _fetched(ids: set[str], shards: Sequence[Shard], work: Workspace) -> list[Document]:
    sample, tasks = Sample(_CHARS, work.settings.seed), ((shard, work.folder, ids) for shard in shards)
    for documents in work.map("parents", _with_ids, tasks, len(shards)):
        sample.extend(documents)
    return sample.documents()


def _with_ids(shard: Shard, folder: Path, ids: set[str]) -> list[Document]:
    return [document for document in shard.documents(folder) if document.id in ids]
