"""What every format owes its users: ids come back as written, and a fault names its entity."""

import csv
import json

import openpyxl
import pandas
import polars
import pytest

from kgemb.corpus import Entity, Triple, read_documents, read_entities, read_relations
from kgemb.errors import KgembError

IDS = ["nan", "null", "NA", "007", "1e3", "AC/DC", '"Weird Al" Yankovic', "a,b;c", "Zürich", "Zu\u0308rich"]
FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl", "json", "pandas", "polars", "records"]


@pytest.fixture(params=FORMATS)
def saved(request, tmp_path):
    """Records in one of the formats."""
    kind, path = request.param, tmp_path / f"table.{request.param}"

    def save(records):
        rows = [list(records[0]), *(list(record.values()) for record in records)]
        if kind in ("csv", "tsv"):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(rows)
        elif kind == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        elif kind == "parquet":
            polars.DataFrame(records).write_parquet(path)
        elif kind in ("json", "jsonl"):
            path.write_text(json.dumps(records) if kind == "json" else "\n".join(map(json.dumps, records)))
        else:
            return {"pandas": pandas.DataFrame, "polars": polars.DataFrame, "records": list}[kind](records)
        return path

    return save


def test_entity_ids_come_back_as_written(saved):
    assert [entity.id for entity in read_entities(saved([{"id": x, "name": "n"} for x in IDS]))] == IDS


def test_ids_in_facts_come_back_as_written(saved):
    facts = saved([{"head": x, "relation": x, "tail": x} for x in IDS])
    assert list(read_relations(facts)) == [Triple(x, x, x) for x in IDS]


def test_labels_come_back_as_written(write, tmp_path):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    doc = Doc(Vocab(), words=["w"] * len(IDS))
    doc.ents = [Span(doc, n, n + 1, "X", kb_id=x) for n, x in enumerate(IDS)]
    DocBin(docs=[doc]).to_disk(tmp_path / "d.spacy")
    line = json.dumps({"text": "w", "mentions": [{"start": 0, "end": 1, "entity": x} for x in IDS]})
    for document in read_documents([tmp_path / "d.spacy", write("d.jsonl", line)]):
        assert [mention.entity for mention in document.mentions] == IDS


@pytest.mark.parametrize(("lat", "lon", "field"), [(91.5, 10.5, "lat"), (10.5, -181.5, "lon")])
def test_coordinates_out_of_range_name_the_entity(saved, lat, lon, field):
    records = [{"id": "oslo", "lat": 59.9, "lon": 10.7}, {"id": "atlantis", "lat": lat, "lon": lon}]
    with pytest.raises(KgembError, match=f'"atlantis": the {field} is'):
        list(read_entities(saved(records)))


def test_so_do_those_in_linked_data(write):
    point = {"latitude": 95, "longitude": 0, "globe": "http://www.wikidata.org/entity/Q2"}
    item = {"type": "item", "id": "Q7", "claims": {"P625": [{"mainsnak": {"datavalue": {"value": point}}}]}}
    for source, entity in (
        (write("items.json", json.dumps(item)), "Q7"),
        (
            write("facts.nt", '<urn:atlantis> <http://www.w3.org/2003/01/geo/wgs84_pos#lat> "95" .'),
            "urn:atlantis",
        ),
        ([Entity("atlantis", lat=95.0)], "atlantis"),
    ):
        with pytest.raises(KgembError, match=f'"{entity}": the lat is 95'):
            list(read_entities(source))


def test_names_in_linked_data_are_composed(write):
    item = {"type": "item", "id": "Q72", "labels": {"en": {"value": "Zu\u0308rich"}}}
    label = '<urn:zurich> <http://www.w3.org/2000/01/rdf-schema#label> "Zu\u0308rich"@en .'
    paths = [write("items.json", json.dumps(item)), write("facts.nt", label)]
    assert [entity.name for entity in read_entities(paths)] == ["Zürich"] * 2
