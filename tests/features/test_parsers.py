import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import spacy

from kgemb.errors import KgembError
from kgemb.features import spacy_parser
from kgemb.features.labels import ENTITY_TYPES, LABELS, POS_TAGS
from kgemb.features.parsers import DEFAULT_PARSER, SLIM_FOLDER, SLIM_LEMMAS, load_parser
from kgemb.features.patterns import extract_patterns
from kgemb.features.slim_parser import SlimParser

SUBJECTS = ["George Washington", "The old king's army", "Nobody (not even Dr. Smith)", "She"]
PREDICATES = [
    "visited Paris in 1990.",
    "didn't win the U.S.-led war, which ended badly.",
    "was born in Chicago, Illinois, and died in New York.",
    "wrote books about France and Germany",
    'said: "We cannot stay!"',
]
SENTENCES = [" ".join(parts) for parts in product(SUBJECTS, PREDICATES)]


def tokens(trees, sentence):
    """A sentence's tokens as (start, end, head, label, part of speech, entity type, lemma)."""
    part = slice(*trees.offsets[sentence : sentence + 2])
    columns = (trees.start, trees.end, trees.head, trees.label, trees.pos, trees.entity_type, trees.lemma)
    return [
        (start, end, head, LABELS[label], POS_TAGS[pos], ENTITY_TYPES[kind], trees.lemmas[lemma])
        for start, end, head, label, pos, kind, lemma in zip(
            *(c[part].tolist() for c in columns), strict=True
        )
    ]


@pytest.fixture(scope="module")
def slim():
    return load_parser(DEFAULT_PARSER)


def test_the_bundled_parser_gives_names_and_patterns(slim):
    trees = slim.parse(["George Washington visited Paris in 1790."])
    names = trees.names()
    assert list(zip(*names[1:], strict=True)) == [(0, 17, "PERSON"), (26, 31, "LOC")]
    patterns = extract_patterns(trees, *names[:3])
    assert {"X visit LOC", "PERSON visit X"} <= set(patterns.names(np.arange(len(patterns))))


def test_the_short_way_gives_what_spacy_itself_gives(slim):
    trees = slim.parse(SENTENCES)
    for index, doc in enumerate(spacy.load(SLIM_FOLDER).pipe(SENTENCES)):
        expected = [(t.idx, t.idx + len(t), t.head.i, t.dep_.lower(), t.tag_.partition("|")[0]) for t in doc]
        assert [token[:5] for token in tokens(trees, index)] == expected


def test_a_sentence_parses_the_same_in_any_batch(slim):
    together = slim.parse(["", *SENTENCES * 30])
    for index, sentence in enumerate(SENTENCES):
        alone = tokens(slim.parse([sentence]), 0)
        assert alone == tokens(together, 1 + index) == tokens(together, 1 + index + 29 * len(SENTENCES))


def test_finding_names_agrees_with_parsing(slim):
    np.testing.assert_equal(tuple(slim.find_names(SENTENCES)), tuple(slim.parse(SENTENCES).names()))


@pytest.mark.parametrize("sentences", [[], [""], [" \n", ""]])
def test_no_text_gives_no_tokens(slim, sentences):
    trees = slim.parse(sentences)
    assert (len(trees), len(trees.head), len(slim.find_names(sentences).start)) == (len(sentences), 0, 0)


@pytest.mark.parametrize("gap", ["\t", "\r\n", "   ", "\xa0", " \ud800 ", f" {'!' * 100_000} "], ids=range(6))
def test_offsets_point_into_the_text_as_given(slim, gap):
    text = f" 🙂 She{gap}left{gap}Paris."
    words = [text[start:end] for start, end, *_ in tokens(slim.parse([text]), 0)]
    assert [word for word in words if word != "!"] == ["🙂", "She", "left", "Paris", "."]


def test_the_vocabulary_is_bounded(monkeypatch):
    monkeypatch.setattr(spacy_parser, "MOST_STRINGS", 500)
    parser = SlimParser(SLIM_FOLDER)
    before, size = tokens(parser.parse(SENTENCES), 0), len(parser._nlp.vocab.strings)
    parser.parse([f"word{number}" for number in range(2000)])
    assert tokens(parser.parse(SENTENCES), 0) == before
    assert len(parser._nlp.vocab.strings) == size


@pytest.fixture
def ordinary_pipeline(tmp_path):
    """The bundled weights as an ordinary pipeline, with entities from rules."""
    nlp = spacy.load(SLIM_FOLDER)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "New York"}])
    nlp.to_disk(tmp_path / "ordinary")
    return tmp_path / "ordinary"


def test_any_spacy_folder_is_a_parser(slim, ordinary_pipeline):
    parser = load_parser(str(ordinary_pipeline))
    assert parser is load_parser(str(ordinary_pipeline))
    assert parser.parse(SENTENCES).head.tolist() == slim.parse(SENTENCES).head.tolist()
    names = parser.find_names(["", "I left New York."])
    assert list(zip(*names, strict=True)) == [(1, 7, 15, "LOC")]


def test_a_model_package_is_read_and_never_imported(ordinary_pipeline, tmp_path, monkeypatch):
    package, record = tmp_path / "en_toy", tmp_path / "en_toy-1.0.dist-info"
    shutil.copytree(ordinary_pipeline, package / "en_toy-1.0")
    (package / "__init__.py").write_text("raise RuntimeError")
    record.mkdir()
    (record / "METADATA").write_text("Name: en_toy\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[spacy_models]\nen_toy = en_toy\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_parser("en_toy").lang == "en"
    assert "en_toy" not in sys.modules


@pytest.mark.parametrize(
    "name", ["xx_missing_sm", "this", "numpy", "blank:en", "", "no/such/folder", "a" * 999], ids=range(7)
)
def test_a_name_that_is_no_model_says_the_way_out(name):
    with pytest.raises(KgembError, match=r'No parser .* "slim"'):
        load_parser(name)
    assert "this" not in sys.modules


def test_a_pipeline_that_cannot_parse_is_refused(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(KgembError, match="no dependency parser"):
        load_parser(str(tmp_path))


@pytest.mark.parametrize("damaged", ["config.cfg", "parser/model", SLIM_LEMMAS])
def test_a_damaged_pipeline_is_named(tmp_path, damaged):
    folder = shutil.copytree(SLIM_FOLDER, tmp_path / "damaged")
    (folder / damaged).write_text("[nlp")
    with pytest.raises(KgembError, match="damaged: spaCy cannot load"):
        load_parser(str(folder))


def test_a_folder_cannot_make_spacy_import_a_package(tmp_path):
    folder = shutil.copytree(SLIM_FOLDER, tmp_path / "sourced")
    config = spacy.util.load_config(folder / "config.cfg")
    config["components"]["tagger"] = {"source": "numpy"}
    config.to_disk(folder / "config.cfg")
    with pytest.raises(KgembError, match='Remove "source"'):
        load_parser(str(folder))


def test_importing_leaves_spacy_alone():
    script = "import sys, kgemb.features.parsers, kgemb.features.patterns; sys.exit('spacy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
