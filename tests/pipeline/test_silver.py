import re
from pathlib import Path

import kgemb
from kgemb.corpus import Document, Mention, read_documents
from kgemb.entity_store.languages import in_language
from kgemb.pipeline.silver import silver_sentences
from kgemb.pipeline.tagger_settings import Tagging


def linked(marked):
    """Text with [anchor|entity] links."""
    text, mentions = "", []
    for plain, anchor, entity in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
        text += plain + anchor
        if anchor:
            mentions.append(Mention(len(text) - len(anchor), len(text), entity))
    return Document(text, mentions=mentions)


def silver(store, marked, classes=None):
    sentences = silver_sentences(store, [linked(marked)], classes or Tagging().classes)
    return [(d.text, [(d.text[m.start : m.end], m.type) for m in d.mentions]) for d in sentences]


def test_links_are_classed_and_carried_and_incomplete_sentences_go(example_store):
    text = (
        "It rains in [Seattle|Seattle], far from any [star|Sun]. They met Zorblat in Seattle. It was late. "
        "From Seattle we saw [Venus|Venus]. We left for [Atlantis|not in the store] from Seattle."
    )
    assert silver(kgemb.EntityStore.open(example_store), text) == [
        ("It rains in Seattle, far from any star.", [("Seattle", "LOC")]),
        ("From Seattle we saw Venus.", [("Seattle", "LOC"), ("Venus", "MISC")]),
    ]


def test_a_job_names_the_classes_and_a_common_capital_is_no_name(example_store):
    text = "We saw [Venus|Venus] on Monday. " + "It rained on Monday. " * 10
    assert silver(kgemb.EntityStore.open(example_store), text, {"SKY": ["planet"]}) == [
        ("We saw Venus on Monday.", [("Venus", "SKY")])
    ]


def test_an_entity_without_types_takes_the_class_of_those_used_like_it(own_store):
    twins = [
        Document(document.text, mentions=[Mention(m.start, m.end, "Zandor")])
        for document in read_documents(Path(kgemb.__file__).parent / "example" / "corpus.jsonl")
        for m in document.mentions or ()
        if m.entity in ("Seattle", "Denver", "Chicago")
    ]
    store = kgemb.add(own_store, twins, threads=1)
    assert silver(store, "We saw [Zandor|Zandor].") == [("We saw Zandor.", [("Zandor", "LOC")])]


def test_foreign_links_reach_the_entities_through_their_titles(own_store, tmp_path):
    (tmp_path / "titles.tsv").write_text("title\tentity\n西雅图\tSeattle\n", "utf-8")
    view = in_language(kgemb.add_language(own_store, "zh", titles=tmp_path / "titles.tsv"), "zh")
    text = "我住在[西雅图|西雅图]。他从[西雅图|西雅图]去[某地|无名]。"
    assert silver(view, text) == [("我住在西雅图。", [("西雅图", "LOC")])]
