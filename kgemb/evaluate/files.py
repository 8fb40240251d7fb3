"""Evaluate a store on labelled documents or on triples, whichever the files hold."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import UNSET

from kgemb.corpus import Document, list_files, open_documents, read_labelled
from kgemb.corpus.bio import holds_tags
from kgemb.corpus.files import format_of
from kgemb.corpus.rdf import RDF_FORMATS
from kgemb.corpus.tables import TABLE_FORMATS
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore, as_store
from kgemb.errors import KgembError
from kgemb.evaluate.discovery import MentionMetrics
from kgemb.evaluate.facts import evaluate_facts
from kgemb.evaluate.linking import LinkMetrics, evaluate_links
from kgemb.evaluate.tagging import evaluate_tagger
from kgemb.evaluate.triples import TripleMetrics
from kgemb.linker.linker import Linker
from kgemb.linker.tagging.tagger import tagger_of

_TRIPLE_FORMATS = (*TABLE_FORMATS, *RDF_FORMATS)


def evaluate(
    store: EntityStore | str | os.PathLike[str],
    data: Any,
    *,
    known: Iterable[Any] = (),
    min_confidence: float = 0.0,
    lang: str | None = None,
    neural: bool = False,
) -> LinkMetrics | MentionMetrics | TripleMetrics:
    """`data` holds paths or documents. Mentions with only classes, as in BIO files, test the tagger.

    Other tables are read as triples. `known` names further files of true triples, such as a validation
    split, to filter from the ranking.
    """
    store = as_store(store)
    sources = [data] if isinstance(data, str | os.PathLike | dict | Document) else list(data)
    paths = list_files([source for source in sources if isinstance(source, str | os.PathLike)])
    if tagged := [path for path in paths if holds_tags(path)]:
        if len(tagged) < len(paths):
            raise KgembError(f"{tagged[0]} holds BIO tags and other files do not. Evaluate each kind alone.")
        return _evaluate_tagging(in_language(store, lang), read_labelled(sources))
    tables = [path for path in paths if format_of(path) in _TRIPLE_FORMATS]
    if not tables:
        documents = open_documents(sources)
        if not isinstance(documents, Iterator) and _has_only_classes(documents):
            return _evaluate_tagging(in_language(store, lang), documents)
        return evaluate_links(
            Linker(store, min_confidence=min_confidence, lang=lang, neural=neural), documents
        )
    if len(tables) < len(paths):
        raise KgembError(
            f"{tables[0]} would hold triples and other files documents. Evaluate each kind alone."
        )
    return evaluate_facts(store, tables, [known] if isinstance(known, str | os.PathLike) else known)


def _evaluate_tagging(view: EntityStore, documents: Iterable[Document]) -> MentionMetrics:
    return evaluate_tagger(tagger_of(view), view, documents)


def _has_only_classes(documents: Iterable[Document]) -> bool:
    typed = False
    for mention in (mention for document in documents for mention in document.mentions or ()):
        if mention.entity is not UNSET:
            return False
        typed |= mention.type is not None
    return typed
