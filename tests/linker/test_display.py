from xml.etree import ElementTree

import kgemb
from kgemb.linker.display import render_links
from kgemb.linker.results import Candidate, Link


def shown(page):
    """The text without the tags of its links, and the marked pieces."""
    root = ElementTree.fromstring(page)
    return (root.text or "") + "".join(mark.text + (mark.tail or "") for mark in root), [m.text for m in root]


def test_a_notebook_shows_the_text_with_its_links(example_store):
    text = "🎉 Seattle beat Portland yesterday."
    page = kgemb.Linker(example_store).link(text)._repr_html_()
    assert shown(page) == (text, ["Seattle", "Portland"])
    assert "Portland Timbers" in page


def test_markup_in_texts_and_ids_stays_text():
    markup = """"><script>'&"""
    page = render_links(markup * 3, [Link(12, 24, markup, markup, 0.5, [Candidate(markup, 0.5, 0.0)], 0)])
    assert shown(page) == (markup * 3, [markup])
    assert [element.tag for element in ElementTree.fromstring(page).iter()] == ["div", "mark", "span"]


def test_overlapping_links_follow_the_text():
    links = [Link(0, 3, "BBC", None, 1.0, [], 0), Link(0, 8, "BBC News", "news", 1.0, [], 1)]
    assert shown(render_links("BBC News!", links))[0] == "BBC News!\nOverlapping: BBC"
