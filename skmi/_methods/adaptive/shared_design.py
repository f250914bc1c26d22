"""The design of several tests at once, in which each function stands only once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import GAP
from ..._statistics.bases import Function
from ..._statistics.design import Design
from ..._statistics.unbinned import Unbinned
from ..._tables.counting import stratify
from .terms import N_CONTRASTS
from .working_set import WorkingSet


class SharedDesign:
    """Each method gives the rows of some functions, and adds them to the design the first time."""

    def __init__(self, working: WorkingSet, unbinned: Unbinned) -> None:
        self.working = working
        self.unbinned = unbinned
        self.problem = working.problem
        self.design = Design()
        self._rows = dict[Function, int]()
        self._made = dict[Any, Any]()
        self.n = min(self.problem.schema.n, self.problem.schema.sampling.n_rows)

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def is_number(self, j: int) -> bool:
        return not self.problem.schema.discrete[j]

    def coded(self, functions: Sequence[Function]) -> Array:
        if new := list(dict.fromkeys(f for f in functions if f not in self._rows)):
            rows = self.working.add_functions(self.design, new)
            self._rows.update(zip(new, rows.tolist(), strict=True))
        return np.array([self._rows[f] for f in functions], np.intp)

    def score(self, j: int) -> Array:
        return self._once(("score", j), lambda: self.unbinned.add_score(self.design, j))

    def raw(self, j: int) -> Array:
        return self._once(("raw", j), lambda: self.unbinned.add_raw(self.design, j))

    def gap(self, j: int) -> Array:
        """No row, unless the column has gaps."""
        return self.coded([(j, GAP, -1, 0)] * bool(self.problem.bases.counts[j, -1]))

    def outputs(self, model: Array, is_exact: bool) -> list[Array]:
        problem, exact = self.problem, self.unbinned if is_exact else None
        given = self.design, problem.bases, problem.table, model, exact
        return self._once(("outputs", is_exact), lambda: problem.target.add_outputs_given(*given))

    def basis(self, j: int, size: int) -> Array:
        """About `size` functions of a column."""
        return self._once(("basis", j, size), lambda: self._add_basis(j, size))

    def _add_basis(self, j: int, size: int) -> Array:
        bases = self.problem.bases
        if not self.is_number(j):
            return self.coded([(j, k, -1, 0) for k in bases.contrasts(j, max(size, N_CONTRASTS))])
        hats = self.design.add_hats(self.score(j)[0], self.unbinned.knots(j, size))
        return np.concatenate([self.score(j), hats, self.gap(j)])

    def products(self, a: Array, b: Array) -> Array:
        key = frozenset([a.tobytes(), b.tobytes()])
        return self._once(key, lambda: self.design.add_products(a, b))

    def absorb(self, columns: list[int]) -> None:
        """The cells of these columns together or, where those would be too small, of each."""
        table = self.problem.table
        strata = stratify(table, [])
        for j in columns:
            if len(joint := strata.split(table, j)) > self.n / 4 and len(strata) > 1:
                self.design.absorb(table, strata)
                joint = stratify(table, [j])
            strata = joint
        if len(strata) > 1:
            self.design.absorb(table, strata)
