"""Link on one thread, taking together whatever requests arrived while it was busy.

Most of the cost of a short text is the fixed cost of a call, so under load a batch shares it. Nothing
waits for a batch to fill.
"""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from queue import SimpleQueue
from typing import NamedTuple

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.linker import Linker
from kgemb.linker.results import Links


class Options(NamedTuple):
    store: EntityStore
    type: str | None = None
    min_confidence: float = 0.0
    explain: bool = False


class _Job(NamedTuple):
    options: Options
    documents: list[Document]
    result: Future[list[Links]]


class Batcher:
    def __init__(self) -> None:
        self._waiting = SimpleQueue[_Job]()
        self._thread = ThreadPoolExecutor(1, "linker")
        self._linker = lru_cache(maxsize=16)(Linker)
        self._store: EntityStore | None = None

    def submit(self, options: Options, documents: list[Document]) -> Future[list[Links]]:
        job = _Job(options, documents, Future())
        self._waiting.put(job)
        self._thread.submit(self._link_waiting)
        return job.result

    def _link_waiting(self) -> None:
        groups = defaultdict(list)
        for number in range(self._waiting.qsize()):
            job = self._waiting.get()
            if job.result.set_running_or_notify_cancel():
                # A reply must not find its parent among the documents of another client.
                alone = any(document.parent for document in job.documents)
                groups[job.options, number if alone else None].append(job)
        for jobs in groups.values():
            self._link(jobs)

    def _link(self, jobs: list[_Job]) -> None:
        store, entity_type, min_confidence, explain = jobs[0].options
        if store is not self._store:  # Let go of the files of the last version.
            self._store = store
            self._linker.cache_clear()
        try:
            linker = self._linker(store, type=entity_type, min_confidence=min_confidence)
            documents = (document for job in jobs for document in job.documents)
            linked = iter(
                [links for _, links in linker.stream(documents, explain=explain, candidates=explain)]
            )
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
            else:  # Only the request at fault should fail.
                for job in jobs:
                    self._link([job])
        else:
            for job in jobs:
                job.result.set_result(list(islice(linked, len(job.documents))))
