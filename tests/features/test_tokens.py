import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgemb.corpus import Document, Mention
from kgemb.features.cooccurrence import nearby
from kgemb.features.sentences import MAX_SENTENCE_TOKENS, cut_sentences, mention_patterns, sentence_starts
from kgemb.features.spans import Spans
from kgemb.features.tokens import span_keys, tokenize, word_keys


def keys(*names):
    tokens = tokenize(names)
    return span_keys(tokens, tokens.offsets[:-1], tokens.offsets[1:])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Machine learning", "Machine Learning"),
        ("Zoë Saldaña", unicodedata.normalize("NFD", "Zoë Saldaña")),
        ("서울", unicodedata.normalize("NFD", "서울")),
        ("Łódź", "Lodz"),
        ("Straße", "STRASSE"),
        ("PS-LX 350H", "pslx350h"),
    ],
)
def test_spellings_of_one_name_share_a_key(left, right):
    names, _ = keys(left, right)
    assert names[0] == names[1]


def test_signs_that_matter_keep_names_apart():
    assert len(set(keys("C", "C++", "C#")[0])) == 3


def test_forms_tell_the_country_from_the_pronoun():
    names, forms = keys("US", "us")
    assert names[0] == names[1]
    assert forms[0] != forms[1]


def test_word_keys_equal_the_tokenizers():
    assert word_keys("the cat").tolist() == tokenize(["The cat"]).key.tolist()


def test_sentences_end_at_full_stops_but_not_at_abbreviations():
    text = "Dr. Lee met J. Doe in St. Louis. It rained\nall day.\nNext heading"
    tokens = tokenize([text])
    found = cut_sentences([Document(text)], tokens, np.arange(len(tokens.key)))
    assert found.texts == ["Dr. Lee met J. Doe in St. Louis.", "It rained\nall day.", "Next heading"]


def test_run_on_text_is_cut():
    assert np.diff(sentence_starts(tokenize(["word " * 500]))).max() == MAX_SENTENCE_TOKENS


def test_nearby_skips_negative_items_and_stays_within_bounds():
    items, bounds = np.array([9, 1, -1, 2, 0, 3, 4, 5], np.int32), np.array([[1], [4], [5], [7]])
    _, item, distance = nearby(items, *bounds, 3)
    assert list(zip(item.tolist(), distance.tolist(), strict=True)) == [(2, 1), (1, 2), (3, 1), (4, 2)]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text(max_size=40), max_size=4))
def test_tokens_are_ordered_slices_that_do_not_depend_on_the_batch(strings):
    tokens = tokenize(strings)
    for index, string in enumerate(strings):
        own, alone = tokens.selected(np.array([index])), tokenize([string])
        assert all(np.array_equal(left, right) for left, right in zip(own, alone, strict=True))
        bounds = np.stack([own.start, own.end], axis=1).ravel().tolist()
        assert [0, *bounds, len(string)] == sorted([0, *bounds, len(string)])


def test_empty_trees_count_as_none():
    documents, tokens = [Document("Ann", mentions=[Mention(0, 3)], trees=[[]])], tokenize(["Ann"])
    assert not mention_patterns(documents, tokens, Spans.given(documents, tokens), None).batches
