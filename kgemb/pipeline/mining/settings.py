"""The `[mining]` table of a job file. docs/mining.md explains each setting."""

from typing import Annotated

from msgspec import Meta, Struct

Mass = Annotated[float, Meta(ge=1, le=1e12)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Weight = Annotated[float, Meta(gt=0, le=1)]


class Mining(Struct, forbid_unknown_fields=True):
    rounds: Annotated[int, Meta(ge=0)] = 3
    retrieved_share: Weight = 0.5
    sweeps: Annotated[int, Meta(ge=1)] = 6
    confidence: Share = 0.7
    weak_weight: Weight = 0.25
    topical_share: Share = 0.2
    mined_weight: Weight = 0.1
    sharpness: Weight = 0.4
    # Dirichlet priors over words, each as so many words of general text.
    entity_prior: Mass = 200
    default_prior: Mass = 200
    background_prior: Mass = 10_000
    # The default topic's prior share of a name's uses. 0 leaves the topic out.
    default_share: Annotated[float, Meta(ge=0, lt=1)] = 0.1
