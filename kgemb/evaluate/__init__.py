"""Metrics, for the command line, the tests and the benchmarks alike.

`kgemb.evaluate` is both this package and a function, so the package can be called.
"""

import sys
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        from kgemb.evaluate.files import evaluate

        return evaluate(*arguments, **keywords)


sys.modules[__name__].__class__ = _CallablePackage
