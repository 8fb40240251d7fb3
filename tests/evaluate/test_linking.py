import json

import pytest

import kgemb
from kgemb import KgembError
from kgemb.corpus import read_documents
from kgemb.evaluate.linking import evaluate_links


def document(text, entity):
    return {"text": text, "mentions": [{"start": 0, "end": text.index(" "), "entity": entity}]}


def test_figures_follow_their_definitions(example_store):
    documents = [
        document("Venus is a planet.", "Venus"),
        document("Venus is a planet.", "Sun"),
        document("Zorblat is here.", "Sun"),
        document("Zorblat is here.", None),
        document("Venus is a planet.", "Venus Williams"),
    ]
    metrics = kgemb.evaluate(example_store, documents)
    assert (metrics.mentions, metrics.known) == (5, 3)
    assert (metrics.accuracy_known, metrics.accuracy_all, metrics.prior_known) == (1 / 3, 1 / 4, 1 / 3)
    assert (metrics.nil.precision, metrics.nil.recall) == (1 / 2, 1 / 2)
    assert (metrics.end_to_end.precision, metrics.end_to_end.recall) == (1 / 3, 1 / 3)
    assert metrics.calibration_error == pytest.approx(0.6, abs=0.05)
    assert {kind.kind: kind.count for kind in metrics.errors} == {
        "not among the candidates": 2,
        "linked, but not in the store": 1,
    }


def test_no_labels_is_an_error(example_store):
    with pytest.raises(KgembError, match="nothing to evaluate"):
        kgemb.evaluate(example_store, [{"text": "Venus is a planet."}])


def test_relations_alone_give_a_store_that_finds_held_out_facts(tmp_path):
    facts = [(f"p{p}", "lives in", f"town{p % 8}") for p in range(160)]
    facts += [(f"p{p}", "supports", f"club{p % 8}") for p in range(160)]
    store = kgemb.build(out=tmp_path / "store", relations=facts[8:])
    test = tmp_path / "test.tsv"
    test.write_text(
        "".join("\t".join(fact) + "\n" for fact in [*facts[:8], ("stranger", "lives in", "town0")])
    )
    metrics = kgemb.evaluate(store, test)
    assert metrics.triples == 9
    assert 0.7 < metrics.mrr <= 8 / 9
    assert store.score_heads(["town0", "town1"], ["lives in"] * 2).shape == (2, len(store))


@pytest.mark.filterwarnings("ignore")
def test_a_graph_method_is_chosen_in_the_job(tmp_path):
    edges = [(f"{side}{i}", f"{side}{j}") for side in "ab" for i in range(10) for j in range(i)]
    store = kgemb.build(
        out=tmp_path / "store", relations=edges, job={"graph": {"method": "node2vec", "rank": 8}}
    )
    assert store.vectors("graph").shape == (20, 8)
    assert {neighbor.entity[0] for neighbor in store.neighbors("a0", 5)} == {"a"}


def test_each_pass_hands_the_linker_every_document_in_one_stream(example_store):
    class Recording(kgemb.Linker):
        def stream(self, documents, **options):
            streams.append(ids := [])
            return super().stream((ids.append(d.id) or d for d in documents), **options)

    streams = []
    replies = [document("Venus is a planet.", "Venus") | {"id": f"c{n}", "parent": "a"} for n in range(150)]
    documents = [*replies, {"id": "a", "text": "The Sun is a star."}]
    metrics = evaluate_links(Recording(example_store), read_documents(documents))
    assert streams == [[d["id"] for d in documents]] * 2
    assert (metrics.mentions, metrics.end_to_end.precision, metrics.end_to_end.recall) == (150, 1, 1)


def test_a_parent_is_found_at_any_distance_in_a_file(example_store, tmp_path, monkeypatch):
    monkeypatch.setattr("kgemb.linker.threads.REMEMBERED_CHARS", 1000)
    documents = [{"id": f"a{n}", "text": "The Sun is a star."} for n in range(20)]
    documents.append(document("Venus is a planet.", "Venus") | {"parent": "a0"})
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, documents)))
    metrics = kgemb.evaluate(example_store, tmp_path / "test.jsonl")
    assert (metrics.accuracy_known, metrics.end_to_end.recall) == (1, 1)


def test_the_prior_is_that_of_the_documents_language(own_store):
    store = kgemb.add_language(own_store, "fr", titles=[("Soleil", "Sun")])
    french = document("Soleil et lune.", "Sun")
    assert kgemb.evaluate(store, french, lang="fr").prior_known == 1
    assert kgemb.evaluate(store, [french | {"lang": "fr"}, french]).prior_known == 1 / 2


def test_triples_come_in_any_table_format_and_some_must_be_known(example_store, tmp_path):
    test, header = tmp_path / "test.tab", "head\trelation\ttail\n"
    test.write_text(header + "Portland Timbers\tbased in\tPortland, Oregon\n")
    assert kgemb.evaluate(example_store, test).mrr > 0
    test.write_text(header + "Q1\tP1\tQ2\n")
    with pytest.raises(KgembError, match="none has a head, relation and tail that this store knows"):
        kgemb.evaluate(example_store, test)
