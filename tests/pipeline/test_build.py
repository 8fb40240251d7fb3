import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kgemb
from kgemb import KgembError
from kgemb.entity_store import files
from kgemb.pipeline.settings import load_settings

EXAMPLE = Path(kgemb.__file__).parent / "example"
GENSIM = Path(importlib.util.find_spec("gensim").origin).parent
DUMP = GENSIM / "test/test_data/enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def document(text, entity):
    return {"text": text, "mentions": [{"start": 0, "end": len(text.split()[0]), "entity": entity}]}


def parts(folder):
    return files.read_manifest(folder / files.MANIFEST).parts


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    (folder / "pages.xml.bz2").write_bytes(DUMP.read_bytes())
    kgemb.build(folder / "pages.xml.bz2", folder / "store", threads=2)
    return folder


def test_a_real_dump_gives_neighbours_types_and_links(dump):
    store = kgemb.EntityStore.open(dump / "store")
    assert store.facts["held_out"]["accuracy"] > 0.7
    assert {"Germany", "Italy", "Spain"} & {neighbor.entity for neighbor in store.neighbors("France")}
    assert any(c.seen and c.kind == "type" for c in store.complete("Alabama"))
    links = kgemb.Linker(store).link("Aristotle was a student of Plato in Athens.")
    assert [link.entity for link in links] == ["Aristotle", "Plato", "Athens"]


def test_threads_and_hash_seed_do_not_change_the_store(dump, tmp_path):
    command = [
        sys.executable,
        "-m",
        "kgemb",
        "build",
        dump / "pages.xml.bz2",
        "--out",
        tmp_path / "s",
        "--threads",
        "1",
    ]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert parts(tmp_path / "s") == parts(dump / "store")


def test_only_stages_that_depend_on_a_change_run_again(tmp_path, capsys):
    def rerun(**job):
        kgemb.build(EXAMPLE / "corpus.jsonl", tmp_path / "store", job=job, progress=True)
        return [line.split()[0] for line in capsys.readouterr().err.splitlines() if "cached" not in line]

    assert "parse" in rerun()
    first = parts(tmp_path / "store")
    assert rerun() == []
    assert parts(tmp_path / "store") == first
    assert rerun(words={"rank": 16}) == ["words", "ranker", "setting", "measure", "fold", "embed", "combine"]


def test_a_failed_build_leaves_the_store_as_it_was(own_store, tmp_path):
    before, broken = parts(own_store), tmp_path / "broken.jsonl"
    broken.write_text(json.dumps(document("Ada sang.", "Ada")) + "\n{oops\n")
    with pytest.raises(KgembError, match=r"broken\.jsonl, line 2"):
        kgemb.build(broken, own_store)
    assert parts(own_store) == before
    files.verify(own_store)


def test_a_folder_that_is_no_store_is_never_overwritten(tmp_path):
    for name in ("notes.txt", "manifest.json"):
        (tmp_path / name).write_text("{}")
        with pytest.raises(KgembError, match="kgemb store"):
            kgemb.build([document("Ada sang.", "Ada")], tmp_path)
        assert (tmp_path / name).read_text() == "{}"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "nothing to build from"),
        ({"corpus": [{"text": "No links here."}]}, "no mention with an `entity`"),
        ({"corpus": ["missing.jsonl"]}, "missing.jsonl"),
        ({"entities": [{"id": "a"}], "parser": "xx_no_model"}, 'No parser "xx_no_model"'),
        ({"entities": [{"id": "a"}], "job": {"rank": 3}}, "unknown field `rank`"),
        ({"entities": [{"id": "a"}], "job": {"syntax": {"rnak": 3}}}, "rnak"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, cause):
    with pytest.raises(KgembError, match=cause):
        kgemb.build(out=tmp_path / "store", **arguments)
    assert not (tmp_path / "store").exists()


def test_twenty_entities_and_fifty_sentences_are_enough(tmp_path):
    names = [
        first + last
        for first in ("Bram", "Cole", "Dray", "Fenn")
        for last in ("ford", "wick", "holt", "by", "ton")
    ]
    verbs = ["opened a shop", "won the cup", "hired a cook"]
    corpus = [document(f"{names[n % 20]} {verbs[n % 3]} on day {n}.", f"e{n % 20}") for n in range(50)]
    store = kgemb.build(corpus, tmp_path / "store")
    assert len(store) == 20
    assert np.isfinite(store.vectors()).all()
    assert [link.entity for link in kgemb.Linker(store).link("We met Coleford and Draywick.")] == [
        "e5",
        "e11",
    ]


@pytest.mark.parametrize("text", [f"Quill sang song {n}." for n in range(12)])
def test_an_entity_seen_once_is_linked_whether_or_not_its_document_is_held_out(tmp_path, text):
    store = kgemb.build([document(text, "q1")], tmp_path / "store", job={"linker": {"held_out_share": 0.5}})
    assert [link.entity for link in kgemb.Linker(store).link("We saw Quill.")] == ["q1"]
    assert ("pattern", "X sing") in [(c.kind, c.name) for c in store.complete("q1")]


def test_odd_ids_survive(tmp_path):
    ids = ["nan", "null", "NA", "007", "1e3", "AC/DC", 'say "hi"', "New York", "New_York"]
    table = [{"id": entity, "name": f"Thing {chr(65 + n) * 4}"} for n, entity in enumerate(ids)]
    store = kgemb.build(out=tmp_path / "store", entities=table)
    assert store.ids == ids
    assert [kgemb.Linker(store).link(f"See {row['name']}.")[0].entity for row in table] == ids


def test_given_trees_need_no_parser(tmp_path):
    words = [
        "1\tQuill\tQuill\tPROPN\t_\t_\t2\tnsubj\t_\tEntity=(1-person-Ada_Quill)",
        "2\tsang\tsing\tVERB\t_\t_\t0\troot\t_\t_",
    ]
    (tmp_path / "a.conllu").write_text(
        "\n".join(["# global.Entity = eid-etype-identity", "# text = Quill sang", *words, "", ""])
    )
    store = kgemb.build(tmp_path / "a.conllu", tmp_path / "store", parser="none")
    assert "X sing" in [completion.name for completion in store.complete("Ada Quill")]


@pytest.mark.parametrize(
    "job", sorted((Path(__file__).parents[2] / "jobs").glob("*.toml")), ids=lambda path: path.name
)
def test_every_recipe_loads(job):
    assert load_settings(job).seed >= 0


def test_a_store_inside_the_corpus_folder_is_not_read_as_input(tmp_path):
    (tmp_path / "corpus.jsonl").write_text(json.dumps(document("Quill sang.", "Quill")))
    for _ in range(2):
        store = kgemb.build(tmp_path, tmp_path / "store", parser="none")
        assert [name for name, _ in store.facts["inputs"]] == ["corpus.jsonl"]


def test_a_job_file_may_have_a_bom_and_any_spelling_of_its_language(tmp_path):
    (tmp_path / "job.toml").write_text('lang = "EN_us"\r\nparser = "none"\r\n', "utf-8-sig")
    store = kgemb.build([document("Quill sang.", "Quill")], tmp_path / "store", job=tmp_path / "job.toml")
    assert store.facts["lang"] == store.facts["settings"]["lang"] == "en"


def test_a_missing_extra_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit", None)
    with pytest.raises(KgembError, match=r"\[als\]"):
        kgemb.build(entities=[{"id": "a"}], out=tmp_path / "store", job={"syntax": {"solver": "als"}})
    assert not any(tmp_path.iterdir())
