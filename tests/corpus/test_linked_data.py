import json

import pytest

from kgemb.corpus import Entity, Triple, read_entities, read_relations
from kgemb.errors import KgembError, KgembWarning


def statement(value, rank="normal"):
    return {"rank": rank, "mainsnak": {"datavalue": {"value": value}}}


ITEM = {
    "type": "item",
    "id": "Q90",
    "labels": {"en": {"value": "Paris"}, "it": {"value": "Parigi"}},
    "aliases": {"en": [{"value": "City of Light"}]},
    "descriptions": [],
    "sitelinks": {"enwiki": {}, "itwiki": {}},
    "claims": {
        "P31": [
            statement({"entity-type": "item", "numeric-id": 515}),
            statement({"entity-type": "item", "id": "Q1"}, "deprecated"),
        ],
        "P17": [statement({"entity-type": "item", "id": "Q142"}), {"mainsnak": {"snaktype": "novalue"}}],
        "P281": [statement("75001")],
        "P625": [
            statement({"latitude": 48.9, "longitude": 2.4, "globe": "http://www.wikidata.org/entity/Q2"})
        ],
    },
}
TRIPLES = r"""<http://x.test/Paris> <http://www.w3.org/2000/01/rdf-schema#label> "Parigi"@it .
<http://x.test/Paris> <http://www.w3.org/2000/01/rdf-schema#label> "Paris \"\u00E9\""@en-GB .
<http://x.test/Paris> <http://www.w3.org/2004/02/skos/core#altLabel> "City of Light" .
<http://x.test/Paris> <http://www.w3.org/2003/01/geo/wgs84_pos#lat> "48.9" .
<http://x.test/Le_Mans> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://x.test/City> .
"""


def test_a_wikidata_dump_gives_entities_and_facts(write):
    other = {"type": "property", "id": "P31", "claims": {}}
    path = write("w.json", f"[\n{json.dumps(ITEM)},\n{json.dumps(other)}\n]\n")
    assert list(read_entities(path)) == [
        Entity("Q90", "Paris", ["City of Light"], ["Q515"], "", 2, 48.9, 2.4)
    ]
    assert next(read_entities(path, lang="it")).name == "Parigi"
    assert list(read_relations(path)) == [Triple("Q90", "P31", "Q515"), Triple("Q90", "P17", "Q142")]


@pytest.mark.parametrize("read", [read_entities, read_relations])
def test_a_malformed_item_is_refused(write, read):
    with pytest.raises(KgembError, match="line 1: not laid out as a Wikidata item"):
        list(read(write("w.json", json.dumps({**ITEM, "claims": {"P31": [5]}}))))


@pytest.mark.parametrize("name", ["g.nt", "g.ttl"])
def test_rdf_gives_entities_and_facts(write, name):
    path = write(name, "\ufeff" + TRIPLES)
    assert list(read_entities(path)) == [
        Entity("http://x.test/Paris", 'Paris "é"', ["City of Light"], lat=48.9),
        Entity("http://x.test/Le_Mans", "Le Mans", types=["http://x.test/City"]),
    ]
    assert [(fact.head, fact.tail) for fact in read_relations(path)] == [
        ("http://x.test/Le_Mans", "http://x.test/City")
    ]


def test_blank_nodes_and_broken_statements_are_reported(write):
    with pytest.warns(KgembWarning, match="blank node"):
        assert not list(read_relations(write("g.nt", "_:a <http://x.test/p> <http://x.test/b> .")))
    with pytest.raises(KgembError, match=r"g\.nt, line 6: broken RDF"):
        list(read_relations(write("g.nt", TRIPLES + "a b c .\n")))
