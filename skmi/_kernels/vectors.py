"""Vector instructions that numba does not find by itself. LLVM maps them to any processor."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .compile import Array

LANES = 16  # float32 values in a cache line
RUN = 32  # values that are binned at once


def aligned_empty(*shape: int) -> Array:
    """float32 memory that starts a cache line. Vectors that straddle two lines are slow."""
    size = 1
    for length in shape:
        size *= length
    memory = np.empty(size + LANES, np.float32)
    start = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[start : start + size].reshape(shape)


def _pointer(call: tuple[Any, ...], which: int, kind: Any, length: int) -> Any:
    """The address of `array.flat[index]`, for the arguments at `which` and `which + 1`."""
    context, builder, signature, args = call
    array = context.make_array(signature.args[which])(context, builder, args[which])
    if context.enable_boundscheck and length:
        for index in args[which + 1], builder.add(args[which + 1], cgutils.intp_t(length - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[which + 1]]), kind.as_pointer())


def _everywhere(builder: Any, value: Any, kind: Any) -> Any:
    one = builder.insert_element(kind(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, kind.count)(None))


def _lane_sum(power: int) -> Any:
    @intrinsic
    def add(_: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
        def generate(*call: Any) -> None:
            builder, lanes = call[1], ir.VectorType(ir.FloatType(), LANES)
            into, added = _pointer(call, 0, lanes, LANES), _pointer(call, 2, lanes, LANES)
            term = _everywhere(builder, call[3][4], lanes)
            for _ in range(power):
                term = builder.fmul(term, builder.load(added, align=4))
            builder.store(builder.fadd(builder.load(into, align=4), term), into, align=4)

        return numba.void(target, numba.intp, source, numba.intp, numba.float32), generate

    return add


# add_lanes(a, i, b, j, factor) is a.flat[i : i + LANES] += factor * b.flat[j : j + LANES].
add_lanes, add_squared_lanes = _lane_sum(1), _lane_sum(2)


@intrinsic
def bin_run(
    _: Any, codes: Any, to: Any, values: Any, at: Any, edges: Any, first: Any, size: Any, gap: Any
) -> Any:
    """For RUN float64 values, write as a byte how many of `size` edges each exceeds, or `gap`."""

    def generate(*call: Any) -> None:
        builder, args = call[1], call[3]
        floats, words, small = (
            ir.VectorType(kind, RUN) for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(8))
        )

        run = builder.load(_pointer(call, 2, floats, RUN), align=8)
        own = _pointer(call, 4, ir.DoubleType(), 1)
        passed = cgutils.alloca_once_value(builder, words(None))
        with cgutils.for_range(builder, args[6]) as loop:
            edge = _everywhere(builder, builder.load(builder.gep(own, [loop.index])), floats)
            above = builder.sext(builder.fcmp_ordered(">", run, edge), words)
            builder.store(builder.sub(builder.load(passed), above), passed)
        missing = builder.fcmp_unordered("uno", run, run)
        found = builder.select(missing, _everywhere(builder, args[7], words), builder.load(passed))
        builder.store(builder.trunc(found, small), _pointer(call, 0, small, RUN), align=1)

    index = numba.intp
    return numba.void(codes, index, values, index, edges, index, index, numba.int64), generate


@intrinsic
def use_widest_vectors(_: Any) -> Any:
    """On Intel's processors LLVM otherwise fills only half of each 512-bit register."""

    def generate(_: Any, builder: Any, *__: Any) -> None:
        builder.function.attributes.update(['"prefer-vector-width"="512"'])

    return numba.void(), generate


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return numba.int64(numba.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: Any, values: Any, at: Any) -> Any:
    """Start loading values[at] into the cache. It may lie out of bounds."""

    def generate(*call: Any) -> None:
        builder, address = call[1], _pointer(call, 0, cgutils.int8_t, 0)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 2, 1))])

    return numba.void(values, numba.intp), generate
