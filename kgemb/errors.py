"""What kgemb raises and warns of. A message names the place, the cause and the way out."""

import importlib
from types import ModuleType


class KgembError(ValueError):
    """A fault in the input or the set-up, which the user can mend."""


class KgembWarning(UserWarning):
    """Part of the input was left out or merged, and the rest was used."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise KgembError(
            f'This needs {error.name}. In a clone of kgemb, run: pip install ".[{extra}]"'
        ) from error
