"""Quality of the store built from the 2006 dump: WikiSRS relatedness, and recovery of hidden types.

python benchmarks/vectors.py DATA STORE
"""

import argparse
import csv
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from kgemb import EntityStore, KgembError
from kgemb.entity_store.counts import MAX_COLUMNS
from kgemb.entity_store.vectors import unit
from kgemb.features.cooccurrence import tally
from kgemb.pipeline.spaces.syntax import fit_syntax
from kgemb.pipeline.update import store_settings


def rated_pairs(store: EntityStore, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The pairs whose entities both have five or more links, and their mean ratings."""
    links, rows, ratings = store.array("entities.links"), [], []
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file, delimiter="\t"):
            try:
                pair = [store.row(line["String1"]), store.row(line["String2"])]
            except KgembError:
                continue
            if min(links[pair]) >= 5:
                rows.append(pair)
                ratings.append(float(line["Mean"]))
    return np.array(rows), np.array(ratings)


def relatedness(store: EntityStore, data: Path) -> None:
    for task in ("relatedness", "similarity"):
        rows, ratings = rated_pairs(store, data / "relatedness" / f"wikisrs-{task}.tsv")
        tuning = np.array(
            [zlib.crc32("".join(store.entities.ids.take(pair)).encode()) % 2 == 0 for pair in rows]
        )
        for space in ("combined", "words", "graph", "syntax"):
            left, right = (unit(store.space(space).take(side)) for side in rows.T)
            cosines = (left * right).sum(axis=1)
            every, unseen = spearmanr(cosines, ratings)[0], spearmanr(cosines[~tuning], ratings[~tuning])[0]
            print(f"{task:<12} {space:<9} {every:.3f} on {len(rows)} pairs, {unseen:.3f} on the untuned half")


def hidden_types(store: EntityStore, seed: int = 0) -> None:
    """Hide all types of half the typed entities with 3 to 10 links, learn the matrix again, and complete."""
    links, types = store.array("entities.links"), store.counts("types")
    rows = np.flatnonzero((links >= 3) & (links <= 10) & (types.total(np.arange(len(links))) > 0))
    rows = np.sort(np.random.default_rng(seed).choice(rows, len(rows) // 2, replace=False))
    nothing = tally(rows[:0], rows[:0], (len(store), MAX_COLUMNS))
    blind = fit_syntax(
        store.changed({"counts.types": types.replaced(rows, nothing)}), store_settings(store, None)
    )
    counts = Counter(blind.lexicon("types").spell(blind.counts("types").take(np.arange(len(store))).indices))
    commonest, recalls = {name for name, _ in counts.most_common(5)}, []
    for entity in store.entities.ids.take(rows):
        hidden = set(store.entity(entity).types)
        inferred = {c.name for c in blind.complete(entity, 5) if c.kind == "type"}
        recalls.append([len(hidden & inferred) / len(hidden), len(hidden & commonest) / len(hidden)])
    ours, frequent = np.mean(recalls, axis=0)
    print(f"hidden types of {len(rows)} entities: recall@5 {ours:.3f}, most frequent types {frequent:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=EntityStore.open)
    arguments = parser.parse_args()
    relatedness(arguments.store, arguments.data)
    hidden_types(arguments.store)
