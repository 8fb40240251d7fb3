"""Precision, recall and F1. A ratio over nothing is None."""

from collections.abc import Set
from dataclasses import dataclass

from msgspec import Struct


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Scores(Struct):
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, right: int, predicted: int, gold: int) -> "Scores":
        return cls(ratio(right, predicted), ratio(right, gold), ratio(2 * right, predicted + gold))


@dataclass
class SetTally:
    """Counts the exact matches between gold and predicted items, a document at a time."""

    right: int = 0
    predicted: int = 0
    gold: int = 0

    def add(self, gold: Set[object], predicted: Set[object]) -> None:
        self.right += len(gold & predicted)
        self.predicted += len(predicted)
        self.gold += len(gold)

    def scores(self) -> Scores:
        return Scores.of(self.right, self.predicted, self.gold)
