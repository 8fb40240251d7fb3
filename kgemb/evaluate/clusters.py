"""Compare two clusterings of mentions: MUC (Vilain et al.), B-cubed (Bagga and Baldwin) and CEAFm (Luo)."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from msgspec import Struct
from scipy import sparse

from kgemb.evaluate.scores import Scores, ratio


class ClusterScores(Struct):
    ceafm: Scores
    b_cubed: Scores
    muc: Scores


class ClusterTally:
    """Keeps only the size of each cluster and of each overlap. A mention that one side lacks is an error."""

    def __init__(self) -> None:
        self._gold, self._predicted = Counter[Hashable](), Counter[Hashable]()
        self._overlaps = Counter[tuple[Hashable, Hashable]]()

    def add(self, gold: Mapping[Any, Hashable], predicted: Mapping[Any, Hashable]) -> None:
        """Each side gives the cluster of each of its mentions. A cluster may go on in a later call."""
        self._gold.update(gold.values())
        self._predicted.update(predicted.values())
        self._overlaps.update((gold[mention], predicted[mention]) for mention in gold if mention in predicted)

    def scores(self) -> ClusterScores | None:
        if not self._gold:
            return None
        gold, predicted = self._gold, self._predicted
        found, true = predicted.total(), gold.total()
        kept_links = self._overlaps.total() - len(self._overlaps)
        precision = ratio(sum(n * n / predicted[p] for (_, p), n in self._overlaps.items()), found)
        recall = sum(n * n / gold[g] for (g, _), n in self._overlaps.items()) / true
        return ClusterScores(
            Scores.of(self._best_alignment(), found, true),
            Scores(precision, recall, 2 * precision * recall / (precision + recall) if precision else 0.0),
            Scores.of(kept_links, found - len(predicted), true - len(gold)),
        )

    def _best_alignment(self) -> int:
        """The most mentions that a one-to-one pairing of gold and predicted clusters can share."""
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        numbers: dict[Hashable, int] = {}
        cells = [
            (numbers.setdefault(g, len(numbers)), numbers.setdefault(p, len(numbers)), shared)
            for (g, p), shared in self._overlaps.items()
        ]
        rows, columns, shared = np.array(cells, np.int64).reshape(-1, 3).T
        # Most pairs have no rival, and the solver's time is quadratic in the rest.
        alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
        if alone.all():
            return int(shared.sum())
        rows, columns = (np.unique(side[~alone], return_inverse=True)[1] for side in (rows, columns))
        # A spare column for each row lets it go unpaired. All weights are one too high, as zero is no edge.
        weights = sparse.csr_array((shared[~alone] + 1.0, (rows, columns)))
        weights = sparse.hstack([weights, sparse.eye_array(weights.shape[0])], format="csr")
        paired = min_weight_full_bipartite_matching(weights, maximize=True)
        return int(shared[alone].sum() + (weights[paired] - 1).sum())
