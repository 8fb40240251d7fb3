"""What the reply network reads: a comment's characters, and the entities of the turns before it."""

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.spellings import popularity
from kgemb.features.bags import Bag
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.spans import at_token
from kgemb.linker.neural.shortlist import Arrays, Cases, Shortlist, padded
from kgemb.linker.setting.anaphors import NO_ANAPHOR, NOMINAL, PRONOUNS
from kgemb.linker.setting.attention import most
from kgemb.linker.setting.pronouns import pronoun_shares

# Characters are hashed, so that any script fits. The window begins so far before the mention.
CHARACTERS, _WINDOW, _BEFORE = 4093, 48, 18
_ARTICLE_ENTITIES = 12


def reply_cases(shortlist: Shortlist) -> Cases:
    batch, ranking, pairs, positions = (
        shortlist.batch,
        shortlist.ranking,
        shortlist.pairs,
        shortlist.positions,
    )
    case, row = batch.setting.rows_of(shortlist.spans.document, focus=False)
    rows = batch.setting.referents.where(row)
    distance = (shortlist.spans.first - batch.text.tokens.offsets[shortlist.spans.document])[case] - rows.stop
    pair, salience = pairs.find(shortlist.clusters[case], rows.entity), rows.salience(distance)
    in_parent = np.sqrt(salience), rows.belief, 1 / (1 + distance / 10), np.log1p(rows.mentions), rows.leads
    anaphor = batch.anaphors.kind[batch.clusters.head[pairs.cluster]]
    rounds = (ranking.adjustments.get(name, np.empty(0)) for name in ("parent", "reference"))
    signals = [
        ranking.features[positions],
        ranking.by_name[positions],
        *(values_at(change, positions).clip(-12, 12) / 4 for change in rounds),
        *(most(pair, values, len(positions)) for values in in_parent),
        anaphor[:, None] == [NO_ANAPHOR, NOMINAL, *range(len(PRONOUNS))],
        pronoun_shares(batch.store, pairs.entity),
        np.log1p(popularity(batch.store, pairs.entity)) / 6,
    ]
    article = Bag.of(case, rows.entity, shortlist.size, salience)
    return shortlist.cases(signals, _characters(shortlist) | _most_salient(article), {})


def _characters(shortlist: Shortlist) -> Arrays:
    """For each character around the mention: its hash, whether it is in the mention, and its word."""
    text, spans = shortlist.batch.text, shortlist.spans
    origin = np.maximum(spans.start - _BEFORE, 0)
    pieces = spans._replace(start=origin, end=origin + _WINDOW).texts(text.documents)
    joined = "".join(piece.ljust(_WINDOW, "\0") for piece in pieces).encode("utf-32-le", "surrogatepass")
    at = origin[:, None] + np.arange(_WINDOW)
    first, stop = text.tokens.locate(spans.document.repeat(_WINDOW), at.ravel(), at.ravel() + 1)
    return {
        "characters": (np.frombuffer(joined, np.uint32) % CHARACTERS).astype(np.int16).reshape(at.shape),
        "in_mention": (at >= spans.start[:, None]) & (at < spans.end[:, None]),
        "words": np.where(stop > first, at_token(text.words.word, first), -1)
        .astype(np.int32)
        .reshape(at.shape),
    }


def _most_salient(article: Bag) -> Arrays:
    kept = np.lexsort((-article.data, article.row))[rank_in_group(article.row) < _ARTICLE_ENTITIES]
    bounds = article.row[kept].searchsorted(np.arange(len(article.indptr)))
    return {
        name: padded(values[kept], bounds[:-1], bounds[1:], _ARTICLE_ENTITIES)
        for name, values in (("article", article.indices), ("salience", article.data))
    }
