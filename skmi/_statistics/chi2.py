"""From statistics to evidence and p-values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri, erfc

from .._kernels import forms
from .._kernels.compile import Array
from .._settings import REFINING_BAR, RICHER_MARGIN


@dataclass
class Tests:
    """One test per feature. `pvalue` allows for the several forms that it may be tested in."""

    score: Array
    statistic: Array
    dof: Array
    pvalue: Array

    @staticmethod
    def blank(size: int) -> "Tests":
        return Tests(np.zeros(size), np.zeros(size), np.zeros(size), np.ones(size))

    def put(self, at: Any, score: Any, statistic: Any, dof: Any, pvalue: Any) -> None:
        self.score[at], self.statistic[at] = score, statistic
        self.dof[at], self.pvalue[at] = dof, pvalue

    def take(self, at: Array) -> "Tests":
        return Tests(*(values[at] for values in vars(self).values()))


def chi2_pvalue(statistic: Any, dof: Any) -> Any:
    """With no degrees of freedom there is no evidence."""
    statistic, dof = np.maximum(statistic, 0), np.asarray(dof)
    pvalues = np.where(dof > 0, erfc(np.sqrt(statistic / 2)), 1.0)  # many times as fast
    other = (dof > 0) & (dof != 1)
    pvalues[other] = chdtrc(dof[other], statistic[other])
    return pvalues


def cost_of(share: Any) -> Any:
    """The evidence that a form gives up by having only this share of alpha."""
    return -2 * np.log(share)


def best_form(statistics: Array, dof: Any, costs: Any) -> tuple[Array, Array, Array]:
    """Along the first axis: the most evidence net of its cost, which form has it, and the simplest
    form that has nearly as much."""
    shape, tests = statistics.shape, np.empty((3, *statistics.shape))
    tests[0], tests[1], tests[2] = statistics, dof, costs
    best, which = np.empty(shape[1:]), np.empty((2, *shape[1:]), np.int8)
    forms.best_forms(
        tests.reshape(3, shape[0], -1),
        RICHER_MARGIN,
        REFINING_BAR / 2,
        best.reshape(-1),
        which.reshape(2, -1),
    )
    return best, which[0], which[1]


def evidence_of(statistic: Any, dof: Any) -> Array:
    return best_form(np.array([statistic], float), dof, 0.0)[0]


def evidence_needed(level: float) -> float:
    return float(evidence_of(chdtri(1, max(level, 1e-300)), 1))


def information_of(explained: Any, dof: Any, other_dof: Any) -> Any:
    """Gaussian information, if two blocks' squared canonical correlations sum to `explained`.

    It is exact if either block is one function, and otherwise a lower bound.
    """
    size = np.maximum(np.minimum(dof, other_dof), 1)
    return -size / 2 * np.log1p(-np.minimum(explained / size, 1 - 1e-9))


def wilks_g(explained: Any, rows_left: Any, dof: Any, other_dof: Any) -> Any:
    """Wilks' G with Bartlett's correction."""
    rows = np.maximum(rows_left - (dof + other_dof + 1) / 2, 0)
    return 2 * rows * information_of(explained, dof, other_dof)


def moment_matched(
    statistic: Any, dof: Any, trace: Any, trace_of_square: Any, floor: Any
) -> tuple[Any, Any]:
    """Satterthwaite's chi-square and its degrees of freedom, given the traces of the variance.

    The variance is taken as at least `floor` a degree of freedom, as few rows can understate it.
    """
    effective = np.minimum(dof, np.maximum(trace**2 / np.maximum(trace_of_square, 1e-300), 1))
    return statistic / np.maximum(np.maximum(trace, floor * dof), 1e-300) * effective, effective


def is_well_filled(dof: Any, excess: Any) -> Any:
    """Whether a table's G follows its chi-square: Williams' excess is small beside both its mean
    and its spread. A two-by-two table that expects five rows in each cell just passes."""
    return (excess <= np.minimum(0.076 * dof, 0.2 * np.sqrt(2 * dof))) & (dof > 0)


def williams_corrected(statistic: Any, dof: Any, excess: Any) -> Any:
    """G scaled down to have the mean of its chi-square."""
    return statistic * dof / np.maximum(dof + excess, 1e-300)
