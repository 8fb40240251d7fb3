"""Add up the uses of names in any number of shards, in memory that follows the number of names."""

from kgemb.entity_store.names import NameUses

_AT_ONCE = 500_000


class RunningUses:
    def __init__(self) -> None:
        self._parts: list[NameUses] = []

    def add(self, uses: NameUses) -> None:
        self._parts.append(uses)
        if sum(len(some.name) for some in self._parts[1:]) > max(len(self._parts[0].name), _AT_ONCE):
            self._parts = [self.joined().summed()]

    def joined(self) -> NameUses:
        """Some equal entries may still stand apart."""
        return NameUses.join(self._parts)
