"""Remove the parts of wikitext that are not prose: comments, extension tags, templates and tables.

Every pass takes time linear in the text, whatever is left unclosed. General wikitext parsers
backtrack there, and one page can hold them for minutes.
"""

import re
from collections.abc import Callable

from kgemb.corpus.limits import MAX_TEMPLATE_DEPTH

_OPAQUE_TAGS = (
    "ref|references|math|chem|ce|gallery|imagemap|timeline|score|hiero|graph|mapframe|templatedata|"
    "source|syntaxhighlight|pre|includeonly|inputbox|nowiki"
)
_OPAQUE = re.compile(rf"<(?:!--|({_OPAQUE_TAGS})(?=[\s/>])[^<>]*+>)", re.I | re.A)
_CLOSERS = {name: re.compile(rf"</{name}\s*+>", re.I) for name in _OPAQUE_TAGS.split("|")}
_LITERAL = {ord(character): f"&#{ord(character)};" for character in "[]{}<>|'=*:!_"}

_TEMPLATE = re.compile(r"(\{\{|\}\})")
_TABLE = re.compile(r"(\n[: \t]*+\{\||\n[ \t]*+\|\})")
_HTML_TABLE = re.compile(r"(<table\b[^<>]*+>|</table\s*+>)", re.I)
_ARGUMENT = re.compile(r"(?:\[\[[^\[\]]*+\]\]|[^|])++")
_NAMED = re.compile(r"[\w\s-]++=")
_POSITION = re.compile(r"\A\s*+\d=")

# Templates that wrap visible text, with the position of that text among their arguments.
_WRAPPERS = {
    **dict.fromkeys(("nowrap", "nobr", "small", "smaller", "big", "sc", "smallcaps", "em", "abbr"), 0),
    **dict.fromkeys(("nihongo", "unicode", "polytonic", "quote", "blockquote", "cquote", "flag"), 0),
    **dict.fromkeys(("lang", "langx", "langue", "transl", "transliteration"), -1),
}
_CHARACTERS = {"ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – ", "nbsp": " ", "'s": "'s"}
_RANGE_WORDS = frozenset({"-", "–", "to", "and", "or", "by", "x"})


def strip_blocks(wikitext: str) -> tuple[str, list[str]]:
    """The running text with its inline markup, and the lower-case names of the templates that it used."""
    names: list[str] = []

    def expand(body: str) -> str:
        name, _, arguments = body.partition("|")
        name = " ".join(name.replace("_", " ").lower().split()).removeprefix("template:")
        names.append(name)
        return _visible_text(name, arguments)

    text = _replace_nested(_strip_opaque(wikitext), _TEMPLATE, "}}", expand)
    text = _replace_nested("\n" + text, _TABLE, "|}", lambda _: "\n")
    return _replace_nested(text, _HTML_TABLE, "</", lambda _: "\n"), names


def _strip_opaque(text: str) -> str:
    kept, position = [], 0
    unclosed: set[str] = set()  # Searching again for these would take quadratic time.
    while opening := _OPAQUE.search(text, position):
        kept.append(text[position : opening.start()])
        position = opening.end()
        if not opening[1]:
            end = text.find("-->", position)
            position = len(text) if end < 0 else end + 3
        elif not opening[0].endswith("/>") and (name := opening[1].lower()) not in unclosed:
            if closing := _CLOSERS[name].search(text, position):
                if name == "nowiki":
                    kept.append(text[position : closing.start()].translate(_LITERAL))
                position = closing.end()
            else:
                unclosed.add(name)
    return "".join(kept) + text[position:]


def _replace_nested(text: str, brackets: re.Pattern[str], closer: str, replace: Callable[[str], str]) -> str:
    """Replace what each pair of brackets holds, innermost first. A lone bracket is dropped."""
    parts = brackets.split(text)
    kept = [parts[0]]
    opened: list[int] = []
    for bracket, following in zip(parts[1::2], parts[2::2], strict=True):
        if closer not in bracket:
            opened.append(len(kept))
        elif opened:
            start = opened.pop()
            kept[start:] = [replace("".join(kept[start:]))] if len(opened) < MAX_TEMPLATE_DEPTH else []
        kept.append(following)
    return "".join(kept)


def _visible_text(name: str, arguments: str) -> str:
    position = 0 if name.startswith("lang-") else _WRAPPERS.get(name)
    if position is None and name not in ("convert", "cvt"):
        return _CHARACTERS.get(name, "")
    given = (_POSITION.sub("", argument) for argument in _ARGUMENT.findall(arguments))
    values = [value.strip() for value in given if not _NAMED.match(value)]
    if position is None:  # A quantity or a range, and its unit.
        return " ".join(values[: 4 if _RANGE_WORDS.intersection(values[1:2]) else 2])
    # Where the text comes last, a lone argument is the code of its language.
    return values[position] if len(values) > abs(position) else ""
