"""Training that goes on from its last saved epoch, to the same bits as if it had never stopped."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kgemb.disk import UNREADABLE_ARCHIVE, write_whole

_PIECE_BYTES = 16 << 20
# Runs `function(*task, one_host)` for all tasks at the same time.
Together = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


class Site(NamedTuple):
    folder: Path
    seconds: float
    together: Together | None


site: ContextVar[Site | None] = ContextVar("site", default=None)


@contextmanager
def checkpoints_in(
    folder: str | PathLike[str], seconds: float = 5, together: Together | None = None
) -> Iterator[None]:
    """Models that are fitted in this block save an epoch here every few `seconds`, and resume from it.

    `together` places the ranks of PyTorch-BigGraph on other machines, which must see the folder.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    token = site.set(Site(Path(folder).resolve(), seconds, together))
    try:
        yield
    finally:
        site.reset(token)


def saved_under(settings: object, *data: np.ndarray) -> Path | None:
    """A name in the folder of checkpoints that only this training has, or None if there is no folder."""
    if (current := site.get()) is None:
        return None
    name = hashlib.sha256(repr((settings, [array.shape for array in data])).encode())
    for array in data:
        name.update(np.ascontiguousarray(array).data)
    return current.folder / name.hexdigest()[:24]


class Checkpoint:
    """`done` epochs were restored. `notes` holds whatever arrays the trainer's caller wants saved too."""

    def __init__(self, settings: object, *data: np.ndarray) -> None:
        self._path = saved_under((settings, _PIECE_BYTES), *data)
        self.done = 0
        self.notes: dict[str, Any] = {}
        if self._path:
            with suppress(*UNREADABLE_ARCHIVE), self._path.open("rb") as file, np.load(file) as archive:
                if archive.zip.testzip() is None:
                    notes = {name[1:]: archive[name] for name in archive if name.startswith("_")}
                    self.done, self.notes = int(archive["done"]), notes

    def epochs(self, count: int, rng: np.random.Generator, *state: np.ndarray) -> Iterator[int]:
        """The epochs that are left. `rng` and `state`, all that an epoch changes, are restored in place."""
        # In pieces, so that resuming takes no more memory than training.
        pieces = [
            piece for array in state for piece in np.array_split(array, array.nbytes // _PIECE_BYTES + 1)
        ]
        if self._path and self.done:
            with np.load(self._path) as archive:
                rng.bit_generator.state = json.loads(archive["rng"].item())
                for number, piece in enumerate(pieces):
                    piece[...] = archive[f"arr_{number}"]
        current, saved, saving = site.get(), time.monotonic(), 0.0
        for epoch in range(self.done, count):
            yield epoch
            began = time.monotonic()
            # A model that takes long to save is saved less often.
            if current and began - saved >= current.seconds * max(1, saving):
                self._save(pieces, done=epoch + 1, rng=json.dumps(rng.bit_generator.state))
                saved = time.monotonic()
                saving = saved - began

    def _save(self, state: Sequence[np.ndarray], **named: Any) -> None:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                np.savez(file, *state, **named | {f"_{name}": note for name, note in self.notes.items()})

        assert self._path
        write_whole(self._path, write)
