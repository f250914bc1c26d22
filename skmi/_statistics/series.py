"""The filter that leaves of a series only what its own past does not tell."""

import numpy as np

from .._kernels.compile import Array
from .._settings import LONGEST_LAG
from .._tables.table import Block, Table
from .design import Residuals


def _autocovariances(block: Block, residuals: Residuals) -> Array:
    values, out = residuals.of(block).astype(float), np.zeros(LONGEST_LAG + 1)
    for lag in range(min(len(out), block.n_rows)):
        products = np.einsum("ki,ki->i", values[:, lag:], values[:, : block.n_rows - lag])
        out[lag] = products[block.age[lag:] >= lag].sum()  # type: ignore[index]
    return out


def _without_drift(whitener: Array) -> Array:
    """Less the recent mean, so that no slow drift gets through. A small one hides from an
    autoregression, and yet any random walk seems to explain it."""
    full = np.zeros((LONGEST_LAG + 1, LONGEST_LAG + 1))
    full[:, : len(whitener)] = whitener[np.minimum(np.arange(len(full)), len(whitener) - 1)]
    for age in range(1, len(full)):
        full[age, 1 : age + 1] -= full[age].sum() / age
    full[0] /= 10  # the first row has no past to take off
    return full


def fit_whitener(table: Table, residuals: Residuals) -> Array:
    """An autoregression by Levinson's recursion, of the order that BIC prefers.

    Row a holds the filter for a row that has only a rows before it, so that all vary alike.
    """
    design = residuals.design.copy()
    design.whitener = None
    covariances = table.sum(_autocovariances, Residuals(design, residuals.coefficients))
    correlations = covariances / max(covariances[0], 1e-300)
    n = table.schema.sampling.n_rows
    filters = np.zeros((LONGEST_LAG + 1, LONGEST_LAG + 1))
    variances = np.ones(LONGEST_LAG + 1)
    filters[:, 0] = 1
    for order in range(1, LONGEST_LAG + 1):
        before = filters[order - 1, : order + 1]
        partial = np.clip(before @ correlations[order::-1] / variances[order - 1], -0.9999, 0.9999)
        filters[order, : order + 1] = before - partial * before[::-1]
        variances[order] = variances[order - 1] * (1 - partial**2)
    size = 1 + np.argmin(n * np.log(variances) + np.log(n) * np.arange(len(variances)))
    scales = np.sqrt(variances[size - 1] / variances[:size, None])
    whitener = filters[:size, :size] * scales
    is_long = not table.schema.sampling.units_are_groups
    return (_without_drift(whitener) if is_long else whitener).astype(np.float32)
