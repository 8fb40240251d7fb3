from dataclasses import fields

import numpy as np
import pytest

from kgemb.corpus.records import Token
from kgemb.features.labels import LABELS
from kgemb.features.trees import Trees

# "Ann Lee left New York" at 100 and "Zoë" at 130, with an empty sentence between them.
SENTENCES = [
    [
        Token(100, 103, "Ann", "PROPN", 2, "nsubj", "PERSON"),
        Token(104, 107, "Lee", "PROPN", 0, "flat:name"),
        Token(108, 112, "leave", "VERB", 2, "root"),
        Token(113, 116, "New", "PROPN", 4, "compound"),
        Token(117, 121, "York", "PROPN", 2, "obj", "GPE"),
        Token(122, 127, "to day\n", "NOUN", 2, "obl:tmod", "DATE"),
    ],
    [],
    [Token(130, 133, "Zoë", "PROPN", 0, "root", "deity")],
]
ORIGINS = [100, 129, 130]


def test_given_trees_count_offsets_within_the_sentence_and_share_one_tag_set():
    trees = Trees.from_tokens(SENTENCES, ORIGINS)
    assert len(trees) == 3
    assert trees.offsets.tolist() == [0, 6, 6, 7]
    assert trees.start.tolist() == [0, 4, 8, 13, 17, 22, 0]
    assert [LABELS[label] for label in trees.label[:6]] == ["nsubj", "flat", "root", "compound", "obj", "obl"]
    assert trees.lemmas[trees.lemma[5]] == "to_day"


def test_names_cover_whole_names_and_leave_out_dates():
    names = Trees.from_tokens(SENTENCES, ORIGINS).names()
    assert list(zip(*names, strict=True)) == [(0, 0, 7, "PERSON"), (0, 13, 21, "LOC"), (2, 0, 3, "MISC")]


@pytest.mark.parametrize("count", [0, 3])
def test_a_saved_batch_loads_unchanged(tmp_path, count):
    trees = Trees.from_tokens(SENTENCES[:count], ORIGINS[:count])
    trees.save(tmp_path / "cache")
    loaded = Trees.load(tmp_path / "cache")
    for field in fields(Trees):
        np.testing.assert_array_equal(getattr(loaded, field.name), getattr(trees, field.name), strict=True)
    assert len(loaded.names().start) == count
