"""The `[mining]` table of a job file."""

from msgspec import Struct


class Mining(Struct, forbid_unknown_fields=True):
    rounds: int = 3
