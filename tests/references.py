"""Slow, plain versions of the formulas, which share no code with skmi."""

import numpy as np
import pandas as pd
from scipy.stats import chi2, chi2_contingency


def _cells(frame, columns):
    return [cell for _, cell in frame.groupby(list(columns), observed=True)] if columns else [frame]


def conditional_g_test(frame, x, y, given):
    """The textbook G, df and p-value: scipy's test in each stratum, added up."""
    tables = [pd.crosstab(cell[x], cell[y]) for cell in _cells(frame, given)]
    tests = [chi2_contingency(t, correction=False, lambda_="log-likelihood") for t in tables]
    statistic, dof = sum(t.statistic for t in tests), sum(t.dof for t in tests)
    return statistic, dof, chi2.sf(statistic, dof)


def gaussian_entropy(frame, columns, ddof=0):
    numbers = [c for c in columns if frame[c].dtype == float]
    total = 0.0
    for cell in _cells(frame, [c for c in columns if c not in numbers]):
        share = len(cell) / len(frame)
        total -= share * np.log(share)
        if numbers:
            covariance = np.atleast_2d(np.cov(cell[numbers].to_numpy().T, ddof=ddof))
            total += share * np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2
    return total


def gaussian_information(frame, x, y, given, ddof=0):
    xz, yz, xyz, z = (gaussian_entropy(frame, [*c, *given], ddof) for c in (x, y, x + y, []))
    return xz + yz - xyz - z
