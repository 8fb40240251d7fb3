"""The ranker on weak mentions, with generated texts in which descriptions mislead and usage does not."""

import numpy as np
import pytest

import kgemb
from kgemb.corpus import Document, Entity, Mention
from kgemb.linker.ranker import Ranker
from kgemb.linker.signals import DEFAULT_WEIGHTS, FEATURES
from kgemb.linker.training import Examples
from kgemb.pipeline.mining.shortening import shortened
from kgemb.pipeline.mining.weights import AMOUNT_OF_CONTEXT, LEARNED, context_weights, with_weak_patterns
from kgemb.pipeline.settings import Settings

MODELS = ["Kettle", "Bicycle", "Printer"]
ENTITIES = [
    *(
        Entity(model, f"Comet {model}", ["Comet"], description=f"catalogued{model} listed{model}")
        for model in MODELS
    ),
    Entity("maine", "Portland, Maine"),
    Entity("oregon", "Portland, Oregon"),
    Entity("york", "York"),
]
HALF_HELD_OUT = {"linker": {"held_out_share": 0.5}}


def ticket(number, name):
    """It has a word from its own product's usage, and as a rule the next product's description."""
    rng, own = np.random.default_rng(number), MODELS[number % 3]
    other = MODELS[(number + 1) % 3] if rng.random() < 0.8 else own
    return f"{name} " + f"used{own}{rng.integers(20)} catalogued{other} listed{other} case{number}".lower()


def build(folder, tickets, corpus=(), threads=1):
    texts = [Document(ticket(n, f"Comet {MODELS[n % 3]}")) for n in range(tickets)]
    return kgemb.build(
        corpus, folder, entities=ENTITIES, unlabelled=texts, job=HALF_HELD_OUT, parser="none", threads=threads
    )


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return build(tmp_path_factory.mktemp("taught") / "store", 600)


def likelihood(store):
    """The mean log probability of the right product, on new tickets that say only "Comet"."""
    links = kgemb.Linker(store).link_many([ticket(n, "Comet") for n in range(900, 990)])
    right = [c for n, (link, *_) in enumerate(links) for c in link.candidates if c.entity == MODELS[n % 3]]
    return np.log([candidate.probability for candidate in right]).mean()


def test_the_ranker_learns_which_context_to_trust_and_nothing_about_names(taught):
    change = Ranker.of(taught).linear - DEFAULT_WEIGHTS
    assert change[FEATURES.index("description.near")] < -0.1
    assert set(np.flatnonzero(change)) <= {*np.flatnonzero(LEARNED), AMOUNT_OF_CONTEXT}
    assert likelihood(taught) > likelihood(taught.changed({"ranker": None}))


def test_nil_and_lone_names_survive(taught):
    texts = ["Quentin Blythe", "York", "Portland, Maine"]
    documents = [
        Document(f"{text} usedkettle3 listedkettle", mentions=[Mention(0, len(text))]) for text in texts
    ]
    assert [links[0].entity for links in kgemb.Linker(taught).link_many(documents)] == [None, "york", "maine"]


def test_held_out_documents_are_counted_in_the_end(taught):
    assert taught.array("entities.uses").sum() == 600
    words = taught.lexicon("words").spell(taught.counts("words").take(np.arange(len(taught))).indices)
    assert {f"case{n}" for n in range(600)} <= set(words)


def test_a_word_seen_only_beside_its_own_answer_earns_no_trust(tmp_path):
    texts = [Document(f"Comet {MODELS[n % 3]} case{n} serial{n}") for n in range(600)]
    store = kgemb.build(
        out=tmp_path / "store",
        entities=ENTITIES,
        unlabelled=texts,
        job=HALF_HELD_OUT,
        parser="none",
        threads=1,
    )
    seen = FEATURES.index("words.seen")
    assert store.arrays("ranker") and Ranker.of(store).linear[seen] == DEFAULT_WEIGHTS[seen]


def test_too_little_text_leaves_the_default_weights(tmp_path):
    assert not build(tmp_path / "store", 60).arrays("ranker")


def test_a_few_labels_go_on_from_what_weak_mentions_taught(tmp_path):
    corpus = [Document(ticket(n, "Comet"), mentions=[Mention(0, 5, MODELS[n % 3])]) for n in range(700, 730)]
    ranker = Ranker.of(build(tmp_path / "store", 600, corpus))
    near = FEATURES.index("description.near")
    assert ranker.output.any() and ranker.linear[near] < DEFAULT_WEIGHTS[near] - 0.1


def test_wrong_candidates_score_against_nil_as_before():
    rng, seen = np.random.default_rng(0), FEATURES.index("words.seen_beside")
    features, correct = rng.random((3000, len(FEATURES))) / 10, np.arange(3000) % 3 == 0
    features[:, AMOUNT_OF_CONTEXT] = 0.5
    earlier = Examples(features.copy(), np.arange(0, 3001, 3), correct)
    features[:, LEARNED] += 0.1
    features[:, seen] += correct / 2
    weights = context_weights(earlier._replace(features=features), earlier)
    assert weights[seen] > DEFAULT_WEIGHTS[seen] + 1
    expected = (earlier.features[~correct] @ DEFAULT_WEIGHTS).mean()
    assert (features[~correct] @ weights).mean() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("To Portland, Maine! Portland, Maine?", {"Portland, Maine": "maine"}, ["To Portland! Portland?"]),
        ("York has a Comet Kettle.", {"York": "york", "Comet Kettle": "Kettle"}, ["York has a Comet."]),
        ("Comet Kettle or Comet Printer", {"Comet Kettle": "Kettle", "Comet Printer": "Printer"}, []),
        ("A mined Comet.", {"Comet": "Kettle"}, []),
    ],
)
def test_only_unambiguous_names_with_rivals_are_shortened(taught, text, labels, expected):
    mentions = [Mention(text.find(name), text.find(name) + len(name), x) for name, x in labels.items()]
    documents = list(shortened(taught, [Document(text, mentions=mentions)]))
    assert [document.text for document in documents] == expected
    assert all(d.text[m.start : m.end] in ("Portland", "Comet") for d in documents for m in d.mentions)


def test_patterns_that_only_weak_mentions_gave_count_as_little_as_their_words(example_store):
    labelled, table = kgemb.EntityStore.open(example_store), kgemb.EntityStore({}, {})
    untrained = labelled.changed({"ranker": None})
    expected = DEFAULT_WEIGHTS * [0.25 if name.startswith("syntax.") else 1 for name in FEATURES]
    assert Ranker.of(with_weak_patterns(untrained, table, Settings())).linear == pytest.approx(expected)
    trained = labelled.changed({"ranker": Ranker.default()})
    for store, before in ((trained, table), (untrained, labelled)):
        assert with_weak_patterns(store, before, Settings()) is store
