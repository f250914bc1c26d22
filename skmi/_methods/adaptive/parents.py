"""The picks that a candidate seems to be computed from, as a ratio is from its two parts."""

from functools import cache, partial
from itertools import combinations

import numpy as np

from ..._kernels.compile import Array
from ..._settings import CELL_ROWS, COMPUTED, N_SUSPECTS
from ..._statistics.bases import CONSTANT
from ..._statistics.cells import Cells, cell_order, in_cells, ranks_of, take_off_planes
from ..._statistics.sandwich import Verdict, answer
from ..._statistics.unbinned import Unbinned
from ..problem import Problem
from .hypotheses import Hypothesis, Relations
from .shared_design import SharedDesign
from .working_set import WorkingSet


class Parents:
    def __init__(self, problem: Problem, relations: Relations, unbinned: Unbinned) -> None:
        self._problem, self._relations, self._unbinned = problem, relations, unbinned
        self._ranks, self._left = dict[int, Array](), dict[tuple[int, ...], float]()
        self._score = cache(unbinned.sampled_score)

    def _left_by(self, column: int, given: tuple[int, ...]) -> float:
        """The share of a column's spread that a plane leaves, in the median cell of a sample."""
        if (key := (column, *given)) not in self._left:
            sampled = self._unbinned.sampled
            self._ranks |= {j: ranks_of(sampled[j]) for j in given if j not in self._ranks}
            tile = np.array([np.ones_like(sampled[column]), *map(self._score, key)])
            tile = tile.take(cell_order([self._ranks[j] for j in given]), axis=1)
            spread = max(tile[1].var(), 1e-12)
            take_off_planes(tile, np.delete(np.arange(len(tile)), 1))
            squares = np.add.reduceat(tile[1] ** 2, np.arange(0, tile.shape[1], CELL_ROWS))
            self._left[key] = (np.median(squares) / (CELL_ROWS - len(key)) / spread) ** 0.5
        return self._left[key]

    def of(self, hypothesis: Hypothesis) -> tuple[int, ...]:
        """Two or three, or none. The ordinary guard does for a function of one column."""
        (column, *rest), schema = hypothesis.columns, self._problem.schema
        is_number = not rest and schema.ordered[column] and hypothesis.levels is None
        if not (is_number and hypothesis.neighbours and hypothesis.is_close(schema.n)):
            return ()
        suspects = self._relations.kin(hypothesis)[:N_SUSPECTS]
        if len(suspects) < 2 or schema.discrete[suspects].all():
            return ()
        self._unbinned.prepare([column, *suspects])
        best: tuple[int, ...] = ()
        bar = min(self._left_by(column, (suspects[0],)) / 2, COMPUTED)
        for sets in combinations(suspects, 2), combinations(suspects[:3], 3):
            for given in sets:
                if (left := self._left_by(column, given)) < bar:
                    best, bar = given, left
            bar /= 2 if best else 1  # cells of three columns are coarser
        return best

    def test(self, working: WorkingSet, hypothesis: Hypothesis) -> Verdict | None:
        """Whether what its parents leave of the candidate informs, among rows that are alike."""
        if not (parents := self.of(hypothesis)):
            return None
        problem, column = self._problem, hypothesis.columns[0]
        self._unbinned.prepare(problem.target.columns)
        shared = SharedDesign(working, self._unbinned)
        model = shared.coded([CONSTANT, *hypothesis.model])
        views = [] if problem.sums_by_class else [np.concatenate(shared.outputs(model, True))]

        def score_and_gap(j: int) -> Array:
            return np.append(shared.score(j), shared.gap(j))

        candidate = score_and_gap(column)
        # A score is flat beyond the range of its sample, where the raw values go on.
        plane = np.concatenate([model[:1], *map(score_and_gap, parents), *map(shared.raw, parents)])
        shared.design.cells = Cells(plane, candidate)
        question = problem.question(shared.design, model, [candidate], views)
        table = problem.table.mapped(partial(in_cells, parents))
        return answer(table, shared.design, [question])[0][0]
