"""Writing that survives a kill, a power cut or a full disk."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from kgemb.errors import KgembError

UNFINISHED_SUFFIX, CACHE_SUFFIX = ".tmp", ".kgemb-cache"
MANIFEST = "manifest.json"
# What NumPy raises for an npz file that is missing or damaged.
UNREADABLE_ARCHIVE = (OSError, EOFError, KeyError, ValueError, BadZipFile)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """A killed job must not leave half a file under a name that a later one trusts."""
    unfinished = path.with_name(f"{path.name}.{uuid.uuid4().hex}{UNFINISHED_SUFFIX}")
    try:
        write(unfinished)
        settle(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def settle(unfinished: Path, path: Path) -> None:
    """Give a file its name once its content is on the disk."""
    with unfinished.open("r+b") as file:
        os.fsync(file.fileno())
    unfinished.replace(path)


def save_array(file: IO[bytes], array: np.ndarray) -> None:
    # Handed a real file, NumPy would report a full disk without its cause.
    writer: Any = SimpleNamespace(write=file.write)
    np.save(writer, array, allow_pickle=False)


def is_store_or_cache(folder: Path) -> bool:
    with suppress(OSError), (folder / MANIFEST).open("rb") as file:
        return b'"kgemb_format"' in file.read(100)
    return folder.suffix == CACHE_SUFFIX


def sync_names(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network volumes cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    """Turn a full disk into an error that says where."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise KgembError(
            f"There is no room to write in {folder}: {os.strerror(error.errno)}. "
            "No store was changed. Free some space and run the command again."
        ) from error
