import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgemb.corpus.records import Token
from kgemb.features.labels import LABELS, POS_TAGS
from kgemb.features.patterns import extract_patterns
from kgemb.features.trees import Trees


def tree(written: str) -> tuple[str, list[Token]]:
    """Each word is form[=lemma]/POS/head/label[/entity type]. Heads count from 1, and 0 is the root."""
    text, tokens = "", []
    for index, word in enumerate(written.split()):
        form, pos, head, *tags = word.split("/")
        form, _, lemma = form.partition("=")
        parent = int(head) - 1 if int(head) else index
        tokens.append(Token(len(text), len(text) + len(form), lemma or form, pos, parent, *tags))
        text += form + " "
    return text, tokens


def patterns_of(written: str, mention: str) -> set[str]:
    text, tokens = tree(written)
    start = text.index(mention)
    patterns = extract_patterns(Trees.from_tokens([tokens], [0]), [0], [start], [start + len(mention)])
    return set(patterns.names(np.arange(len(patterns))))


# A sentence as spaCy's English models label it, the same under Universal Dependencies, and its mentions.
CASES = {
    "active": (
        "Seattle/PROPN/2/nsubj/ORG beat/VERB/0/ROOT Portland/PROPN/2/dobj/ORG",
        "Seattle/PROPN/2/nsubj/ORG beat/VERB/0/root Portland/PROPN/2/obj/ORG",
        {"Seattle": {"X beat", "X beat ORG", "X VERB"}, "Portland": {"beat X", "ORG beat X", "VERB X"}},
    ),
    "passive": (
        "Portland/PROPN/3/nsubjpass/ORG was/AUX/3/auxpass beaten=beat/VERB/0/ROOT by/ADP/3/agent "
        "Seattle/PROPN/4/pobj/ORG",
        "Portland/PROPN/3/nsubj:pass/ORG was/AUX/3/aux:pass beaten=beat/VERB/0/root by/ADP/5/case "
        "Seattle/PROPN/3/obl:agent/ORG",
        {"Seattle": {"X beat", "X beat ORG", "X VERB"}, "Portland": {"beat X", "ORG beat X", "VERB X"}},
    ),
    "path": (
        "It/PRON/2/nsubj serves=serve/VERB/0/ROOT the/DET/4/det city/NOUN/2/dobj of/ADP/4/prep "
        "Kent/PROPN/5/pobj/GPE",
        "It/PRON/2/nsubj serves=serve/VERB/0/root the/DET/4/det city/NOUN/2/obj of/ADP/6/case "
        "Kent/PROPN/4/nmod/place",
        {
            "It": {"X serve", "X serve city", "X serve city of LOC", "X VERB"},
            "Kent": {"city of X", "serve city of X", "NOUN of X", "of X"},
        },
    ),
    "copula": (
        "Kent/PROPN/2/nsubj/LOC is=be/AUX/0/ROOT seat/NOUN/2/attr of/ADP/3/prep Portage/PROPN/4/pobj/LOC",
        "Kent/PROPN/3/nsubj/LOC is=be/AUX/3/cop seat/NOUN/0/root of/ADP/5/case Portage/PROPN/3/nmod/LOC",
        {
            "Kent": {"X be", "X be seat", "X be seat of LOC", "X VERB"},
            "Portage": {"seat of X", "be seat of X", "NOUN of X", "of X"},
        },
    ),
    "copula with a preposition": (
        "Kent/PROPN/2/nsubj/LOC is=be/AUX/0/ROOT in/ADP/2/prep Ohio/PROPN/3/pobj/LOC",
        "Kent/PROPN/4/nsubj/LOC is=be/AUX/4/cop in/ADP/4/case Ohio/PROPN/0/root/LOC",
        {"Kent": {"X be", "X be in LOC", "X VERB"}, "Ohio": {"be in X", "VERB in X", "in X"}},
    ),
    "conjuncts": (
        "Fly/VERB/0/ROOT into/ADP/1/prep Oslo/PROPN/2/pobj/LOC and/CCONJ/3/cc Rome/PROPN/3/conj/LOC",
        "Fly/VERB/0/root into/ADP/3/case Oslo/PROPN/1/obl/LOC and/CCONJ/5/cc Rome/PROPN/3/conj/LOC",
        dict.fromkeys(("Oslo", "Rome"), frozenset({"fly into X", "VERB into X", "into X", "X and LOC"})),
    ),
    "shared subject": (
        "Ann/PROPN/2/nsubj sang=sing/VERB/0/ROOT and/CCONJ/2/cc left=leave/VERB/2/conj",
        "Ann/PROPN/2/nsubj sang=sing/VERB/0/root and/CCONJ/4/cc left=leave/VERB/2/conj",
        {"Ann": {"X sing", "X leave", "X VERB"}},
    ),
    "title": (
        "President/PROPN/3/compound Ann/PROPN/3/compound Lee/PROPN/0/ROOT",
        "President/PROPN/0/root Ann/PROPN/1/flat Lee/PROPN/1/flat",
        {"Ann Lee": {"president X", "NOUN X"}},
    ),
    "apposition": (
        "Ann/PROPN/2/compound Lee/PROPN/0/ROOT ,/PUNCT/2/punct the/DET/5/det quarterback/NOUN/2/appos",
        "Ann/PROPN/0/root Lee/PROPN/1/flat ,/PUNCT/5/punct the/DET/5/det quarterback/NOUN/1/appos",
        {"Ann Lee": {"X, quarterback", "X, NOUN"}},
    ),
    "place in a place": (
        "Kent/PROPN/0/ROOT/LOC ,/PUNCT/1/punct Ohio/PROPN/1/appos/LOC",
        "Kent/PROPN/0/root/LOC ,/PUNCT/3/punct Ohio/PROPN/1/nmod:unmarked/LOC",
        {"Kent": {"X, LOC"}, "Ohio": {"LOC, X"}, "Kent , Ohio": {"X"}},
    ),
    "possessive": (
        "Poland/PROPN/3/poss 's/PART/1/case capital/NOUN/0/ROOT",
        "Poland/PROPN/3/nmod:poss 's/PART/1/case capital/NOUN/0/root",
        {"Poland": {"X's capital", "X's NOUN"}},
    ),
    "relative clause": (
        "the/DET/2/det Beatles/PROPN/0/ROOT who/PRON/4/nsubj split/VERB/2/relcl up/ADP/4/prt",
        "the/DET/2/det Beatles/PROPN/0/root who/PRON/4/nsubj split/VERB/2/acl:relcl up/ADP/4/compound:prt",
        {"Beatles": {"the X", "X split up", "X VERB"}},
    ),
    "modifier": (
        "Arsenal/PROPN/2/compound/ORG defender/NOUN/3/compound Adams/PROPN/0/ROOT/PERSON",
        "Arsenal/PROPN/2/compound/ORG defender/NOUN/3/nmod:desc Adams/PROPN/0/root/PERSON",
        {"Arsenal": {"X defender", "X defender PERSON", "X NOUN"}},
    ),
    "hyphen": (
        "Oslo/PROPN/3/npadvmod -/PUNCT/3/punct based=base/VERB/4/amod firm/NOUN/0/ROOT",
        "Oslo/PROPN/3/obl:unmarked -/PUNCT/1/punct based=base/VERB/4/amod firm/NOUN/0/root",
        {"Oslo": {"X-base", "X-base firm", "X-VERB"}},
    ),
}
PATH = CASES["path"][0]


@pytest.mark.parametrize("case", CASES)
def test_both_label_schemes_give_the_expected_patterns(case):
    english, universal, expected = CASES[case]
    for mention, patterns in expected.items():
        assert patterns_of(english, mention) == patterns
        assert patterns_of(universal, mention) == patterns


def test_a_span_takes_in_the_tokens_that_it_touches():
    assert patterns_of(PATH, "en") == patterns_of(PATH, "Kent")
    assert patterns_of(PATH, " ") == set()
    assert patterns_of(PATH, "city of Kent") == {"serve X", "VERB X", "the X"}


def test_keys_and_names_match_one_to_one_across_batches():
    written = [tree(sentence)[1] for case in CASES.values() for sentence in case[:2]]
    pairs = set()
    for batch in (written, written[::-1], written[:1]):
        trees = Trees.from_tokens(batch, [0] * len(batch))
        sentence = np.arange(len(trees)).repeat(np.diff(trees.offsets))
        patterns = extract_patterns(trees, sentence, trees.start, trees.end)
        pairs |= set(zip(patterns.key.tolist(), patterns.names(np.arange(len(patterns))), strict=True))
    assert len(pairs) == len({key for key, _ in pairs}) == len({name for _, name in pairs})


def test_keys_are_the_same_in_another_process():
    script = """
from kgemb.corpus.records import Token
from kgemb.features.patterns import extract_patterns
from kgemb.features.trees import Trees
tokens = [Token(0, 3, "ann", "PROPN", 1, "nsubj"), Token(4, 8, "sing", "VERB", 1, "root")]
print(extract_patterns(Trees.from_tokens([tokens], [0]), [0], [0], [3]).key[0])
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    trees = Trees.from_tokens([tree(CASES["shared subject"][0])[1]], [0])
    assert int(printed) == extract_patterns(trees, [0], [0], [3]).key[0]


def test_no_mentions_and_mentions_of_no_sentence():
    assert extract_patterns(Trees.from_tokens([], []), [], [], []).names([]) == []
    with pytest.raises(IndexError):
        extract_patterns(Trees.from_tokens([tree(PATH)[1]], [0]), [1], [0], [2])


@settings(deadline=None, max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(POS_TAGS), st.integers(-1, 8), st.sampled_from(LABELS)), max_size=8),
    st.integers(0, 7),
    st.integers(1, 3),
)
def test_any_heads_and_labels_give_sound_patterns_without_the_mentions_own_words(words, first, length):
    tokens = [Token(2 * i, 2 * i + 1, f"w{i}", *word) for i, word in enumerate(words)]
    patterns = extract_patterns(
        Trees.from_tokens([tokens], [0]), [0], [2 * first], [2 * (first + length) - 1]
    )
    names = patterns.names(np.arange(len(patterns)))
    assert bool(names) == (first < len(tokens))
    assert len(set(patterns.key.tolist())) == len(names)
    for name in names:
        assert name.count("X") == 1
        assert not any(f"w{own}" in name for own in range(first, first + length))
