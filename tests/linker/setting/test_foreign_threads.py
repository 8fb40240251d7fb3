import shutil

import pytest

import kgemb

TITLES = [("范冰冰", "fan"), ("冯小刚", "feng"), ("马德里", "madrid"), ("德里", "delhi")]
WORDS = [("范", "van"), ("小姐", "miss"), ("导演", "director"), ("黄金", "golden"), ("马", "horse")]
ARTICLE = "范冰冰和冯小刚去了马德里。"


@pytest.fixture(scope="module")
def foreign(store, tmp_path_factory):
    folder = shutil.copytree(store.path, tmp_path_factory.mktemp("foreign") / "store")
    more = {"van": "Miss Van", "madrid": "Madrid", "delhi": "Delhi"}
    kgemb.add(folder, entities=[{"id": id, "name": name} for id, name in more.items()])
    kgemb.add_language(folder, "es")
    kgemb.add_language(folder, "ja")
    return kgemb.add_language(folder, "zh", titles=TITLES, dictionary=WORDS)


def found(store, lang, document, parent=None):
    return [(link.text, link.entity) for link in kgemb.Linker(store, lang=lang).link(document, parent=parent)]


@pytest.mark.parametrize(
    ("name", "entity"), [("范小姐", "fan"), ("小范", "fan"), ("老冯", "feng"), ("德里", "delhi")]
)
def test_a_nickname_under_its_parent_is_not_translated(foreign, marked, name, entity):
    linker = kgemb.Linker(foreign, lang="zh")
    (link,) = linker.link(marked(f"[{name}]很好。"), parent=[ARTICLE, "是吗？"], explain=True)
    assert (link.entity, link.confidence > 0.8) == (entity, True)
    for candidate in link.candidates:
        assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)


def test_a_title_is_no_short_name_within_a_text(foreign, marked):
    assert found(foreign, "zh", marked("[马德里]和[德里]")) == [("马德里", "madrid"), ("德里", "delhi")]


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("es", "El tren está en este parque, dice él.", [("él", "feng")]),
        ("zh", "其他人和他们不如他。", [("他", "feng")]),
        ("ja", "彼女と彼らと彼", [("彼女", "fan"), ("彼", "feng")]),
    ],
)
def test_what_only_looks_like_a_pronoun_is_not_found(foreign, lang, text, expected):
    parent = {"text": "Fan Bingbing met Feng Xiaogang.", "lang": "en"}
    assert found(foreign, lang, text, parent) == expected


def test_a_nominal_does_not_begin_in_the_sentence_before(foreign):
    assert found(foreign, "zh", "看这。位导演很好", ARTICLE) == []
    assert found(foreign, "zh", "这位导演很好", ARTICLE) == [("这位导演", "feng")]


def test_a_poor_translation_is_less_sure_but_the_same_answer(foreign, marked, monkeypatch):
    document = marked("[黄金马大奖]和[范冰冰]")
    guessed, titled = kgemb.Linker(foreign, lang="zh").link(document)
    monkeypatch.setattr("kgemb.linker.linker.doubt_translations", lambda ranking: None)
    undoubted = kgemb.Linker(foreign, lang="zh").link(document)
    assert [guessed.entity, titled.entity] == [link.entity for link in undoubted]
    assert guessed.candidates[0].entity == "awards"
    assert guessed.candidates[0].probability < 0.7 * undoubted[0].candidates[0].probability
    assert titled.confidence == pytest.approx(undoubted[1].confidence, abs=0.01)
