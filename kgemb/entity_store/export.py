"""Write a store's vectors or features for other tools. Every export has a row for each entity, in order."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from kgemb.corpus.problems import warn
from kgemb.entity_store import export_word2vec as word2vec
from kgemb.entity_store.store import COMBINED, EntityStore, as_store
from kgemb.entity_store.vectors import Vectors, chunks
from kgemb.errors import KgembError

FORMATS = ("word2vec", "word2vec-binary", "parquet", "projector", "matrix")
_SPELT_AT_ONCE = 256  # Their text fits the processor's cache.
_TSV_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_PROJECTOR_CONFIG = """embeddings {{
  tensor_name: "{space}"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}}
"""

Writer = Callable[[BinaryIO], object]


def export(
    store: EntityStore | str | PathLike[str],
    out: str | PathLike[str],
    format: str = "word2vec",
    *,
    space: str = COMBINED,
    wikipedia2vec: bool = False,
    overwrite: bool = False,
) -> list[Path]:
    """Export in one of `FORMATS`, and return the files written. `wikipedia2vec` puts ENTITY/ before keys."""
    store, out = as_store(store), Path(out)
    if format not in FORMATS:
        raise KgembError(f'No export format "{format}". There are: {", ".join(FORMATS)}.')
    if wikipedia2vec and not format.startswith("word2vec"):
        raise KgembError("Wikipedia2Vec's keys apply only to the word2vec formats.")
    if not out.name and format != "projector":
        raise KgembError(f"{out} is a folder. Name a file to write.")
    if format == "matrix":
        writers = _matrix(store, out)
    elif format == "parquet":
        writers = _parquet(store, _filled_space(store, space), out)
    elif format == "projector":
        writers = _projector(store, space, out)
    else:
        prefix = word2vec.WIKIPEDIA2VEC_PREFIX if wikipedia2vec else ""
        writers = _word2vec(store, _filled_space(store, space), out, prefix, format != "word2vec")
    for path in writers:
        _check_target(store, path, overwrite)
    _write_whole(writers)
    return list(writers)


def _check_target(store: EntityStore, path: Path, overwrite: bool) -> None:
    if store.path is not None and path.resolve().is_relative_to(store.path.resolve()):
        raise KgembError(f"{path} lies inside the store. Choose another --out.")
    if path.exists() and not path.is_file():
        raise KgembError(f"{path} exists and is not a plain file. Name a file to write.")
    if path.exists() and not overwrite:
        raise KgembError(f"{path} exists, so it is left alone. Choose another --out, or pass --overwrite.")


def _write_whole(writers: dict[Path, Writer]) -> None:
    """A failed export leaves no file that looks finished."""
    folder = next(iter(writers)).parent
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".kgemb-", dir=folder) as unfinished:
        for path, writer in writers.items():
            with Path(unfinished, path.name).open("wb") as file:
                writer(file)
        for path in writers:
            Path(unfinished, path.name).replace(path)


def _filled_space(store: EntityStore, space: str) -> Vectors:
    filled = [name for name in store.spaces if len(store.space(name).filled_rows())]
    if space not in filled:
        raise KgembError(
            f'This store has no vectors in a space "{space}". It has: {", ".join(filled) or "none"}.'
        )
    vectors = store.space(space)
    if missing := len(store) - len(vectors.filled_rows()):
        warn(f"{missing:,} of {len(store):,} entities have no evidence in the {space} space, and a zero row.")
    return vectors


def _blocks(vectors: Vectors, size: int) -> Iterator[np.ndarray]:
    for start in range(0, size, _SPELT_AT_ONCE):
        yield vectors.take(np.arange(start, min(start + _SPELT_AT_ONCE, size)), np.float16)


def _json(value: Any) -> Writer:
    return lambda file: file.write(msgspec.json.encode(value))


def _word2vec(
    store: EntityStore, vectors: Vectors, out: Path, prefix: str, binary: bool
) -> dict[Path, Writer]:
    keys = [prefix + key for key in word2vec.keys_for(store.ids)]
    return {
        out: lambda file: word2vec.write(file, keys, _blocks(vectors, len(store)), vectors.rank, binary),
        word2vec.ids_file(out): _json(dict(zip(keys, store.ids, strict=True))),
    }


def _parquet(store: EntityStore, vectors: Vectors, out: Path) -> dict[Path, Writer]:
    table, field = store.entities.table, pa.field("vector", pa.list_(pa.float32(), vectors.rank))

    def write(file: BinaryIO) -> None:
        with parquet.ParquetWriter(file, table.schema.append(field), compression="zstd") as writer:
            for rows in chunks(np.arange(len(store))):
                column = pa.FixedSizeListArray.from_arrays(vectors.take(rows).ravel(), vectors.rank)
                writer.write_table(table.slice(rows[0], len(rows)).append_column(field, column))

    return {out: write}


def _projector(store: EntityStore, space: str, out: Path) -> dict[Path, Writer]:
    vectors, table = _filled_space(store, space), store.entities.table

    def write_metadata(file: BinaryIO) -> None:
        first_types = compute.binary_join(
            compute.list_slice(table["types"], 0, 1), pa.scalar("", pa.large_string())
        )
        rows = zip(*map(_escaped, (table["name"], table["id"], first_types)), strict=True)
        file.write(b"name\tid\ttype\n")
        file.writelines(f"{name}\t{entity}\t{kind or '-'}\n".encode() for name, entity, kind in rows)

    lines = (word2vec.spell(block, "\t") for block in _blocks(vectors, len(store)))
    return {
        out / "vectors.tsv": lambda file: file.writelines(lines),
        out / "metadata.tsv": write_metadata,
        out / "projector_config.pbtxt": lambda file: file.write(
            _PROJECTOR_CONFIG.format(space=space).encode()
        ),
    }


def _escaped(column: pa.ChunkedArray) -> list[str]:
    for character, escape in _TSV_ESCAPES.items():
        column = compute.replace_substring(column, character, escape)
    return column.to_pylist()


def _matrix(store: EntityStore, out: Path) -> dict[Path, Writer]:
    from scipy import sparse

    blocks, features = [], []
    for kind in ("pattern", "type"):
        lexicon = store.lexicon(f"{kind}s")
        block = store.counts(f"{kind}s").take(np.arange(len(store)), lexicon.size)
        used = np.flatnonzero(np.bincount(block.indices))
        blocks.append(block[:, used])
        features += [f"{kind}:{name}" for name in lexicon.spell(used)]
    if not features:
        raise KgembError("This store has no patterns or types, so its entity-by-feature matrix is empty.")
    return {
        out: lambda file: sparse.save_npz(file, sparse.hstack(blocks, format="csr"), compressed=False),
        out.with_name(out.name + ".labels.json"): _json({"entities": store.ids, "features": features}),
    }
