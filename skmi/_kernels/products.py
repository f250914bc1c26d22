"""Functions of the columns on a tile of rows, and their products. Tiles are (functions, rows).

BLAS could do the products, but only its global thread limit keeps it off the cores that the
other kernels use, and a library cannot safely change that limit.
"""

import numpy as np

from .compile import Array, kernel
from .vectors import LANES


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
def add_products(left: Array, right: Array, skip: int, out: Array) -> None:
    """out += left @ right.T. Entries more than `skip` to the right of the diagonal may be left."""
    last_a, last_b = len(left) - 1, len(right) - 1
    for a in range(0, len(left), 4):
        a0, a1 = left[a], left[min(a + 1, last_a)]
        a2, a3 = left[min(a + 2, last_a)], left[min(a + 3, last_a)]
        for b in range(0, min(len(right), a + 4 + skip), 4):
            b0, b1 = right[b], right[min(b + 1, last_b)]
            b2, b3 = right[min(b + 2, last_b)], right[min(b + 3, last_b)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = np.float32(0)
            s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = np.float32(0)
            for i in range(np.uintp(a0.size)):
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
            for r in range(min(4, len(left) - a)):
                for c in range(min(4, len(right) - b)):
                    out[a + r, b + c] += sums[4 * r + c]


@kernel
def combine(coefficients: Array, tile: Array, out: Array) -> None:
    """out = coefficients @ tile, passing over coefficients that are zero."""
    last = len(tile) - 1
    for k in range(len(out)):
        row, own = out[k], coefficients[k]
        for i in range(row.size):
            row[i] = 0
        for f in range(0, len(tile), 4):
            a, b = own[f], own[f + 1] if f < last else np.float32(0)
            c = own[f + 2] if f + 1 < last else np.float32(0)
            d = own[f + 3] if f + 2 < last else np.float32(0)
            if a or b or c or d:
                w, x = tile[f], tile[min(f + 1, last)]
                y, z = tile[min(f + 2, last)], tile[min(f + 3, last)]
                for i in range(row.size):
                    row[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]


@kernel
def orthonormalise(gram: Array, tolerance: float, factor: Array, basis: Array) -> None:
    """Gram-Schmidt inside a Gram matrix. Both outputs start as zeros.

    Row a of `basis` combines the functions up to a into one of unit norm, whose products with all
    the functions are row a of `factor`. Both stay zero if less than `tolerance` of its square is
    new. LAPACK's Cholesky factorisation stops at such a function, or changes the order.
    """
    for a in range(len(basis)):
        row, combination = factor[a, a:], basis[a]
        for b in range(row.size):
            row[b] = gram[a, a + b]
        combination[a] = 1.0
        for c in range(a):
            share, earlier, its = factor[c, a], factor[c, a:], basis[c]
            for b in range(row.size):
                row[b] -= share * earlier[b]
            for b in range(c + 1):
                combination[b] -= share * its[b]
        scale = row[0] ** -0.5 if row[0] > tolerance * gram[a, a] and row[0] > 1e-30 else 0.0
        for b in range(row.size):
            row[b] *= scale
        for b in range(a + 1):
            combination[b] *= scale


@kernel
def write_hats(values: Array, knots: Array, out: Array) -> None:
    """Function k is 1 at knot k, and falls in a line to 0 at the knots beside it."""
    one, zero = np.float32(1), np.float32(0)
    for k in range(knots.size):
        knot, row = knots[k], out[k]
        rise = one / (knot - knots[k - 1]) if k else zero
        fall = one / (knot - knots[k + 1]) if k + 1 < knots.size else zero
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
