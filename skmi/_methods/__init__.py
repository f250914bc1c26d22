"""Ways to tell what each feature adds to those selected, and what they have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from .._kernels.compile import Array
from .._statistics.chi2 import Tests, chi2_pvalue

Level = Callable[[int], float]  # the p-value that the next pick must reach, after so many


@dataclass(frozen=True)
class Step:
    """A pick. Until the method has `scored` it, it may hold no more than its feature."""

    feature: int
    score: float = 0.0
    statistic: float = 0.0
    dof: float = 0.0
    pvalue: float | None = None
    partner: int = -1  # the feature that it interacts with
    is_half: bool = False  # of a pair that came in as one, and shares its test and its score
    is_modelled: bool = True  # or else its test saw what the model has no term for
    context: tuple[int, ...] = ()  # if so, the features that it was seen together with

    def tested(self, statistic: float, dof: float, pvalue: float | None = None) -> "Step":
        pvalue = float(chi2_pvalue(statistic, dof)) if pvalue is None else pvalue
        return replace(self, statistic=statistic, dof=dof, pvalue=pvalue)


class Method(Protocol):
    """A `path` is the picks so far, and `candidates` a mask of the features that may follow."""

    marginal: Tests
    mutual_info: Array
    is_categorical: Array  # per column
    decisive: Array  # the marginal p-values, made safe for small cells where they are not

    def include(self, features: Sequence[int]) -> list[Step]:
        """The path of these features, whatever they are worth."""

    def propose(
        self, path: list[Step], candidates: Array, most: int, level: Level, insist: bool
    ) -> list[Step]:
        """The next picks, up to `most` in all. Unless it must `insist`, only significant ones."""

    def pruned(self, path: list[Step], n_fixed: int, level: float) -> list[Step]:
        """The path without the picks, after the first `n_fixed`, that later ones made needless."""

    def scored(self, path: list[Step]) -> list[Step]: ...

    def given(self, path: list[Step], candidates: Array) -> Tests:
        """What each candidate would add to the whole path."""
