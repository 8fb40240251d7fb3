"""Find input files, tell their format from their name, and open them."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from kgemb.corpus.limits import MAX_RECORD_CHARS
from kgemb.corpus.problems import warn
from kgemb.disk import is_store_or_cache
from kgemb.errors import KgembError

PathLike = str | os.PathLike[str]
STDIN = Path("-")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def list_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The given files, and those under the given folders in sorted order, without hidden ones or stores."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        with _explained(path):
            if path == STDIN:
                files.append(path)
            elif path.is_dir():
                found = sorted(_walk(path, frozenset()), key=lambda file: file.parts)
                if not found:
                    raise KgembError(f"{path}: this folder holds no files.")
                files += found
            else:
                path.stat()
                files.append(path)
    return files


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A symbolic link back up the tree.
        return
    if above and is_store_or_cache(folder):  # A build may write into the folder that it reads.
        return
    for path in folder.iterdir():
        if not path.name.startswith((".", "~$")):  # Office names its lock files "~$...".
            yield from _walk(path, above | {real}) if path.is_dir() else [path]


def format_of(path: Path) -> str:
    """The lower-case extension, with its dot, beneath any compression."""
    if path == STDIN or (not path.suffix and path.is_fifo()):
        return ".jsonl"
    suffix = (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()
    return ".xml" if suffix.startswith(".xml-p") else suffix  # Wikimedia's parts: "1.xml-p1p41242.bz2".


def readable_files(source: PathLike, formats: Collection[str], content: str) -> list[Path]:
    """The files of `source` that have one of `formats`. A folder's other files are left out aloud."""
    files = list_files(source)
    usable = [file for file in files if format_of(file) in formats]
    if not usable:
        names = ", ".join(sorted(filter(None, formats)))
        raise KgembError(f"{source}: {content} are read from files whose names end in {names}.")
    if len(usable) < len(files):
        first = next(file for file in files if format_of(file) not in formats)
        count = len(files) - len(usable)
        warn(f"{source}: left out {count} file(s) in no format for {content}, such as {first.name}.")
    return usable


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise KgembError(f"{path}: no such file or folder.") from error
    except EOFError as error:
        raise KgembError(f"{path}: the compressed file is cut off. Copy or download it again.") from error
    except (OSError, lzma.LZMAError, zlib.error) as error:
        raise KgembError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The decompressed content. A fault while reading it becomes a KgembError."""
    opener = _OPENERS.get(path.suffix.lower(), open)
    with _explained(path), nullcontext(sys.stdin.buffer) if path == STDIN else opener(path, "rb") as stream:
        yield stream


def read_lines(path: Path, cut: int | None = None) -> Iterator[str]:
    """The lines of a UTF-8 file, each with the line end that it has there. One over `cut` comes in parts."""
    number = 1
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        try:
            while line := text.readline(cut or MAX_RECORD_CHARS):
                if len(line) == MAX_RECORD_CHARS:
                    raise KgembError(
                        f"{name_of(path)}, line {number}: a line may have {MAX_RECORD_CHARS:,} characters "
                        "at most. Write one record a line."
                    )
                yield line
                number += len(line) != cut
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise KgembError(
                f"{name_of(path)}, line {number}: this is not UTF-8 text. Save the file as UTF-8."
            ) from error
        finally:
            if not stream.closed:
                text.detach()  # Or the wrapper would close standard input.
