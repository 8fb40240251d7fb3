""" "The one on Orchard Road": a thing like the focus, which a fact joins to something that the words name."""

import numpy as np

from kgemb.entity_store.names import KINDS
from kgemb.features.bags import distinct, members
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.spans import at_token
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.setting.focal import by_type
from kgemb.linker.setting.paths import Graph

_MOST_NEIGHBORS, _MOST_PEERS = 2000, 8


def peers_of_focus(batch: CandidateBatch, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted pairs for these nominals, and how like the focus each is: 1 by name and type, less by one."""
    clusters = clusters[batch.setting.focus[batch.cluster_document[clusters]] >= 0]
    if not len(clusters):
        return clusters, np.empty(0)
    store, matches = batch.store, batch.text.matches
    head = batch.spans.where(batch.clusters.head[clusters])
    low, high = matches.first.searchsorted(head.first + 1), matches.first.searchsorted(head.stop)
    which, match = members(low, high)
    within = (matches.stop[match] <= head.stop[which]) & (batch.text.words.word[matches.stop[match] - 1] >= 0)
    named, graph = store.counts("names").cells(matches.name[match[within]]), Graph.of(store)
    low, high = graph.indptr[named.indices // KINDS], graph.indptr[named.indices // KINDS + 1]
    high = np.where(high - low > _MOST_NEIGHBORS, low, high)
    cell, edge = members(low, high)
    pairs = distinct((clusters[which[within]][named.row[cell]] << 32) + graph.neighbor[edge])[0]
    entity, focus = pairs & 0xFFFFFFFF, batch.setting.focus[batch.cluster_document[pairs >> 32]]
    titles, title = store.spellings, store.array("entities.title", np.int32)
    namesake = np.equal(*(at_token(titles.key, titles.offsets[title[rows]]) for rows in (entity, focus)))
    likeness = 0.6 * namesake + 0.4 * ((by_type(store, focus, entity) > 0) | (focus == entity))
    order = np.lexsort((-likeness, pairs >> 32))
    kept = np.sort(order[(likeness[order] > 0) & (rank_in_group(pairs[order] >> 32) < _MOST_PEERS)])
    return pairs[kept], likeness[kept]
