"""What ties another language to the store's: inter-language links, and dictionaries."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from kgemb.corpus.files import format_of
from kgemb.corpus.mediawiki import wiki_pieces
from kgemb.corpus.problems import Tally, warn
from kgemb.corpus.sources import parts_of
from kgemb.corpus.tables import SEPARATORS, TABLE_FORMATS, scan_table
from kgemb.corpus.titles import normalise_title, unescape
from kgemb.corpus.values import as_text, clean_text, column_key
from kgemb.corpus.wikidata import is_wikidata, item_entities, item_languages, item_page
from kgemb.errors import KgembError

_LANGUAGE_COLUMNS = ("lang", "language", "locale")
_LANGUAGE_NAMES = {"en": "english", "fr": "french français", "es": "spanish español", "zh": "chinese 中文"}
_INCOMPLETE = "left out a row with an empty cell."
_PAGE_TITLE = re.compile(r"<title>([^<]*)")


class Title(NamedTuple):
    """An entity's name in the other language. `ids` holds what the store may call it, likeliest first."""

    name: str
    ids: tuple[str, ...]
    alias: bool = False


def read_titles(source: Any, lang: str, home: str, code: Callable[[str], str]) -> Iterator[Title]:
    """From tables, MediaWiki exports of either language, and Wikidata items. `code` tidies a language tag."""
    columns = ("title", "name", "label", *_headings(lang)), ("entity", "id", "entityid", *_headings(home))
    incomplete, others, own = Tally(_INCOMPLETE), "", False
    for kind, place, part in parts_of(source, (*TABLE_FORMATS, ".xml"), "titles"):
        if isinstance(part, Path) and format_of(part) == ".xml":
            yield from _wiki_titles(part, lang, home)
        elif is_wikidata(part):
            yield from _item_titles(part, lang, home, code, place)
        else:
            roles = *columns, _LANGUAGE_COLUMNS
            for name, entity, *tag in _rows(kind, place, part, roles, '"title" and "entity"', incomplete):
                if not tag or code(tag[0]) == lang:
                    own = True
                    yield Title(clean_text(name), (entity,))
                else:
                    others = others or f'{place}: no title is in "{lang}". The first is in "{tag[0][:40]}".'
    incomplete.report()
    if others and not own:
        warn(f'{others} If that is no language, add a header that names "title" and "entity".')


def read_dictionary(source: Any, lang: str, home: str) -> Iterator[Any]:
    """Pairs of a foreign word or phrase and one of its translations."""
    columns = (*_headings(lang), "word", "source", "foreign"), (*_headings(home), "translation", "target")
    incomplete = Tally(_INCOMPLETE)
    for kind, place, part in parts_of(source, TABLE_FORMATS, "dictionaries"):
        yield from map(tuple, _rows(kind, place, part, columns, f'"{lang}" and "{home}"', incomplete))
    incomplete.report()


def _headings(code: str) -> list[str]:
    """What a column of that language may be called."""
    return [code, *_LANGUAGE_NAMES.get(code, "").split()]


def _rows(
    kind: str, place: str, part: Any, roles: Sequence[Sequence[str]], wanted: str, incomplete: Tally
) -> Iterator[list[str]]:
    """The two columns, and after them the language where that is a role and the table has one."""
    if kind == "rdf":
        raise KgembError(f"{place}: RDF is not read here. Give a table with the columns {wanted}.")
    rows = (
        _table_rows(part, roles, wanted)
        if kind == "table"
        else [(place, _record(part, roles, place, wanted))]
    )
    for where, cells in rows:
        if all(cells):
            yield cells
        else:
            incomplete.add(where)


def _named(names: Sequence[Any], roles: Sequence[Sequence[str]]) -> list[int] | None:
    keys = [column_key(str(name)) for name in names]
    found = [next((keys.index(name) for name in role if name in keys), None) for role in roles]
    return None if None in found[:2] else [index for index in found if index is not None]


def _record(record: Any, roles: Sequence[Sequence[str]], place: str, wanted: str) -> list[str]:
    if isinstance(record, dict) and (columns := _named(list(record), roles)):
        return [as_text(list(record.values())[index]) for index in columns]
    if isinstance(record, list | tuple) and len(record) == 2:
        return list(map(as_text, record))
    raise KgembError(f"{place}: a record is a pair, or has the fields {wanted}.")


def _table_rows(source: Any, roles: Sequence[Sequence[str]], wanted: str) -> Iterator[tuple[str, list[str]]]:
    scan = scan_table(source, set(chain(*roles)), SEPARATORS + " ")
    number, first = scan.first_row()
    if columns := _named(first, roles):
        rows = scan.body(first)
    else:
        used = [index for index, cell in enumerate(first) if cell]
        if len(used) not in (2, len(roles)):
            raise KgembError(
                f"{scan.place(number)}: found {len(used)} column(s). Add a header that names {wanted}."
            )
        columns = used[-2:] + used[:-2]
        rows = scan.rows if scan.has_header else chain([(number, first)], scan.rows)
    for number, cells in rows:
        if any(cells[len(first) :]):
            raise KgembError(
                f"{scan.place(number)}: this row has more cells than the first. Separate the columns by tabs."
            )
        yield scan.place(number), [cells[index] if index < len(cells) else "" for index in columns]


def _wiki_titles(path: Path, lang: str, home: str) -> Iterator[Title]:
    links = re.compile(rf"\[\[({re.escape(lang)}|{re.escape(home)}):([^\[\]|#\n]+)\]\]")
    for piece in wiki_pieces(path):
        page = piece.raw.decode(errors="replace")
        if title := _PAGE_TITLE.search(page):
            for code, target in links.findall(page):
                own, other = (normalise_title(unescape(text)) for text in (title[1], target))
                yield Title(other, (own,)) if code == lang else Title(own, (other,))


def _item_titles(
    item: dict[str, Any], lang: str, home: str, code: Callable[[str], str], place: str
) -> Iterator[Title]:
    """The title of its page, or else its label, and then its other labels and aliases in every variant."""
    tags = sorted({lang, *(tag for tag in item_languages(item, place) if code(tag) == lang)})
    entities = [entity for tag in tags for entity in item_entities(item, tag, place)]
    if not entities:  # A property.
        return
    names = [item_page(item, lang, place), *(name for e in entities for name in (e.name, *e.aliases))]
    ids = tuple(filter(None, (entities[0].id, item_page(item, home, place))))
    for number, name in enumerate(dict.fromkeys(filter(None, names))):
        yield Title(name, ids, number > 0)
