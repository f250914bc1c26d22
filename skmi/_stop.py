"""When a column counts as significant, given how many were looked at."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ._kernels.compile import Array

_COARSE_SIGHT = 0.05  # of the target's entropy


@dataclass(frozen=True)
class StopRule:
    alpha: float
    correction: str | None
    threshold: float
    least: int  # columns to keep, significant or not
    most: int
    automatic: bool

    def level(self, n_picked: int | Array, n_tested: int) -> Array:
        """The p-value that the next pick must reach."""
        if self.correction == "fwe":  # Holm
            return self.alpha / np.maximum(n_tested - n_picked, 1)
        if self.correction == "fdr":  # Benjamini and Hochberg
            return self.alpha * np.minimum((n_picked + 1) / max(n_tested, 1), 1)
        return self.alpha + np.zeros_like(n_picked)

    def significant(self, pvalues: Array, n_tested: int) -> Array:
        """Which of these simultaneous tests pass."""
        order = np.argsort(pvalues, kind="stable")
        levels = self.level(np.arange(len(order)), n_tested)
        passes = (pvalues[order] <= levels) & (pvalues[order] < 1)
        if self.correction == "fdr":
            count = np.flatnonzero(passes).max(initial=-1) + 1
        else:
            count = np.append(passes, False).argmin()
        return np.isin(np.arange(len(order)), order[:count])


def rows_ran_out(n: float, dof: int, level: float, entropy: float) -> bool:
    """Whether even a sizeable gain, in the simplest form, would have failed the test."""
    return bool(chdtri(dof, level) / (2 * n) > _COARSE_SIGHT * entropy)
