"""The signals. Each module has `WEIGHTS` and `score`, which gives one array for each key of `WEIGHTS`.

`WEIGHTS` names the signal's features, with the weight that each has until a store learns better ones.
Features are scaled to about 0 to 1. Each signal that can be absent has a feature that says it is not.
"""

from itertools import accumulate

import numpy as np

from kgemb.linker.batch import CandidateBatch
from kgemb.linker.signals import coherence, description, prior, relational, string, syntax, words

SIGNALS = {
    "prior": prior,
    "string": string,
    "words": words,
    "description": description,
    "syntax": syntax,
    "coherence": coherence,
    "relational": relational,
}
# These need no guess at the other mentions and no parse.
LOCAL = ("prior", "string", "words", "description")
COLLECTIVE = ("coherence", "relational")

FEATURES = [f"{name}.{feature}" for name, signal in SIGNALS.items() for feature in signal.WEIGHTS]
DEFAULT_WEIGHTS = np.array([w for signal in SIGNALS.values() for w in signal.WEIGHTS.values()], np.float32)
_BOUNDS = [0, *accumulate(len(signal.WEIGHTS) for signal in SIGNALS.values())]
COLUMNS = {name: slice(*_BOUNDS[index : index + 2]) for index, name in enumerate(SIGNALS)}


def fill(features: np.ndarray, batch: CandidateBatch, names: tuple[str, ...]) -> None:
    """Write these signals' columns of the (pairs, features) matrix. A signal with nothing to say stays zero."""
    for name in names:
        if name not in batch.store.facts.get("without", ()) and (
            scores := SIGNALS[name].score(batch, batch.store)
        ):
            block = np.empty((len(SIGNALS[name].WEIGHTS), len(features)), np.float32)
            for row, feature in zip(block, SIGNALS[name].WEIGHTS, strict=True):
                row[:] = scores[feature]
            features[:, COLUMNS[name]] = block.T
