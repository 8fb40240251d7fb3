"""Turn wikitext into prose with the offsets of its links, in time linear in its length."""

import re
from dataclasses import dataclass, field

from kgemb.corpus.records import Mention
from kgemb.corpus.titles import normalise_title, unescape
from kgemb.corpus.wikiblocks import strip_blocks

_OTHER_PREFIXES = (
    "special|talk|user|user talk|project|wikipedia|wp|mediawiki|template|help|portal|draft|module|media|"
    "w|wikt|wiktionary|b|wikibooks|n|wikinews|q|wikiquote|s|wikisource|v|wikiversity|voy|wikivoyage|"
    "c|commons|d|wikidata|m|meta|mw|species|wikispecies|doi|arxiv"
)
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple|minnan|tokipona):|[A-Z][a-z]:\S")

# Until the text is final, a link is "\x01<target number>\x02<label>\x03". XML allows none of the three.
_MARKERS = re.compile("[\x01-\x03]")
_MARKED = re.compile("\x01([0-9]+)\x02([^\x03]*)\x03")
_MARKS = re.compile("\x01[0-9]*\x02?|[\x02\x03]")

_LINK = re.compile(r"\[\[(?!\[)((?:[^\[\]]++|\[(?!\[)|\](?!\]))*+)\]\]([a-zß-öø-ÿœά-ώа-џ]*+)")
_NOT_IN_TITLES = re.compile(r"[<>\[\]{}|\x01-\x03]")
_WEB_LINK = re.compile(
    r"\[(?:https?://|ftp://|mailto:|news:|irc://|//)[^\s\[\]]*+((?:[^\[\]\n]++|\[\[[^\[\]\n]*+\]\])*+)\]"
)
_BREAK = re.compile(r"<(?:/?(?:br|hr|p|div|li|dd|dt|td|th|blockquote|center))\b[^<>]*+>", re.I)
_TAG = re.compile(
    r"</?(?:a|abbr|b|bdi|big|caption|cite|code|del|dfn|dl|em|font|h[1-6]|i|ins|kbd|mark|math|noinclude|"
    r"nowiki|ol|onlyinclude|poem|pre|q|ref|r[bpt]|ruby|s|samp|section|small|span|strike|strong|su[bp]|"
    r"t[rt]|u|ul|var|wbr)(?=[\s/>])[^<>]*+>",
    re.I,
)
_SWITCH = re.compile(r"__[A-Z]++__")
_HEADING = re.compile(r"\n=[^\n]*=[ \t]*+(?![^\n])")
_HATNOTE = re.compile(r"\n(?::++ *+''(?!')[^\n]*+|''(?:[^'\n]++|'(?!'))++''\.? *+(?![^\n]))")
_BOLD = re.compile(r"'''([^\n]{1,200}?)'''")
_QUOTES = re.compile(r"''+")
_EMPTIED_BRACKETS = re.compile(r"\([ ,;]++")


@dataclass(frozen=True)
class Site:
    """What a wiki's links mean. Namespace names are lower-case; the English ones hold on every wiki."""

    lang: str | None = None
    capitalise: bool = True
    categories: frozenset[str] = frozenset({"category"})
    files: frozenset[str] = frozenset({"file", "image"})
    namespaces: frozenset[str] = frozenset(_OTHER_PREFIXES.split("|"))

    def is_article(self, title: str) -> bool:
        prefix, colon, _ = title.partition(":")
        prefix = prefix.strip().lower()
        return not (
            colon and (prefix in self.namespaces or prefix in self.files or prefix in self.categories)
        )


@dataclass
class Article:
    """A converted page. `lead` is its prose before the first heading, and `bold` the names set there."""

    text: str
    mentions: list[Mention]
    lead: str
    bold: list[str]
    categories: list[str]
    templates: list[str]


@dataclass
class _Links:
    """Replaces links by marked labels, and keeps their targets."""

    site: Site
    targets: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)

    def replace(self, link: re.Match[str]) -> str:
        target, _, label = link[1].replace("\n", " ").partition("|")
        if "\x01" in target:  # Stray brackets around another link.
            return link[1] + link[2]
        target = target.strip()
        name = target.removeprefix(":")
        label = (label or name) + link[2]
        if ":" in target:
            prefix, _, rest = target.partition(":")
            prefix = prefix.strip().lower()
            if prefix in self.site.categories:
                self.categories.append(normalise_title(rest, self.site.capitalise))
                return link[2]
            if not self.site.is_article(name.replace("_", " ")):
                return link[2] if prefix in self.site.files else label
            if _LANGUAGE.match(name):
                return label if prefix == "" else link[2]
        title = normalise_title(name, self.site.capitalise)
        if not title or "\x01" in label or _NOT_IN_TITLES.search(title):
            return label
        self.targets.append(title)
        return f"\x01{len(self.targets) - 1}\x02{label}\x03"


def convert(wikitext: str, site: Site) -> Article:
    """The prose of a page, with a paragraph or a list item on each line."""
    text, templates = strip_blocks(_MARKERS.sub("", wikitext))
    text = _TAG.sub("", _BREAK.sub(" ", _SWITCH.sub("", text)))
    text = _WEB_LINK.sub(lambda link: link[1].lstrip(), text)
    links = _Links(site)
    for _ in range(2):  # The second round takes the files whose captions held links.
        text = _LINK.sub(links.replace, text)

    lead, *sections = _HEADING.split(text)
    lead = _HATNOTE.sub("\n", lead)
    opening = _paragraphs(lead)
    paragraphs = opening + _paragraphs("\n\n".join(sections))
    prose, mentions = _locate_links("\n".join(paragraphs), links.targets)
    summary = _MARKS.sub("", " ".join(opening))
    return Article(prose, mentions, " ".join(summary.split()), _bold_names(lead), links.categories, templates)


def _paragraphs(text: str) -> list[str]:
    """One newline continues a paragraph; an empty line or a list item ends it."""
    groups: list[list[str]] = [[]]
    for line in _QUOTES.sub(_apostrophes, text).split("\n"):
        line = line.strip()
        if not line or line.startswith(("|", "!", "----")):  # Also the rows of a table that a template opens.
            groups.append([])
        elif line[0] in "*#:;":
            groups += [line.lstrip("*#:; ")], []
        else:
            groups[-1].append(line)
    tidied = (_tidy(" ".join(lines)) for lines in groups if lines)
    return [paragraph for paragraph in tidied if any(map(str.isalnum, paragraph))]


def _apostrophes(quotes: re.Match[str]) -> str:
    return "'" if len(quotes[0]) == 4 else ""  # '''Alice''''s


def _tidy(text: str) -> str:
    text = " ".join(unescape(text).split())
    if "(" in text:  # What a dropped pronunciation leaves: "Paris ( ; born".
        text = _EMPTIED_BRACKETS.sub("(", text).replace(" ()", "")
    return text


def _bold_names(lead: str) -> list[str]:
    """The bold phrases of the first paragraph that has any."""
    for paragraph in lead.split("\n\n"):
        if phrases := _BOLD.findall(paragraph):
            names = (_tidy(_QUOTES.sub("", _MARKS.sub("", phrase))).strip(" ,;:") for phrase in phrases)
            return [name for name in names if len(name) > 1]  # Single letters spell out an acronym.
    return []


def _locate_links(marked: str, targets: list[str]) -> tuple[str, list[Mention]]:
    parts = _MARKED.split(marked)
    mentions = []
    offset = len(parts[0])
    for number, label, following in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if name := label.strip():
            start = offset + label.index(name)
            mentions.append(Mention(start, start + len(name), targets[int(number)]))
        offset += len(label) + len(following)
    del parts[1::3]
    return "".join(parts), mentions
