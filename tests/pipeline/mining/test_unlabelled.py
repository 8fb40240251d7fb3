"""Whole builds on small, model-written texts."""

import numpy as np
import pytest

import kgemb
from kgemb.corpus import Document, Entity, read_documents
from kgemb.entity_store import mapping
from kgemb.errors import KgembError, KgembWarning
from kgemb.pipeline import memory
from kgemb.pipeline.mining import rounds
from kgemb.pipeline.mining.occurrences import find_occurrences

EXAMPLE = kgemb.__path__[0] + "/example/"
ENTITIES = [
    Entity("car", "Jaguar Cars", ["Jaguar"], description="A maker of luxury sedans with a powerful engine"),
    Entity("cat", "Jaguar (animal)", description="A spotted predator of the rainforest that stalks prey"),
    Entity("maine", "Portland, Maine"),
    Entity("oregon", "Portland, Oregon"),
    Entity("york", "York"),
    *(Entity(f"part-{n}", f"Bracket BX-{n}00", description="A steel bracket") for n in range(15)),
]
# Each line shares words only with the one before it, and the first with the description.
CHAIN = [
    "The Jaguar sedans had a powerful engine, a gearbox and a clutch.",
    "A Jaguar with a gearbox and a clutch, a radiator and a carburettor.",
    "That Jaguar has a radiator and a carburettor, a dashboard and a bumper.",
]
CATS = ["The Jaguar stalks prey in the rainforest, mostly capybara and caiman."]
GUITARS = [
    *["He plays a Jaguar guitar with tremolo, pickups, frets and an amplifier."] * 6,
    "A powerful Jaguar guitar with tremolo, pickups, frets and an amplifier.",
]
BRACKETS = [f"We bolted the Bracket BX-{n % 15}00 to the shelf." for n in range(26)]
TEXTS = [*CHAIN * 5, *CATS * 2, *GUITARS, *BRACKETS]


def build(folder, texts=TEXTS, threads=1, **mining):
    documents = [{"text": text} for text in texts]
    job = {"mining": mining}
    return kgemb.build(
        [], folder, entities=ENTITIES, unlabelled=documents, job=job, parser="none", threads=threads
    )


def words_of(store, entity, counts="mined"):
    return set(store.lexicon("words").spell(store.counts(counts).take(np.array([store.row(entity)])).indices))


def arrays(store):
    return {name: part.tobytes() for name, part in store.parts.items() if isinstance(part, np.ndarray)}


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    return build(tmp_path_factory.mktemp("mined") / "store")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return build(tmp_path_factory.mktemp("table") / "store", [])


@pytest.mark.parametrize(("word", "entity"), [("gearbox", "car"), ("capybara", "cat")])
def test_twenty_entities_and_fifty_sentences_link_by_mined_words(mined, word, entity):
    (link,) = kgemb.Linker(mined).link(f"A Jaguar and a {word}.", explain=True)
    assert link.entity == entity
    assert word in link.candidates[0].explanation.words
    assert word in [found.name for found in mined.complete(entity, 20) if found.kind == "word"]


def test_unambiguous_names_become_weak_mentions(tmp_path):
    store = build(tmp_path / "store", rounds=0)
    assert {"bolted", "shelf"} <= words_of(store, "part-3", "words")
    assert not words_of(store, "car", "words")


def test_each_round_reaches_further(tmp_path, mined):
    first = words_of(build(tmp_path / "store", rounds=1), "car")
    assert "gearbox" in first and "radiator" not in first
    assert {"radiator", "dashboard"} <= words_of(mined, "car")


def test_the_default_topic_keeps_other_meanings_out(tmp_path, mined):
    for entity in ("car", "cat"):
        assert "tremolo" not in words_of(mined, entity) | words_of(mined, entity, "words")
    assert "tremolo" in words_of(build(tmp_path / "store", default_share=0), "car")


def test_priors_and_link_probabilities_are_left_alone(mined, table):
    def names(store):
        return {
            name: data for name, data in arrays(store).items() if "names" in name or name == "entities.links"
        }

    assert names(mined) == names(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We left Portland, Maine. I liked Portland.", [("Portland, Maine", "maine"), ("Portland", "maine")]),
        ("I liked Portland, and Portland liked me.", [("Portland", None)]),
        ("We toured York.", [("York", "york")]),
        ("We met Susannah York. Later, York left.", []),
        ("", []),
    ],
)
def test_which_names_are_evident(table, text, expected):
    found, _ = find_occurrences(table, [Document(text)], 10)
    cells = zip(found.start, found.end, found.entity, strict=True)
    assert [(text[start:end], table.ids[row] if row >= 0 else None) for start, end, row in cells] == expected


def test_threads_and_task_sizes_change_nothing(tmp_path, monkeypatch):
    texts = [*TEXTS, *["Portland has lobster."] * 25]
    alone = build(tmp_path / "alone", texts)
    # Just enough that no name is sampled down, and each has a task of its own.
    monkeypatch.setattr(rounds, "_PASSAGES_AT_ONCE", 25)
    assert arrays(build(tmp_path / "shared", texts, threads=2)) == arrays(alone)


def test_labels_in_unlabelled_text_are_ignored(tmp_path):
    labelled = list(read_documents([EXAMPLE + "corpus.jsonl"]))
    stores = [
        kgemb.build(
            [], tmp_path / name, entities=EXAMPLE + "entities.csv", unlabelled=texts, parser="none", threads=1
        )
        for name, texts in (("labelled", labelled), ("bare", [Document(d.text) for d in labelled]))
    ]
    assert arrays(stores[0]) == arrays(stores[1])
    assert stores[0].counts("mined").data.size


def test_unlabelled_text_adds_to_a_labelled_corpus(tmp_path):
    text = {"text": "Fans of Seattle Sounders FC waved vuvuzelas."}
    store = kgemb.build(
        [EXAMPLE + "corpus.jsonl"], tmp_path / "store", unlabelled=[text], parser="none", threads=1
    )
    assert "vuvuzelas" in words_of(store, "Seattle Sounders FC", "words")


def test_removing_an_entity_leaves_the_others_their_mined_words(tmp_path):
    store = build(tmp_path / "store")
    before = words_of(store, "cat")
    assert before and words_of(kgemb.remove(store, "car"), "cat") == before


def test_text_with_no_known_name_says_so(tmp_path):
    with pytest.warns(KgembWarning, match="taught nothing"):
        store = build(tmp_path / "store", ["Nothing to see here.", ""])
    assert kgemb.Linker(store).link("We toured York.")[0].entity == "york"


def test_a_setting_out_of_range_is_named(tmp_path):
    with pytest.raises(KgembError, match="confidence"):
        build(tmp_path / "store", confidence=2)


def test_an_interrupted_run_goes_on_from_the_spilled_passes(tmp_path, mined, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(mapping, "_SPILL_BYTES", 10)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds, "_learned", interrupt)
        build(tmp_path / "store")
    for name in ("find_occurrences", "mine_names"):
        monkeypatch.setattr(rounds, name, None)
    assert arrays(build(tmp_path / "store")) == arrays(mined)


def test_a_limit_too_low_for_the_weak_mentions_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "weak_shards", lambda *_: ([], 10**7))
    monkeypatch.setattr(memory, "_MOST_FOR_LINKS", 1e12)
    with pytest.raises(KgembError, match="10,000,000 links"):
        kgemb.build(out=tmp_path / "s", entities=ENTITIES, unlabelled=Document("York"), memory="4GB")
