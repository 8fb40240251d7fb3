"""Take a user's own entity vectors into a store, as one more space."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from kgemb.corpus.files import format_of, open_bytes
from kgemb.corpus.problems import Tally
from kgemb.corpus.values import as_text
from kgemb.entity_store import export_word2vec as word2vec
from kgemb.entity_store.store import SPACES, EntityStore
from kgemb.entity_store.vectors import Vectors
from kgemb.errors import KgembError
from kgemb.pipeline.update import Store, rewrite

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_HALF = np.finfo(np.float16)
_CHECKED_AT_ONCE = 1024

Source = str | PathLike[str] | Mapping[str, Any]


def import_space(store: Store, name: str, vectors: Source) -> EntityStore:
    """Add or replace the space `name`, from a word2vec or Parquet file or a mapping of ids to vectors."""
    if not _NAME.fullmatch(name):
        raise KgembError(f'"{name}" cannot name a space. Use a letter and then letters, digits, "_" or "-".')

    def change(old: EntityStore, _: object) -> EntityStore:
        imported = old.facts.get("imported_spaces", [])
        # A store may lack a built-in part now and gain it by an update.
        built_in = name in (*SPACES, "patterns", "types") or name.endswith("_basis")
        if built_in or (old.arrays(f"vectors.{name}") and name not in imported):
            raise KgembError(f'"{name}" is the name of built-in vectors. Choose another.')
        space = _as_space(old, _by_id(old, vectors))
        return old.changed({f"vectors.{name}": space}, imported_spaces=list(dict.fromkeys([*imported, name])))

    return rewrite(store, change)


def _by_id(store: EntityStore, source: Source) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        return source.items()
    if not isinstance(source, str | PathLike):
        raise KgembError(f"Vectors are a file or a mapping of ids to vectors, not {type(source).__name__}.")
    path = Path(source)
    return _from_parquet(path) if format_of(path) == ".parquet" else _from_word2vec(store, path)


def _from_parquet(path: Path) -> Iterator[tuple[Any, Any]]:
    with open_bytes(path) as stream:
        try:
            for batch in parquet.ParquetFile(stream).iter_batches(8192, columns=["id", "vector"]):
                yield from zip(batch["id"].to_pylist(), batch["vector"].to_numpy(False), strict=True)
        except (pa.ArrowException, KeyError) as error:
            raise KgembError(f'{path}: not a Parquet file with the columns "id" and "vector".') from error


def _from_word2vec(store: EntityStore, path: Path) -> Iterator[tuple[str, np.ndarray]]:
    prefix, listed = word2vec.WIKIPEDIA2VEC_PREFIX, word2vec.ids_file(path)
    if listed.is_file():
        try:
            ids = msgspec.json.decode(listed.read_bytes(), type=dict[str, str])
        except msgspec.DecodeError as error:
            raise KgembError(f"{listed}: not an object that maps keys to ids: {error}.") from error
        return ((ids.get(key, key), vector) for key, vector in word2vec.read(path))
    # Wikipedia2Vec's files hold words too, and the word "apple" is not the entity of that id.
    if not any(key.startswith(prefix) for key in word2vec.read_keys(path)):
        prefix = ""
    ids = {prefix + key: entity for key, entity in zip(word2vec.keys_for(store.ids), store.ids, strict=True)}
    return ((ids.get(key, key), vector) for key, vector in word2vec.read(path) if key.startswith(prefix))


def _as_space(store: EntityStore, pairs: Iterable[tuple[Any, Any]]) -> Vectors:
    known, matrix = _of_known_entities(store, pairs), None
    while some := list(islice(known, _CHECKED_AT_ONCE)):
        rows, vectors = zip(*some, strict=True)
        if matrix is None:
            matrix = np.zeros((len(store), len(vectors[0])), np.float16)
        matrix[list(rows)] = _in_range(store, rows, np.array(vectors, float))
    if matrix is None:
        raise KgembError(f'None of the vectors has an id of this store, such as "{store.ids[0]}".')
    return Vectors.of(matrix)


def _of_known_entities(
    store: EntityStore, pairs: Iterable[tuple[Any, Any]]
) -> Iterator[tuple[int, np.ndarray]]:
    """Rows with their vectors: one for each at most, and all of one length."""
    unknown = Tally("left out, as the store has no such entity.")
    rows, seen, rank = {entity: row for row, entity in enumerate(store.ids)}, bytearray(len(store)), 0
    for key, values in pairs:
        entity = as_text(key)
        if (row := rows.get(entity)) is None:
            unknown.add(f'The vector of "{entity}"')
            continue
        if seen[row]:
            raise KgembError(f'There are two vectors for "{entity}". Keep one.')
        seen[row], vector = True, np.asarray(values)
        if vector.dtype.kind not in "fiu" or vector.ndim != 1 or not len(vector):
            raise KgembError(f'The vector of "{entity}" is not a list of numbers.')
        if len(vector) != (rank := rank or len(vector)):
            raise KgembError(f'The vector of "{entity}" has {len(vector)} numbers, not {rank}.')
        yield row, vector
    if rank:
        unknown.report()


def _in_range(store: EntityStore, rows: Sequence[int], vectors: np.ndarray) -> np.ndarray:
    largest = np.abs(vectors).max(axis=1)
    fits = (largest == 0) | ((largest >= float(_HALF.tiny)) & (largest <= float(_HALF.max)))
    if fits.all():
        return vectors
    entity = store.ids[rows[first := int(fits.argmin())]]
    if not np.isfinite(largest[first]):
        raise KgembError(f'The vector of "{entity}" has a number that is not finite.')
    raise KgembError(f'The vector of "{entity}" does not fit 16-bit floats. Scale the vectors to length 1.')
