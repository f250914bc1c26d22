"""Statistics of two coded columns' table of counts, at several coarsenesses.

The two sides are treated alike. An ordered side has gaps last.
"""

import numpy as np
from scipy.special import gammaln

from .compile import Array, helper, kernel
from .information import are_equal, normal_scores, x_log_x

DOF, PEARSON, TRACE, TRACE_OF_SQUARE, OCCUPIED, G, CHANCE = range(7)


def _poisson_deviances() -> Array:
    """E[2 X ln(X / m)] for X ~ Poisson(m), for m from 0 to 20 in steps of 0.05."""
    means, x = np.arange(1, 401)[:, None] / 20, np.arange(1, 80)
    chances = np.exp(x * np.log(means) - means - gammaln(x + 1))
    return np.append(0.0, (2 * chances * x * np.log(x / means)).sum(axis=1))


_POISSON_DEVIANCES = _poisson_deviances()


@helper
def _by_chance(mean: float) -> float:
    """What a cell with this expected count adds to G by chance: 1 when it is well filled."""
    if mean >= 20:
        return 1 + 1 / (6 * mean)
    if mean < 0.05:
        return -2 * x_log_x(mean)
    low = int(20 * mean)
    step = _POISSON_DEVIANCES[low + 1] - _POISSON_DEVIANCES[low]
    return _POISSON_DEVIANCES[low] + (20 * mean - low) * step


@helper
def join_bins(counts: Array, cuts: Array, keep: bool, groups: Array, joined: Array) -> int:
    """Join neighbouring bins by where their middles lie, or `keep` all that occur apart.

    Writes each bin's group and each group's count, and returns the number of groups.
    """
    known = below = 0.0
    for b in range(counts.size - 1):
        known += counts[b]
    size, passed, limit = 0, 0, -1.0
    for b in range(counts.size):
        middle = below + counts[b] / 2
        if counts[b] > 0 and (keep or middle > limit or b == counts.size - 1):
            while cuts[passed] * known < middle:
                passed += 1
            limit, joined[size] = cuts[passed] * known, 0.0
            size += 1
        groups[b], below = max(size - 1, 0), below + counts[b]
        joined[groups[b]] += counts[b]
    return size


@helper
def _measure_grid(
    grid: Array, y_counts: Array, x_counts: Array, is_counted: bool, out: Array
) -> None:
    """Rows of `grid` are counts and variances in turn. A plainly small G is left at 0."""
    n = pearson = trace = trace_of_square = occupied = statistic = chance = 0.0
    for y in range(y_counts.size):
        n += y_counts[y]
    for y in range(y_counts.size):
        rarity = n / y_counts[y]
        for x in range(x_counts.size):
            count, per_row = grid[2 * y, x], 1 / x_counts[x]
            variance = grid[2 * y + 1, x] * (per_row - 1 / n) * (rarity - 1)
            pearson, occupied = pearson + count * per_row * count * rarity, occupied + (count > 0)
            trace, trace_of_square = trace + variance, trace_of_square + variance**2
    out[DOF] = dof = (x_counts.size - 1.0) * (y_counts.size - 1)
    out[PEARSON] = max(pearson - n, 0.0)
    out[TRACE] = trace
    out[TRACE_OF_SQUARE] = trace_of_square
    out[OCCUPIED] = occupied
    if is_counted or pearson - n > min(trace, dof) * (1 + (8 / dof) ** 0.5):
        for y in range(-1, y_counts.size):  # -1 stands for the margin
            for x in range(-1, x_counts.size):
                across, down = n if y < 0 else y_counts[y], n if x < 0 else x_counts[x]
                sign = 1 if (x < 0) == (y < 0) else -1
                statistic += sign * x_log_x(min(across, down) if min(x, y) < 0 else grid[2 * y, x])
                chance += sign * _by_chance(across * down / n) if is_counted else 0.0
        out[G] = 2 * statistic
        out[CHANCE] = chance if is_counted else occupied - x_counts.size - y_counts.size + 1


def scratch_for(counts: Array, cuts: Array) -> tuple[Array, ...]:
    (_, height, width), longest = counts.shape, max(counts.shape[1:])
    sides = np.empty((2 * len(cuts) + 8, longest))
    places = np.empty((2 * len(cuts) + 2, max(longest, 2 * len(cuts))), np.intp)
    return sides, places, np.empty((2 * height, width)), np.empty((2 * height, width))


@kernel
def measure_grids(
    counts: Array,
    squares: Array,
    x_ordered: Array,
    y_ordered: bool,
    cuts: Array,
    scratch: tuple[Array, Array, Array, Array],
    out: Array,
    moments: Array,
) -> None:
    """`counts` is (columns, y codes, x codes), and `squares` holds the variance of each count.

    Each row of `cuts` makes one coarseness; the last keeps every code. `out` starts as zeros, and
    is (columns, y coarseness, x coarseness, statistic). `moments` is (columns, side, 4): the sum of
    squares of the other side's normal scores that its codes explain, its own such sum of squares,
    the sum of products of both, and its number of codes.
    """
    (n_columns, height, width), n_cuts = counts.shape, len(cuts)
    joined, places, folded, grid = scratch
    margins, scores, sums, sizes = joined[-2:], joined[-4:-2], joined[-6:-4], places[-1]
    ends, earlier = places[-2], joined[-8:-6]  # the margins of the column before
    for j in range(n_columns):
        table, n = counts[j], 0.0
        for x in range(width):
            margins[1, x] = sums[1, x] = 0.0
        for y in range(height):
            total = 0.0
            for x in range(width):
                total += table[y, x]
                margins[1, x] += table[y, x]
            margins[0, y], n = total, n + total
        for side in range(2):
            own = margins[side, : width if side else height]
            finest = side * n_cuts + n_cuts - 1
            if j and x_ordered[j] == x_ordered[j - 1] and are_equal(own, earlier[side]):
                continue
            for b in range(own.size):
                earlier[side, b] = own[b]
            normal_scores(own, scores[side])
            for c in range(n_cuts - 1, -1, -1):
                at, is_ordered = side * n_cuts + c, x_ordered[j] if side else y_ordered
                sizes[at] = 0
                if at == finest or (
                    is_ordered and cuts[c, min(sizes[finest] - 2, cuts.shape[1] - 1)] == np.inf
                ):
                    sizes[at] = join_bins(own, cuts[c], at == finest, places[at], joined[at])

        is_counted = not (y_ordered or x_ordered[j])
        for cy in range(n_cuts):
            n_y = sizes[cy] * (sizes[cy] > 1)
            for y in range(2 * n_y):
                for x in range(width):
                    folded[y, x] = 0.0
            for y in range(height * (n_y > 0)):
                for x in range(width):
                    folded[2 * places[cy, y], x] += table[y, x]
                    folded[2 * places[cy, y] + 1, x] += squares[j, y, x]
            for y in range(2 * n_y):  # running sums, so that a coarser cell is a difference
                total = 0.0
                for x in range(width):
                    folded[y, x] = total = total + folded[y, x]
            for cx in range(n_cuts, 2 * n_cuts):
                if n_y and sizes[cx] > 1 and (is_counted or sizes[cx] * n_y <= 4 * n):
                    for x in range(width):
                        ends[np.uintp(places[cx, x])] = x
                    for y in range(2 * n_y):
                        before = 0.0
                        for x in range(sizes[cx]):
                            through = folded[y, np.uintp(ends[x])]
                            grid[y, x], before = through - before, through
                    _measure_grid(
                        grid,
                        joined[cy, :n_y],
                        joined[cx, : sizes[cx]],
                        is_counted,
                        out[j, cy, cx - n_cuts],
                    )

        product = 0.0
        for y in range(height):
            total = 0.0
            for x in range(width):
                total += table[y, x] * scores[1, x]
                sums[1, x] += table[y, x] * scores[0, y]
            sums[0, y], product = total, product + total * scores[0, y]
        for side in range(2):
            between = spread = 0.0
            for b in range(width if side else height):
                between += sums[side, b] ** 2 / max(margins[side, b], 1e-300)
                spread += margins[side, b] * scores[side, b] ** 2
            moments[j, side, 0], moments[j, side, 1], moments[j, side, 2] = between, spread, product
            moments[j, side, 3] = sizes[side * n_cuts + n_cuts - 1]
