"""The items of a Wikidata JSON dump, as entities and as facts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kgemb.corpus.records import Entity, Triple
from kgemb.errors import KgembError

_INSTANCE_OF, _COORDINATES, _EARTH = "P31", "P625", "/Q2"


def is_wikidata(record: Any) -> bool:
    if not isinstance(record, dict) or record.get("type") not in ("item", "property"):
        return False
    return "claims" in record or isinstance(record.get("labels"), dict)  # Trimmed dumps have no claims.


def item_entities(item: dict[str, Any], lang: str, place: str) -> Iterator[Entity]:
    """The entity, unless this is a property. Its popularity is the number of wikis with a page on it."""
    if item["type"] != "item":
        return
    with _explained(place):
        languages = (lang, "mul")  # "mul" holds the names that are alike in all languages.
        terms = [term for code in languages if (term := _part(item, "labels").get(code))]
        terms += [term for code in languages for term in _part(item, "aliases").get(code, [])]
        names = list(dict.fromkeys(_text(term["value"]) for term in terms))
        points = (point for point in _values(item, _COORDINATES) if point["globe"].endswith(_EARTH))
        point = next(points, None)
        yield Entity(
            _text(item["id"]),
            name=names[0] if names else None,
            aliases=names[1:],
            types=list(_targets(item, _INSTANCE_OF)),
            description=_text(_part(item, "descriptions").get(lang, {}).get("value", "")),
            popularity=float(len(_part(item, "sitelinks"))),
            lat=float(point["latitude"]) if point else None,
            lon=float(point["longitude"]) if point else None,
        )


def item_facts(item: dict[str, Any], place: str) -> Iterator[Triple]:
    """The statements whose value is another item."""
    with _explained(place):
        for relation in _part(item, "claims") if item["type"] == "item" else ():
            yield from (Triple(_text(item["id"]), relation, tail) for tail in _targets(item, relation))


def item_languages(item: dict[str, Any], place: str) -> list[str]:
    """Those in which it has a label."""
    with _explained(place):
        return list(_part(item, "labels").keys())


def item_page(item: dict[str, Any], lang: str, place: str) -> str | None:
    """The title of its page in that language's Wikipedia."""
    with _explained(place):
        link = _part(item, "sitelinks").get(f"{lang}wiki")
        return _text(link["title"]) if link else None


@contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise KgembError(f"{place}: not laid out as a Wikidata item is ({error!r}).") from error


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"found {type(value).__name__} where a text is due")
    return value


def _part(item: dict[str, Any], key: str) -> dict[str, Any]:
    return item.get(key) or {}  # Some dumps write an empty map as [].


def _values(item: dict[str, Any], relation: str) -> Iterator[Any]:
    for statement in _part(item, "claims").get(relation, []):
        if statement.get("rank") != "deprecated" and "datavalue" in statement["mainsnak"]:
            yield statement["mainsnak"]["datavalue"]["value"]


def _targets(item: dict[str, Any], relation: str) -> dict[str, None]:
    values = (value for value in _values(item, relation) if isinstance(value, dict))
    items = (value for value in values if value.get("entity-type") == "item")
    return dict.fromkeys(_text(value.get("id") or f"Q{value['numeric-id']}") for value in items)
