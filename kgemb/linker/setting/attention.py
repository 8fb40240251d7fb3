"""XREF's two attentions (Hua et al.), over the store's own vectors and so with nothing to train."""

from typing import TYPE_CHECKING

import numpy as np

from kgemb.entity_store.vectors import unit
from kgemb.features.bags import Bag, distinct
from kgemb.linker.products import dots, sum_rows

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch

_SHARPNESS = 6


def softmax_in(group: np.ndarray, logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits.clip(-60, 60), dtype=np.float64)
    return weights / np.bincount(group, weights)[group]


def over_comment(batch: "CandidateBatch", words: Bag) -> np.ndarray:
    """How well each pair's entity fits those of the words around its mention that fit it best."""
    pair, cell = words.cells_of(batch.pairs.cluster)
    columns, local = distinct(words.indices)
    basis = unit(batch.store.space("words_basis").take(columns))
    fit = dots(batch.vectors("words"), batch.slot[pair], basis, local[cell])
    attention = softmax_in(pair, _SHARPNESS * fit + np.log(words.data[cell]))
    return np.bincount(pair, attention * fit, len(batch.slot))


def over_referents(batch: "CandidateBatch", referents: Bag, queries: np.ndarray) -> dict[str, np.ndarray]:
    """Each cluster's query picks among its referents, whose values are their salience.

    Gives the attention on each pair's own entity, and how near that lies to what was picked.
    """
    pairs, (entities, local) = batch.pairs, distinct(referents.indices)
    vectors = {space: unit(batch.store.space(space).take(entities)) for space in ("words", "graph")}
    fit = dots(vectors["words"], local, unit(queries), referents.row)
    attention = softmax_in(referents.row, _SHARPNESS * fit + np.log(referents.data + 1e-9))
    own = pairs.find(referents.row, referents.indices)
    return {"attended": np.bincount(own + 1, attention, len(batch.slot) + 1)[1:]} | {
        f"attended_{space}": batch.cosines(
            space, sum_rows(referents.indptr, local, attention, rows), pairs.cluster
        )
        for space, rows in vectors.items()
    }


def most(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The greatest value of each group, and at least zero. Group -1 is passed over."""
    best = np.zeros(size + 1, np.float32)
    np.maximum.at(best, group, values.astype(np.float32))
    return best[:size]
