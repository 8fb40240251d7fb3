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
BY_NAME, BY_CONTEXT, COLLECTIVE = ("prior", "string"), ("words", "description"), ("coherence", "relational")

FEATURES = [f"{name}.{feature}" for name, signal in SIGNALS.items() for feature in signal.WEIGHTS]
DEFAULT_WEIGHTS = np.array([w for signal in SIGNALS.values() for w in signal.WEIGHTS.values()], np.float32)
_BOUNDS = [0, *accumulate(len(signal.WEIGHTS) for signal in SIGNALS.values())]
COLUMNS = {name: slice(*_BOUNDS[index : index + 2]) for index, name in enumerate(SIGNALS)}


def compute(batch: CandidateBatch, names: tuple[str, ...]) -> np.ndarray:
    """(pairs, features) for signals that follow one another. A signal with nothing to say gives zeros."""
    start = COLUMNS[names[0]].start
    block = np.zeros((COLUMNS[names[-1]].stop - start, len(batch.slot)), np.float32)
    for name in names:
        if block.size and (scores := SIGNALS[name].score(batch, batch.store)):
            for row, feature in enumerate(SIGNALS[name].WEIGHTS, COLUMNS[name].start - start):
                block[row] = scores[feature]
    return np.ascontiguousarray(block.T)
