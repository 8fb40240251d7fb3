import tomllib
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

from kgemb.errors import KgembError
from kgemb.evaluate.triples import evaluate_triples
from kgemb.factorize import ComplEx, complex_training, fold_in_entities, query_vectors
from kgemb.factorize.complex_loss import Queries, gradients

PEOPLE, CITIES, COUNTRIES = 300, 30, 10
ENTITIES = PEOPLE + CITIES + COUNTRIES


@pytest.fixture(scope="module")
def world():
    """People live in cities, which lie in countries. The first 30 people's citizenships are held out."""
    people, cities = np.arange(PEOPLE), np.arange(CITIES)
    facts = [
        *((person, 2, PEOPLE + CITIES + person % COUNTRIES) for person in people),
        *((person, 0, PEOPLE + person % CITIES) for person in people),
        *((PEOPLE + city, 1, PEOPLE + CITIES + city % COUNTRIES) for city in cities),
    ]
    return np.array(facts[30:]), np.array(facts[:30])


@pytest.mark.parametrize(
    "settings",
    [{}, {"backend": "pbg", "partitions": 2, "rank": 16, "negatives": 50, "batch_size": 100, "threads": 1}],
)
def test_missing_facts_are_inferred_in_both_directions(world, settings, monkeypatch):
    monkeypatch.setattr("kgemb.factorize.triples._BLOCK", 250)
    if "backend" in settings:
        pytest.importorskip("h5py")
    train, test = world
    model = ComplEx(**settings).fit(train, ENTITIES, 4)
    assert model.relation_vectors.shape == (8, model.rank)
    assert not model.relation_vectors[[3, 7]].any()
    assert evaluate_triples(model.score_tails, model.score_heads, test, train, ENTITIES).hits_at_10 > 0.6


def test_facts_that_are_taken_in_parts_are_learned_as_well(world, monkeypatch):
    monkeypatch.setattr(complex_training, "_PART_FACTS", 250)
    train, test = world
    one, two = (ComplEx(32, threads=n, epochs=30).fit(train.astype(np.int16), ENTITIES, 3) for n in (1, 2))
    np.testing.assert_array_equal(one.entity_vectors, two.entity_vectors)
    assert evaluate_triples(one.score_tails, one.score_heads, test, train, ENTITIES).hits_at_10 > 0.6


def test_memory_does_not_follow_the_facts(monkeypatch):
    monkeypatch.setattr(complex_training, "_PART_FACTS", 2000)
    monkeypatch.setattr("kgemb.factorize.triples._BLOCK", 2000)
    facts = np.random.default_rng(0).integers([500, 2, 500], size=(100_000, 3), dtype=np.int32)
    model = ComplEx(2, epochs=1, negatives=1, threads=1).fit(facts[:100], 500, 2)
    tracemalloc.start()
    model.fit(facts, 500, 2)
    fold_in_entities(model.entity_vectors, model.relation_vectors, facts, np.arange(250))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < facts.nbytes / 2


def test_twenty_facts_are_remembered_with_their_direction():
    chain = np.array([(i, i % 2, i + 1) for i in range(20)])
    model = ComplEx().fit(chain, 21, 2)
    np.testing.assert_array_equal(model.score_tails(chain[:, 0], chain[:, 1]).argmax(axis=1), chain[:, 2])
    np.testing.assert_array_equal(model.score_heads(chain[:, 2], chain[:, 1]).argmax(axis=1), chain[:, 0])


def test_new_entities_are_folded_in(world):
    model = ComplEx().fit(world[0], ENTITIES, 3)
    person, friend, stranger = new = ENTITIES + np.arange(3)
    facts = [(person, 0, PEOPLE + 7), (friend, 1, person)]
    vectors = fold_in_entities(model.entity_vectors, model.relation_vectors, facts, new)
    countries = query_vectors(vectors[0], model.relation_vectors[2]) @ model.entity_vectors.T
    assert countries.argmax() == PEOPLE + CITIES + 7
    assert vectors[1].any()
    assert not vectors[stranger - ENTITIES].any()


@pytest.mark.parametrize(
    ("settings", "triples", "message"),
    [
        ({}, [], "no triples"),
        ({}, [[0, 1]], "shape"),
        ({}, [[0, 0, 2]], "Heads and tails must lie"),
        ({}, [[0, -1, 1]], "Relations must lie"),
        ({}, [[0, np.nan, 1]], "integers"),
        ({"rank": 7}, [], "two to a complex number"),
        ({"partitions": 2}, [], "pbg"),
        ({"backend": "pbg", "machines": 2, "partitions": 3}, [], "need 4 partitions"),
        ({"backend": "pbg", "regularization": 0.1}, [], "native"),
    ],
)
def test_misuse_is_explained(settings, triples, message):
    with pytest.raises(KgembError, match=message):
        ComplEx(**settings).fit(triples, 2, 1)


def test_the_long_recipe_is_a_set_of_keyword_arguments():
    ComplEx(**tomllib.loads((Path(__file__).parents[2] / "jobs/triples-long.toml").read_text())["relations"])


def test_gradient(check_gradient):
    rng = np.random.default_rng(0)
    table, log_chances = rng.normal(0, 0.7, (8, 6)).astype(np.float32), -rng.random(6, np.float32)
    negatives = np.int32([0, 2, 4, 5])
    asked = [(0, 6, [1, 2]), (3, 7, [3])]

    def loss(table):
        cubes = (np.hypot(table[:, :3], table[:, 3:]) ** 3).sum(axis=1)
        total = 0
        for head, relation, tails in asked:
            scores = table @ query_vectors(table[head], table[relation])
            rivals = [scores[j] - log_chances[j] for j in negatives if j not in {head, *tails}]
            for tail in tails:
                total += logsumexp([*rivals, *scores[list({head, *tails})]]) - scores[tail]
                total += 0.1 * cubes[[head, relation, tail]].sum()
        return total

    heads, relations, tails = zip(*asked, strict=True)
    queries = Queries(
        np.array(heads), np.array(relations), np.cumsum([0, *map(len, tails)]), np.concatenate(tails)
    )
    count = len(negatives) + 4 + len(queries.tails)
    slots = np.empty(count, np.int32), np.empty((count, 6), np.float32)
    places = np.full(6, -1, np.int32)
    gradients(table, queries, np.arange(2), negatives, log_chances, np.float32(0.1), places, *slots)
    check_gradient(loss, table, *slots)


def test_twins_share_vectors_and_keep_their_facts():
    towns, counties = np.arange(6000), 6000 + np.arange(40)
    facts = np.array([*((t, 0, counties[t % 40]) for t in towns), *((c, 0, 6040 + c % 4) for c in counties)])
    model = ComplEx(rank=64).fit(facts, 6044, 1)
    assert len(np.unique(model.entity_vectors, axis=0)) == 4 * 40 + 44
    np.testing.assert_array_equal(
        model.score_tails(towns[::7], 0 * towns[::7]).argmax(axis=1), facts[:6000:7, 2]
    )
