"""What the store's names say of each symbol: its place in a name, and what bears that name."""

from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import KINDS, covered, longest_first
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.features.spans import count_in
from kgemb.features.tokens import LOWER, ranges
from kgemb.linker.detect import link_probability
from kgemb.linker.products import sum_rows
from kgemb.linker.tagging.labels import Tagged
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.text import Text

_LIKELIHOODS = np.array([0, 0.003, 0.02, 0.06, 0.15, 0.29, 0.31, 0.5, 0.7])
_USES = np.array([0, 0.5, 2.5, 10, 50])
_EXPECTED, _LEAST_FOR_NAME, _LEAST_FOR_PHRASE = 0.3, 0.02, 0.5


class Gazetteer(NamedTuple):
    """Small codes for each symbol, which are zero where no name matches."""

    place: np.ndarray  # In the longest likely name: first, inner, last or alone.
    likelihood: np.ndarray  # That this name is a mention.
    uses: np.ndarray
    rivals: np.ndarray  # Whether any name of several words opens, closes or covers the symbol.
    alone: np.ndarray  # The likelihood of the word by itself.
    bearer: np.ndarray  # A row of `bearers`.
    bearers: np.ndarray


def look_up(text: Text, symbols: Symbols, hidden: np.ndarray) -> Gazetteer:
    """`hidden` marks the matches to pass over."""
    store, size = text.store, len(symbols.start)
    first, stop, name, form = (field[~hidden] for field in text.matches)
    row = np.where(form >= 0, form, name)
    probability = link_probability(store, row, _EXPECTED)
    likelihood = np.digitize(probability, _LIKELIHOODS)
    named = (text.tokens.case[first] != LOWER) & (count_in(~text.tokens.numeric, first, stop) > 0)
    likely, long = probability > np.where(named, _LEAST_FOR_NAME, _LEAST_FOR_PHRASE), stop - first > 1
    first, stop = symbols.of_token[first], symbols.of_token[stop - 1] + 1
    found = Gazetteer._make([*np.zeros((6, size), np.int64), np.empty(0)])
    found.alone[first[~long]] = likelihood[~long]
    found.rivals[covered(first[long & likely], stop[long & likely], size)] = 1
    found.rivals[first[long & likely]] |= 2
    found.rivals[stop[long & likely] - 1] |= 4
    kept = np.flatnonzero(likely)[longest_first(first[likely], stop[likely], np.zeros(size, bool))]
    first, stop = first[kept], stop[kept]
    inside, lengths = ranges(first, stop)[1], stop - first
    names, which = np.unique(row[kept], return_inverse=True)
    found.place[:] = Tagged.sure(first, stop, np.zeros_like(first)).labels(size)
    found.likelihood[inside] = likelihood[kept].repeat(lengths)
    found.uses[inside] = np.digitize(values_at(store.array("names.mentions"), row[kept]), _USES).repeat(
        lengths
    )
    found.bearer[inside] = which.repeat(lengths) + 1
    return found._replace(bearers=_bearers(store, np.append(-1, names)))


def _bearers(store: EntityStore, names: np.ndarray) -> np.ndarray:
    """For each name, the mean of its entities' syntax vectors, which tell a person from a place."""
    uses = store.counts("names").take(names)
    shares = uses.data / uses.sum(axis=1).repeat(np.diff(uses.indptr))
    entities, local = np.unique(uses.indices // KINDS, return_inverse=True)
    return sum_rows(uses.indptr, local, shares, unit(store.space("syntax").take(entities)))
