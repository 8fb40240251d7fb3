"""The unit of raw input that every corpus format is cut into."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from kgemb.corpus.documents import as_document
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


def document_piece(value: Any, place: str) -> Piece:
    """A piece for a document that is already in memory."""
    text = value.get("text") if isinstance(value, Mapping) else getattr(value, "text", None)
    return Piece(_validated, value, len(text) + 1 if isinstance(text, str) else 1, place)


def _validated(value: Any) -> Iterator[Document]:
    yield as_document(value)
