"""The forms in which a column can inform: as a trend, as a curve, or level by level."""

import numpy as np

from .compile import Array, helper, kernel
from .vectors import LANES, add_lanes, add_squared_lanes


@helper
def evidence(statistic: float, dof: float) -> float:
    """A chi-square as the square of about the normal deviate that is as rare, with its sign."""
    if dof <= 0:
        return -1e30
    ratio = statistic / dof
    return dof * (ratio - 1 - np.log(ratio)) if ratio > 1 else -dof * (1 - ratio) ** 2 / 2


@kernel
def best_forms(tests: Array, margin: float, lead: float, best: Array, forms: Array) -> None:
    """`tests` holds statistics, degrees of freedom and costs, each as (forms, tests).

    Writes each test's greatest net evidence. `forms[0]` gets the form that has it, and `forms[1]`
    the first that no later one beats by the factor `margin` and then by `lead`.
    """
    for t in range(best.size):
        best[t] = enough = -np.inf
        forms[0, t] = forms[1, t] = 0
        for f in range(tests.shape[1]):
            found = evidence(tests[0, f, t], tests[1, f, t]) - tests[2, f, t]
            if found > best[t]:
                best[t], forms[0, t] = found, f
            if found > enough + (margin - 1) * max(enough, 0.0) + lead:
                enough, forms[1, t] = found, f


@kernel
def project_lanes(
    sums: Array, smooth: Array, counts: Array, owners: Array, scales: Array, own: Array, out: Array
) -> None:
    """From `sums` by (column, code, lane), the sum of squares that each form explains.

    Each lane's is scaled and added to `out[form, column, owners[lane]]`.
    `own` is (6, LANES) of float32 scratch space.
    """
    for j in range(len(sums)):
        n = 0.0
        for f in range(6):
            for lane in range(LANES):
                own[f, lane] = 0
        for code in range(sums.shape[1]):
            if counts[j, code] > 1e-20:
                n, at = n + counts[j, code], (j * sums.shape[1] + code) * LANES
                for f in range(4):
                    add_lanes(own, f * LANES, sums, at, smooth[j, f, code])
                add_lanes(own, 4 * LANES, sums, at, 1.0)
                add_squared_lanes(own, 5 * LANES, sums, at, 1 / counts[j, code])
        per_row = np.float32(1 / n)
        for lane in range(owners.size):
            trend = (own[0, lane] ** 2 + own[1, lane] ** 2) * per_row
            to = np.uintp(owners[lane])
            out[0, j, to] += scales[lane] * trend
            out[1, j, to] += scales[lane] * (
                trend + (own[2, lane] ** 2 + own[3, lane] ** 2) * per_row
            )
            out[2, j, to] += scales[lane] * (own[5, lane] - own[4, lane] ** 2 * per_row)


@kernel
def project_outputs(
    sums: Array, variances: Array, smooth: Array, counts: Array, out: Array
) -> None:
    """The same from sums by (column, output, code), and the variances of those sums.

    `out` is (3, 3, columns): for each form, the statistic and the traces of its variance and of
    the square of that. Only the diagonal of the variance is used.
    """
    n_columns, n_outputs, width = sums.shape
    for j in range(n_columns):
        n = statistic = trace = trace_of_square = 0.0
        for code in range(width):
            n += counts[j, code]
        for f in range(smooth.shape[1]):
            for k in range(n_outputs):
                product = variance = 0.0
                for code in range(width):
                    product += smooth[j, f, code] * sums[j, k, code]
                    variance += smooth[j, f, code] ** 2 * variances[j, k, code]
                statistic += product**2 / n
                trace, trace_of_square = trace + variance / n, trace_of_square + (variance / n) ** 2
            out[0, f // 2, j], out[1, f // 2, j] = statistic, trace
            out[2, f // 2, j] = trace_of_square
        statistic = trace = trace_of_square = 0.0
        for code in range(width):
            per_row = 1 / counts[j, code] if counts[j, code] > 1e-100 else 0.0
            for k in range(n_outputs):
                variance = variances[j, k, code] * max(per_row - 1 / n, 0.0)
                statistic += sums[j, k, code] ** 2 * per_row
                trace, trace_of_square = trace + variance, trace_of_square + variance**2
        out[0, 2, j], out[1, 2, j], out[2, 2, j] = statistic, trace, trace_of_square
