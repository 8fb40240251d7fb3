"""N-Triples and Turtle files, as entities and as facts. Ids are whole IRIs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kgemb.corpus.files import format_of, open_bytes
from kgemb.corpus.problems import Tally
from kgemb.corpus.records import Entity, Triple
from kgemb.errors import KgembError

RDF_FORMATS = (".nt", ".ttl")
# By the last part of the predicate, which RDFS, SKOS, FOAF, schema.org, WGS84 and DBpedia mostly share.
_FIELDS = {
    **dict.fromkeys(("label", "prefLabel", "name"), "name"),
    **dict.fromkeys(("altLabel", "alternateName"), "alias"),
    **dict.fromkeys(("description", "comment", "abstract", "definition"), "description"),
    **dict.fromkeys(("lat", "latitude"), "lat"),
    **dict.fromkeys(("long", "longitude"), "lon"),
}
_TYPE_PREDICATES = ("type", "P31")


def rdf_entities(path: Path, lang: str) -> Iterator[Entity]:
    """Each subject, with its types and those of its texts that are in `lang` or in no language."""
    from pyoxigraph import NamedNode

    entities: dict[str, Entity] = {}
    for subject, predicate, value in _statements(path):
        entity = entities.setdefault(subject, Entity(subject))
        if isinstance(value, NamedNode):
            if _last_part(predicate) in _TYPE_PREDICATES:
                entity.types.append(value.value)
        elif (value.language or lang).partition("-")[0] in (lang.partition("-")[0], "mul"):
            _set_field(entity, _FIELDS.get(_last_part(predicate)), value.value.strip(), path)
    for entity in entities.values():
        entity.name = entity.name or unquote(_last_part(entity.id)).replace("_", " ") or None
        entity.types = list(dict.fromkeys(entity.types))
        entity.aliases = [alias for alias in dict.fromkeys(entity.aliases) if alias != entity.name]
        yield entity


def rdf_facts(path: Path) -> Iterator[Triple]:
    """The statements whose object is a resource."""
    from pyoxigraph import NamedNode

    for subject, predicate, value in _statements(path):
        if isinstance(value, NamedNode):
            yield Triple(subject, predicate, value.value)


def _last_part(iri: str) -> str:
    return iri[max(iri.rfind("/"), iri.rfind("#")) + 1 :]


def _set_field(entity: Entity, field: str | None, text: str, path: Path) -> None:
    if not (field and text):
        return
    if field == "alias" or (field == "name" and entity.name):
        entity.aliases.append(text)
    elif getattr(entity, field) in (None, ""):
        try:
            setattr(entity, field, float(text) if field in ("lat", "lon") else text)
        except ValueError as error:
            raise KgembError(
                f'{path}: the {field} of <{entity.id}> is "{text[:60]}", not a number.'
            ) from error


def _statements(path: Path) -> Iterator[tuple[str, str, Any]]:
    from pyoxigraph import Literal, NamedNode, RdfFormat, parse

    unnamed = Tally("left out a statement about a blank node, which has no id.")
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(b"\xef\xbb\xbf"):  # The parser takes a byte-order mark for text.
            stream.read(3)
        try:
            for quad in parse(stream, RdfFormat.from_extension(format_of(path)[1:]), lenient=True):
                if isinstance(quad.subject, NamedNode) and isinstance(quad.object, NamedNode | Literal):
                    yield quad.subject.value, quad.predicate.value, quad.object
                else:
                    unnamed.add(str(path))
        except SyntaxError as error:
            raise KgembError(f"{path}, line {error.lineno}: broken RDF: {error.msg}") from error
    unnamed.report()
