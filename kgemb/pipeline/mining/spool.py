"""Keep each shard's occurrences on disk, so that memory holds one shard, or the passages of a few names."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgemb.features.cooccurrence import rank_in_group
from kgemb.pipeline.mining.gibbs import Passages
from kgemb.pipeline.mining.occurrences import Occurrences


class Doubts(NamedTuple):
    """Occurrences whose entity is in doubt, sorted by name."""

    shard: np.ndarray
    occurrence: np.ndarray  # Its number in that shard.
    name: np.ndarray


def write_spool(folder: Path, shard: int, found: Occurrences, passages: Passages) -> None:
    for field, array in (found._asdict() | passages._asdict()).items():
        np.save(folder / f"{shard}.{field}.npy", array)


def _mapped(folder: Path, shard: int, fields: Sequence[str]) -> list[np.ndarray]:
    return [np.asarray(np.load(folder / f"{shard}.{field}.npy", mmap_mode="r")) for field in fields]


def read_occurrences(folder: Path, shard: int) -> Occurrences:
    return Occurrences(*map(np.array, _mapped(folder, shard, Occurrences._fields)))


def read_doubts(folder: Path, shards: int, names: range, strides: np.ndarray) -> tuple[Doubts, Passages]:
    """The doubts about a range of names. Of the n-th name, one passage in `strides[n]` is read."""
    cells, parts, seen = [], [], np.zeros(len(names), np.int64)
    for shard in range(shards):
        name, entity, *passages = _mapped(folder, shard, ("name", "entity", *Passages._fields))
        chosen = np.flatnonzero((entity < 0) & (name >= names.start) & (name < names.stop))
        local = name[chosen] - names.start
        chosen = chosen[(seen[local] + rank_in_group(local)) % strides[local] == 0]
        np.add.at(seen, local, 1)
        cells.append(np.array([np.full(len(chosen), shard), chosen, name[chosen]]))
        parts.append(Passages(*passages).selected(chosen))
    doubts = np.hstack(cells)
    order = np.argsort(doubts[-1], kind="stable")
    return Doubts(*doubts[:, order]), Passages.join(parts).selected(order)
