"""Where a job keeps its shards, parses and finished stages, and how it runs and reports them."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kgemb.disk import CACHE_SUFFIX, UNFINISHED_SUFFIX, needing_room
from kgemb.entity_store import files
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, KgembWarning
from kgemb.factorize.checkpoints import checkpoints_in
from kgemb.pipeline.executor import Executor
from kgemb.pipeline.memory import Memory
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.workfiles import code_digest, delete, digest, kept, noting_warnings, temporary_folder

_WARNINGS = "stage_warnings"
_PROGRESS_SUFFIX = ".progress"
_WORK_SUFFIXES = (".json", ".shard", ".trees", UNFINISHED_SUFFIX, _PROGRESS_SUFFIX)

Result = TypeVar("Result")


@lru_cache(maxsize=1)
def open_shared(manifest: Path) -> EntityStore:
    """In a worker, the store that `Workspace.share` wrote."""
    return EntityStore(*files.read_parts(manifest))


def _is_whole(manifest: Path) -> bool:
    try:
        files.verify(manifest.parent, manifest.name)
    except KgembError:
        return False
    return True


class Workspace:
    def __init__(
        self, folder: Path, settings: Settings, executor: Executor, memory: Memory, progress: Progress
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.executor = executor
        self.memory = memory
        self.keys: dict[str, str] = {}
        self.reused: set[str] = set()  # The stages that an earlier run did, in whole or in part.
        self.in_use: set[str] = set()  # The shards that `clean` leaves.
        self._began = time.time() - 1  # File times are coarser than the clock.
        self._progress = progress
        self._manifests: list[Path] = []
        self._checkpoints: Path | None = None
        self._passes = 0

    def stage(
        self, name: str, depends: Any, store: EntityStore, compute: Callable[[EntityStore], EntityStore]
    ) -> EntityStore:
        """`compute(store)`, unless it was done before under the same `depends`."""
        self.keys[name] = digest(code_digest(), name, depends)
        manifest, began = self.folder / f"{name}-{self.keys[name]}.json", time.perf_counter()
        if _is_whole(manifest):
            self.reused.add(name)
            self.report_cached(name, files.read_manifest(manifest).facts.get(_WARNINGS, []))
        else:
            with self.task(name), self.resuming(name, self.keys[name]), noting_warnings() as noted:
                done = compute(store)
                parts = {key: part for key, part in done.parts.items() if store.parts.get(key) is not part}
                facts = {key: fact for key, fact in done.facts.items() if store.facts.get(key) != fact}
                files.write_parts(manifest, parts, facts | {_WARNINGS: noted})
                del done, parts
            self.report(name, began)
        self._manifests.append(manifest)
        # Mapped afresh, every part gives back the memory that the stage paged in.
        parts, facts = {}, store.facts
        for finished in self._manifests:
            more_parts, more_facts = files.read_parts(finished)
            parts, facts = parts | more_parts, facts | more_facts
        del facts[_WARNINGS]
        return EntityStore(parts, facts)

    def expect(self, entities: int, links: int, extra: float = 0) -> None:
        """Refuse a job of this size if it cannot keep to its limit, and stop workers that would not fit."""
        self.memory.plan(entities, links, extra)
        if not self.memory.has_room_to_grow():
            self.executor.release()

    def content(self, *left_out: str) -> str:
        """A digest of what the stages have made so far, but for the parts whose names begin like these."""
        made = [files.read_manifest(manifest) for manifest in self._manifests]
        parts = {name: part.file for one in made for name, part in one.parts.items()}
        return digest(
            sorted(item for item in parts.items() if not item[0].startswith(left_out)),
            [one.facts | {_WARNINGS: None} for one in made],
        )

    @contextmanager
    def resuming(self, name: str, key: str) -> Iterator[None]:
        """Keep finished shards and epochs until the block succeeds, for a later run under the same key."""
        folder = self.folder / f"{name}-{key}{_PROGRESS_SUFFIX}"
        for other in self.folder.glob(f"{name}-*{_PROGRESS_SUFFIX}"):
            if other != folder:
                delete(other)
        folder.mkdir(exist_ok=True)
        if any(folder.iterdir()):
            self.reused.add(name)
        self._checkpoints, self._passes, cluster = folder, 0, self.executor.cluster
        try:
            with checkpoints_in(folder, together=cluster.together if cluster else None):
                yield
        finally:
            self._checkpoints = None
        delete(folder)

    def share(self, store: EntityStore, *prefixes: str) -> Path:
        """Write some of a store's parts where workers can map them."""
        manifest = self.folder / f"shared-{uuid.uuid4().hex}.json"
        files.write_parts(
            manifest, {k: v for k, v in store.parts.items() if k.startswith(prefixes)}, store.facts
        )
        return manifest

    def map(
        self,
        label: str,
        function: Callable[..., Result],
        tasks: Iterable[tuple[Any, ...]],
        total: int | None = None,
        *,
        resumable: bool = False,
    ) -> Iterator[Result]:
        """A `resumable` function gives plain data and arrays, of its annotated type, which a rerun reuses."""
        run: Callable[..., Result] = function
        if resumable and (folder := self._checkpoints):
            number = self._passes = self._passes + 1
            run, tasks = kept, ((folder / f"{number}-{n}", function, *task) for n, task in enumerate(tasks))
        with self.task(f"  {label}", total) as advance:
            for result in self.executor.map(run, tasks):
                advance()
                self.memory.check(label)
                yield result
        open_shared.cache_clear()

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        task = self._progress.add_task(label, total=total)
        try:
            yield lambda: self._progress.advance(task)
        finally:
            self._progress.remove_task(task)

    def report(self, name: str, began: float, more: str = "") -> None:
        resumed = ", resumed" if name in self.reused else ""
        self.say(f"{name:<10} {time.perf_counter() - began:.1f} s{resumed}{more}")
        self.memory.review(name)

    def report_cached(self, name: str, noted: Iterable[str], more: str = "") -> None:
        self.say(f"{name:<10} cached{more}")
        for message in noted:
            warnings.warn(message, KgembWarning, stacklevel=2)

    def say(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def clean(self) -> None:
        """Delete all but what this job made or used."""
        wanted = self.in_use | {manifest.name for manifest in self._manifests}
        files.sweep(self.folder, self._manifests)
        for path in self.folder.iterdir():
            # Parses also stay if the stage that would have used them was skipped.
            if path.suffix == ".trees" and ("parse" in self.reused or path.stat().st_mtime >= self._began):
                continue
            if path.name not in wanted and path.suffix in _WORK_SUFFIXES:
                delete(path)


def _clear_debris(folder: Path) -> None:
    """Delete what a killed job left that no later one can use."""
    for pattern in (f"*{UNFINISHED_SUFFIX}", f"*/*{UNFINISHED_SUFFIX}", "shared-*.json", "tmp*"):
        for path in folder.glob(pattern):
            delete(path)


@contextmanager
def workspace(settings: Settings, show: bool, store: Path | None = None) -> Iterator[Workspace]:
    """With `store`, the workspace lies beside it and outlives the job."""
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True, quiet=not show)
    bars = Progress(*columns, console=console, transient=True, disable=not (show and console.is_terminal))
    with Memory(settings.memory) as memory, ExitStack() as stack:
        folder = (
            store.with_name(store.name + CACHE_SUFFIX) if store else stack.enter_context(temporary_folder())
        )
        stack.enter_context(needing_room(folder))
        if store:
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / files.LOCK)
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except Timeout:
                console.print(f"Waiting for another build of {store} to end.", markup=False, soft_wrap=True)
                stack.enter_context(lock)
            _clear_debris(folder)
        with Executor(settings.threads, settings.scheduler, folder, memory) as executor, bars:
            yield Workspace(folder, settings, executor, memory, bars)
        if not store:  # A build is reviewed after each stage.
            memory.review("the update")
