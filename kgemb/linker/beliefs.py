"""What the last round of ranking believes, arranged for the signals that look at other mentions."""

from typing import TYPE_CHECKING

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.vectors import unit
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import neighbors_in_group
from kgemb.linker.candidates import Candidates
from kgemb.linker.products import sum_rows

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch

_LEAST, _NEAR, _BESIDE = 0.1, 6, 2


class Beliefs:
    """Bags whose columns are entities and whose values are probabilities, weighted by nearness.

    `own`, `near` and `beside` have a row for each cluster, and `in_section` one for each section.
    `elsewhere` and `antecedent` have a value for each of the `open` pairs.
    """

    def __init__(
        self, batch: "CandidateBatch", pairs: Candidates, of_pair: np.ndarray, open: np.ndarray
    ) -> None:
        self._store, cluster, held = batch.store, batch.clusters.of_mention, of_pair >= _LEAST
        self.own = own = Bag.of(pairs.cluster[held], pairs.entity[held], batch.size, of_pair[held])
        self._entities = distinct(own.indices)[0]
        self._vectors: dict[str, np.ndarray] = {}

        def bag(rows: np.ndarray, clusters: np.ndarray, weights: np.ndarray, size: int) -> Bag:
            source, cell = own.cells_of(clusters)
            return Bag.of(rows[source], own.indices[cell], size, weights[source] * own.data[cell])

        present = distinct((batch.section << 32) + cluster)[0]
        self.in_section = bag(present >> 32, present & 0xFFFFFFFF, np.ones(len(present)), batch.text.sections)
        mention, other, distance = neighbors_in_group(cluster, batch.spans.document, _NEAR)
        kept = batch.speaks[mention] & (other != cluster[mention])
        near = bag(cluster[mention[kept]], other[kept], 2 / (1 + distance[kept]), batch.size)
        self.near = near._replace(data=np.sqrt(near.data))
        kept &= (distance <= _BESIDE) & (batch.clusters.head[cluster[mention]] == mention)
        self.beside = bag(cluster[mention[kept]], other[kept], 1 / distance[kept], batch.size)
        group = distinct((batch.cluster_section[pairs.cluster] << 32) + pairs.entity)[1]
        self.elsewhere = (np.bincount(group, of_pair)[group] - of_pair)[open]
        antecedent = batch.clusters.antecedent[pairs.cluster[open]]
        self.antecedent = values_at(of_pair, pairs.find(antecedent, pairs.entity[open]))
        self.nil = 1 - pairs.sum(of_pair)

    def vectors(self, space: str, bag: Bag) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors of the believed entities, and the row among them of each cell of a bag."""
        if space not in self._vectors:
            self._vectors[space] = unit(self._store.space(space).take(self._entities))
        return self._vectors[space], self._entities.searchsorted(bag.indices)

    def centroids(self, space: str, bag: Bag) -> np.ndarray:
        vectors, rows = self.vectors(space, bag)
        return sum_rows(bag.indptr, rows, bag.data, vectors)
