import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kgemb
from kgemb import EntityStore, KgembError, Linker
from kgemb.entity_store import files
from kgemb.entity_store.vectors import unit

SPACES = ("combined", "syntax", "graph", "words", "relations")
TACOMA = {
    "id": "tacoma",
    "name": "Tacoma Defiance",
    "types": ["soccer team"],
    "description": "A soccer team.",
}
MATCH = {
    "text": "Tacoma Defiance beat Portland in the second half.",
    "mentions": [
        {"start": 0, "end": 15, "entity": "tacoma"},
        {"start": 21, "end": 29, "entity": "Portland Timbers"},
    ],
}


def linked(store, text):
    return [link.entity for link in Linker(store).link(text)]


def test_a_new_entity_enters_every_space_and_moves_no_other(own_store):
    old = EntityStore.open(own_store)
    new = kgemb.add(own_store, [MATCH], entities=[TACOMA], relations=[("tacoma", "based in", "Seattle")])
    assert new.ids == [*old.ids, "tacoma"]
    for space in SPACES:
        assert np.array_equal(new.vectors(space)[:-1], old.vectors(space))
        assert new.vectors(space)[-1].any()
    assert linked(new, "We watched Tacoma Defiance.") == ["tacoma"]
    assert "city" not in new.entity(new.neighbors("tacoma", space="syntax")[0].entity).types


def test_a_twin_is_found_before_and_after_reopening(tmp_path):
    table = [
        {"id": f"e{n}", "description": f"{a} {b}"}
        for n, (a, b) in enumerate((a, b) for a in ("red", "blue", "green") for b in ("boat", "kite", "lamp"))
    ]
    store = kgemb.build(out=tmp_path / "store", entities=table)
    store.neighbors("e0")
    returned = kgemb.add(store, entities=[table[0] | {"id": "twin"}])
    for view in (store, returned, EntityStore.open(tmp_path / "store")):
        assert view.neighbors("e0", 1)[0].entity == "twin"


def test_a_linker_follows_an_update_of_its_store(own_store):
    store = EntityStore.open(own_store)
    linker = Linker(store)
    kgemb.add(store, entities=[TACOMA])
    assert [link.entity for link in linker.link("We watched Tacoma Defiance.")] == ["tacoma"]


def test_an_existing_id_is_updated(own_store):
    kgemb.add(own_store, entities=[TACOMA])
    store = kgemb.add(own_store, entities=[{"id": "tacoma", "name": "Puyallup Rovers", "types": ["club"]}])
    record = store.entity("tacoma")
    assert (record.name, record.types, record.description) == ("Puyallup Rovers", ["club"], "A soccer team.")
    assert linked(store, "We watched Puyallup Rovers.") == ["tacoma"]
    assert "tacoma" not in linked(store, "We watched Tacoma Defiance.")
    assert [c.name for c in store.complete("tacoma") if c.kind == "type" and c.seen] == ["club"]


def test_a_new_relation_can_be_asked(own_store):
    store = kgemb.add(own_store, relations=[("Seattle Sounders FC", "rival of", "Portland Timbers")])
    best = np.argsort(-store.score_tails(["Seattle Sounders FC"], ["rival of"])[0])[:3]
    assert "Portland Timbers" in [store.ids[row] for row in best]


def test_remove_purges_and_readding_matches_brute_force(own_store):
    old = EntityStore.open(own_store)
    secret = {
        "id": "x",
        "name": "Zanzibar Quux",
        "description": "Keeps wombats illegally.",
        "types": ["smuggler"],
    }
    kgemb.add(own_store, entities=[secret])
    store = kgemb.remove(own_store, ["x", "Seattle"])
    content = b"".join(path.read_bytes() for path in own_store.iterdir()).lower()
    assert not any(word in content for word in (b"quux", b"wombats illegally", b"smuggler"))
    assert store.ids == [entity for entity in old.ids if entity != "Seattle"]
    assert np.array_equal(store.vectors(), np.delete(old.vectors(), old.ids.index("Seattle"), axis=0))
    assert "Seattle" not in linked(store, "The mayor of Seattle resigned.")
    assert linked(store, "The compiler is written in Java.") == ["Java (programming language)"]
    store = kgemb.add(own_store, entities=[old.entity("Seattle")])
    cosines = unit(store.vectors()) @ unit(store.vectors())[-1]
    assert [n.entity for n in store.neighbors("Seattle", 5)] == [
        store.ids[r] for r in np.argsort(-cosines)[1:6]
    ]


def test_merge_passes_on_names_facts_and_counts(own_store):
    kgemb.add(own_store, [MATCH], entities=[TACOMA], relations=[("tacoma", "farm team of", "Seattle")])
    links = EntityStore.open(own_store).array("entities.links").sum()
    store = kgemb.merge(own_store, "tacoma", "Seattle Sounders FC")
    assert "tacoma" not in store
    assert store.array("entities.links").sum() == links
    assert linked(store, "We watched Tacoma Defiance.") == ["Seattle Sounders FC"]
    assert store.complete("Seattle Sounders FC", relation="farm team of")[0][3:5] == (True, "Seattle")


def test_a_refused_update_changes_nothing(own_store, tmp_path):
    before = (own_store / files.MANIFEST).read_bytes()
    with pytest.raises(KgembError, match='No entity "Seatle"'):
        kgemb.remove(own_store, ["Denver", "Seatle"])
    with pytest.raises(KgembError, match="no mention with an `entity`"):
        kgemb.add(own_store, [{"text": "Unlabelled."}])
    with pytest.raises(KgembError, match="not a kgemb store"):
        kgemb.add(tmp_path / "absent", entities=[TACOMA])
    assert (own_store / files.MANIFEST).read_bytes() == before
    assert not (tmp_path / "absent").exists()


def test_writers_at_once_lose_nothing(own_store):
    code = "import sys, kgemb\nfor n in '012': kgemb.add(sys.argv[1], entities=[{'id': sys.argv[2] + n}])"
    writers = [subprocess.Popen([sys.executable, "-c", code, own_store, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    files.verify(own_store)
    assert sorted(EntityStore.open(own_store).ids[-6:]) == ["a0", "a1", "a2", "b0", "b1", "b2"]


def test_train_adapts_a_copy(example_store, tmp_path):
    def nickname(text, entity=None):
        return {"text": text, "mentions": [{"start": 0, "end": 9, "entity": entity}]}

    query = nickname("Raintown1 was mentioned.")
    before = (example_store / files.MANIFEST).read_bytes()
    assert linked(example_store, query) == [None]
    documents = [nickname(f"Raintown1 had {n} wet days.", "Seattle") for n in range(5)]
    trained = kgemb.train(example_store, documents, tmp_path / "trained")
    assert linked(trained, query) == ["Seattle"]
    assert linked(trained, "The compiler is written in Java.") == ["Java (programming language)"]
    assert (example_store / files.MANIFEST).read_bytes() == before


def test_damage_that_opening_missed_is_not_saved_under_a_fresh_checksum(sharded, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_check_smallest", lambda *_: None)  # As if every file were large.
    store = Path(shutil.copytree(sharded.store, tmp_path / "store"))
    before = files.read_manifest(store / files.MANIFEST)
    with (store / before.parts["vectors.words.base"].file).open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"oops")
    with pytest.raises(KgembError, match=r"vectors\.words\.base\) fails its checksum"):
        kgemb.remove(store, EntityStore.open(store).ids[0])
    assert files.read_manifest(store / files.MANIFEST) == before
