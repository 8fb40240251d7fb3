import csv
import io
import json
import socket
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from typer.testing import CliRunner

import kgemb
from kgemb.cli import app

LINE = b'{"text": "Seattle beat Portland yesterday."}\n'
EXAMPLE = Path(kgemb.__file__).parent / "example"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_pipe_is_answered_line_by_line_and_may_be_closed_as_head_does(example_store):
    command = [sys.executable, "-m", "kgemb", "link", example_store, "--json"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as process:
        for _ in range(2):
            process.stdin.write(LINE)
            assert json.loads(process.stdout.readline())["mentions"][1]["entity"] == "Portland Timbers"
        process.stdout.close()
        process.stdin.write(LINE)  # The input stays open, as that of `tail -f` does.
        assert process.stderr.read() == b""
        assert process.wait() in (0, 1)


def test_a_csv_column_is_linked_and_formulas_are_disarmed(own_store, tmp_path):
    kgemb.add(own_store, entities=[{"id": "=1+1", "name": "Zorblax"}])
    table = tmp_path / "places.csv"
    table.write_text('place;state;@note\nPortland;Maine;-1.5\nZorblax;;"=HYPERLINK(""x"")"\n;Ohio;007\n')
    arguments = "link", own_store, table, "--column", "place", "--context", "state"
    header, *rows = csv.reader(io.StringIO(run(*arguments)))
    assert header == ["place", "state", "'@note", "place_entity", "place_entity_name", "place_confidence"]
    assert [row[2:5] for row in rows] == [
        ["-1.5", "Portland, Maine", "Portland, Maine"],
        ['\'=HYPERLINK("x")', "'=1+1", "Zorblax"],
        ["007", "", ""],
    ]
    exact = [json.loads(line)["place_entity"] for line in run(*arguments, "--json").splitlines()]
    assert exact == ["Portland, Maine", "=1+1", None]


@pytest.mark.parametrize("options", [["--column", "place"], ["--context", "state"], ["--find-mentions"]])
def test_table_options_need_a_table(example_store, options):
    with pytest.raises(kgemb.KgembError, match="--column"):
        run("link", example_store, *options)


def test_a_column_is_not_linked_locally_when_a_cluster_was_asked_for(example_store):
    with pytest.raises(kgemb.KgembError, match="--scheduler"):
        run("link", example_store, EXAMPLE / "entities.csv", "--column", "name", "--scheduler", "unused")


@pytest.mark.parametrize(("data", "shown"), [("corpus.jsonl", "Calibration plot"), ("relations.tsv", "mrr")])
def test_evaluate_writes_a_report(example_store, tmp_path, data, shown):
    assert json.loads(
        run("evaluate", example_store, EXAMPLE / data, "--json", "--report", tmp_path / "r.html")
    )
    assert shown in (tmp_path / "r.html").read_text("utf-8")


def test_export_and_import(own_store, tmp_path):
    out = tmp_path / "vectors.txt"
    assert run("export", own_store, "--format", "word2vec", "--out", out).splitlines() == [
        str(out),
        f"{out}.ids.json",
    ]
    assert "space mine" in run("import-space", own_store, "mine", out)
    assert run("neighbors", own_store, "Mars", "--space", "mine") == run("neighbors", own_store, "Mars")


def test_a_port_in_use_is_explained(example_store):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(kgemb.KgembError, match="another --port"),
    ):
        run("serve", example_store, "--port", taken.getsockname()[1])
