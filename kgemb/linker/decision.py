"""Turn a ranking into answers: the best candidate of each mention, or NIL."""

from collections.abc import Iterator

import numpy as np

from kgemb.features.spans import Spans
from kgemb.linker.explain import explain as explain_ranking
from kgemb.linker.results import Candidate, Link
from kgemb.linker.rounds import Ranking

# A candidate is chosen when it is at least this likely, as a multiple of the probability of NIL.
NIL_ODDS = 2 / 3


def decide(
    ranking: Ranking, spans: Spans, min_confidence: float, explain: bool, every: bool
) -> Iterator[Link]:
    """A link for each of the `spans`. Without `every`, it lists only its best candidate."""
    batch, pairs = ranking.batch, ranking.pairs
    order = ranking.best_first()
    order = order[
        batch.asked[pairs.cluster] & (every | (np.arange(len(order)) == pairs.offsets[pairs.cluster]))
    ]
    columns = [
        batch.store.entities.ids.take(pairs.entity[order]),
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
        chosen = bool(rivals) and rivals[0].probability >= max(NIL_ODDS * absent[cluster], min_confidence)
        entity, confidence = (rivals[0].entity, rivals[0].probability) if chosen else (None, absent[cluster])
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
