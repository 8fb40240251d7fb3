"""The manifest: a store's format, its facts and the file of each part."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from kgemb.disk import MANIFEST
from kgemb.errors import KgembError

FORMAT_VERSION = 1
_WAY_OUT = "Restore it from a copy, or build it again"


class PartFile(msgspec.Struct):
    file: str
    size: int


class _Version(msgspec.Struct):
    """All that the manifests of every format have in common."""

    kgemb_format: int


class Manifest(_Version):
    facts: dict[str, Any]
    parts: dict[str, PartFile]
    checksum: str


class _Verbatim(msgspec.Struct):
    """A manifest as it is spelt, since another release of msgspec may write the same number another way."""

    facts: msgspec.Raw
    parts: msgspec.Raw


def listing_checksum(facts: object, parts: object) -> str:
    compact = msgspec.json.format(msgspec.json.encode((facts, parts)), indent=-1)
    return hashlib.sha256(compact).hexdigest()[:32]


def read_manifest(path: Path, checked: bool = False) -> Manifest:
    """Unless `checked`, one that was edited will do: a new build may replace its store."""
    folder = path.parent
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise KgembError(f"{folder} is not a kgemb store: {cause}. Make one with `kgemb build`.")
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).kgemb_format
        if version <= FORMAT_VERSION:
            manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise KgembError(
            f"{path} is damaged or not the manifest of a kgemb store: {error}. {_WAY_OUT} in a new folder."
        ) from error
    if version > FORMAT_VERSION:
        raise KgembError(
            f"{folder} has store format {version}, and this kgemb reads up to format {FORMAT_VERSION}. "
            "Upgrade kgemb."
        )
    spelt = msgspec.json.decode(content, type=_Verbatim)
    if checked and manifest.checksum != listing_checksum(spelt.facts, spelt.parts):
        raise damaged(folder, f"{path.name} fails its checksum")
    return manifest


def damaged(folder: Path, cause: object) -> KgembError:
    return KgembError(f"The store {folder} is damaged: {cause}. {_WAY_OUT}.")
