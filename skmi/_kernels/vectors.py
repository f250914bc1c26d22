"""Vector instructions that numba does not find by itself. LLVM maps them to any processor."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .compile import Array

LANES = 16  # float32 values in a cache line
SIDE = 8  # float64 values in a cache line: the side of a square that is transposed at once
RUN = 16  # values that are binned at once
BISECTED = 31  # edges that are searched at once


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
def transpose_square(
    _: Any, tile: Any, to: Any, width: Any, memory: Any, at: Any, step: Any
) -> Any:
    """tile.flat[to + j * width + i] = memory[at + i * step + j], for i and j below SIDE."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def line(which: int, i: int, kind: Any) -> Any:
            moved = [*args]
            moved[which + 1] = builder.add(
                args[which + 1], builder.mul(args[which + 2], cgutils.intp_t(i))
            )
            call = context, builder, signature, moved
            return _pointer(call, which, ir.VectorType(kind, SIDE), SIDE)

        def mixed(a: Any, b: Any, places: list[int]) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, SIDE)(places))

        kind = context.get_data_type(memory.dtype)
        floats = ir.VectorType(ir.DoubleType(), SIDE)
        lines = [builder.load(line(3, i, kind), align=1) for i in range(SIDE)]
        for bit in 1, 2, 4:  # swap the corners of ever larger squares
            for i in (i for i in range(SIDE) if not i & bit):
                first = [SIDE + k - bit if k & bit else k for k in range(SIDE)]
                pair = lines[i], lines[i + bit]
                lines[i] = mixed(*pair, first)
                lines[i + bit] = mixed(*pair, [k + bit for k in first])
        for j, own in enumerate(lines):
            if isinstance(memory.dtype, numba.types.Integer):
                own = (builder.sitofp if memory.dtype.signed else builder.uitofp)(own, floats)
            elif memory.dtype != numba.float64:
                own = builder.fpext(own, floats)
            builder.store(own, line(0, j, ir.DoubleType()), align=8)

    index = numba.intp
    return numba.void(tile, index, index, memory, index, index), generate


def _search(builder: Any, values: Any, edges: list[Any], passed: Any) -> Any:
    """`passed`, plus how many of 2**k - 1 sorted edges each value exceeds, found by bisection."""
    answers, half = list[Any](), len(edges) + 1
    while half := half // 2:
        middles = edges[half - 1 :: 2 * half]
        for above in answers:
            split = len(middles) // 2
            pairs = zip(middles[split:], middles[:split], strict=True)
            middles = [builder.select(above, *pair) for pair in pairs]
        answers.append(builder.fcmp_ordered(">", values, middles[0]))
        passed = builder.select(answers[-1], builder.add(passed, passed.type(half)), passed)
    return passed


def _binner(most_bisected: int) -> Any:
    @intrinsic
    def bin_run(
        _: Any,
        codes: Any,
        to: Any,
        values: Any,
        at: Any,
        edges: Any,
        first: Any,
        size: Any,
        gap: Any,
    ) -> Any:
        def generate(*call: Any) -> None:
            context, builder, _, args = call
            # Without AVX-512's masks, choosing between two edges costs more than comparing both.
            step = most_bisected if "+avx512f" in context.codegen().magic_tuple()[2] else 1
            kinds = ir.DoubleType(), ir.IntType(64), ir.IntType(8)
            floats, words, small = (ir.VectorType(kind, RUN) for kind in kinds)
            run = builder.load(_pointer(call, 2, floats, RUN), align=8)
            own, index = _pointer(call, 4, ir.DoubleType(), step), cgutils.intp_t
            passed = cgutils.alloca_once_value(builder, words(0))
            with cgutils.for_range_slice(builder, index(0), args[6], index(step)) as (low, _):
                places = (builder.gep(own, [builder.add(low, index(k))]) for k in range(step))
                some = [_everywhere(builder, builder.load(place), floats) for place in places]
                builder.store(_search(builder, run, some, builder.load(passed)), passed)
            missing = builder.fcmp_unordered("uno", run, run)
            gaps = _everywhere(builder, args[7], words)
            found = builder.select(missing, gaps, builder.load(passed))
            builder.store(builder.trunc(found, small), _pointer(call, 0, small, RUN), align=1)

        index = numba.intp
        return numba.void(codes, index, values, index, edges, index, index, numba.int64), generate

    return bin_run


# For RUN float64 values, write as a byte how many of `size` edges each exceeds, or `gap` for NaN.
bin_by_few, bin_by_many = _binner(1), _binner(BISECTED)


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
