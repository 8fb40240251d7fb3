"""The neural tagger: a BiLSTM over words, a CNN of their characters, word vectors and the gazetteer."""

from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from kgemb.errors import KgembError
from kgemb.features.keys import EMPTY_KEY
from kgemb.features.tokens import CASELESS
from kgemb.linker.neural.inputs import DEVICE
from kgemb.linker.neural.network import one_thread
from kgemb.linker.tagging.inputs import CODE_VALUES, CODES, SHAPE, Inputs, mixed, widened
from kgemb.linker.tagging.labels import Tagged, decode, label_count

_CHARACTERS, _CHARACTER_RANK, _FILTERS, _KEY_RANK, _WIDTH, _HIDDEN = 1021, 16, 48, 32, 128, 96
_BATCH_SYMBOLS, _TAGGING_SYMBOLS, _LEAST_STEPS = 600, 8000, 150
# By default, training takes about as long on any but a very small or a very large set.
_SYMBOLS_SEEN, _LEAST_EPOCHS, _MOST_EPOCHS = 2_000_000, 3, 20
_RATE, _DROPOUT, _KEY_DROPOUT = 6e-3, 0.25, 0.15


def _keys(inputs: Inputs) -> np.ndarray:
    """(symbols, 3): its key and, in scripts with no case, which lack word breaks too, its pairs."""
    caseless = inputs.codes[:, SHAPE] == CASELESS
    own = inputs.key.view(np.uint64)
    pairs = (mixed(own + np.uint64(n), [inputs.beside(own, step)]) for n, step in enumerate((-1, 1)))
    return np.stack([own, *(pair * caseless for pair in pairs)], axis=1).view(np.int64)


def _batches(offsets: np.ndarray, symbols: int, order: np.ndarray) -> list[np.ndarray]:
    """(sentences, length) arrays of symbols. A batch's sentences are equally long, so none is padded."""
    lengths, batches = np.diff(offsets)[order], []
    for length in np.unique(lengths).tolist():
        places = offsets[order[lengths == length], None] + np.arange(length)
        batches += np.array_split(places, min(len(places), -(-places.size // symbols)))
    return batches


class Network(nn.Module):
    vocabulary: torch.Tensor

    def __init__(self, vocabulary: torch.Tensor, word_rank: int, bearer_rank: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("vocabulary", vocabulary)
        self.register_buffer("ranks", torch.tensor([word_rank, bearer_rank]))
        self.keys = nn.Embedding(len(vocabulary) + 1, _KEY_RANK)
        self.characters = nn.Embedding(_CHARACTERS, _CHARACTER_RANK)
        self.filters = nn.Linear(3 * _CHARACTER_RANK, _FILTERS)
        self.codes = nn.EmbeddingBag(CODES * CODE_VALUES, _WIDTH, mode="sum")
        self.mixer = nn.Linear(3 * _KEY_RANK + _FILTERS + word_rank + bearer_rank, _WIDTH)
        self.dropout = nn.Dropout(_DROPOUT)
        self.context = nn.LSTM(_WIDTH, _HIDDEN, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * _HIDDEN, labels)
        nn.init.normal_(self.keys.weight, std=0.1)
        nn.init.zeros_(self.codes.weight)
        self.to(DEVICE)

    def encode(self, inputs: Inputs) -> list[torch.Tensor]:
        keys, known = _keys(inputs), self.vocabulary.cpu().numpy()
        numbers = np.where(np.isin(keys, known), np.searchsorted(known, keys) + 1, 0)
        characters = (inputs.affixes % _CHARACTERS).astype(np.int32)
        _, first, spelling = np.unique(mixed(EMPTY_KEY, characters.T), return_index=True, return_inverse=True)
        # Scaled so that each number has a variance near one, as the learned parts soon do.
        words, bearers = (
            widened(table, rank) * np.float32(rank**0.5)
            for table, rank in zip(
                (inputs.words, inputs.bearers), self.get_buffer("ranks").tolist(), strict=True
            )
        )
        codes = inputs.codes + CODE_VALUES * np.arange(CODES)
        arrays = numbers, codes, spelling, inputs.word, inputs.bearer, characters[first], words, bearers
        return [torch.from_numpy(array).to(DEVICE) for array in arrays]

    def forward(self, encoded: list[torch.Tensor], batch: np.ndarray) -> torch.Tensor:
        """(symbols, labels) for the batch's symbols, row by row."""
        places = torch.from_numpy(batch.ravel()).to(DEVICE)
        keys, codes, spelling, word, bearer = (field.index_select(0, places) for field in encoded[:5])
        spellings, words, bearers = encoded[5:]
        if self.training:  # Unknown words must have been seen in training too.
            keys = keys * (torch.rand(keys.shape, device=keys.device) > _KEY_DROPOUT)
        distinct, which = spelling.unique(return_inverse=True)
        windows = self.characters(spellings[distinct].unfold(1, 3, 1)).flatten(2)
        spelt = self.filters(windows).max(dim=1).values.index_select(0, which)
        parts = (
            self.keys(keys).flatten(1),
            spelt,
            words.index_select(0, word),
            bearers.index_select(0, bearer),
        )
        blend = self.mixer(self.dropout(torch.cat(parts, dim=1))) + self.codes(codes)
        return self.output(self.dropout(self.context(blend.view(*batch.shape, -1))[0].flatten(0, 1)))

    @classmethod
    def fit(cls, inputs: Inputs, gold: Tagged, classes: int, epochs: int | None, seed: int) -> "Network":
        keys, uses = np.unique(_keys(inputs), return_counts=True)
        chance, sentences = np.random.default_rng(seed), len(inputs.offsets) - 1
        labels, batches = gold.labels(inputs.size), list[np.ndarray]()
        epochs = epochs or int(np.clip(round(_SYMBOLS_SEEN / inputs.size), _LEAST_EPOCHS, _MOST_EPOCHS))
        while (epochs := epochs - 1) >= 0 or len(batches) < _LEAST_STEPS:
            epoch = _batches(inputs.offsets, _BATCH_SYMBOLS, chance.permutation(sentences))
            batches += [epoch[number] for number in chance.permutation(len(epoch))]
        with one_thread(), torch.random.fork_rng():
            torch.manual_seed(seed)
            ranks = inputs.words.shape[1], inputs.bearers.shape[1]
            network = cls(torch.from_numpy(keys[uses > 1]), *ranks, label_count(classes))
            encoded = network.encode(inputs)
            optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), fused=True)
            for step, batch in enumerate(batches, 1):
                done = step / (len(batches) + 1)
                optimizer.param_groups[0]["lr"] = _RATE * min(20 * done, 1 - done)
                scores = network(encoded, batch)
                wanted = torch.from_numpy(labels[batch.ravel()]).to(scores.device)
                optimizer.zero_grad()
                (nn.functional.cross_entropy(scores, wanted, reduction="sum") / _BATCH_SYMBOLS).backward()
                optimizer.step()
        return network.eval()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Network":
        try:
            state = safetensors.torch.load(arrays["safetensors"].tobytes())
            word_rank, bearer_rank = state["ranks"].tolist()
            with torch.random.fork_rng():
                network = cls(state["vocabulary"], word_rank, bearer_rank, len(state["output.bias"]))
            network.load_state_dict(state)
        except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
            raise KgembError(f"The tagger's network cannot be read: {error}. Train it again.") from error
        return network.eval()

    def arrays(self) -> dict[str, np.ndarray]:
        state = {name: tensor.cpu().clone() for name, tensor in self.state_dict().items()}
        return {"safetensors": np.frombuffer(safetensors.torch.save(state), np.uint8)}

    def tag(self, inputs: Inputs) -> Tagged:
        scores = np.empty((inputs.size, self.output.out_features), np.float32)
        with one_thread(), torch.inference_mode():
            encoded = self.encode(inputs)
            for batch in _batches(inputs.offsets, _TAGGING_SYMBOLS, np.arange(len(inputs.offsets) - 1)):
                scores[batch.ravel()] = self(encoded, batch).cpu().numpy()
        return decode(scores, inputs.offsets)
