"""Filtered test MRR of ComplEx, beside PyTorch-BigGraph with its setting and epoch chosen on `valid`."""

import bz2
import tomllib
from pathlib import Path

import numpy as np
from factorize_common import parser, pbg_curve, report, timed

from kgemb.evaluate.triples import evaluate_triples
from kgemb.factorize import ComplEx

PBG_GRID = [
    {"lr": 0.1, "num_uniform_negs": 1000, "num_batch_negs": 50},
    {"lr": 0.03, "num_uniform_negs": 1000, "num_batch_negs": 500},
]


class Splits:
    def __init__(self, folder: Path) -> None:
        entities: dict[str, int] = {}
        relations: dict[str, int] = {}

        def read(part: str) -> np.ndarray:
            with bz2.open(folder / f"{part}.tsv.bz2", "rt", encoding="utf-8") as lines:
                columns = entities, relations, entities
                return np.array(
                    [
                        [
                            ids.setdefault(name, len(ids))
                            for ids, name in zip(columns, line.split(), strict=True)
                        ]
                        for line in lines
                    ]
                )

        self.train, self.valid, self.test = map(read, ("train", "valid", "test"))
        self.sizes = len(entities), len(relations)

    def mrr(self, model: ComplEx, triples: np.ndarray) -> float:
        known = np.concatenate([self.train, self.valid, self.test])
        return evaluate_triples(model.score_tails, model.score_heads, triples, known, self.sizes[0]).mrr


def run_pbg(name: str, splits: Splits, threads: int) -> None:
    valid = np.random.default_rng(0).permutation(splits.valid)[:4000]
    for setting in PBG_GRID:
        settings = setting | {"comparator": "dot", "dimension": 200, "workers": threads, "num_epochs": 8}
        results = []
        for epoch, table, seconds in pbg_curve(splits.train, *splits.sizes, settings, every=1):
            model = ComplEx()
            model.entity_vectors, model.relation_vectors = np.split(table, [splits.sizes[0]])
            results.append((splits.mrr(model, valid), epoch, seconds, model))
            report(name, f"PBG {list(setting.values())}, {epoch} epochs, on valid", results[-1][0], seconds)
        _, epoch, seconds, model = max(results)
        report(
            name,
            f"PBG {list(setting.values())}, best epoch ({epoch})",
            splits.mrr(model, splits.test),
            seconds,
        )


def main() -> None:
    arguments = parser(__doc__, ["fb15k-237", "wn18rr", "codex-s", "umls"])
    arguments.add_argument("--pbg", action="store_true", help="also run PBG, and ours cut to a few epochs")
    arguments.add_argument("--job", type=Path, help="use the [relations] table of this job, not the defaults")
    options = arguments.parse_args()
    recipe = tomllib.loads(options.job.read_text())["relations"] if options.job else {}
    ComplEx().fit([[0, 0, 1]], 2, 1)  # Loads the compiled kernels.
    for name in options.sets:
        splits = Splits(options.data / "triples" / name)
        for settings in [{"epochs": 1}, {"epochs": 2}, recipe] if options.pbg else [recipe]:
            model, seconds = timed(
                ComplEx(threads=options.threads, **settings).fit, splits.train, *splits.sizes
            )
            report(name, f"ComplEx, {settings or 'defaults'}", splits.mrr(model, splits.test), seconds)
        if options.pbg:
            run_pbg(name, splits, options.threads)


if __name__ == "__main__":
    main()
