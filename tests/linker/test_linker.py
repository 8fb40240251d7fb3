import unicodedata

import pytest

import kgemb
from kgemb import KgembError, KgembWarning, Linker
from kgemb.linker.nil_clusters import assign_nil_ids

SOUNDERS, AIRPORT = "Seattle Sounders FC", "Seattle-Tacoma International Airport"
TABLE = [
    {"id": "apple", "name": "Apple Inc.", "aliases": ["Apple"], "description": "A maker of phones."},
    {"id": "ml", "name": "Machine learning"},
    {"id": "us", "name": "United States", "aliases": ["US"]},
    {"id": "bbc", "name": "BBC"},
    {"id": "specials", "name": "BBC Wildlife Specials"},
    {"id": "paris", "name": "Paris"},
    {"id": "zoe", "name": "Zoë Saldaña"},
    {"id": "eighth", "name": "Symphony No. 8"},
    {"id": "deck", "name": "PS-LX350H"},
    {"id": "nardelli", "name": "Robert Nardelli"},
    {"id": "who", "name": "World Health Organization"},
    {"id": "croatia", "name": "Croatia"},
    {"id": "otter", "name": "Sea otter"},
    {"id": "planet", "name": "Mercury (planet)", "description": "The planet whose orbit is nearest the Sun."},
    {
        "id": "metal",
        "name": "Mercury (element)",
        "description": "A toxic liquid metal, used in thermometers.",
    },
    {"id": "small", "name": "Springfield", "popularity": 900},
    {"id": "large", "name": "Springfield", "popularity": 150_000},
]


@pytest.fixture(scope="module")
def linker(example_store):
    return Linker(example_store)


@pytest.fixture(scope="module")
def table_linker(tmp_path_factory):
    return Linker(kgemb.build(out=tmp_path_factory.mktemp("table") / "store", entities=TABLE))


def marked(text, **fields):
    """A document whose mentions are the pieces of `text` in brackets."""
    pieces = text.replace("]", "[").split("[")
    bounds = [len("".join(pieces[:index])) for index in range(1, len(pieces))]
    spans = zip(bounds[::2], bounds[1::2], strict=True)
    return {
        "text": "".join(pieces),
        "mentions": [{"start": start, "end": end, **fields} for start, end in spans],
    }


def entities(links):
    return [link.entity for link in links]


def found(linker, text):
    return [(link.text, link.entity) for link in linker.link(text) if link.entity]


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("Seattle beat Portland yesterday.", SOUNDERS),
        ("The mayor of Seattle resigned.", "Seattle"),
        ("Our flight lands at Seattle at noon.", AIRPORT),
        ("Mercury orbits the Sun inside Venus.", "Mercury (planet)"),
        ("The compiler is written in Java.", "Java (programming language)"),
    ],
)
def test_context_picks_the_sense(linker, text, entity):
    assert linker.link(text)[0].entity == entity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I ate an apple", []),
        ("She bought a phone from Apple.", [("Apple", "apple")]),
        (
            "We teach Machine Learning and machine learning.",
            [("Machine Learning", "ml"), ("machine learning", "ml")],
        ),
        ("They told us about the US.", [("US", "us")]),
        ("Watch BBC Wildlife Specials on the BBC.", [("BBC Wildlife Specials", "specials"), ("BBC", "bbc")]),
        ("He conducted Symphony No. 8 twice.", [("Symphony No. 8", "eighth")]),
        ("My pslx350h hums, as does my PS LX-350H.", [("pslx350h", "deck"), ("PS LX-350H", "deck")]),
        ("Mercury is a toxic metal.", [("Mercury", "metal")]),
        ("The orbit of Mercury is near the Sun.", [("Mercury", "planet")]),
        ("We drove to Springfield.", [("Springfield", "large")]),
        ("", []),
        ("?! …", []),
    ],
)
def test_a_table_alone_links(table_linker, text, expected):
    assert found(table_linker, text) == expected


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("I ate an [apple]", None),
        ("We met [Robert Smithers].", None),
        ("We flew to [Helsinki].", None),
        (unicodedata.normalize("NFD", "[Zoë Saldaña] acts."), "zoe"),
        ("[Zoe Saldana] acts.", "zoe"),
        ("Three [sea otters] swam.", "otter"),
        ("[Paris's] mayor spoke.", "paris"),
        ("[Nardelli] quit.", "nardelli"),
        ("[Robert Nardeli] quit.", "nardelli"),
        ("The [WHO] warned of it.", "who"),
        ("A [Croatian] won.", "croatia"),
        ("Only signs: [?!]", None),
    ],
)
def test_candidates_reach_past_exact_names_but_not_too_far(table_linker, text, entity):
    assert entities(table_linker.link(marked(text))) == [entity]


@pytest.mark.parametrize(
    "text", ["Paris, Paris. Paris.", "Paris,\tParis.\r\nParis.", "😀 Paris 👩‍👩‍👧 Paris é Paris"]
)
def test_offsets_slice_the_original_text(table_linker, text):
    assert [text[link.start : link.end] for link in table_linker.link(text)] == ["Paris"] * 3


def test_given_spans_come_back_in_their_order_even_if_they_overlap(linker):
    spans = [(13, 21), (0, 7), (0, 7), (0, 12)]
    links = linker.link(
        {"text": "Seattle beat Portland", "mentions": [{"start": s, "end": e} for s, e in spans]}
    )
    assert [(link.start, link.end) for link in links] == spans
    assert linker.link({"text": "Seattle beat Portland", "mentions": []}) == []


def test_found_spans_fed_back_give_the_same_links(linker):
    text = "Seattle beat Portland. Ada Quill flew into Denver, and Quill wrote Java on the way."
    links = linker.link(text)
    assert linker.link({"text": text, "mentions": [{"start": m.start, "end": m.end} for m in links]}) == links


def test_gold_labels_are_not_read(linker):
    text = "[Seattle] beat Portland."
    assert linker.link(marked(text, entity=AIRPORT) | {"entity": AIRPORT}) == linker.link(marked(text))


def test_a_batch_links_as_its_documents_do_alone(linker):
    texts = ["Seattle beat Portland.", "", marked("I live in [Seattle]."), "Java is an island of Indonesia."]
    for together, text in zip(linker.link_many(texts), texts, strict=True):
        alone = linker.link(text)
        assert entities(together) == entities(alone)
        assert [link.confidence for link in together] == pytest.approx(
            [link.confidence for link in alone], abs=1e-4
        )


def test_a_span_of_signs_borrows_no_words_from_its_neighbours(linker):
    sign = marked("I live in [%]", candidates=["Seattle"])
    (_, (together,), _), (alone,) = (
        linker.link_many([marked("a [city]"), sign, marked("[USA]")]),
        linker.link(sign),
    )
    assert together.candidates[0].score == pytest.approx(alone.candidates[0].score, abs=1e-4)
    links = linker.link(marked("[The company] paid in [$], said [the company]."))
    assert [link.cluster for link in links] == [0, 1, 0]


def test_an_unknown_language_names_its_document(linker):
    with pytest.raises(KgembError, match=r'Document "d2" cannot be linked.*no language "de"'):
        linker.link_many(["Seattle", {"id": "d2", "text": "Seattle", "lang": "de"}])


def test_given_candidates_restrict_the_choice_in_any_order(linker):
    text, choices = "[Seattle] beat Portland.", [AIRPORT, "Seattle"]
    links = linker.link(marked(text, candidates=choices))
    assert {candidate.entity for candidate in links[0].candidates} == set(choices)
    assert links[0].entity in choices
    assert links == linker.link(marked(text, candidates=choices[::-1]))
    assert entities(linker.link(marked(text, candidates=[]))) == [None]
    with pytest.warns(KgembWarning, match='such as "Atlantis"'):
        assert entities(linker.link(marked(text, candidates=["Atlantis", "Seattle"]))) == ["Seattle"]


def test_type_and_least_confidence(example_store):
    text = marked("I live in [Seattle].")
    assert [c.entity for c in Linker(example_store, type="airport").link(text)[0].candidates] == [AIRPORT]
    assert entities(Linker(example_store, min_confidence=1).link(text)) == [None]
    with pytest.raises(KgembError, match="from 0 to 1"):
        Linker(example_store, min_confidence=50)


def test_every_candidate_is_explained_and_the_parts_add_up(linker):
    link = linker.link("Seattle beat Portland yesterday.", explain=True)[0]
    assert {"Seattle", SOUNDERS, AIRPORT} <= {candidate.entity for candidate in link.candidates}
    for candidate in link.candidates:
        assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)
    assert "beat" in link.candidates[0].explanation.words
    assert "X beat" in link.candidates[0].explanation.patterns


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Nardelli] quits. [Robert Nardelli] said [he] was tired.", ["nardelli"] * 3),
        ("The [World Health Organization] met. [It] and [the organization] mean the [WHO].", ["who"] * 4),
        ("[Apple] grew. [The maker] hired.", ["apple"] * 2),
        ("[Gina Nardelli] spoke. [Nardelli] smiled.", [None, None]),
        ("[He] left.", [None]),
    ],
)
def test_a_cluster_is_linked_once(table_linker, text, expected):
    links = table_linker.link(marked(text))
    assert entities(links) == expected
    assert {link.cluster for link in links} == {0}


def test_unknown_entities_share_an_id_across_documents(linker):
    texts = [
        "[Ada Quill] sang. [Quill] bowed to [Bo Finch].",
        "[Ada Quill's] tour met [Tom Quill].",
        "[Seattle] is a city.",
    ]
    linked = assign_nil_ids(linker.store, list(linker.stream(map(marked, texts))))
    assert [[link.nil_id for link in links] for _, links in linked] == [
        ["NIL1", "NIL1", "NIL2"],
        ["NIL1", "NIL3"],
        [None],
    ]


def test_a_long_document_is_linked_throughout(linker):
    links = linker.link("The compiler is written in Java. " * 3000)
    assert entities(links) == ["Java (programming language)"] * 3000
