"""The encoder of Sil et al. (2018): a mention's sentences against a candidate's first paragraph and page."""

from collections.abc import Collection, Mapping

import torch
from torch import Tensor, nn

from kgemb.linker.neural.inputs import WORDS, Inputs, Passage
from kgemb.linker.neural.layers import BINS, GAIN, Bigrams, Encoding, joined, mean_of, similarity
from kgemb.linker.neural.matching import Decomposition, Perspectives
from kgemb.linker.neural.passages import COMMON_WORDS, SHAPES

_WIDTH, _PAGE, _KIND = 32, ("words", "pages"), ("words", "syntax")


class ContextEncoder(nn.Module):
    """The CNN is the base. `parts` may add "lstm", "ldc" and "mpcm"."""

    def __init__(self, ranks: Mapping[str, int], parts: Collection[str]) -> None:
        super().__init__()
        self.convolution = Bigrams(ranks[WORDS], _WIDTH)
        self.page = nn.Linear(sum(ranks[space] for space in _PAGE), _WIDTH)
        self.lstm = FineContext(ranks) if "lstm" in parts else None
        self.ldc = Decomposition(ranks[WORDS]) if "ldc" in parts else None
        self.mpcm = Perspectives(_WIDTH) if "mpcm" in parts else None
        self.width = 2 * BINS + sum(part.width for part in (self.lstm, self.ldc, self.mpcm) if part)

    def forward(self, inputs: Inputs) -> Encoding:
        chain = inputs.passage(inputs.arrays["chain"])
        paragraph = inputs.passage(inputs.arrays["paragraph"][inputs.first_pair])
        chain_states, paragraph_states = self._states(chain), self._states(paragraph)
        sentences, described = chain_states.sum(1), paragraph_states.sum(1)
        page = self.page(GAIN * inputs.entity_vectors(_PAGE, inputs.entities))
        encodings = [similarity(inputs, sentences, described), similarity(inputs, sentences, page)]
        if self.lstm:
            encodings.append(self.lstm(inputs, mean_of(paragraph_states, paragraph.present)))
        if self.ldc:
            encodings.append(self.ldc(inputs, chain, paragraph))
        if self.mpcm:
            encodings.append(
                self.mpcm(inputs, chain, paragraph, chain_states.detach(), paragraph_states.detach())
            )
        return joined(encodings)

    def _states(self, passage: Passage) -> Tensor:
        return Bigrams.combine(passage.spread(self.convolution(GAIN * passage.table))) * passage.present


class FineContext(nn.Module):
    """One LSTM reads up to the mention from the left and one from the right: what kind of thing fits here?"""

    width = BINS

    def __init__(self, ranks: Mapping[str, int]) -> None:
        super().__init__()
        self.word = nn.Linear(ranks[WORDS], _WIDTH, bias=False)
        self.common, self.shape = (nn.Embedding(size + 1, _WIDTH) for size in (COMMON_WORDS, SHAPES))
        for embedding in (self.common, self.shape):
            nn.init.normal_(embedding.weight, std=0.1)
        self.sides = nn.ModuleDict(
            {side: nn.LSTM(_WIDTH, _WIDTH, batch_first=True) for side in ("left", "right")}
        )
        self.context = nn.Linear(2 * _WIDTH, _WIDTH)
        self.entity = nn.Linear(sum(ranks[space] for space in _KIND) + _WIDTH, _WIDTH)

    def forward(self, inputs: Inputs, described: Tensor) -> Encoding:
        ends = []
        for side, lstm in self.sides.items():
            words, (_, common, shape) = (
                inputs.passage(inputs.arrays[side][..., 0]),
                (inputs[side] + 1).unbind(2),
            )
            read = words.spread(self.word(GAIN * words.table)) + self.common(common) + self.shape(shape)
            ends.append(lstm(read)[0][:, -1])
        entity = torch.cat([GAIN * inputs.entity_vectors(_KIND, inputs.entities), described], 1)
        return similarity(inputs, self.context(torch.cat(ends, 1)), self.entity(entity))
