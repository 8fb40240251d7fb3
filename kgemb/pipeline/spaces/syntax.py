"""The syntax space: the completed matrix of patterns, types and hints."""

from typing import Any

import numpy as np
from scipy import sparse

from kgemb.entity_store.names import KINDS
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, grown, unit
from kgemb.factorize import LogisticMF, rivals
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces.basis import (
    MOST_ROWS,
    evidence_in,
    restricted,
    sampled_blocks,
    spread,
    strongest,
    useful_columns,
    with_rows,
)

_MOST_SYNTAX_ROWS, _LEAST_FOR_TUNING = 150_000, 20
_SYNTAX_COLUMNS = ("patterns", "types", "hints")


def _pattern_sample(store: EntityStore, rows: np.ndarray, seed: int) -> sparse.csr_array:
    columns, blocks = (
        store.array("syntax.patterns", np.int64),
        sampled_blocks(store, ("patterns",), rows, seed),
    )
    return sparse.vstack([restricted(block, columns) for block in blocks], format="csr")


def _chosen_counts(store: EntityStore, name: str, rows: np.ndarray) -> sparse.csr_array:
    return restricted(store.counts(name).take(rows), store.array(f"syntax.{name}", np.int64))


def _side_counts(store: EntityStore, rows: np.ndarray) -> sparse.csr_array:
    """Types, and beside them hints. A name alone is no evidence, so its hints then go."""
    types, hints = _chosen_counts(store, "types", rows), _chosen_counts(store, "hints", rows)
    attested = store.counts("patterns").total(rows) + store.counts("profiles").total(rows) > 0
    hints.data *= np.repeat(attested, np.diff(hints.indptr))
    hints.eliminate_zeros()
    return sparse.hstack([types, hints], format="csr")


def fit_syntax(store: EntityStore, settings: Settings) -> EntityStore:
    evidence = evidence_in(store, ("patterns", "types", "types", "profiles"))
    rows = strongest(evidence, _MOST_SYNTAX_ROWS)
    columns = {
        name: useful_columns(sampled_blocks(store, (name,), rows, settings.seed)) for name in _SYNTAX_COLUMNS
    }
    based = store.changed({f"syntax.{name}": chosen for name, chosen in columns.items()})
    patterns, side = _pattern_sample(based, rows, settings.seed), _side_counts(based, rows)
    if not patterns.nnz + side.nnz:
        return store
    model = LogisticMF(**settings.options("syntax")).fit(patterns, side)
    changes: dict[str, Any] = {"syntax.model": model.column_state()}
    start = 0
    for name in ("patterns", "types"):
        chosen = slice(start, start := start + len(columns[name]))
        changes[f"vectors.{name}"] = spread(columns[name], model.column_vectors[chosen])
        changes[f"{name}.bias"] = model.column_bias[chosen].copy()
    return with_tuned_patterns(fold_syntax(based.changed(changes), np.arange(len(store)), settings), settings)


def with_tuned_patterns(store: EntityStore, settings: Settings) -> EntityStore:
    """Pattern vectors for the linker, tuned against the entities that share a name."""
    columns, evidence = store.array("syntax.patterns", np.int64), evidence_in(store, ("patterns",))
    # A rare entity's vector is little but its own few patterns, so it would give them away.
    rows = strongest(evidence, MOST_ROWS, min(_LEAST_FOR_TUNING, np.quantile(evidence, 0.9) / 2 + 1))
    counts = _pattern_sample(store, rows, settings.seed)
    filled = np.flatnonzero(np.diff(counts.indptr))
    if len(filled) < 2:
        return store.changed({"vectors.tuned": Vectors.empty(), "tuned.bias": np.empty(0, np.float32)})
    rows, counts = rows[filled], counts[filled]
    uses = store.counts("names").take(np.arange(store.lexicon("names").size))
    uses.indices //= KINDS
    uses.sum_duplicates()
    groups = restricted(uses, rows).sqrt()
    groups = groups[np.diff(groups.indptr) > 1]
    contest = (
        groups.sum(axis=1) - np.maximum.reduceat(groups.data, groups.indptr[:-1])
        if groups.nnz
        else np.empty(0)
    )
    # One more group holds everyone, which keeps the scores comparable between names.
    groups = sparse.vstack([groups, sparse.csr_array(np.sqrt(evidence[rows])[None])], format="csr")
    weights = np.append(contest, 0.5 * contest.sum() + 1)
    vectors, bias = rivals.tune_columns(
        counts, unit(store.space("syntax").take(rows)), groups, weights, settings.seed
    )
    return store.changed({"vectors.tuned": spread(columns, vectors), "tuned.bias": bias})


def fold_syntax(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    model = LogisticMF.from_column_state(store.arrays("syntax.model"), settings.threads)
    bias = grown(store.array("syntax.bias"), len(store))

    def embed(chunk: np.ndarray) -> np.ndarray:
        vectors, bias[chunk] = model.fold_in(
            _chosen_counts(store, "patterns", chunk), _side_counts(store, chunk)
        )
        return vectors

    return with_rows(store, "syntax", rows, model.rank, embed, _SYNTAX_COLUMNS).changed({"syntax.bias": bias})
