"""The store on disk: immutable files named by their checksum, and a manifest that is swapped in last."""

import hashlib
import math
import mmap
import os
import re
import shutil
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

import msgspec
import numpy as np
import pyarrow as pa

from kgemb.disk import MANIFEST, save_array, settle, sync_names
from kgemb.entity_store.manifest import (
    FORMAT_VERSION,
    Manifest,
    PartFile,
    damaged,
    listing_checksum,
    read_manifest,
)
from kgemb.entity_store.mapping import releasable
from kgemb.errors import KgembError

LOCK = "write.lock"
_PART = re.compile(r"[0-9a-f]{32}\.(npy|arrow)")
_UNFINISHED = "unfinished.tmp"
_MOST_OPEN_FILES = 10_240  # As many as macOS grants.

Parts = dict[str, np.ndarray | pa.Table]
# By `id`, since a table can be neither hashed nor asked for its file.
_table_files: dict[int, Path] = {}


def read_parts(path: Path, checked_bytes: float = 0) -> tuple[Parts, dict[str, Any]]:
    """Map every file at once, so that a reader carries on when a later write deletes them.

    The smallest files, `checked_bytes` in all, are also compared with the checksums in their names.
    """
    _allow_many_open_files()
    while True:
        manifest = read_manifest(path, checked=True)
        try:
            parts = {name: _map(path.parent, part) for name, part in manifest.parts.items()}
            _check_smallest(path.parent, manifest, checked_bytes)
            return parts, manifest.facts
        except (FileNotFoundError, ValueError) as error:
            if read_manifest(path) == manifest:  # Otherwise a writer came between; read its version.
                cause = f"{Path(error.filename).name} is missing" if isinstance(error, OSError) else error
                raise damaged(path.parent, cause) from error


def verify(folder: Path, manifest: str = MANIFEST) -> None:
    """Read every file and compare it with the checksum in its name."""
    read_parts(folder / manifest, math.inf)


def verify_rewritten(old: Parts, new: Parts) -> None:
    """Check the files that saving `new` would not carry over. Their damage would get a fresh checksum."""
    for name, part in old.items():
        if new.get(name) is not part and (path := _mapped_file(part)) and path.exists():
            try:
                _check(path.parent, name, path.name)
            except ValueError as error:
                raise damaged(path.parent, error) from error


def _allow_many_open_files() -> None:
    """Each map holds a descriptor. A store has some 250, and a shell grants 256 or 1,024 unless asked."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _MOST_OPEN_FILES:
            wanted = hard if 0 <= hard < _MOST_OPEN_FILES else _MOST_OPEN_FILES
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _check_smallest(folder: Path, manifest: Manifest, most_bytes: float) -> None:
    names = {(part.size, part.file): name for name, part in manifest.parts.items()}
    for (size, file), name in sorted(names.items()):
        if (most_bytes := most_bytes - size) < 0:
            break
        _check(folder, name, file)


def _check(folder: Path, name: str, file: str) -> None:
    if checksum(folder / file) != Path(file).stem:
        raise ValueError(f"{file} ({name}) fails its checksum")


def _map(folder: Path, part: PartFile) -> np.ndarray | pa.Table:
    path = folder / part.file
    if not _PART.fullmatch(part.file):
        raise ValueError(f"{part.file!r} is not the name of a store file")
    if path.stat().st_size != part.size:
        raise ValueError(f"{part.file} has {path.stat().st_size} bytes, not {part.size}")
    try:
        return _map_table(path) if path.suffix == ".arrow" else _map_array(path, part.size)
    except (
        OSError,
        ValueError,
        TypeError,
        OverflowError,
        SyntaxError,
        TokenError,
        pa.ArrowException,
    ) as error:
        if getattr(error, "errno", None):  # The system's refusal, such as of permission, is no damage.
            raise
        raise ValueError(f"{part.file} cannot be read ({error})") from error


def _map_table(path: Path) -> pa.Table:
    with path.open("rb") as file:
        pages = releasable(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    table = pa.ipc.open_file(pa.py_buffer(pages)).read_all()
    table.validate()
    _table_files[id(table)] = path.resolve()
    weakref.finalize(table, _table_files.pop, id(table))
    return table


def _map_array(path: Path, size: int) -> np.ndarray:
    # Copy-on-write maps look writable, so Numba compiles one version of each kernel, not two.
    array = np.lib.format.open_memmap(path, "c")
    if array.offset + array.nbytes != size:
        raise ValueError("its header does not fit its length")
    releasable(cast(mmap.mmap, array.base))
    return np.asarray(array)


def write_parts(path: Path, parts: Parts, facts: dict[str, Any]) -> None:
    """Write the files that the folder lacks, then the manifest. The caller holds the folder's lock."""
    unfinished = path.with_name(_UNFINISHED)
    unfinished.unlink(missing_ok=True)
    try:
        listed = {name: _write(path.parent, part) for name, part in parts.items()}
        manifest = Manifest(FORMAT_VERSION, facts, listed, listing_checksum(facts, listed))
        unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        sync_names(path.parent)
        settle(unfinished, path)
        sync_names(path.parent)
    finally:
        unfinished.unlink(missing_ok=True)


def _write(folder: Path, part: np.ndarray | pa.Table) -> PartFile:
    unfinished = folder / _UNFINISHED
    if (source := _mapped_file(part)) and source.exists():
        path = folder / source.name
        if not (path.exists() and (path.samefile(source) or checksum(path) == path.stem)):
            path.unlink(missing_ok=True)
            try:
                # Straight to its name: the source is whole, and may be read-only or mapped.
                os.link(source, path)
            except OSError:  # Another volume, or one without hard links.
                shutil.copyfile(source, unfinished)
                settle(unfinished, path)
        return PartFile(path.name, path.stat().st_size)
    with unfinished.open("wb") as file:
        if isinstance(part, np.ndarray):
            save_array(file, np.ascontiguousarray(part))
        else:
            with pa.ipc.new_file(file, part.schema) as writer:
                writer.write_table(part.combine_chunks())
    path = folder / (checksum(unfinished) + (".npy" if isinstance(part, np.ndarray) else ".arrow"))
    if path.exists() and checksum(path) == path.stem:
        unfinished.unlink()
    else:
        settle(unfinished, path)
    return PartFile(path.name, path.stat().st_size)


def _mapped_file(part: np.ndarray | pa.Table) -> Path | None:
    """The store file that this part is the whole of. A later write may have deleted it."""
    base = getattr(part, "base", None)
    if isinstance(base, np.memmap) and base.__array_interface__ == part.__array_interface__:
        path = Path(str(base.filename))
        return path if _PART.fullmatch(path.name) else None
    return _table_files.get(id(part))


def file_names(parts: Parts) -> dict[str, str]:
    """For an opened store these tell which version it is, as they are checksums."""
    return {name: path.name for name, part in parts.items() if (path := _mapped_file(part))}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def is_own_file(name: str) -> bool:
    return name in (LOCK, _UNFINISHED) or bool(_PART.fullmatch(name))


def sweep(folder: Path, manifests: Iterable[Path]) -> None:
    """Delete the store files that none of these manifests lists."""
    listed = {part.file for manifest in manifests for part in read_manifest(manifest).parts.values()}
    for path in folder.iterdir():
        if _PART.fullmatch(path.name) and path.name not in listed:
            with suppress(PermissionError):  # Windows keeps a mapped file; a later write takes it.
                path.unlink()


def check_writable(folder: Path) -> None:
    """Refuse any target but a new path, an empty folder, a store, or what a killed first write left."""
    if (folder / MANIFEST).exists():
        read_manifest(folder / MANIFEST)
    elif folder.exists() and not (folder.is_dir() and all(is_own_file(p.name) for p in folder.iterdir())):
        raise KgembError(
            f"{folder} exists and is not a kgemb store, so it is left alone. Choose another --out."
        )
