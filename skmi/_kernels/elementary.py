"""exp and log as plain arithmetic, good to 1e-14. Unlike the C library's, they vectorise."""

import numpy as np

from .compile import inlined

_LN2 = float(np.log(2))
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
LARGEST_EXPONENT = 100.0


@inlined
def bounded(x: float) -> float:
    x = x if x < LARGEST_EXPONENT else LARGEST_EXPONENT
    return x if x > -LARGEST_EXPONENT else -LARGEST_EXPONENT


@inlined
def exp(x: float) -> float:
    """For a `bounded` x."""
    halvings = np.floor(x * (1 / _LN2) + 0.5)
    r = x - halvings * _LN2
    tail = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * tail)))
    power = np.int64((np.int32(halvings) + 1023) << 52).view(np.float64)
    return power * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail))))


@inlined
def log(x: float) -> float:
    """For a positive, finite x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (near_one - 1) / (near_one + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17))))
    return np.int32(exponent) * _LN2 + 2 * s * (
        1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail)))
    )
