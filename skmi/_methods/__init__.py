"""Ways to estimate what each column adds to those selected, and what they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import chdtrc

from .._kernels.compile import Array


def chi2_pvalue(statistic: Any, dof: Any) -> Any:
    """With no degrees of freedom there is no evidence."""
    return np.where(dof > 0, chdtrc(np.maximum(dof, 1e-3), np.maximum(statistic, 0)), 1.0)


@dataclass
class Tests:
    """One test per column. `pvalue` allows for the several forms a column may be tested in."""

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


@dataclass
class Step:
    """A column that could be added next."""

    column: int
    score: float
    statistic: float
    dof: float
    significant: bool
    partner: int = -1  # the column that it interacts with
    promised: float = 0.0  # what it and its partner give together, if that is still to be picked
    plan: Any = None  # what the method needs to take the step

    @property
    def pvalue(self) -> float:
        return float(chi2_pvalue(self.statistic, self.dof))


class Method(Protocol):
    """`level` is the p-value that a column must reach, already corrected for their number."""

    mutual_info: Array
    marginal: Tests
    decisive: Array  # the marginal p-values, made safe for small cells where they are not
    path: list[Step]

    def propose(self, candidates: Array, level: float, room: int, insist: bool) -> Step | None:
        """The best significant candidate; failing that, if `insist`, the best one."""

    def take(self, step: Step) -> None: ...

    def include(self, columns: Sequence[int]) -> None:
        """Condition on these columns, whatever they are worth."""

    def redundant(self, columns: Sequence[int], level: float) -> list[int]:
        """Those of the selected `columns` that the others have made needless."""

    def restart(self) -> None:
        """Forget the selection."""

    def given_selection(self, candidates: Array) -> Tests: ...
