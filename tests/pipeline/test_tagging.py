import json
import random
import shutil
import sys
from pathlib import Path

import pytest
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

import kgemb
from kgemb import KgembError
from kgemb.cli import app
from kgemb.corpus import Document
from kgemb.linker.tagging.inputs import read_inputs
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.text import Text
from kgemb.pipeline import tagger_training

JOB = Path(__file__).parents[2] / "jobs" / "transfer-tagger.toml"
EXAMPLE = Path(kgemb.__file__).parent / "example"
# Names are made up, so only the words around one tell its class.
ENGLISH = ["the singer PER was glad .", "we sailed to LOC today .", "the singer PER sailed to LOC ."]
SPANISH = [
    "la cantante PER estaba feliz .",
    "ayer navegamos hacia LOC .",
    "la cantante PER navega hacia LOC .",
]
TEXT = "😀 the singer Quorva Plim sailed to Zandor."
FOUND = [("Quorva Plim", "PER"), ("Zandor", "LOC")]


def write_bio(path, frames, count=90, seed=0):
    chance, lines = random.Random(seed), []
    for _ in range(count):
        for word in chance.choice(frames).split():
            if not word.isupper():
                lines.append(f"{word} O")
                continue
            for prefix in "BI"[: 2 if word == "PER" else 1]:
                name = "".join(chance.choices("abcdefghilmnoprstuvz", k=chance.randint(4, 7)))
                lines.append(f"{name.title()} {prefix}-{word}")
        lines.append("")
    path.write_text("\n".join(lines))
    return path


def found(store, text=TEXT, **options):
    links = kgemb.Linker(store, **options).link(text)
    assert all(text[link.start : link.end] == link.text for link in links)
    return [(link.text, link.type) for link in links]


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files_of(store):
    return json.loads((store / "manifest.json").read_text())["parts"]


@pytest.fixture
def english(tmp_path):
    return write_bio(tmp_path / "english.txt", ENGLISH)


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "safetensors.torch", None)
    monkeypatch.delitem(sys.modules, "kgemb.linker.tagging.network", raising=False)


def test_a_crf_is_trained_used_scored_and_removed_without_torch(own_store, english, tmp_path, no_torch):
    before = files_of(own_store)
    assert "a tagger for LOC, PER\nF1 on held-out labels: 100.0%" in run("train-tagger", own_store, english)
    mentions = json.loads(run("link", own_store, "--text", TEXT, "--json"))["mentions"]
    assert [(m["text"], m["type"]) for m in mentions] == FOUND
    test = write_bio(tmp_path / "test.iob2", ENGLISH, 20, seed=1)
    test.write_text(test.read_text() + "\nnothing B-PER\n")
    metrics = json.loads(run("evaluate", own_store, test, "--json"))
    assert (metrics["classes"]["LOC"]["f1"], metrics["nerc"]["recall"]) == (1, 1 - 1 / metrics["mentions"])
    assert "NERC" in run("evaluate", own_store, test, "--report", tmp_path / "report.html")
    run("remove-tagger", own_store)
    assert files_of(own_store) == before
    with pytest.raises(KgembError, match=r"no tagger .* kgemb train-tagger"):
        kgemb.evaluate(own_store, test)
    with pytest.raises(KgembError, match=r"pip install .*neural"):
        kgemb.train_tagger(own_store, english, neural=True)


def test_a_tagger_survives_updates_and_loses_none_of_the_stores_names(own_store, english):
    kgemb.train_tagger(own_store, english)
    kgemb.add(own_store, entities=[{"id": "flux capacitor"}])
    kgemb.remove(own_store, "Seattle")
    kgemb.merge(own_store, "Denver", "Chicago")
    labelled = {"text": "Venus is a planet.", "mentions": [{"start": 0, "end": 5, "entity": "Venus"}]}
    kgemb.train(own_store, [labelled], own_store, threads=1)
    assert found(own_store, TEXT + " we sold a flux capacitor today.") == [*FOUND, ("flux capacitor", None)]
    given = {"text": TEXT, "mentions": [{"start": 13, "end": 19, "type": "LOC"}]}
    linked = kgemb.Linker(own_store).link_many(["", given, " ?", TEXT])
    assert [[link.type for link in links] for links in linked] == [[], [None], [], ["PER", "LOC"]]
    assert found(own_store, "") == []


def test_a_network_is_combined_with_the_crf_and_both_repeat(own_store, english, tmp_path):
    pytest.importorskip("torch")
    twin = Path(shutil.copytree(own_store, tmp_path / "twin"))
    for store in (own_store, twin):
        kgemb.train_tagger(store, english, neural=True)
    assert files_of(own_store) == files_of(twin)
    assert (found(own_store), found(own_store, "")) == (FOUND, [])
    metrics = kgemb.evaluate(own_store, write_bio(tmp_path / "test.bio", ENGLISH, 20, seed=1))
    assert {name: scores.f1 for name, scores in metrics.parts.items()} == {"crf": 1, "network": 1}
    kgemb.train_tagger(own_store, english)
    assert not any("network" in name for name in files_of(own_store))


def test_links_give_silver_labels(own_store):
    store = kgemb.train_tagger(own_store, EXAMPLE / "corpus.jsonl")
    assert ("Denver", "LOC") in found(store, "The flight from Chicago landed in Denver.")


def test_punctuation_at_the_edge_of_a_mention_and_text_without_spaces(own_store):
    def marked(text, name, kind):
        return {
            "text": text,
            "mentions": [{"start": text.index(name), "end": text.index(name) + len(name), "type": kind}],
        }

    documents = [marked(f"they sued {x}orp Inc. in the spring", f"{x}orp Inc.", "ORG") for x in "BCDFGHJKLM"]
    documents += [marked(f"我住在{x}山市里面。", f"{x}山市", "LOC") for x in "东南西北中大小高青白"]
    store = kgemb.train_tagger(own_store, documents)
    assert found(store, "they sued Zorp Inc. in the spring") == [("Zorp Inc.", "ORG")]
    assert found(store, "我住在黄山市里面。") == [("黄山市", "LOC")]


@pytest.fixture
def bilingual(own_store, tmp_path):
    (tmp_path / "words.tsv").write_text("cantante\tsinger\nfeliz\tglad\nhacia\tto\nnavega\tsailed\n")
    return kgemb.add_language(own_store, "es", dictionary=tmp_path / "words.tsv")


def test_transfer_reads_foreign_context_through_the_word_space(own_store, tmp_path):
    # The two foreign words are equally long, so only their translations tell them apart.
    (tmp_path / "words.tsv").write_text("urbezo\tcity\nglobus\tplanet\n")
    kgemb.add_language(own_store, "eo", dictionary=tmp_path / "words.tsv")
    store = kgemb.train_tagger(
        own_store, lang="eo", source=write_bio(tmp_path / "en.bio", ["city LOC", "planet SKY"])
    )
    assert list(store.facts["taggers"]) == ["eo"]
    assert found(store, "urbezo Zandor", lang="eo") == [("Zandor", "LOC")]
    assert found(store, "globus Zandor", lang="eo") == [("Zandor", "SKY")]


@pytest.mark.parametrize("own_pivot", [False, True])
def test_the_combiner_learns_which_weak_tagger_to_trust(bilingual, tmp_path, own_pivot):
    def careless(frames):
        return [frame.replace("LOC", "PER") for frame in frames]

    options = ["--pivot-silver", write_bio(tmp_path / "en-silver.bio", careless(ENGLISH))]
    if own_pivot:
        kgemb.add_language(bilingual, "ca")
        options += ["--pivot", write_bio(tmp_path / "ca.bio", ENGLISH, seed=2), "--pivot-lang", "ca"]
    silver, source = (
        write_bio(tmp_path / "es.bio", careless(SPANISH)),
        write_bio(tmp_path / "en.bio", ENGLISH, 300),
    )
    run("train-tagger", bilingual.path, silver, "--lang", "es", "--source", source, "--job", JOB, *options)
    metrics = kgemb.evaluate(bilingual.path, write_bio(tmp_path / "test.bio", SPANISH, 30, seed=1), lang="es")
    assert metrics.parts["trained"].f1 < 0.7 < 0.9 < metrics.nerc.f1


def test_mistakes_are_named_and_change_nothing(bilingual, english):
    before = files_of(bilingual.path)
    for options, message in [
        ({}, "nothing to train on"),
        ({"corpus": english, "lang": "fr"}, "kgemb add-language"),
        ({"source": english}, "Name that language with --lang"),
        ({"corpus": english, "source": english, "lang": "es"}, "as --pivot-silver"),
        ({"corpus": english, "pivot": english}, "Give both a corpus and --source"),
        ({"corpus": [{"text": "Plain text."}]}, "no mention is marked"),
        ({"corpus": [{"text": "Oz", "mentions": [{"start": 0, "end": 2, "entity": "?"}]}]}, "silver labels"),
        ({"corpus": [{"text": "Hola.", "lang": "es"}]}, 'is in "es", but is read for a tagger in "en"'),
        ({"corpus": english, "job": {"tagger": {"epoch": 1}}}, "unknown field `epoch`"),
    ]:
        with pytest.raises(KgembError, match=message):
            kgemb.train_tagger(bilingual, **options)
    assert files_of(bilingual.path) == before


def test_one_sentence_and_a_store_with_no_text_are_enough(tmp_path):
    store = kgemb.build(out=tmp_path / "store", entities=[{"id": "Oz"}, {"id": "Kansas"}], threads=1)
    (tmp_path / "one.bio").write_text("we O\nsaw O\nOz B-LOC\n")
    kgemb.train_tagger(store, tmp_path / "one.bio")
    assert found(store, "we saw Oz") == [("Oz", "LOC")]
    kgemb.add(store, EXAMPLE / "corpus.jsonl", threads=1)
    assert found(store, "we saw Oz") == [("Oz", "LOC")]


def test_a_document_with_only_nil_links_is_not_taken_as_fully_labelled(own_store):
    def linked(text, entity):
        return {"text": text, "mentions": [{"start": 0, "end": text.index(" "), "entity": entity}]}

    store = kgemb.train_tagger(own_store, [linked("Denver is high.", "Denver"), linked("Zorp is not.", None)])
    assert store.facts["taggers"]["en"]["classes"] == ["LOC"]


def test_the_labels_of_a_docbin_train_and_test_a_tagger(own_store, tmp_path):
    doc = Doc(Vocab(), words=["we", "saw", "Oz"], ents=["O", "O", "B-GPE"])
    DocBin(docs=[doc] * 5).to_disk(path := tmp_path / "labels.spacy")
    assert kgemb.evaluate(kgemb.train_tagger(own_store, path), path).classes["GPE"].f1 == 1


def test_a_document_does_not_change_what_a_tagger_sees_of_the_next(example_store):
    def first_codes(*texts):
        text = Text(kgemb.EntityStore.open(example_store), list(map(Document, texts)))
        return read_inputs(text, Symbols.of(text.documents, text.tokens)).codes[:2].tolist()

    assert first_codes("pre-") == first_codes("pre-", "war")


def test_too_many_labels_are_sampled_or_refused_by_the_limit(own_store, english, monkeypatch):
    with pytest.warns(kgemb.KgembWarning, match=r"from \d\d of the 90 labelled texts.*labelled_chars"):
        kgemb.train_tagger(own_store, english, job={"tagger": {"labelled_chars": 3000}})
    assert found(own_store) == FOUND
    monkeypatch.setattr(tagger_training, "_SYMBOL_BYTES", 1e9)
    with pytest.raises(KgembError, match=r"limit is 64\.00 GB"):
        run("train-tagger", own_store, english, "--memory", "64GB")
