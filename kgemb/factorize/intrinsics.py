"""Machine operations that Numba has no name for: atomic counters, prefetching and yielding the core."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
# Compiled code refers to the function by a symbol, since code that holds an address cannot be cached.
binding.add_symbol("kgemb_yield_core", ctypes.cast(_yield, ctypes.c_void_p).value)
yield_core = types.ExternalFunction("kgemb_yield_core", types.int32())


def _data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


@intrinsic
def increment(_: Any, counter: Any) -> Any:
    """Add 1 to counter[0] and return its old value. Earlier writes are seen by whoever reads the new one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _data(context, builder, counter, arguments[0])
        return builder.atomic_rmw("add", pointer, ir.IntType(64)(1), "seq_cst")

    return types.int64(counter), generate


@intrinsic
def read(_: Any, counter: Any) -> Any:
    """counter[0], as other threads have left it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_data(context, builder, counter, arguments[0]), "acquire", 8)

    return types.int64(counter), generate


@intrinsic
def prefetch(_: Any, table: Any, offset: Any) -> Any:
    """Start loading the cache line of table.flat[offset]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(_data(context, builder, table, arguments[0]), [arguments[1]])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])

    return types.void(table, types.intp), generate
