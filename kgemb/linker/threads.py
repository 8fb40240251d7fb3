"""Cut a stream of documents into batches that each carry the earlier turns of their threads."""

import hashlib
from collections import OrderedDict, deque
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, structs

from kgemb.corpus import Document, as_document
from kgemb.errors import KgembError

BATCH_CHARS = 150_000
# So much of the input is remembered in case that a reply to it follows.
REMEMBERED_CHARS = 50_000_000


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


class _Entry(Struct, eq=False):
    document: Document
    parent: "_Entry | None" = None
    key: bytes | None = None


def size_of(document: Document) -> int:
    return len(document.text) + 20 * len(document.mentions or ()) + 1


def name_of(document: Document) -> str:
    return f'Document "{document.id}"' if document.id is not None else f'The document "{document.text[:30]}"'


def _key(document: Document, parent: bytes | None) -> bytes:
    spans = None if document.mentions is None else [(m.start, m.end, m.candidates) for m in document.mentions]
    content = msgspec.msgpack.encode((parent, document.text, document.lang, document.focus, spans))
    return hashlib.blake2b(content, digest_size=16).digest()


class Threads:
    """Finds parents by id. A document with none replies to `parent`, and a thread with no focus has `focus`.

    That parent is a text, a document, or a list of earlier turns with the latest last.
    """

    def __init__(self, parent: Any = None, focus: str | None = None) -> None:
        self._known, self._chars = OrderedDict[str, _Entry](), 0
        self._waiting: dict[str, list[_Entry]] = {}  # Replies whose parent is still to come.
        self._parents: set[str | None] | None = None
        self._focus, self._under = focus, list[Turn]()
        turns = [] if parent is None else parent if isinstance(parent, list | tuple) else [parent]
        for number, document in enumerate(map(as_document, turns)):
            above, key = (number - 1, self._under[-1].key) if number else (None, None)
            document = document if number else self._focused(document)
            self._under.append(Turn(document, above, _key(document, key)))

    def batches(self, documents: Iterable[Any], read_ahead: bool = True) -> Iterator[Batch]:
        """Input that can be read twice may have a parent anywhere; a stream, not too far back."""
        self._source, self._unread, self._read_ahead = documents, iter(documents), read_ahead
        self._ahead = deque[_Entry]()
        batch, placed, size = Batch([*self._under], []), dict[_Entry, int](), 0
        try:
            while self._ahead or self._read():
                entry = self._ahead.popleft()
                batch.asked.append(self._place(entry, batch.turns, placed))
                size += size_of(entry.document)
                if size >= BATCH_CHARS:
                    yield batch
                    batch, placed, size = Batch([*self._under], []), {}, 0
        except KgembError:
            if batch.asked:  # What came before the fault is still answered.
                yield batch
            raise
        if batch.asked:
            yield batch

    def _focused(self, root: Document) -> Document:
        return (
            root
            if self._focus is None or root.focus is not None
            else structs.replace(root, focus=self._focus)
        )

    def _entry(self, value: Any) -> _Entry:
        document = as_document(value)
        return _Entry(self._focused(document) if document.parent is None and not self._under else document)

    def _place(self, entry: _Entry, turns: list[Turn], placed: dict[_Entry, int]) -> int:
        """Add a document to a batch, after those of its earlier turns that are not in it yet."""
        chain: dict[_Entry, None] = {}
        top: _Entry | None = entry
        while top and top not in placed:
            if top in chain:
                ids = " -> ".join(f'"{link.document.id}"' for link in [*chain, top][-6:])
                raise KgembError(f"{name_of(top.document)} is its own ancestor: {ids}. Mend a `parent`.")
            chain[top], top = None, self._parent_of(top)
        parent = placed[top] if top else len(self._under) - 1 if self._under else None
        for link in reversed(chain):
            if parent is not None:
                above = turns[parent]
                above.key = above.key or _key(above.document, None)
                link.key = link.key or _key(link.document, above.key)
            turns.append(Turn(link.document, parent, link.key))
            placed[link] = parent = len(turns) - 1
        return placed[entry]

    def _parent_of(self, entry: _Entry) -> _Entry | None:
        while entry.parent is None and (parent := entry.document.parent) is not None:
            if not (self._read_ahead and self._parents is None and self._read()):
                where = "is not among the documents" if self._read_ahead else "did not come before it"
                forgot = self._parents is None and self._chars > REMEMBERED_CHARS // 2
                hint = " A stream remembers only its latest documents." if forgot else ""
                raise KgembError(f'{name_of(entry.document)} replies to "{parent}", which {where}.{hint}')
        return entry.parent

    def _read(self) -> bool:
        for value in self._unread:
            self._ahead.append(entry := self._entry(value))
            self._note(entry)
            if self._parents is None and self._chars > REMEMBERED_CHARS:
                self._forget()
            return True
        return False

    def _note(self, entry: _Entry) -> None:
        """A reply's parent is the last document of that id before it, or else the first after it."""
        own, parent = entry.document.id, entry.document.parent
        if parent is not None and parent in self._known:
            self._known.move_to_end(parent)
            entry.parent = self._known[parent]
        elif parent is not None:
            self._waiting.setdefault(parent, []).append(entry)
        if own is not None and (self._parents is None or own in self._parents):
            replaced, self._known[own] = self._known.pop(own, None), entry
            self._chars += _weight(entry) - (_weight(replaced) if replaced else 0)
            for reply in self._waiting.pop(own, ()):
                reply.parent = entry

    def _forget(self) -> None:
        if isinstance(self._source, Iterator):
            while self._chars > REMEMBERED_CHARS:
                self._chars -= _weight(self._known.popitem(last=False)[1])
            return
        # One more pass tells which documents have replies, and another fetches those that are still to come.
        parents = self._parents = {as_document(document).parent for document in self._source} - {None}
        self._known = OrderedDict((own, entry) for own, entry in self._known.items() if own in parents)
        for entry in map(self._entry, self._source if len(parents) > len(self._known) else ()):
            if entry.document.id in parents and entry.document.id not in self._known:
                self._note(entry)


def _weight(entry: _Entry) -> int:
    return size_of(entry.document) + 200
