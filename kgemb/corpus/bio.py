"""Files with a word and its BIO tag on each line. Each sentence becomes a document with typed mentions."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from kgemb.corpus.bio_layout import TAG, Layout, find_layout
from kgemb.corpus.files import format_of, read_lines
from kgemb.corpus.limits import MAX_SENTENCE_WORDS
from kgemb.corpus.pieces import Piece, document_piece
from kgemb.corpus.records import Document, Mention
from kgemb.errors import KgembError

BIO_FORMATS = (".bio", ".iob", ".iob2", ".bioes", ".bmes", ".conll", ".ner")
# Files of these names may hold tags or something else, so they count only where tags are asked for.
MAYBE_BIO_FORMATS = (".txt", ".tsv", ".csv", ".train", ".dev", ".test", ".testa", ".testb", "")
UNNAMED_CLASS = "MISC"
_LONG_SENTENCE = 500
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_UNSPACED = "\u3000-\u9fff\uff00-\uffef"
_CLINGS_LEFT = re.compile(rf"[,.;:!?%)\]}}»”]+$|['’]s$|n't$|[{_UNSPACED}]")
_CLINGS_RIGHT = re.compile(rf"[(\[{{¿¡«“$]$|.*[{_UNSPACED}]$")

Row = tuple[str, str, str]  # A word, its tag's letter and its tag's class.


def holds_tags(path: Path) -> bool:
    form = format_of(path)
    return form in BIO_FORMATS or (form in MAYBE_BIO_FORMATS and find_layout(path) is not None)


def bio_pieces(path: Path) -> Iterator[Piece]:
    layout = find_layout(path)
    if layout is None:
        raise KgembError(
            f"{path}: found no column of tags such as O, B-PER and I-PER beside a column of words. "
            "Write a word and its tag on each line, and a blank line after each sentence."
        )
    for number, rows, text in _sentences(path, layout):
        yield document_piece(_document(rows, text, f"{path.name}:{number}"), f"{path}, line {number}")


def _sentences(path: Path, layout: Layout) -> Iterator[tuple[int, list[Row], str]]:
    """Each sentence's first line, its rows, and its text if a comment gives it."""
    rows: list[Row] = []
    opened, text, sentence = 0, "", ""
    for number, line in enumerate(read_lines(path), 1):
        cells = layout.cells(line)
        tag = TAG.fullmatch(cells[layout.tag]) if len(cells) >= layout.width else None
        comment = line.startswith("#") and not (tag and len(cells) == layout.width)
        ends = not any(cells) or "-DOCSTART-" in cells
        if tag and not comment and layout.sentence is not None and cells[layout.sentence]:
            another, sentence = cells[layout.sentence] != sentence, cells[layout.sentence]
        else:
            another = len(rows) > _LONG_SENTENCE and _may_end(rows)
        if rows and (ends or another):
            yield opened, rows, text
            rows, text = [], ""
        if comment:
            text = given[1].strip() if (given := _TEXT.match(line)) else text
        elif ends or (not tag and (number < layout.first_line or _tags_a_blank(cells))):
            continue
        elif not tag:
            raise KgembError(
                f"{path}, line {number}: {line.strip()[:60]!r} has no tag such as O, B-PER or I-PER in "
                f"column {layout.width + layout.tag + 1}, as the other lines do."
            )
        elif word := layout.word_in(cells):
            opened = opened if rows else number
            kind = (tag[2] or UNNAMED_CLASS).upper() if tag[0][0].islower() else tag[2] or UNNAMED_CLASS
            rows.append((word, tag[0][0].upper(), kind))
    if rows:
        yield opened, rows, text


def _may_end(rows: list[Row]) -> bool:
    """Where a file has no blank lines: at a full stop, and failing that between any two mentions."""
    word, letter, _ = rows[-1]
    return letter == "O" and (word in (".", "。") or len(rows) >= MAX_SENTENCE_WORDS)


def _tags_a_blank(cells: list[str]) -> bool:
    return len(cells) == 1 and TAG.fullmatch(cells[0]) is not None


def _document(rows: list[Row], text: str, name: str) -> Document:
    words = [word for word, _, _ in rows]
    if "".join(text.split()) != "".join(words):
        text = _joined(words)
    mentions: list[Mention] = []
    end, inside = 0, False
    for word, letter, kind in rows:
        start = text.find(word, end)
        if start < 0:  # The comment spaces a word in another way.
            return _document(rows, "", name)
        end = start + len(word)
        # As in the CoNLL scorer, an I that continues nothing opens a mention.
        if inside and letter in "IMEL" and mentions[-1].type == kind:
            mentions[-1].end = end
        elif letter != "O":
            mentions.append(Mention(start, end, type=kind))
        inside = letter in "BIM"
    return Document(text, id=name, mentions=mentions)


def _joined(words: list[str]) -> str:
    """The words as running text would have them, since that is what a tagger will be given."""
    parts = words[:1]
    for before, word in pairwise(words):
        parts.append(word if _CLINGS_LEFT.match(word) or _CLINGS_RIGHT.match(before) else " " + word)
    return "".join(parts)
