"""A store of each released format must open whole and give the answers that it gave when it was written.

formats/1.zip is the bundled example with a language, a tagger and a coreference scorer. Never rebuild it:
a change that breaks this test needs a migration. A new format gets a new file.
"""

import json
import shutil
from pathlib import Path

import pytest

import kgemb
from kgemb.entity_store import files

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, files.FORMAT_VERSION + 1))
def released(request, tmp_path):
    shutil.unpack_archive(FORMATS / f"{request.param}.zip", tmp_path)
    return tmp_path / "store", json.loads((tmp_path / "expected.json").read_text("utf-8"))


def test_it_opens_whole(released):
    folder, expected = released
    files.verify(folder)
    store = kgemb.EntityStore.open(folder)
    assert store.ids == expected["ids"]
    assert {space: float(abs(store.vectors(space)).sum()) for space in store.spaces} == pytest.approx(
        expected["vectors"], rel=1e-4
    )
    for entity, answers in expected["entities"].items():
        assert store.entity(entity).description == answers["description"]
        assert [neighbor.entity for neighbor in store.neighbors(entity, 3)] == answers["neighbors"]
        assert [item.entity for item in store.complete(entity) if item.seen and item.entity] == answers[
            "facts"
        ]


def test_it_links_and_takes_an_update(released):
    folder, expected = released
    for update in (None, [{"id": "new", "name": "Zanzibar Zebras"}]):
        if update:
            kgemb.add(folder, entities=update)
        linked = kgemb.Linker(folder).link_many(expected["documents"])
        assert [[link.entity for link in links] for links in linked] == expected["links"]
