import os

import pytest

import kgemb
from kgemb.features.tokens import string_keys, tokenize
from kgemb.linker.foreign.sounds import romanised
from kgemb.pipeline.languages.sounds import with_sounds

TABLE = [
    {"id": "fan", "name": "范冰冰", "description": "中国女演员"},
    {"id": "huawei", "name": "華為", "description": "一家制造手机的公司"},
    {"id": "taiwan", "name": "臺灣"},
    {"id": "obama", "name": "贝拉克·奥巴马"},
    {"id": "book", "name": "书"},
    {"id": "fruit", "name": "苹果 (水果)", "description": "一种很甜的水果，长在树上"},
    {"id": "maker", "name": "苹果 (公司)", "description": "美国的电脑和手机公司"},
]
CORPUS = [{"text": "范冰冰访问了台湾。", "mentions": [{"start": 0, "end": 3, "entity": "fan"}]}] * 2


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return kgemb.build(out=tmp_path_factory.mktemp("zh") / "store", entities=TABLE, lang="zh_CN")


def test_simplified_and_traditional_forms_are_one_name():
    assert string_keys(["臺灣", "華為"]).tolist() == string_keys(["台湾", "华为"]).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("范冰冰昨天在台湾参观了华为。", ["fan", "taiwan", "huawei"]),
        ("冰冰去了臺灣", ["fan", "taiwan"]),
        ("书记说，这是柜台，湾里没有。", []),
        ("她读了《红楼梦》。", [None]),
        ("树上的[苹果]很甜。", ["fruit"]),
        ("[苹果]推出了新的电脑和手机。", ["maker"]),
        ("[范冰冰]到了。[她]很高兴，[小范]和[范小姐]都是[冰冰]。", ["fan"] * 5),
        ("[贝拉克·奥巴马]说，[他]和[奥巴马]一样。", ["obama"] * 3),
        ("[华为]发布了手机，[该公司]说[它]很好。", ["huawei"] * 3),
    ],
)
def test_a_store_built_in_chinese(native, linked, text, expected):
    assert linked(native, text, "zh-TW") == expected


def test_chinese_added_to_an_english_store(own_store, linked):
    kgemb.add(own_store, entities=[{"id": "Fan Bingbing"}, {"id": "Wang Xiaoshuai"}])
    titles = [("美國", "United States"), ("范冰冰", "Fan Bingbing"), ("丹佛", "Denver")]
    words = [("国际", "international"), ("機場", "airport"), ("波士顿", "boston"), ("演员", "actor")]
    store = kgemb.add_language(own_store, "zh_TW", titles=titles, dictionary=words)
    assert linked(store, "冰冰昨天到了美国的波士頓。", "zh") == ["Fan Bingbing", "United States", "Boston"]
    assert linked(store, "导演王小帅说，小帅很忙。", "zh") == ["Wang Xiaoshuai"] * 2
    text = "[王小帅]在[丹佛国际机场]，[他]等[范冰冰]。"
    assert linked(store, text, "zh") == [
        "Wang Xiaoshuai",
        "Denver International Airport",
        "Wang Xiaoshuai",
        "Fan Bingbing",
    ]


def test_transliteration_is_learned_from_the_pairs_that_are_transliterations():
    syllables = {"巴": "ba", "罗": "ro", "尔": "l", "斯": "s", "特": "t", "尼": "ni"}
    pairs = [
        (a + b + c, x + y + z)
        for a, x in syllables.items()
        for b, y in syllables.items()
        for c, z in syllables.items()
    ]
    pairs += [("水果", "fruit"), ("电脑", "computer")]
    learned = with_sounds(kgemb.EntityStore({}, {}), [tuple(map(tokenize, zip(*pairs, strict=True)))]).parts
    ways = {
        way["sound"]: way["text"]
        for way in sorted(learned["sounds.ways"].to_pylist(), key=lambda w: -w["cost"])
    }
    assert ways == {romanised(ord(letter)): text for letter, text in syllables.items()}


def test_a_chinese_parser_gives_patterns_and_names(tmp_path, own_store, linked):
    name = os.environ.get("KGEMB_ZH_PARSER") or pytest.importorskip("zh_core_web_sm").__name__
    store = kgemb.build(CORPUS, tmp_path / "zh", entities=TABLE, lang="zh", parser=name)
    assert "X 访问" in [completion.name for completion in store.complete("fan")]
    assert [link.text for link in kgemb.Linker(store).link("张建国访问了台湾。")] == ["张建国", "台湾"]
    added = kgemb.add_language(
        own_store, "zh", dictionary=[("西雅图", "seattle"), ("击败", "beat")], parser=name
    )
    (link, *_) = kgemb.Linker(added, lang="zh").link("西雅图昨天击败了对手。", explain=True)
    assert "X beat" in link.candidates[0].explanation.patterns
