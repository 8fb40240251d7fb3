"""Train a network of either kind, and find how far it can be trusted."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgemb.entity_store.store import EntityStore
from kgemb.linker.neural.inputs import Inputs, tensor
from kgemb.linker.neural.network import Network, Verdict, one_thread
from kgemb.linker.neural.shortlist import MOST_CANDIDATES, Cases

_BATCH, _LEAST_BATCH, _STEPS_AN_EPOCH, _WARM_UP = 256, 32, 80, 30
_RATE, _TUNING_RATE, _DECAY = 5e-3, 5e-4, 0.5
_ABSENT_WEIGHT, _ENCODER_WEIGHT = 0.4, 0.3
_TRUSTS = np.linspace(0.25, 1, 4)


def losses(inputs: Inputs, verdict: Verdict) -> Tensor:
    """(members, cases): the cross-entropy. A case of many mentions counts as the root of their number."""
    scores = inputs["score"] + verdict.scores
    table = scores.new_full((len(scores), inputs.size, MOST_CANDIDATES + 1), -1e4)
    table[:, inputs.case, inputs.place], table[..., -1] = scores, inputs["rest"]
    answers = torch.zeros_like(table[0])
    answers[inputs.case, inputs.place], answers[:, -1] = inputs["correct"], inputs["others"]
    absent = inputs["absent"] + verdict.absent
    of_misses = inputs["unknown"] * functional.logsigmoid(absent) + inputs["missed"] * functional.logsigmoid(
        -absent
    )
    return (
        -((table.log_softmax(2) * answers).sum(2) + _ABSENT_WEIGHT * of_misses)
        * answers.sum(1).clamp(min=1).rsqrt()
    )


def fit(
    network: Network, cases: Cases, store: EntityStore, epochs: int, seed: int, advance: Callable[[], None]
) -> None:
    """A network that has been trained before is tuned more gently. `advance` is called after each epoch."""
    trained = bool(network.score.weight.any())
    if not trained:
        signals = tensor(cases.of_pair["signals"][:: cases.size // 10_000 + 1])
        network.mean, network.spread = signals.mean(0), signals.std(0, correction=0) + 0.1
    rate, rng = _TUNING_RATE if trained else _RATE, np.random.default_rng(seed)
    steps = -(-cases.size // int(np.clip(cases.size // _STEPS_AN_EPOCH, _LEAST_BATCH, _BATCH)))
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=_DECAY, fused=True)
    with one_thread(), torch.enable_grad():
        for epoch in range(epochs):
            for step, batch in enumerate(np.array_split(rng.permutation(cases.size), steps), epoch * steps):
                optimizer.param_groups[0]["lr"] = (
                    rate * min((step + 1) / _WARM_UP, 1) * (1 - step / steps / epochs)
                )
                inputs = Inputs(cases.of(batch), store, network.design.ranks)
                verdict, own_loss = network(inputs)
                optimizer.zero_grad()
                (losses(inputs, verdict).mean() + _ENCODER_WEIGHT * own_loss).backward()
                optimizer.step()
            advance()


def earned_trust(network: Network, cases: Cases, store: EntityStore) -> float:
    """The share of its verdict that does best on unseen cases, or 0 if the gain is within its error."""
    verdict, inputs = network.judge(cases, store), Inputs(cases, store, network.design.ranks)
    trusts = tensor(np.append(0, _TRUSTS))[:, None]
    with one_thread():
        loss = losses(inputs, Verdict(trusts * verdict.scores, trusts * verdict.absent)).cpu().numpy()
    gains = loss[0] - loss[1:]
    best = gains.sum(1).argmax()
    return float(_TRUSTS[best]) if gains[best].sum() > np.linalg.norm(gains[best]) else 0.0
