"""Entropy, mutual information and G-tests, from counts."""

from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from .compile import Array, kernel

_EMPTY = 1e-9  # sums that came from a subtraction may miss zero by rounding
_GRID_STEP = 0.05


def entropy_of(counts: Array) -> float:
    """The entropy of a distribution given by counts, in nats."""
    shares = counts / counts.sum()
    return max(0.0, -float(xlogy(shares, shares).sum()))


def _poisson_deviances() -> Array:
    """E[2 X ln(X / m)] for X ~ Poisson(m), on a grid of m."""
    means, x = np.arange(1, 401)[:, None] * _GRID_STEP, np.arange(1, 80)
    chances = np.exp(x * np.log(means) - means - gammaln(x + 1))
    return np.append(0.0, (2 * chances * x * np.log(x / means)).sum(axis=1))


_POISSON_DEVIANCES = _poisson_deviances()


@kernel
def _chance_share(mean: float) -> float:
    """What a cell with this expected count adds to G by chance: 1 when it is well filled."""
    position = mean / _GRID_STEP
    if position >= _POISSON_DEVIANCES.size - 1:
        return 1 + 1 / (6 * mean)
    if position < 1:
        return 2 * mean * (0.693 * mean - np.log(mean))
    low = int(position)
    step = _POISSON_DEVIANCES[low + 1] - _POISSON_DEVIANCES[low]
    return _POISSON_DEVIANCES[low] + (position - low) * step


@kernel
def g_tests(counts: Array, starts: Array, stops: Array) -> Array:
    """Conditional G-tests on each `counts[starts[j]:stops[j]]`: (levels, strata, classes).

    Returns four rows: G, its degrees of freedom over the levels and classes that occur in each
    stratum, the G that chance alone gives, and Williams' estimate of how far that exceeds the df.
    """
    _, n_strata, n_classes = counts.shape
    out = np.zeros((4, starts.size))
    by_class = np.empty(n_classes)
    for j in range(starts.size):
        for s in range(n_strata):
            total, classes, class_spread, chance = 0.0, 0, 0.0, 0.0
            for k in range(n_classes):
                count = 0.0
                for level in range(starts[j], stops[j]):
                    count += counts[level, s, k]
                by_class[k] = count
                if count > _EMPTY:
                    total, classes = total + count, classes + 1
                    class_spread += 1 / count
                    chance -= _chance_share(count)
            statistic, levels, level_spread = 0.0, 0, 0.0
            for level in range(starts[j], stops[j]):
                count = 0.0
                for k in range(n_classes):
                    count += counts[level, s, k]
                if count <= _EMPTY:
                    continue
                levels, level_spread = levels + 1, level_spread + 1 / count
                chance -= _chance_share(count)
                for k in range(n_classes):
                    if by_class[k] > _EMPTY:
                        expected, seen = count * by_class[k] / total, counts[level, s, k]
                        chance += _chance_share(expected)
                        if seen > _EMPTY:
                            statistic += 2 * seen * np.log(seen / expected)
            if levels > 1 and classes > 1:
                out[0, j] += max(statistic, 0.0)
                out[1, j] += (levels - 1) * (classes - 1)
                out[2, j] += chance + _chance_share(total)
                out[3, j] += (total * level_spread - 1) * (total * class_spread - 1) / (6 * total)
    return out


def is_well_filled(dof: Any, excess: Any) -> Array:
    """Whether G follows its chi-square: the excess is small beside both its mean and its spread.

    A two-by-two table that expects five rows in each cell just passes.
    """
    return excess <= np.minimum(0.076 * dof, 0.2 * np.sqrt(2 * dof))


def williams_corrected(statistic: Array, dof: Array, excess: Array) -> Array:
    """G scaled down to have the mean of its chi-square."""
    return statistic * dof / np.maximum(dof + excess, 1e-300)
