"""How readers report input that they leave out or merge."""

import warnings

from kgemb.errors import KgembWarning


def warn(message: str) -> None:
    warnings.warn(message, KgembWarning, stacklevel=2)


class Tally:
    """Gathers the cases of one problem into one warning, which names the first."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.count = 0
        self.first = ""

    def add(self, place: str) -> None:
        self.count += 1
        self.first = self.first or place

    def report(self) -> None:
        if self.count:
            more = f" (and {self.count - 1:,} more)" if self.count > 1 else ""
            warn(f"{self.first}{more}: {self.problem}")
