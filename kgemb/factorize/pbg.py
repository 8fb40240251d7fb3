"""PyTorch-BigGraph (Lerer et al., 2019) as a back end: write its files, run its trainer, read its vectors."""

import importlib.util
import tempfile
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from kgemb.errors import KgembError, import_extra
from kgemb.factorize.checkpoints import saved_under, site
from kgemb.factorize.checks import require_converged, require_counts
from kgemb.factorize.pbg_rank import run_rank
from kgemb.factorize.triples import blocks
from kgemb.factorize.workers import thread_count

_EDGE_COLUMNS = ("lhs", "rel", "rhs")
# PBG would otherwise load up to a billion.
_EDGES_AT_ONCE = 20_000_000
# In a smaller partition, the mean differs from the others' by chance.
_CENTRED_FROM = 1000


def check_layout(partitions: int | None, machines: int) -> int:
    """The number of partitions. Each machine trains two at a time, which no other may hold."""
    require_counts(partitions=partitions, machines=machines)
    least = 1 if machines == 1 else 2 * machines
    if partitions is not None and partitions < least:
        raise KgembError(f"{machines} machines need {least} partitions or more, not {partitions}.")
    return partitions or least


def train(
    triples: np.ndarray,
    n_entities: int,
    n_relations: int,
    partitions: int,
    seed: int,
    threads: int | None,
    settings: dict[str, Any],
) -> np.ndarray:
    """Entity rows, then ComplEx's relation rows and their reciprocals. No relations means a plain graph."""
    if importlib.util.find_spec("torchbiggraph") is None:
        import_extra("torchbiggraph", "pbg")
    # PBG itself resumes from the last epoch that it finds in its folder.
    lasting = saved_under((n_entities, n_relations, partitions, seed, settings), triples)
    with nullcontext(lasting) if lasting else tempfile.TemporaryDirectory(prefix="kgemb-pbg-") as name:
        Path(name).mkdir(exist_ok=True)
        job = Job(Path(name), n_entities, n_relations, partitions, seed)
        job.write_edges(triples)
        job.run({"workers": thread_count(threads)} | settings)
        return job.read_table()


def _together_here(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
    pool = ThreadPoolExecutor(len(tasks))
    try:
        return list(pool.map(lambda task: function(*task, True), tasks))
    finally:
        pool.shutdown(wait=False)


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
        for earlier in self._folder.glob("config_*.py"):  # Stops ranks that outlived a killed job.
            earlier.unlink()
        for partition, size in enumerate(np.bincount(self._partition)):
            (self._folder / f"entity_count_all_{partition}.txt").write_text(f"{size}\n")
        (self._folder / "dynamic_rel_count.txt").write_text(f"{self._n_relations}\n")
        paths = [
            self._folder / f"edges_{i}_{j}.h5" for i, j in np.ndindex(self._partitions, self._partitions)
        ]
        for path in paths:
            with self._h5py.File(path, "w") as file:
                file.attrs["format_version"] = 1
                for name in _EDGE_COLUMNS:
                    file.create_dataset(name, (0,), np.int64, maxshape=(None,), chunks=(4096,))
        for block in blocks(triples):
            buckets = self._partition[block[:, 0]] * self._partitions + self._partition[block[:, 2]]
            block[:, ::2] = self._offset[block[:, ::2]]
            ends = np.cumsum(np.bincount(buckets, minlength=len(paths)))
            for path, edges in zip(
                paths, np.split(block[np.argsort(buckets, kind="stable")], ends[:-1]), strict=True
            ):
                self._append(path, edges)

    def _append(self, path: Path, edges: np.ndarray) -> None:
        with self._h5py.File(path, "r+") as file:
            for name, column in zip(_EDGE_COLUMNS, edges.T, strict=True):
                written = len(file[name])
                file[name].resize((written + len(column),))
                file[name][written:] = column

    def run(self, settings: dict[str, Any]) -> str:
        """Train, and return the trainer's log. `settings` are PBG's own."""
        ranks, attempt, current = settings.get("num_machines", 1), uuid.uuid4().hex, site.get()
        together = current.together if current and current.together and ranks > 1 else _together_here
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
            "max_edges_per_chunk": _EDGES_AT_ONCE,
        } | settings
        if ranks > 1:
            # The ranks meet, and swap their partitions, through the folder.
            config["distributed_init_method"] = f"file://{self._folder / f'meeting_{attempt}'}"
            config["num_partition_servers"] = 0
            if together is _together_here:
                config["workers"] = max(1, settings.get("workers", ranks) // ranks)
        plain = {
            key: value.item() if isinstance(value, np.generic) else value for key, value in config.items()
        }
        path = self._folder / f"config_{attempt}.py"
        path.write_text(f"def get_torchbiggraph_config():\n    return {plain!a}\n")
        try:
            results = together(run_rank, [(path, rank, ranks) for rank in range(ranks)])
            if not path.exists():
                log = min(results, key=lambda result: result[0])[1]
                raise KgembError(f"PyTorch-BigGraph failed. Its log ends:\n{log[-2000:]}")
        finally:
            path.unlink(missing_ok=True)
        return results[0][1]

    def read_table(self, epoch: int | None = None) -> np.ndarray:
        """The vectors of the last epoch, or of an earlier one whose checkpoint was preserved."""
        model = self._folder / "model"
        version = epoch or int((model / "checkpoint_version.txt").read_text())
        if epoch:
            model /= f"epoch_{epoch}"
        means = []
        for partition in range(self._partitions):
            with self._h5py.File(model / f"embeddings_all_{partition}.v{version}.h5") as file:
                vectors = file["embeddings"][...]
            if partition == 0:
                table = np.empty((len(self._offset) + 2 * self._n_relations, vectors.shape[1]), np.float32)
            members = np.flatnonzero(self._partition == partition)
            table[members] = vectors[self._offset[members]]
            means.append(vectors.mean(axis=0, dtype=np.float64))
        # Negatives come from one partition, so each may drift. As random samples they should have one mean.
        if len(self._offset) >= _CENTRED_FROM * self._partitions:
            for partition, drift in enumerate(means - np.mean(means, axis=0)):
                table[np.flatnonzero(self._partition == partition)] -= drift
        if self._n_relations:
            with self._h5py.File(model / f"model.v{version}.h5") as file:
                # The left operator turns a head into a query for tails, and the right one is its reciprocal.
                sides = [file[f"model/relations/0/operator/{side}"] for side in ("lhs", "rhs")]
                table[len(self._offset) :] = np.block(
                    [[side["real"][...], side["imag"][...]] for side in sides]
                )
        require_converged(table)
        return table
