"""Keep a corpus's occurrences on disk, and read them back by shard or by name."""

from pathlib import Path

import numpy as np

from kgemb.features.tokens import ranges
from kgemb.pipeline.mining.gibbs import Passages
from kgemb.pipeline.mining.occurrences import Occurrences
from kgemb.pipeline.spills import Spills

# A doubt is one number: its name, and in so many low bits its occurrence.
_BITS = 35


class SpoolWriter:
    def __init__(self, names: int, folder: Path) -> None:
        self._spills, self._bounds, self._words = Spills(folder), [0], 0
        self._doubts_of_name = np.zeros(names, np.int64)
        self._spills.append({"offsets": np.zeros(1, np.int64)})

    def append(self, found: Occurrences, passages: Passages) -> None:
        """The next shard's."""
        doubts = np.flatnonzero(found.entity < 0)
        names = found.name[doubts].astype(np.int64)
        np.add.at(self._doubts_of_name, names, 1)
        self._spills.append(
            {field: values.astype(np.int32) for field, values in found._asdict().items()}
            | {"offsets": self._words + passages.offsets[1:], "words": passages.words}
            | {"doubts": (names << _BITS) + self._bounds[-1] + doubts}
        )
        self._bounds.append(self._bounds[-1] + len(found.name))
        self._words += len(passages.words)

    def finish(self) -> "Spool":
        return Spool(self._spills.finish(), self._bounds, self._doubts_of_name)


class Spool:
    """Occurrences are numbered throughout the corpus. Those whose entity is not evident are doubts."""

    def __init__(self, arrays: dict[str, np.ndarray], bounds: list[int], doubts_of_name: np.ndarray) -> None:
        self.found = Occurrences(*(arrays[field] for field in Occurrences._fields))
        self.passages = Passages(arrays["offsets"], arrays["words"])
        self.doubts_of_name, self._bounds, self._doubts = doubts_of_name, bounds, arrays["doubts"]
        self._first_doubt = doubts_of_name.cumsum() - doubts_of_name
        self._doubts.sort()  # In place, and so in the file.

    def of_shard(self, number: int) -> Occurrences:
        """Those whose entity is known by now."""
        low, high = self._bounds[number : number + 2]
        return self.found.where(low + np.flatnonzero(self.found.entity[low:high] >= 0))

    def doubts(self, names: slice, strides: np.ndarray) -> np.ndarray:
        """The occurrences in doubt of these names, by name. Of name n, one in `strides[n]` is given."""
        sizes = -(-self.doubts_of_name[names] // strides[names])
        steps = ranges(np.zeros_like(sizes), sizes)[1] * strides[names].repeat(sizes)
        return self._doubts[self._first_doubt[names].repeat(sizes) + steps] % (1 << _BITS)
