"""What a job is given: tables, and a corpus that is read once for as long as its files stay the same."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

from kgemb.corpus import Document, list_files, read_entities, read_relations
from kgemb.entity_store import files
from kgemb.pipeline.counting import Knowledge, Labels
from kgemb.pipeline.facts import Facts
from kgemb.pipeline.learning import labelled
from kgemb.pipeline.shards import Corpus, Shard, read_corpus, regrouped
from kgemb.pipeline.workfiles import code_digest, digest, keep, noting_warnings, recall
from kgemb.pipeline.workspace import Workspace


def read_tables(entities: Any, relations: Any, lang: str, work: Workspace) -> Knowledge:
    return Knowledge(
        [] if entities is None else list(read_entities(entities, lang)),
        Facts.of(() if relations is None else read_relations(relations), work.folder),
    )


def labelled_in(shards: Sequence[Shard], corpus: Corpus, work: Workspace) -> list[Document]:
    labels = Labels(corpus.redirects)
    return [document for shard in shards for document in labelled(shard.documents(work.folder), labels)]


def checksums(sources: Iterable[Any]) -> list[list[str]]:
    """The name and checksum of each file among the sources. A pipe has no checksum."""
    paths = list_files([source for source in sources if isinstance(source, str | os.PathLike)])
    return [[path.name, files.checksum(path) if path.is_file() else ""] for path in paths]


def cached_corpus(name: str, sources: Sequence[Any], sums: list[list[str]], work: Workspace) -> Corpus:
    """`sums` are the sources' checksums."""
    if not sources:
        return Corpus()
    key = digest(code_digest(), sums)
    path, began = work.folder / f"{name}-{key}.shard", time.perf_counter()
    # Documents in memory, and pipes, have no checksum to find them by.
    repeatable = all(isinstance(source, str | os.PathLike) for source in sources) and all(x for _, x in sums)
    corpus = recall(path, Corpus) if repeatable else None
    if corpus and all(shard.is_whole(work.folder) for shard in corpus.shards):
        work.report_cached(name, corpus.warnings, f" {_size(corpus)}")
    else:
        with work.resuming(name, key) if repeatable else nullcontext(), noting_warnings() as noted:
            corpus = read_corpus(sources, work)
            corpus.warnings = noted
            if repeatable:
                keep(path, corpus)
        work.report(name, began, f" {_size(corpus)}")
    work.in_use.update([path.name, *(shard.file for shard in corpus.shards)])
    return corpus


def _size(corpus: Corpus) -> str:
    return f"({corpus.documents:,} documents, {corpus.links:,} links)"


def cached_regrouping(shards: Sequence[Shard], work: Workspace) -> list[Shard]:
    path = work.folder / f"held-{digest(code_digest(), shards)}.shard"
    groups = recall(path, list[Shard])
    if groups is None or not all(shard.is_whole(work.folder) for shard in groups):
        keep(path, groups := regrouped(shards, work))
    work.in_use.update([path.name, *(shard.file for shard in groups)])
    return groups
