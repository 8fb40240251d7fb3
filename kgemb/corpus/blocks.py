"""Cut corpora of any format into blocks, which worker processes decode."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgemb.corpus.bio import BIO_FORMATS, MAYBE_BIO_FORMATS, bio_pieces
from kgemb.corpus.conllu import conllu_pieces
from kgemb.corpus.docbin import docbin_pieces
from kgemb.corpus.documents import decode_document
from kgemb.corpus.files import STDIN, PathLike, format_of, read_lines, readable_files
from kgemb.corpus.jsonl import JSON_FORMATS, json_texts
from kgemb.corpus.limits import MAX_DOCUMENT_CHARS
from kgemb.corpus.mediawiki import wiki_pieces
from kgemb.corpus.pieces import Piece, Record, document_piece
from kgemb.corpus.problems import warn
from kgemb.corpus.records import Document
from kgemb.errors import KgembError

Source = PathLike | Document | Mapping[str, Any]
Readers = dict[str, Callable[[Path], Iterator[Piece]]]


@dataclass(frozen=True)
class Block:
    """Consecutive raw input. It is cheap to cut and to pickle; the work lies in `records`."""

    pieces: list[Piece]
    chars: int

    def records(self) -> Iterator[Record]:
        for piece in self.pieces:
            yield from piece.records()


def read_blocks(sources: Source | Iterable[Source], block_chars: int = 4_000_000) -> Iterator[Block]:
    """Blocks of about `block_chars` raw characters, whose bounds depend on the input alone."""
    pieces, chars = [], 0
    for piece in _pieces(sources, _READERS):
        pieces.append(piece)
        chars += piece.chars
        if chars >= block_chars:
            yield Block(pieces, chars)
            pieces, chars = [], 0
    if pieces:
        yield Block(pieces, chars)


def read_documents(sources: Source | Iterable[Source]) -> Iterator[Document]:
    """Each document in order, as soon as it is read. A string is a path, and "-" is standard input."""
    return _documents(_pieces(sources, _READERS))


@dataclass(frozen=True)
class Rereadable:
    """Documents that are read anew for each loop over them."""

    read: Callable[[], Iterator[Document]]

    def __iter__(self) -> Iterator[Document]:
        return self.read()


def open_documents(sources: Sequence[Source]) -> Iterable[Document]:
    """As `read_documents`, for any number of loops. With a pipe among the sources, it is an iterator."""
    paths = (Path(source) for source in sources if isinstance(source, str | os.PathLike))
    piped = any(path == STDIN or path.is_fifo() for path in paths)
    return read_documents(sources) if piped else Rereadable(lambda: read_documents(sources))


def read_labelled(sources: Source | Iterable[Source]) -> Iterator[Document]:
    """As `read_documents`, where plain text is of no use: a text file or a table must hold BIO tags."""
    return _documents(_pieces(sources, _READERS | dict.fromkeys(MAYBE_BIO_FORMATS, bio_pieces)))


def _documents(pieces: Iterable[Piece]) -> Iterator[Document]:
    return (record for piece in pieces for record in piece.records() if isinstance(record, Document))


def _pieces(sources: Source | Iterable[Source], readers: Readers) -> Iterator[Piece]:
    many: Iterable[Any] = (
        [sources] if isinstance(sources, str | os.PathLike | Document | Mapping) else sources
    )
    for number, source in enumerate(many, 1):
        if not isinstance(source, str | os.PathLike):
            yield document_piece(source, f"document {number}")
            continue
        root = Path(source)
        for path in readable_files(root, {*readers, *_TEXT_FORMATS}, "documents"):
            if reader := readers.get(format_of(path)):
                yield from reader(path)
            else:
                yield _text_file(path, path.name if path == root else path.relative_to(root).as_posix())


def _text_file(path: Path, document_id: str) -> Piece:
    lines, chars = [], 0
    for line in read_lines(path):
        lines.append(line)
        chars += len(line)
        if chars > MAX_DOCUMENT_CHARS:
            raise KgembError(
                f"{path}: a text file is one document, of {MAX_DOCUMENT_CHARS:,} characters at most. "
                "Split it into files, or write JSON Lines."
            )
    if lines and lines[0].startswith('{"') and '"text":' in lines[0]:
        warn(f"{path}: read as one plain text, though it looks like JSON Lines. If so, name it *.jsonl.")
    return document_piece(Document("".join(lines), id=document_id), str(path))


def _json_pieces(path: Path) -> Iterator[Piece]:
    return (Piece(decode_document, text, len(text), place) for place, text in json_texts(path))


_TEXT_FORMATS = (".txt", ".text", ".md", ".rst", "")
_READERS: Readers = {
    **dict.fromkeys(JSON_FORMATS, _json_pieces),
    **dict.fromkeys(BIO_FORMATS, bio_pieces),
    ".xml": wiki_pieces,
    ".conllu": conllu_pieces,
    ".spacy": docbin_pieces,
}
