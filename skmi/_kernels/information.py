"""Entropy, mutual information and G-tests, from counts."""

import numpy as np
from scipy.special import ndtri, xlogy

from .compile import Array, helper, kernel

# The normal density at each of evenly spaced quantiles. Its slopes are normal scores.
_DENSITY = np.exp(-(ndtri(np.linspace(0, 1, 2049)) ** 2) / 2) / np.sqrt(2 * np.pi)
_WHOLE_X_LOG_X = xlogy(np.arange(1024), np.arange(1024))
TREND, GAP, SQUARE, CUBE = range(4)


def entropy_of(counts: Array) -> float:
    """The entropy of a distribution given by counts, in nats."""
    shares = counts / counts.sum()
    return max(0.0, -float(xlogy(shares, shares).sum()))


@helper
def x_log_x(x: float) -> float:
    whole = np.uintp(min(x, 1023.0))
    return _WHOLE_X_LOG_X[whole] if whole == x else x * np.log(x)


@helper
def are_equal(a: Array, b: Array) -> bool:
    """Columns with no ties or gaps have the same counts, and can share what follows from them."""
    n_differences = 0
    for i in range(a.size):
        n_differences += a[i] != b[i]
    return n_differences == 0


@helper
def normal_scores(counts: Array, scores: Array) -> None:
    """The mean of a standard normal over each bin's share of the rows. Gaps, the last, get 0."""
    known = through = before = 0.0
    for b in range(counts.size - 1):
        known += counts[b]
    for b in range(counts.size):
        scores[b] = 0.0
        if b < counts.size - 1 and counts[b] > 1e-12 * known:
            through += counts[b]
            place = through / known * (_DENSITY.size - 1)
            low = np.uintp(min(place, _DENSITY.size - 2.0))
            density = _DENSITY[low] + (place - low) * (_DENSITY[low + np.uintp(1)] - _DENSITY[low])
            scores[b], before = (before - density) * known / counts[b], density


@kernel
def smooth_bases(counts: Array, ordered: Array, own: Array, out: Array) -> None:
    """For each ordered column, uncorrelated functions of its codes with mean 0 and variance 1.

    `out[j]` is (4, codes): TREND, GAP, SQUARE and CUBE. One that adds nothing is left at zero.
    `own` is (5, codes) of scratch space.
    """
    width = counts.shape[1]
    for j in range(len(counts)):
        if not ordered[j]:
            continue
        if j and ordered[j - 1] and are_equal(counts[j], counts[j - 1]):
            for f in range(4):
                for b in range(width):
                    out[j, f, b] = out[j - 1, f, b]
            continue
        weight, total = counts[j], 0.0
        normal_scores(weight, own[1 + TREND])
        for b in range(width):
            tame = min(max(own[1 + TREND, b], -2.0), 2.0)  # or a few rows in the tails would lead
            own[0, b], own[1 + GAP, b] = 1.0, b == width - 1
            own[1 + SQUARE, b], own[1 + CUBE, b] = tame * tame, tame * tame * tame
            total += weight[b]
        for f in range(1, 5):
            before = after = 0.0
            for b in range(width):
                before += weight[b] * own[f, b] ** 2
            for earlier in range(f if before else 0):
                product = 0.0
                for b in range(width):
                    product += weight[b] * own[f, b] * own[earlier, b]
                product /= total
                for b in range(width):
                    own[f, b] -= product * own[earlier, b]
            for b in range(width):
                after += weight[b] * own[f, b] ** 2
            scale = (total / after) ** 0.5 if after > 1e-9 * before else 0.0
            for b in range(width):
                own[f, b] *= scale
                out[j, f - 1, b] = own[f, b]


@kernel
def stratified_g(counts: Array, out: Array) -> None:
    """G-tests on `counts`: (columns, strata, classes, codes).

    `out` is (3, columns): G, its degrees of freedom over the codes and classes that occur in each
    stratum, and Williams' estimate of how far its mean exceeds them.
    """
    n_columns, n_strata, n_classes, width = counts.shape
    for j in range(n_columns):
        statistic = dof = excess = 0.0
        for s in range(n_strata):
            total = own = by_class = by_code = 0.0
            classes = codes = 0
            for k in range(n_classes):
                margin = 0.0
                for code in range(width):
                    margin += counts[j, s, k, code]
                if margin > 0:
                    total, own = total + margin, own - x_log_x(margin)
                    classes, by_class = classes + 1, by_class + 1 / margin
            if classes < 2:
                continue
            for code in range(width):
                margin = 0.0
                for k in range(n_classes):
                    margin += counts[j, s, k, code]
                    own += x_log_x(np.float64(counts[j, s, k, code]))
                if margin > 0:
                    own, codes, by_code = own - x_log_x(margin), codes + 1, by_code + 1 / margin
            if codes > 1:
                statistic += max(2 * (own + x_log_x(total)), 0.0)
                dof += (classes - 1) * (codes - 1)
                excess += (total * by_class - 1) * (total * by_code - 1) / (6 * total)
        out[0, j], out[1, j], out[2, j] = statistic, dof, excess
