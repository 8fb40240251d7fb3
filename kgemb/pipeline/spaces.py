"""Learn the vector spaces from a store's counts, and fold rows into spaces that are already learned.

Every space keeps a basis, and an entity's vector is a function of that basis and its own counts. So the
build and a later update give an entity the same vector.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.names import KINDS
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, chunks, grown, unit
from kgemb.entity_store.words import idf
from kgemb.errors import KgembError
from kgemb.factorize import ComplEx, LogisticMF, embed_graph, fold_in_entities, ppmi, rivals, sparse_dot
from kgemb.factorize.complex_product import conjugate, query_vectors
from kgemb.pipeline.settings import Settings

# A basis is learned from the best-attested rows and columns; the other rows are folded in.
_MOST_ROWS, _MOST_COLUMNS, _MOST_SYNTAX_ROWS = 80_000, 60_000, 150_000
_LEAST_FOR_TUNING = 20
_SYNTAX_COLUMNS = ("patterns", "types", "hints")
_SOURCES = {
    "words": ("words", "pages", "profiles"),
    "graph": ("graph", "facts"),
    "pages": ("pages", "profiles"),
}


class Space(NamedTuple):
    fit: Callable[[EntityStore, Settings], EntityStore]
    fold: Callable[[EntityStore, np.ndarray, Settings], EntityStore]


def _rows_of(store: EntityStore, sources: tuple[str, ...], rows: np.ndarray) -> sparse.csr_array:
    matrix = store.counts(sources[0]).take(rows)
    for source in sources[1:]:
        if (more := store.counts(source).take(rows)).nnz:
            matrix = matrix + more
    return matrix


def _evidence(store: EntityStore, sources: tuple[str, ...]) -> np.ndarray:
    return np.sum([store.counts(source).total(np.arange(len(store))) for source in sources], axis=0)


def _strongest(values: np.ndarray, most: int, least: float = 1e-9) -> np.ndarray:
    order = np.argsort(-values, kind="stable")[:most]
    return np.sort(order[values[order] >= least])


def _useful_columns(matrix: sparse.csr_array) -> np.ndarray:
    """A column that only one row has relates it to no other."""
    return _strongest(np.bincount(matrix.indices), _MOST_COLUMNS, 2 if matrix.nnz < 1_000_000 else 3)


def _restricted(matrix: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    """`matrix[:, columns]` for ascending columns, at no cost in the matrix's nominal width."""
    position = np.zeros(columns.max(initial=0) + 2, np.int32)
    position[columns] = np.arange(1, len(columns) + 1)
    indices = position.take(matrix.indices, mode="clip")
    kept = np.flatnonzero(indices)
    indptr = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return sparse.csr_array((matrix.data[kept], indices[kept] - 1, indptr), (matrix.shape[0], len(columns)))


def _spread(columns: np.ndarray, vectors: np.ndarray) -> Vectors:
    """Vectors that are looked up by the columns' own numbers."""
    slots = np.full(columns.max(initial=-1) + 1, -1, np.int32)
    slots[columns] = np.arange(len(columns))
    return Vectors(slots, vectors.astype(np.float16), vectors[:0].astype(np.float16))


def with_rows(
    store: EntityStore, space: str, rows: np.ndarray, rank: int, embed: Callable[[np.ndarray], np.ndarray]
) -> EntityStore:
    """Set these rows of a space, a chunk at a time."""
    vectors = np.empty((len(rows), rank), np.float16)
    for chunk in chunks(np.arange(len(rows))):
        vectors[chunk] = embed(rows[chunk])
    whole = np.array_equal(rows, np.arange(len(store)))
    return store.changed(
        {f"vectors.{space}": Vectors.of(vectors) if whole else store.space(space).replaced(rows, vectors)}
    )


def _with_ppmi_basis(
    store: EntityStore, space: str, learn: Callable[[sparse.csr_array], np.ndarray]
) -> EntityStore | None:
    counts = _rows_of(store, _SOURCES[space], _strongest(_evidence(store, _SOURCES[space]), _MOST_ROWS))
    columns = _useful_columns(counts)
    if not len(columns):
        return None
    counts = _restricted(counts, columns)
    shares = ppmi.column_shares(counts)
    vectors = learn(ppmi.ppmi(counts, shares))
    return store.changed({f"vectors.{space}_basis": _spread(columns, vectors), f"{space}.shares": shares})


def _fold_ppmi(store: EntityStore, space: str, rows: np.ndarray, settings: Settings) -> EntityStore:
    basis, shares = store.space(f"{space}_basis"), store.array(f"{space}.shares")
    columns, vectors = basis.filled_rows(), basis.base.astype(np.float32)

    def embed(chunk: np.ndarray) -> np.ndarray:
        weights = ppmi.ppmi(_restricted(_rows_of(store, _SOURCES[space], chunk), columns), shares)
        return unit(sparse_dot(weights, vectors, settings.threads))

    return with_rows(store, space, rows, basis.rank, embed)


def fit_words(store: EntityStore, settings: Settings) -> EntityStore:
    rank, seed, threads = settings.words.rank, settings.seed, settings.threads
    based = _with_ppmi_basis(
        store, "words", lambda weights: ppmi.column_vectors(weights, rank, seed, threads)
    )
    return store if based is None else fold_words(based, np.arange(len(store)), settings)


def fold_words(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    """The word space, and the page vectors of Sil et al.: the idf-weighted mean of a page's word vectors."""
    basis = store.space("words_basis")
    columns = basis.filled_rows()
    vectors = basis.base * idf(store, columns)[:, None]

    def embed(chunk: np.ndarray) -> np.ndarray:
        counts = _restricted(_rows_of(store, _SOURCES["pages"], chunk), columns)
        return unit(sparse_dot(counts.sqrt(), vectors, settings.threads))

    return with_rows(_fold_ppmi(store, "words", rows, settings), "pages", rows, basis.rank, embed)


def fit_graph(store: EntityStore, settings: Settings) -> EntityStore:
    """Co-occurrence in text goes through PPMI. A graph with no text, or a chosen method, goes to `embed_graph`."""
    options: dict[str, Any] = {
        "rank": 128,
        "seed": settings.seed,
        "threads": settings.threads,
    } | settings.graph
    everyone = np.arange(len(store))
    if "method" not in options and len(store.counts("graph").data):
        based = _with_ppmi_basis(store, "graph", lambda weights: ppmi.column_vectors(weights, **options))
        return store if based is None else fold_graph(based, everyone, settings)
    adjacency = _restricted(_rows_of(store, _SOURCES["graph"], everyone), everyone)
    if not adjacency.nnz:
        return store
    vectors = Vectors.of(unit(embed_graph(adjacency, **options)))
    # Later rows become weighted means of their neighbours.
    shares = ppmi.column_shares(adjacency)[vectors.filled_rows()]
    return store.changed({"vectors.graph": vectors, "vectors.graph_basis": vectors, "graph.shares": shares})


def fold_graph(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    return _fold_ppmi(store, "graph", rows, settings)


def _syntax_counts(store: EntityStore, rows: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Patterns, and beside them types and hints. A name alone is no evidence, so its hints then go."""
    patterns, types, hints = (
        _restricted(store.counts(name).take(rows), store.array(f"syntax.{name}", np.int64))
        for name in _SYNTAX_COLUMNS
    )
    attested = store.counts("patterns").total(rows) + store.counts("profiles").total(rows) > 0
    hints.data *= np.repeat(attested, np.diff(hints.indptr))
    hints.eliminate_zeros()
    return patterns, sparse.hstack([types, hints], format="csr")


def fit_syntax(store: EntityStore, settings: Settings) -> EntityStore:
    evidence = _evidence(store, ("patterns", "types", "types", "profiles"))
    rows = _strongest(evidence, _MOST_SYNTAX_ROWS)
    columns = {name: _useful_columns(store.counts(name).take(rows)) for name in _SYNTAX_COLUMNS}
    based = store.changed({f"syntax.{name}": chosen for name, chosen in columns.items()})
    patterns, side = _syntax_counts(based, rows)
    if not patterns.nnz + side.nnz:
        return store
    model = LogisticMF(**{"seed": settings.seed, "threads": settings.threads} | settings.syntax).fit(
        patterns, side
    )
    changes: dict[str, Any] = {"syntax.model": model.column_state()}
    start = 0
    for name in ("patterns", "types"):
        chosen = slice(start, start := start + len(columns[name]))
        changes[f"vectors.{name}"] = _spread(columns[name], model.column_vectors[chosen])
        changes[f"{name}.bias"] = model.column_bias[chosen].copy()
    return with_tuned_patterns(fold_syntax(based.changed(changes), np.arange(len(store)), settings), settings)


def with_tuned_patterns(store: EntityStore, settings: Settings) -> EntityStore:
    """Pattern vectors for the linker, tuned against the entities that share a name."""
    columns, evidence = store.array("syntax.patterns", np.int64), _evidence(store, ("patterns",))
    # A rare entity's vector is little but its own few patterns, so it would give them away.
    rows = _strongest(evidence, _MOST_ROWS, min(_LEAST_FOR_TUNING, np.quantile(evidence, 0.9) / 2 + 1))
    counts = _restricted(store.counts("patterns").take(rows), columns)
    filled = np.flatnonzero(np.diff(counts.indptr))
    if len(filled) < 2:
        return store.changed({"vectors.tuned": Vectors.empty(), "tuned.bias": np.empty(0, np.float32)})
    rows, counts = rows[filled], counts[filled]
    uses = store.counts("names").take(np.arange(store.lexicon("names").size))
    uses.indices //= KINDS
    uses.sum_duplicates()
    groups = _restricted(uses, rows).sqrt()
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
    return store.changed({"vectors.tuned": _spread(columns, vectors), "tuned.bias": bias})


def fold_syntax(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    model = LogisticMF.from_column_state(store.arrays("syntax.model"), settings.threads)
    bias = grown(store.array("syntax.bias"), len(store))

    def embed(chunk: np.ndarray) -> np.ndarray:
        vectors, bias[chunk] = model.fold_in(*_syntax_counts(store, chunk))
        return vectors

    return with_rows(store, "syntax", rows, model.rank, embed).changed({"syntax.bias": bias})


def _typed_facts(store: EntityStore) -> tuple[np.ndarray, np.ndarray]:
    """The entities that have a fact with a relation, and those facts with entities numbered among them."""
    facts = stored_facts(store)
    facts = facts[facts[:, 1] >= 0]
    members, local = np.unique(facts[:, ::2], return_inverse=True)
    facts[:, ::2] = local.reshape(-1, 2)
    return members, facts


def fit_relations(store: EntityStore, settings: Settings) -> EntityStore:
    members, facts = _typed_facts(store)
    if not len(facts):
        return store
    model = ComplEx(**{"seed": settings.seed, "threads": settings.threads} | settings.relations)
    model.fit(facts, len(members), len(store.relations))
    # Row 2r asks for the tails of relation r and row 2r + 1 for its heads, so that new relations append.
    basis = np.stack(np.split(model.relation_vectors, 2), axis=1).reshape(model.relation_vectors.shape)
    return store.changed(
        {
            "vectors.relations": _spread(members, model.entity_vectors),
            "vectors.relations_basis": Vectors.of(basis),
        }
    )


def fold_relations(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    """Only entities and relations with no vector get one: a trained vector is better than a folded one."""
    members, facts = _typed_facts(store)
    space, basis = (
        store.space("relations"),
        store.space("relations_basis").take(np.arange(2 * len(store.relations))),
    )
    new = np.flatnonzero(~space.has(members))
    vectors, untrained = space.take(members), ~basis.any(axis=1)
    if not len(new) and not untrained.any():
        return store
    vectors[new] = fold_in_entities(vectors, np.concatenate([basis[::2], basis[1::2]]), facts, new)
    length = np.median(np.linalg.norm(basis[~untrained], axis=1))
    for role in np.flatnonzero(untrained):
        source, _, answer = facts[facts[:, 1] == role // 2].T[:: -1 if role % 2 else 1]
        basis[role] = (
            unit(query_vectors(conjugate(vectors[source]), vectors[answer]).sum(axis=0)[None]) * length
        )
    return store.changed(
        {
            "vectors.relations": space.replaced(members[new], vectors[new]),
            "vectors.relations_basis": Vectors.of(basis),
        }
    )


SPACES = {
    "syntax": Space(fit_syntax, fold_syntax),
    "graph": Space(fit_graph, fold_graph),
    "words": Space(fit_words, fold_words),
    "relations": Space(fit_relations, fold_relations),
}


def check_options(settings: Settings) -> None:
    """Refuse a misspelt setting before the build has spent any time."""
    try:
        LogisticMF(**settings.syntax)
        ComplEx(**settings.relations)
        embed_graph(sparse.csr_array((1, 1)), **settings.graph)
    except TypeError as error:
        raise KgembError(f"The settings: {error}") from error
    if "method" not in settings.graph and set(settings.graph) - {"rank"}:
        raise KgembError("The settings: [graph] has options of a method, so it must name the `method`.")


def with_folded(
    store: EntityStore, rows: np.ndarray, mentioned: np.ndarray, settings: Settings
) -> EntityStore:
    """Embed `rows` anew in every space, and `mentioned` where they have no vector yet."""
    for name, space in SPACES.items():
        vectors = store.space(name)
        moved = np.union1d(rows, mentioned[~vectors.has(mentioned)])
        store = space.fold(store, moved, settings) if vectors.rank else space.fit(store, settings)
    return store
