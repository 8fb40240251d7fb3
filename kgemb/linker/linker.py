"""The linker that users import."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs
from threadpoolctl import ThreadpoolController

from kgemb.corpus import Document, as_document
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore, as_store
from kgemb.errors import KgembError
from kgemb.features.spans import Spans
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.decision import decide
from kgemb.linker.finding import find_all, parser_of
from kgemb.linker.foreign.confidence import doubt_translations
from kgemb.linker.results import Links
from kgemb.linker.rounds import Ranking, rank_batch
from kgemb.linker.setting.referents import Parent, as_parents
from kgemb.linker.setting.rounds import rank_in_setting
from kgemb.linker.setting.surroundings import Setting
from kgemb.linker.signals import FEATURES
from kgemb.linker.text import Text
from kgemb.linker.threads import BATCH_CHARS, Batch, Threads, name_of, size_of

if TYPE_CHECKING:
    from kgemb.linker.neural import Reranker

_REMEMBERED_PARENTS = 4096

Input = str | Mapping[str, Any] | Document
Earlier = Input | Sequence[Input] | None
_thread_pools = cache(ThreadpoolController)


def in_batches(documents: Iterable[Document], chars: int = BATCH_CHARS) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += size_of(document)
        if size >= chars:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Linker:
    """Links text to the entities of a store.

    `type` allows only entities of that type. A link less sure than `min_confidence` becomes NIL.
    `lang` is the language of documents that name none. `neural` has the store's networks re-rank.
    """

    def __init__(
        self,
        store: EntityStore | str | PathLike[str],
        *,
        type: str | None = None,
        min_confidence: float = 0.0,
        lang: str | None = None,
        neural: bool = False,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise KgembError(f"The least confidence is a probability from 0 to 1, not {min_confidence}.")
        self.store = as_store(store)
        if self.store.facts["features"] != FEATURES:
            raise KgembError("This store was built with other signals than this kgemb has. Build it again.")
        self.type = type
        self.min_confidence = min_confidence
        self.lang = lang
        self.neural = neural
        self._parents, self._version = OrderedDict[bytes | None, Parent](), self.store.parts
        self._allowed()
        in_language(self.store, lang)
        if neural:
            self._reranker()

    def link(
        self, document: Input, *, parent: Earlier = None, focus: str | None = None, explain: bool = False
    ) -> Links:
        """Link a text, or a document as a dict. Given `mentions` are linked as they are, in their order.

        `parent` is what it replies to: a text, a document, or a list of turns with the latest last.
        `focus` is the entity on whose page it stands.
        """
        if parent is not None:
            document = structs.replace(as_document(document), parent=None)
        return self.link_many([document], parent=parent, focus=focus, explain=explain)[0]

    def link_many(
        self,
        documents: Iterable[Input],
        *,
        parent: Earlier = None,
        focus: str | None = None,
        explain: bool = False,
    ) -> list[Links]:
        """One list of links for each document. This is much faster than a loop over `link`.

        A document's own `parent` is the id of another of them. The arguments serve those that have none.
        """
        if isinstance(documents, str | Mapping | Document):
            raise KgembError("link_many takes a list of documents. For one document, call link.")
        return [links for _, links in self.stream(documents, parent=parent, focus=focus, explain=explain)]

    def stream(
        self,
        documents: Iterable[Input],
        *,
        parent: Earlier = None,
        focus: str | None = None,
        explain: bool = False,
        candidates: bool = True,
    ) -> Iterator[tuple[Document, Links]]:
        """Each document with its links, in flat memory. Without `candidates`, a link lists only its best."""
        for batch in Threads(parent, focus).batches(documents):
            yield from self.link_batch(batch, explain, candidates)

    def link_batch(self, batch: Batch, explain: bool, candidates: bool) -> list[tuple[Document, Links]]:
        links = {number: Links(batch.turns[number].document.text) for number in batch.asked}
        with self.one_thread():
            for numbers, ranking, spans in self.rankings(batch, self.rank):
                found = decide(ranking, spans, self.min_confidence, explain, candidates)
                tentative = ranking.batch.tentative.tolist()
                for document, link, optional in zip(spans.document.tolist(), found, tentative, strict=True):
                    if numbers[document] in links and not (optional and link.entity is None):
                        links[numbers[document]].append(link)
        return [(batch.turns[number].document, links[number]) for number in batch.asked]

    def rankings(
        self, batch: Batch, rank: Callable[[CandidateBatch], Ranking]
    ) -> Iterator[tuple[list[int], Ranking, Spans]]:
        """Rank groups of turns, parents before replies. A parent that was met before is not ranked again."""
        if self._version is not self.store.parts:  # An update has renumbered the entities.
            self._parents, self._version = OrderedDict(), self.store.parts
        turns = batch.turns
        parents = {turn.key: known for turn in turns if (known := self._parents.get(turn.key))}
        for numbers in batch.in_waves(parents):
            above = [None if (up := turns[n].parent) is None else parents[turns[up].key] for n in numbers]
            documents = [turns[number].document for number in numbers]
            prepared, spans = self.prepare(documents, above)
            prepared.handed_down = any(turns[number].key for number in numbers)
            ranking = rank(prepared) if spans.size else None
            if prepared.handed_down:
                analysed = zip(numbers, as_parents(prepared, ranking), strict=True)
                parents |= {key: parent for number, parent in analysed if (key := turns[number].key)}
            if ranking:
                yield numbers, ranking, spans
        # Those that have replies come last, and so stay longest.
        for key in (*parents, *(turns[up].key for n in batch.asked if (up := turns[n].parent) is not None)):
            self._parents[key] = parents[key]
            self._parents.move_to_end(key)
        while len(self._parents) > _REMEMBERED_PARENTS:
            self._parents.popitem(last=False)

    def prepare(
        self, documents: Sequence[Document], parents: Sequence[Parent | None] | None = None
    ) -> tuple[CandidateBatch, Spans]:
        """The batch for documents of one language, and their mentions: all given ones, then found ones.

        Without `parents`, each document stands alone, whatever its `parent` and `focus` say.
        """
        text = Text(self._view_for(documents[0]), documents)
        if parents is None:
            setting = Setting.none(text.store, len(documents))
        else:
            setting = Setting(text.store, parents, np.array([*map(self._focus_of, documents)]))
        spans, raw = Spans.given(documents, text.tokens), np.array([d.mentions is None for d in documents])
        choices = [mention.candidates for document in documents for mention in document.mentions or ()]
        types: list[str | None] = [None] * spans.size
        tentative = np.zeros(spans.size, bool)
        if raw.any():
            found, found_types, pointing = find_all(text, setting, raw)
            spans, types, tentative = (
                spans.followed_by(found),
                types + found_types,
                np.append(tentative, pointing),
            )
        batch = CandidateBatch(
            text, spans, choices + [None] * (spans.size - len(choices)), self._allowed(), setting
        )
        batch.types, batch.tentative = types, tentative
        return batch, spans

    def rank(self, batch: CandidateBatch) -> Ranking:
        ranking = rank_batch(batch, batch.text.parse if parser_of(batch.store) else None)
        rank_in_setting(ranking)
        if self.neural:
            self._reranker().rerank(ranking)
        doubt_translations(ranking)
        return ranking

    def one_thread(self) -> AbstractContextManager[Any]:
        """BLAS threads cost more than they gain on matrices this small, and would change the sums."""
        return _thread_pools().limit(limits=1)

    def _reranker(self) -> "Reranker":
        from kgemb.linker.neural import reranker_of

        return reranker_of(self.store)

    def _allowed(self) -> np.ndarray | None:
        if (entity_type := self.type) is None:
            return None
        store = self.store
        return store.cached(
            f"type {entity_type}", lambda: np.isin(np.arange(len(store)), store.rows_of_type(entity_type))
        )

    def _view_for(self, document: Document) -> EntityStore:
        try:
            return in_language(self.store, document.lang or self.lang)
        except KgembError as error:
            raise KgembError(f"{name_of(document)} cannot be linked. {error}") from error

    def _focus_of(self, document: Document) -> int:
        try:
            return -1 if document.focus is None else self.store.row(document.focus)
        except KgembError as error:
            raise KgembError(f"{name_of(document)} has an unknown focus. {error}") from error
