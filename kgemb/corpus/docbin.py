"""spaCy's DocBin files."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import UNSET

from kgemb.corpus.files import open_bytes
from kgemb.corpus.pieces import Piece, document_piece
from kgemb.corpus.records import Document, Mention
from kgemb.errors import KgembError


def docbin_pieces(path: Path) -> Iterator[Piece]:
    """The documents, with `ents` as mentions and `kb_id` as their entity. The format cannot be streamed."""
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    with open_bytes(path) as stream:
        data = stream.read()
    try:
        docs = DocBin().from_bytes(data).get_docs(Vocab())
    except (ValueError, KeyError, TypeError) as error:
        raise KgembError(f"{path}: not a spaCy DocBin file. Write it with DocBin.to_disk.") from error
    for number, doc in enumerate(docs, 1):
        mentions = [
            Mention(
                span.start_char,
                span.end_char,
                None if span.kb_id_ == "NIL" else span.kb_id_ or UNSET,
                type=span.label_ or None,
            )
            for span in doc.ents
        ]
        labelled = doc.has_annotation("ENT_IOB")
        document = Document(doc.text, id=f"{path.name}:{number}", mentions=mentions if labelled else None)
        yield document_piece(document, f"{path}, document {number}")
