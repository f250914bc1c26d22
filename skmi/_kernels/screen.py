"""Score statistics for every column, from histograms of residuals."""

import numpy as np

from .compile import Array, kernel

TREND, CURVE, LEVELS = range(3)
# A direction with less variance than this counts as a fraction of a degree of freedom.
# Up to 0.19, the mean statistic of even a nearly empty cell stays below what it is counted as.
FULL_INFORMATION = 0.15
SCORE_CLIP = 2.5
_NOTHING = 1e-9


@kernel
def _add_views(
    white: Array, information: Array, views: Array, statistic: Array, dof: Array
) -> None:
    """Add one whitened direction, given per output, to the statistic of each view."""
    for v in range(len(views)):
        for r in range(views.shape[1]):
            projection = 0.0
            for k in range(white.size):
                projection += views[v, r, k] * white[k]
            statistic[v] += projection**2
    for k in range(white.size):
        dof[k] += information[k]


@kernel
def screen(
    sums: Array,
    starts: Array,
    scores: Array,
    score_starts: Array,
    ordered: Array,
    curves: bool,
    views: Array,
    statistic: Array,
    dof: Array,
) -> None:
    """Test each column as a trend, a curve and free levels, separately within each stratum.

    `sums[starts[j]:starts[j + 1]]` is column j's (groups, strata, 2 * outputs) histogram, and
    `scores` has each group's normal score, NaN for the gaps. `views` is (views, rank, outputs).
    Adds to `statistic`, (columns, 3, views), and to `dof`, (columns, 3, outputs).
    """
    n_outputs, size = views.shape[2], 5 if curves else 2
    gram, gradient, basis = np.empty((5, 5)), np.empty(5), np.ones(5)
    white, information = np.zeros((5, n_outputs)), np.zeros((5, n_outputs))
    mean = np.empty(n_outputs)
    for j in range(starts.size - 1):
        table, score = sums[starts[j] : starts[j + 1]], scores[score_starts[j] :]
        used = size if ordered[j] else 1
        for s in range(sums.shape[1]):
            for k in range(n_outputs):
                for a in range(used):
                    gradient[a] = 0.0
                    for b in range(a + 1):
                        gram[a, b] = 0.0
                for g in range(len(table)):
                    gap = score[g] != score[g]
                    basis[1] = 0.0 if gap else score[g]
                    clipped = min(max(basis[1], -SCORE_CLIP), SCORE_CLIP)
                    basis[2], basis[3], basis[4] = clipped**2, clipped**3, gap
                    for a in range(used):
                        gradient[a] += basis[a] * table[g, s, 2 * k]
                        for b in range(a + 1):
                            gram[a, b] += basis[a] * basis[b] * table[g, s, 2 * k + 1]
                mean[k] = gradient[0] / gram[0, 0] if gram[0, 0] > _NOTHING else 0.0
                for a in range(used):  # Cholesky, skipping what earlier directions span
                    pivot = gram[a, a]
                    for b in range(a):
                        for c in range(b):
                            gram[a, b] -= gram[a, c] * gram[b, c]
                        gram[a, b] *= gram[b, b]
                        pivot -= gram[a, b] ** 2
                        gradient[a] -= gram[a, b] * white[b, k]
                    spanned = pivot <= _NOTHING * (1 + gram[a, a])
                    gram[a, a] = 0.0 if spanned else 1 / np.sqrt(pivot)
                    white[a, k] = gradient[a] * gram[a, a]
                    information[a, k] = 0.0 if spanned else min(1.0, pivot / FULL_INFORMATION)
            for a in range(1, used):
                kind = TREND if a == 1 else CURVE
                _add_views(white[a], information[a], views, statistic[j, kind], dof[j, kind])
            for k in range(n_outputs):
                dof[j, LEVELS, k] -= information[0, k]
            for g in range(len(table)):
                for k in range(n_outputs):
                    variance = table[g, s, 2 * k + 1]
                    centred = table[g, s, 2 * k] - mean[k] * variance
                    filled = variance > _NOTHING
                    white[0, k] = centred / np.sqrt(variance) if filled else 0.0
                    information[0, k] = min(1.0, variance / FULL_INFORMATION) if filled else 0.0
                _add_views(white[0], information[0], views, statistic[j, LEVELS], dof[j, LEVELS])
        for v in range(len(views)):
            statistic[j, CURVE, v] += statistic[j, TREND, v]
        for k in range(n_outputs):
            dof[j, CURVE, k] += dof[j, TREND, k]
