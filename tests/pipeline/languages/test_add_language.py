import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import kgemb
from kgemb import KgembError, KgembWarning
from kgemb.cli import app
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import Words
from kgemb.features.tokens import tokenize
from kgemb.linker.nil_clusters import assign_nil_ids

TITLES = [
    ("États-Unis", "United States"),
    ("Terre", "Earth"),
    ("Mercure (planète)", "Mercury (planet)"),
    ("Mercure (chimie)", "Mercury (element)"),
]
WORDS = """cuivre=copper plomb=lead aéroport=airport international=international planète=planet soleil=sun
orbite=orbit métal=metal toxique=toxic liquide=liquid"""
DICTIONARY = [pair.split("=") for pair in WORDS.split()]


@pytest.fixture(scope="module")
def french(example_store, tmp_path_factory):
    folder = shutil.copytree(example_store, tmp_path_factory.mktemp("french") / "store")
    return kgemb.add_language(folder, "fr", titles=TITLES, dictionary=DICTIONARY)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Il vit aux États-Unis, près de Boston.", ["United States", "Boston"]),
        ("Le [cuivre] et le [plomb].", ["Copper", "Lead"]),
        ("Il attend à [l'aéroport international de Denver].", ["Denver International Airport"]),
        ("[Mercure] est une planète en orbite autour du soleil.", ["Mercury (planet)"]),
        ("[Mercure] est un métal liquide et toxique.", ["Mercury (element)"]),
        ("[David Bowie] chante. [Il] a perdu [sa] voix.", ["David Bowie"] * 3),
        ("Elle voit Zorglub Quimper.", [None]),
        ("", []),
        ("[?] [le]", [None, None]),
    ],
)
def test_french_is_linked_by_titles_translations_and_context(french, linked, text, expected):
    assert linked(french, text, "fr") == expected


def test_each_document_is_read_in_its_own_language_however_it_is_tagged(french, marked):
    documents = [marked("[Terre]", lang=lang) for lang in ("fr", "FR", "fr_CA", "en-US", "EN", None)]
    linked = assign_nil_ids(french, list(kgemb.Linker(french).stream(documents)))
    assert [links[0].entity for _, links in linked] == ["Earth"] * 3 + [None] * 3


def test_english_links_as_before(french, example_store):
    text = "Seattle beat Portland yesterday."
    assert kgemb.Linker(french).link(text) == kgemb.Linker(example_store).link(text)


def test_an_explanation_adds_up_with_the_doubt_of_a_translation(french, marked):
    (link,) = kgemb.Linker(french, lang="fr").link(marked("[aéroport de Denver]"), explain=True)
    for candidate in link.candidates:
        assert "translation" in candidate.explanation.signals
        assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)


def test_a_language_that_was_never_added_says_how_to_add_it(french):
    with pytest.raises(KgembError, match=r'no language "de-at", only en, fr.*kgemb add-language STORE de '):
        kgemb.Linker(french).link({"text": "Wien", "lang": "de-AT"})


@pytest.mark.parametrize(
    ("lang", "given", "message"),
    [
        ("french", {}, "no language code"),
        ("en-GB", {}, 'built in "en"'),
        ("fr", {"titles": [("Earth", "Terre")]}, "None of the 1 titles"),
        (
            "fr",
            {"titles": [{"lang": "es", "title": "Tierra", "entity": "Earth"}]},
            'none in the language "fr"',
        ),
        ("fr", {"dictionary": [("xqz", "zqx")]}, "No word of the dictionary"),
        ("fr", {"dictionary": []}, "dictionary is empty"),
        ("fr", {"parser": "fr_missing_sm"}, "No parser"),
        ("fr", {"encoder": "any"}, r'pip install "\.\[encoder\]"'),
    ],
)
def test_bad_input_is_refused_and_nothing_changes(own_store, monkeypatch, lang, given, message):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(KgembError, match=message):
        kgemb.add_language(own_store, lang, **given)
    assert "languages" not in kgemb.EntityStore.open(own_store).facts


def test_a_dictionary_may_run_the_other_way(own_store, linked):
    with pytest.warns(KgembWarning, match="right to left"):
        store = kgemb.add_language(own_store, "fr", dictionary=[pair[::-1] for pair in DICTIONARY])
    assert linked(store, "[cuivre]", "fr") == ["Copper"]


def test_with_nothing_given_another_script_is_still_transliterated(own_store, linked):
    store = kgemb.add_language(own_store, "ru")
    assert linked(store, "Он видел Бостон и [Денвер], [Массачусетс].", "ru") == ["Denver", "Massachusetts"]
    assert linked(store, "Он видел Бостон.", "ru") == ["Boston"]


def test_a_language_follows_add_remove_merge_and_train(french, linked, tmp_path):
    store = shutil.copytree(french.path, tmp_path / "store")
    kgemb.add(store, entities=[{"id": "Copper Airport"}, {"id": "Blue Planet"}])
    assert linked(store, "[aéroport du cuivre], [Terre]", "fr") == ["Copper Airport", "Earth"]
    kgemb.remove(store, ["Seattle", "United States"])
    kgemb.merge(store, "Earth", "Blue Planet")
    labelled = {"text": "Boston won.", "mentions": [{"start": 0, "end": 6, "entity": "Boston Celtics"}]}
    trained = kgemb.train(store, [labelled], tmp_path / "trained")
    assert linked(trained, "[États-Unis], [Terre], [cuivre]", "fr") == [None, "Blue Planet", "Copper"]


def test_a_merge_passes_on_the_foreign_title_of_an_entity_with_no_links(own_store, linked):
    kgemb.add(own_store, entities=[{"id": "Red Metal"}])
    kgemb.add_language(own_store, "fr", titles=[("Cuivre", "Red Metal")])
    merged = kgemb.merge(own_store, "Red Metal", "Copper")
    assert linked(merged, "Voici le [Cuivre].", "fr") == ["Copper"]


def test_a_corpus_gives_anchors_and_vectors_for_words_that_no_dictionary_has(own_store, linked):
    store, rng = kgemb.EntityStore.open(own_store), np.random.default_rng(0)
    basis, vocabulary = store.space("words_basis"), store.lexicon("words")
    rows = np.array([row for row in basis.filled_rows() if vocabulary.spell(np.array([row]))[0].isalpha()])
    vectors, words = basis.take(rows), vocabulary.spell(rows)
    near = np.argsort(-unit(vectors) @ unit(vectors).T)[:, :12]
    # Each text holds words that lie together in English, in a language that adds "ix" to every word.
    corpus = [
        {"text": " ".join(words[i] + "ix" for i in rng.permutation(some))} for some in near.repeat(3, 0)
    ]
    corpus += [{"text": "La Bleue tourne.", "mentions": [{"start": 3, "end": 8, "entity": "Terre"}]}] * 3
    dictionary = [(word + "ix", word) for number, word in enumerate(words) if number % 10]
    store = kgemb.add_language(store, "fr", corpus, titles=TITLES, dictionary=dictionary)
    assert set(store.facts["languages"]["fr"]["mapping"]) == {"least squares", "CCA"}
    assert linked(store, "La Bleue tourne.", "fr") == ["Earth"]
    view = in_language(store, "fr")
    mapped = view.space("words_basis").take(Words.of(view, tokenize([w + "ix" for w in words[::10]])).word)
    nearest = np.argsort(-mapped @ unit(vectors).T)[:, :12]
    assert np.mean(nearest == np.arange(len(words))[::10, None]) * 12 > 0.5


def test_an_encoder_stands_in_for_the_dictionary(own_store, linked, tmp_path):
    library, tokenizers = pytest.importorskip("sentence_transformers"), pytest.importorskip("tokenizers")
    modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
    words = ["?", "copper", "airport", "denver", "international", "cuivre", "aeroport"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(words)}, "?"))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    vectors = np.eye(5, dtype=np.float32)[[0, 1, 2, 3, 4, 1, 2]]
    model = library.SentenceTransformer(modules=[modules.StaticEmbedding(tokenizer, vectors)])
    model.save(str(tmp_path / "encoder"), create_model_card=False)
    store = kgemb.add_language(own_store, "fr", encoder=tmp_path / "encoder")
    text = "Du [cuivre] à l'[aéroport international de Denver]."
    assert linked(store, text, "fr") == ["Copper", "Denver International Airport"]
    with pytest.raises(KgembError, match="cannot be loaded"):
        kgemb.add_language(own_store, "es", encoder=tmp_path)


def test_the_commands_and_the_recipe(own_store, tmp_path, linked):
    (tmp_path / "all" / "es").mkdir(parents=True)
    (tmp_path / "all" / ".git").mkdir()
    (tmp_path / "all" / "titles.csv").write_text("lang,title,entity\nes,Tierra,Earth\nfr,Terre,Earth\n")
    (tmp_path / "all" / "es" / "dictionary.txt").write_text("cobre copper\n")
    runpy.run_path(Path(__file__).parents[3] / "jobs" / "add_languages.py")["add_all"](
        own_store, tmp_path / "all"
    )
    assert linked(own_store, "[Tierra], [cobre]", "es") == ["Earth", "Copper"]

    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    assert "fr: 1 titles" in run("add-language", own_store, "FR", "--titles", tmp_path / "all" / "titles.csv")
    assert "language es" in run("info", own_store)
    printed = run("link", own_store, "--lang", "fr", "--text", "Voici la Terre.", "--json")
    assert [mention["entity"] for mention in json.loads(printed)["mentions"]] == ["Earth"]
