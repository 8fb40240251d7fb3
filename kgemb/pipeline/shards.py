"""Decode a corpus once, into shards that every later pass reads quickly."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kgemb.corpus import Block, Document, Entity, Redirect, read_blocks
from kgemb.corpus.multistream import decompressing_on
from kgemb.disk import write_whole
from kgemb.linker.linker import in_batches
from kgemb.pipeline.workfiles import digest
from kgemb.pipeline.workspace import Workspace

_REGROUPED_CHARS = 3_000_000
# Three times what Wikipedia has.
_CHARS_FOR_A_LINK = 400


class Shard(Struct, frozen=True):
    """The documents of one file whose `lot` lies in [low, high)."""

    file: str
    low: float = 0
    high: float = 1

    def documents(self, folder: Path) -> list[Document]:
        documents = msgspec.msgpack.decode((folder / self.file).read_bytes(), type=list[Document])
        if (self.low, self.high) == (0, 1):
            return documents
        return [document for document in documents if self.low <= lot(document) < self.high]

    def is_whole(self, folder: Path) -> bool:
        path = folder / self.file
        return path.exists() and digest(path.read_bytes()) == path.stem


class Corpus(Struct):
    shards: list[Shard] = []
    entities: list[Entity] = []
    redirects: list[Redirect] = []
    documents: int = 0
    characters: int = 0
    links: int = 0
    subjects: int = 0
    warnings: list[str] = []

    def share_for(self, links: int) -> float:
        """The share of the documents that has so many links, if its text can be held in memory."""
        return min(1, links / max(self.links, 1), _CHARS_FOR_A_LINK * links / max(self.characters, 1))


def lot(document: Document) -> float:
    """A number in [0, 1) drawn from the text, so that copies of a document fall on one side of a split."""
    return zlib.crc32(document.text.encode()) / 2**32


def split(shards: Sequence[Shard], share: float) -> tuple[list[Shard], list[Shard]]:
    """That share of the documents, and the rest."""
    return [Shard(shard.file, 0, share) for shard in shards], [
        Shard(shard.file, share, 1) for shard in shards
    ]


def regrouped(shards: Sequence[Shard], work: Workspace) -> list[Shard]:
    """The few documents that these shards select, in few files."""
    selected = work.map(
        "holding out", Shard.documents, ((shard, work.folder) for shard in shards), len(shards)
    )
    return [
        write_shard(batch, work.folder)
        for batch in in_batches(chain.from_iterable(selected), _REGROUPED_CHARS)
    ]


def read_corpus(sources: Iterable[Any], work: Workspace) -> Corpus:
    corpus, tasks = Corpus(), ((block, work.folder) for block in read_blocks(sources))
    with decompressing_on(work.executor.threads):
        parts = list(work.map("reading", _decode, tasks, resumable=True))
    for part in parts:
        corpus.shards += part.shards
        corpus.entities += part.entities
        corpus.redirects += part.redirects
        corpus.documents += part.documents
        corpus.characters += part.characters
        corpus.links += part.links
        corpus.subjects += part.subjects
    return corpus


def write_shard(documents: list[Document], folder: Path) -> Shard:
    encoded = msgspec.msgpack.encode(documents)
    shard = Shard(f"{digest(encoded)}.shard")
    write_whole(folder / shard.file, lambda path: path.write_bytes(encoded))
    return shard


def _decode(block: Block, folder: Path) -> Corpus:
    records = list(block.records())
    documents = [record for record in records if isinstance(record, Document)]
    return Corpus(
        [write_shard(documents, folder)] if documents else [],
        [record for record in records if isinstance(record, Entity)],
        [record for record in records if isinstance(record, Redirect)],
        len(documents),
        sum(len(document.text) for document in documents),
        sum(isinstance(m.entity, str) for document in documents for m in document.mentions or ()),
        sum(document.entity is not None for document in documents),
    )
