"""Numbers for keys: the rows and columns of the store's matrices. New keys are appended."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kgemb.entity_store.entities import Strings, text_table
from kgemb.features.keys import find_all, make_slots


class Lexicon(NamedTuple):
    """`texts` spells each key, in lexicons whose entries people read; otherwise it is empty."""

    keys: np.ndarray
    slots: np.ndarray
    texts: pa.Table

    @classmethod
    def empty(cls) -> "Lexicon":
        return cls(np.empty(0, np.uint64), np.full(2, -1, np.int32), text_table([]))

    @property
    def size(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, or -1."""
        return find_all(self.keys, self.slots, keys)

    def spell(self, entries: np.ndarray) -> list[str]:
        return Strings(self.texts["text"]).take(entries)

    def extended(self, keys: np.ndarray, spell: Callable[[np.ndarray], list[str]] | None = None) -> "Lexicon":
        """With the new ones among `keys` added in order. `spell` gives the texts at positions of `keys`."""
        missing = np.flatnonzero(self.find(keys) < 0)
        if not len(missing):
            return self
        new = missing[np.sort(np.unique(keys[missing], return_index=True)[1])]
        joined = np.concatenate([self.keys, keys[new]])
        texts = pa.concat_tables([self.texts, text_table(spell(new) if spell else [])])
        return Lexicon(joined, make_slots(joined), texts.combine_chunks())

    def erased(self, entries: np.ndarray) -> "Lexicon":
        """These entries keep their numbers, but can be neither found nor read."""
        keys, texts = self.keys.copy(), np.array(self.spell(np.arange(self.size)), object)
        keys[entries], texts[entries] = entries, ""
        return Lexicon(keys, make_slots(keys), text_table(texts))

    def is_erased(self, entries: np.ndarray) -> np.ndarray:
        return self.keys[entries] == entries.astype(np.uint64)

    def selected(self, entries: np.ndarray) -> "Lexicon":
        keys = self.keys[entries]
        return Lexicon(keys, make_slots(keys), self.texts.take(entries) if len(self.texts) else self.texts)
