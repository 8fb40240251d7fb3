"""What the last round of ranking believes, arranged for the signals that look at other mentions."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import MAX_COLUMNS
from kgemb.features.cooccurrence import neighbors_in_group, tally
from kgemb.features.tokens import ranges

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch

_LEAST, _NEAR, _BESIDE = 0.1, 6, 2


class Beliefs:
    """Bags whose columns are entities and whose values are probabilities, weighted by nearness.

    `own`, `near` and `beside` have a row for each cluster, and `in_section` one for each section.
    """

    def __init__(self, batch: "CandidateBatch", of_pair: np.ndarray) -> None:
        pairs, cluster = batch.pairs, batch.clusters.of_mention
        self.of_pair, self._entities = of_pair, batch.entities
        held = np.flatnonzero(of_pair >= _LEAST)
        bounds = np.searchsorted(pairs.cluster[held], np.arange(batch.size + 1))

        def bag(rows: np.ndarray, clusters: np.ndarray, weights: np.ndarray, size: int) -> sparse.csr_array:
            offsets, position = ranges(bounds[clusters], bounds[clusters + 1])
            pair, repeats = held[position], np.diff(offsets)
            return tally(
                np.repeat(rows, repeats),
                pairs.entity[pair],
                (size, MAX_COLUMNS),
                np.repeat(weights, repeats) * of_pair[pair],
            )

        everyone = np.arange(batch.size)
        self.own = bag(everyone, everyone, np.ones(batch.size), batch.size)
        present = np.unique((batch.section << 32) + cluster)
        self.in_section = bag(present >> 32, present & 0xFFFFFFFF, np.ones(len(present)), batch.text.sections)
        mention, other, distance = neighbors_in_group(cluster, batch.spans.document, _NEAR)
        speaks = np.zeros(len(cluster), bool)
        speaks[batch.speaking] = True
        kept = speaks[mention] & (other != cluster[mention])
        self.near = bag(cluster[mention[kept]], other[kept], 2 / (1 + distance[kept]), batch.size)
        self.near.data = np.sqrt(self.near.data)
        kept &= (distance <= _BESIDE) & (batch.clusters.head[cluster[mention]] == mention)
        self.beside = bag(cluster[mention[kept]], other[kept], 1 / distance[kept], batch.size)
        _, group = np.unique((batch.pair_section << 32) + pairs.entity, return_inverse=True)
        self.elsewhere = np.bincount(group, of_pair)[group] - of_pair

    def slots(self, bag: sparse.csr_array) -> np.ndarray:
        """For each cell of a bag, its entity's row in the batch's vectors."""
        return np.searchsorted(self._entities, bag.indices)
