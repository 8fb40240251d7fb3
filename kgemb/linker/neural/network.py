"""An encoder, and the judge that weighs its features with the signals and corrects the light linker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.linker.neural.context import ContextEncoder
from kgemb.linker.neural.inputs import DEVICE, Inputs
from kgemb.linker.neural.kinds import CONTEXT
from kgemb.linker.neural.shortlist import Cases
from kgemb.linker.neural.xref import ReplyEncoder

_MEMBERS, _HIDDEN, _AT_ONCE = 4, (64, 32), 256


class Design(msgspec.Struct):
    """What a store records of a network beside its weights."""

    kind: str
    parts: list[str]
    signals: int
    ranks: dict[str, int]


class Verdict(NamedTuple):
    """What to add to each pair's score, and to each case's log odds that a missed entity is unknown."""

    scores: Tensor
    absent: Tensor


class Linears(nn.Module):
    """A linear layer for each member of the judge, on (members, rows, width)."""

    def __init__(self, inputs: int, outputs: int, scale: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter((2 * torch.rand(_MEMBERS, inputs, outputs) - 1) * scale * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(_MEMBERS, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class Network(nn.Module):
    """The judge is a few small networks that learn apart and are averaged. Untrained, it changes nothing."""

    mean: Tensor
    spread: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, ranks = design, design.ranks
        self.encoder = ContextEncoder(ranks, design.parts) if design.kind == CONTEXT else ReplyEncoder(ranks)
        self.register_buffer("mean", torch.zeros(design.signals))
        self.register_buffer("spread", torch.ones(design.signals))
        wide, narrow = _HIDDEN
        self.first = nn.Linear(design.signals + self.encoder.width, _MEMBERS * wide)
        self.second = Linears(wide, narrow)
        self.own, self.rivals = Linears(narrow, narrow), Linears(narrow, narrow)
        self.score, self.absent = Linears(narrow, 1, 0), Linears(narrow, 1, 0)

    def forward(self, inputs: Inputs) -> tuple[Verdict, Tensor | float]:
        """Each member's verdict in a row, and the encoder's own loss."""
        if inputs.arrays["signals"].shape[1] != self.design.signals:
            raise _unusable(self.design.kind)
        features, loss = self.encoder(inputs)
        hidden = self.first(torch.cat([(inputs["signals"] - self.mean) / self.spread, features], 1)).relu()
        hidden = self.second(hidden.unflatten(1, (_MEMBERS, -1)).transpose(0, 1)).relu()

        def of_case(values: Tensor) -> Tensor:
            return values.new_zeros(_MEMBERS, inputs.size, values.shape[2]).index_add(1, inputs.case, values)

        rivals = self.rivals(of_case(hidden * inputs["chance"][:, None])).index_select(1, inputs.case)
        hidden = hidden + (self.own(hidden) + rivals).relu()
        typical = of_case(hidden) / inputs.case.bincount()[:, None]
        return Verdict(self.score(hidden)[..., 0], self.absent(typical)[..., 0]), loss

    def judge(self, cases: Cases, store: EntityStore) -> Verdict:
        chunks = np.array_split(np.arange(cases.size), -(-cases.size // _AT_ONCE))
        with torch.no_grad(), one_thread():
            verdicts = [self(Inputs(cases.of(chunk), store, self.design.ranks))[0] for chunk in chunks]
            return Verdict(*(torch.cat(field, 1).mean(0) for field in zip(*verdicts, strict=True)))

    def temper(self, factor: float) -> None:
        """Scale every later verdict."""
        for weights in (*self.score.parameters(), *self.absent.parameters()):
            weights.data *= factor

    def saved_in(self, store: EntityStore) -> EntityStore:
        """The weights become a part that holds the bytes of a safetensors file."""
        weights, kind = {name: values.cpu() for name, values in self.state_dict().items()}, self.design.kind
        return store.changed(
            {f"neural.{kind}": np.frombuffer(safetensors.torch.save(weights), np.uint8)},
            neural=store.facts.get("neural", {}) | {kind: msgspec.to_builtins(self.design)},
        )

    @classmethod
    def of(cls, store: EntityStore, kind: str) -> "Network":
        try:
            design = msgspec.convert(store.facts["neural"][kind], Design)
            weights = safetensors.torch.load(store.array(f"neural.{kind}").tobytes())
            with torch.device("meta"):  # Takes no memory, whatever sizes the manifest claims.
                network = cls(design)
            network.load_state_dict(weights, assign=True)
        except (msgspec.ValidationError, safetensors.SafetensorError, KeyError, RuntimeError) as error:
            raise _unusable(kind) from error
        return network.to(DEVICE)


def _unusable(kind: str) -> KgembError:
    return KgembError(
        f"The {kind} network of this store is damaged, or from another version of kgemb. "
        "Build the store again with --neural."
    )


def seeded(design: Design, seed: int) -> Network:
    """A new network. The caller's own random numbers are left as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Network(design).to(DEVICE)


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads gain little on batches this small, and would change the sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
