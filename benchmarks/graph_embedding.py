"""Node classification from 128 dimensions, micro-F1 at 50% labelled, beside PyTorch-BigGraph and PecanPy."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from factorize_common import parser, pbg_curve, report, timed
from scipy import sparse
from scipy.optimize import minimize

from kgemb.factorize import embed_graph

RANK = 128
# The ranking loss, and rates of 0.003 and 0.01, did worse.
PBG_GRID = [
    {"comparator": "dot", "loss_fn": "softmax", "lr": 0.05},
]


def fit_one_versus_rest(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Logistic regression with C = 1 for every label at once."""

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(features.shape[1], -1).astype(np.float32)
        logits = features @ weights
        small = np.exp(-np.abs(logits))
        total = (np.maximum(logits, 0) + np.log1p(small) - labels * logits).sum(dtype=float) + flat @ flat / 2
        errors = np.where(logits > 0, 1, small) / (1 + small) - labels
        return total, (features.T @ errors).ravel() + flat

    start = np.zeros(features.shape[1] * labels.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return found.x.reshape(features.shape[1], -1)


def micro_f1(vectors: np.ndarray, labels: np.ndarray) -> float:
    """DeepWalk's protocol: a node is given as many labels as it has. The better of raw and unit rows."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    scores = []
    for variant in [vectors] if np.allclose(np.median(lengths), 1) else [vectors, vectors / lengths]:
        features = np.column_stack([variant, np.ones(len(variant), np.float32)])
        shares = []
        for seed in range(5 if len(labels) < 20_000 else 1):
            train, test = np.array_split(np.random.default_rng(seed).permutation(len(labels)), 2)
            ranks = (
                (-features[test] @ fit_one_versus_rest(features[train], labels[train])).argsort().argsort()
            )
            shares.append((ranks < labels[test].sum(axis=1, keepdims=True))[labels[test]].mean())
        scores.append(np.mean(shares))
    return float(max(scores))


def run_pecanpy(python: str, edges: np.ndarray, n_nodes: int, threads: int) -> tuple[np.ndarray, float]:
    with TemporaryDirectory() as folder:
        source, out = Path(folder, "edges.tsv"), Path(folder, "vectors.npz")
        np.savetxt(source, edges, "%d", "\t")
        command = [
            python,
            str(Path(__file__).parent / "peers/run_pecanpy.py"),
            str(source),
            str(out),
            str(threads),
        ]
        environment = os.environ | {"NUMBA_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        vectors = np.zeros((n_nodes, RANK), np.float32)
        with np.load(out) as result:
            vectors[result["nodes"]] = result["vectors"]
    return vectors, float(printed.split()[-1])


def main() -> None:
    arguments = parser(__doc__, ["blogcatalog", "ppi", "dblp"])
    arguments.add_argument("--methods", nargs="*", default=["spectral", "node2vec", "pbg"])
    arguments.add_argument("--pecanpy", metavar="PYTHON", help="an interpreter that has PecanPy")
    options = arguments.parse_args()
    for name in options.sets:
        edges, pairs = (
            np.loadtxt(options.data / "graphs" / name / f"{part}.tsv.bz2", int)
            for part in ("edges", "labels")
        )
        edges = edges[edges[:, 0] != edges[:, 1]]
        n_nodes = max(edges.max(), pairs[:, 0].max()) + 1
        labels = np.zeros((n_nodes, pairs[:, 1].max() + 1), bool)
        labels[*pairs.T] = True
        graph = sparse.csr_array((np.ones(len(edges), np.float32), edges.T), (n_nodes, n_nodes)).sign()
        for method in options.methods:
            if method != "pbg":
                embed_graph(graph[:1000, :1000], 2, method)  # Loads the compiled kernels.
                vectors, seconds = timed(embed_graph, graph, RANK, method, threads=options.threads)
                report(name, f"kgemb {method}, defaults", micro_f1(vectors, labels), seconds)
                continue
            for setting in PBG_GRID:
                settings = setting | {"dimension": RANK, "workers": options.threads, "num_epochs": 12}
                for epoch, vectors, seconds in pbg_curve(
                    np.insert(edges, 1, 0, axis=1), n_nodes, 0, settings, every=4
                ):
                    report(
                        name,
                        f"PBG {list(setting.values())}, {epoch} epochs",
                        micro_f1(vectors, labels),
                        seconds,
                    )
        if options.pecanpy:
            vectors, seconds = run_pecanpy(options.pecanpy, edges, n_nodes, options.threads)
            report(name, "PecanPy", micro_f1(vectors, labels), seconds)


if __name__ == "__main__":
    main()
