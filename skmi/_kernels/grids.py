"""Mutual information between two coded columns, from their table of counts at several coarsenesses.

The two sides are treated alike, so the estimate is symmetric. An ordered side has gaps last.
"""

import numpy as np
from scipy.special import gammaln

from .compile import Array, helper, kernel
from .forms import evidence
from .information import normal_scores, x_log_x

ESTIMATE, STATISTIC, TRACE, DOF, EFFECTIVE_DOF, FINEST_IS_BEST = range(6)
_ROWS_PER_CELL = 8  # with fewer, Miller's correction no longer takes off all that chance gives
_CLEAR = 9.0  # three standard deviations, squared: the best of many forms must not be noise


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
def _gaussian_bound(explained: float, dof: float, n: float) -> float:
    """The least that is told about a standard normal, if this share of its variance is."""
    if n - 1 - dof < 1:
        return 0.0
    return -np.log(max(1 - explained, 1e-6) * (n - 1) / (n - 1 - dof)) / 2


@kernel
def grid_information(
    counts: Array,
    squares: Array,
    x_ordered: Array,
    y_ordered: bool,
    cuts: Array,
    is_weighted: bool,
    out: Array,
) -> None:
    """`counts` is (columns, y codes, x codes), and `squares` holds the variance of each count.

    Each row of `cuts` makes one coarseness; the last keeps every code. `out` is (6, columns): the
    estimate; then Pearson's statistic, the trace of its variance and its nominal and effective
    degrees of freedom for the most telling grid; and whether a finer grid may tell more.
    """
    n_columns, height, width = counts.shape
    n_cuts, longest = len(cuts), max(height, width)
    margins, scores, sums = np.empty((2, longest)), np.empty((2, longest)), np.empty((2, longest))
    joined, groups = np.empty((2 * n_cuts, longest)), np.empty((2 * n_cuts, longest))
    sizes, inverse = np.empty((2, n_cuts)), np.empty((1, width))[0]
    folded, grid = np.empty((2 * height, width)), np.empty((2, width))
    places = groups.view(np.int64)
    for j in range(n_columns):
        table, ordered, n = counts[j], (y_ordered, x_ordered[j]), 0.0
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
            normal_scores(own, scores[side])
            for c in range(n_cuts - 1, -1, -1):
                at, finest = side * n_cuts + c, c == n_cuts - 1
                wanted = finest or (ordered[side] and cuts[c, int(sizes[side, -1]) - 2] == np.inf)
                sizes[side, c] = (
                    join_bins(own, cuts[c], finest, places[at], joined[at]) if wanted else 0
                )

        best = coarser = most_telling = 0.0
        dispersion = -1.0 if is_weighted else 1.0
        for row in range(6):
            out[row, j] = 0.0
        for cy in range(n_cuts):
            n_y, y_counts = int(sizes[0, cy]), joined[cy]
            for y in range(n_y):
                for x in range(width):
                    folded[y, x] = folded[height + y, x] = 0.0
            for y in range(height if n_y > 1 else 0):
                into, into_squares = folded[places[cy, y]], folded[height + places[cy, y]]
                for x in range(width):
                    into[x] += table[y, x]
                    into_squares[x] += squares[j, y, x]
            for cx in range(n_cuts if n_y > 1 else 0):
                n_x, x_counts, group = int(sizes[1, cx]), joined[n_cuts + cx], places[n_cuts + cx]
                counted = not (ordered[0] or ordered[1])
                if n_x < 2 or (n_x * n_y > 4 * n and not counted):
                    continue
                for x in range(n_x):
                    inverse[x] = 1 / x_counts[x]
                dof = (n_x - 1.0) * (n_y - 1)
                pearson = trace = trace_of_square = statistic = chance = occupied = 0.0
                for with_logarithms in range(2):
                    for y in range(n_y):
                        cells, variances = folded[y], folded[height + y]
                        if n_x < width:
                            for x in range(n_x):
                                grid[0, x] = grid[1, x] = 0.0
                            for x in range(width):
                                grid[0, np.uintp(group[x])] += cells[x]
                                grid[1, np.uintp(group[x])] += variances[x]
                            cells, variances = grid[0], grid[1]
                        rarity = n / y_counts[y]
                        for x in range(n_x if with_logarithms else 0):
                            statistic += x_log_x(cells[x]) - (y == 0) * x_log_x(x_counts[x])
                            if counted:
                                chance += _by_chance(x_counts[x] / rarity)
                                chance -= _by_chance(x_counts[x]) if y == 0 else 0.0
                        if with_logarithms:
                            statistic -= x_log_x(y_counts[y])
                            chance -= _by_chance(y_counts[y])
                            continue
                        for x in range(n_x):
                            pearson += cells[x] * cells[x] * inverse[x] * rarity
                            variance = variances[x] * (inverse[x] - 1 / n) * (rarity - 1)
                            trace, trace_of_square = trace + variance, trace_of_square + variance**2
                            occupied += cells[x] > 0
                    if with_logarithms:
                        miller = max(occupied - n_x - n_y + 1, 0.0)
                        chance = chance + _by_chance(n) if counted else miller
                        value = (statistic + x_log_x(n) - dispersion * max(chance, 0.0) / 2) / n
                        best = max(best, value)
                        coarser = (
                            coarser
                            if max(cx * ordered[1], cy * ordered[0]) == n_cuts - 1
                            else max(coarser, value)
                        )
                        break
                    pearson = max(pearson - n, 0.0)
                    dispersion = min(trace / dof, 1.0) if dispersion < 0 else dispersion
                    effective = min(dof, trace**2 / max(trace_of_square, 1e-300))
                    found = evidence(pearson / max(trace, dispersion * dof) * effective, effective)
                    if found > most_telling or not out[DOF, j]:
                        most_telling, out[STATISTIC, j], out[TRACE, j] = found, pearson, trace
                        out[DOF, j], out[EFFECTIVE_DOF, j] = dof, effective
                    if not (counted or (found > _CLEAR and n >= _ROWS_PER_CELL * occupied)):
                        break

        dispersion, product = abs(dispersion), 0.0
        for y in range(height):
            total = 0.0
            for x in range(width):
                total += table[y, x] * scores[1, x]
                sums[1, x] += table[y, x] * scores[0, y]
            sums[0, y], product = total, product + total * scores[0, y]
        for side in range(2):  # what this side explains of the other's normal scores
            if not ordered[1 - side]:
                continue
            between = spread = 0.0
            for b in range(width if side else height):
                between += sums[side, b] ** 2 / max(margins[side, b], 1e-300)
                spread += margins[side, b] * scores[side, b] ** 2
            dof = (sizes[side, -1] - 1) * dispersion
            if not ordered[side] or evidence(between, dof) > _CLEAR:
                best = max(best, _gaussian_bound(between / n, dof, n))
            if ordered[side] and spread > 0:
                best = max(best, _gaussian_bound(product**2 / spread / n, dispersion, n))
        out[ESTIMATE, j], out[FINEST_IS_BEST, j] = best, best - coarser
