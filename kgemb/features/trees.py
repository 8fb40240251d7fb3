"""Parsed sentences as flat arrays: what every parser returns, and what the parse cache holds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kgemb.corpus.records import Token
from kgemb.features.labels import DATE, ENTITY_TYPES, label_code, plain_lemma, pos_code, type_code

_TYPE_NAMES = np.array(ENTITY_TYPES)


class Names(NamedTuple):
    """Spans of named entities, in reading order. Offsets count from the start of the sentence."""

    sentence: NDArray[np.int32]
    start: NDArray[np.int32]
    end: NDArray[np.int32]
    type: NDArray[np.str_]


@dataclass(eq=False)
class Trees:
    """A batch of sentences. Sentence `i` owns the tokens `offsets[i]:offsets[i + 1]` of the other arrays."""

    offsets: NDArray[np.int32]
    start: NDArray[np.int32]  # In characters, within the sentence.
    end: NDArray[np.int32]
    lemma: NDArray[np.int32]  # Into `lemmas`.
    pos: NDArray[np.uint8]  # Into POS_TAGS.
    head: NDArray[np.int32]  # Within the sentence; a root points to itself.
    label: NDArray[np.uint8]  # Into LABELS.
    entity_type: NDArray[np.uint8]  # Into ENTITY_TYPES, on every token of an entity; 0 outside.
    continues: NDArray[np.bool_]  # Whether the token is in the same entity as the one before.
    lemmas: list[str]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def names(self) -> Names:
        """The named entities, without dates and numbers."""
        named = (self.entity_type > 0) & (self.entity_type < DATE)
        first = np.flatnonzero(named & ~self.continues)
        last = np.flatnonzero(named & ~np.append(self.continues[1:], False))
        sentence = (self.offsets.searchsorted(first, side="right") - 1).astype(np.int32)
        return Names(sentence, self.start[first], self.end[last], _TYPE_NAMES[self.entity_type[last]])

    def save(self, path: str | Path) -> None:
        """Write an npz file at exactly this path."""
        arrays: dict[str, Any] = vars(self) | {"lemmas": np.frombuffer(self.lemma_bytes(), np.uint8)}
        with Path(path).open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with np.load(path, allow_pickle=False) as file:
            arrays = {field.name: file[field.name] for field in fields(cls)}
        lemmas = arrays.pop("lemmas").tobytes().decode(errors="surrogatepass").split("\n")[:-1]
        return cls(**arrays, lemmas=lemmas)

    def lemma_bytes(self) -> bytes:
        """The lemmas in UTF-8, each ended by a newline."""
        return "\n".join([*self.lemmas, ""]).encode(errors="surrogatepass")

    @classmethod
    def from_tokens(cls, sentences: Sequence[Sequence[Token]], origins: Sequence[int]) -> Self:
        """Given trees. `origins` holds each sentence's start in its document."""
        tokens = [token for sentence in sentences for token in sentence]
        lengths = [len(sentence) for sentence in sentences]
        origin = np.repeat(np.asarray(origins, np.int32), lengths)
        lemmas: dict[str, int] = {}
        lemma = [lemmas.setdefault(plain_lemma(token.lemma), len(lemmas)) for token in tokens]
        trees = cls(
            offsets=np.array([0, *accumulate(lengths)], np.int32),
            start=np.array([token.start for token in tokens], np.int32) - origin,
            end=np.array([token.end for token in tokens], np.int32) - origin,
            lemma=np.array(lemma, np.int32),
            pos=np.array([pos_code(token.pos) for token in tokens], np.uint8),
            head=np.array([token.head for token in tokens], np.int32),
            label=np.array([label_code(token.label) for token in tokens], np.uint8),
            entity_type=np.zeros(len(tokens), np.uint8),
            continues=np.zeros(len(tokens), np.bool_),
            lemmas=list(lemmas),
        )
        for offset, sentence in zip(trees.offsets.tolist(), sentences, strict=False):
            for index, token in enumerate(sentence):
                if token.entity_type:
                    first, stop = _name_around(sentence, index)
                    trees.mark_entity(offset + first, offset + stop, token.entity_type)
        return trees

    def mark_entity(self, first: int, stop: int, entity_type: str) -> None:
        """Make one entity of the tokens `first:stop`."""
        self.entity_type[first:stop] = type_code(entity_type)
        self.continues[first + 1 : stop] = True


def _name_around(sentence: Sequence[Token], head: int) -> tuple[int, int]:
    """Given trees type only a name's head. The name also takes in the proper nouns that are joined to it."""

    def joined(index: int) -> bool:
        token = sentence[index]
        in_name = token.label.startswith("flat") or (token.label == "compound" and token.pos == "PROPN")
        return in_name and first <= token.head < stop and not token.entity_type

    first, stop = head, head + 1
    while first > 0 and joined(first - 1):
        first -= 1
    while stop < len(sentence) and joined(stop):
        stop += 1
    return first, stop
