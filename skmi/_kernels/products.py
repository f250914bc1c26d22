"""Functions of the columns on a tile of rows, and their products. Tiles are (functions, rows).

BLAS could do the products, but only its global thread limit keeps it off the cores that the
other kernels use, and a library cannot safely change that limit.
"""

import numpy as np

from .compile import Array, helper, kernel
from .vectors import LANES, use_widest_vectors

HATS, PRODUCTS, COMBINATIONS = range(3)  # the ways to derive functions from earlier ones
# Values summed in float32, whose rounding piles up. An odd number of cache lines keeps a tile's
# rows in different cache sets, and numpy copies up to 500 values without handing over the GIL.
RUN = 496


@kernel
def look_up(codes: Array, low: int, columns: Array, tables: Array, to: Array, tile: Array) -> None:
    """Row `to[f]` is `tables[2 * f]` at the code of `columns[2 * f]`, from the row `low` on.

    The next table and column give a second factor, unless that column is -1.
    """
    for f in range(to.size):
        a, of_a, row = codes[columns[2 * f], low:], tables[2 * f], tile[to[f]]
        if columns[2 * f + 1] >= 0:
            b, of_b = codes[columns[2 * f + 1], low:], tables[2 * f + 1]
            for i in range(row.size):
                row[i] = of_a[a[i]] * of_b[b[i]]
        else:
            for i in range(row.size):
                row[i] = of_a[a[i]]


@kernel
def square_products(left: Array, right: Array, squares: Array, out: Array) -> None:
    """Add to `out`, (squares, 16), the 4 x 4 squares of left @ right.T that `squares` number."""
    use_widest_vectors()
    last_a, last_b = len(left) - 1, len(right) - 1
    across = last_b // 4 + 1
    for low in range(0, left.shape[1], RUN):
        for t in range(squares.size):
            a, b = squares[t] // across * 4, squares[t] % across * 4
            a0, a1 = left[a], left[min(a + 1, last_a)]
            a2, a3 = left[min(a + 2, last_a)], left[min(a + 3, last_a)]
            b0, b1 = right[b], right[min(b + 1, last_b)]
            b2, b3 = right[min(b + 2, last_b)], right[min(b + 3, last_b)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = np.float32(0)
            s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = np.float32(0)
            for i in range(np.uintp(low), np.uintp(min(low + RUN, a0.size))):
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
    """out = coefficients @ tile, passing over zeros. The coefficients come flat, row by row."""
    use_widest_vectors()
    last, zero = len(tile) - 1, np.float32(0)
    for k in range(len(out)):
        for i in range(np.uintp(out.shape[1])):
            out[k, i] = 0
    for f in range(0, len(tile), 4):
        w, x = tile[f], tile[min(f + 1, last)]
        y, z = tile[min(f + 2, last)], tile[min(f + 3, last)]
        for k in range(len(out)):
            row, own = out[k], coefficients[k * len(tile) :]
            a, b = own[f], own[f + 1] if f < last else zero
            c, d = own[f + 2] if f + 1 < last else zero, own[f + 3] if f + 2 < last else zero
            if a or b or c or d:
                for i in range(np.uintp(row.size)):
                    row[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]


@helper
def take_off_earlier(rows: Array, a: int, pivot: int, low: np.uintp, high: np.uintp) -> None:
    """Cholesky's step: take off row `a` each earlier row, times its own entry at `pivot`."""
    use_widest_vectors()
    row = rows[a]
    for c in range(0, a, 4):
        w, x = rows[c], rows[min(c + 1, a - 1)]
        y, z = rows[min(c + 2, a - 1)], rows[min(c + 3, a - 1)]
        p, q = w[pivot], x[pivot] * (c + 1 < a)
        r, s = y[pivot] * (c + 2 < a), z[pivot] * (c + 3 < a)
        for b in range(low, high):
            row[b] -= p * w[b] + q * x[b] + r * y[b] + s * z[b]


@kernel
def factorise(sums: Array, tolerance: float, least: float, solves: bool) -> None:
    """Cholesky's factor of the square that `sums` starts with, in its upper triangle.

    The later columns become products with the orthonormal basis or, if it `solves`, regression
    coefficients. A function whose new part has a square under `least`, or under `tolerance` of its
    own, gets a row of zeros, where LAPACK would stop or change the order.
    """
    use_widest_vectors()
    size = len(sums)
    for a in range(size):
        row, needed = sums[a, a:], max(tolerance * sums[a, a], least)
        take_off_earlier(sums, a, a, np.uintp(a), np.uintp(sums.shape[1]))
        scale = row[0] ** -0.5 if row[0] > needed else 0.0
        for b in range(np.uintp(row.size)):
            row[b] *= scale
    for a in range((size - 1) if solves else -1, -1, -1):
        scale = 1 / sums[a, a] if sums[a, a] else 0.0
        for k in range(size, sums.shape[1]):
            left = sums[a, k]
            for c in range(a + 1, size):
                left -= sums[a, c] * sums[c, k]
            sums[a, k] = left * scale


@kernel
def derive(steps: Array, sources: Array, numbers: Array, tile: Array) -> None:
    """Write functions of earlier ones. A step is a way, its first row and its number of rows.

    Each takes the next of the `sources` and `numbers`. HATS: a row, and two more knots than hats,
    each of which is 1 at an inner knot and falls to 0 at those beside it. PRODUCTS: two rows for
    each. COMBINATIONS: a number of rows, and so many coefficients for each.
    """
    use_widest_vectors()
    one, zero, source, at = np.float32(1), np.float32(0), 0, 0
    for step in range(len(steps)):
        way, out = steps[step, 0], tile[steps[step, 1] : steps[step, 1] + steps[step, 2]]
        if way == HATS:
            values = tile[sources[source]]
            for k in range(len(out)):
                knot, row = numbers[at + k + 1], out[k]
                rise, fall = one / (knot - numbers[at + k]), one / (knot - numbers[at + k + 2])
                for i in range(np.uintp(row.size)):
                    past = values[i] - knot
                    height = one + past * (rise if past < zero else fall)
                    row[i] = height if height > zero else zero
            source, at = source + 1, at + len(out) + 2
        elif way == PRODUCTS:
            for k in range(len(out)):
                a, b, row = tile[sources[source]], tile[sources[source + 1]], out[k]
                for i in range(np.uintp(row.size)):
                    row[i] = a[i] * b[i]
                source += 2
        else:
            combine(numbers[at:], tile[: sources[source]], out)
            source, at = source + 1, at + len(out) * sources[source]


@kernel
def take_off_means(means: Array, levels: Array, tile: Array) -> None:
    """tile[f, i] -= means[f, levels[i]]."""
    for f in range(len(tile)):
        row, own = tile[f], means[f]
        for i in range(levels.size):
            row[i] -= own[np.uintp(levels[i])]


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
