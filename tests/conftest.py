import shutil
from pathlib import Path

import pytest

import kgemb

EXAMPLE = Path(kgemb.__file__).parent / "example"


@pytest.fixture(scope="session")
def example_store(tmp_path_factory):
    """The path of a store built from the bundled example. Tests must not change it."""
    folder = tmp_path_factory.mktemp("example") / "store"
    kgemb.build(
        [EXAMPLE / "corpus.jsonl"],
        folder,
        entities=EXAMPLE / "entities.csv",
        relations=EXAMPLE / "relations.tsv",
    )
    return folder


@pytest.fixture
def own_store(example_store, tmp_path):
    """A copy of the example store, free to change."""
    return Path(shutil.copytree(example_store, tmp_path / "own"))
