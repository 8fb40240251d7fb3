"""The word2vec file format, whose keys may hold no white space."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import numpy as np

from kgemb.corpus.files import format_of, open_bytes
from kgemb.errors import KgembError

WIKIPEDIA2VEC_PREFIX = "ENTITY/"
_SPACE = re.compile(r"\s")
_MOST_RANK = 65_536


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
    """Every float16, spelt so that it reads back exactly. A look-up is far faster than formatting."""
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32).astype(str).astype(object)


def spell(vector: np.ndarray, separator: str) -> bytes:
    """A float16 vector as text."""
    return separator.join(_numerals()[vector.view(np.uint16)].tolist()).encode()


def write(file: BinaryIO, keys: list[str], vectors: Iterable[np.ndarray], rank: int, binary: bool) -> None:
    file.write(f"{len(keys)} {rank}\n".encode())
    for key, vector in zip(keys, vectors, strict=True):
        values = vector.astype("<f4").tobytes() if binary else spell(vector, " ")
        file.write(b"%b %b\n" % (key.encode(), values))


def read(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each key with its vector. A file named .bin is binary."""
    binary = format_of(path) == ".bin"
    with open_bytes(path) as file:
        header = re.fullmatch(rb"(\d+) (\d+)\s*", file.readline(100))
        if not header or not 0 < (rank := int(header[2])) <= _MOST_RANK:
            raise KgembError(f"{path}: a word2vec file begins with its numbers of vectors and dimensions.")
        for number in range(1, int(header[1]) + 1):
            try:
                if binary:
                    key = b"".join(takewhile(b" ".__ne__, iter(lambda: file.read(1), b""))).lstrip(b"\n")
                    vector = np.frombuffer(file.read(4 * rank), "<f4")
                else:
                    key, *values = file.readline().split()
                    vector = np.array(values, float)
                yield key.decode(), vector.reshape(rank)
            except ValueError as error:
                raise KgembError(
                    f"{path}: vector {number} is not a key and {rank} numbers. "
                    "The file may be cut off, or binary without a name that ends in .bin."
                ) from error
        if file.read(100).strip():
            raise KgembError(f"{path}: there are more vectors than the {int(header[1])} that it declares.")
