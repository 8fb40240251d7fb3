"""The store on disk: immutable files named by their checksum, and a manifest that is swapped in last."""

import hashlib
import mmap
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

import msgspec
import numpy as np
import pyarrow as pa

from kgemb.disk import MANIFEST, save_array, settle, sync_names
from kgemb.entity_store.mapping import releasable
from kgemb.errors import KgembError

FORMAT_VERSION = 1
LOCK = "write.lock"
_PART = re.compile(r"[0-9a-f]{32}\.(npy|arrow)")
_UNFINISHED = "unfinished.tmp"

Parts = dict[str, np.ndarray | pa.Table]


class PartFile(msgspec.Struct):
    file: str
    size: int


class _Version(msgspec.Struct):
    """All that the manifests of every format have in common."""

    kgemb_format: int


class Manifest(_Version):
    facts: dict[str, Any] = {}
    parts: dict[str, PartFile] = {}
    checksum: str | None = None

    def own_checksum(self) -> str:
        return hashlib.sha256(msgspec.json.encode((self.facts, self.parts))).hexdigest()[:32]


def read_manifest(path: Path) -> Manifest:
    folder = path.parent
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise KgembError(f"{folder} is not a kgemb store: {cause}. Make one with `kgemb build`.")
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).kgemb_format
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise KgembError(f"{path} is damaged or not the manifest of a kgemb store: {error}.") from error
    raise KgembError(
        f"{folder} has store format {version}, and this kgemb reads up to format {FORMAT_VERSION}. "
        "Upgrade kgemb."
    )


def read_parts(path: Path) -> tuple[Parts, dict[str, Any]]:
    """Map every file at once, so that a reader carries on when a later write deletes them."""
    while True:
        manifest = read_manifest(path)
        try:
            return {name: _map(path.parent, part) for name, part in manifest.parts.items()}, manifest.facts
        except (OSError, ValueError) as error:
            if read_manifest(path) == manifest:  # Otherwise a writer came between; read its version.
                raise KgembError(f"The store {path.parent} is damaged: {error}. Build it again.") from error


def _map(folder: Path, part: PartFile) -> np.ndarray | pa.Table:
    path = folder / part.file
    if not _PART.fullmatch(part.file):
        raise ValueError(f"{part.file!r} is not the name of a store file")
    if path.stat().st_size != part.size:
        raise ValueError(f"{part.file} has {path.stat().st_size} bytes, not {part.size}")
    try:
        if path.suffix == ".arrow":
            with path.open("rb") as file:
                pages = releasable(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return pa.ipc.open_file(pa.py_buffer(pages)).read_all()
        # Copy-on-write maps look writable, so Numba compiles one version of each kernel, not two.
        array = np.lib.format.open_memmap(path, "c")
    except (OSError, ValueError, TypeError, SyntaxError, TokenError, pa.ArrowException) as error:
        raise ValueError(f"{part.file} cannot be read ({error})") from error
    releasable(cast(mmap.mmap, array.base))
    return np.asarray(array)


def write_parts(path: Path, parts: Parts, facts: dict[str, Any]) -> None:
    """Write the files that the folder lacks, then the manifest. The caller holds the folder's lock."""
    unfinished = path.with_name(_UNFINISHED)
    unfinished.unlink(missing_ok=True)
    try:
        manifest = Manifest(
            FORMAT_VERSION, facts, {name: _write(path.parent, p) for name, p in parts.items()}
        )
        manifest.checksum = manifest.own_checksum()
        unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        sync_names(path.parent)
        settle(unfinished, path)
        sync_names(path.parent)
    finally:
        unfinished.unlink(missing_ok=True)


def _write(folder: Path, part: np.ndarray | pa.Table) -> PartFile:
    unfinished = folder / _UNFINISHED
    if source := _mapped_file(part):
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
    """The store file that this array is the whole of, if it still exists."""
    base = getattr(part, "base", None)
    if isinstance(base, np.memmap) and base.__array_interface__ == part.__array_interface__:
        path = Path(str(base.filename))
        if _PART.fullmatch(path.name) and path.exists():
            return path
    return None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def verify(folder: Path, manifest: str = MANIFEST) -> None:
    """Read every file and compare it with the checksum in its name."""
    listing = read_manifest(folder / manifest)
    if listing.checksum not in (None, listing.own_checksum()):
        raise KgembError(f"The store {folder} is damaged: {manifest} fails its checksum.")
    for name, part in listing.parts.items():
        if not (folder / part.file).is_file() or checksum(folder / part.file) != Path(part.file).stem:
            raise KgembError(f"The store {folder} is damaged: {part.file} ({name}) fails its checksum.")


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
