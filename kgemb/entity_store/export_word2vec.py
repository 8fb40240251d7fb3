"""The word2vec file format, whose keys may hold no white space."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import numpy as np
import pyarrow as pa
from pyarrow import compute

from kgemb.corpus.files import format_of, open_bytes
from kgemb.errors import KgembError

WIKIPEDIA2VEC_PREFIX = "ENTITY/"
_SPACE = re.compile(r"\s")
_MOST_RANK = 65_536
_READ_AT_ONCE = 1024


def keys_for(ids: Sequence[str]) -> list[str]:
    """Distinct keys. White space becomes "_", or a percent escape where that would give another's key."""
    taken, keys = set(ids), []
    for entity in ids:
        key = _SPACE.sub("_", entity)
        if key != entity:
            if key in taken:
                key = _SPACE.sub(lambda space: quote(space[0]), entity)
            while key in taken:
                key += "_"
            taken.add(key)
        keys.append(key)
    return keys


def ids_file(path: Path) -> Path:
    """Where the id of each key is kept."""
    return path.with_name(path.name + ".ids.json")


@cache
def _numerals() -> np.ndarray:
    """Every float16, spelt so that it reads back exactly, and padded with one or more zero bytes."""
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32).astype("S16")


def spell(vectors: np.ndarray, separator: str) -> bytes:
    """Float16 vectors as lines of text. A look-up is far faster than formatting."""
    cells = _numerals().take(vectors.view(np.uint16))[..., None].view(np.uint8)
    cells[:, :-1, -1], cells[:, -1, -1] = ord(separator), ord("\n")
    return cells.tobytes().translate(None, b"\0")


def write(file: BinaryIO, keys: list[str], blocks: Iterable[np.ndarray], rank: int, binary: bool) -> None:
    def lines(block: np.ndarray) -> Iterable[bytes]:
        return map(np.ndarray.tobytes, block.astype("<f4")) if binary else spell(block, " ").splitlines()

    file.write(f"{len(keys)} {rank}\n".encode())
    for key, values in zip(keys, chain.from_iterable(map(lines, blocks)), strict=True):
        file.write(b"%b %b\n" % (key.encode(), values))


def read_keys(path: Path) -> Iterator[str]:
    return (key for key, _, _ in _records(path))


def read(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each key with its vector. A file named .bin is binary."""
    records, first = _records(path), 1
    while some := list(islice(records, _READ_AT_ONCE)):
        keys, values, (rank, *_) = zip(*some, strict=True)
        if _is_binary(path):
            vectors = np.frombuffer(b"".join(values), "<f4")
        else:
            vectors = _parsed(path, values, rank, first)
        yield from zip(keys, vectors.reshape(-1, rank), strict=True)
        first += len(some)


def _parsed(path: Path, lines: Sequence[bytes], rank: int, first: int) -> np.ndarray:
    """Arrow reads numerals several times faster than NumPy. The lines are numbered from `first`."""
    try:
        numerals = compute.ascii_split_whitespace(pa.array(lines, pa.large_string()))
        if (numerals.value_lengths().to_numpy() == rank).all():
            return numerals.flatten().cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        pass
    for number, line in enumerate(lines if len(lines) > 1 else (), first):
        _parsed(path, [line], rank, number)
    raise _malformed(path, first, rank)


def _records(path: Path) -> Iterator[tuple[str, bytes, int]]:
    """Each key, its values as the file has them, and how many those should be."""
    binary = _is_binary(path)
    with open_bytes(path) as file:
        header = re.fullmatch(rb"(\d+) (\d+)\s*", file.readline(100))
        if not header or not 0 < (rank := int(header[2])) <= _MOST_RANK:
            raise KgembError(f"{path}: a word2vec file begins with its numbers of vectors and dimensions.")
        for number in range(1, int(header[1]) + 1):
            try:
                key, values = (
                    _binary_record(file, 4 * rank) if binary else file.readline().strip().split(None, 1)
                )
                yield key.decode(), values, rank
            except ValueError as error:
                raise _malformed(path, number, rank) from error
        if file.read(100).strip():
            raise KgembError(f"{path}: there are more vectors than the {int(header[1])} that it declares.")


def _binary_record(file: BinaryIO, size: int) -> tuple[bytes, bytes]:
    """A key, a space and `size` bytes. No read is so long that it could pass their end."""
    key, space, values = b"", b"", b""
    while not space and (piece := file.read(size + 1)):
        letters, space, values = piece.partition(b" ")
        key += letters
    values += file.read(size - len(values))
    if len(values) < size:
        raise ValueError
    return key.lstrip(b"\n"), values


def _is_binary(path: Path) -> bool:
    return format_of(path) == ".bin"


def _malformed(path: Path, number: int, rank: int) -> KgembError:
    return KgembError(
        f"{path}: vector {number} is not a key and {rank} numbers. "
        "The file may be cut off, or binary without a name that ends in .bin."
    )
