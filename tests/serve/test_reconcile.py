import json
from urllib.parse import quote

import pytest

from kgemb.serve.messages import MAX_BATCH


def post(server, queries):
    return server.post("/reconcile", data={"queries": json.dumps(queries)})


def candidates(server, **query):
    return post(server, {"q0": query}).json()["q0"]["result"]


def test_a_client_given_only_the_address_can_follow_the_manifest(private):
    manifest = private.ask("/reconcile", token="sesame")
    assert manifest["versions"] == ["0.2"]
    assert {"name", "identifierSpace", "schemaSpace"} < set(manifest)
    assert {"id": "city", "name": "city"} in manifest["defaultTypes"]
    assert "{{id}}" in manifest["view"]["url"]
    for kind, prefix, expected in [
        ("entity", "jak", "Jakarta"),
        ("type", "airp", "airport"),
        ("property", "bas", "based in"),
    ]:
        service = manifest["suggest"][kind]
        assert (
            private.ask(service["service_url"] + service["service_path"], prefix=prefix)["result"][0]["id"]
            == expected
        )
    assert (
        "Casco Bay"
        in private.get(manifest["preview"]["url"].replace("{{id}}", quote("Portland, Maine"))).text
    )


def test_without_the_token_the_manifest_tells_nothing_of_the_store(private):
    manifest = private.ask("/reconcile")
    assert (manifest["name"], manifest["defaultTypes"]) == ("kgemb", [])
    assert manifest["authentication"] == {"type": "apiKey", "name": "token", "in": "query"}


def test_get_and_post_answer_each_query_under_its_key(server):
    queries = {"a": {"query": "Freddie Mercury", "limit": 1}, "b": {"query": "qqqq"}, "c": {"query": " "}}
    results = post(server, queries).json()
    assert results == server.ask("/reconcile", queries=json.dumps(queries))
    [best] = results["a"]["result"]
    assert (best["id"], best["match"]) == ("Freddie Mercury", True)
    assert best["score"] > 90 and best["type"] and best["features"]
    assert results["b"] == results["c"] == {"result": []}


def test_a_doubtful_name_lists_its_namesakes_and_matches_none(server):
    found = candidates(server, query="Portland")
    assert {"Portland, Oregon", "Portland, Maine"} < {c["id"] for c in found}
    assert not any(c["match"] for c in found)
    assert [c["score"] for c in found] == sorted((c["score"] for c in found), reverse=True)


@pytest.mark.parametrize("value", ["Maine", ["lobster", 66000, True], {"id": "Maine", "name": "ME"}])
def test_properties_are_context(server, value):
    assert (
        candidates(server, query="Portland", properties=[{"pid": "x", "v": value}])[0]["id"]
        == "Portland, Maine"
    )


def test_types_restrict(server):
    def ids(types, strict="should"):
        return {c["id"] for c in candidates(server, query="Portland", type=types, type_strict=strict)}

    assert ids("city") == {"Portland, Oregon", "Portland, Maine"}
    assert ids(["city", "soccer club"]) == ids("city") | {"Portland Timbers"}
    assert ids(["sports team", "soccer club"], "all") == {"Portland Timbers"}
    assert ids(["city", "soccer club"], "all") == ids("unicorn") == set()


def test_an_id_finds_its_entity(server, awkward_id):
    assert candidates(server, query=awkward_id)[0]["id"] == awkward_id


def test_the_cursor_pages_through_suggestions(server):
    first, later = (server.ask("/reconcile/suggest/entity", prefix="", cursor=n)["result"] for n in (0, 4))
    assert first[4:] == later[:6]


@pytest.mark.parametrize(
    ("queries", "status"),
    [
        ({str(n): {"query": "a"} for n in range(MAX_BATCH + 1)}, 413),
        ({"q": {"query": "a", "limit": 101}}, 422),
        ({"q": {"query": "a", "type": list("abcdefghijk")}}, 422),
        ({"q": {"query": "a", "properties": [{"pid": "p", "v": ["b"] * 51}]}}, 422),
        ({"q": {"query": "\ud800"}}, 422),
        (["Portland"], 422),
    ],
)
def test_bad_batches_are_refused(server, queries, status):
    assert post(server, queries).status_code == status
