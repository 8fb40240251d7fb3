import numpy as np
import pytest
from gensim.models import KeyedVectors

import kgemb

MINE = {"Mars": [1, 0], "Portland Timbers": [1, 0.5], "Seattle": [-1, 0]}


def nearest(store):
    return [neighbor.entity for neighbor in store.neighbors("Mars", space="mine")]


def test_a_space_is_searched_replaced_and_kept_through_updates(own_store):
    with pytest.warns(kgemb.KgembWarning, match='"Pluto": left out'):
        store = kgemb.import_space(own_store, "mine", MINE | {"Pluto": [1, 1]})
    assert nearest(store) == ["Portland Timbers", "Seattle"]
    kgemb.add(own_store, entities=[{"id": "Ceres"}])
    assert nearest(kgemb.remove(own_store, "Portland Timbers")) == ["Seattle"]
    store = kgemb.import_space(own_store, "mine", {"Mars": [1, 2, 3], "Ceres": [1, 2, 4]})
    assert (nearest(store), store.spaces.count("mine")) == (["Ceres"], 1)


@pytest.mark.parametrize(
    ("format", "name"), [("word2vec", "v.txt"), ("word2vec-binary", "v.bin"), ("parquet", "v.parquet")]
)
def test_an_export_comes_back_unchanged(own_store, tmp_path, format, name):
    kgemb.export(own_store, tmp_path / name, format)
    store = kgemb.import_space(own_store, "mine", tmp_path / name)
    np.testing.assert_array_equal(store.vectors("mine"), store.vectors())


@pytest.mark.parametrize(("prefix", "name"), [("", "v.bin"), ("ENTITY/", "v.txt.gz")])
def test_files_that_gensim_wrote(own_store, tmp_path, prefix, name):
    vectors = KeyedVectors(2)
    vectors.add_vectors([prefix + key.replace(" ", "_") for key in MINE], list(MINE.values()))
    if prefix:
        vectors.add_vectors(["Venus"], [[1, 0]])  # A word, and so not the entity.
    vectors.save_word2vec_format(str(tmp_path / name), binary=name.endswith(".bin"))
    assert nearest(kgemb.import_space(own_store, "mine", tmp_path / name)) == ["Portland Timbers", "Seattle"]


@pytest.mark.parametrize("name", ["combined", "pages", "patterns", "types", "words_basis", "a.b", ""])
def test_reserved_and_odd_names_are_refused(own_store, name):
    with pytest.raises(kgemb.KgembError, match=r"built-in|cannot name"):
        kgemb.import_space(own_store, name, MINE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", "Mars 1 2\n", "begins with its numbers"),
        ("v.txt", "2 2\nMars 1 2\n", "vector 2 is not"),
        ("v.txt", "1 2\nMars 1\n", "vector 1 is not"),
        ("v.txt", "3 2\nMars 1 2\nVenus 1 x\nEarth 1\n", "vector 2 is not"),
        ("v.txt", "1 2\nMars 1 2\nVenus 1 2\n", "more vectors"),
        ("v.txt", "2 2\nMars 1 2\nMars 1 2\n", "two vectors"),
        ("v.txt", "1 2\nMars nan 2\n", "finite"),
        ("v.txt", "1 2\nMars 1e9 2\n", "16-bit"),
        ("v.txt", "1 2\nPluto 1 2\n", "None of the vectors"),
        ("v.bin", "1 2\nMars 1", "cut off"),
        ("v.parquet", "id,vector", "not a Parquet file"),
    ],
)
def test_a_bad_file_changes_nothing(own_store, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(kgemb.KgembError, match=message):
        kgemb.import_space(own_store, "mine", tmp_path / name)
    assert "mine" not in kgemb.EntityStore.open(own_store).spaces
