import shutil

import numpy as np
import pytest

import kgemb
from kgemb.corpus import Document, Mention
from kgemb.entity_store.store import EntityStore
from kgemb.linker.ranker import Ranker
from kgemb.pipeline import learning
from kgemb.pipeline.learning import collect_examples, held_out_share, with_adapted_ranker
from kgemb.pipeline.settings import Settings, Training
from kgemb.pipeline.workspace import workspace


def about(name, entity, rest="came up again.", lang=None):
    return Document(f"{name} {rest}", lang=lang, mentions=[Mention(0, len(name), entity)])


def collected(store, documents, restyled=False, **settings):
    with workspace(Settings(threads=1, **settings), False) as work:
        return collect_examples(store, documents, work, restyled)[0]


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    table = [{"id": "London"}, {"id": "Vienna"}]
    return kgemb.build(out=tmp_path_factory.mktemp("towns") / "store", entities=table, parser="none")


def test_only_a_small_corpus_holds_out_more():
    shares = [held_out_share(0.1, links) for links in (0, 5000, 40_000, 100_000)]
    assert shares == pytest.approx([0.4, 0.4, 0.2, 0.1])
    assert (held_out_share(0, 100), held_out_share(0.5, 100)) == (0, 0.5)


def test_a_small_corpus_teaches_that_a_namesake_is_nil(tmp_path):
    """Three people recur. All others are met once, and share a surname with one of the three."""
    rng, known = np.random.default_rng(0), ["Ada Thorne", "Bram Keswick", "Cleo Marlow"]

    def namesakes(count):
        first_names = ("".join(rng.choice(list("bdgiklnorsuv"), 6)).title() for _ in range(count))
        return [f"{first} {known[n % 3].split()[1]}" for n, first in enumerate(first_names)]

    corpus = [about(name, name, f"spoke on day {n}.") for n, name in enumerate(namesakes(60) + known * 20)]
    job = {"parser": "none", "linker": {"held_out_share": 0.4}}
    store = kgemb.build(corpus, tmp_path / "store", job=job, threads=1)

    def linked(store, names):
        found = kgemb.Linker(store).link_many([about(name, None, "spoke on day 7.") for name in names])
        return [link.entity for (link,) in found]

    strangers = namesakes(20)
    assert linked(store, known) == known
    assert linked(store, strangers) == [None] * 20
    assert any(linked(store.changed({"ranker": None, "screen": None}), strangers))


@pytest.mark.parametrize("seed", range(6))
def test_a_document_that_restyling_leaves_nothing_of_is_no_error(towns, seed):
    assert not collected(towns, [about("London", "London, Ontario")], True, seed=seed).correct.any()


def test_examples_are_bounded_when_the_labels_are_nil(towns, monkeypatch):
    monkeypatch.setattr(learning, "_MOST_MENTIONS", 10)
    assert 5 <= collected(towns, [about("London", None)] * 95, linker=Training(held_out_links=1)).size <= 10


def test_one_new_example_barely_moves_a_ranker_that_remembers_many(towns):
    remembered = collected(towns, [about("London", None)]).of(np.zeros(2000, int))
    with workspace(Settings(threads=1), False) as work:
        store = with_adapted_ranker(
            towns.changed({"rehearsal": remembered}), [about("Vienna", "Vienna")], work
        )
    assert 0 < np.abs(Ranker.of(store).linear - Ranker.of(towns).linear).max() < 0.005


def test_each_document_is_read_in_its_own_language(towns, tmp_path):
    titles = tmp_path / "titles.tsv"
    titles.write_text("Wien\tVienna\n")
    folder = shutil.copytree(towns.path, tmp_path / "store")
    kgemb.add_language(folder, "de", titles=titles)
    documents = [about("London", "London"), about("Wien", "Vienna", "ist schön.", "de")]
    assert collected(EntityStore.open(folder), documents).correct.sum() == 2
