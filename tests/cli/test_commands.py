import json
import subprocess
import sys

import pytest


def run(*arguments, ok=True):
    result = subprocess.run(
        [sys.executable, "-m", "kgemb", *map(str, arguments)], capture_output=True, text=True
    )
    assert (result.returncode == 0) == ok, result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout if ok else result.stderr


def test_the_demo_shows_neighbours_an_inference_and_three_senses():
    output = run("demo")
    assert "inferred" in output
    for entity in ("Seattle Sounders FC", "Seattle ", "Seattle-Tacoma International Airport"):
        assert f"->  {entity}" in output


def test_queries_print_json(example_store):
    assert json.loads(run("info", example_store, "--json", "--verify"))["entities"] == 76
    assert [
        list(row) for row in json.loads(run("neighbors", example_store, "Seattle", "-k", 2, "--json"))
    ] == [["entity", "score"]] * 2
    assert json.loads(run("complete", example_store, "Seattle", "--json"))[0]["name"] == "city"


def test_link_writes_documents_in_order_that_can_be_read_again(example_store, tmp_path):
    source, again = tmp_path / "in.jsonl", tmp_path / "again.jsonl"
    source.write_text(
        '{"id": "b", "text": "Seattle beat Portland."}\n{"id": "a", "text": "", "mentions": []}\n'
    )
    output = run("link", example_store, source, "--json", "--explain")
    first, second = map(json.loads, output.splitlines())
    assert (first["id"], first["mentions"][0]["entity"], second["mentions"]) == (
        "b",
        "Seattle Sounders FC",
        [],
    )
    again.write_text(output)
    assert run("link", example_store, again, "--json", "--explain") == output
    assert "100.0%" in run("evaluate", example_store, again)


def test_a_large_file_is_linked_in_order_by_workers(example_store, tmp_path):
    source = tmp_path / "in.jsonl"
    text = "Venus is a planet. " + "and so on " * 8000
    source.write_text("".join(json.dumps({"id": str(n), "text": text}) + "\n" for n in range(60)))
    documents = [
        json.loads(line) for line in run("link", example_store, source, "--json", "--threads", 2).splitlines()
    ]
    assert [(d["id"], d["mentions"][0]["entity"]) for d in documents] == [
        (str(n), "Venus") for n in range(60)
    ]


def test_add_merge_and_remove(own_store, tmp_path):
    (tmp_path / "new.csv").write_text("ID;Name\n007;Bond Street\n008;Baker Street\n")
    assert "78 entities" in run("add", own_store, "--entities", tmp_path / "new.csv")
    assert "007 (Bond Street)" in run("link", own_store, "--text", "Meet me in Bond Street.")
    assert "77 entities" in run("merge", own_store, "008", "007")
    assert "76 entities" in run("remove", own_store, "007")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["neighbors", "{store}", "Seatle"], 'Did you mean "Seattle"'),
        (["info", "{folder}"], "not a kgemb store"),
        (["link", "{store}", "{folder}/absent.jsonl"], "absent.jsonl"),
        (["build", "{folder}/bad.jsonl", "--out", "{folder}/out"], "bad.jsonl, line 1"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(example_store, tmp_path, arguments, cause):
    (tmp_path / "bad.jsonl").write_text('{"text": "Hi", "mentions": [{"start": 0, "end": 9}]}\n')
    assert cause in run(
        *(argument.format(store=example_store, folder=tmp_path) for argument in arguments), ok=False
    )
