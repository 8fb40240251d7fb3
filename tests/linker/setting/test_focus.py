import shutil

import numpy as np
import pytest

import kgemb
from kgemb.linker.setting import paths, surroundings


@pytest.mark.parametrize(
    ("focus", "text", "entity", "relation"),
    [
        ("bangor", "I drove to [Portland].", "portland-me", "Co-Inside"),
        ("lighthouse", "I drove to [Portland].", "portland-me", "Near"),
        ("me", "I drove to [Portland].", "portland-me", "Contains"),
        ("bangor", "The best in the [U.S.]", "us", "Inside"),
        ("kopi-quay", "[Kopi Corner] is great.", "kopi-quay", "Self"),
        ("tea-orchard", "Better than [Kopi Corner].", "kopi-orchard", "Co-Inside"),
        ("stalker", "Slower than [Solaris].", "solaris-72", "same directed (reversed)"),
        ("traffic", "Faster than [Solaris].", "solaris-02", "same directed (reversed)"),
        ("kopi-quay", "I love [this place].", "kopi-quay", None),
        ("kopi-quay", "Try [the one on Orchard Road].", "kopi-orchard", None),
    ],
)
def test_the_focus_picks_among_namesakes(linker, marked, focus, text, entity, relation):
    (link,) = linker.link(marked(text), focus=focus, explain=True)
    assert (link.entity, link.candidates[0].explanation.relation) == (entity, relation)
    for candidate in link.candidates:
        assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)


def test_only_the_best_known_things_around_a_focus_can_be_pointed_at(linker, marked, monkeypatch):
    def candidates():
        return {c.entity for c in linker.link(marked("I love [it]."), focus="bangor")[0].candidates}

    assert candidates() == {"bangor", "me", "us"}
    monkeypatch.setattr(surroundings, "_MOST_OUTER", 1)
    assert candidates() == {"bangor", "us"}


def test_a_reply_has_the_focus_of_its_parent(linker):
    documents = [{"id": "a", "text": "Hello", "focus": "bangor"}, {"parent": "a", "text": "Try Portland."}]
    assert linker.link_many(documents, focus="salem")[1][0].entity == "portland-me"


def test_an_unknown_focus_is_named(linker):
    with pytest.raises(kgemb.KgembError, match=r'Document "c1" has an unknown focus.*"Bangr".*bangor'):
        linker.link({"id": "c1", "text": "Hello", "focus": "Bangr"})


def test_each_walk_ends_somewhere(store):
    everyone = np.arange(len(store))
    _, relation, chance = paths.Graph.of(store).walks(np.full(len(store), store.row("bangor")), everyone)
    assert chance[relation == paths.INSIDE].tolist() == [0.5, 0.5]
    # What is left is the chance of walking back to Bangor: by Maine, of 2, or by the country, of 6.
    assert chance[relation == paths.CO_INSIDE].sum() == pytest.approx(1 - (1 / 2 + 1 / 6) / 2)


def test_the_focus_follows_an_update(store, tmp_path):
    changed = kgemb.remove(shutil.copytree(store.path, tmp_path / "store"), ["fan", "us"])
    kgemb.add(
        changed, entities=[{"id": "new", "name": "Portland", "popularity": 1e5, "lat": 44.8, "lon": -68.7}]
    )
    assert kgemb.Linker(changed).link("I drove to Portland.", focus="bangor")[0].entity == "new"


def test_relations_and_their_words_are_learned_from_unlabelled_text(tables, tmp_path):
    comments = [
        {"text": f"{text} ({number})", "focus": focus}
        for number in range(30)
        for focus, text in (
            ("tea-orchard", "Right beside Kopi Corner"),
            ("tea-orchard", "You will find it along Orchard Road"),
            ("stalker", "Much slower than Solaris"),
        )
    ]
    store = kgemb.build(out=tmp_path / "store", unlabelled=comments, parser="none", **tables)
    learned = {relation.name: relation for relation in kgemb.focal_relations(store.path)}
    for name, word in (("Co-Inside", "beside"), ("Inside", "along"), ("same directed (reversed)", "slower")):
        assert word in learned[name].words
        assert learned[name].share == pytest.approx(1 / 3, abs=0.1)
    assert "along" not in learned["Co-Inside"].words
    # On the page of one branch, the words tell whether it or the other is meant.
    linker = kgemb.Linker(store)
    beside, plain = (
        linker.link(f"{w} Kopi Corner", focus="tea-orchard")[0] for w in ("Right beside", "I like")
    )
    assert beside.candidates[0].score > plain.candidates[0].score
