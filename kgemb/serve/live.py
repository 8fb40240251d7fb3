"""Follow a store's folder, so that an update is served without a restart."""

import logging
from pathlib import Path
from threading import Lock

from kgemb.entity_store.files import MANIFEST
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError

_log = logging.getLogger(__name__)


class LiveStore:
    def __init__(self, folder: Path) -> None:
        self.name = folder.resolve().name
        self._folder, self._lock = folder.absolute(), Lock()
        self._version = self._version_on_disk()
        self._store = EntityStore.open(self._folder)

    def current(self) -> EntityStore:
        """The latest store that opens. A request asks once, and so sees one version throughout."""
        with self._lock:
            if (version := self._version_on_disk()) != self._version:
                try:
                    self._store, self._version = EntityStore.open(self._folder), version
                except KgembError as error:  # Perhaps a copy is under way, so the next request tries again.
                    _log.warning("Still serving the store as it was. %s", error)
            return self._store

    def _version_on_disk(self) -> tuple[int, ...] | None:
        try:
            status = (self._folder / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
