"""The unit of raw input that every corpus format is cut into."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from kgemb.corpus.records import Document, Entity, Redirect
from kgemb.errors import KgembError

Record = Document | Entity | Redirect


class Piece(NamedTuple):
    """An undecoded line, page or file, with the picklable function that decodes it."""

    decode: Callable[[Any], Iterable[Record]]
    raw: Any
    chars: int
    place: str

    def records(self) -> Iterator[Record]:
        try:
            yield from self.decode(self.raw)
        except KgembError as error:
            raise KgembError(f"{self.place}: {error}") from error
