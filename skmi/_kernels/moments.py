"""Covariance algebra on stacks of small matrices."""

import numpy as np

from .compile import Array, kernel

_COLLINEAR = 1e-11  # relative to the raw sum of squares, whose rounding sets the noise


@kernel
def _write_residual_squares(moments: Array, factor: Array, out: Array) -> None:
    n_cells, size, _ = moments.shape
    for cell in range(n_cells):
        for a in range(size):
            left = moments[cell, a, a]
            for b in range(a):
                value = moments[cell, a, b]
                for c in range(b):
                    value -= factor[a, c] * factor[b, c]
                factor[a, b] = value * factor[b, b]
                left -= factor[a, b] ** 2
            determined = left <= _COLLINEAR * moments[cell, a, a]
            out[cell, a] = 0.0 if determined else left
            factor[a, a] = 0.0 if determined else 1 / np.sqrt(left)


def residual_squares(moments: Array) -> Array:
    """For each variable, its sum of squares left after regression on the earlier ones.

    `moments` is (cells, m, m), lower triangles of the sums of products of [1, variables...].
    A variable that the earlier ones determine gets exactly 0. The products of the results are
    determinants of scatter matrices.
    """
    out = np.empty(moments.shape[:2])
    _write_residual_squares(np.ascontiguousarray(moments), np.empty(moments.shape[1:]), out)
    return out


@kernel
def add_moments(variables: Array, weights: Array, rows: Array, cells: Array, out: Array) -> None:
    """Add the products of row `rows[e]` of `variables` into `out[cells[e]]`.

    `out` is (cells, new, m): the last `new` rows of the lower triangle, so that a variable that
    has just joined costs one row. Empty `weights` are ones, and empty `rows` are all in order.
    """
    size = variables.shape[1]
    first = size - out.shape[1]
    for e in range(cells.size):
        i, cell = rows[e] if rows.size else e, cells[e]
        weight = weights[i] if weights.size else 1.0
        for a in range(first, size):
            value = weight * variables[i, a]
            for b in range(a + 1):
                out[cell, a - first, b] += value * variables[i, b]
