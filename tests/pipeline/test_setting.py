import numpy as np
import pytest

import kgemb
from kgemb.corpus import Document, Mention
from kgemb.linker.setting.pronouns import pronoun_shares
from kgemb.pipeline import earlier_turns
from kgemb.pipeline import survey as surveying
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import write_shard
from kgemb.pipeline.survey import by_canonical_names
from kgemb.pipeline.weak_threads import weak_threads
from kgemb.pipeline.workspace import workspace

ENTITIES = [
    {"id": "ada", "name": "Ada Byron", "description": "Ada is a mathematician. She wrote programs."},
    {"id": "alan", "name": "Alan Turing", "description": "Alan is a logician. He broke ciphers."},
    {"id": "engine", "name": "Analytical Engine", "description": "It is a machine. It was never built."},
    {"id": "ada2", "name": "Ada Palmer"},
]
ARTICLE = "Ada Byron described the Analytical Engine. Alan Turing read about it. That was much later. "
ARTICLE += (
    "Ada Byron was right. Alan Turing said so. Nobody built the Analytical Engine. Ada Byron died young."
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return kgemb.build(out=tmp_path_factory.mktemp("weak") / "store", entities=ENTITIES, parser="none")


def test_pronouns_are_learned_from_descriptions_and_pass_to_namesakes(store):
    shares = pronoun_shares(store, store.entities.rows(["ada", "alan", "engine", "ada2"]))
    assert shares.argmax(axis=1).tolist()[:3] == [1, 0, 2]
    assert shares[3, 1] > 0.2  # What the shape of a name alone would give.


def test_unlabelled_text_becomes_threads_whose_anaphors_keep_their_entity(store):
    labelled = by_canonical_names(store, [Document(ARTICLE)])
    threads = weak_threads(store, labelled * 30, np.random.default_rng(0))
    ids = {document.id for document in threads}
    assert all(document.parent in ids for document in threads if document.mentions is not None)
    said = {(d.text[m.start : m.end], m.entity) for d in threads for m in d.mentions or ()}
    assert {("she", "ada"), ("he", "alan"), ("Byron", "ada")} <= said
    assert {text for text, entity in said if entity == "alan"} & {"the logician", "the ciphers"}


def test_a_build_learns_from_unlabelled_threads_whatever_their_order(tmp_path):
    comments = [{"id": f"c{n}", "parent": "a", "text": f"Ada Byron was {n} years ahead."} for n in range(30)]
    orphan = {"parent": "gone", "text": "Alan Turing agreed."}
    unlabelled = [*comments, orphan, {"id": "a", "text": ARTICLE}]
    store = kgemb.build(out=tmp_path / "store", entities=ENTITIES, unlabelled=unlabelled, parser="none")
    assert store.arrays("reference_rehearsal")["correct"].sum() > 5
    assert kgemb.Linker(store).link("She was right.", parent=ARTICLE)[0].entity == "ada"


def test_train_adapts_to_labelled_threads(store, tmp_path):
    # In these threads "the one" is always the machine, which no fixed weight would say.
    reply = Document("I prefer the one.", parent="a", mentions=[Mention(9, 16, "engine")])
    threads = [
        Document(ARTICLE, id="a"),
        *(Document(f"{reply.text} {n}", None, None, None, "a", None, reply.mentions) for n in range(600)),
    ]
    trained = kgemb.train(store, threads, tmp_path / "trained", threads=1)

    def chance(of):
        (link,) = kgemb.Linker(of).link(Document(reply.text, mentions=[Mention(9, 16)]), parent=ARTICLE)
        return next(c.probability for c in link.candidates if c.entity == "engine")

    assert trained.arrays("reference_rehearsal")["correct"].sum() >= 600
    assert chance(trained) > chance(store)


def test_an_unknown_focus_in_the_corpus_is_reported(tmp_path):
    comments = [{"id": "r1", "text": "Ada Byron", "focus": "nobody"}]
    with pytest.warns(kgemb.KgembWarning, match='Document "r1" has the focus "nobody"'):
        kgemb.build(out=tmp_path / "store", entities=ENTITIES, unlabelled=comments, parser="none")


def test_chinese_comments(tmp_path):
    people = [
        {"id": "fan", "name": "范冰冰", "description": "演员。她出演过许多电影。", "popularity": 10},
        {"id": "li", "name": "李冰冰", "description": "演员。她出演过电视剧。", "popularity": 100},
        {"id": "feng", "name": "冯小刚", "description": "导演。他拍喜剧。"},
    ]
    linker = kgemb.Linker(kgemb.build(out=tmp_path / "store", entities=people, lang="zh"))
    for comment, expected in (
        ("她真的是明星,其他人都不是", [("她", "fan")]),
        ("演员多,冰冰却早已经做到了", [("冰冰", "fan")]),
        ("他毁了自己的形象", [("他", "feng")]),
    ):
        links = linker.link(comment, parent="范冰冰錯失金馬影后被馮小剛批評")
        assert [(link.text, link.entity) for link in links] == expected


def test_a_small_file_with_a_focus_is_not_lost_among_many_shards(store, monkeypatch):
    monkeypatch.setattr(surveying, "_FOCUSED_CHARS", 1000)
    monkeypatch.setattr(surveying, "_BARE_CHARS", 1000)
    with workspace(Settings(threads=1), False) as work:
        articles = [write_shard([Document(f"{ARTICLE} {n}")], work.folder) for n in range(20)]
        reviews = write_shard([Document(f"Review {n}", focus="ada") for n in range(50)], work.folder)
        found = surveying.survey(store, [], [], [*articles, reviews], work)
    assert len(found.focused) == 50
    assert 800 < sum(len(document.text) for document in found.unlabelled) < 1000 + 2 * len(ARTICLE)


def test_only_so_many_parents_are_fetched(monkeypatch):
    monkeypatch.setattr(earlier_turns, "_CHARS", 3 * len(ARTICLE))
    replies = [Document("Yes.", parent=f"{n}") for n in range(20)]
    with workspace(Settings(threads=1), False) as work:
        shard = write_shard([Document(ARTICLE, id=f"{n}") for n in range(20)], work.folder)
        threads = earlier_turns.labelled_threads(replies, [shard], work)
    assert len(threads) == 23
    assert {d.parent for d in threads} == {d.id for d in threads}
