"""Where entities lie, and how likely a text about one place is to name another."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.spellings import popularity
from kgemb.entity_store.store import EntityStore
from kgemb.linker.setting.paths import containment

EARTH_KM = 6371
# Within about this many kilometres, everything counts as equally near.
NEIGHBOURHOOD_KM = 10
_CELL_KM, _LEAST_FAME = 150, 1


class Geography(NamedTuple):
    """An area with no coordinates or popularity of its own has those of the places inside it."""

    fame: np.ndarray
    total_fame: float
    position: np.ndarray  # (entities, 3) in km, on the globe. Zero where it is unknown.
    radius: np.ndarray
    cells: np.ndarray  # (cells, 4): the centre and the fame of each occupied cube of a coarse grid.

    @classmethod
    def of(cls, store: EntityStore) -> "Geography":
        return store.cached("geography", lambda: _survey(store))

    def km(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Through the globe, which is close enough. Infinite if either has no position."""
        here, there = self.position[rows], self.position[others]
        km = np.sqrt(((here - there) ** 2).sum(axis=1) + self.radius[rows] ** 2 + self.radius[others] ** 2)
        return np.where(here.any(axis=1) & there.any(axis=1), km, np.inf)

    def nearness(self, rows: np.ndarray, focus: np.ndarray) -> np.ndarray:
        """The factor by which being near its focus multiplies each row's share of all fame."""
        foci, which = np.unique(focus, return_inverse=True)
        around = _fame_around(self.position[foci], self.cells) / self.total_fame
        return (self.km(rows, focus) + NEIGHBOURHOOD_KM) ** -2.0 / np.maximum(around[which], 1e-30)


def _survey(store: EntityStore) -> Geography:
    size, table, inside = len(store), store.entities.table, containment(store)
    own = popularity(store, np.arange(size)).astype(np.float64)
    fame = np.where(own > 0, own, inside.T @ own) + _LEAST_FAME
    position, radius = np.zeros((size, 3), np.float32), np.zeros(size, np.float32)
    if table["lat"].null_count == size:
        return Geography(fame, fame.sum(), position, radius, np.empty((0, 4), np.float32))
    lat, lon = (np.radians(table[name].to_numpy()) for name in ("lat", "lon"))
    located = ~np.isnan(lat + lon)
    points = EARTH_KM * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    position[located] = points[located]
    weight = fame * located
    mass = inside.T @ weight
    areas = np.flatnonzero(~located & (mass > 0))
    centres = (inside.T @ (position * weight[:, None]))[areas] / mass[areas, None]
    position[areas] = centres
    radius[areas] = np.sqrt(np.maximum(EARTH_KM**2 - (centres**2).sum(axis=1), 0))
    cube = np.floor(points[located] / _CELL_KM).astype(np.int64) @ [1, 1 << 10, 1 << 20]
    cell = np.unique(cube, return_inverse=True)[1]
    cells = np.stack([np.bincount(cell, fame[located] * v) for v in (*points[located].T, 1)], axis=1)
    centred = np.hstack([cells[:, :3] / cells[:, 3:], cells[:, 3:]]).astype(np.float32)
    return Geography(fame, fame.sum(), position, radius, centred)


@njit(cache=True, fastmath=True)
def _fame_around(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The sum that makes nearness a probability. Taken over cells, it does not grow with the gazetteer."""
    sums = np.zeros(len(points))
    for index in range(len(points)):
        x, y, z = points[index]
        total = np.float32(0)
        for cell in range(len(cells)):
            squared = (cells[cell, 0] - x) ** 2 + (cells[cell, 1] - y) ** 2 + (cells[cell, 2] - z) ** 2
            total += cells[cell, 3] / (squared + np.float32((_CELL_KM / 5) ** 2))
        sums[index] = total
    return sums
