"""Cut a stream of documents into batches that each carry the earlier turns of their threads."""

import hashlib
from collections import OrderedDict, deque
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from kgemb.corpus import Document, as_document
from kgemb.errors import KgembError

BATCH_CHARS = 150_000
# So much of the input is remembered in case that a reply to it follows.
REMEMBERED_CHARS = 50_000_000
_CARRIED_TURNS = 50


class Turn(Struct):
    """A document in a batch. `key` stands for it together with all that came before it in its thread."""

    document: Document
    parent: "int | None" = None
    key: bytes | None = None


class Batch(NamedTuple):
    """Only the `asked` turns are answered. A parent always stands before its replies."""

    turns: list[Turn]
    asked: list[int]

    def in_waves(self, analysed: Container[bytes | None]) -> list[list[int]]:
        """The turns that need ranking, in groups of one language that follow those of their parents."""
        needed, depth, groups = set(self.asked), dict[int | None, int](), dict[Any, list[int]]()

        def waits_for(number: int) -> int | None:
            parent = self.turns[number].parent
            return None if parent is None or self.turns[parent].key in analysed else parent

        for number in reversed(range(len(self.turns))):
            if number in needed and (parent := waits_for(number)) is not None:
                needed.add(parent)
        for number in sorted(needed):
            depth[number] = depth.get(waits_for(number), -1) + 1
            groups.setdefault((depth[number], self.turns[number].document.lang or ""), []).append(number)
        return [groups[group] for group in sorted(groups)]


class _Entry(Struct):
    document: Document
    key: bytes | None = None


def size_of(document: Document) -> int:
    return len(document.text) + 20 * len(document.mentions or ()) + 1


def name_of(document: Document) -> str:
    return f'Document "{document.id}"' if document.id is not None else f'The document "{document.text[:30]}"'


def _key(document: Document, parent: bytes | None) -> bytes:
    spans = document.mentions and [(m.start, m.end, m.candidates) for m in document.mentions]
    content = msgspec.msgpack.encode((parent, document.text, document.lang, document.focus, spans))
    return hashlib.blake2b(content, digest_size=16).digest()


class Threads:
    """Finds parents by id. A document with no `parent` or `focus` of its own takes the one given here.

    That parent is a text, a document, or a list of earlier turns with the latest last.
    """

    def __init__(self, parent: Any = None, focus: str | None = None) -> None:
        self._known = OrderedDict[str, _Entry]()
        self._chars = 0
        self._parents: set[str | None] | None = None
        self._focus, self._under = focus, list[Turn]()
        turns = [] if parent is None else parent if isinstance(parent, list | tuple) else [parent]
        for number, document in enumerate(map(self._document, turns)):
            above = (number - 1, self._under[-1].key) if number else (None, None)
            self._under.append(Turn(document, above[0], _key(document, above[1])))

    def _document(self, value: Any) -> Document:
        document = as_document(value)
        if self._focus is None or document.focus is not None:
            return document
        return msgspec.structs.replace(document, focus=self._focus)

    def batches(self, documents: Iterable[Any], read_ahead: bool = True) -> Iterator[Batch]:
        """Input that can be read twice may have a parent anywhere; a stream, not too far back."""
        self._source, self._ahead, self._read_ahead = documents, deque[_Entry](), read_ahead
        self._unread = map(self._document, documents)
        batch, placed, size = Batch([*self._under], []), dict[int, tuple[int, _Entry]](), 0
        while self._ahead or self._read():
            entry = self._ahead.popleft()
            batch.asked.append(self._place(entry, batch.turns, placed))
            size += size_of(entry.document)
            if size >= BATCH_CHARS:
                yield batch
                batch, placed, size = Batch([*self._under], []), {}, 0
        if batch.asked:
            yield batch

    def _place(self, entry: _Entry, turns: list[Turn], placed: dict[int, tuple[int, _Entry]]) -> int:
        """Add a document to a batch, after those of its earlier turns that are not in it yet."""
        chain: dict[int, _Entry] = {}
        top: _Entry | None = entry
        while top and id(top) not in placed:
            if id(top) in chain:
                ids = " -> ".join(f'"{link.document.id}"' for link in [*chain.values(), top][-6:])
                raise KgembError(f"{name_of(top.document)} is its own ancestor: {ids}. Mend a `parent`.")
            chain[id(top)] = top
            cut = top.key is not None and len(chain) > _CARRIED_TURNS
            top = None if cut else self._parent_of(top)
        parent = placed[id(top)][0] if top else len(self._under) - 1 if self._under else None
        for link in reversed(chain.values()):
            if parent is not None:
                above = turns[parent]
                above.key = above.key or _key(above.document, None)
                link.key = link.key or _key(link.document, above.key)
            turns.append(Turn(link.document, parent, link.key))
            placed[id(link)] = (parent := len(turns) - 1), link
        return placed[id(entry)][0]

    def _parent_of(self, entry: _Entry) -> _Entry | None:
        if (parent := entry.document.parent) is None:
            return None
        while parent not in self._known:
            if entry.key is not None:  # Its own parent was found once, and has been forgotten since.
                return None
            if not (self._read_ahead and self._read()):
                where = "is not among the documents" if self._read_ahead else "did not come before it"
                forgot = self._parents is None and self._chars > REMEMBERED_CHARS // 2
                hint = " A stream remembers only its latest documents; give a file." if forgot else ""
                raise KgembError(f'{name_of(entry.document)} replies to "{parent}", which {where}.{hint}')
        self._known.move_to_end(parent)
        return self._known[parent]

    def _read(self) -> bool:
        if (document := next(self._unread, None)) is None:
            return False
        self._ahead.append(entry := _Entry(document))
        if document.id is not None and (self._parents is None or document.id in self._parents):
            replaced = self._known.pop(document.id, None)
            self._known[document.id] = entry
            self._chars += size_of(document) + 200 - (size_of(replaced.document) + 200 if replaced else 0)
            if self._parents is None and self._chars > REMEMBERED_CHARS:
                self._forget()
        return True

    def _forget(self) -> None:
        if isinstance(self._source, Iterator):
            while self._chars > REMEMBERED_CHARS:
                self._chars -= size_of(self._known.popitem(last=False)[1].document) + 200
        else:  # One more pass tells which documents have replies.
            self._parents = {as_document(document).parent for document in self._source}
            self._known = OrderedDict((id, e) for id, e in self._known.items() if id in self._parents)
