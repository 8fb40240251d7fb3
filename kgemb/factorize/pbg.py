"""PyTorch-BigGraph (Lerer et al., 2019) as a back end: write its files, run its trainer, read its vectors."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from kgemb.errors import KgembError, import_extra
from kgemb.factorize.checks import require_converged
from kgemb.factorize.workers import thread_count


def train(
    triples: np.ndarray,
    n_entities: int,
    n_relations: int,
    rank: int,
    partitions: int,
    seed: int,
    threads: int | None,
    settings: dict[str, Any],
) -> np.ndarray:
    """Entity rows, then ComplEx's relation rows and their reciprocals. No relations means a plain graph."""
    if importlib.util.find_spec("torchbiggraph") is None:
        import_extra("torchbiggraph", "pbg")
    with tempfile.TemporaryDirectory(prefix="kgemb-pbg-") as name:
        job = Job(Path(name), n_entities, n_relations, partitions, seed)
        job.write_edges(triples)
        job.run({"dimension": rank, "workers": thread_count(threads)} | settings)
        return job.read_table()


class Job:
    """One training run in a folder. The trainer holds two partitions of the vectors in memory at a time."""

    def __init__(self, folder: Path, n_entities: int, n_relations: int, partitions: int, seed: int) -> None:
        self._h5py = import_extra("h5py", "pbg")
        self._folder = folder
        self._n_relations = n_relations
        self._partitions = min(partitions, n_entities)
        # Entities are dealt out at random, so that each partition is a fair source of negatives.
        places = np.random.default_rng(seed).permutation(n_entities)
        self._offset, self._partition = np.divmod(places, self._partitions)

    def write_edges(self, triples: np.ndarray) -> None:
        for partition, size in enumerate(np.bincount(self._partition)):
            (self._folder / f"entity_count_all_{partition}.txt").write_text(f"{size}\n")
        (self._folder / "dynamic_rel_count.txt").write_text(f"{self._n_relations}\n")
        buckets = self._partition[triples[:, 0]] * self._partitions + self._partition[triples[:, 2]]
        ends = np.cumsum(np.bincount(buckets, minlength=self._partitions**2))
        for bucket, members in enumerate(np.split(np.argsort(buckets, kind="stable"), ends[:-1])):
            left, right = divmod(bucket, self._partitions)
            with self._h5py.File(self._folder / f"edges_{left}_{right}.h5", "w") as file:
                file.attrs["format_version"] = 1
                file["lhs"], file["rhs"] = (
                    self._offset[triples[members, 0]],
                    self._offset[triples[members, 2]],
                )
                file["rel"] = triples[members, 1].astype(np.int64)

    def run(self, settings: dict[str, Any]) -> str:
        """Train, and return the trainer's log. `settings` are PBG's own."""
        operator = "complex_diagonal" if self._n_relations else "none"
        config = {
            "entity_path": str(self._folder),
            "edge_paths": [str(self._folder)],
            "checkpoint_path": str(self._folder / "model"),
            "entities": {"all": {"num_partitions": self._partitions}},
            "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": operator}],
            "dynamic_relations": self._n_relations > 0,
            "global_emb": False,
            "loss_fn": "softmax",
            "eval_fraction": 0,
            "hogwild_delay": 0,
        } | settings
        plain = {
            key: value.item() if isinstance(value, np.generic) else value for key, value in config.items()
        }
        path = self._folder / "config.py"
        path.write_text(f"def get_torchbiggraph_config():\n    return {plain!a}\n")
        command = [sys.executable, "-m", "torchbiggraph.train", str(path)]
        finished = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
        if finished.returncode:
            raise KgembError(f"PyTorch-BigGraph failed. Its log ends:\n{finished.stdout[-2000:]}")
        return finished.stdout

    def read_table(self, epoch: int | None = None) -> np.ndarray:
        """The vectors of the last epoch, or of an earlier one whose checkpoint was preserved."""
        model = self._folder / "model"
        version = epoch or int((model / "checkpoint_version.txt").read_text())
        if epoch:
            model /= f"epoch_{epoch}"
        for partition in range(self._partitions):
            with self._h5py.File(model / f"embeddings_all_{partition}.v{version}.h5") as file:
                vectors = file["embeddings"][...]
            if partition == 0:
                table = np.empty((len(self._offset) + 2 * self._n_relations, vectors.shape[1]), np.float32)
            members = np.flatnonzero(self._partition == partition)
            table[members] = vectors[self._offset[members]]
        if self._n_relations:
            with self._h5py.File(model / f"model.v{version}.h5") as file:
                # The left operator turns a head into a query for tails, and the right one is its reciprocal.
                sides = [file[f"model/relations/0/operator/{side}"] for side in ("lhs", "rhs")]
                table[len(self._offset) :] = np.block(
                    [[side["real"][...], side["imag"][...]] for side in sides]
                )
        require_converged(table)
        return table
