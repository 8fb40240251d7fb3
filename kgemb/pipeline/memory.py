"""Keep a job's processes under a memory limit.

What follows the length of the corpus is always streamed or spilled, so the limit never changes a result.
It decides how many workers run, when mapped files leave memory, and whether the job is refused.
"""

import ctypes
import re
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from kgemb.entity_store.mapping import release_pages
from kgemb.errors import KgembError, KgembWarning

# In bytes, fitted to the peaks of builds from Wikipedia and from a gazetteer, of up to 240,000 entities.
_BASE, _PER_ENTITY, _PER_LINK, _MOST_FOR_LINKS = 550e6, 2500, 400, 700e6
_PER_WORKER = 500e6
_MAPPED_SHARE, _WATCH_SECONDS = 0.1, 0.2
_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", re.I)
_GROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def parse_size(size: str | int) -> int:
    """Bytes, from a number of them or a text such as "8GB", "1.5 GiB" or "900M"."""
    if isinstance(size, int):
        return size
    if not (parts := _SIZE.fullmatch(size.strip())):
        raise KgembError(f'The memory limit "{size}" is not a size with a unit. Write it like "8GB".')
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** ("kmgt".index(parts[2].lower()) + 1))


def needed(entities: int, links: int, extra: float = 0) -> float:
    """About the peak of a job that has no workers. `extra` is what some other stage holds at once."""
    return _BASE + max(_PER_ENTITY * entities + min(_PER_LINK * links, _MOST_FOR_LINKS), extra)


def give_back() -> None:
    """Return freed memory to the system. The GNU allocator would keep it, beyond the workers' reach."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def shed_pages(limit: int) -> None:
    """Release this process's mapped files once they take a good part of the limit."""
    if getattr(psutil.Process().memory_info(), "shared", limit) > _MAPPED_SHARE * limit:
        release_pages()


def _private(process: psutil.Process) -> int:
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return memory.rss - getattr(memory, "shared", 0)


def _machine_room() -> int:
    room = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # A container may have less.
        room = min(room, int(_GROUP_LIMIT.read_text()) - _private(psutil.Process()))
    return room


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"


def _excess(step: str, used: int, limit: int) -> str:
    return f'"{step}" took {_gigabytes(used)}, over the memory limit of {_gigabytes(limit)}.'


class Memory:
    """The memory that a job's process and its workers hold, not counting mapped files."""

    def __init__(self, limit: str | int | None = None) -> None:
        self.limit = None if limit is None else parse_size(limit)
        self._process = psutil.Process()
        self._others = set(self._process.children()) if self.limit else set()
        self._planned, self._peak = _BASE, 0
        self._done = threading.Event()
        self.plan(0, 0)

    def __enter__(self) -> Self:
        if self.limit:
            threading.Thread(target=self._watch, args=(self.limit,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def plan(self, entities: int, links: int, extra: float = 0) -> None:
        """Refuse now a job that is known to be too large."""
        self._planned = max(self._planned, needed(entities, links, extra))
        if self.limit is not None and self._planned > self.limit:
            subject = f"a job with {entities:,} entities and {links:,} links" if entities else "this job"
            raise KgembError(
                f"The memory limit is {_gigabytes(self.limit)}, but {subject} needs at least about "
                f"{_gigabytes(self._planned)}. Raise --memory; a build goes on from where it stopped."
            )

    def workers(self, threads: int) -> int:
        """As many as fit beside this process. One means that this process does the work itself."""
        give_back()
        # This process may grow while they run.
        own = max(self._planned, self.used() + _PER_WORKER) if self.limit else 0
        room = self.limit - own if self.limit else _machine_room()
        return max(1, min(threads, int(room // _PER_WORKER)))

    def has_room_to_grow(self) -> bool:
        """Whether this process can reach its planned size beside the workers that it has."""
        return self.limit is None or self._planned + self.used() - _private(self._process) <= self.limit

    def used(self) -> int:
        return sum(map(_private, {self._process, *self._process.children()} - self._others))

    def check(self, step: str) -> None:
        """Stop a job that is over its limit, and stays so."""
        if self.limit is not None and self._peak > self.limit and self.used() > self.limit:
            give_back()
            if (used := self.used()) > self.limit:
                raise KgembError(
                    f"{_excess(step, used, self.limit)} Raise --memory or lower --threads; "
                    "a build goes on from where it stopped."
                )

    def review(self, stage: str) -> None:
        """End a stage, with a warning if it was over the limit for a while."""
        give_back()
        self.check(stage)
        peak, self._peak = self._peak, 0
        if self.limit is not None and peak > self.limit:
            warnings.warn(_excess(stage, peak, self.limit), KgembWarning, stacklevel=2)

    def _watch(self, limit: int) -> None:
        while not self._done.wait(_WATCH_SECONDS):
            shed_pages(limit)
            self._peak = max(self._peak, self.used())
