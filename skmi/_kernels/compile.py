"""How kernels are compiled, and the two processor instructions that numba does not expose."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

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
