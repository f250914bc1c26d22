"""Entropy, G and degrees of freedom from the moments of cells, for every mix of column types."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, xlogy

from ..._kernels.compile import Array
from ..._kernels.moments import residual_squares
from ..._tables.counting import number_keys, sum_by

_PERFECT_FIT = 1e-12  # the least share of variance left, so that an exact copy scores finitely


@dataclass
class Cells:
    """The cells that occur, for one or more tests of x against y given z.

    `moments` is (cells, m, m): lower triangles of the sums of products of 1 and the continuous
    variables. `x` and `y` are their places there; the rest belong to z.
    """

    test: Array
    stratum: Array  # of the categorical part of z
    x_level: Array
    y_level: Array
    moments: Array
    x: list[int]
    y: list[int]


def _log_determinants(squares: Array, unbiased: bool) -> Array:
    """Of each cell's covariance, from `residual_squares`. Determined variables add nothing."""
    divisors = np.maximum(squares[:, :1] - unbiased, 1e-9)
    return np.log(np.where(squares[:, 1:] > 0, squares[:, 1:] / divisors, 1)).sum(axis=1)


def gaussian_entropy(moments: Array, unbiased: bool) -> float:
    """H(D) + the sum over cells of p(cell) ln det(2 pi e covariance) / 2."""
    squares = residual_squares(moments)
    shares = squares[:, 0] / squares[:, 0].sum()
    constants = np.log(2 * np.pi * np.e) * (squares[:, 1:] > 0).sum(axis=1)
    spread = shares @ (constants + _log_determinants(squares, unbiased)) / 2
    return float(spread - xlogy(shares, shares).sum())


def _pooled(moments: Array, groups: Array, without: list[int]) -> tuple[Array, Array]:
    """Moments added up by group, less some variables; and one cell of each group."""
    distinct, positions = number_keys(groups)
    member = np.empty(len(distinct), np.intp)
    member[positions] = np.arange(len(positions))
    if len(distinct) < len(groups):
        moments = sum_by(positions, len(distinct), moments)
    else:
        member = np.arange(len(groups))
    if without:
        kept = [place for place in range(moments.shape[1]) if place not in without]
        moments = moments.take(kept, 1).take(kept, 2)
    return moments, member


def gaussian_tests(cells: Cells, n_tests: int, unbiased: bool) -> tuple[Array, Array, Array]:
    """For each test: G, its degrees of freedom, and the mean of G under independence.

    G / 2N = H(x, z) + H(y, z) - H(x, y, z) - H(z), and the parameters of the same four models
    add up to the degrees of freedom in the same way.
    """
    _, strata = number_keys(cells.test * (cells.stratum.max() + 1) + cells.stratum)
    x_width, y_width = cells.x_level.max() + 1, cells.y_level.max() + 1
    by_x, by_y = strata * x_width + cells.x_level, strata * y_width + cells.y_level
    squares = residual_squares(cells.moments)
    counts, size = squares[:, 0], squares.shape[1]
    sound = (squares > 0).all(axis=1)
    if cells.x and cells.y and not sound.all():  # x that is exactly y is singular, yet informs
        each = np.arange(len(counts))
        parts = (residual_squares(_pooled(cells.moments, each, p)[0]) for p in (cells.x, cells.y))
        exact = np.all([(part > 0).all(axis=1) for part in parts], axis=0)
        # In a small cell among sound ones, a few repeated rows are the likelier cause.
        alone = np.bincount(cells.test, sound, n_tests)[cells.test] == 0
        sound |= exact & (alone | (counts > 10 * size))
        means = cells.moments[:, :, 0] / np.maximum(counts[:, None], 1e-300)
        spreads = cells.moments.diagonal(0, 1, 2) - means * cells.moments[:, :, 0]
        squares = np.maximum(squares, _PERFECT_FIT * spreads)
    if size > 1:
        sound &= counts > size - 1 + 1e-9

    totals = np.zeros((3, n_tests))

    def add(sign: int, test: Array, squares: Array) -> None:
        n, dimension = squares[:, 0], squares.shape[1] - 1
        # The n - 1 divisor takes away, on average, what the means' parameters add.
        parameters = dimension * (dimension + (1 if unbiased else 3)) / 2
        halves = np.maximum(n[:, None] - np.arange(1, dimension + 1), 0.1) / 2
        bias = digamma(halves).sum(axis=1) - dimension * np.log(np.maximum(n - unbiased, 0.1) / 2)
        values = n * _log_determinants(squares, unbiased), np.full(len(n), -parameters), n * bias
        totals[:] += [sign * np.bincount(test, value, n_tests) for value in values]

    if size > 1 and sound.any():
        at = slice(None) if sound.all() else sound
        moments, test = cells.moments[at], cells.test[at]
        add(-1, test, squares[at])
        for sign, groups, without in (
            (1, by_x, cells.y),
            (1, by_y, cells.x),
            (-1, strata, cells.x + cells.y),
        ):
            pooled, member = _pooled(moments, groups[at], without)
            add(sign, test[member], residual_squares(pooled))
        np.maximum(totals[1], 0, out=totals[1])
    if x_width > 1 and y_width > 1:
        counted = np.isin(by_x, by_x[sound]) & np.isin(by_y, by_y[sound]) & (counts > 0)
        parts = (values[counted] for values in (cells.test, strata, by_x, by_y, counts))
        totals += _count_tests(*parts, n_tests=n_tests)
    statistic, dof, expected = totals
    return np.maximum(statistic, 0) * (dof > 0), dof, expected


def _count_tests(*columns: Array, n_tests: int) -> Array:
    """The categorical part, with Williams' estimate of the mean."""
    test, strata, by_x, by_y, counts = columns
    distinct, stratum = number_keys(strata)
    n, owner = np.bincount(stratum, counts), np.zeros(len(distinct), np.intp)
    owner[stratum] = test
    margins, levels, spreads = [], [], []
    for groups in by_x, by_y:
        positions = number_keys(groups)[1]
        margins.append(np.bincount(positions, counts)[positions])
        levels.append(np.round(np.bincount(stratum, counts / margins[-1])) - 1)
        spreads.append(n * np.bincount(stratum, counts / margins[-1] ** 2) - 1)
    terms = 2 * counts * np.log(counts * n[stratum] / (margins[0] * margins[1]))
    dof = np.bincount(owner, levels[0] * levels[1], n_tests)
    excess = np.bincount(owner, spreads[0] * spreads[1] / (6 * n), n_tests)
    return np.array([np.bincount(test, terms, n_tests), dof, dof + excess])
