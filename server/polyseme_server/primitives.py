"""What the kernels need of the processor and numba lacks, and the loops that they share."""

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
LANES = 32  # Rows for `integer_dot` are padded with zeros to a multiple of this.
_CACHED_ROWS = 64  # of codes, which stay in the cache while each vector meets them


def read_only(values: Array) -> Array:
    """numba would compile a kernel once for mapped arrays, and again for writable ones."""
    if values.flags.writeable:
        values = values.view()
        values.flags.writeable = False
    return values


def storable(values: Array) -> Array:
    """Stored floats as kernels take them. numba has no float16, so those pass as their bits."""
    return read_only(values.view(np.uint16) if values.dtype == np.float16 else values)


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


def _integer_dot(typing_context: Any, first: Any, second: Any) -> tuple[Any, Callable[..., Any]]:
    """The int32 dot product of contiguous int8 or int16 arrays of a multiple of LANES values.

    Adjacent products are added first. That is one instruction on x86, which LLVM finds in this
    form and not in a plain loop. Other processors get ordinary vector code.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        wide, half = ir.VectorType(word, LANES), ir.VectorType(word, LANES // 2)
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments)
        ]
        count = arrays[1].nitems

        def load(array: Any, at: Any) -> Any:
            vector = ir.VectorType(array.data.type.pointee, LANES)
            address = builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())
            return builder.sext(builder.load(address, align=1), wide)

        sums = cgutils.alloca_once_value(builder, half(None))
        with cgutils.for_range_slice(builder, count.type(0), count, count.type(LANES)) as (at, _):
            products = builder.mul(load(arrays[0], at), load(arrays[1], at))
            even, odd = (
                builder.shuffle_vector(products, products, half(list(range(start, LANES, 2))))
                for start in (0, 1)
            )
            builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
        name = f"llvm.vector.reduce.add.v{LANES // 2}i32"
        total = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [half]), name)
        return builder.call(total, [builder.load(sums)])

    return types.int32(first, second), generate


integer_dot: Any = intrinsic(_integer_dot)
widen: Any = intrinsic(_widening)
prefetch: Any = intrinsic(_prefetching)


@kernel
def count_above(values: Array, cutoff: Any) -> int:
    """In 32 bits, which vectorises."""
    count = np.int32(0)
    for at in range(len(values)):
        count = np.int32(count + (values[at] >= np.float32(cutoff)))
    return int(count)


@kernel
def byte_products(codes: Array, steps: Array, vectors: Array, out: Array) -> None:
    """out[n, row] = steps[row] * (codes[row] @ vectors[n]), for int8 codes padded to LANES.

    The vectors are rounded to int16: twice as many products then fit a register.
    """
    count, width = len(vectors), codes.shape[1]
    length = min(32767, 2**31 / (256 * np.sqrt(width)))  # of a rounded vector: no sum overflows
    rounded, units = np.zeros((count, width), np.int16), np.zeros(count, np.float32)
    for n in range(count):
        energy = 0.0
        for at in range(vectors.shape[1]):
            energy += np.float64(vectors[n, at]) ** 2
        units[n] = unit = max(np.sqrt(energy), 1e-30) / length
        for at in range(min(vectors.shape[1], width)):
            rounded[n, at] = np.int16(np.rint(vectors[n, at] / unit))
    for start in range(0, len(codes), _CACHED_ROWS):
        for n in range(count):
            vector, unit = rounded[n], units[n]
            for row in range(start, min(start + _CACHED_ROWS, len(codes))):
                for ahead in range(8 * width, 9 * width if n == 0 else 0, CACHE_LINE):
                    prefetch(codes, row * width + ahead)
                out[n, row] = np.float32(integer_dot(codes[row], vector)) * steps[row] * unit
