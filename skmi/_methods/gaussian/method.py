"""The Gaussian method's side of the greedy search. A continuous pick costs one more pass."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.moments import residual_squares
from ..._tables.storage import starts_of
from ..._tables.table import Table, batches
from .. import Step, Tests, chi2_pvalue
from .formulas import Cells, gaussian_tests
from .sums import CellTree, branches, cell_moments, column_sums, cross_products, level_moments

_BATCH_VALUES = 2**22
_KEPT_VALUES = 2**25  # of the categorical candidates' moments; the rest are summed afresh


def _grown(moments: Array | None, rows: Array) -> Array:
    """Lower triangles with further rows."""
    size = rows.shape[2]
    grown = np.zeros((len(rows), size, size))
    grown[:, size - rows.shape[1] :] = rows
    if moments is not None:
        grown[:, : moments.shape[1], : moments.shape[1]] = moments
    return grown


class GaussianMethod:
    def __init__(self, table: Table, names: Sequence[Any], unbiased: bool) -> None:
        self.table, self.schema, self.unbiased = table, table.schema, unbiased
        self._names = [*names, "y"]
        sums, n_rows = table.sum(column_sums, len(self._names))
        self._refuse_infinite(sums)
        self._centres = np.where(self.schema.ordered, sums / n_rows, np.nan)
        self.restart()
        self.marginal, self.decisive = self._tests(np.arange(self.schema.target))
        self.mutual_info = self.marginal.score.copy()

    def _refuse_infinite(self, sums: Array) -> None:
        if (bad := np.flatnonzero(~np.isfinite(sums) & self.schema.ordered)).size:
            raise ValueError(
                f"The Gaussian method cannot use infinity, and column {self._names[bad[0]]!r} "
                "holds it, or numbers too large to square. Use method='adaptive'."
            )

    def restart(self) -> None:
        self.path: list[Step] = []
        self._variables = [] if self.schema.n_classes else [self.schema.target]
        self._set_strata(CellTree(), np.array([np.inf]))

    def _extended(self, tree: CellTree, column: int) -> tuple[CellTree, Array]:
        """The cells split by one more column, and the rows in each."""
        size = int(self.schema.sizes[column])
        found = self.table.sum(branches, tree, column, size)
        grown = CellTree((*tree.columns, column), (*tree.sizes, size), (*tree.keys, found.keys))
        return grown, found.sums

    def _set_strata(self, strata: CellTree, n_rows: Array) -> None:
        """New cells, for which nothing has been summed yet."""
        self._strata, n_classes = strata, self.schema.n_classes
        self._tree = self._extended(strata, self.schema.target)[0] if n_classes else strata
        keys = self._tree.keys[-1] if n_classes else np.arange(len(strata))
        self._stratum, self._class = np.divmod(keys, max(n_classes, 1))
        # Nothing can inform in a stratum of one row or one class, and soon most are such.
        self._varies = (np.bincount(self._stratum) if n_classes else n_rows)[self._stratum] > 1
        self._moments: Array | None = None
        self._products: list[Array] = []  # x squared, then x times 1 and each variable
        self._by_level: dict[int, tuple[Array, Array]] = {}

    def propose(self, candidates: Array, level: float, room: int, insist: bool) -> Step | None:
        tests, decisive = self._tests(candidates) if self.path else (self.marginal, self.decisive)
        passing = candidates[(decisive[candidates] <= level) & (tests.dof[candidates] > 0)]
        if not (passing.size or insist):
            return None
        among = candidates if insist else passing
        j = int(among[np.lexsort((tests.dof[among] == 0, -tests.score[among]))[0]])
        return Step(j, tests.score[j], tests.statistic[j], tests.dof[j], j in passing)

    def take(self, step: Step) -> None:
        self.path.append(step)
        column = step.column
        if not self.schema.ordered[column]:
            self._set_strata(*self._extended(self._strata, column))
            return
        given = [j for j in self._variables if j != self.schema.target]
        if not step.dof:  # conditioning on a collinear column would make every cell singular
            moments = self.table.sum(cell_moments, self._centres, self._strata, [*given, column], 0)
            if not residual_squares(moments)[:, -1].any():
                return
        self._variables.append(column)

    def include(self, columns: Sequence[int]) -> None:
        for column in columns:
            step = self.propose(np.array([column]), 1.0, 1, True)
            assert step is not None
            self.take(step)

    def redundant(self, columns: Sequence[int], level: float) -> list[int]:
        """The search of the source text only goes forward."""
        return []

    def given_selection(self, candidates: Array) -> Tests:
        return self._tests(candidates)[0]

    def _tests(self, candidates: Array) -> tuple[Tests, Array]:
        """The tests, and p-values that allow for how small cells inflate G."""
        schema = self.schema
        results = np.zeros((3, schema.target))
        wanted = np.isin(np.arange(schema.target), candidates) & (schema.sizes[:-1] > 1)
        ordered = schema.ordered[:-1]
        continuous, categorical = (
            self._continuous(wanted & ordered),
            self._categorical(wanted & ~ordered),
        )
        for columns, cells in chain(continuous, categorical):
            results[:, columns] = gaussian_tests(cells, len(columns), self.unbiased)
        statistic, dof, expected = results * wanted
        tests = Tests(statistic / (2 * schema.n), statistic, dof, chi2_pvalue(statistic, dof))
        return tests, chi2_pvalue(statistic * dof / np.maximum(expected, dof + 1e-300), dof)

    def _y_places(self) -> list[int]:
        return [] if self.schema.n_classes else [1]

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
        for columns in batches(np.flatnonzero(wanted), costs, _BATCH_VALUES):
            full = np.zeros((len(columns), len(live), size + 1, size + 1))
            full[:, :, :size, :size] = moments
            for place, products in zip((size, *range(size)), self._products, strict=True):
                full[:, :, size, place] = products[:, columns].T
            test, cell = np.divmod(np.arange(len(columns) * len(live)), len(live))
            levels = self._stratum[live[cell]], np.zeros_like(test), self._class[live[cell]]
            flat = full.reshape(-1, size + 1, size + 1)
            yield columns, Cells(test, *levels, flat, [size], self._y_places())

    def _categorical(self, wanted: Array) -> Iterator[tuple[Array, Cells]]:
        schema, n_cells, size = self.schema, len(self._tree), len(self._variables) + 1
        if not self._varies.any():
            return
        # The batches must not change while the cells stay, so they hold every such column.
        every = np.flatnonzero(~schema.ordered[:-1])
        n_rows = self.table.n_stored / (schema.target + 1)
        costs = n_rows + 16 * np.minimum(schema.sizes[every] * n_cells, max(n_rows, 2 * n_cells))
        for number, columns in enumerate(batches(every, costs, _BATCH_VALUES / 4)):
            if not wanted[columns].any():
                continue
            offsets = starts_of(schema.sizes[columns])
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
