"""Signals that only the re-ranker has, after the within-language features of Sil and Florian (2016).

Each function gives columns with a value for each pair of a shortlist.
"""

import numpy as np

from kgemb.entity_store import spellings
from kgemb.entity_store.counts import shared_cells, values_at
from kgemb.entity_store.names import KINDS, LINK
from kgemb.features.bags import Bag
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.spans import at_token
from kgemb.features.tokens import CAPITALISED, span_keys
from kgemb.linker.naming import NAME
from kgemb.linker.neural.shortlist import Shortlist
from kgemb.linker.neural.titles import in_other_clusters, title_clues

Columns = list[np.ndarray]

_BELIEVED, _OPENING = 0.1, 30


def clues(shortlist: Shortlist) -> Columns:
    """The light linker's features, and these."""
    sources = _spelling, title_clues, _name, _entity, _document, _style, _company
    return [shortlist.ranking.features[shortlist.positions], *(c for f in sources for c in f(shortlist))]


def _spelling(shortlist: Shortlist) -> Columns:
    """The case and punctuation that name keys fold away, and that tell two titles for one thing apart."""
    batch = shortlist.batch
    mentions = batch.spans.where(batch.clusters.head[shortlist.pairs.cluster]).texts(batch.text.documents)
    return [np.array([*map(_compared, mentions, shortlist.home.entities.names.take(shortlist.pairs.entity))])]


def _compared(mention: str, title: str) -> list[float]:
    written, named = mention.lower(), title.lower()
    within = [
        test
        for part, whole in ((written, named), (named, written))
        for test in (whole.startswith(part), whole.endswith(part), part in whole, whole == part + "s")
    ]
    return [
        *(mention == title, mention[:1].upper() + mention[1:] == title, written == named, *within),
        *(named.startswith(written + " ("), named.startswith(written + ", ")),
        *(title.isascii(), "-" in title, "." in title, named.endswith("s"), title.istitle(), title.isupper()),
        np.log((len(title) + 1) / (len(mention) + 1)) / 2,
    ]


def _name(shortlist: Shortlist) -> Columns:
    """How open the name is. One whose senses were each linked once will soon have another."""
    batch, pairs, clusters = shortlist.batch, shortlist.pairs, shortlist.clusters
    store, surface, words = batch.store, batch.surface, batch.surface_words
    senses = store.counts("names").cells(pairs.names[clusters, NAME])
    links = senses.data * (senses.indices % KINDS == LINK)
    total, owner = senses.sums(links), surface.owners()
    rarity, rarest = spellings.rarity(store, store.lexicon("terms").find(surface.key)), np.zeros(batch.size)
    np.maximum.at(rarest, owner, rarity)
    of_word = (
        rarity,
        words.share == 0,
        np.log(words.share + 1e-8) / 8,
        words.lower_share,
        surface.case == CAPITALISED,
    )
    of_cluster = [
        *(np.bincount(owner, values, batch.size) / np.diff(surface.offsets).clip(1) for values in of_word),
        rarest,
        np.log1p(shortlist.ranking.pairs.sizes) / 2,
        np.log1p(np.diff(shortlist.ranking.screened_offsets)) / 2,
    ]
    of_case = [
        senses.sums(links == 1) / (total + 1),
        np.log1p(senses.sums(links > 0)) / 2,
        senses.sums(links**2) / (total**2 + 1),
    ]
    return [
        *(np.log1p(uses).reshape(len(uses), -1) / 3 for uses in (pairs.uses, pairs.totals[pairs.cluster])),
        np.column_stack(of_cluster)[pairs.cluster],
        np.column_stack(of_case)[shortlist.case],
    ]


def _entity(shortlist: Shortlist) -> Columns:
    """Whether the entity goes by more than its title, as a duplicate does not, and in varied company."""
    store, entity, titles = shortlist.home, shortlist.pairs.entity, shortlist.titles
    names = store.lexicon("names").find(span_keys(titles, titles.offsets[:-1], titles.offsets[1:])[0])
    senses, links = store.counts("names").cells(names), values_at(store.array("entities.links"), entity)
    meant, kind = np.divmod(senses.indices, KINDS)
    to_any = senses.sums(senses.data * (kind == LINK))
    by_title = senses.sums(senses.data * ((kind == LINK) & (meant == entity[senses.row])))
    graph, words = store.counts("graph"), store.counts("words")
    return [
        *(np.minimum((by_title + 0.1) / (total + 0.3), 1) for total in (links, to_any)),
        *(np.log1p((total - by_title).clip(0)) / 3 for total in (links, to_any)),
        *(np.log((np.diff(c.cells(entity).indptr) + 1) / (c.total(entity) + 1)) for c in (graph, words)),
        np.log((graph.total(entity) + 1) / (links + 1)) / 2,
        np.log1p(store.counts("types").total(entity)) / 2,
    ]


def _document(shortlist: Shortlist) -> Columns:
    """Where the mention stands, and which of the document's other names may mean the same."""
    batch, every, spans = shortlist.batch, shortlist.ranking.pairs, shortlist.spans
    offsets, of_mention = batch.text.tokens.offsets, batch.clusters.of_mention
    document, asked = batch.spans.document[batch.clusters.head], batch.asked[every.cluster]
    before, length = spans.first - offsets[spans.document], np.diff(offsets)[spans.document] + 1
    density = np.bincount(batch.spans.document[shortlist.asked_mentions])[spans.document] / length
    of_case = [
        np.log(np.bincount(of_mention[shortlist.asked_mentions])[shortlist.clusters]),
        np.log1p(before) / 8,
        before / length,
        np.log(length) / 8,
        batch.rank_in_cluster[shortlist.mention] > 0,
        np.minimum(10 * density, 3),
    ]
    elsewhere = (
        in_other_clusters(every.entity, every.cluster, document, shortlist.ranking.probabilities * weights)
        for weights in (asked, ~asked, _prominence(shortlist)[every.cluster])
    )
    return [np.column_stack(of_case)[shortlist.case], *(np.log1p(e[shortlist.positions]) for e in elsewhere)]


def _style(shortlist: Shortlist) -> Columns:
    """What kind of text this is, by its mentions: a wiki links rare things once, news repeats famous ones."""
    batch, ranking, mentions = shortlist.batch, shortlist.ranking, shortlist.asked_mentions
    cluster, document = batch.clusters.of_mention[mentions], batch.spans.document[mentions]
    fame = np.log1p(spellings.popularity(batch.store, ranking.pairs.entity)) / 4
    repeated = rank_in_group(cluster) > 0
    capital = at_token(batch.text.capital, batch.spans.first[mentions])
    single = (batch.spans.stop - batch.spans.first)[mentions] == 1
    of_cluster = ranking.nil(), ranking.sureness(), ranking.pairs.sum(fame * ranking.probabilities)
    of_mention = repeated, capital, single & capital, *(values[cluster] for values in of_cluster)
    counts, own = np.bincount(document), shortlist.spans.document[shortlist.case]
    return [
        np.log(counts[own]) / 4,
        *(np.bincount(document, values)[own] / counts[own] for values in of_mention),
    ]


def _prominence(shortlist: Shortlist) -> np.ndarray:
    """Over 1 for a cluster that opens its document or recurs in it."""
    batch = shortlist.batch
    heads = batch.spans.where(batch.clusters.head)
    opens = heads.first - batch.text.tokens.offsets[heads.document] < _OPENING
    return np.bincount(batch.clusters.of_mention, minlength=batch.size) / 4 + 5 * opens


def _company(shortlist: Shortlist) -> Columns:
    """How often the candidate was seen with what the document is about, and with its other links."""
    batch, every, chances = shortlist.batch, shortlist.ranking.pairs, shortlist.ranking.probabilities
    graph, entity, size = batch.store.counts("graph"), shortlist.pairs.entity, len(shortlist.case)
    document, prominence = batch.spans.document[batch.clusters.head], _prominence(shortlist)
    columns, own = [], graph.total(entity)
    for weights in (np.sqrt(prominence) * (prominence > 1), batch.asked):
        held = np.flatnonzero((chances >= _BELIEVED) & (weights[every.cluster] > 0))
        cluster = every.cluster[held]
        bag = Bag.of(
            document[cluster], every.entity[held], len(batch.text.documents), chances[held] * weights[cluster]
        )
        cells = shared_cells(graph, entity, bag, document[shortlist.pairs.cluster])
        seen, theirs, closest = cells.weight * cells.count, graph.total(cells.column), np.zeros(size)
        np.maximum.at(closest, cells.pair, seen / np.sqrt((own[cells.pair] + 10) * (theirs + 10)))
        together = np.bincount(cells.pair, seen, size)
        columns += [
            np.log1p(200 * closest) / 2,
            np.log1p(30 * np.bincount(cells.pair, seen / (theirs + 20), size)) / 2,
            np.minimum(together / (own + 5), 4),
            np.log1p(together) / 4,
        ]
    return columns
