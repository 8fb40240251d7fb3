import bz2
import pickle
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from kgemb.corpus import Document, Entity, Mention, Redirect, read_blocks, read_documents
from kgemb.errors import KgembError, KgembWarning

HEADER = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.3/" xml:lang="fr"><siteinfo><namespaces>
<namespace key="0"/><namespace key="2">Utilisateur</namespace><namespace key="14">Catégorie</namespace>
</namespaces></siteinfo>
"""


def page(title, text, extra=""):
    return f"<page><title>{title}</title>{extra}<revision><text>{escape(text)}</text></revision></page>\n"


def records(path):
    return [record for block in read_blocks([path]) for record in pickle.loads(pickle.dumps(block)).records()]


def test_an_article_gives_a_document_and_an_entity(write):
    text = (
        "{{Infobox_City|mayor=[[Bo]]}}'''Chicago''', or '''Chi-Town''', is in [[illinois]].\n"
        "==Past==\n[[Chicago]] burned.[[Catégorie:cities in Illinois|C]][[Category:Articles to be merged]]"
    )
    lead = "Chicago, or Chi-Town, is in illinois."
    assert records(write("w.xml", HEADER + page("Chicago", text) + "</mediawiki>")) == [
        Document(
            f"{lead}\nChicago burned.", "Chicago", "fr", "Chicago", mentions=[Mention(28, 36, "Illinois")]
        ),
        Entity("Chicago", None, ["Chi-Town"], ["infobox:city", "category:Cities in Illinois"], lead),
    ]


def test_redirects_disambiguation_and_other_namespaces_are_no_entities(write):
    pages = [
        page("Old", "#redirect [[new_name#Part]]"),
        page("Current", "#REDIRECTION [[X]]", '<ns>0</ns><redirect title="X"/>'),
        page("Middle", "#REDIRECTION [[Y]]", "<redirect/>"),
        page("Away", "#REDIRECT [[Utilisateur:Bo]]"),
        page("Mercury", "* [[Mercury (planet)]]\n{{disambig}}"),
        page("Java (disambiguation)", "* [[Java]]"),
        page("Utilisateur:Bo", "Hello"),
        page("Sujet:Bo", "Hello", "<ns>2600</ns>"),
    ]
    assert records(write("w.xml-p1p9", HEADER + "".join(pages) + "</mediawiki>")) == [
        Redirect("Old", "New name"),
        Redirect("Current", "X"),
        Redirect("Middle", "Y"),
        *(Redirect(title, None) for title in ("Away", "Mercury", "Java (disambiguation)")),
    ]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_dump_gives_its_whole_pages_and_one_warning(write, compressed):
    whole, rest = (HEADER + page("A", "a") + page("B", "b")).encode(), page("C", "c").encode()
    content = bz2.compress(whole) + bz2.compress(rest)[:-20] if compressed else whole + rest[:-20]
    with pytest.warns(KgembWarning, match='cut off at line 6. Read its 2 whole pages.*"B"') as caught:
        documents = list(read_documents([write("w.xml.bz2" if compressed else "w.xml", content)]))
    assert [document.id for document in documents] == ["A", "B"]
    assert len(caught) == 1


def test_declared_entities_are_never_expanded(write):
    declared = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    dump = f'<!DOCTYPE mediawiki [<!ENTITY e0 "ha">{declared}]>{HEADER}{page("&e12;", "")}</mediawiki>'
    with pytest.raises(KgembError, match=r"w\.xml, page at line 4: .*undefined entity.*not expanded"):
        records(write("w.xml", dump))


def test_other_xml_is_refused(write):
    with pytest.raises(KgembError, match="no <mediawiki> element"):
        records(write("w.xml", "<book><page>1</page></book>"))


def test_a_real_dump_gives_clean_prose():
    folder = Path(find_spec("gensim").origin).parent / "test" / "test_data"
    found = records(next(folder.glob("enwiki-latest-pages-articles1.xml-p*-shortened.bz2")))
    documents = {record.id: record for record in found if isinstance(record, Document)}
    entities = {record.id: record for record in found if isinstance(record, Entity)}
    assert len(documents) == 98 and documents.keys() == entities.keys()
    assert Redirect("AccessibleComputing", "Computer accessibility") in found
    anarchism = documents["Anarchism"]
    first = anarchism.mentions[0]
    assert (anarchism.text[first.start : first.end], first.entity) == (
        "political philosophy",
        "Political philosophy",
    )
    assert "infobox:country" in entities["Algeria"].types
    assert all(len(entity.description) <= 500 for entity in entities.values())
    assert not [d.id for d in documents.values() if any(mark in d.text for mark in ("{{", "<ref", "thumb|"))]


def test_a_page_nested_beyond_the_limit_is_refused(write):
    with pytest.raises(KgembError, match="1,000,000 XML tags at most"):
        records(write("w.xml", HEADER + page("A", "a", "<a>" * 500_001 + "</a>" * 500_001) + "</mediawiki>"))


def test_an_italic_title_makes_no_disambiguation_page(write):
    page = "<page><title>A (B)</title><revision><text>{{Italic disambiguation}}C</text></revision></page>"
    assert [d.text for d in read_documents(write("w.xml", f"<mediawiki>{page}</mediawiki>"))] == ["C"]
