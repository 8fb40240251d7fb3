"""Cases as tensors, with the store's vectors looked up. The vectors are never trained."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import distinct
from kgemb.linker.neural.shortlist import Cases

WORDS = "words_basis"
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: np.ndarray) -> Tensor:
    values = torch.from_numpy(np.ascontiguousarray(array)).to(DEVICE)
    return values.float() if values.is_floating_point() else values.long()


def ranks_of(store: EntityStore) -> dict[str, int]:
    return {name: max(store.space(name).rank, 1) for name in (WORDS, "words", "pages", "syntax", "graph")}


class Inputs:
    """`case` gives each pair's case, and `slot` its place among the distinct entities."""

    def __init__(self, cases: Cases, store: EntityStore, ranks: Mapping[str, int]) -> None:
        self.arrays, self.store, self._ranks = cases.of_case | cases.of_pair, store, ranks
        case = np.arange(cases.size).repeat(np.diff(cases.offsets))
        self.size, self.case = cases.size, tensor(case)
        self.place = tensor(np.arange(len(case)) - cases.offsets[case])
        self.entities, self.first_pair, slot = np.unique(
            self.arrays["entity"], return_index=True, return_inverse=True
        )
        self.slot = tensor(slot)

    def __getitem__(self, name: str) -> Tensor:
        return tensor(self.arrays[name])

    def vectors(self, space: str, rows: np.ndarray) -> Tensor:
        """Unit vectors in the shape of `rows`. A space that was learned after the network reads as empty."""
        stored, rank = self.store.space(space), self._ranks[space]
        if stored.rank != rank:
            return torch.zeros(*rows.shape, rank, device=DEVICE)
        return functional.normalize(tensor(stored.take(rows.ravel(), np.float16))).view(*rows.shape, rank)

    def entity_vectors(self, spaces: tuple[str, ...], rows: np.ndarray) -> Tensor:
        return torch.cat([self.vectors(space, rows) for space in spaces], -1)

    def passage(self, words: np.ndarray) -> "Passage":
        known, number = distinct(words.ravel())
        return Passage(self.vectors(WORDS, known), tensor(number.reshape(words.shape)))


class Passage:
    """Rows of words. A layer is applied to `table`, which has each word once, and then spread."""

    def __init__(self, table: Tensor, number: Tensor) -> None:
        self.table, self._number = table, number

    def spread(self, of_word: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        return functional.embedding(self._number[rows], of_word)

    @cached_property
    def present(self) -> Tensor:
        """(rows, words, 1): 1 where there is a word with a vector."""
        return self.spread(self.table.norm(dim=1, keepdim=True).sign())
