"""Keep torch out of kgemb's own processes until a parser may need it.

Thinc, which spaCy runs on, imports torch wherever it is installed. That takes longer than all other imports
together, and the bundled parser has no use for it. A user's process is left alone, as its own code may.
"""

import importlib
import os
import sys

# In the environment, so that worker processes inherit it.
OWN_PROCESS = "KGEMB_OWN_PROCESS"


def load_thinc_without_torch() -> None:
    if OWN_PROCESS in os.environ and "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("thinc.compat")
        finally:
            del sys.modules["torch"]


def give_thinc_torch() -> None:
    """Undo that. Thinc looks for torch in one module, and its others copy what that one found."""
    compat = sys.modules.get("thinc.compat")
    if OWN_PROCESS not in os.environ or compat is None or compat.has_torch:
        return
    found = {name: value for name, value in vars(importlib.reload(compat)).items() if "torch" in name}
    for name, module in list(sys.modules.items()):
        if name.startswith("thinc."):
            vars(module).update({key: found[key] for key in found.keys() & vars(module).keys()})
