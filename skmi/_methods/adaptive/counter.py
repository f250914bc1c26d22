"""The tests of a column that need only counts, and no model."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..._kernels.compile import Array
from ..._settings import COMMON_SHARE, COUNT_SHARE, FILLED_STRATUM, RARE_LEVEL, WIDTH
from ..._statistics.chi2 import chi2_pvalue, is_well_filled, williams_corrected
from ..._statistics.counted import (
    class_cells,
    common_deviation,
    common_g,
    count_tests,
    stratified_g,
)
from ..._statistics.sandwich import Verdict
from ..._tables.counting import Strata, stratify
from ..problem import Problem

_WORTH_FITTING = 3.0  # a common association that no cell shows so much is never significant
_SMALLEST_STRATUM = 8.0  # rows; in smaller ones G is far from its chi-square
_MOST_EXCESS = 0.3  # of the df; Williams' estimate overshoots where cells are nearly empty


def _best_count_test(counts: Array) -> Array:
    """Of an association that may differ by stratum, or of one that is common to them all."""
    g, dof, excess = stratified_g(counts)
    g = williams_corrected(g, dof, np.minimum(excess, _MOST_EXCESS * dof))
    best = np.array([g, dof, chi2_pvalue(g, dof) / (1 - COMMON_SHARE)])
    if (at := np.flatnonzero(common_deviation(counts) > _WORTH_FITTING)).size:
        common = common_g(counts[at])
        common = np.vstack([common, chi2_pvalue(*common) / COMMON_SHARE])
        best[:, at] = np.where(common[2] < best[2, at], common, best[:, at])
    return best


class Counter:
    """Stratified G-tests, while the target and the columns are discrete and the strata recur."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._known: dict[tuple[int, ...], Strata | None] = {(): stratify(problem.table, [])}
        schema, classes = problem.schema, problem.target.classes
        self._n_classes = (
            0 if classes is None or not schema.sampling.counts_are_rows else len(classes)
        )
        self.is_countable = schema.discrete & ~schema.has_many_levels & (self._n_classes > 0)

    def _strata(self, columns: tuple[int, ...]) -> Strata | None:
        if columns in self._known:
            return self._known[columns]
        most = min(self._problem.schema.n / RARE_LEVEL, 2**21 / WIDTH / self._n_classes)
        strata = self._known[()]
        for size, column in enumerate(columns, 1):
            if strata is None:
                break
            if columns[:size] not in self._known:
                strata = strata.split(self._problem.table, column)
                self._known[columns[:size]] = strata if len(strata) <= most else None
            strata = self._known[columns[:size]]
        return strata

    def suffices(self, given: Sequence[int], columns: Array) -> Array:
        """With well filled strata and no order to use, a model adds only its faults."""
        schema = self._problem.schema
        strata = self.is_countable[given].all() and self._strata(tuple(given))
        is_filled = bool(strata and len(strata) * FILLED_STRATUM <= schema.n)
        has_order = schema.ordered[columns] & (schema.n_values[columns] > 2)
        return self.is_countable[columns] & ~has_order & is_filled

    def tests(
        self, given: Sequence[int], columns: Array, test: Callable[[Array], Array], least: float = 0
    ) -> Array | None:
        """None if the columns cannot be counted. Strata under `least` rows are left out."""
        strata = self.is_countable[[*given, *columns]].all() and self._strata(tuple(given))
        if not strata:
            return None
        problem, is_kept = self._problem, strata.counts >= least
        places = np.where(is_kept, is_kept.cumsum(), 0)
        size = int(is_kept.sum()) + 1
        cells = partial(class_cells, strata, places, problem.target.columns[0], self._n_classes)
        width = int(np.flatnonzero(problem.bases.counts[columns].any(axis=0))[-1]) + 1
        shape = size, self._n_classes
        return count_tests(
            problem.table, columns, cells, shape, width, lambda own: test(own[:, 1:])
        )

    def filled_test(self, given: Sequence[int], column: int) -> Verdict | None:
        """The textbook test and the information less its bias, if the table is well filled."""
        found = self.tests(given, np.array([column]), stratified_g)
        if found is None or not is_well_filled(*found[1:, 0]):
            return None
        g, dof, _ = found[:, 0].tolist()
        return Verdict.of(g, dof, max(g - dof, 0) / (2 * self._problem.schema.n))

    def pvalues(self, given: Sequence[int], columns: Array) -> tuple[Array, ...] | None:
        """Corrected G, its df, and p-values that allow for the test's share of alpha."""
        if (found := self.tests(given, columns, _best_count_test, _SMALLEST_STRATUM)) is None:
            return None
        g, dof, pvalues = found
        return g, dof, pvalues / np.where(self.suffices(given, columns), 1, COUNT_SHARE)
