"""Link files of any size: on worker processes that share the store's pages, in input order."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any

from kgemb.corpus import Document, read_documents
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.nil_clusters import assign_nil_ids
from kgemb.linker.results import Link
from kgemb.pipeline.executor import Executor

# Starting workers costs about as much as linking half this many batches.
_WORKERS_FROM = 24
_READ_AHEAD = 1000

Linked = tuple[Document, list[Link]]


def link_sources(
    linker: Linker,
    sources: Sequence[Any],
    *,
    explain: bool = False,
    cluster_nil: bool = False,
    threads: int | None = None,
) -> Iterator[Linked]:
    """Each document with its links, which list candidates only with `explain`.

    The source "-" is standard input, which is answered as it arrives. `cluster_nil` waits for the end.
    """
    documents = read_documents(sources)
    linked: Iterator[Linked]
    if "-" in map(str, sources):
        linked = (
            pair for batch in _as_they_arrive(documents) for pair in linker.stream(batch, explain=explain)
        )
    else:
        linked = _on_workers(linker, documents, explain, threads)
    return iter(assign_nil_ids(linker.store, list(linked))) if cluster_nil else linked


def _on_workers(
    linker: Linker, documents: Iterator[Document], explain: bool, threads: int | None
) -> Iterator[Linked]:
    options = linker.store.path, linker.type, linker.min_confidence, linker.lang, linker.neural
    tasks = ((options, batch, explain) for batch in in_batches(documents))
    try:
        with Executor(threads) as executor:
            for linked in executor.map(_link, tasks, _WORKERS_FROM):
                yield from linked
    finally:
        _open.cache_clear()


@lru_cache(maxsize=1)
def _open(
    path: Path, entity_type: str | None, min_confidence: float, lang: str | None, neural: bool
) -> Linker:
    return Linker(path, type=entity_type, min_confidence=min_confidence, lang=lang, neural=neural)


def _link(options: tuple[Any, ...], documents: list[Document], explain: bool) -> list[Linked]:
    return list(_open(*options).stream(documents, explain=explain, candidates=explain))


def _as_they_arrive(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """Batches of whatever has been read so far: large from a fast writer, and single from a slow one."""
    queue: Queue[Document | Exception | None] = Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for document in documents:
                queue.put(document)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    batch: list[Document] = []
    while True:
        try:
            item = queue.get(block=not batch)
        except Empty:
            yield batch
            batch = []
            continue
        if not isinstance(item, Document):
            yield batch
            if item is None:
                return
            raise item
        batch.append(item)
        if len(batch) == _READ_AHEAD:
            yield batch
            batch = []
