import collections
import random

import numpy as np
import pytest
from msgspec import structs

import kgemb
from kgemb.corpus import Mention
from kgemb.evaluate.discovery import DiscoveryTally
from kgemb.evaluate.report import figures
from kgemb.linker.results import Link

REFERENCE_NAMES = {
    "ner": "strong_mention_match",
    "nerc": "strong_typed_mention_match",
    "nerlc": "strong_typed_all_match",
    "ceafm": "mention_ceaf",
    "b_cubed": "b_cubed",
    "muc": "muc",
}


@pytest.fixture
def reference(monkeypatch):
    """neleval, the official scorer of TAC. It uses two names that Python and NumPy have since dropped."""
    monkeypatch.setattr(collections, "Sequence", collections.abc.Sequence, raising=False)
    monkeypatch.setattr(np, "int", int, raising=False)
    from neleval.annotation import Annotation
    from neleval.configs import get_measure
    from neleval.evaluate import Matrix

    def score(measure, gold, system):
        gold, system = ([Annotation.from_string(line) for line in side] for side in (gold, system))
        matrix = Matrix(*get_measure(measure).contingency(system, gold))
        return matrix.precision, matrix.recall, matrix.fscore

    return score


@pytest.mark.parametrize("seed", range(6))
def test_every_measure_equals_the_reference_scorer(reference, seed):
    chance = random.Random(seed)
    entities = [f"E{n}" for n in range(4 + 8 * seed)]
    tally, gold_lines, system_lines = DiscoveryTally(entities), [], []

    def label():
        return (
            chance.choice([chance.choice(entities)] * 2 + [None]),
            chance.randrange(3),
            chance.choice("PLO"),
        )

    for document in range(8):
        gold, found = [], []
        for start in range(0, 100, 5):
            true = label()
            said = [
                mine if chance.random() < 0.7 else other for mine, other in zip(true, label(), strict=True)
            ]
            end = start + chance.choice([3, 3, 3, 3, 2])
            if chance.random() < 0.85:
                entity, cluster, kind = true
                gold.append(Mention(start, start + 3, entity, cluster=str(cluster), type=kind))
                gold_lines.append(
                    f"{document}\t{start}\t{start + 3}\t{entity or f'NIL{document}{cluster}'}\t1\t{kind}"
                )
            if chance.random() < 0.85:
                entity, cluster, kind = said
                found.append(Link(start, end, "", entity, 1, [], cluster, type=kind))
                system_lines.append(
                    f"{document}\t{start}\t{end}\t{entity or f'NIL{document}{cluster}'}\t1\t{kind}"
                )
        tally.add(gold, found)
    metrics = tally.metrics()
    for field, measure in REFERENCE_NAMES.items():
        expected = reference(measure, gold_lines, system_lines)
        assert 0 < expected[2] < 1
        assert structs.astuple(getattr(metrics, field)) == pytest.approx(expected), field


def test_missing_labels_are_not_held_against_the_linker():
    tally = DiscoveryTally({"Sun"})
    gold = [Mention(0, 3, "Sun"), Mention(4, 7, "not in the store", type="loc"), Mention(8, 9, type="PER")]
    said = [(0, 3, "Sun", "LOC"), (4, 7, None, "LOC"), (8, 9, "Sun", "PER")]
    tally.add(
        gold, [Link(start, end, "", entity, 1, [], start, type=kind) for start, end, entity, kind in said]
    )
    metrics = tally.metrics()
    assert (metrics.nerc.f1, metrics.nerlc.f1, metrics.ceafm.f1, metrics.muc.f1) == (1, 1, 1, None)


def test_finding_nothing_scores_zero():
    tally = DiscoveryTally({"Sun"})
    tally.add([Mention(0, 3, "Sun"), Mention(4, 7, "Sun")], [])
    assert {scores.f1 for scores in structs.astuple(tally.metrics())} == {0}


def test_evaluate_reports_discovery_and_the_coreference_of_given_mentions(example_store):
    text = "Venus is a planet. Venus is hot. Seattle is a port city."
    spans = [(0, 5, "Venus", "a"), (19, 24, "Venus", "b"), (33, 40, "Seattle", "c")]
    mentions = [dict(zip(("start", "end", "entity", "cluster"), span, strict=True)) for span in spans]
    metrics = kgemb.evaluate(example_store, [{"text": text, "mentions": mentions}] * 2)
    assert (metrics.discovery.nerlc.recall, metrics.discovery.muc.recall) == (1, 1)
    assert (metrics.coreference.b_cubed.precision, metrics.coreference.b_cubed.recall) == (2 / 3, 1)
    assert {"NERC", "NERLC", "CEAFm", "B-cubed", "MUC", "coreference, MUC"} <= dict(figures(metrics)).keys()
