"""The distillation job, end to end, and Stanza's code path with models that are trained here."""

import json
import runpy
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from kgemb.errors import KgembError
from kgemb.features.parsers import load_parser
from kgemb.features.patterns import extract_patterns

JOB = Path(__file__).parents[2] / "jobs" / "distil_parser.py"
PEOPLE = ["John", "Mary", "Peter", "Susan", "David"]
VERBS = {"lived": "live", "worked": "work", "died": "die", "studied": "study"}
PLACES = ["Paris", "London", "Chicago", "Berlin", "Spain"]
FACTS = list(product(PEOPLE, VERBS, PLACES))
SENTENCES = [f"{person} {verb} in {place}." for person, verb, place in FACTS]


def run_job(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [str(JOB), *map(str, arguments)])
    runpy.run_path(str(JOB), run_name="__main__")


def patterns_of_names(parser, sentence):
    trees = parser.parse(["", sentence])
    patterns = extract_patterns(trees, *trees.names()[:3])
    return set(patterns.names(np.arange(len(patterns))))


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in SENTENCES[1:]))
    return path


def distil(monkeypatch, corpus, teacher):
    out = corpus.with_name("student")
    sizes = ["--width", 16, "--depth", 1, "--hidden", 16, "--epochs", 25]
    run_job(
        monkeypatch, corpus, "--teacher", teacher, "--out", out, "--cache", out.with_name("cache"), *sizes
    )
    return load_parser(str(out))


def test_a_student_parses_a_new_sentence_as_its_teacher_does(monkeypatch, corpus):
    student = distil(monkeypatch, corpus, "slim")
    expected = patterns_of_names(load_parser("slim"), SENTENCES[0])
    assert "live in X" in expected
    assert patterns_of_names(student, SENTENCES[0]) == expected


def test_the_job_keeps_off_other_folders_and_names_a_missing_teacher(monkeypatch, corpus, tmp_path):
    with pytest.raises(SystemExit, match="is not a slim parser"):
        run_job(monkeypatch, corpus, "--teacher", "slim", "--out", tmp_path)
    with pytest.raises(SystemExit, match="No parser"):
        run_job(monkeypatch, corpus, "--teacher", "xx_missing_sm", "--out", tmp_path / "new")


@pytest.fixture(scope="module")
def stanza_folder(tmp_path_factory):
    """Tiny models of every processor, laid out as `stanza.download` lays them out."""
    pytest.importorskip("stanza")
    from stanza.models import lemmatizer, ner_tagger, parser, tagger, tokenizer

    root = tmp_path_factory.mktemp("stanza")
    treebank, text, breaks, entities = (
        root / name for name in ("t.conllu", "t.txt", "t.toklabels", "t.json")
    )
    blocks = []
    for person, verb, place in FACTS:
        words = [
            (person, person, "PROPN", 2, "nsubj"),
            (verb, VERBS[verb], "VERB", 0, "root"),
            ("in", "in", "ADP", 4, "case"),
            (place, place, "PROPN", 2, "obl"),
            (".", ".", "PUNCT", 2, "punct"),
        ]
        row = "{0}\t{1}\t{2}\t{3}\t{3}\t_\t{4}\t{5}\t_\t_\n"
        blocks.append("".join(row.format(number, *word) for number, word in enumerate(words, 1)) + "\n")
    treebank.write_text("".join(blocks))
    text.write_text("\n\n".join(SENTENCES))
    ends = ["0".join("0" * (len(word) - 1) + "1" for word in line[:-1].split()) + "2" for line in SENTENCES]
    breaks.write_text("\n\n".join(ends))
    tags = ["S-PER", "O", "O", "S-LOC", "O"]
    tagged = [zip([person, verb, "in", place, "."], tags, strict=True) for person, verb, place in FACTS]
    entities.write_text(json.dumps([[{"text": word, "ner": tag} for word, tag in row] for row in tagged]))
    (root / "mwt.json").write_text("[]")

    trees = ["--train_file", treebank, "--eval_file", treebank]
    small = (
        "--max_steps 60 --eval_interval 60 --lr 0.02 --batch_size 100 --hidden_dim 32 --no_pretrain --no_char"
    )
    small += " --optim adam --num_layers 1 --dropout 0 --word_dropout 0"
    raw = ["--txt_file", text, "--label_file", breaks, "--dev_txt_file", text, "--dev_label_file", breaks]
    raw += ["--mwt_json_file", root / "mwt.json"]
    trainers = {
        "tokenize": (tokenizer, raw, "--steps 80 --eval_steps 80 --lr0 0.02 --max_seqlen 40 --lang en"),
        "pos": (tagger, trees, f"{small} --deep_biaff_hidden_dim 16 --composite_deep_biaff_hidden_dim 16"),
        "lemma": (lemmatizer, trees, "--dict_only"),
        "depparse": (parser, trees, f"{small} --deep_biaff_hidden_dim 16"),
        "ner": (ner_tagger, ["--train_file", entities, "--eval_file", entities], small),
    }
    for name, (module, files, options) in trainers.items():
        where = ["--save_dir", root / "en" / name, "--save_name", "toy.pt", "--shorthand", "en_toy", "--cpu"]
        module.main([*map(str, files + where), *options.split()])
    language = {name: {"toy": {}} for name in trainers}
    language |= {"lang_name": "English", "packages": {"default": dict.fromkeys(trainers, "toy")}}
    (root / "resources.json").write_text(json.dumps({"en": language}))
    return root


STANZA_PATTERNS = {"X live", "X live in LOC", "X VERB", "live in X", "VERB in X", "in X"}


def test_stanza_gives_names_and_patterns(stanza_folder):
    parser = load_parser(f"stanza:{stanza_folder}")
    assert patterns_of_names(parser, SENTENCES[0]) == STANZA_PATTERNS
    names = parser.find_names(["", "Mary  died in Spain."])
    assert list(zip(*names, strict=True)) == [(1, 0, 4, "PERSON"), (1, 14, 19, "LOC")]
    assert len(parser.parse([""]).head) == 0


def test_stanza_can_teach(monkeypatch, corpus, stanza_folder):
    student = distil(monkeypatch, corpus, f"stanza:{stanza_folder / 'en'}")
    assert patterns_of_names(student, SENTENCES[0]) == STANZA_PATTERNS


def test_stanza_without_its_library_or_models_says_the_way_out(tmp_path):
    with pytest.raises(KgembError, match=r"pip install|stanza\.download"):
        load_parser(f"stanza:{tmp_path}")
