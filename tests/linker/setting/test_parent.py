import json
import shutil
import subprocess
import sys

import pytest

import kgemb
from kgemb.linker import threads

ARTICLE = "Fan Bingbing did not win at the Golden Horse Awards, and Feng Xiaogang was angry."


def entities(links):
    return [link.entity for link in links]


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("[Bingbing] did this early.", ["fan"]),
        ("[She] is just a star, and [he] knows it.", ["fan", "feng"]),
        ("I blame [the director].", ["feng"]),
        ("Who cares about [that prize]?", ["awards"]),
        ("[Li Bingbing] is better.", ["li"]),
        ("[Tom Nobody] is better.", [None]),
    ],
)
def test_a_comment_is_read_in_the_light_of_its_article(linker, marked, comment, expected):
    assert entities(linker.link(marked(comment), parent=ARTICLE)) == expected


def test_without_the_article_the_better_known_namesake_wins_and_a_pronoun_is_nil(linker, marked):
    nickname, pronoun = linker.link(marked("[Bingbing] did this early.")) + linker.link(
        marked("[She] is a star.")
    )
    assert nickname.candidates[0].entity == "li"
    assert pronoun.entity is None


def test_a_pronoun_that_fits_nothing_is_nil(linker, marked):
    parent = "Feng Xiaogang went to the Golden Horse Awards."
    assert entities(linker.link(marked("[She] was there."), parent=parent)) == [None]


def test_raw_comments_have_their_pointers_found(linker):
    links = linker.link("Bingbing lost, but she is better than the director says it is.", parent=ARTICLE)
    found = [(link.text, link.entity) for link in links]
    assert found == [("Bingbing", "fan"), ("she", "fan"), ("the director", "feng")]
    assert linker.link("The weather is fine, and it will be.", parent=ARTICLE) == []


def test_initials_are_no_pronoun(linker, marked):
    assert entities(linker.link(marked("[H.E.R.] sang."), parent=ARTICLE)) == [None]


def test_a_nickname_that_the_store_never_saw(linker, marked):
    assert entities(linker.link(marked("[Cap] was great."), parent="I saw Captain America.")) == ["cap"]


def test_a_nominal_is_what_it_is_said_to_be(linker, marked):
    assert entities(linker.link(marked("Fan Bingbing is fine but [my favourite] is U2."))) == ["u2"]


def test_earlier_turns_count_and_pass_on_what_they_meant(linker, marked):
    turns = [ARTICLE, "No idea.", marked("[Bingbing] deserved it.")]
    assert entities(linker.link(marked("[She] did."), parent=turns)) == ["fan"]


def test_given_candidates_and_a_type_bind_anaphors_too(store, marked):
    comment = marked("[She] is a star.")
    assert kgemb.Linker(store, type="prize").link(comment, parent=ARTICLE)[0].entity in (None, "awards")
    comment["mentions"][0]["candidates"] = ["li"]
    (link,) = kgemb.Linker(store).link(comment, parent=ARTICLE)
    assert [candidate.entity for candidate in link.candidates] == ["li"]


def test_labels_of_the_parent_are_not_read(linker, marked):
    parent = marked("[Fan Bingbing|li] did not win.")
    assert entities(linker.link(marked("[She] lost."), parent=parent)) == ["fan"]


def test_explanations_add_up(linker, marked):
    links = linker.link(marked("[Bingbing] lost, said [the director]."), parent=ARTICLE, explain=True)
    for link, signal in zip(links, ("parent", "reference"), strict=True):
        assert link.candidates[0].explanation.signals[signal] > 0
        for candidate in link.candidates:
            assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)


@pytest.fixture
def thread(marked):
    return [
        {"id": "a", "text": ARTICLE},
        marked("[Bingbing] deserved it.", id="b", parent="a"),
        {"id": "other", "text": "Li Bingbing has a new film. " * 5},
        marked("[She] did.", id="c", parent="b"),
        marked("[She] is good.", parent="other"),
    ]


@pytest.mark.parametrize("batch_chars", [1, 150_000])
@pytest.mark.parametrize("step", [1, -1])
def test_a_parent_may_come_anywhere(linker, thread, monkeypatch, step, batch_chars):
    monkeypatch.setattr(threads, "BATCH_CHARS", batch_chars)
    linked = linker.link_many(iter(thread[::step]))[::step]
    assert [entities(linked[number]) for number in (1, 3, 4)] == [["fan"], ["fan"], ["li"]]
    assert entities(linked[0]) == ["fan", "awards", "feng"]


def test_a_list_is_read_again_for_a_parent_that_a_stream_would_forget(linker, thread, monkeypatch):
    monkeypatch.setattr(threads, "BATCH_CHARS", 1)
    monkeypatch.setattr(threads, "REMEMBERED_CHARS", 400)
    assert entities(linker.link_many(thread)[3]) == ["fan"]
    with pytest.raises(kgemb.KgembError, match="remembers only its latest"):
        linker.link_many(iter(thread))


def test_a_parent_is_analysed_once(store, marked):
    texts = []

    class Counting(kgemb.Linker):
        def prepare(self, documents, parents=None):
            texts.extend(document.text for document in documents)
            return super().prepare(documents, parents)

    linker = Counting(store)
    linker.link_many([marked("[She] lost.")] * 3, parent=ARTICLE)
    linker.link(marked("[He] is right."), parent=ARTICLE)
    assert texts.count(ARTICLE) == 1


def test_a_file_too_large_to_remember_may_have_its_parents_last(linker, thread, monkeypatch):
    monkeypatch.setattr(threads, "REMEMBERED_CHARS", 100)
    assert entities(linker.link_many(thread[::-1])[1]) == ["fan"]


def test_a_repeated_id_means_the_last_document_before_the_reply(linker, marked):
    reply, late = marked("[She] lost.", parent="a"), {"parent": "z", "text": "Hello"}
    first, second = ({"id": "a", "text": f"{name} Bingbing came."} for name in ("Fan", "Li"))
    linked = linker.link_many([late, first, reply, second, reply, {"id": "z", "text": "Hi"}])
    assert entities(linked[2] + linked[4]) == ["fan", "li"]


def test_parents_are_analysed_anew_after_an_update(store, tmp_path, marked):
    linker = kgemb.Linker(shutil.copytree(store.path, tmp_path / "store"))
    assert entities(linker.link(marked("[He] is right."), parent=ARTICLE)) == ["feng"]
    kgemb.remove(linker.store, ["li"])
    assert entities(linker.link(marked("[He] is right."), parent=ARTICLE)) == ["feng"]


def test_a_long_thread_keeps_its_subject(linker, marked, monkeypatch):
    monkeypatch.setattr(threads, "BATCH_CHARS", 300)
    turns = [marked("[She] is a star.", id=f"{n}", parent=f"{n - 1}") for n in range(1, 70)]
    assert entities(linker.link_many([{"id": "0", "text": ARTICLE}, *turns])[-1]) == ["fan"]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([{"id": "c1", "parent": "a7", "text": "Hi"}], 'Document "c1" replies to "a7", which is not among'),
        ([{"id": "x", "parent": "x", "text": "Hi"}], 'Document "x" is its own ancestor'),
        ([{"id": n, "parent": (n + 1) % 99, "text": "Hi"} for n in range(99)], '"0" is its own ancestor'),
    ],
)
def test_a_broken_thread_is_named(linker, documents, message):
    with pytest.raises(kgemb.KgembError, match=message):
        linker.link_many(documents)


def test_on_standard_input_the_parent_comes_first(store, thread):
    lines = [json.dumps(document) for document in (*thread, {"id": "z", "parent": "later", "text": "Hi"})]
    command = [sys.executable, "-m", "kgemb", "link", store.path, "--json"]
    done = subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True)
    assert json.loads(done.stdout.splitlines()[3])["mentions"][0]["entity"] == "fan"
    assert 'Document "z" replies to "later", which did not come before it' in done.stderr


def test_the_command_takes_a_parent_text(store, capsys):
    from kgemb.cli.linking import link

    link(store.path, text="Bingbing did this early.", parent_text=ARTICLE, as_json=False)
    assert "Fan Bingbing" in capsys.readouterr().out
