"""The encoder of XREF (Hua et al., 2020): a mention in a comment, read with the entities of its article."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgemb.linker.neural.comments import CHARACTERS
from kgemb.linker.neural.inputs import WORDS, Inputs
from kgemb.linker.neural.layers import BINS, GAIN, Encoding, binned, joined, mean_of, similarity

_CHARACTER, _WORD, _STATE, _ENTITY, _SPACES = 15, 16, 24, 48, ("graph", "words")
_OWN = 4


def _attention(logits: Tensor, present: Tensor) -> Tensor:
    """(rows, positions, 1). A row with nothing present attends to nothing."""
    return (logits.masked_fill(~present, -1e4).softmax(1) * present)[..., None]


class ReplyEncoder(nn.Module):
    """Each character also carries its word's vector, since no corpus here would teach it what words mean."""

    width = 2 * BINS + 2 + _OWN

    def __init__(self, ranks: Mapping[str, int]) -> None:
        super().__init__()
        self.character, self.word = nn.Embedding(CHARACTERS, _CHARACTER), nn.Linear(ranks[WORDS], _WORD)
        self.lstm = nn.LSTM(_CHARACTER + _WORD + 1, _STATE, batch_first=True, bidirectional=True)
        self.entity = nn.Linear(sum(ranks[space] for space in _SPACES), _ENTITY)
        self.comment_query, self.article_query = (
            nn.Linear(2 * _STATE, 2 * _STATE),
            nn.Linear(4 * _STATE, _ENTITY),
        )
        self.by_salience = nn.Parameter(torch.ones(()))
        self.mention, self.kind = nn.Linear(4 * _STATE + _ENTITY, _ENTITY), nn.Linear(4 * _STATE, _OWN)

    def forward(self, inputs: Inputs) -> Encoding:
        read, article = self._read(inputs), inputs["article"]
        stored = inputs.entity_vectors(_SPACES, inputs.arrays["article"])
        entities, candidates = self.entity(GAIN * stored), inputs.entity_vectors(_SPACES, inputs.entities)
        logits = (entities @ self.article_query(read)[..., None])[..., 0]
        attention = _attention(
            logits + self.by_salience * inputs["salience"].clamp(min=1e-6).log(), article >= 0
        )
        mention = self.mention(torch.cat([read, (attention * entities).sum(1)], 1))
        on_itself = (attention[inputs.case, :, 0] * (article[inputs.case] == inputs["entity"][:, None])).sum(
            1, True
        )
        attended = functional.cosine_similarity(
            (attention * stored).sum(1)[inputs.case], candidates[inputs.slot]
        )
        more = binned(attended), on_itself, (on_itself + 0.01).log() / 2, self.kind(read)[inputs.case]
        return joined(
            [similarity(inputs, mention, self.entity(GAIN * candidates)), Encoding(torch.cat(more, 1))]
        )

    def _read(self, inputs: Inputs) -> Tensor:
        """The mention's own states, and those that it attends to in the comment."""
        characters, inside = inputs["characters"], inputs["in_mention"].float()[..., None]
        words = inputs.passage(inputs.arrays["words"])
        read = self.character(characters), words.spread(self.word(GAIN * words.table)), inside
        states = self.lstm(torch.cat(read, 2))[0]
        own = mean_of(states, inside)
        attention = _attention((states @ self.comment_query(own)[..., None])[..., 0], characters > 0)
        return torch.cat([own, (attention * states).sum(1)], 1)
