"""CoNLL-U treebanks, with their trees and the `Entity=` brackets of GUM and CorefUD."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET

from kgemb.corpus.documents import as_document
from kgemb.corpus.files import read_lines
from kgemb.corpus.limits import MAX_OPEN_MENTIONS, MAX_RECORD_CHARS
from kgemb.corpus.pieces import Piece
from kgemb.corpus.problems import warn
from kgemb.corpus.records import Document, Mention, Token
from kgemb.corpus.titles import normalise_title
from kgemb.errors import KgembError

_COMMENT = re.compile(r"#\s*(newdoc|newpar|sent_id|global\.Entity)\b(?:\s+id)?\s*=?(.*)")
_BRACKET = re.compile(r"\(([^()]++)(\)?)|([^()]++)(\)?)")
_ENTITY_TYPES = {"person": "PERSON", "place": "LOC", "organization": "ORG"}
_DEFAULT_FIELDS = "eid-etype-head-other"


def conllu_pieces(path: Path) -> Iterator[Piece]:
    """A piece for each `# newdoc`, and for each sentence that comes before the first of them."""
    lines: list[tuple[int, str]] = []
    fields, in_document, has_words, chars, empty = _DEFAULT_FIELDS, False, False, 0, True
    for number, line in enumerate(read_lines(path), 1):
        line = line.strip()
        comment = _COMMENT.match(line)
        starts_document = comment is not None and comment[1] == "newdoc"
        if has_words and (starts_document or not (line or in_document)):
            yield Piece(_decode, (fields, lines), chars, f"{path}, document at line {lines[0][0]}")
            lines, has_words, chars, empty = [], False, 0, False
        if comment and comment[1] == "global.Entity":
            fields = comment[2].strip()
        in_document |= starts_document
        has_words |= line[:1] not in ("", "#")
        if line or lines:
            lines.append((number, line))
        chars += len(line) + 1
        if chars > MAX_RECORD_CHARS:
            raise KgembError(
                f"{path}, line {number}: a treebank document may have {MAX_RECORD_CHARS:,} characters "
                'at most. Split it with "# newdoc".'
            )
    if has_words:
        yield Piece(_decode, (fields, lines), chars, f"{path}, document at line {lines[0][0]}")
    elif empty:
        warn(f"{path}: the file holds no words.")


def _decode(raw: tuple[str, list[tuple[int, str]]]) -> Iterator[Document]:
    fields, lines = raw
    builder = _Builder(fields.split("-"))
    for number, line in lines:
        try:
            builder.read(line)
        except KgembError as error:
            raise KgembError(f"line {number} {error}") from error
    yield builder.finish()


@dataclass
class _Span:
    """A mention's attributes, and its words as a half-open range over the document's."""

    attributes: dict[str, str]
    start: int
    end: int = 0

    @property
    def kind(self) -> str | None:
        given = self.attributes.get("etype") or self.attributes.get("entity")
        return _ENTITY_TYPES.get(given, "MISC") if given else None


@dataclass
class _Builder:
    """Rebuilds a document's text from its words, line by line."""

    fields: list[str]
    id: str | None = None
    parts: list[str] = field(default_factory=list)
    length: int = 0
    gap: str = ""
    trees: list[list[Token]] = field(default_factory=lambda: [[]])
    words: list[tuple[Token, int]] = field(default_factory=list)  # With the head's index in this list.
    contraction: tuple[int, int, str] = (0, 0, "")  # Its last word's number, and the offset and text left.
    open_spans: dict[str, list[_Span]] = field(default_factory=dict)
    spans: list[_Span] = field(default_factory=list)
    depth: int = 0

    def read(self, line: str) -> None:
        if not line:
            if self.trees[-1]:
                self.trees.append([])
            self.contraction = (0, 0, "")
        elif not line.startswith("#"):
            self._read_row(line.split("\t"))
        elif comment := _COMMENT.match(line):
            if comment[1] == "newpar":
                self.gap = "\n"
            elif comment[1] == "newdoc" or (comment[1] == "sent_id" and self.id is None):
                self.id = comment[2].strip() or None

    def _read_row(self, columns: list[str]) -> None:
        if len(columns) != 10:
            raise KgembError(f"has {len(columns)} column(s), but CoNLL-U has 10, separated by tabs.")
        number, form, misc = columns[0], columns[1], columns[9].split("|")
        first_word = len(self.words)
        if "-" in number:
            self.contraction = (_integer(number.partition("-")[2]), self._write(form, misc), form)
        elif "." not in number:  # An empty node has no text and no place in the tree.
            self._add_word(columns, misc)
        for item in misc:
            if item.startswith("Entity="):
                self._read_brackets(item.removeprefix("Entity="), first_word)

    def _write(self, form: str, misc: list[str]) -> int:
        """Append a written word, and return its offset."""
        gap = self.gap if self.parts else ""
        self.parts.append(gap + form)
        self.length += len(gap) + len(form)
        self.gap = "" if "SpaceAfter=No" in misc else " "
        return self.length - len(form)

    def _add_word(self, columns: list[str], misc: list[str]) -> None:
        number, form, lemma, pos, _, _, head, label, _, _ = columns
        tree = self.trees[-1]
        index = len(tree)
        if _integer(number) != index + 1:
            raise KgembError(
                f"has word {number} where {index + 1} is due. End each sentence with a blank line."
            )
        last, start, rest = self.contraction
        if index >= last:
            start, end = self._write(form, misc), self.length
        elif rest.startswith(form) and rest != form and index + 1 < last:  # "country's"
            end = start + len(form)
            self.contraction = (last, end, rest[len(form) :])
        else:  # The last part, or one that is not spelled out as "à" is not in "au".
            end = self.length
        parent = index if head == "0" else _integer(head) - 1
        tree.append(Token(start, end, form if lemma == "_" else lemma, pos, parent, label))
        self.words.append((tree[-1], len(self.words) - index + parent))

    def _read_brackets(self, brackets: str, first_word: int) -> None:
        for opening, closed_here, group, closed in _BRACKET.findall(brackets):
            if opening:
                values = opening.split("-", len(self.fields) - 1)
                group = values[0]
                span = _Span(dict(zip(self.fields, values, strict=False)), first_word)
                self.open_spans.setdefault(group, []).append(span)
                self.spans.append(span)
                if self.depth >= MAX_OPEN_MENTIONS:
                    raise KgembError(f"opens a mention inside {MAX_OPEN_MENTIONS:,} others. Close each one.")
                self.depth += 1
            if closed or closed_here:
                if not self.open_spans.get(group):
                    raise KgembError(f"closes entity {group}, which is not open.")
                self.open_spans[group].pop().end = len(self.words)
                self.depth -= 1

    def finish(self) -> Document:
        if unclosed := [group for group, spans in self.open_spans.items() if spans]:
            raise KgembError(f"entity {unclosed[0]} is opened and never closed.")
        spans = [span for span in self.spans if span.start < span.end]
        mentions = [self._mention(span) for span in spans]
        trees = [tree for tree in self.trees if tree]
        text = "".join(self.parts)
        document = as_document(Document(text, id=self.id, mentions=mentions or None, trees=trees))
        # Of "Ann and Acme" and "Ann", which share a head, the shorter comes last and sets its type.
        for span in sorted(spans, key=lambda span: span.start - span.end):
            self._mark_head(span)
        return document

    def _mark_head(self, span: _Span) -> None:
        for index in range(span.start, span.end):
            token, parent = self.words[index]
            if token.pos != "PUNCT" and (parent == index or not span.start <= parent < span.end):
                if token.pos == "PROPN":
                    token.entity_type = span.kind or "MISC"
                return

    def _mention(self, span: _Span) -> Mention:
        other = dict(item.partition(":")[::2] for item in span.attributes.get("other", "").split(","))
        identity = normalise_title(span.attributes.get("identity") or other.get("identity", ""))
        group = span.attributes[self.fields[0]].partition("[")[0]  # "e5[1/2]" is a part of a split mention.
        start, end = self.words[span.start][0].start, self.words[span.end - 1][0].end
        kind = "PER" if span.kind == "PERSON" else span.kind  # As BIO files and silver labels have it.
        return Mention(start, end, identity or UNSET, cluster=group, type=kind)


def _integer(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise KgembError(f'has "{text[:20]}" where a word number is due. Every word needs its ID and HEAD.')
    return int(text)
