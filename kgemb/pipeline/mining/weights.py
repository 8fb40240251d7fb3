"""Learn from weak mentions how far to trust each kind of context, where labels are too few to tell.

Only those weights are kept. What weak mentions say about names is an artefact: the right answer always has
a longer name of its own, so the entity whose whole name is "London" never is it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.ranker import Ranker
from kgemb.linker.signals import DEFAULT_WEIGHTS, FEATURES
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.learning import collect_examples, epochs_for
from kgemb.pipeline.workspace import Workspace

# The features that say how well the context fits a candidate.
_FITS = {
    "string": "rest_near rest_in_section",
    "words": "beside near section seen seen_beside seen_section",
    "description": "page_near page_section near section page_words",
    "coherence": "graph_section graph_near graph_nearest words_section words_near "
    "seen_near seen_section seen_share",
}
LEARNED = np.isin(FEATURES, [f"{signal}.{name}" for signal in _FITS for name in _FITS[signal].split()])
AMOUNT_OF_CONTEXT = FEATURES.index("words.context")
# Precisions of a Gaussian prior at the default weights. The loose ones are free to soak up the artefacts.
_PULL, _LOOSE_PULL = 10.0, 0.1
_STEPS = 60


def with_weak_ranker(store: EntityStore, documents: Sequence[Document], work: Workspace) -> EntityStore:
    """Learn from shortened documents that the store has not counted, and then from its labelled examples."""
    settings, (examples, _) = work.settings, collect_examples(store, documents, work, restyled=False)
    ranker = Ranker.default(settings.seed)._replace(linear=context_weights(examples))
    if remembered := store.arrays("rehearsal"):
        labelled = Examples(**remembered)
        ranker = fit_ranker(ranker, labelled, epochs_for(labelled, 1), settings.seed, settings.threads)
    return store.changed({"ranker": ranker})


def context_weights(examples: Examples) -> np.ndarray:
    """The default weights, with those of the context fitted to these examples."""
    sizes = np.diff(examples.offsets)
    answered = np.bincount(np.repeat(np.arange(examples.size), sizes), examples.correct, examples.size) > 0
    examples = examples.of(np.flatnonzero(answered & (sizes > 1)))
    if not examples.size:
        return DEFAULT_WEIGHTS.copy()
    change = _fitted_change(examples) * LEARNED
    # No weak mention is NIL, so a wrong candidate must on average score against NIL as it did.
    wrong = examples.features[~examples.correct].astype(float)
    gain = np.einsum("pf,f->", wrong, change)
    change[AMOUNT_OF_CONTEXT] = -gain / (wrong[:, AMOUNT_OF_CONTEXT].sum() + 1)
    return (DEFAULT_WEIGHTS + change).astype(np.float32)


def _fitted_change(examples: Examples) -> np.ndarray:
    """A softmax over the candidates alone. The sums avoid BLAS, whose order depends on its threads."""
    features, starts, sizes = (
        examples.features.astype(float),
        examples.offsets[:-1],
        np.diff(examples.offsets),
    )
    pull = np.where(LEARNED, _PULL, _LOOSE_PULL)

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.einsum("pf,f", features, DEFAULT_WEIGHTS + change)
        scores -= np.logaddexp.reduceat(scores, starts).repeat(sizes)
        slope = np.einsum("pf,p", features, np.exp(scores) - examples.correct)
        return (pull * change**2).sum() / 2 - scores[examples.correct].sum(), slope + pull * change

    return minimize(loss, np.zeros(len(pull)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
