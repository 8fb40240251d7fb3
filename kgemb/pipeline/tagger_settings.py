"""The `[tagger]` table of a job file. docs/mentions.md explains each setting."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

Probability = Annotated[float, Meta(ge=0, le=1)]
_CLASSES = {
    "PER": "person people human births deaths biography officeholder artist actor politician player writer",
    "LOC": "location place settlement city town village country state region island river lake mountain road",
    "ORG": "organization organisation company business employer university school club team party band",
    "MISC": "film album song single book novel game series episode event conflict war award language product",
}


class Tagging(Struct, forbid_unknown_fields=True):
    """`classes` gives each class of silver labels the words that its entities' types end in."""

    held_out_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.05
    epochs: Annotated[int, Meta(ge=1)] | None = None
    floors: Annotated[list[Probability], Meta(min_length=2, max_length=2)] = msgspec.field(
        default_factory=lambda: [0.7, 0.4]
    )
    labelled_chars: Annotated[int, Meta(ge=1)] = 5_000_000
    silver_chars: Annotated[int, Meta(ge=1)] = 5_000_000
    classes: dict[str, list[str]] = msgspec.field(
        default_factory=lambda: {name: words.split() for name, words in _CLASSES.items()}
    )
