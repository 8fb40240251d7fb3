import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgemb.corpus import Redirect, normalise_title, resolve_redirects
from kgemb.corpus.wikitext import Site, convert

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def links(article):
    return [(article.text[m.start : m.end], m.entity) for m in article.mentions]


@pytest.mark.parametrize(
    ("wikitext", "text", "expected"),
    [
        ("[[radical]]s agree", "radicals agree", [("radicals", "Radical")]),
        ("😀 [[ paris%2C_Texas#Past |''Paris'']].", "😀 Paris.", [("Paris", "Paris, Texas")]),
        ("[[AT&amp;T]]&nbsp;&copy", "AT&T &copy", [("AT&T", "AT&T")]),
        ("[[CSI: Miami]][[de:Miami]]", "CSI: Miami", [("CSI: Miami", "CSI: Miami")]),
        ("[[wikt:run|run]] [[:fr:Lyon|Lyon]] [[#Past|then]]", "run Lyon then", []),
        ("a[[File:x.png|thumb|of [[Rome]] [http://x.test y]]] b", "a b", []),
        ("a<ref name=x/> b<ref>[[C]]</ref><!-- [[D]] -->.", "a b.", []),
        ("a {{x|{{y|[[B]]}}}}b", "a b", []),
        ("{{nowrap|[[A|b]] c}} {{lang|fr|oui|italic=no}}", "b c oui", [("b", "A")]),
        ("a {{lang|fr|{{x}}}} b", "a b", []),
        ("{{convert|5|to|9|km|mi}} long", "5 to 9 km long", []),
        ("a\n{|\n| [[B]]\n{|\n|c\n|}\n|}\nd<table><td>e</td></table>", "a\nd", []),
        ("a\nb\n\n== C ==\n* [[D]]\n## e\nf", "a b\nD\ne\nf", [("D", "D")]),
        ("<nowiki>[[a]]</nowiki> [https://x.test b] 1 < 2", "[[a]] b 1 < 2", []),
        ("Ann ({{IPA|an}}; born 1950) and Bo ({{IPA|bo}})", "Ann (born 1950) and Bo", []),
        (":''For the band see [[B]].''\nText", "Text", []),
        ("a {{open <ref>[[B]]", "a open B", [("B", "B")]),
    ],
)
def test_markup_becomes_prose_with_links(wikitext, text, expected):
    article = convert(wikitext, Site())
    assert (article.text, links(article)) == (text, expected)


@pytest.mark.parametrize(
    "opener",
    ["{{a|", "{{nowrap|a", "[[a|", "[[File:a|", "<ref>", "<b ", "\n{|", "[//a ", "'''a''", "(", "\n="],
)
def test_much_unclosed_markup_leaves_the_rest_readable(opener):
    # At this size, a pass that rescans for each opener would never end.
    article = convert("[[First]]\n\n" + opener * 100_000 + "\n\n[[Last]]", Site())
    assert links(article) == [("First", "First"), ("Last", "Last")]


def test_templates_nested_beyond_the_limit_are_dropped():
    assert convert("a " + "{{nowrap|" * 50_000 + "b" + "}}" * 50_000, Site()).text == "a"


MARKUP = "[[ ]] [[ ]] [ ] | | {{ }} {{nowrap| '' ''' <ref> </ref> <nowiki> </nowiki> <!-- --> <b> ( ) ; : * ="
FRAGMENTS = [
    *MARKUP.split(),
    "[[a|b|c]]",
    "File:",
    "[//x",
    "&#1;",
    "&#10;",
    "\x01",
    "\n",
    "\n{|",
    " ",
    "a",
    "é",
]


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_any_markup_gives_ordered_spans_inside_clean_text(wikitext):
    article = convert(wikitext, Site())
    assert not set("\x01\x02\x03") & set(article.text + article.lead + "".join(article.bold))
    bounds = [offset for mention in article.mentions for offset in (mention.start, mention.end)]
    assert bounds == sorted(bounds) and all(offset <= len(article.text) for offset in bounds)
    assert all(label and label == label.strip() and "\n" not in label for label, _ in links(article))


words = st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=8)
noise = st.sampled_from(
    [" ", "\n", "\n\n* ", " 😀 ", " {{x|[[y]]}} ", " <ref>[[z]]</ref> ", " &amp; ", " ''a'' "]
)


@seeded
@given(st.lists(st.tuples(words, words, noise), max_size=8))
def test_each_link_keeps_its_label_and_target(parts):
    article = convert("".join(f"[[{target}|{label}]]{gap}" for target, label, gap in parts), Site())
    assert links(article) == [(label, normalise_title(target)) for target, label, _ in parts]


@pytest.mark.parametrize(
    ("title", "expected"),
    [(" new__York ", "New York"), ("Cafe\u0301\u200e", "Café"), ("ß", "ß"), ("100% Fun", "100% Fun")],
)
def test_titles_are_normalised(title, expected):
    assert normalise_title(title) == expected


def test_redirect_chains_end_and_loops_lead_nowhere():
    steps = {"a": "b", "b": "c", "d": "a", "x": "y", "y": "x", "z": "x", "s": "s", "p": "q", "q": None}
    expected = dict.fromkeys("abd", "c") | dict.fromkeys("xyzspq")
    assert resolve_redirects(Redirect(*step) for step in steps.items()) == expected
    assert resolve_redirects(steps) == expected
