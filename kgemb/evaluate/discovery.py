"""The measures of TAC's entity discovery and linking, for mentions that were found in raw text."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence

from msgspec import UNSET, Struct

from kgemb.corpus import Mention
from kgemb.entity_store.store import EntityStore
from kgemb.evaluate.clusters import ClusterScores, ClusterTally
from kgemb.evaluate.scores import Scores, SetTally
from kgemb.linker.results import Link

Span = tuple[int, int]


class MentionMetrics(Struct):
    """`ner` asks for the exact span, and `nerc` also for the class.

    `classes` holds `nerc` for each class, and `parts` for each model that the tagger combines.
    """

    mentions: int
    ner: Scores
    nerc: Scores
    classes: dict[str, Scores]
    parts: dict[str, Scores] = {}


def _classes(gold: Sequence[Mention], found: Sequence[Mention | Link]) -> list[dict[Span, str]]:
    """Each side's classes, in one letter case. A gold mention that has none accepts any."""
    true = {(m.start, m.end): (m.type or "").upper() for m in gold}
    said = {(m.start, m.end): (m.type or "").upper() for m in found}
    return [true, {span: "" if true.get(span) == "" else kind for span, kind in said.items()}]


class MentionTally:
    def __init__(self) -> None:
        self.spans, self.typed, self._classes = SetTally(), SetTally(), defaultdict[str, SetTally](SetTally)

    def add(self, gold: Sequence[Mention], found: Sequence[Mention | Link]) -> None:
        true, said = _classes(gold, found)
        self.spans.add(true.keys(), said.keys())
        self.typed.add(true.items(), said.items())
        for kind in {*true.values(), *said.values()} - {""}:
            self._classes[kind].add(*({span for span in side if side[span] == kind} for side in (true, said)))

    def metrics(self) -> MentionMetrics:
        classes = {kind: tally.scores() for kind, tally in sorted(self._classes.items())}
        return MentionMetrics(self.spans.gold, self.spans.scores(), self.typed.scores(), classes)


class DiscoveryMetrics(ClusterScores):
    """`nerlc` asks for span, class and link. A cluster is all mentions of one entity, in any document."""

    ner: Scores
    nerc: Scores
    nerlc: Scores


class DiscoveryTally:
    """A gold entity that is not `known` is NIL. A gold mention with no `entity` counts only for its span."""

    def __init__(self, known: EntityStore | Container[str]) -> None:
        self.links = SetTally()  # Span and entity, with no NIL on either side.
        self._known = known
        self._mentions, self._nerlc, self._clusters = MentionTally(), SetTally(), ClusterTally()
        self._documents = 0

    def add(self, gold: Sequence[Mention], found: Sequence[Link]) -> None:
        self._documents += 1
        self._mentions.add(gold, found)
        labelled = {(m.start, m.end): m for m in gold if m.entity is not UNSET}
        unlabelled = {(m.start, m.end) for m in gold} - labelled.keys()
        true = {
            span: m.entity if m.entity and m.entity in self._known else None for span, m in labelled.items()
        }
        linked = {(link.start, link.end): link for link in found}
        self.links.add(
            {(span, entity) for span, entity in true.items() if entity},
            {(span, link.entity) for span, link in linked.items() if link.entity},
        )
        judged = {span: link for span, link in linked.items() if span not in unlabelled}
        true_class, said_class = _classes(gold, found)
        self._nerlc.add(
            {(span, true_class[span], entity) for span, entity in true.items()},
            {(span, said_class[span], link.entity) for span, link in judged.items()},
        )
        self._clusters.add(
            {span: m.entity or (self._documents, m.cluster or span) for span, m in labelled.items()},
            {span: link.entity or (self._documents, link.cluster) for span, link in judged.items()},
        )

    def metrics(self) -> DiscoveryMetrics | None:
        if not (clusters := self._clusters.scores()):
            return None
        mentions = self._mentions.metrics()
        return DiscoveryMetrics(
            clusters.ceafm, clusters.b_cubed, clusters.muc, mentions.ner, mentions.nerc, self._nerlc.scores()
        )


def add_coreference(tally: ClusterTally, document: Hashable, gold: list[Mention], links: list[Link]) -> None:
    """Count one document's given mentions that have a gold `cluster`, against the groups that they got."""
    pairs = {(m.start, m.end): (m, link) for m, link in zip(gold, links, strict=True) if m.cluster}
    tally.add(
        {span: (document, mention.cluster) for span, (mention, _) in pairs.items()},
        {span: (document, link.cluster) for span, (_, link) in pairs.items()},
    )
