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
from kgemb.linker.signals import COLUMNS, DEFAULT_WEIGHTS, FEATURES
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.learning import collect_examples, epochs_for
from kgemb.pipeline.settings import Settings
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
# About two words. Mentions with less around them must not set a steep weight for those with more.
_LEAST_CONTEXT = 0.25


def with_weak_ranker(
    store: EntityStore, before: EntityStore, documents: Sequence[Document], work: Workspace
) -> EntityStore:
    """Learn from shortened documents that the store has not counted, and then from its labelled examples.

    `before` is the store without any unlabelled text.
    """
    examples, earlier = (collect_examples(s, documents, work, restyled=False)[0] for s in (store, before))
    settings = work.settings
    ranker = Ranker.default(settings.seed)._replace(linear=context_weights(examples, earlier))
    if remembered := store.arrays("rehearsal"):
        labelled = Examples(**remembered)
        ranker = fit_ranker(ranker, labelled, epochs_for(labelled, 1), settings.seed, settings.threads)
    return store.changed({"ranker": ranker})


def with_weak_patterns(store: EntityStore, before: EntityStore, settings: Settings) -> EntityStore:
    """Where every pattern is a weak mention's and no example has weighed them, they count as its words do.

    They show how a few entities are spoken of. At full weight, any other wording would speak for NIL.
    """
    if store.arrays("ranker") or before.lexicon("patterns").size or not store.lexicon("patterns").size:
        return store
    linear = DEFAULT_WEIGHTS.copy()
    linear[COLUMNS["syntax"]] *= settings.mining.weak_weight
    return store.changed({"ranker": Ranker.default(settings.seed)._replace(linear=linear)})


def context_weights(examples: Examples, earlier: Examples) -> np.ndarray:
    """The default weights, with those of the context fitted to `examples`.

    No weak mention is NIL, and more evidence lifts every candidate. So all are lowered alike, until a wrong
    one scores against NIL as it did in `earlier`, which has the same mentions without that evidence.
    """
    sizes = np.diff(examples.offsets)
    answered = np.bincount(np.repeat(np.arange(examples.size), sizes), examples.correct, examples.size) > 0
    contested = examples.of(np.flatnonzero(answered & (sizes > 1)))
    if not contested.size:
        return DEFAULT_WEIGHTS.copy()
    weights = DEFAULT_WEIGHTS + _fitted_change(contested) * LEARNED
    wrong, wrong_earlier = _mean_wrong(examples), _mean_wrong(earlier)
    lift = (wrong * weights - wrong_earlier * DEFAULT_WEIGHTS).sum()
    weights[AMOUNT_OF_CONTEXT] -= lift / max(wrong[AMOUNT_OF_CONTEXT], _LEAST_CONTEXT)
    return weights.astype(np.float32)


def _mean_wrong(examples: Examples) -> np.ndarray:
    return examples.features[~examples.correct].sum(axis=0, dtype=float) / max((~examples.correct).sum(), 1)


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
