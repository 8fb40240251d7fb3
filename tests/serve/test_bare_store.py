import pytest
from fastapi.testclient import TestClient

import kgemb
from kgemb.serve.app import create_app


@pytest.mark.parametrize("tables", [{"entities": [{"id": "Alpha"}]}, {"relations": [("Alpha", "Beta")]}])
def test_a_store_with_no_types_text_or_relations_answers_every_query(tmp_path, tables):
    kgemb.build(out=tmp_path / "store", **tables)
    client = TestClient(create_app(tmp_path / "store"), base_url="http://localhost")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if "get" in methods:
            assert client.get(path, params={"id": "Alpha"}).status_code == 200, path
    answer = client.post("/reconcile", data={"queries": '{"q": {"query": "Alpha"}}'}).json()
    assert answer["q"]["result"][0]["id"] == "Alpha"
