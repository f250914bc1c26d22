"""Functions of the columns on a tile of rows, and their products. Tiles are (functions, rows).

BLAS could do the products, but only its global thread limit keeps it off the cores that the
other kernels use, and a library cannot safely change that limit.
"""

import numpy as np

from .compile import Array, kernel
from .vectors import LANES

_RUN = 528  # values summed in float32; where they are all alike, its rounding errors pile up


@kernel
def look_up(
    codes: Array, low: int, columns: Array, are_products: Array, tables: Array, out: Array
) -> None:
    """Function f is `tables[2 * f]` at the code of `columns[2 * f]`, from the row `low` on.

    If it is a product, the next table and column give its other factor.
    """
    for f in range(are_products.size):
        a, of_a, row = codes[columns[2 * f], low:], tables[2 * f], out[f]
        if are_products[f]:
            b, of_b = codes[columns[2 * f + 1], low:], tables[2 * f + 1]
            for i in range(row.size):
                row[i] = of_a[a[i]] * of_b[b[i]]
        else:
            for i in range(row.size):
                row[i] = of_a[a[i]]


@kernel
def square_products(left: Array, right: Array, squares: Array, out: Array) -> None:
    """Write to `out`, (squares, 16), the 4 x 4 squares of left @ right.T that `squares` number."""
    last_a, last_b = len(left) - 1, len(right) - 1
    across = last_b // 4 + 1
    for t in range(squares.size):
        a, b = squares[t] // across * 4, squares[t] % across * 4
        a0, a1 = left[a], left[min(a + 1, last_a)]
        a2, a3 = left[min(a + 2, last_a)], left[min(a + 3, last_a)]
        b0, b1 = right[b], right[min(b + 1, last_b)]
        b2, b3 = right[min(b + 2, last_b)], right[min(b + 3, last_b)]
        for k in range(16):
            out[t, k] = 0
        for low in range(0, a0.size, _RUN):
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = np.float32(0)
            s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = np.float32(0)
            for i in range(np.uintp(low), np.uintp(min(low + _RUN, a0.size))):
                w, x, y, z = b0[i], b1[i], b2[i], b3[i]
                v = a0[i]
                s00, s01, s02, s03 = s00 + v * w, s01 + v * x, s02 + v * y, s03 + v * z
                v = a1[i]
                s10, s11, s12, s13 = s10 + v * w, s11 + v * x, s12 + v * y, s13 + v * z
                v = a2[i]
                s20, s21, s22, s23 = s20 + v * w, s21 + v * x, s22 + v * y, s23 + v * z
                v = a3[i]
                s30, s31, s32, s33 = s30 + v * w, s31 + v * x, s32 + v * y, s33 + v * z
            sums = s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33
            for k in range(16):
                out[t, k] += sums[k]


@kernel
def combine(coefficients: Array, tile: Array, out: Array) -> None:
    """out = coefficients @ tile, passing over coefficients that are zero."""
    last, zero = len(tile) - 1, np.float32(0)
    for k in range(len(out)):
        for i in range(np.uintp(out.shape[1])):
            out[k, i] = 0
    for f in range(0, len(tile), 4):
        w, x = tile[f], tile[min(f + 1, last)]
        y, z = tile[min(f + 2, last)], tile[min(f + 3, last)]
        for k in range(len(out)):
            row, own = out[k], coefficients[k]
            a, b = own[f], own[f + 1] if f < last else zero
            c, d = own[f + 2] if f + 1 < last else zero, own[f + 3] if f + 2 < last else zero
            if a or b or c or d:
                for i in range(np.uintp(row.size)):
                    row[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]


@kernel
def factorise(sums: Array, tolerance: float, least: float, solves: bool) -> None:
    """Cholesky's factor of the square that `sums` starts with, in its upper triangle.

    The later columns become products with the orthonormal basis or, if it `solves`, regression
    coefficients. A function whose new part has a square under `least`, or under `tolerance` of its
    own, gets a row of zeros, where LAPACK would stop or change the order.
    """
    size = len(sums)
    for a in range(size):
        row, needed = sums[a, a:], max(tolerance * sums[a, a], least)
        for c in range(0, a, 4):
            w, x = sums[c, a:], sums[min(c + 1, a - 1), a:]
            y, z = sums[min(c + 2, a - 1), a:], sums[min(c + 3, a - 1), a:]
            p, q, r, s = w[0], x[0] * (c + 1 < a), y[0] * (c + 2 < a), z[0] * (c + 3 < a)
            for b in range(np.uintp(row.size)):
                row[b] -= p * w[b] + q * x[b] + r * y[b] + s * z[b]
        scale = row[0] ** -0.5 if row[0] > needed else 0.0
        for b in range(np.uintp(row.size)):
            row[b] *= scale
    for a in range((size - 1) if solves else -1, -1, -1):
        for k in range(size, sums.shape[1]):
            left = sums[a, k]
            for c in range(a + 1, size):
                left -= sums[a, c] * sums[c, k]
            sums[a, k] = left / sums[a, a] if sums[a, a] else 0.0


@kernel
def write_hats(values: Array, knots: Array, out: Array) -> None:
    """Function k is 1 at knot k + 1, and falls in a line to 0 at the knots beside it."""
    one, zero = np.float32(1), np.float32(0)
    for k in range(len(out)):
        knot, row = knots[k + 1], out[k]
        rise, fall = one / (knot - knots[k]), one / (knot - knots[k + 2])
        for i in range(np.uintp(values.size)):
            past = values[i] - knot
            height = one + past * (rise if past < zero else fall)
            row[i] = height if height > zero else zero


@kernel
def interleave(tile: Array, inverses: Array, out: Array, sums: Array) -> None:
    """Write LANES functions to `out`, which is (rows, LANES), and add their sums to `sums[0]`.

    The functions include the weights, so `sums[1]` gets their squares times `inverses`.
    """
    for lane in range(LANES):
        row, total, squares = tile[lane], np.float32(0), np.float32(0)
        for i in range(np.uintp(row.size)):
            total += row[i]
            squares += row[i] * row[i] * inverses[i]
        sums[0, lane] += total
        sums[1, lane] += squares
    for i in range(np.uintp(len(out))):
        for lane in range(LANES):
            out[i, lane] = tile[lane, i]
