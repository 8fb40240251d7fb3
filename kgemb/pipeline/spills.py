"""Join the arrays that many tasks give, with the large ones in files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kgemb.entity_store.mapping import Spill


class Spills:
    """Named arrays that grow by rows. Each keeps the type and the width of its first piece."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arrays: dict[str, tuple[Spill, tuple[int, ...]]] = {}

    def append(self, pieces: Mapping[str, np.ndarray]) -> None:
        for name, piece in pieces.items():
            if name not in self._arrays:
                self._arrays[name] = Spill(piece.dtype.type, self._folder), piece.shape[1:]
            self._arrays[name][0].append(piece.ravel())

    def finish(self) -> dict[str, np.ndarray]:
        """The arrays, which may be written to."""
        arrays, self._arrays = self._arrays, {}
        return {name: spill.finish().reshape(-1, *width) for name, (spill, width) in arrays.items()}
