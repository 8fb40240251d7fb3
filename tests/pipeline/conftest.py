import json
from pathlib import Path

import pytest

import kgemb
from kgemb.entity_store import files

EXAMPLE = Path(kgemb.__file__).parent / "example"


class Job:
    """The bundled example in four shards, and the store that an unbroken local build makes of it."""

    def __init__(self, folder):
        self.corpus, self.relations = folder / "corpus.jsonl", EXAMPLE / "relations.tsv"
        lines = (EXAMPLE / "corpus.jsonl").read_text("utf-8").splitlines()
        # Shards are cut by the length of the input, and an unknown field costs nothing later on.
        padding = {"padding": " " * 110_000}
        self.corpus.write_text("".join(json.dumps(json.loads(line) | padding) + "\n" for line in lines))
        self.store = self.build(folder / "store").path

    def build(self, out, **options):
        job = {"syntax": {"epochs": 3}, "relations": {"epochs": 3}} | options.pop("job", {})
        return kgemb.build(self.corpus, out, job=job, **{"relations": self.relations, "threads": 1} | options)

    @staticmethod
    def content(store):
        files.verify(store)
        return files.read_manifest(store / files.MANIFEST)


@pytest.fixture(scope="session")
def sharded(tmp_path_factory):
    return Job(tmp_path_factory.mktemp("sharded"))
