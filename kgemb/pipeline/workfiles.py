"""Name, keep and clear away the files of a job."""

import hashlib
import shutil
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, TypeVar, get_origin, get_type_hints

import msgspec
import numpy as np
import pyarrow as pa
from filelock import FileLock

from kgemb.disk import write_whole
from kgemb.entity_store.files import LOCK
from kgemb.errors import KgembWarning

_TEMPORARY_PREFIX, _CLAIMED = "kgemb-work-", "claimed"
_CODE_AND_WORD_LISTS = (".py", ".toml", ".tsv")

Result = TypeVar("Result")


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:24]


@cache
def code_digest() -> str:
    """Stages are cached under this too, so that another version of kgemb does not reuse them."""
    paths = sorted(Path(__file__).parents[1].rglob("*"))
    return digest([path.read_bytes() for path in paths if path.suffix in _CODE_AND_WORD_LISTS])


def kept(path: Path, function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)`, or what it gave when it was last called under this path."""
    if (result := recall(path, get_type_hints(function)["return"])) is None:
        keep(path, result := function(*arguments))
    return result


def keep(path: Path, value: Any) -> None:
    """Write plain data and arrays. Nothing is pickled, so a cache from a stranger runs no code."""
    plain = msgspec.msgpack.encode(value, enc_hook=lambda a: (a.dtype.str, a.shape, a.tobytes()))
    content = len(plain).to_bytes(8) + pa.compress(plain, "zstd", asbytes=True)
    write_whole(path, lambda target: target.write_bytes(zlib.crc32(content).to_bytes(4) + content))


def recall(path: Path, kind: type[Result]) -> Result | None:
    """What `keep` wrote, or None if it is missing or damaged."""
    content = path.read_bytes() if path.exists() else b""
    if not content[12:] or content[:4] != zlib.crc32(content[4:]).to_bytes(4):
        return None
    plain = pa.decompress(content[12:], int.from_bytes(content[4:12]), "zstd")
    return msgspec.msgpack.decode(memoryview(plain), type=kind, dec_hook=_revived)


def _revived(kind: Any, value: Any) -> Any:
    if get_origin(kind) is Counter:
        return Counter(value)
    dtype, shape, content = value
    return np.frombuffer(bytearray(content), dtype).reshape(shape)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Collect the warnings about the input as they are shown, so that a cached run can repeat them."""
    noted, show = [], warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, KgembWarning):
            noted.append(str(message))
        show(message, category, *place, **more)

    warnings.showwarning = note
    try:
        yield noted
    finally:
        warnings.showwarning = show


def delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that is in use.
            path.unlink()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A locked folder for one job. Those that killed jobs left behind, whose locks are free, go first."""
    for claimed in Path(gettempdir()).glob(f"{_TEMPORARY_PREFIX}*/{_CLAIMED}"):
        with suppress(OSError):  # Another user's, or in use.
            if not claimed.parent.is_symlink():
                with FileLock(claimed.with_name(LOCK), timeout=0):
                    claimed.unlink()
                delete(claimed.parent)
    with (
        TemporaryDirectory(prefix=_TEMPORARY_PREFIX, ignore_cleanup_errors=True) as name,
        FileLock(Path(name) / LOCK),
    ):
        (Path(name) / _CLAIMED).touch()
        yield Path(name)
