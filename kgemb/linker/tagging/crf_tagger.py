"""The CRF tagger: words, affixes, shapes and the gazetteer, in a window around each symbol."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kgemb.features.tokens import CAPITALISED, UPPER
from kgemb.linker.tagging.crf import Crf, Template, fit_crf
from kgemb.linker.tagging.inputs import OPENER, Inputs, widened
from kgemb.linker.tagging.labels import PLACES, Tagged
from kgemb.linker.tagging.symbols import AFFIX_CHARS

_MARGINS = np.array([0.15, 0.4, 0.7])
_CELL_BITS, _PENALTY = 8, 0.15


def fit_guesser(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(rank + 1, classes): ridge regression from a vector to the shares of its (rows, classes) counts."""
    totals = counts.sum(axis=1)
    seen = (totals > 0) & vectors.any(axis=1)
    rows = np.pad(vectors[seen].astype(np.float64), ((0, 0), (0, 1)), constant_values=1)
    shares = counts[seen] / totals[seen, None]
    return np.linalg.solve(rows.T @ rows + 0.5 * np.eye(rows.shape[1]), rows.T @ shares).astype(np.float32)


def guess(guesser: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's likeliest class and a code for its lead over the next. Both are -1 for a zero vector."""
    vectors = widened(vectors, len(guesser) - 1)
    scores = vectors @ guesser[:-1] + guesser[-1]
    ordered, known = np.sort(scores, axis=1), vectors.any(axis=1)
    lead = np.digitize(ordered[:, -1] - ordered[:, -2:][:, 0], _MARGINS)
    return np.where(known, scores.argmax(axis=1), -1), np.where(known, lead, -1)


class CrfTagger(NamedTuple):
    """A CRF takes no vectors, so two linear models turn them into guesses at the class."""

    crf: Crf
    by_word: np.ndarray
    by_bearer: np.ndarray

    @classmethod
    def fit(cls, inputs: Inputs, gold: Tagged, classes: int, seed: int) -> "CrfTagger":
        labels = gold.labels(inputs.size)
        guessers, inside = [], labels > 0
        for row, table in ((inputs.word, inputs.words), (inputs.bearer, inputs.bearers)):
            counts = np.zeros((len(table), classes))
            np.add.at(counts, (row[inside], (labels[inside] - 1) // PLACES), 1)
            guessers.append(fit_guesser(table, counts))
        crf = fit_crf(_templates(inputs, *guessers), inputs.offsets, gold, classes, _PENALTY, seed)
        return cls(crf, *guessers)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "CrfTagger":
        return cls(Crf(*(arrays[name] for name in Crf._fields)), arrays["by_word"], arrays["by_bearer"])

    def arrays(self) -> dict[str, np.ndarray]:
        return self.crf._asdict() | {"by_word": self.by_word, "by_bearer": self.by_bearer}

    def tag(self, inputs: Inputs) -> Tagged:
        return self.crf.tag(_templates(inputs, self.by_word, self.by_bearer), inputs.offsets)


def _templates(inputs: Inputs, by_word: np.ndarray, by_bearer: np.ndarray) -> Iterator[Template]:
    """Stored models depend on this order."""
    shape, length, frequency, lower_share, place, likelihood, uses, rivals, alone, segment = inputs.codes.T
    word_class, word_lead = (codes[inputs.word] for codes in guess(by_word, inputs.words))
    name_class, name_lead = (codes[inputs.bearer] for codes in guess(by_bearer, inputs.bearers))
    leading = inputs.words[:, 1 : 1 + _CELL_BITS]
    cell = ((leading > 0) @ 2 ** np.arange(leading.shape[1]))[inputs.word]
    keys, shapes = (
        {step: inputs.beside(values, step) for step in range(-2, 3)} for values in (inputs.key, shape)
    )
    yield from ([keys[step], shape] for step in range(-2, 3))
    yield from ([keys[step], keys[step + 1]] for step in range(-2, 2))
    yield from ([shapes[step - 1], shapes[step], shapes[step + 1]] for step in range(-1, 2))
    yield from ([*inputs.affixes.T[:count]] for count in (2, 3, 4))
    yield from ([shape, *inputs.affixes.T[2 * AFFIX_CHARS - count :]] for count in (1, 2, 3))
    yield from ([shape, frequency, lower_share], [shapes[-1], shape, shapes[1], length, frequency])
    yield from ([shape, word_class, word_lead], [shape, cell], [shape, alone], [shape, place, rivals])
    yield from ([shape, place, likelihood], [place, uses, name_class], [shape, place, name_class, name_lead])
    yield from ([shapes[-1], shapes[1], place, name_class], [segment, shape, lower_share])
    for step in (-1, 1):
        yield [shape, place, inputs.beside(place, step), inputs.beside(name_class, step)]
        yield [shape, shapes[step], inputs.beside(word_class, step), inputs.beside(word_lead, step)]
        yield [shape, inputs.beside(cell, step)]
    # A run of capitalised words often owes its class to its first or last word, or to the one before it.
    capital, positions = np.isin(shape, (CAPITALISED, UPPER, OPENER)), np.arange(inputs.size)
    opens, closes = (~capital | (inputs.beside(capital, step) < 1) for step in (-1, 1))
    first = np.maximum.accumulate(np.where(opens, positions, 0))
    last = np.minimum.accumulate(np.where(closes, positions, inputs.size)[::-1])[::-1]
    yield from ([capital * key] for key in (keys[-1][first], keys[0][first], keys[0][last], keys[1][last]))
    yield [capital * (last - first + 1), word_class[first], word_class[last]]
