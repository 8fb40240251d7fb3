"""Read a knowledge base's entities from files, frames or records."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from kgemb.corpus.cells import clean_list, parse_lists, parse_numbers
from kgemb.corpus.problems import Tally, warn
from kgemb.corpus.rdf import rdf_entities
from kgemb.corpus.records import Entity
from kgemb.corpus.sources import parts_of
from kgemb.corpus.tables import TABLE_FORMATS, scan_table
from kgemb.corpus.values import as_text, clean_text, column_key
from kgemb.corpus.wikidata import is_wikidata, item_entities
from kgemb.errors import KgembError

_FIELDS = Entity.__struct_fields__
_FIELD_SET = frozenset(_FIELDS)
_SYNONYMS = {
    "entityid": "id",
    "alias": "aliases",
    "type": "types",
    "latitude": "lat",
    "longitude": "lon",
    "lng": "lon",
}
_LISTS = ("aliases", "types")
# A store keeps popularity in single precision, and sums it.
_RANGES = {"popularity": (0, 1e30), "lat": (-90, 90), "lon": (-180, 360)}
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})
_NAME_ENDINGS = ("name", "title", "label")

Placed = tuple[str, Entity]


def read_entities(source: Any, lang: str = "en") -> Iterator[Entity]:
    """The entities of a path, a frame, or an iterable of paths, Entities, dicts or tuples.

    Rows that share an id are merged, with a warning. `lang` picks among Wikidata's and RDF's labels.
    """
    entities: dict[str, Entity] = {}
    merged: set[str] = set()
    repeated = Tally("this id came before; merged the rows, and the first one's values win.")
    unnamed = Tally("left out a row that has no id.")
    for place, entity in _placed(source, lang):
        _check_numbers(entity, place)
        if not entity.id:
            unnamed.add(place)
        elif entity.id in entities:
            repeated.add(_named(place, entity.id))
            _absorb(entities[entity.id], entity)
            merged.add(entity.id)
        else:
            entities[entity.id] = entity
    repeated.report()
    unnamed.report()
    yield from (_tidied(entity) if entity.id in merged else entity for entity in entities.values())


def _named(place: str, entity: str) -> str:
    return f'{place}, "{entity}"' if entity else place


def _check_numbers(entity: Entity, place: str) -> None:
    for field, (low, high) in _RANGES.items():
        value = getattr(entity, field)
        if value is None or low <= value <= high:
            continue
        if not math.isnan(value):
            hint = " Are lat and lon swapped?" if field == "lat" and abs(value) <= 180 else ""
            raise KgembError(
                f"{_named(place, entity.id)}: the {field} is {value:.10g}, "
                f"but must lie from {low:g} to {high:g}.{hint}"
            )
        setattr(entity, field, None)  # NaN is how pandas marks a missing number.


def _absorb(first: Entity, later: Entity) -> None:
    """The lists keep their repeats: removing them for each row would take quadratic time."""
    if first.name and later.name and later.name != first.name:
        first.aliases.append(later.name)
    first.aliases += later.aliases
    first.types += later.types
    for field in _FIELDS:
        if getattr(first, field) in (None, ""):
            setattr(first, field, getattr(later, field))


def _placed(source: Any, lang: str) -> Iterator[Placed]:
    for kind, place, part in parts_of(source, TABLE_FORMATS, "entities"):
        if kind == "table":
            yield from _from_table(part, place)
        elif kind == "rdf":
            yield from ((place, _tidied(entity)) for entity in rdf_entities(part, lang))
        elif is_wikidata(part):
            yield from ((place, _tidied(entity)) for entity in item_entities(part, lang, place))
        else:
            yield place, _from_record(part, place)


@lru_cache(maxsize=256)
def _columns(names: tuple[Any, ...]) -> dict[str, int]:
    """The position of each field among the names. A field's own name wins over a synonym."""
    keys = [column_key(str(name)) for name in names]
    columns = {_SYNONYMS[key]: index for index, key in enumerate(keys) if key in _SYNONYMS}
    columns |= {key: keys.index(key) for key in keys if key in _FIELDS}
    if twice := [field for field in columns if keys.count(field) > 1]:
        raise KgembError(f'"{twice[0]}" is given twice. Rename or remove one.')
    if "id" not in columns:
        found = ", ".join(f'"{name}"'[:40] for name in names[:10])
        raise KgembError(
            f'found no "id" among {found}. Give that name to the column that tells entities apart.'
        )
    return columns


def _columns_at(place: str, names: Iterable[Any]) -> dict[str, int]:
    try:
        return _columns(tuple(names))
    except KgembError as error:
        raise KgembError(f"{place}: {error}") from error


def _from_table(source: Any, name: str) -> Iterator[Placed]:
    scan = scan_table(source, _FIELD_SET.union(_SYNONYMS))
    _, header = scan.first_row()
    columns = _columns_at(name, header)
    cells: dict[str, list[str]] = {field: [] for field in columns}  # Other columns are not kept.
    places = []
    for number, row in scan.body(header):
        places.append(scan.place(number))
        for field, index in columns.items():
            cells[field].append(row[index])
    if places and _is_total({field: column[-1] for field, column in cells.items()}):
        cells = {field: column[:-1] for field, column in cells.items()}
        warn(f"{places.pop()}: left out a last row of totals.")
    if "name" not in columns and (names := [x for x in header if column_key(x).endswith(_NAME_ENDINGS)]):
        warn(f'{name}: no column is called "name", so the ids serve as names. Rename "{names[0]}" to use it.')
    values: dict[str, list[Any]] = dict(cells)
    for field, column in cells.items():
        if field in _LISTS:
            values[field] = parse_lists(column, field, places)
        elif field in _RANGES:
            named = list(map(_named, places, cells["id"]))
            values[field] = parse_numbers(column, field, named, scan.delimiter)
    for place, *fields in zip(places, *values.values(), strict=True):
        yield place, _tidied(Entity(**dict(zip(values, fields, strict=True))))


def _is_total(row: Mapping[str, str]) -> bool:
    texts = [cell for field, cell in row.items() if field not in _RANGES and cell]
    return len(texts) == 1 and len(row) > 1 and column_key(texts[0]) in _TOTALS


def _from_record(record: Any, place: str) -> Entity:
    if isinstance(record, Entity):
        record = msgspec.structs.asdict(record)
    elif isinstance(record, tuple) and len(record) <= len(_FIELDS):
        record = dict(zip(getattr(record, "_fields", _FIELDS), record, strict=False))
    if not isinstance(record, Mapping):
        raise KgembError(f'{place}: an entity is an object with an "id", not {type(record).__name__}.')
    if record.keys() <= _FIELD_SET:
        try:  # Most records are already as they should be, and this is several times faster.
            entity = msgspec.convert(record, Entity)
        except msgspec.ValidationError:
            pass
        else:
            return _tidied(entity)
    return _tidied(_from_loose_record(record, place))


def _tidied(entity: Entity) -> Entity:
    entity.name = (entity.name and clean_text(entity.name)) or None
    entity.description = clean_text(entity.description)
    entity.aliases = clean_list(entity.aliases)
    entity.types = clean_list(entity.types)
    return entity


def _from_loose_record(record: Mapping[str, Any], place: str) -> Entity:
    given = list(record.values())
    values: dict[str, Any] = {"id": ""}
    columns = _columns_at(place, record)
    for field, index in columns.items():
        value = given[index]
        is_list = isinstance(value, list | tuple)
        if isinstance(value, dict) or (
            is_list and (field not in _LISTS or {dict, list} & set(map(type, value)))
        ):
            raise KgembError(
                f'{place}: "{field}" must be {"a list of texts" if field in _LISTS else "one value"}.'
            )
        if is_list:
            values[field] = [as_text(item) for item in value]
        elif field in _RANGES and type(value) in (int, float) and abs(value) < 1e308:
            values[field] = float(value)
        elif not (text := as_text(value) if field == "id" else as_text(value).strip()):
            continue
        elif field in _LISTS:  # One text is one item, even with a comma.
            values[field] = parse_lists([text if text[0] == "[" else text + "|"], field, [place])[0]
        elif field in _RANGES:
            values[field] = parse_numbers(
                [text], field, [_named(place, as_text(given[columns["id"]]))], None
            )[0]
        else:
            values[field] = text
    return Entity(**values)
