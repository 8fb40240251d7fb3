import numpy as np
import pyarrow as pa
import pytest

import kgemb
from kgemb import EntityStore, KgembError
from kgemb.entity_store import neighbors
from kgemb.entity_store.entities import Strings
from kgemb.entity_store.index import INDEX_FROM, build_index
from kgemb.entity_store.vectors import Vectors, unit


@pytest.fixture
def store(example_store):
    return EntityStore.open(example_store)


@pytest.mark.parametrize("space", ["combined", "syntax", "graph", "words", "relations"])
def test_neighbours_equal_brute_force(store, space, monkeypatch):
    monkeypatch.setattr("kgemb.entity_store.vectors.CHUNK_ROWS", 7)
    vectors = unit(store.vectors(space))
    cosines = vectors @ vectors[store.ids.index("Seattle")]
    expected = [store.ids[row] for row in np.argsort(-cosines)[1:6]]
    assert [neighbor.entity for neighbor in store.neighbors("Seattle", 5, space=space)] == expected


def test_a_team_is_nearest_to_teams_by_syntax(store):
    for entity, _ in store.neighbors("Seattle Sounders FC", 3, space="syntax"):
        assert "city" not in store.entity(entity).types


def test_more_neighbours_than_exist_gives_a_short_list(store):
    found = [neighbor.entity for neighbor in store.neighbors("Seattle", 10_000)]
    assert sorted(found) == sorted(set(store.ids) - {"Seattle"})


def test_the_type_filter_ignores_case(store):
    found = store.neighbors("Seattle", 50, type="Airport")
    assert found
    assert all("airport" in store.entity(entity).types for entity, _ in found)


def test_mistakes_get_a_way_out(store):
    with pytest.raises(KgembError, match=r'No entity "Seatle" in this store\. Did you mean "Seattle"'):
        store.neighbors("Seatle")
    with pytest.raises(KgembError, match="It has: combined, syntax"):
        store.vectors("colour")
    with pytest.raises(KgembError, match='Did you mean "located in"'):
        store.complete("Seattle", relation="locatedin")
    with pytest.raises(KgembError, match="takes a list"):
        store.neighbors_many("Seattle")
    with pytest.raises(KgembError, match="at least 1"):
        store.search("Seattle", -1)
    with pytest.raises(KgembError, match='the type "dragon"'):
        store.neighbors("Seattle", type="dragon")


def test_a_missing_type_is_inferred(store):
    types = [c for c in store.complete("Vancouver Whitecaps FC", 2) if c.kind == "type"]
    assert not any(completion.seen for completion in types)
    assert any("team" in completion.name for completion in types)


def test_completion_marks_what_was_seen(store):
    seen = {(c.kind, c.name) for c in store.complete("Seattle", 50) if c.seen}
    assert {("type", "city"), ("pattern", "mayor of X"), ("fact", "located in")} <= seen


def test_a_relation_is_answered_both_ways(store):
    tail = store.complete("Seattle", relation="located in")[0]
    heads = store.complete(tail.entity, relation="located in", reverse=True)
    assert (tail.entity, tail.seen) == ("Washington (state)", True)
    assert "Seattle" in [head.entity for head in heads if head.seen]
    assert store.ids[store.score_tails(["Seattle"], ["located in"])[0].argmax()] == tail.entity


def test_an_entity_with_no_evidence_has_no_vector_and_no_neighbour(tmp_path):
    edges = [(str(node), str((node + 1) % 12)) for node in range(12)]
    store = kgemb.build(out=tmp_path / "store", entities=[{"id": "alone"}], relations=edges)
    assert not store.vectors()[store.ids.index("alone")].any()
    assert not store.vectors("words").any()
    assert store.neighbors("alone") == []
    assert "alone" not in [neighbor.entity for neighbor in store.neighbors("3", 50)]


def test_the_index_agrees_with_exact_search_and_sees_patched_rows():
    rng, size = np.random.default_rng(0), INDEX_FROM
    dense = rng.standard_normal((500, 16))[rng.integers(0, 500, size)] + 0.3 * rng.standard_normal((size, 16))
    vectors = Vectors.of(unit(dense))
    index = build_index(vectors, 0)
    vectors = vectors.replaced(np.array([5, size]), vectors.take(np.array([1, 0])))
    ids = Strings(pa.chunked_array([pa.array(map(str, range(size + 1)), pa.large_string())]))
    search = neighbors.NeighborSearch(vectors, index, ids)
    rough, exact = (search.nearest(np.arange(50), 10, None, flag) for flag in (False, True))
    assert (rough[0][0].entity, rough[1][0].entity) == (str(size), "5")
    shared = [len({n.entity for n in a} & {n.entity for n in b}) for a, b in zip(rough, exact, strict=True)]
    assert np.mean(shared) >= 9.5


def test_a_large_space_is_searched_as_a_small_one_is(example_store, monkeypatch):
    small = kgemb.EntityStore.open(example_store).neighbors("Seattle", space="graph")
    monkeypatch.setattr("kgemb.entity_store.neighbors.INDEX_FROM", 1)
    assert kgemb.EntityStore.open(example_store).neighbors("Seattle", space="graph") == small


@pytest.mark.parametrize("name", ["seatle", "portlnd", "vancouvr"])
def test_a_search_for_fewer_gives_the_first_of_a_search_for_more(own_store, name):
    store = EntityStore.open(own_store)
    assert store.search(name, 1) == store.search(name)[:1] != []
