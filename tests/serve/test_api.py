import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests

import kgemb
from kgemb.pipeline.tagging import remove_tagger
from kgemb.serve.messages import MAX_BATCH, MAX_BODY_BYTES, MAX_K, MAX_MENTIONS, MAX_TEXT_CHARS

MATCH = "Seattle beat Portland yesterday."
TOKEN = {"Authorization": "Bearer sesame"}


def spans(record):
    return [(m["start"], m["end"], m["entity"]) for m in record["mentions"]]


def test_concurrent_requests_each_get_what_the_library_gives(server):
    linker = kgemb.Linker(server.store)
    texts = [
        f"{'so ' * n}{text}" for n in range(12) for text in (MATCH, "The mayor of Seattle resigned.", "")
    ]
    with ThreadPoolExecutor(16) as pool:
        records = list(
            pool.map(lambda t: requests.post(f"{server.url}/link", json={"text": t}).json(), texts)
        )
    for record, text in zip(records, texts, strict=True):
        links = linker.link(text)
        assert spans(record) == [(link.start, link.end, link.entity) for link in links]
        assert [m["confidence"] for m in record["mentions"]] == pytest.approx(
            [link.confidence for link in links], abs=1e-3
        )


def test_offsets_count_code_points(server):
    text = f"🎉👩‍🚀 {MATCH}"
    mentions = server.post("/link", json={"text": text}).json()["mentions"]
    assert [text[m["start"] : m["end"]] for m in mentions] == ["Seattle", "Portland"]


def test_a_batch_keeps_its_order_spans_and_candidates(server):
    given = {
        "id": 7,
        "text": MATCH,
        "mentions": [{"start": 13, "end": 21, "candidates": ["Portland, Maine"]}],
    }
    batch = {"documents": [given, {"text": MATCH, "mentions": [], "parent": 7}]}
    first, second = server.post("/link/batch", json=batch).json()["documents"]
    assert (first["id"], second["mentions"]) == ("7", [])
    assert spans(first) in ([(13, 21, "Portland, Maine")], [(13, 21, None)])


def test_options_explain_and_restrict(server):
    def first(**options):
        return server.post("/link", params=options, json={"text": "Portland is on Casco Bay, Maine."}).json()[
            "mentions"
        ][0]

    ranking = first(explain=True, k=2)["ranking"]
    assert len(ranking) == 2
    assert sum(ranking[0]["explanation"]["signals"].values()) == pytest.approx(ranking[0]["score"], abs=1e-3)
    assert "ranking" not in first()
    assert all("Airport" in c["entity"] for c in first(type="airport", explain=True)["ranking"])
    assert first(min_confidence=1)["entity"] is None


def test_queries_give_what_the_library_gives(server):
    store = kgemb.EntityStore.open(server.store)
    found = server.ask("/neighbors", id="Seattle", k=3, space="graph")
    assert [n["entity"] for n in found] == [n.entity for n in store.neighbors("Seattle", 3, space="graph")]
    fact = server.ask("/complete", id="Portland Timbers", relation="based in")[0]
    assert (fact["entity"], fact["seen"]) == ("Portland, Oregon", True)
    assert server.ask("/info")["entities"] == len(store)


def test_a_map_of_three_keeps_their_distances(server):
    first, *others = server.ask("/map", id="Seattle", k=2)
    assert (first["entity"], len(others)) == ("Seattle", 2)
    for point in others:
        distance = np.hypot(point["x"] - first["x"], point["y"] - first["y"])
        assert distance == pytest.approx(np.sqrt(2 - 2 * point["score"]), abs=1e-3)


@pytest.mark.parametrize(
    ("typed", "entity"),
    [("freddi", "Freddie Mercury"), ("Seatle Sounders", "Seattle Sounders FC"), ("007", "007")],
)
def test_search(server, typed, entity):
    assert server.ask("/search", q=typed)[0]["id"] == entity


def test_ids_survive_the_address(server, awkward_id):
    assert server.ask("/entity", id=awkward_id)["id"] == awkward_id


def test_a_misspelt_id_gets_a_hint(server):
    response = server.get("/neighbors", params={"id": "Seatle"})
    assert response.status_code == 404
    assert '"Seattle"' in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/link", {"text": "a" * MAX_BODY_BYTES}, 413),
        ("/link", {"text": "a" * (MAX_TEXT_CHARS + 1)}, 422),
        ("/link", {"text": "a", "mentions": [{"start": 0, "end": 1}] * (MAX_MENTIONS + 1)}, 422),
        ("/link", {"text": "a" * 999, "mentions": [{"start": 0, "end": 999}]}, 422),
        ("/link", {"text": "a", "mentions": [{"start": 0, "end": 2}]}, 422),
        ("/link", {"text": "\ud800"}, 422),
        ("/link", {"text": float("nan")}, 422),
        ("/link", {"text": "a", "parent_text": "\ud800"}, 422),
        ("/link", {"text": "a", "parent_text": "b", "parent": "c"}, 422),
        ("/link?type=unicorn", {"text": "a"}, 422),
        (f"/link?k={MAX_K + 1}", {"text": "a"}, 422),
        ("/link/batch", {"documents": [{"text": "a"}] * (MAX_BATCH + 1)}, 422),
    ],
)
def test_a_bad_request_is_refused_briefly(server, path, body, status):
    response = server.post(path, data=json.dumps(body), headers={"Content-Type": "application/json"})
    assert (response.status_code, len(response.content) < 300) == (status, True)


def test_a_body_of_undeclared_length_is_limited_too(server):
    pieces = iter([b" " * 100_000] * 11)
    assert server.post("/link", data=pieces, headers={"Content-Type": "application/json"}).status_code == 413


def test_an_update_is_served_and_a_damaged_one_is_not(private):
    def status():
        return private.get("/entity?id=Tacoma", headers=TOKEN).status_code

    assert status() == 404
    kgemb.add(private.store, entities=[{"id": "Tacoma", "description": "A port city."}])
    document = {"text": "Tacoma", "mentions": [{"start": 0, "end": 6}]}
    assert spans(private.post("/link", json=document, headers=TOKEN).json()) == [(0, 6, "Tacoma")]
    manifest = private.store / "manifest.json"
    whole = manifest.read_bytes()
    manifest.write_bytes(whole[:50])
    assert status() == 200
    manifest.write_bytes(whole)
    kgemb.remove(private.store, "Tacoma")
    assert status() == 404


def test_a_reply_may_bring_its_parents_text(server):
    linker, reply = kgemb.Linker(server.store), {"text": "Portland", "mentions": [{"start": 0, "end": 8}]}
    articles = ["The Portland Timbers won.", "Portland, Maine lies on Casco Bay."] * 2
    batch = {"documents": [reply | {"parent_text": article} for article in articles]}
    records = server.post("/link/batch", json=batch).json()["documents"]
    expected = [linker.link(reply, parent=article)[0].entity for article in articles]
    assert [record["mentions"][0]["entity"] for record in records] == expected
    assert expected[0] != expected[1]
    assert server.post("/link", json=batch["documents"][0]).json().keys() == {"text", "mentions"}


def test_a_mention_has_the_class_that_a_tagger_gave_it(private):
    marked = {"text": "we saw Oz", "mentions": [{"start": 7, "end": 9, "type": "LOC"}]}
    kgemb.train_tagger(private.store, [marked] * 5)
    mentions = private.post("/link", json={"text": marked["text"]}, headers=TOKEN).json()["mentions"]
    remove_tagger(private.store)
    assert [(m["text"], m["type"]) for m in mentions] == [("Oz", "LOC")]
