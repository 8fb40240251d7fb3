"""What both encoders are made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgemb.linker.neural.inputs import Inputs

BINS = 8
# Unit vectors have small components. Layers learn faster from inputs this much longer.
GAIN = 4.0
_SHARPNESS = 8.0


class Encoding(NamedTuple):
    """(pairs, width) features for the judge, and what the encoder's own task adds to the loss."""

    features: Tensor
    loss: Tensor | float = 0.0


def binned(cosines: Tensor) -> Tensor:
    """(pairs, BINS): a cosine as the activations of radial basis functions, which is a smooth binning."""
    centres = torch.linspace(-0.5, 1, BINS, device=cosines.device)
    return torch.exp(-((4 * (cosines[:, None] - centres)) ** 2))


def similarity(inputs: Inputs, of_case: Tensor, of_entity: Tensor) -> Encoding:
    """The binned cosine of each pair.

    Its two sides learn to pick the right entity among all those of the batch. A case's own rivals are so few
    that, learning from the judge, they would know the training set by heart and mislead it.
    """
    of_case, of_entity = functional.normalize(of_case), functional.normalize(of_entity)
    features = binned((of_case[inputs.case] * of_entity[inputs.slot]).sum(1).detach())
    if not torch.is_grad_enabled():
        return Encoding(features)
    right = inputs["correct"] > 0
    scores = _SHARPNESS * of_case[inputs.case[right]] @ of_entity.T
    return Encoding(
        features, functional.cross_entropy(scores, inputs.slot[right], reduction="sum") / inputs.size
    )


def joined(encodings: list[Encoding]) -> Encoding:
    return Encoding(torch.cat([e.features for e in encodings], 1), sum(e.loss for e in encodings))


def mean_of(values: Tensor, present: Tensor) -> Tensor:
    """Over the positions of (rows, positions, width) that are `present`."""
    return (values * present).sum(1) / present.sum(1).clamp(min=1)


class Bigrams(nn.Linear):
    """A convolution over two words, in two steps: the layer maps each word, and `combine` adds neighbours."""

    def __init__(self, rank: int, filters: int) -> None:
        super().__init__(rank, 2 * filters)

    @staticmethod
    def combine(mapped: Tensor) -> Tensor:
        first, second = mapped.chunk(2, -1)
        return torch.tanh(first + functional.pad(second[:, 1:], (0, 0, 0, 1)))
