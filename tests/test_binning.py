"""The binning that sorts few values gives what a full sort would."""

import numpy as np
import pytest
import scipy.sparse

from skmi._kernels.binning import bin_limits
from skmi._tables.numbers import code_dense, code_sparse
from skmi._tables.threads import Threads

NO_WEIGHTS = np.empty(0)


def sorted_codes(column, weights):
    cuts, max_distinct = bin_limits(weights.sum())
    known = column == column
    distinct, runs = np.unique(column[known], return_inverse=True)
    if len(distinct) > max_distinct:
        mass = np.bincount(runs, weights[known])
        passed = np.searchsorted(cuts * mass.sum(), mass.cumsum() - mass / 2)
        runs = np.unique(passed, return_inverse=True)[1][runs]
    codes = np.full(len(column), runs.max(initial=-1) + 1)
    codes[known] = runs
    return codes


def awkward_floats(n, rng):
    z, sometimes = rng.normal(size=n), rng.random(n) < 0.02
    columns = [
        z,
        -np.exp(4 * z),
        1e9 + z,
        np.round(z, 1),
        np.round(40 * z),
        np.round(z) + 0.5 * sometimes,
        np.round(z) + 1e6 * sometimes * np.round(50 * z),
        np.where(rng.random(n) < 0.9, 0, z),
        np.where(rng.random(n) < 0.7, -0.0, 10.0 ** -rng.integers(300, size=n)),
        np.where(sometimes, np.inf * z, z),
        np.where(sometimes, z, np.nan),
        np.where(sometimes, np.nan, 1e307 * z),
        np.sort(z),
        np.sign(z) + 1e-13 * rng.random(n),
        np.full(n, np.nan),
        np.full(n, 0.3),
    ]
    return np.column_stack(columns)


def awkward_integers(n, rng):
    few, many = rng.integers(4, size=n), rng.integers(5000, size=n)
    wide = rng.integers(-(2**63), 2**63 - 1, size=n)
    return np.column_stack([few, many, few + 2**60, many - 2**60, wide, wide * (few == 0)])


@pytest.mark.parametrize("n", [2, 40, 700, 30_000])
@pytest.mark.parametrize("make", [awkward_floats, awkward_integers])
@pytest.mark.parametrize("layout", ["C", "F", "backwards", "sparse"])
@pytest.mark.parametrize("weighted", [False, True])
def test_bins_are_those_of_a_full_sort(n, make, layout, weighted, rng):
    X, weights = make(n, rng), rng.integers(1, 4 if weighted else 2, size=n).astype(float)
    given, positions = (weights if weighted else NO_WEIGHTS, Threads(2)), np.arange(X.shape[1])
    if layout == "sparse":
        _, codes, found = code_sparse(positions, scipy.sparse.csc_array(X), 0.0, *given)
    else:
        X = X[::-1] if layout == "backwards" else np.asarray(X, order=layout)
        _, codes, found = code_dense([(positions, X)], *given)
    expected = [sorted_codes(column, weights) for column in X.T]
    np.testing.assert_array_equal([codes.column(j) for j in positions], expected)
    np.testing.assert_array_equal(
        found.counts, np.hstack([np.bincount(c, weights) for c in expected])
    )
