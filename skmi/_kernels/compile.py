"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numba
import numpy as np

from .cache import KernelCache

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# Sums may be reordered for SIMD, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # counting references to slices is slow, so callers bring all the memory
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # a read-only install with a read-only home has nowhere for it
        compiled._cache = KernelCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
