"""Wiki page titles, and the redirects between them."""

import html
import re
import unicodedata
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from kgemb.corpus.records import Redirect

_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,10};")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")


def unescape(text: str) -> str:
    """Decode character references. Unlike a browser, a wiki needs the semicolon: "&copy" is text."""
    return _CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), text) if "&" in text else text


def normalise_title(title: str, capitalise: bool = True) -> str:
    """The page that a link target names: " paris%2C_Texas#History" is "Paris, Texas"."""
    title = unescape(unquote(title)).partition("#")[0].replace("_", " ")
    if not title.isascii():
        title = unicodedata.normalize("NFC", _DIRECTION_MARKS.sub("", title))
    title = " ".join(title.split())
    first = title[:1].upper()
    return first + title[1:] if capitalise and len(first) == 1 else title  # "ß" does not become "SS".


def resolve_redirects(redirects: Iterable[Redirect] | Mapping[str, str | None]) -> dict[str, str | None]:
    """The end of each title's chain: None where that is no entity, or where the chain loops."""
    steps = redirects if isinstance(redirects, Mapping) else {r.source: r.target for r in redirects}
    ends: dict[str, str | None] = {}
    for source in steps:
        chain = []
        title: str | None = source
        while title is not None and title in steps and title not in ends:
            ends[title] = None  # What a loop finds when it comes back here.
            chain.append(title)
            title = steps[title]
        ends.update(dict.fromkeys(chain, None if title is None else ends.get(title, title)))
    return ends
