"""How kernels are compiled, and the few processor instructions that numba does not expose."""

from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Width: TypeAlias = tuple[int, ...]

# Sums may be reordered for SIMD, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the machine code on disk."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install with a read-only home has nowhere to keep it
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper of kernels, which is not worth compiling by itself."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def width_of(values: Array) -> Width:
    """A small last dimension as a tuple's length, which numba compiles in; otherwise empty."""
    return (0,) * values.shape[-1] if values.shape[-1] in (1, 2, 4) else ()


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start a cache line. Vector sums that straddle two lines are slow."""
    size = prod(shape)
    memory = np.zeros(size + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(shape)


def _vector_add(width: int) -> Callable[..., None]:
    @intrinsic
    def add(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            vector = ir.VectorType(ir.DoubleType(), width)

            def address(which: int) -> Any:
                data = context.make_array(signature.args[which])(context, builder, args[which]).data
                return builder.bitcast(builder.gep(data, [args[which + 1]]), vector.as_pointer())

            into = address(0)
            total = builder.fadd(builder.load(into, align=8), builder.load(address(2), align=8))
            builder.store(total, into, align=8)

        return numba.void(target, numba.intp, source, numba.intp), generate

    return add


# add_two(a, i, b, j) is a.flat[i:i + 2] += b.flat[j:j + 2] in one step, on C-ordered float64.
add_two = _vector_add(2)
add_four = _vector_add(4)


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return numba.int64(numba.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: Any, values: Any, at: Any) -> Any:
    """Start loading values[at] into the cache. It may lie out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 2, 1))])

    return numba.void(values, numba.intp), generate
