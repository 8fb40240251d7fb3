"""Two ways to compare a mention's sentences with a candidate's paragraph word by word (Wang et al., 2016).

Both sum up a passage's name apart from its other words.
"""

import torch
from torch import Tensor, nn

from kgemb.linker.neural.inputs import Inputs, Passage
from kgemb.linker.neural.layers import GAIN, Bigrams, Encoding, mean_of
from kgemb.linker.neural.passages import NAME

_FILTERS, _PERSPECTIVES = 4, 3


def _pooled(values: Tensor, present: Tensor) -> Tensor:
    return torch.cat(
        [mean_of(values[:, part], present[:, part]) for part in (slice(NAME), slice(NAME, None))], 1
    )


class Decomposition(nn.Module):
    """LDC: a word's vector is split into what the other passage matches and the rest. A CNN reads both.

    The split is linear, so the CNN maps each word once, however many pairs it is in.
    """

    width = 4 * (_FILTERS + 1)

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.channels = nn.ModuleList(Bigrams(rank, 2 * _FILTERS) for _ in range(2))

    def forward(self, inputs: Inputs, chain: Passage, paragraph: Passage) -> Encoding:
        cosines = chain.spread(chain.table, inputs.case) @ paragraph.spread(paragraph.table, inputs.slot).mT
        sides = (chain, inputs.case, cosines.amax(2)), (paragraph, inputs.slot, cosines.amax(1))
        features = []
        for channels, (passage, row, matched) in zip(self.channels, sides, strict=True):
            similar, dissimilar = passage.spread(channels(GAIN * passage.table), row).chunk(2, 2)
            share = matched[..., None]
            composed = Bigrams.combine(share * similar + (1 - share) * dissimilar)
            features.append(_pooled(torch.cat([composed, GAIN * (share - 0.5)], 2), passage.present[row]))
        return Encoding(torch.cat(features, 1))


class Perspectives(nn.Module):
    """MPCM: cosines under several learned weightings of the dimensions.

    Each state of the chain is matched with the whole paragraph, with its best state, and with all on average.
    """

    width = 2 * 3 * _PERSPECTIVES

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(1 + torch.randn(_PERSPECTIVES, 1, width) / 2)

    def forward(
        self, inputs: Inputs, chain: Passage, paragraph: Passage, queries: Tensor, states: Tensor
    ) -> Encoding:
        """`queries` and `states` are the CNN's states of the two passages, with zeros for gaps."""
        squares = self.weights.square()

        def inverse_lengths(vectors: Tensor) -> Tensor:
            return torch.rsqrt(vectors.square() @ squares[:, 0].T + 1e-4).mT[..., None]

        words = paragraph.present.sum(1).clamp(min=1)[..., None, None]
        states = torch.cat([states, states.sum(1, keepdim=True)], 1)
        keys = states[:, None] * squares * inverse_lengths(states)
        keys = torch.cat([keys, keys[:, :, :-1].sum(2, keepdim=True) / words], 2)
        products = keys.flatten(1, 2).index_select(0, inputs.slot) @ queries.index_select(0, inputs.case).mT
        each, summaries = products.unflatten(1, (_PERSPECTIVES, -1)).split([states.shape[1] - 1, 2], 2)
        cosines = torch.cat([each.max(2, keepdim=True).values, summaries], 2)
        cosines = cosines * inverse_lengths(queries).mT.index_select(0, inputs.case)
        return Encoding(GAIN * _pooled(cosines.flatten(1, 2).mT, chain.present[inputs.case]))
