"""ComplEx (Trouillon et al., 2016): vectors for entities and relations that score missing facts."""

import dataclasses
from typing import Any, Self

import numpy as np

from kgemb.errors import KgembError
from kgemb.factorize import complex_training, pbg
from kgemb.factorize.checks import as_indices, require_choice, require_counts, require_range
from kgemb.factorize.complex_product import query_vectors
from kgemb.factorize.complex_training import Recipe
from kgemb.factorize.triples import as_triples, blocks, occurrences
from kgemb.factorize.twins import stand_ins
from kgemb.factorize.workers import Workers

_LEAST_TWINS = 5000
_PBG_NAMES = {
    "epochs": "num_epochs",
    "negatives": "num_uniform_negs",
    "batch_size": "batch_size",
    "learning_rate": "lr",
}
_PBG_DEFAULTS = {"comparator": "dot", "num_epochs": 10, "num_uniform_negs": 500, "lr": 0.1}


@dataclasses.dataclass(eq=False)
class ComplEx:
    """Embeds (head, relation, tail) triples. A setting left at None follows the size of the data.

    After `fit`, `entity_vectors` is (n_entities, rank) and `relation_vectors` is (2 * n_relations, rank),
    where row r + n_relations is the reciprocal of relation r. Whatever is in no triple has a zero row.
    """

    rank: int = 200
    seed: int = 0
    threads: int | None = None
    backend: str = "native"
    partitions: int | None = None
    machines: int = 1
    epochs: int | None = None
    negatives: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    regularization: float | None = None

    def __post_init__(self) -> None:
        require_choice("backend", self.backend, ("native", "pbg"))
        require_counts(rank=self.rank, threads=self.threads)
        require_counts(epochs=self.epochs, negatives=self.negatives, batch_size=self.batch_size)
        require_range(0, np.inf, seed=self.seed)
        require_range(0, 1e3, regularization=self.regularization)
        require_range(1e-6, np.inf, learning_rate=self.learning_rate)
        if self.rank % 2:
            raise KgembError(f"rank counts reals, two to a complex number, so it cannot be {self.rank}.")
        if pbg.check_layout(self.partitions, self.machines) > 1 and self.backend != "pbg":
            raise KgembError('partitions and machines need backend="pbg".')
        if self.backend == "pbg" and (self.batch_size or 0) % 50:
            raise KgembError(f"PBG needs a batch_size that is a multiple of 50, not {self.batch_size}.")
        if self.backend == "pbg" and self.regularization is not None:
            raise KgembError('PBG has no N3, so regularization needs backend="native".')

    def fit(self, triples: Any, n_entities: int, n_relations: int) -> Self:
        """Learn from an integer array (n, 3) of head, relation and tail, which may be a memory map."""
        facts = as_triples(triples, n_entities, n_relations)
        if not len(facts):
            raise KgembError("There are no triples to learn from.")
        degrees, uses = occurrences(facts[:, ::2], n_entities), occurrences(facts[:, 1], n_relations)
        table = self._train_distinct(facts, degrees, n_relations)
        table[np.concatenate([degrees, uses, uses]) == 0] = 0
        self.entity_vectors, self.relation_vectors = table[:n_entities], table[n_entities:]
        return self

    def score_tails(self, heads: Any, relations: Any) -> np.ndarray:
        """(queries, entities): the score of every entity as the tail of (head, relation, ?)."""
        return self._score(heads, relations, reciprocal=False)

    def score_heads(self, tails: Any, relations: Any) -> np.ndarray:
        """(queries, entities): the score of every entity as the head of (?, relation, tail)."""
        return self._score(tails, relations, reciprocal=True)

    def _score(self, entities: Any, relations: Any, reciprocal: bool) -> np.ndarray:
        if not hasattr(self, "entity_vectors"):
            raise KgembError("This model is not fitted. Call fit first.")
        direction = np.split(self.relation_vectors, 2)[reciprocal]
        asked = self.entity_vectors[as_indices(entities, len(self.entity_vectors), "Entities")]
        return (
            query_vectors(asked, direction[as_indices(relations, len(direction), "Relations")])
            @ self.entity_vectors.T
        )

    def _train_distinct(self, facts: np.ndarray, degrees: np.ndarray, n_relations: int) -> np.ndarray:
        """Where most facts only repeat others with a twin in them, as in a gazetteer, twins share vectors."""
        stand_in = stand_ins(facts, degrees)
        twin = stand_in != np.arange(len(degrees))
        if twin.sum() < max(len(facts) - twin.sum(), _LEAST_TWINS):
            return self._train(facts, degrees, n_relations)
        trained, row = np.unique(stand_in, return_inverse=True)
        distinct = np.concatenate([block[~twin[block[:, ::2]].any(axis=1)] for block in blocks(facts)])
        distinct[:, ::2] = row[distinct[:, ::2]]
        table = self._train(distinct, occurrences(distinct[:, ::2], len(trained)), n_relations)
        return table[np.append(row, np.arange(len(trained), len(table)))]

    def _train(self, facts: np.ndarray, degrees: np.ndarray, n_relations: int) -> np.ndarray:
        given = {name: value for name in Recipe._fields if (value := getattr(self, name)) is not None}
        if self.backend == "pbg":
            settings = _PBG_DEFAULTS | {_PBG_NAMES[name]: value for name, value in given.items()}
            settings |= {"dimension": self.rank, "num_machines": self.machines}
            partitions = pbg.check_layout(self.partitions, self.machines)
            return pbg.train(facts, len(degrees), n_relations, partitions, self.seed, self.threads, settings)
        recipe = complex_training.default_recipe(len(facts), int(np.count_nonzero(degrees)))._replace(**given)
        with Workers(self.threads) as workers:
            return complex_training.train(facts, degrees, n_relations, self.rank, recipe, self.seed, workers)
