"""The small words of each language: pronouns, determiners, prepositions. They are data, in wordlists/."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from kgemb.features.tokens import string_keys

PRONOUN_LISTS = (
    "masculine", "feminine", "neuter", "plural", "unmarked", "speaker", "speakers", "hearer",
)  # fmt: skip
FUNCTION_LISTS = ("definite", "indefinite", "joining", "conjunctions")


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each list is words between spaces, with the plainest form first. A language with no file has none."""

    spaced: bool = True
    noun_first: bool = False  # A noun stands before most of its adjectives.
    things_have_gender: bool = False
    masculine: str = ""
    feminine: str = ""
    neuter: str = ""
    plural: str = ""
    unmarked: str = ""  # Of the third person, for people and things alike.
    speaker: str = ""
    speakers: str = ""
    hearer: str = ""
    relative: str = ""
    definite: str = ""
    indefinite: str = ""
    joining: str = ""  # What opens a phrase or clause after a noun.
    conjunctions: str = ""
    copulas: str = ""
    calendar: str = ""
    # Where names have no spaces: the surnames that open one, and what stands before and after a part of one.
    surnames: str = ""
    familiar: str = ""
    titles: str = ""

    def words(self, *lists: str) -> list[str]:
        return [word for name in lists for word in getattr(self, name).split()]

    def keys(self, *lists: str) -> np.ndarray:
        return _keys(self, lists)


@cache
def _keys(wording: Wording, lists: tuple[str, ...]) -> np.ndarray:
    return string_keys(wording.words(*lists))


def language_code(tag: str) -> str:
    """The language alone: "EN", "en-US" and "en_GB.UTF-8" are all "en"."""
    return re.split(r"[-_.]", unicodedata.normalize("NFKC", tag).strip().lower())[0]


@cache
def wording_of(lang: str) -> Wording:
    name = f"{language_code(lang)}.toml"
    found = [path for path in (files("kgemb.features") / "wordlists").iterdir() if path.name == name]
    return msgspec.toml.decode(found[0].read_bytes(), type=Wording) if found else Wording()
