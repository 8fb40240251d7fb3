import pytest
from msgspec import structs

import kgemb
from kgemb.entity_store.facts import stored_facts
from kgemb.evaluate.triples import evaluate_triples


def test_leaving_out_the_entities_with_no_fact_changes_no_rank(example_store, tmp_path):
    store = kgemb.EntityStore.open(example_store)
    facts, factless = stored_facts(store), store.space("relations").slots.argmin()
    assert not store.vectors("relations")[factless].any()
    head, relation, tail = facts[0]
    test = [*facts[::5, ::-1], (head, relation, factless), (factless, relation, tail), (head, relation, -1)]
    ids, table = [*store.ids, "Atlantis"], tmp_path / "test.tsv"
    table.write_text(
        "head\trelation\ttail\n" + "".join(f"{ids[h]}\t{store.relations[r]}\t{ids[t]}\n" for h, r, t in test),
        "utf-8",
    )
    among_all = evaluate_triples(store.score_tails, store.score_heads, test, facts, len(store))
    assert structs.astuple(kgemb.evaluate(store, table)) == pytest.approx(structs.astuple(among_all))
