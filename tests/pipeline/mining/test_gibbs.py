from itertools import product

import numpy as np
import pytest

from kgemb.pipeline.mining.gibbs import Model, Passages, Sample, gibbs

# Two candidates, the default topic and the background, over three words.
PRIOR = np.array([[4.0, 0.5, 1, 2], [0.5, 3, 1, 2], [0.5, 0.5, 1, 2]])
LABELS = np.array([1.0, 1, 0.5])
PASSAGES = Passages(np.array([0, 1, 2, 3]), np.array([0, 2, 2]))
ALL, NONE = np.ones(3, bool), np.zeros(3, bool)


def model():
    return Model(PRIOR.copy(), PRIOR.sum(axis=0), LABELS.copy(), 1.5, 1.0, 1.0)


def exact_posterior():
    """By listing every labelling, with the Dirichlet priors integrated out as urns."""
    posterior = np.zeros((3, 3))
    for labels, topical in product(product(range(3), repeat=3), product((False, True), repeat=3)):
        words, urn, chance = PRIOR.copy(), LABELS.copy(), 1.0
        for word, label, own in zip(PASSAGES.words, labels, topical, strict=True):
            topic = label if own else -1
            chance *= urn[label] * (1.5 if own else 1) * words[word, topic] / words[:, topic].sum()
            urn[label] += 1
            words[word, topic] += 1
        posterior[range(3), labels] += chance
    return posterior / posterior.sum(axis=1, keepdims=True)


def test_the_sampler_finds_the_exact_posterior():
    posterior = gibbs(model(), PASSAGES, ALL, NONE, Sample.empty(PASSAGES), 60_000, 0)
    assert posterior == pytest.approx(exact_posterior(), abs=0.01)


def test_the_counts_are_those_of_the_last_sample():
    fitted, sample = model(), Sample.empty(PASSAGES)
    gibbs(fitted, PASSAGES, ALL, NONE, sample, 50, 0)
    words = PRIOR.copy()
    np.add.at(words, (PASSAGES.words, np.where(sample.topical, sample.label, -1)), 1)
    assert fitted.words == pytest.approx(words)
    assert fitted.labels == pytest.approx(LABELS + np.bincount(sample.label, minlength=3))


def test_only_free_passages_are_labelled():
    sample, free, outside = Sample.empty(PASSAGES), *np.eye(3, dtype=bool)[:2]
    posterior = gibbs(model(), PASSAGES, free, outside, sample, 10, 0)
    assert posterior.sum(axis=1) == pytest.approx([1, 0, 0])
    assert sample.label[1:].tolist() == [2, -1]
