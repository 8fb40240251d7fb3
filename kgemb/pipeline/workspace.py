"""Where a job keeps its shards, parses and finished stages, and how it runs and reports them."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import msgspec
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kgemb.entity_store import files
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.pipeline.executor import Executor
from kgemb.pipeline.settings import Settings

CACHE_SUFFIX = ".kgemb-cache"

Result = TypeVar("Result")


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:24]


@cache
def code_digest() -> str:
    """Stages are cached under this too, so that another version of kgemb does not reuse them."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """A killed job must not leave half a file under a name that a later one trusts."""
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    write(unfinished)
    unfinished.replace(path)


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
    def __init__(self, folder: Path, settings: Settings, executor: Executor, progress: Progress) -> None:
        self.folder = folder
        self.settings = settings
        self.executor = executor
        self.keys: dict[str, str] = {}
        self.reused: set[str] = set()
        self._progress = progress
        self._manifests: list[Path] = []

    def stage(
        self, name: str, depends: Any, store: EntityStore, compute: Callable[[EntityStore], EntityStore]
    ) -> EntityStore:
        """`compute(store)`, unless it was done before under the same `depends`."""
        self.keys[name] = digest(code_digest(), name, depends)
        manifest, began = self.folder / f"{name}-{self.keys[name]}.json", time.perf_counter()
        cached = _is_whole(manifest)
        if cached:
            self.reused.add(name)
        else:
            with self.task(name):
                done = compute(store)
                parts = {key: part for key, part in done.parts.items() if store.parts.get(key) is not part}
                facts = {key: fact for key, fact in done.facts.items() if store.facts.get(key) != fact}
                files.write_parts(manifest, parts, facts)
                del done, parts
        self.say(f"{name:<10} {'cached' if cached else f'{time.perf_counter() - began:.1f} s'}")
        self._manifests.append(manifest)
        # Mapped afresh, every part gives back the memory that the stage paged in.
        parts, facts = {}, store.facts
        for finished in self._manifests:
            more_parts, more_facts = files.read_parts(finished)
            parts, facts = parts | more_parts, facts | more_facts
        return EntityStore(parts, facts)

    def share(self, store: EntityStore, *prefixes: str) -> Path:
        """Write some of a store's parts where workers can map them."""
        manifest = self.folder / f"shared-{time.time_ns()}.json"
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
    ) -> Iterator[Result]:
        with self.task(f"  {label}", total) as advance:
            for result in self.executor.map(function, tasks):
                advance()
                yield result
        open_shared.cache_clear()

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        task = self._progress.add_task(label, total=total)
        try:
            yield lambda: self._progress.advance(task)
        finally:
            self._progress.remove_task(task)

    def say(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def clean(self, kept: Iterable[str]) -> None:
        """Delete all but this job's stages and the files named."""
        names = {*kept, files.LOCK, *(manifest.name for manifest in self._manifests)}
        files.sweep(self.folder, self._manifests)
        for path in self.folder.iterdir():
            if path.name not in names and path.suffix in (".json", ".shard", ".trees", ".tmp"):
                path.unlink()


@contextmanager
def workspace(settings: Settings, show: bool, store: Path | None = None) -> Iterator[Workspace]:
    """With `store`, the workspace lies beside it and outlives the job."""
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True, quiet=not show)
    bars = Progress(*columns, console=console, transient=True, disable=not (show and console.is_terminal))
    with TemporaryDirectory(prefix="kgemb-", ignore_cleanup_errors=True) as temporary:
        folder = store.with_name(store.name + CACHE_SUFFIX) if store else Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / files.LOCK), Executor(settings.threads) as executor, bars:
            yield Workspace(folder, settings, executor, bars)
