import tracemalloc

import numpy as np
import pytest

from kgemb import EntityStore
from kgemb.corpus import Entity, Triple
from kgemb.entity_store import counts, mapping
from kgemb.entity_store.entities import Entities, entity_table
from kgemb.entity_store.facts import stored_facts
from kgemb.pipeline import facts, sums
from kgemb.pipeline.facts import Facts, with_facts

IDS = [f"e{number}" for number in range(150)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module, name in [(counts, "BLOCK_CELLS"), (sums, "BLOCK_CELLS"), (facts, "_BLOCK_FACTS")]:
        monkeypatch.setattr(module, name, 1000)
    monkeypatch.setattr(facts, "_READ_AT_ONCE", 300)
    monkeypatch.setattr(mapping, "_SPILL_BYTES", 1000)


@pytest.fixture
def bare():
    table = Entities.of(entity_table([Entity(name, name) for name in IDS]))
    return EntityStore({"entities.table": table.table, "entities.by_id": table.by_id}, {})


def triples(number, entities=150, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(number // 100):
        for head, relation, tail in rng.integers([entities, 4, entities], size=(100, 3)).tolist():
            yield Triple(IDS[head], [None, "a", "b", "c"][relation], IDS[tail])


def test_each_fact_is_kept_once_in_the_order_of_its_first_use(bare, tmp_path):
    first, second = list(triples(3000, 30)), list(triples(2500, 30, seed=1))
    store = bare
    for given in (first, second):
        store = with_facts(store, Facts.of(given, tmp_path), tmp_path)
    numbered = ((IDS.index(t.head), t.relation, IDS.index(t.tail)) for t in first + second)
    expected = list(dict.fromkeys((h, r, t) if r else (min(h, t), r, max(h, t)) for h, r, t in numbered))
    relations = [*store.relations, None]
    assert [(h, relations[r], t) for h, r, t in stored_facts(store).tolist()] == expected
    rows = np.arange(30)
    assert store.counts("facts").total(rows).sum() == 2 * sum(h != t for h, _, t in expected)
    assert store.counts("roles").total(rows).sum() == 2 * sum(r is not None for _, r, _ in expected)


def test_a_fact_follows_redirects_and_goes_with_an_end_that_is_no_entity(tmp_path):
    given = Facts.of([Triple("old", "in", "b"), Triple("c", "near", "list"), Triple("new", None, "b")])
    resolved = given.resolved(lambda name: {"old": "new", "list": None}.get(name, name), tmp_path)
    assert (resolved.ids, resolved.relations) == (["new", "b"], ["in"])
    assert resolved.rows.tolist() == [[0, 0, 1], [0, -1, 1]]


def test_ten_times_the_facts_take_little_more_memory(bare, tmp_path):
    def peak(number):
        tracemalloc.start()
        with_facts(bare, Facts.of(triples(number), tmp_path), tmp_path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(100)
    assert (peak(40_000) - peak(4000)) / 36_000 < 8  # Bytes for each fact, which itself has twelve.
