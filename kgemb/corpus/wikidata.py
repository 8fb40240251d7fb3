"""The items of a Wikidata JSON dump, as entities and as facts."""

from collections.abc import Iterator
from typing import Any

from kgemb.corpus.records import Entity, Triple
from kgemb.errors import KgembError

_INSTANCE_OF, _COORDINATES, _EARTH = "P31", "P625", "/Q2"
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def is_wikidata(record: Any) -> bool:
    if not isinstance(record, dict) or record.get("type") not in ("item", "property"):
        return False
    return "claims" in record or isinstance(record.get("labels"), dict)  # Trimmed dumps have no claims.


def item_entities(item: dict[str, Any], lang: str, place: str) -> Iterator[Entity]:
    """The entity, unless this is a property. Its popularity is the number of wikis with a page on it."""
    if item["type"] != "item":
        return
    try:
        languages = (lang, "mul")  # "mul" holds the names that are alike in all languages.
        names = [term["value"] for code in languages if (term := _part(item, "labels").get(code))]
        names += [term["value"] for code in languages for term in _part(item, "aliases").get(code, [])]
        names = list(dict.fromkeys(names))
        points = (point for point in _values(item, _COORDINATES) if point["globe"].endswith(_EARTH))
        point = next(points, None)
        yield Entity(
            item["id"],
            name=names[0] if names else None,
            aliases=names[1:],
            types=list(_targets(item, _INSTANCE_OF)),
            description=_part(item, "descriptions").get(lang, {}).get("value", ""),
            popularity=float(len(_part(item, "sitelinks"))),
            lat=float(point["latitude"]) if point else None,
            lon=float(point["longitude"]) if point else None,
        )
    except _MALFORMED as error:
        raise KgembError(f"{place}: not laid out as a Wikidata item is ({error!r}).") from error


def item_facts(item: dict[str, Any], place: str) -> Iterator[Triple]:
    """The statements whose value is another item."""
    try:
        for relation in _part(item, "claims") if item["type"] == "item" else ():
            yield from (Triple(item["id"], relation, tail) for tail in _targets(item, relation))
    except _MALFORMED as error:
        raise KgembError(f"{place}: not laid out as a Wikidata item is ({error!r}).") from error


def _part(item: dict[str, Any], key: str) -> dict[str, Any]:
    return item.get(key) or {}  # Some dumps write an empty map as [].


def _values(item: dict[str, Any], relation: str) -> Iterator[Any]:
    for statement in _part(item, "claims").get(relation, []):
        if statement.get("rank") != "deprecated" and "datavalue" in statement["mainsnak"]:
            yield statement["mainsnak"]["datavalue"]["value"]


def _targets(item: dict[str, Any], relation: str) -> dict[str, None]:
    values = (value for value in _values(item, relation) if isinstance(value, dict))
    return {v.get("id") or f"Q{v['numeric-id']}": None for v in values if v.get("entity-type") == "item"}
