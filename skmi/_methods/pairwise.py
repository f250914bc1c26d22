"""The textbook criteria that weigh a column against each pick in turn: mRMR, JMI and CMIM."""

from collections.abc import Sequence

import numpy as np

from .._input.dataset import Reading
from .._kernels.compile import Array
from .._kernels.information import entropy_of
from .._statistics.chi2 import Tests
from .._statistics.counted import count_tests
from .._statistics.targets import Tabulated
from .._tables.counting import stratify
from .._tables.table import Block
from . import Level, Step
from .compact import compacted
from .problem import Problem

CRITERIA = "mrmr", "jmi", "cmim"
_MOST_BINS, _ROWS_PER_CELL = 9, 20  # the table of two numbers and the target must stay filled
_SMALL_TABLE = 1e6  # values; below it, one pass costs less than choosing what to leave out


class PairwiseMethod:
    """A criterion only falls or has a ceiling, so most columns seldom need an update."""

    def __init__(self, problem: Problem, _: Reading, criterion: str) -> None:
        assert isinstance(problem.target, Tabulated)
        self.problem, self.criterion = problem, criterion
        self.marginal = problem.marginal
        self.mutual_info = problem.alone.mutual_info
        self.decisive = problem.alone.decisive
        schema, self._target = problem.schema, problem.target.columns[0]
        self.is_categorical = ~schema.ordered[: schema.n_features]
        n_bins = int(np.clip((schema.n / _ROWS_PER_CELL) ** (1 / 3), 3, _MOST_BINS)) | 1
        self._table, self._sizes = compacted(problem, n_bins)
        self._is_wide = (schema.n_exact > 0) & ~schema.ordered
        self._relevance = self._information(np.arange(schema.n_features), (), self._target)
        self._running = (
            self._relevance.copy() if criterion == "cmim" else np.zeros(schema.n_features)
        )
        self._n_seen = np.zeros(
            schema.n_features, np.intp
        )  # the picks that each has been weighed against

    def _information(self, columns: Array, given: tuple[int, ...], other: int) -> Array:
        """The textbook I(column; other | given), for at most one column given."""
        sizes, is_wide, out = self._sizes, self._is_wide, np.empty(len(columns))
        shape = int(sizes[list(given)].prod()), int(sizes[other])
        narrow = ~is_wide[columns] & (shape[0] * shape[1] <= 2**16)

        def cells(block: Block) -> Array:
            keys = [block.levels(j).astype(np.int32) for j in (*given, other)]
            return keys[0] * shape[1] + keys[1] if given else keys[0]

        if narrow.any():
            width = int(sizes[columns[narrow]].max())
            g = count_tests(self._table, columns[narrow], cells, shape, width)[0]
            out[narrow] = g / (2 * self.problem.schema.n)
        for i in np.flatnonzero(~narrow):
            sets = [*given, columns[i]], [*given, other], [*given, columns[i], other], list(given)
            a, b, both, neither = (entropy_of(stratify(self._table, own).counts) for own in sets)
            out[i] = max(a + b - both - neither, 0)
        return out

    def _shared(self, columns: Array, other: int) -> Array:
        """For each pair: I(a; b) for mRMR, and I(a, b; target) otherwise."""
        if self.criterion == "mrmr":
            return self._information(columns, (), other)
        return self._information(columns, (other,), self._target) + self._relevance[other]

    def _update(self, columns: Array | int, picks: Array, shared: Array) -> None:
        """`shared` is (columns, picks)."""
        if self.criterion == "cmim":
            self._running[columns] = np.minimum(
                self._running[columns], (shared - self._relevance[picks]).min(axis=-1)
            )
        else:
            self._running[columns] += shared.sum(axis=-1)
        self._n_seen[columns] += len(picks)

    def _ceilings(self, n_picks: int) -> Array:
        """The criterion where a column has been weighed against every pick, and else a bound."""
        if self.criterion == "mrmr" or not n_picks:
            return self._relevance - self._running / n_picks if n_picks else self._relevance.copy()
        return (
            self._running.copy()
            if self.criterion == "cmim"
            else np.where(self._n_seen < n_picks, np.inf, self._running)
        )

    def _best(self, picks: Array, candidates: Array) -> tuple[int, float]:
        n_single = 0
        while True:
            values = np.where(candidates, self._ceilings(len(picks)), -np.inf).round(12)
            best, is_stale = int(values.argmax()), self._n_seen < len(picks)
            if not is_stale[best]:
                return best, float(values[best])
            if n_single < 4 and values[best] < np.inf and self._table.n_stored > _SMALL_TABLE:
                unseen, n_single = picks[self._n_seen[best] :], n_single + 1
                self._update(best, unseen, self._shared(unseen, best))
                continue
            rivals = (
                is_stale & candidates & (values >= values.max(initial=-np.inf, where=~is_stale))
            )
            place = self._n_seen[rivals].min()
            at = np.flatnonzero(rivals & (self._n_seen == place))
            self._update(at, picks[place : place + 1], self._shared(at, int(picks[place]))[:, None])

    def _step(self, path: Sequence[Step], candidates: Array) -> Step:
        j, value = self._best(np.array([step.feature for step in path], np.intp), candidates)
        return Step(
            j, value, self.marginal.statistic[j], self.marginal.dof[j], self.marginal.pvalue[j]
        )

    def include(self, features: Sequence[int]) -> list[Step]:
        path: list[Step] = []
        for feature in features:
            path.append(self._step(path, np.arange(len(self._n_seen)) == feature))
        return path

    def propose(
        self, path: list[Step], candidates: Array, most: int, level: Level, insist: bool
    ) -> list[Step]:
        return [self._step(path, candidates)]

    def pruned(self, path: list[Step], n_fixed: int, level: float) -> list[Step]:
        return path

    def scored(self, path: list[Step]) -> list[Step]:
        return path

    def given(self, path: list[Step], candidates: Array) -> Tests:
        """These criteria test nothing, so a column that is left out is reported as it is alone."""
        return self.marginal.take(np.arange(len(candidates)))
