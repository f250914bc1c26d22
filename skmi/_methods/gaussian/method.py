"""The Gaussian method's side of the greedy search. A continuous pick costs one more pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ..._input.dataset import Reading
from ..._kernels.compile import Array
from ..._kernels.moments import residual_squares
from ..._settings import FEW_VALUES
from ..._statistics.chi2 import Tests, chi2_pvalue
from ..._statistics.counted import count_tests
from ..._tables.counting import Strata, stratify
from ..._tables.storage import starts_of
from .. import Level, Step
from ..adaptive import AdaptiveMethod
from ..compact import compacted
from ..problem import Problem
from .formulas import Cells, gaussian_tests
from .sums import cell_moments, column_sums, cross_products, level_moments

_BATCH_VALUES = 2**22
_KEPT_VALUES = 2**25  # of the categorical candidates' moments; the rest are summed afresh
MOST_UNSTORED_VALUES = 2e9  # rows times categorical columns, in a search of a sparse table


def _batches(items: Array, costs: Array, budget: float) -> list[Array]:
    """Consecutive runs of `items` that each cost about `budget` at most."""
    if costs.sum() <= budget:
        return [items] if items.size else []
    return np.split(items, np.flatnonzero(np.diff((np.cumsum(costs) - costs) // budget)) + 1)


def _continuous_columns(problem: Problem, reading: Reading) -> Array:
    """Few-valued numbers are levels here, and the others have no place for gaps."""
    schema, counts = problem.schema, problem.bases.counts
    continuous = schema.ordered.copy()
    if reading.declared is None:
        n_values = np.maximum(schema.n_values, np.count_nonzero(counts[:, :-1], axis=1))
        continuous[:-1] &= n_values[:-1] > FEW_VALUES
    if (gaps := np.flatnonzero(continuous & (counts[:, -1] > 0))).size:
        names = ", ".join(repr([*reading.names, "y"][j]) for j in gaps[:10])
        more = f" and {len(gaps) - 10} more" if len(gaps) > 10 else ""
        which = f"column {names} has" if len(gaps) == 1 else f"columns {names}{more} have"
        raise ValueError(
            f"The Gaussian method cannot use missing numbers, and {which} some. Fill them in, or "
            "use method='adaptive'."
        )
    return continuous


def _grown(moments: Array | None, rows: Array) -> Array:
    """Lower triangles with further rows."""
    size = rows.shape[2]
    grown = np.zeros((len(rows), size, size))
    grown[:, size - rows.shape[1] :] = rows
    if moments is not None:
        grown[:, : moments.shape[1], : moments.shape[1]] = moments
    return grown


class GaussianMethod:
    def __init__(self, problem: Problem, reading: Reading, unbiased: bool) -> None:
        self.problem, self.schema, self.unbiased = problem, problem.schema, unbiased
        self._names, self._target = [*reading.names, "y"], problem.schema.n_features
        self._is_continuous = _continuous_columns(problem, reading)
        self.is_categorical = ~self._is_continuous[:-1]
        self.table, self._sizes = compacted(problem, None)
        self._has_classes = not self._is_continuous[-1]
        sums, n_rows = self.table.sum(column_sums, len(self._names))
        self._refuse_infinite(sums)
        self._centres = np.where(self._is_continuous, sums / n_rows, np.nan)
        self._variables = [] if self._has_classes else [self._target]
        self._n_taken = 0
        self._set_strata(stratify(self.table, []))
        self.marginal, self.decisive = self._tests([], np.ones(self._target, bool))
        self.mutual_info = self.marginal.score.copy()

    @cached_property
    def _referee(self) -> AdaptiveMethod | None:
        """The formulas take rows as independent and alike. Where they are not, this must agree."""
        return None if self.schema.sampling.counts_are_rows else AdaptiveMethod(self.problem)

    def _refuse_infinite(self, sums: Array) -> None:
        if (bad := np.flatnonzero(~np.isfinite(sums) & self._is_continuous)).size:
            raise ValueError(
                f"The Gaussian method cannot use infinity, and column {self._names[bad[0]]!r} "
                "holds it, or numbers too large to square. Use method='adaptive'."
            )

    def _set_strata(self, strata: Strata) -> None:
        """New cells, for which nothing has been summed yet."""
        self._strata = self._tree = strata
        self._stratum: Array = np.arange(len(strata))
        self._class: Array = np.zeros(len(strata), np.intp)
        sizes: Array = strata.counts - 1e-9
        if self._has_classes:
            self._tree = strata.split(self.table, self._target)
            self._stratum, self._class = np.divmod(np.asarray(self._tree.keys), self._tree.size)
            sizes = np.bincount(self._stratum)
        # Nothing can inform in a stratum of one row or one class, and soon most are such.
        self._varies = sizes[self._stratum] > 1
        self._moments: Array | None = None
        self._products: list[Array] = []  # x squared, then x times 1 and each variable
        self._by_level: dict[int, tuple[Array, Array]] = {}

    def _take(self, step: Step) -> None:
        column = step.feature
        if not self._is_continuous[column]:
            self._set_strata(self._strata.split(self.table, column))
            return
        given = [j for j in self._variables if j != self._target]
        if not step.dof:  # conditioning on a collinear column would make every cell singular
            moments = self.table.sum(cell_moments, self._centres, self._strata, [*given, column], 0)
            if not residual_squares(moments)[:, -1].any():
                return
        self._variables.append(column)

    def include(self, features: Sequence[int]) -> list[Step]:
        path: list[Step] = []
        for j in features:
            path += self.propose(path, np.arange(self._target) == j, 0, lambda _: 1.0, True)
        return path

    def propose(
        self, path: list[Step], candidates: Array, most: int, level: Level, insist: bool
    ) -> list[Step]:
        """The highest information among the significant, if any are."""
        n_values = self.schema.sampling.n_rows * np.count_nonzero(self.is_categorical)
        if n_values > max(MOST_UNSTORED_VALUES, self.table.n_stored):
            raise ValueError(
                f"The Gaussian search splits the rows by each categorical pick, and takes sparse "
                f"tables of up to {MOST_UNSTORED_VALUES:,.0f} rows times categorical columns. This "
                f"one has {n_values:,}. Use method='adaptive'."
            )
        tests, decisive = self._tests(path, candidates) if path else (self.marginal, self.decisive)
        needed = level(0 if insist else len(path))
        picked = [step.feature for step in path]
        passes = candidates & (decisive <= needed) & (tests.dof > 0)
        merit = np.where(passes | (self._referee is None), tests.score, -decisive)
        for j in np.lexsort((-tests.score, -merit, tests.dof == 0, ~passes, ~candidates)).tolist():
            if not (insist or passes[j]):
                break
            if insist or not (path and self._referee) or self._referee.confirms(picked, j, needed):
                return [Step(j, tests.score[j], tests.statistic[j], tests.dof[j], tests.pvalue[j])]
        return []

    def pruned(self, path: list[Step], n_fixed: int, level: float) -> list[Step]:
        """The search of the source text only goes forward."""
        return path

    def scored(self, path: list[Step]) -> list[Step]:
        return path

    def given(self, path: list[Step], candidates: Array) -> Tests:
        return self._tests(path, candidates)[0]

    def _tests(self, path: list[Step], candidates: Array) -> tuple[Tests, Array]:
        """The tests, and p-values that allow for how small cells inflate G."""
        for step in path[self._n_taken :]:
            self._take(step)
        self._n_taken, results = len(path), np.zeros((3, self._target))
        wanted = (
            candidates & ((self._sizes > 1) | self._is_continuous & (self.schema.n_values > 1))[:-1]
        )
        levels = wanted & self.is_categorical
        if not self._variables:
            counted = np.flatnonzero(levels & (self.schema.n_exact[:-1] == 0))
            results[:, counted], levels[counted] = self._counted(counted), False
        for columns, cells in chain(
            self._continuous(wanted & ~self.is_categorical), self._categorical(levels)
        ):
            results[:, columns] += (
                np.array(gaussian_tests(cells, len(columns), self.unbiased))
                * (levels | ~self.is_categorical)[columns]
            )
        statistic, dof, expected = results * wanted
        tests = Tests(statistic / (2 * self.schema.n), statistic, dof, chi2_pvalue(statistic, dof))
        decisive = chi2_pvalue(statistic * dof / np.maximum(expected, dof + 1e-300), dof)
        if self._referee:
            floor = self._referee.given([Step(step.feature) for step in path], candidates).pvalue
            tests.pvalue, decisive = np.maximum(tests.pvalue, floor), np.maximum(decisive, floor)
        return tests, decisive

    def _counted(self, columns: Array) -> Array:
        """With no numbers in play the test is the textbook's, and only live strata are counted."""
        if not (columns.size and self._varies.any()):
            return np.zeros((3, len(columns)))
        live = np.unique(self._stratum[self._varies])
        tree = self._tree
        n_classes = self._class.max() + 1
        keys = np.where(
            self._varies, (live.searchsorted(self._stratum) + 1) * n_classes + self._class, 0
        ).astype(np.int32)
        shape, width = (len(live) + 1, n_classes), int(self._sizes[columns].max())
        statistic, dof, excess = count_tests(
            self.table, columns, lambda block: keys[tree.of(block)], shape, width
        )
        return np.array([statistic, dof, dof + excess])

    def _y_places(self) -> list[int]:
        return [] if self._has_classes else [1]

    def _continuous(self, wanted: Array) -> Iterator[tuple[Array, Cells]]:
        if not wanted.any():
            return
        where, size = (self._centres, self._tree), len(self._variables) + 1
        known = 0 if self._moments is None else self._moments.shape[1]
        if known < size:
            rows = self.table.sum(cell_moments, *where, self._variables, known)
            self._moments = _grown(self._moments, rows)
        assert self._moments is not None
        if not self._products:  # cells too small now stay so, as variables are only added
            self._live = np.flatnonzero(self._moments[:, 0, 0] > size)
        live, moments = self._live, self._moments[self._live]
        if not live.size:
            return
        places = np.full(len(self._tree), -1)
        places[live] = np.arange(len(live))
        for factor, power in [(None, 2), (None, 1), *((j, 1) for j in self._variables)][
            len(self._products) :
        ]:
            self._products.append(self.table.sum(cross_products, *where, places, factor, power))
        self._refuse_infinite(self._products[0].sum(axis=0))

        costs = np.full(wanted.sum(), len(live) * (size + 1) ** 2)
        for columns in _batches(np.flatnonzero(wanted), costs, _BATCH_VALUES):
            full = np.zeros((len(columns), len(live), size + 1, size + 1))
            full[:, :, :size, :size] = moments
            for place, products in zip((size, *range(size)), self._products, strict=True):
                full[:, :, size, place] = products[:, columns].T
            test, cell = np.divmod(np.arange(len(columns) * len(live)), len(live))
            levels = self._stratum[live[cell]], np.zeros_like(test), self._class[live[cell]]
            flat = full.reshape(-1, size + 1, size + 1)
            yield columns, Cells(test, *levels, flat, [size], self._y_places())

    def _categorical(self, wanted: Array) -> Iterator[tuple[Array, Cells]]:
        n_cells, size = len(self._tree), len(self._variables) + 1
        if not (self._varies.any() and wanted.any()):
            return
        # The batches must not change while the cells stay, so they hold every such column.
        every = np.flatnonzero(self.is_categorical)
        n_rows = self.table.n_stored / len(self._sizes)
        costs = n_rows + 16 * np.minimum(self._sizes[every] * n_cells, max(n_rows, 2 * n_cells))
        for number, columns in enumerate(_batches(every, costs, _BATCH_VALUES / 4)):
            if not wanted[columns].any():
                continue
            offsets = starts_of(self._sizes[columns])
            keys, moments = self._by_level.pop(number, (np.empty(0), None))
            known = 0 if moments is None else moments.shape[1]
            if known < size:
                where = self._centres, self._tree, self._variables
                found = self.table.sum(level_moments, *where, known, columns, offsets, self._varies)
                keys, moments = found.keys, _grown(moments, found.sums)
            assert moments is not None
            if moments.size + sum(kept.size for _, kept in self._by_level.values()) < _KEPT_VALUES:
                self._by_level[number] = keys, moments
            occur = moments[:, 0, 0] > 1e-9
            level, cell = np.divmod(keys[occur], n_cells)
            test = np.searchsorted(offsets, level, "right") - 1
            levels = self._stratum[cell], level - offsets[test], self._class[cell]
            yield columns, Cells(test, *levels, moments[occur], [], self._y_places())
