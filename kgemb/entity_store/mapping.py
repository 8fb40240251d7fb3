"""Arrays that lie in files, whose pages can be handed back at any time."""

import mmap
import threading
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from weakref import WeakSet

import numpy as np

_SPILL_BYTES = 16 << 20
_maps: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()


def releasable(pages: mmap.mmap) -> mmap.mmap:
    with _lock:
        _maps.add(pages)
    return pages


def release_pages() -> None:
    """Take the mapped files out of this process's memory. They are read in again where they are used."""
    with _lock:
        maps = list(_maps) if hasattr(mmap, "MADV_DONTNEED") else []
    for pages in maps:
        pages.madvise(mmap.MADV_DONTNEED)


class Spill:
    """An array that is written in pieces. Given a folder, a large one goes to a nameless file there."""

    def __init__(self, dtype: type, folder: Path | None) -> None:
        self._folder = folder
        self._pieces: list[np.ndarray] = [np.empty(0, dtype)]
        self._file: IO[bytes] | None = None

    def append(self, piece: np.ndarray) -> None:
        self._pieces.append(np.ascontiguousarray(piece, self._pieces[0].dtype))
        if self._folder and (self._file or sum(held.nbytes for held in self._pieces) > _SPILL_BYTES):
            self._file = self._file or TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.writelines(held.data for held in self._pieces)
            del self._pieces[1:]

    def finish(self) -> np.ndarray:
        if self._file is None:
            return np.concatenate(self._pieces)
        with self._file as file:
            file.flush()
            return np.frombuffer(releasable(mmap.mmap(file.fileno(), 0)), self._pieces[0].dtype)
