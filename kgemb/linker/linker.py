"""The linker that users import."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

from kgemb.corpus import Document, as_document
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore, as_store
from kgemb.errors import KgembError
from kgemb.features.parsers import load_parser
from kgemb.features.spans import Spans
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.detect import find_mentions
from kgemb.linker.explain import explain as explain_ranking
from kgemb.linker.results import Candidate, Link, Links
from kgemb.linker.rounds import Ranking, rank_batch
from kgemb.linker.signals import FEATURES
from kgemb.linker.text import Text

if TYPE_CHECKING:
    from kgemb.linker.neural import Reranker

BATCH_CHARS = 150_000
# A candidate is chosen when it is at least this likely, as a multiple of the probability of NIL.
NIL_ODDS = 2 / 3

Input = str | Mapping[str, Any] | Document
_thread_pools = cache(ThreadpoolController)


def in_batches(documents: Iterable[Document], chars: int = BATCH_CHARS) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text) + 20 * len(document.mentions or ()) + 1
        if size >= chars:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def parser_of(store: EntityStore) -> str | None:
    return store.facts["parsers"].get(store.facts["lang"])


def _detect(text: Text, wanted: np.ndarray) -> tuple[Spans, list[str]]:
    """The mentions in the `wanted` documents. Only a trained tagger gives their classes."""
    if text.store.facts["lang"] in text.store.facts.get("taggers", ()):
        from kgemb.linker.tagging import tag_mentions

        return tag_mentions(text, wanted)
    parser = parser_of(text.store)
    return find_mentions(text, wanted, (lambda s: load_parser(parser).find_names(s)) if parser else None), []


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
            raise KgembError(
                f"{self.store.path} was built with other signals than this kgemb has. Build it again."
            )
        self.type = type
        self.min_confidence = min_confidence
        self.lang = lang
        self.neural = neural
        self._allowed()
        in_language(self.store, lang)
        if neural:
            self._reranker()

    def link(self, document: Input, *, explain: bool = False) -> Links:
        """Link a text, or a document as a dict. Given `mentions` are linked as they are, in their order."""
        return self.link_many([document], explain=explain)[0]

    def link_many(self, documents: Iterable[Input], *, explain: bool = False) -> list[Links]:
        """One list of links for each document. This is much faster than a loop over `link`."""
        if isinstance(documents, str | Mapping | Document):
            raise KgembError("link_many takes a list of documents. For one document, call link.")
        return [links for _, links in self.stream(documents, explain=explain)]

    def stream(
        self, documents: Iterable[Input], *, explain: bool = False, candidates: bool = True
    ) -> Iterator[tuple[Document, Links]]:
        """Each document with its links, in flat memory. Without `candidates`, a link lists only its best."""
        for batch in in_batches(map(as_document, documents)):
            yield from zip(batch, self._link_batch(batch, explain, candidates), strict=True)

    def prepare(self, documents: Sequence[Document]) -> tuple[CandidateBatch, Spans]:
        """The batch for documents of one language, and their mentions: all given ones, then found ones."""
        text = Text(in_language(self.store, documents[0].lang or self.lang), documents)
        spans, types = Spans.given(documents, text.tokens), list[str]()
        choices = [mention.candidates for document in documents for mention in document.mentions or ()]
        raw = np.array([document.mentions is None for document in documents])
        if raw.any():
            found, types = _detect(text, raw)
            spans = spans.followed_by(found)
        batch = CandidateBatch(text, spans, choices + [None] * (spans.size - len(choices)), self._allowed())
        batch.types[len(choices) : len(choices) + len(types)] = types
        return batch, spans

    def rank(self, batch: CandidateBatch) -> Ranking:
        parser = parser_of(batch.store)
        ranking = rank_batch(batch, (lambda texts: load_parser(parser).parse(texts)) if parser else None)
        if self.neural:
            self._reranker().rerank(ranking)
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

    def _link_batch(self, documents: list[Document], explain: bool, every: bool) -> list[Links]:
        links, by_language = [Links(document.text) for document in documents], dict[str | None, list[int]]()
        for number, document in enumerate(documents):
            by_language.setdefault(document.lang, []).append(number)
        with self.one_thread():
            for numbers in by_language.values():
                batch, spans = self.prepare([documents[number] for number in numbers])
                if spans.size:
                    found = self._links(self.rank(batch), spans, explain, every)
                    for document, link in zip(spans.document.tolist(), found, strict=True):
                        links[numbers[document]].append(link)
        return links

    def _links(self, ranking: Ranking, spans: Spans, explain: bool, every: bool) -> Iterator[Link]:
        batch, pairs = ranking.batch, ranking.pairs
        order = ranking.best_first()
        order = order[
            batch.asked[pairs.cluster] & (every | (np.arange(len(order)) == pairs.offsets[pairs.cluster]))
        ]
        columns = [
            self.store.entities.ids.take(pairs.entity[order]),
            ranking.probabilities[order].tolist(),
            ranking.scores[order].tolist(),
        ]
        if explain:
            explanations = explain_ranking(ranking)
            columns.append([explanations[pair] for pair in order.tolist()])
        candidates = list(map(Candidate, *columns))
        bounds = np.searchsorted(pairs.cluster[order], np.arange(batch.size + 1)).tolist()
        numbers: dict[int, dict[int, int]] = {}
        absent, clusters = ranking.absent().tolist(), batch.clusters.of_mention[batch.asked_mentions].tolist()
        fields = (
            spans.document.tolist(),
            spans.start.tolist(),
            spans.end.tolist(),
            spans.texts(batch.text.documents),
        )
        for document, start, end, text, cluster, kind in zip(*fields, clusters, batch.types, strict=True):
            rivals, numbered = (
                candidates[bounds[cluster] : bounds[cluster + 1]],
                numbers.setdefault(document, {}),
            )
            chosen = bool(rivals) and rivals[0].probability >= max(
                NIL_ODDS * absent[cluster], self.min_confidence
            )
            entity, confidence = (
                (rivals[0].entity, rivals[0].probability) if chosen else (None, absent[cluster])
            )
            yield Link(
                start,
                end,
                text,
                entity,
                confidence,
                rivals,
                numbered.setdefault(cluster, len(numbered)),
                type=kind,
            )
