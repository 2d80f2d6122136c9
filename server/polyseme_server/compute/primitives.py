"""What the kernels need of the processor and numba lacks, and the loops that they share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from polyseme_server.compute.jit import kernel

Array = np.ndarray

CACHE_LINE = 64  # bytes
LANES = 32  # Rows for `four_dots` are padded with zeros to a multiple of this.
RUN = 32  # Values that `count_above` rules out at once: the few that matter are then sought alone.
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


def _four_dots(
    typing_context: Any, codes: Any, rows: Any, vector: Any
) -> tuple[Any, Callable[..., Any]]:
    """The int32 products of an int16 vector with four `rows` of int8 codes, padded to LANES.

    Adjacent products are added first. That is one instruction on x86, which LLVM finds in this
    form and not in a plain loop. Other processors get ordinary vector code.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, step = ir.IntType(32), LANES // 2  # The four sums then stay in registers.
        wide, half = ir.VectorType(word, step), ir.VectorType(word, step // 2)
        matrix = context.make_array(codes)(context, builder, arguments[0])
        other = context.make_array(vector)(context, builder, arguments[2])
        width = other.nitems
        starts = [
            builder.gep(matrix.data, [builder.mul(row, width)])
            for row in cgutils.unpack_tuple(builder, arguments[1])
        ]

        def load(start: Any, at: Any) -> Any:
            kind = ir.VectorType(start.type.pointee, step)
            address = builder.bitcast(builder.gep(start, [at]), kind.as_pointer())
            return builder.sext(builder.load(address, align=1), wide)

        sums = [cgutils.alloca_once_value(builder, half(None)) for _ in starts]
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(step)) as (at, _):
            values = load(other.data, at)
            for start, total in zip(starts, sums):
                products = builder.mul(load(start, at), values)
                even, odd = (
                    builder.shuffle_vector(products, products, half(list(range(first, step, 2))))
                    for first in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        name = f"llvm.vector.reduce.add.v{step // 2}i32"
        add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [half]), name)
        totals = [builder.call(add_up, [builder.load(total)]) for total in sums]
        return context.make_tuple(builder, signature.return_type, totals)

    return types.UniTuple(types.int32, 4)(codes, types.UniTuple(types.intp, 4), vector), generate


def _counting_bits(typing_context: Any, word: Any) -> tuple[Any, Callable[..., Any]]:
    """How many bits of a uint64 are set."""
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


count_bits: Any = intrinsic(_counting_bits)
four_dots: Any = intrinsic(_four_dots)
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
def cutoff_for(cosines: Array, low: float, wanted: int) -> float:
    """The cosine, from `low` up, that `wanted` cosines reach; more of them where they tie."""
    high = 1.01  # Rounding can take a cosine past 1.
    for _ in range(24):  # Bisection, to float32's precision.
        middle = (low + high) / 2
        reached = count_above(cosines, middle)
        low, high = (middle, high) if reached >= wanted else (low, middle)
        if reached == wanted:
            break
    return low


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
    last = len(codes) - 1
    for start in range(0, len(codes), _CACHED_ROWS):
        for n in range(count):
            vector, unit, products = rounded[n], units[n], out[n]
            for row in range(start, min(start + _CACHED_ROWS, len(codes)), 4):
                for ahead in range(8 * width, 12 * width if n == 0 else 0, CACHE_LINE):
                    prefetch(codes, row * width + ahead)
                rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
                dots = four_dots(codes, rows, vector)
                for at in range(4):
                    each = np.uint64(rows[at])  # Unsigned, so that numba checks no sign.
                    products[each] = np.float32(dots[at]) * steps[each] * unit
