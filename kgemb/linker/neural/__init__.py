"""Networks that re-rank the mentions of which the light linker is unsure. Importing this loads no torch."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, KgembWarning, import_extra
from kgemb.linker.neural.kinds import READERS, shortlist_for
from kgemb.linker.neural.shortlist import Shortlist
from kgemb.linker.rounds import Ranking

if TYPE_CHECKING:
    from kgemb.linker.neural.network import Network

# The light ranker learns from text with fewer unknown entities than the networks do. Discounted by this,
# they find as many of those as it does, and do not answer NIL more readily.
_UNKNOWN_WEIGHT = 0.8


def require_extra() -> None:
    for module in ("torch", "safetensors"):
        import_extra(module, "neural")


class Reranker:
    """Those of these `kinds` of network that the store has."""

    def __init__(self, store: EntityStore, kinds: Iterable[str] = READERS) -> None:
        self.networks = {kind: _network(store, kind) for kind in kinds if kind in store.facts["neural"]}

    def rerank(self, ranking: Ranking) -> None:
        for kind, network in self.networks.items():
            if (shortlist := shortlist_for(kind, ranking)).size:
                cases = READERS[kind](shortlist)
                scores, absent = (v.cpu().numpy() for v in network.judge(cases, ranking.batch.store))
                _apply(shortlist, scores, expit(cases.of_case["absent"] + absent))


def _apply(shortlist: Shortlist, scores: np.ndarray, absent: np.ndarray) -> None:
    """Weigh down the part of NIL that means an unknown entity, which leaves more to all other outcomes."""
    ranking, left = shortlist.ranking, np.ones(shortlist.batch.size, np.float32)
    left[shortlist.clusters] -= (1 - _UNKNOWN_WEIGHT) * absent
    change = -np.log(left)[ranking.pairs.cluster]
    change[shortlist.positions] += scores
    ranking.adjust("neural", change)
    ranking.absent_shares[shortlist.clusters] = _UNKNOWN_WEIGHT * absent / left[shortlist.clusters]


def _network(store: EntityStore, kind: str) -> "Network":
    from kgemb.linker.neural.network import Network

    return Network.of(store, kind)


def reranker_of(store: EntityStore) -> Reranker:
    return store.cached("reranker", lambda: _checked(store))


def _checked(store: EntityStore) -> Reranker:
    require_extra()
    train = "kgemb train STORE LABELLED... --neural --out STORE2"
    if "neural" not in store.facts:
        raise KgembError(f"This store has no neural re-ranker. Build it again with --neural, or run: {train}")
    if not store.facts["neural"]:
        message = f"This store had too few labels for a re-ranker, so the light links stand. Run: {train}"
        warnings.warn(message, KgembWarning, stacklevel=2)
    return Reranker(store)
