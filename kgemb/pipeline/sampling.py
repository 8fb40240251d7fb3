"""Keep a bounded random sample of any number of documents."""

from collections.abc import Iterable
from heapq import heappop, heappush
from random import Random

from kgemb.corpus import Document
from kgemb.linker.threads import size_of


class Sample:
    """All the documents or, if they have more than `chars` characters, just enough to fill that many.

    With `by_thread`, replies go before other documents, and those to one parent stay or go together.
    """

    def __init__(self, chars: int, seed: int, by_thread: bool = False) -> None:
        self.offered = 0
        self._room, self._seed, self._by_thread, self._random = chars, seed, by_thread, Random(seed)
        self._heap: list[tuple[float, int, Document]] = []

    def extend(self, documents: Iterable[Document]) -> None:
        for document in documents:
            heappush(self._heap, (self._draw(document), self.offered, document))
            self.offered, self._room = self.offered + 1, self._room - size_of(document)
            while self._room + size_of(self._heap[0][2]) <= 0:
                self._room += size_of(heappop(self._heap)[2])

    def documents(self) -> list[Document]:
        """In the order in which they came."""
        return [document for *_, document in sorted(self._heap, key=lambda entry: entry[1])]

    def _draw(self, document: Document) -> float:
        if self._by_thread and document.parent is not None:
            return 1 + Random(f"{self._seed} {document.parent!r}").random()
        return self._random.random()
