"""Measure a linker against labelled documents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, groupby, islice, tee
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, Struct, structs

from kgemb.corpus import Document, Rereadable
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.lookup import most_linked
from kgemb.errors import KgembError
from kgemb.evaluate.clusters import ClusterScores, ClusterTally
from kgemb.evaluate.discovery import DiscoveryMetrics, DiscoveryTally, add_coreference
from kgemb.evaluate.scores import Scores, ratio
from kgemb.linker.linker import Linker
from kgemb.linker.results import Link

_BINS, _SHOWN_ERRORS, _CONTEXT_CHARS = 10, 5, 50
_GROUP = 64

Linked = tuple[Document, list[Link]]


class LinkError(Struct):
    document: str | None
    before: str
    text: str
    after: str
    gold: str | None
    chosen: str | None
    confidence: float


class ErrorKind(Struct):
    """`worst` holds the errors that the linker was surest of."""

    kind: str
    count: int
    worst: list[LinkError]


class CalibrationBin(Struct):
    mentions: int
    confidence: float
    accuracy: float


class LinkMetrics(Struct):
    """A mention is known if its gold entity is in the store. A ratio over nothing is None.

    `accuracy_all` counts as wrong every mention whose gold id the store lacks, and leaves out gold NILs.
    For `nil` and calibration, NIL is the right answer to both. `end_to_end` and `discovery` judge the
    mentions that the linker finds itself, and `coreference` its groups of the given ones in each document.
    """

    mentions: int
    known: int
    accuracy_known: float | None
    accuracy_all: float | None
    prior_known: float | None
    candidate_recall: float | None
    nil: Scores
    end_to_end: Scores | None
    calibration_error: float
    calibration: list[CalibrationBin]
    errors: list[ErrorKind]
    discovery: DiscoveryMetrics | None
    coreference: ClusterScores | None


class Outcome(NamedTuple):
    document: Document
    link: Link
    gold: str | None
    known: bool
    prior: str | None

    @property
    def right(self) -> bool:
        return self.link.entity == (self.gold if self.known else None)

    @property
    def proposed(self) -> bool:
        return any(candidate.entity == self.gold for candidate in self.link.candidates)


def outcomes(linker: Linker, documents: Iterable[Document]) -> Iterator[Outcome]:
    """What the linker, and the prior alone, make of each labelled mention, with the spans given."""
    for linked in _in_groups(linker.stream(documents)):
        yield from _outcomes(linker, linked)


def _in_groups(linked: Iterator[Linked]) -> Iterator[list[Linked]]:
    """The linker's output is cut, never its input, in which any document may be another's parent."""
    return iter(lambda: list(islice(linked, _GROUP)), [])


def _outcomes(linker: Linker, linked: list[Linked]) -> Iterator[Outcome]:
    labelled = [
        (document, link, mention.entity)
        for document, links in linked
        if document.mentions
        for mention, link in zip(document.mentions, links, strict=True)
        if mention.entity is not UNSET
    ]
    known = linker.store.entities.rows([gold or "" for _, _, gold in labelled]) >= 0
    priors = [
        prior
        for lang, some in groupby(labelled, lambda cells: cells[0].lang or linker.lang)
        for prior in most_linked(in_language(linker.store, lang), [link.text for _, link, _ in some])
    ]
    return (
        Outcome(*cells, flag, prior)
        for cells, flag, prior in zip(labelled, known.tolist(), priors, strict=True)
    )


def evaluate_links(linker: Linker, documents: Iterable[Document], end_to_end: bool = True) -> LinkMetrics:
    tally, bins = Counter[str](), np.zeros((_BINS, 3))
    found, groups, numbers = DiscoveryTally(linker.store), ClusterTally(), count()
    errors: dict[str, ErrorKind] = {}
    if end_to_end:
        documents, raw = _marked_and_raw(documents)
        discovered = linker.stream(raw, candidates=False)
    for linked in _in_groups(linker.stream(documents)):
        for outcome in _outcomes(linker, linked):
            link, known, right = outcome.link, outcome.known, outcome.right
            tally.update(mentions=1, known=known, linked=outcome.gold is not None, nil=link.entity is None)
            tally.update(right=right and known, right_nil=right and not known)
            tally.update(prior=known and outcome.prior == outcome.gold, proposed=known and outcome.proposed)
            bins[min(int(link.confidence * _BINS), _BINS - 1)] += 1, link.confidence, right
            if not right:
                _note(errors, outcome)
        for document, links in linked:
            own = next(discovered)[1] if end_to_end else None
            if document.mentions is not None:
                add_coreference(groups, next(numbers), document.mentions, links)
                if own is not None:
                    found.add(document.mentions, own)
    if not tally["mentions"]:
        raise KgembError("There is nothing to evaluate: no mention in these documents has an `entity`.")
    return LinkMetrics(
        tally["mentions"],
        tally["known"],
        ratio(tally["right"], tally["known"]),
        ratio(tally["right"], tally["linked"]),
        ratio(tally["prior"], tally["known"]),
        ratio(tally["proposed"], tally["known"]),
        Scores.of(tally["right_nil"], tally["nil"], tally["mentions"] - tally["known"]),
        found.links.scores() if end_to_end else None,
        float(np.abs(bins[:, 1] - bins[:, 2]).sum() / tally["mentions"]),
        [CalibrationBin(int(n), confidence / n, right / n) for n, confidence, right in bins.tolist() if n],
        sorted(errors.values(), key=lambda kind: -kind.count),
        found.metrics(),
        groups.scores(),
    )


def _marked_and_raw(documents: Iterable[Document]) -> tuple[Iterable[Document], Iterable[Document]]:
    """The documents as they are, and without their mentions.

    What can be read again stays so, since only then does the linker find a parent at any distance.
    """

    def raw(marked: Iterable[Document]) -> Iterator[Document]:
        return (structs.replace(document, mentions=None) for document in marked)

    if not isinstance(documents, Iterator):
        return documents, Rereadable(lambda: raw(documents))
    first, second = tee(documents)  # The two passes keep step, so little is held.
    return first, raw(second)


def _note(errors: dict[str, ErrorKind], outcome: Outcome) -> None:
    document, link = outcome.document, outcome.link
    if not outcome.known:
        name = "linked, but not in the store"
    elif not outcome.proposed:
        name = "not among the candidates"
    else:
        name = "NIL, but in the store" if link.entity is None else "wrong candidate"
    kind = errors.setdefault(name, ErrorKind(name, 0, []))
    before, after = (
        document.text[max(link.start - _CONTEXT_CHARS, 0) : link.start],
        document.text[link.end : link.end + _CONTEXT_CHARS],
    )
    error = LinkError(document.id, before, link.text, after, outcome.gold, link.entity, link.confidence)
    kind.count += 1
    if all((error.text, error.gold) != (other.text, other.gold) for other in kind.worst):
        kind.worst = sorted([*kind.worst, error], key=lambda e: -e.confidence)[:_SHOWN_ERRORS]
