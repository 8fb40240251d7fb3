import json

import pytest

from kgemb import KgembError, KgembWarning
from kgemb.corpus.bilingual import Title, read_dictionary, read_titles
from kgemb.features.wording import language_code


def titles(path, text, lang="fr"):
    path.write_text(text, "utf-8")
    return list(read_titles(path, lang, "en", language_code))


@pytest.mark.parametrize(
    "text",
    [
        "Londres\tLondon\n",
        "fr\tLondres\tLondon\nde\tLondon\tLondon\n",
        "\ufeffEntity;Language;Title\r\n\r\nLondon;FR-fr;Londres\r\nLondon;es;Londres\r\n",
        "en,fr\nLondon,Londres\n",
    ],
)
def test_tables_of_titles(tmp_path, text):
    assert titles(tmp_path / "titles.csv", text) == [Title("Londres", ("London",))]


@pytest.mark.parametrize(("page", "link"), [("London", "fr:Londres"), ("Londres", "en:London")])
def test_a_dump_of_either_language(tmp_path, page, link):
    dump = f"<mediawiki><page><title>{page}</title><text>[[de:X]] [[{link}]]</text></page></mediawiki>"
    assert titles(tmp_path / "dump.xml", dump) == [Title("Londres", ("London",))]


def test_wikidata_gives_labels_and_aliases_of_every_variant(tmp_path):
    labels = {"zh": {"value": "伦敦"}, "zh-tw": {"value": "倫敦市"}, "fr": {"value": "Londres"}}
    item = {
        "type": "item",
        "id": "Q84",
        "claims": {},
        "labels": labels,
        "sitelinks": {"enwiki": {"title": "London"}},
    }
    ids = "Q84", "London"
    assert titles(tmp_path / "items.jsonl", json.dumps(item), "zh") == [
        Title("伦敦", ids),
        Title("倫敦市", ids, True),
    ]


@pytest.mark.parametrize(
    "text", ["chat cat\n", "chat\tcat\n", "English;French\ncat;chat\n", "word,translation\nchat,cat"]
)
def test_dictionaries(tmp_path, text):
    (tmp_path / "words.txt").write_text(text)
    assert list(read_dictionary(tmp_path / "words.txt", "fr", "en")) == [("chat", "cat")]


def test_faults_are_named(tmp_path):
    with pytest.raises(KgembError, match="line 1: found 4 column"):
        titles(tmp_path / "wide.tsv", "a\tb\tc\td\n")
    with pytest.raises(KgembError, match="line 3: this row has more cells"):
        titles(tmp_path / "ragged.tsv", "a\tb\nc\td\ne\tf\tg\n")
    with pytest.warns(KgembWarning, match="line 3: left out a row with an empty cell"):
        assert len(titles(tmp_path / "gap.tsv", "a\tb\nc\td\ne\t\n")) == 2


def test_a_third_column_that_is_no_language_is_pointed_out(tmp_path):
    with pytest.warns(KgembWarning, match='no title is in "fr". The first is in "Londres"'):
        assert titles(tmp_path / "titles.tsv", "Londres\tLondon\tchecked\n") == []


def test_incomplete_records_give_one_warning():
    with pytest.warns(KgembWarning, match="and 1 more"):
        assert list(read_dictionary([("a", ""), ("mer", "sea"), ("", "b")], "fr", "en")) == [("mer", "sea")]
