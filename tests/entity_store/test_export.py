import json
import shutil

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from scipy import sparse
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

import kgemb
from kgemb.entity_store.export import FORMATS
from kgemb.entity_store.export_word2vec import keys_for

IDS = [
    "New York",
    "New_York",
    "New%20York",
    "tab\there",
    "two\nlines",
    "nan",
    "007",
    "AC/DC",
    'say "hi"',
    "東京",
]
pytestmark = pytest.mark.filterwarnings("ignore:.*zero row")


@pytest.fixture(scope="module")
def store(example_store, tmp_path_factory):
    folder = shutil.copytree(example_store, tmp_path_factory.mktemp("export") / "store")
    return kgemb.add(folder, entities=[{"id": entity, "description": "A port city."} for entity in IDS])


@given(st.lists(st.text("a _\t%20", min_size=1, max_size=4), unique=True))
def test_keys_are_distinct_single_words_and_change_only_where_they_must(ids):
    keys = keys_for(ids)
    assert len(set(keys)) == len(ids)
    for key, entity in zip(keys, ids, strict=True):
        assert key.split() == [key]
        assert key == entity or entity.split() != [entity]


@pytest.mark.parametrize(("format", "prefix"), [("word2vec", ""), ("word2vec-binary", "ENTITY/")])
def test_gensim_loads_every_entity_exactly(store, tmp_path, format, prefix):
    out, listed = kgemb.export(store, tmp_path / "vectors", format, wikipedia2vec=bool(prefix))
    loaded, ids = (
        KeyedVectors.load_word2vec_format(out, binary=format != "word2vec"),
        json.loads(listed.read_bytes()),
    )
    assert [ids[key] for key in loaded.index_to_key] == store.ids
    assert set(IDS) < set(store.ids)
    np.testing.assert_array_equal(loaded.vectors, store.vectors())
    assert ids[f"{prefix}Portland_Timbers"] == "Portland Timbers"
    assert ids[f"{prefix}New_York"] == "New_York"


def test_parquet_holds_the_table_and_warns_of_zero_rows(store, tmp_path):
    with pytest.warns(kgemb.KgembWarning, match="no evidence in the graph space"):
        [out] = kgemb.export(store, tmp_path / "e.parquet", "parquet", space="graph")
    table = parquet.read_table(out).to_pydict()
    assert table["id"] == store.ids
    assert table["types"][store.row("Seattle")] == ["city"]
    np.testing.assert_array_equal(table["vector"], store.vectors("graph"))


def test_tensorboard_serves_the_projector_files(store, tmp_path):
    kgemb.export(store, tmp_path, "projector")
    routes = ProjectorPlugin(TBContext(logdir=str(tmp_path))).get_plugin_apps()
    tensor, metadata = (
        Client(routes[path]).get("/?run=.&name=combined").data for path in ("/tensor", "/metadata")
    )
    np.testing.assert_array_equal(np.frombuffer(tensor, np.float32), store.vectors().ravel())
    ids = [line.split("\t")[1] for line in metadata.decode().splitlines()[1:]]
    assert ids == [entity.replace("\t", r"\t").replace("\n", r"\n") for entity in store.ids]


def test_the_matrix_is_labelled(store, tmp_path):
    out, listed = kgemb.export(store, tmp_path / "m.npz", "matrix")
    matrix, labels = sparse.load_npz(out), json.loads(listed.read_bytes())
    assert matrix.shape == (len(store), len(labels["features"]))
    row = matrix[[labels["entities"].index("Portland Timbers")]]
    features = {labels["features"][column] for column in row.indices}
    assert {"type:soccer club", "pattern:beat X"} < features
    assert "type:city" not in features


@pytest.mark.parametrize("format", FORMATS)
def test_no_file_is_replaced_unasked(store, tmp_path, format):
    *others, last = kgemb.export(store, tmp_path / "out", format)
    for path in others:
        path.unlink()
    last.write_text("mine")
    with pytest.raises(kgemb.KgembError, match="--overwrite"):
        kgemb.export(store, tmp_path / "out", format)
    assert (list(last.parent.iterdir()), last.read_text()) == ([last], "mine")
    kgemb.export(store, tmp_path / "out", format, overwrite=True)
    assert last.read_bytes() != b"mine"


def test_bad_requests_are_explained(store, tmp_path):
    for out, options, message in [
        (store.path / "manifest.json", {}, "inside the store"),
        (tmp_path, {}, "not a plain file"),
        (tmp_path / "x", {"format": "csv"}, "There are: word2vec"),
        (tmp_path / "x", {"space": "words_basis"}, "It has: combined"),
        (tmp_path / "x", {"format": "parquet", "wikipedia2vec": True}, "only to the word2vec"),
    ]:
        with pytest.raises(kgemb.KgembError, match=message):
            kgemb.export(store, out, overwrite=True, **options)
