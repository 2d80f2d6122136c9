"""What the kernels need of the processor, and numba lacks.

numba's cache does not see changes here: delete `__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from polyseme_server.jit import kernel

Array = np.ndarray

CACHE_LINE = 64  # bytes


def storable(values: Array) -> Array:
    """Stored floats as kernels take them. numba has no float16, so those pass as their bits."""
    return values.view(np.uint16) if values.dtype == np.float16 else values


def _widening(typing_context: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    """A value of a `storable` array as float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value != types.uint16:
            return arguments[0]
        # Shifted into place, the bits are the float32 of the value times 2 ** -112.
        word = ir.IntType(32)
        bits = builder.shl(builder.sext(arguments[0], word), word(13))
        scaled = builder.bitcast(builder.and_(bits, word(0x8FFFE000 - 2**32)), ir.FloatType())
        return builder.fmul(scaled, ir.FloatType()(2.0**112))

    return types.float32(value), generate


def _prefetching(typing_context: Any, array: Any, index: Any) -> tuple[Any, Callable[..., Any]]:
    """Start fetching array[index] into the cache. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        builder.call(function, [address, word(0), word(2), word(1)])  # read, second level, data
        return context.get_dummy_value()

    return types.void(array, index), generate


widen: Any = intrinsic(_widening)
prefetch: Any = intrinsic(_prefetching)


@kernel
def count_above(values: Array, cutoff: Any) -> int:
    """In 32 bits, which vectorises."""
    count = np.int32(0)
    for at in range(len(values)):
        count = np.int32(count + (values[at] >= np.float32(cutoff)))
    return int(count)
