"""MediaWiki XML exports, in the old schemas and the current one.

Pages are cut out as bytes and parsed one by one. That moves the parsing to the workers, and no
document type is ever read, so there are no entities to expand.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString, errors

from kgemb.corpus.documents import as_document
from kgemb.corpus.files import open_bytes
from kgemb.corpus.limits import MAX_RECORD_CHARS, MAX_XML_TAGS
from kgemb.corpus.multistream import chunks_of
from kgemb.corpus.pieces import Piece, Record
from kgemb.corpus.problems import warn
from kgemb.corpus.records import Document, Entity, Redirect
from kgemb.corpus.titles import normalise_title, unescape
from kgemb.corpus.wikitext import Article, Site, convert
from kgemb.errors import KgembError

_DESCRIPTION_CHARS = 500
_PAGE_END = b"</page>"
_PAGE_START = re.compile(rb"<page[\s>]")
_REDIRECT = re.compile(r"\s*+#redirect[^\[\n]{0,10}\s*+\[\[([^\[\]|]++)", re.I)
_DISAMBIGUATION = re.compile(
    r"(?!italic )"  # That one styles the title of an article.
    r"(?:.* )?(?:disambiguation|\w*disambig)(?:[ -]cleanup)?|dab|disamb|"
    r"(?:hn|geo|number|road|school|math)dis|[2-5]l[ac]|[2-5]cc|"
    r"homonymie|begriffsklärung|desambiguación|disambigua|消歧[义義]"
)
_INFOBOX = re.compile(r"infobox[ -]*(.+)|(.+) infobox|(?:automatic )?(taxobox|speciesbox|chembox|drugbox)")
# Such a category describes the page, not its subject.
_MAINTENANCE = re.compile(r"\b(?:articles(?! of )|stubs|wikipedia|wikidata|cleanup)\b|^(?:all )?pages ", re.I)


def wiki_pieces(path: Path) -> Iterator[Piece]:
    """A piece for each whole page. A dump that is cut off ends in a warning."""
    decode = None
    line, pages, page = 1, 0, b""
    for text in _split_after_pages(path):
        start = _PAGE_START.search(text)
        before = text[: start.start()] if start else text
        decode = decode or partial(_page_records, _read_site(before, path))
        if text.endswith(_PAGE_END):
            page = text[len(before) :]
            first_line = line + before.count(b"\n")
            yield Piece(decode, page, len(page), f"{path}, page at line {first_line}")
            pages += 1
        elif start or b"</mediawiki>" not in text:
            title = re.search(rb"<title>([^<]*)", page)
            last = f', the last being "{unescape(title[1].decode(errors="replace"))}"' if title else ""
            end = line + text.count(b"\n")
            warn(f"{path}: the dump is cut off at line {end}. Read its {pages:,} whole pages{last}.")
        line += text.count(b"\n")


def _split_after_pages(path: Path) -> Iterator[bytes]:
    """The file in parts that each end with a page, and then whatever is left."""
    pending = bytearray()
    with open_bytes(path) as stream, suppress(EOFError):  # The caller sees the missing end tag.
        for chunk in chunks_of(path, stream):
            searched = max(0, len(pending) - len(_PAGE_END))
            pending += chunk
            while (found := pending.find(_PAGE_END, searched)) >= 0:
                yield bytes(pending[: found + len(_PAGE_END)])
                del pending[: found + len(_PAGE_END)]
                searched = 0
            if len(pending) > MAX_RECORD_CHARS:
                raise KgembError(
                    f"{path}: no wiki page ends within {MAX_RECORD_CHARS:,} bytes. "
                    'Use a MediaWiki export without history, such as "pages-articles".'
                )
    yield bytes(pending)


def _read_site(header: bytes, path: Path) -> Site:
    root = re.search(rb"<mediawiki\b[^<>]*+>", header)
    if not root:
        raise KgembError(
            f"{path}: found no <mediawiki> element. This is no MediaWiki export in UTF-8, or is cut off."
        )
    lang = re.search(rb"xml:lang=[\"']([\w-]+)", root[0])
    start, end = header.find(b"<siteinfo"), header.find(b"</siteinfo>")
    try:
        info = _parse(header[start:end] + b"</siteinfo>" if 0 <= start < end else b"<siteinfo/>")
    except KgembError as error:
        raise KgembError(f"{path}, <siteinfo>: {error}") from error
    names = {node.get("key"): node.text.strip().lower() for node in info.iter("namespace") if node.text}
    return Site(
        lang=lang[1].decode() if lang else None,
        capitalise=info.findtext("case") != "case-sensitive",
        categories=Site.categories | {names.get("14", "category")},
        files=Site.files | {names.get("6", "file")},
        namespaces=Site.namespaces | set(filter(None, names.values())),
    )


def _parse(xml: bytes) -> ElementTree.Element:
    if xml.count(b"<") > MAX_XML_TAGS:
        raise KgembError(f"a page may have {MAX_XML_TAGS:,} XML tags at most. Export it without its history.")
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        cause = ErrorString(error.code)
        if cause == errors.XML_ERROR_UNDEFINED_ENTITY:
            cause += ". Write its text in its place: those that a document type declares are not expanded"
        raise KgembError(f"broken XML in its line {error.position[0]}: {cause}.") from error


def _page_records(site: Site, xml: bytes) -> Iterator[Record]:
    page = _parse(xml)
    title = normalise_title(page.findtext("title", ""), site.capitalise)
    if not title:
        raise KgembError("the page has no <title>.")
    namespace = page.findtext("ns")
    if not (site.is_article(title) if namespace is None else namespace.strip() == "0"):
        return
    revisions = page.findall("revision")  # The path "revision[last()]" takes quadratic time.
    wikitext = revisions[-1].findtext("text", "") if revisions else ""
    if (target := _redirect_target(page, wikitext)) is not None:
        target = normalise_title(target.strip().removeprefix(":"), site.capitalise)
        yield Redirect(title, target if target and site.is_article(target) else None)
        return
    article = convert(wikitext, site)
    if (
        title.endswith("(disambiguation)")
        or "__DISAMBIG__" in wikitext
        or any(map(_DISAMBIGUATION.fullmatch, article.templates))
    ):
        yield Redirect(title, None)
        return
    # A wiki shows a link to the page itself as bold text.
    mentions = [mention for mention in article.mentions if mention.entity != title]
    yield as_document(Document(article.text, id=title, lang=site.lang, entity=title, mentions=mentions))
    aliases = [name for name in dict.fromkeys(article.bold) if name != title]
    yield Entity(title, aliases=aliases, types=_types(article), description=_shorten(article.lead))


def _redirect_target(page: ElementTree.Element, wikitext: str) -> str | None:
    element = page.find("redirect")
    if element is not None and (title := element.get("title")):
        return title
    if written := _REDIRECT.match(wikitext):
        return written[1]
    if element is None:
        return None
    link = re.search(r"\[\[([^\[\]|]++)", wikitext)  # The keyword is in the wiki's own language.
    return link[1] if link else ""


def _types(article: Article) -> list[str]:
    boxes = filter(None, map(_INFOBOX.fullmatch, article.templates))
    types = [f"infobox:{box[1] or box[2] or box[3]}" for box in boxes]
    types += [f"category:{name}" for name in article.categories if name and not _MAINTENANCE.search(name)]
    return list(dict.fromkeys(types))


def _shorten(lead: str) -> str:
    """Cut at the end of a sentence if that keeps most of the room, and else between words."""
    if len(lead) <= _DESCRIPTION_CHARS:
        return lead
    room = lead[:_DESCRIPTION_CHARS]
    end = max(room.rfind(". "), room.rfind("。"))
    return room[: end + 1] if end > _DESCRIPTION_CHARS // 2 else room.rsplit(" ", 1)[0]
