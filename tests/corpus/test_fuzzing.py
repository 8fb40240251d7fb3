"""Whatever a file holds, a reader gives sound records or a KgembError; and what was written reads back."""

import csv
import io
import os
import random
import warnings
from contextlib import suppress
from functools import partial

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kgemb.corpus import Document, Mention, Triple, read_documents, read_entities, read_relations
from kgemb.corpus.bilingual import read_dictionary, read_titles
from kgemb.errors import KgembError, KgembWarning

ROUNDS = int(os.environ.get("KGEMB_FUZZ_ROUNDS", 200))
seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

WIKI = """<mediawiki xml:lang="en"><siteinfo><case>first-letter</case></siteinfo>
<page><title>Ann</title><ns>0</ns><revision><text>{{Infobox x|a={{lang|fr|é}}}}
'''Ann''' is [[b c|d]]s &amp;amp;
&lt;ref&gt;r&lt;/ref&gt; [http://a b] {{convert|1|to|2|m}} [[File:x|[[y]]]]
== H ==
{|
|a
|}
* [[Category:K]] &amp;#233; &lt;nowiki&gt;[[n]]&lt;/nowiki&gt;</text></revision></page>
<page><title>B</title><redirect title="Ann"/><revision><text>#REDIRECT [[Ann]]</text></revision></page>
</mediawiki>"""
TREEBANK = """# newdoc id = d
# global.Entity = eid-etype-identity
1-2\tAnn's\t_\t_\t_\t_\t_\t_\t_\t_
1\tAnn\tAnn\tPROPN\t_\t_\t3\tnmod\t_\tEntity=(2-place(1-person-Ann_B)
2\t's\t's\tPART\t_\t_\t1\tcase\t_\t_
2.1\tx\tx\tX\t_\t_\t_\t_\t_\t_
3\ttown\ttown\tNOUN\t_\t_\t0\troot\t_\tEntity=2)|SpaceAfter=No

# newpar
1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_
"""
ENTITIES = """id,name,aliases,types,popularity,lat,lon\r
a,"Ann, B",x|y,"['t', 'u']","1,234.5",47.6,-122.3\r
007,"say ""hi"" ",,t,12,,\r
"""
MENTIONS = '{"id":1,"text":"Ann \\u00e9","mentions":[{"start":0,"end":3,"entity":"a","candidates":[7]}]}\n'
ITEM = """[
{"type":"item","id":"Q1","labels":{"en":{"value":"A"},"fr":{"value":"À"}},"aliases":{"fr":[{"value":"B"}]},\
"descriptions":{"en":{"value":"d"}},"sitelinks":{"frwiki":{"title":"C"}},"claims":{\
"P31":[{"mainsnak":{"datavalue":{"value":{"entity-type":"item","numeric-id":5}}}}],\
"P625":[{"mainsnak":{"datavalue":{"value":{"latitude":1,"longitude":2,"globe":"/Q2"}}}}]}}
]"""
TURTLE = '@prefix : <urn:x/> .\n:a :label "A"@en, "B" ; :lat 1.5 ; :type :t ; :near [ :label "c" ] .\n'
TAGS = "# text = Ann Lee left.\nAnn\tB-PER\nLee\tI-PER\nleft\tO\n.\tO\n\nAcme\tS-ORG\nwon\tO\n"
french_titles = partial(read_titles, lang="fr", home="en", code=str.lower)
SAMPLES = {
    "array.json": (f"[{MENTIONS},{MENTIONS.replace(',', ', ' + chr(10))}]", read_documents),
    "tags.bio": (TAGS, read_documents),
    "tags.conll": ('sentence,word,tag\n1,Ann,B-PER\n1,",",O\n2,Acme,B-ORG\n2,won,O\n', read_documents),
    "items.json": (ITEM, read_entities),
    "item-facts.json": (ITEM, read_relations),
    "item-titles.json": (ITEM, french_titles),
    "entities.ttl": (TURTLE, read_entities),
    "titles.tsv": ("fr\tLondres\tLondon\nfr\tGenève\tGeneva\nde\tGenf\tGeneva\n", french_titles),
    "titles.xml": (WIKI.replace("[[Category:K]]", "[[fr:Anne]]"), french_titles),
    "words.txt": ("mer sea\nété summer\npont bridge\n", partial(read_dictionary, lang="fr", home="en")),
    "wiki.xml": (WIKI, read_documents),
    "trees.conllu": (TREEBANK, read_documents),
    "documents.jsonl": (MENTIONS * 2, read_documents),
    "entities.csv": (ENTITIES, read_entities),
    "entities.tsv": (ENTITIES.replace(",", "\t"), read_entities),
    "entities.json": (
        '[{"id": 1, "aliases": ["x"], "lat": 1.5, "types": "t"},\n {"id": "b"}]',
        read_entities,
    ),
    "facts.csv": ('sep=;\nhead;relation;tail\na;"r; s";b\nb;r;c\n', read_relations),
    "facts.txt": ("a\tr\tb\nb\tr\tc\n# note\nc\ts\ta\n", read_relations),
}
HOSTILE = [
    *(bytes([byte]) for byte in b"\t\n\r\"',;|()[]{}<>-=&#_0 \0\xff"),
    *(
        text.encode()
        for text in ("\ufeff", "😀", "²", "9" * 30, "1e999", "null", "\\ud800", "&amp;#1;", "[" * 2000)
    ),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        at, source = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        copied = content[source : source + rng.randint(1, 30)]
        content = (
            content[:at]
            + rng.choice([b"", copied, *rng.sample(HOSTILE, 2)])
            + content[at + rng.choice([0, 1, 1, 9, 60]) :]
        )
    return content


def sound_records(read, path):
    """Check and count them. After a failure, the file is the example."""
    records = 0
    with suppress(KgembError), warnings.catch_warnings(action="ignore", category=KgembWarning):
        for record in read(path):
            records += 1
            assert msgspec.msgpack.decode(msgspec.msgpack.encode(record), type=type(record)) == record
            for mention in getattr(record, "mentions", None) or ():
                assert 0 <= mention.start < mention.end <= len(record.text)
    return records


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_gives_sound_records_or_an_explanation(write, name):
    (sample, read), rng = SAMPLES[name], random.Random(0)
    records = sum(sound_records(read, write(name, mutated(sample.encode(), rng))) for _ in range(ROUNDS))
    assert records > ROUNDS / 50


def misshapen(value):
    """Each copy of a JSON value that has one part of another type."""
    yield from (None, 1, "x", [], [1], {"value": 1})
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in misshapen(value[key]))
    elif isinstance(value, list):
        yield from ([other] for other in misshapen(value[0]))


@pytest.mark.parametrize("name", ["items.json", "item-facts.json", "item-titles.json", "array.json"])
def test_sound_json_of_the_wrong_shape_gives_sound_records_or_an_explanation(write, name):
    (sample, read), records = SAMPLES[name], 0
    for value in misshapen(msgspec.json.decode(sample)[0]):
        records += sound_records(read, write("r.jsonl", msgspec.json.encode(value)))
    assert records


@pytest.mark.parametrize("opener", ["<a>", "<text>", "<!--", "<![CDATA[", "<page>"])
def test_deep_or_unclosed_xml_is_refused(write, opener):
    path = write("w.xml", f"<mediawiki><page><title>A</title>{opener * 100_000}</page></mediawiki>")
    with pytest.raises(KgembError, match="page at line 1"):
        list(read_documents(path))


ids = st.text(st.sampled_from("aé😀07 ,;|'\"/"), min_size=1, max_size=6).filter(lambda x: x == x.strip())


@st.composite
def documents(draw):
    text = draw(st.text(min_size=1))
    spans = draw(
        st.lists(st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True), max_size=3)
    )
    return Document(
        text, draw(ids), mentions=[Mention(*sorted(span), draw(st.none() | ids)) for span in spans]
    )


@seeded
@given(st.lists(documents(), min_size=1, max_size=3), st.sampled_from([b"\n", b"\r\n"]))
def test_documents_read_back(write, written, end):
    path = write("d.jsonl", end.join(map(msgspec.json.encode, written)))
    assert list(read_documents(path)) == written


@seeded
@given(st.lists(st.tuples(ids, ids, ids), min_size=1, max_size=4), st.sampled_from(",;"))
def test_facts_read_back(write, facts, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("head", "relation", "tail"), *facts])
    assert list(read_relations(write("f.csv", text.getvalue()))) == [Triple(*fact) for fact in facts]


@seeded
@given(st.lists(st.tuples(st.text("aé😀(-", min_size=1, max_size=3), st.booleans()), min_size=1, max_size=6))
def test_treebank_offsets_give_back_each_word(write, words):
    rows = (
        f"{n}\t{form}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t{'SpaceAfter=No' if joined else '_'}\n"
        for n, (form, joined) in enumerate(words, 1)
    )
    (document,) = read_documents(write("t.conllu", "".join(rows)))
    assert [document.text[token.start : token.end] for token in document.trees[0]] == [w for w, _ in words]
