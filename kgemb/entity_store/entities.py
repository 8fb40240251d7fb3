"""The table of entities, read in place from an Arrow file."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa

from kgemb.corpus.records import Entity

SCHEMA = pa.schema(
    {
        "id": pa.large_string(),
        "name": pa.large_string(),
        "aliases": pa.large_list(pa.large_string()),
        "types": pa.large_list(pa.large_string()),
        "description": pa.large_string(),
        "popularity": pa.float64(),
        "lat": pa.float64(),
        "lon": pa.float64(),
    }
)


class Strings:
    """A column of strings. Reading its buffers directly keeps Arrow's compute layer out of start-up."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        _, offsets, data = array.buffers()
        self._offsets = np.frombuffer(offsets or bytes(8), np.int64)[array.offset :][: len(array) + 1]
        self._data = memoryview(data or b"")

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> str:
        return str(self._data[self._offsets[row] : self._offsets[row + 1]], "utf-8")

    def lengths(self) -> np.ndarray:
        return np.diff(self._offsets)

    def take(self, rows: np.ndarray) -> list[str]:
        bounds = zip(self._offsets[rows].tolist(), self._offsets[1:][rows].tolist(), strict=True)
        return [str(self._data[start:stop], "utf-8") for start, stop in bounds]


def text_table(texts: Iterable[str]) -> pa.Table:
    return pa.table({"text": pa.array(texts, pa.large_string())})


def entity_table(entities: Sequence[Entity]) -> pa.Table:
    return pa.table({name: [getattr(entity, name) for entity in entities] for name in SCHEMA.names}, SCHEMA)


class Entities:
    """Entities by row and rows by id. `by_id` lists the rows in the order of their ids."""

    def __init__(self, table: pa.Table, by_id: np.ndarray) -> None:
        self.table = table
        self.by_id = by_id
        self.ids = Strings(table["id"])
        self.names = Strings(table["name"])

    @classmethod
    def of(cls, table: pa.Table) -> "Entities":
        from pyarrow import compute

        table = table.combine_chunks()
        return cls(table, compute.sort_indices(table["id"]).to_numpy().astype(np.int32))

    def __len__(self) -> int:
        return self.table.num_rows

    def record(self, row: int) -> Entity:
        return msgspec.convert(self.table.slice(row, 1).to_pylist()[0], Entity)

    def row(self, entity: str) -> int:
        """The row of an id, or -1."""
        position = bisect_left(self.by_id, entity, key=self.ids.__getitem__)
        found = position < len(self) and self.ids[self.by_id[position]] == entity
        return int(self.by_id[position]) if found else -1

    def rows(self, entities: Sequence[str]) -> np.ndarray:
        # A search costs as much as some fifty entries of the dictionary.
        if 50 * len(entities) < len(self) and "_rows" not in vars(self):
            return np.array([self.row(entity) for entity in entities], np.int32)
        return np.array([self._rows.get(entity, -1) for entity in entities], np.int32)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {entity: row for row, entity in enumerate(self.table["id"].to_pylist())}

    def with_type(self, entity_type: str) -> np.ndarray:
        """The rows that have a type, in any letter case and with or without its `category:`-like prefix."""
        from pyarrow import compute

        types = self.table["types"].combine_chunks()
        flat, wanted = compute.utf8_lower(types.flatten()), entity_type.lower()
        matches = compute.or_(compute.equal(flat, wanted), compute.ends_with(flat, ":" + wanted))
        return np.unique(compute.list_parent_indices(types).filter(matches).to_numpy())
