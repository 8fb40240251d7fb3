import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import kgemb
from kgemb import EntityStore, KgembError
from kgemb.corpus import Entity
from kgemb.entity_store import files
from kgemb.entity_store.entities import Entities, entity_table
from kgemb.entity_store.manifest import listing_checksum
from kgemb.entity_store.mapping import release_pages


def largest(folder):
    return max(folder.glob("*.npy"), key=lambda path: path.stat().st_size)


def edit_manifest(folder, change):
    manifest = json.loads((folder / files.MANIFEST).read_text())
    change(manifest)
    (folder / files.MANIFEST).write_text(json.dumps(manifest))


def test_a_folder_that_is_no_store_is_named(tmp_path):
    with pytest.raises(KgembError, match=r"not a kgemb store: it has no manifest\.json"):
        EntityStore.open(tmp_path)


def test_a_newer_format_is_refused(own_store):
    edit_manifest(own_store, lambda manifest: manifest.update(kgemb_format=99))
    with pytest.raises(KgembError, match="format 99"):
        EntityStore.open(own_store)


def test_a_truncated_file_is_refused_by_name(own_store):
    path = largest(own_store)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(KgembError, match=f"damaged: {path.name}"):
        EntityStore.open(own_store)


def test_a_missing_file_is_refused_by_name(own_store):
    (path := largest(own_store)).unlink()
    with pytest.raises(KgembError, match=f"damaged: {path.name} is missing"):
        EntityStore.open(own_store)


def test_a_flipped_bit_is_found_at_open_in_a_small_store_and_by_verify_in_any(own_store, monkeypatch):
    files.verify(own_store)
    path = largest(own_store)
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)
    with pytest.raises(KgembError, match=f"{path.name} .* fails its checksum"):
        EntityStore.open(own_store)
    monkeypatch.setattr("kgemb.entity_store.store._CHECKED_AT_OPEN", len(content))
    EntityStore.open(own_store)
    with pytest.raises(KgembError, match=f"{path.name} .* fails its checksum"):
        files.verify(own_store)


def test_an_array_that_claims_fewer_rows_is_refused_without_its_checksum(own_store):
    path = largest(own_store)
    path.write_bytes(re.sub(rb"(?<='shape': \()\d", b" ", path.read_bytes(), count=1))
    with pytest.raises(KgembError, match=f"damaged: {path.name} cannot be read"):
        files.read_parts(own_store / files.MANIFEST)


def test_a_manifest_cannot_point_outside_its_folder(own_store):
    def point_outside(manifest):
        manifest["parts"]["entities.by_id"].update(file="../other.npy")
        manifest.update(facts={}, checksum=listing_checksum({}, manifest["parts"]))

    edit_manifest(own_store, point_outside)
    with pytest.raises(KgembError, match="not the name of a store file"):
        EntityStore.open(own_store)


def test_a_store_opens_under_a_low_limit_of_open_files(example_store):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, limits[1]))
    try:
        assert len(EntityStore.open(example_store).parts) > 100
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_an_open_store_outlives_a_write(own_store):
    before = EntityStore.open(own_store)
    kgemb.remove(own_store, "Seattle")
    assert before.neighbors("Seattle")
    assert np.isfinite(before.vectors("words")).all()
    assert kgemb.Linker(before).link("The mayor of Seattle spoke.")[0].entity == "Seattle"


def test_a_store_holds_no_sentence_of_the_corpus(tmp_path):
    sentence = "Quill ate eleven purple lanterns before dawn"
    document = {"text": sentence, "mentions": [{"start": 0, "end": 5, "entity": "Quill"}]}
    kgemb.build([document], tmp_path / "store")
    content = b"".join(path.read_bytes() for path in (tmp_path / "store").iterdir())
    assert b"lanterns" in content
    assert b"eleven purple lanterns" not in content


def test_a_neighbour_query_loads_no_heavy_library(example_store):
    code = (
        "import sys, kgemb; kgemb.EntityStore.open(sys.argv[1]).neighbors('Seattle');"
        "print({'numba', 'scipy', 'spacy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, example_store], text=True) == "set()\n"


def test_a_newer_format_is_refused_whatever_its_manifest_looks_like(own_store):
    edit_manifest(own_store, lambda manifest: manifest.update(kgemb_format=2, parts=[]))
    with pytest.raises(KgembError, match="format 2"):
        EntityStore.open(own_store)


def test_a_changed_manifest_is_refused_and_a_new_build_replaces_it(own_store):
    edit_manifest(own_store, lambda manifest: manifest["parts"].pop("names.reach"))
    with pytest.raises(KgembError, match=r"manifest\.json fails its checksum"):
        EntityStore.open(own_store)
    assert kgemb.build(out=own_store, entities=[{"id": "only"}]).ids == ["only"]


def test_a_manifest_may_change_its_line_ends(own_store):
    path = own_store / files.MANIFEST
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Seattle" in EntityStore.open(own_store)


@pytest.mark.parametrize("suffix", ["npy", "arrow"])
def test_a_blanked_file_is_refused_by_name(own_store, suffix):
    path = min(own_store.glob(f"*.{suffix}"))
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(KgembError, match=f"damaged: {path.name}"):
        EntityStore.open(own_store)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(arrays(st.sampled_from(["f2", "f4", "u8", "i4", "?"]), array_shapes(min_side=0)), max_size=3),
    st.lists(st.text(), unique=True, max_size=4),
    st.dictionaries(st.text(), st.none() | st.text() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9)),
)
def test_any_parts_and_facts_survive_saving_twice(tmp_path_factory, values, ids, facts):
    table = Entities.of(entity_table([Entity(entity, entity, aliases=ids) for entity in ids]))
    parts = {f"array{n}": array.T for n, array in enumerate(values)}
    store = EntityStore(parts | {"entities.table": table.table, "entities.by_id": table.by_id}, facts)
    for _ in range(2):
        store = store.save(tmp_path_factory.mktemp("store"))
        files.verify(store.path)
        release_pages()
    assert (store.ids, store.facts) == (ids, facts)
    assert [store.entity(entity).aliases for entity in ids] == [ids] * len(ids)
    for name, array in parts.items():
        np.testing.assert_array_equal(store.parts[name], array, strict=True)


def test_an_unchanged_table_is_shared_and_not_written_again(own_store, tmp_path):
    store, copy = EntityStore.open(own_store), tmp_path / "copy"
    copy.mkdir()
    store.save(copy)
    name = files.file_names(store.parts)["entities.table"]
    assert (copy / name).samefile(own_store / name)
