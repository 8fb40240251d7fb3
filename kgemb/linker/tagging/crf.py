"""A linear-chain CRF over hashed features. CRFsuite trains it, and its weights are kept as plain arrays.

So a store's model is never handed to CRFsuite's parser, and tagging makes no feature strings.
"""

import ctypes
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from kgemb.features.keys import EMPTY_KEY, find_all, make_slots
from kgemb.linker.tagging.inputs import mixed
from kgemb.linker.tagging.labels import Tagged, decode, label_count

# A template is some columns of whole numbers. Each symbol has the feature that its values in them spell.
Template = Sequence[np.ndarray]
_UNSEEN_LABEL, _USUAL_SHARE = -30, 0.2
_OPTIONS = {
    "max_iterations": 15,
    "calibration.samples": 200,
    "calibration.candidates": 4,
    "feature.possible_transitions": True,
}


def _keys(number: int, template: Template) -> np.ndarray:
    return mixed(EMPTY_KEY, [np.full(len(template[0]), number), *template])


class Crf(NamedTuple):
    """`weights` has a row for each key, and then one of zeros for all other features."""

    keys: np.ndarray
    slots: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    transitions: np.ndarray

    def tag(self, templates: Iterable[Template], offsets: np.ndarray) -> Tagged:
        scores = np.tile(self.bias, (offsets[-1], 1))
        for number, template in enumerate(templates):
            scores += self.weights[find_all(self.keys, self.slots, _keys(number, template))]
        return decode(scores, offsets, self.transitions)


def fit_crf(
    templates: Iterable[Template], offsets: np.ndarray, gold: Tagged, classes: int, penalty: float, seed: int
) -> Crf:
    """`penalty` weighs the squared weights against the log likelihood."""
    import pycrfsuite

    labels, width = gold.labels(offsets[-1]), label_count(classes)
    keys, columns, count = [], [], 0
    for number, template in enumerate(templates):
        distinct, which, uses = np.unique(_keys(number, template), return_inverse=True, return_counts=True)
        # A feature seen once is kept only inside a mention, to keep the model small.
        kept = (uses > 1) | (np.bincount(which, labels > 0) > 0)
        # A template's usual value adds nothing to the others, and would slow the descent many times over.
        kept &= (uses < uses.max()) | (uses < _USUAL_SHARE * len(labels))
        columns.append(np.where(kept, count + np.cumsum(kept) - 1, -1)[which].astype(np.int32))
        keys.append(distinct[kept])
        count += len(keys[-1])
    names, features = [b"%d" % feature for feature in range(count)], np.stack(columns, axis=1)
    trainer = pycrfsuite.Trainer("l2sgd", _OPTIONS | {"c2": penalty}, verbose=False)
    for start, stop in pairwise(offsets.tolist()):
        items = [[names[feature] for feature in row if feature >= 0] for row in features[start:stop].tolist()]
        trainer.append(items, list(map(str, labels[start:stop].tolist())))
    # CRFsuite shuffles with the C library's generator, and has no seed of its own.
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).srand(seed % 2**31 + 1)
    with TemporaryDirectory(prefix="kgemb-") as folder:
        trainer.train(path := str(Path(folder) / "crf"))
        with (reader := pycrfsuite.Tagger()).open(path):
            model = reader.info()
    weights, transitions = np.zeros((count, width), np.float32), np.zeros((width, width))
    for matrix, cells in ((weights, model.state_features), (transitions, model.transitions)):
        for (row, label), weight in cells.items():
            matrix[int(row), int(label)] = weight
    used = weights.any(axis=1)
    chosen = np.concatenate(keys)[used]
    bias = np.where(np.bincount(labels, minlength=width), 0, _UNSEEN_LABEL).astype(np.float32)
    return Crf(chosen, make_slots(chosen), np.pad(weights[used], ((0, 1), (0, 0))), bias, transitions)
