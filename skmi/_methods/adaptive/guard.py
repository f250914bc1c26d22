"""The design in which a candidate is tested: the model, and whatever else it might stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, prod

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import CUBE, GAP, SQUARE, TREND
from ..._settings import N_NEIGHBOURS, RELATED, SAMPLE_ROWS, WIDTH
from ..._statistics.bases import AS_LEVELS, CONSTANT, Function
from ..._statistics.design import Design, combined, own_products, residualised
from ..._statistics.grids import both_weights, is_ranked, measure_grids
from ..._statistics.sandwich import Question
from ..._statistics.unbinned import Unbinned, quantile_knots
from ..._tables.counting import stratify
from ..._tables.table import Block
from ..problem import Problem
from .terms import N_CONTRASTS, PROFILE
from .working_set import WorkingSet

_FEW_KNOTS = 7
_Regression = tuple[Array, Array, int]  # the rows of its inputs and outputs, and its knots


@dataclass(frozen=True)
class Hypothesis:
    """That the functions of `candidate` tell nothing more, given a model of some columns."""

    columns: list[int]
    candidate: list[Function]
    given: list[int]
    model: list[Function]
    neighbours: list[int]  # the given columns that the candidate depends on, the nearest first
    partners: list[int]
    is_close: bool  # whether the given columns tell much of it
    view: int = 0
    by_shape: bool = False
    is_generous: bool = False

    def without(self, columns: set[int]) -> "Hypothesis":
        """With these columns no longer given."""
        given, neighbours = (
            [j for j in own if j not in columns] for own in (self.given, self.neighbours)
        )
        return replace(
            self,
            given=given,
            neighbours=neighbours,
            model=[f for f in self.model if columns.isdisjoint(f[::2])],
        )

    def by_trends(self) -> "Hypothesis":
        """Without curves, whose evidence in the search may have been the model's own fault."""
        return replace(
            self,
            candidate=[
                f for f in self.candidate if f[2] == PROFILE or {SQUARE, CUBE}.isdisjoint(f[1::2])
            ],
        )

    @property
    def levels(self) -> int | None:
        """The column, if the candidate stands for its many levels."""
        return next((f[0] for f in self.candidate if f[2] == PROFILE), None)


def dependence(problem: Problem, asked: Sequence[tuple[int, list[int]]]) -> list[Array]:
    """For each column and some others: the G between them, less what chance gives."""
    schema = problem.schema

    def count(block: Block) -> tuple[Array, ...]:
        def tables(own: tuple[int, list[int]]) -> Array:
            keys, others = block.column(own[0]).astype(np.int32), np.array(own[1], np.intp)
            return np.array(
                [block.codes.count(others, keys, (WIDTH, WIDTH), w) for w in both_weights(block)]
            )

        return tuple(
            block.threads.map(tables, asked, block.n_rows * sum(len(own) for _, own in asked) / 3)
        )

    found = []
    for (j, others), tables in zip(asked, problem.table.sum(count), strict=True):
        out = measure_grids(
            schema,
            list(tables),
            is_ranked(schema, np.array(others, np.intp)),
            bool(is_ranked(schema, j)),
            (7, 31),
        )
        # What a byte does not show of many levels may well be shared.
        unseen = (schema.has_many_levels & ~schema.ordered)[others] | (
            schema.has_many_levels[j] and not schema.ordered[j]
        )
        found.append(np.maximum(2 * schema.n * out.estimate, 2 * RELATED * unseen))
    return found


def nearest(columns: list[int], strengths: Array) -> list[int]:
    return [columns[i] for i in np.argsort(-strengths, kind="stable") if strengths[i] > RELATED]


class _Builder:
    """Adds guards to a design while there are enough rows for them."""

    def __init__(self, working: WorkingSet, unbinned: Unbinned, hypothesis: Hypothesis) -> None:
        self.problem, self.unbinned, self.design = working.problem, unbinned, Design()
        self.given = [working.add_functions(self.design, [CONSTANT, *hypothesis.model])]
        self.n = min(self.problem.schema.n, self.problem.schema.sampling.n_rows)
        self.room = self.n / (3 if hypothesis.is_generous else 10)
        self.scores: dict[int, Array] = {}

    def fits(self, size: int) -> bool:
        self.room -= size * (fits := size <= self.room)
        return fits

    def is_number(self, j: int) -> bool:
        return not self.problem.schema.discrete[j]

    def score(self, j: int) -> Array:
        if j not in self.scores:
            self.scores[j] = self.unbinned.add_score(self.design, j)
        return self.scores[j]

    def coded(self, j: int, rows: Sequence[int]) -> Array:
        return self.design.add_coded(self.problem.bases, [(j, row, -1, 0) for row in rows])

    def gaps(self, j: int) -> Array:
        return self.coded(j, [GAP] * bool(self.problem.bases.counts[j, -1]))

    def basis(self, j: int, size: int) -> Array:
        """About `size` functions of a column."""
        if not self.is_number(j):
            return self.coded(j, self.problem.bases.contrasts(j, max(size, N_CONTRASTS)))
        heights = self.unbinned.heights(j)
        if size < len(heights):
            knots = np.linspace(heights[0], heights[-1], size) * (1 - 1.5 / size)
            knots[[0, -1]] = heights[[0, -1]]
        else:  # each stretch between the score's own knots, in equal parts
            parts = size // self.unbinned.n_knots
            knots = np.interp(
                np.arange((len(heights) - 1) * parts + 1), np.arange(len(heights)) * parts, heights
            )
        hats = self.design.add_hats(self.score(j)[0], knots) if size > 2 else knots[:0]
        return np.concatenate([hats if len(hats) else self.score(j), self.gaps(j)])

    def add_main_effects(self, columns: list[int], hypothesis: Hypothesis) -> None:
        """The nearer a number is, the more knots it gets."""
        bases, n_knots = self.problem.bases, self.unbinned.n_knots
        for i, j in enumerate(columns):
            size = (
                2 * n_knots
                if not i
                else n_knots
                if hypothesis.is_close
                else min(_FEW_KNOTS, n_knots)
            )
            if hypothesis.is_generous:
                size = n_knots * (4 if len(columns) == 1 else 2 if self.n > 1000 else 1)
            size = min(size, max(int(self.room), n_knots))
            if self.is_number(j) and self.fits(size):
                self.given.append(self.basis(j, size))
            elif not self.is_number(j) and self.fits(len(levels := bases.functions(j, AS_LEVELS))):
                self.given.append(self.design.add_coded(bases, levels))

    def add_products(self, columns: list[int], size: int) -> None:
        pairs = list(combinations(columns, 2))
        sides = (
            {j: self.basis(j, size)[int(size > 2 and self.is_number(j)) :] for j in columns}
            if pairs
            else {}
        )
        for a, b in pairs:
            if self.fits(len(sides[a]) * len(sides[b])):
                self.given.append(self.design.add_products(sides[a], sides[b]))

    def multilinear(self, columns: list[int]) -> Array:
        """Every product of the columns' own values."""
        one, rows = self.given[0][:1], self.given[0][:1]
        sides = [
            self.unbinned.add_raw(self.design, j) if self.is_number(j) else self.basis(j, 1)
            for j in columns
        ]
        for side in sides * self.fits(prod(len(side) + 1 for side in sides)):
            rows = self.design.add_products(rows, np.append(one, side))
        return rows[1:]

    def add_predictions(self, regressions: list[_Regression]) -> Array:
        """Splines of linear predictions. Returns the last residual, scaled to unit variance."""
        tile, weights = self.design.sample(self.problem.table, SAMPLE_ROWS)
        scaled = tile if weights is None else tile * np.sqrt(weights, dtype=np.float32)
        gram, every, sizes = own_products(scaled), [], []
        for inputs, outputs, n_knots in regressions:
            left, variances, _ = residualised(gram, inputs, outputs)
            residual = left[:1] / max(variances[0, 0] / gram[0, 0], 1e-12) ** 0.5
            if self.fits(len(outputs) * n_knots):
                left[np.arange(len(outputs)), outputs] = 0
                every += list(-left)
                sizes += [n_knots] * len(outputs)
        if every:
            rows, values = (
                self.design.add_combination(np.array(every)),
                combined(np.array(every), tile),
            )
            for row, own, size in zip(rows, values, sizes, strict=True):
                self.given.append(self.design.add_hats(row, quantile_knots(own, weights, size)))
        return residual

    def raw_regression(self, hypothesis: Hypothesis, numbers: list[int]) -> list[_Regression]:
        """Of the candidate and the target on the values as they are, as in a total of parts."""
        predicted = [
            j for j in (hypothesis.columns[0], self.problem.target.columns[0]) if self.is_number(j)
        ]
        if not (predicted and len(hypothesis.given) > 1 and numbers and hypothesis.is_close):
            return []
        inputs, outputs = (
            np.concatenate([self.unbinned.add_raw(self.design, j) for j in own])
            for own in (numbers, predicted)
        )
        levels = [
            i for i, f in enumerate(hypothesis.model, 1) if f[2] < 0 and not self.is_number(f[0])
        ]
        if hypothesis.is_generous:
            inputs = np.append(inputs, self.multilinear(hypothesis.given))
        self.given.append(inputs)
        return [(np.concatenate([[0, *levels], inputs]), outputs, self.unbinned.n_knots)]

    def candidate(self, working: WorkingSet, hypothesis: Hypothesis) -> Array | int:
        """Under the guard its trend is unbinned."""
        if hypothesis.levels is not None:
            return hypothesis.levels
        rows = working.add_functions(self.design, hypothesis.candidate)
        for i, (j, row, factor, _) in enumerate(hypothesis.candidate):
            if hypothesis.neighbours and factor < 0 and row == TREND and self.is_number(j):
                rows[i] = self.score(j)[0]
        return rows

    def add_neighbours(self, hypothesis: Hypothesis) -> list[int]:
        """Rich functions of the nearest and the partners. Returns those left to be absorbed."""
        schema, near = self.problem.schema, hypothesis.neighbours[:N_NEIGHBOURS]
        around = list(dict.fromkeys(near + hypothesis.partners))
        self.add_main_effects(around, hypothesis)
        size = min(int((self.room / max(comb(len(near), 2), 1)) ** 0.5), 15)
        self.add_products(around, size if hypothesis.is_generous else 4 if self.n > 2000 else 1)
        many = [j for j in hypothesis.given if schema.has_many_levels[j] and not schema.ordered[j]]
        cells = [j for j in around if schema.discrete[j] and j not in many]
        is_spanned = len(cells) < 2 or (
            len(cells) == 2 and schema.n_values[cells].max() <= N_CONTRASTS
        )
        return many if is_spanned else many + cells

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


def pose_question(
    working: WorkingSet, unbinned: Unbinned, hypothesis: Hypothesis
) -> tuple[Design, list[Question]]:
    """One question, or for the target's shape two: of its spread, and of its slices."""
    problem, build, is_guarded = (
        working.problem,
        _Builder(working, unbinned, hypothesis),
        bool(hypothesis.neighbours),
    )
    design, numbers = (
        build.design,
        [j for j in hypothesis.given if is_guarded and build.is_number(j)],
    )
    if is_guarded:
        unbinned.prepare([*hypothesis.given, *hypothesis.columns, *problem.target.columns])
    model = build.given[0] = np.concatenate([build.given[0], *map(build.score, numbers)])
    outputs = None
    if not problem.sums_by_class:
        exact = unbinned if is_guarded else None
        parts = problem.target.add_outputs_given(design, problem.bases, problem.table, model, exact)
        outputs = parts[hypothesis.view - 1] if hypothesis.view else np.concatenate(parts)
    candidate = build.candidate(working, hypothesis)

    regressions = build.raw_regression(hypothesis, numbers)
    if is_guarded and len(hypothesis.given) > 1 and isinstance(candidate, np.ndarray):
        regressions.append(
            (model, candidate[:1], unbinned.n_knots if hypothesis.is_close else _FEW_KNOTS)
        )
    if outputs is not None and len(outputs) <= WIDTH:  # the link
        regressions.append((model, outputs, _FEW_KNOTS if len(outputs) == 1 else 3))
    residual = build.add_predictions(regressions) if regressions else None
    absorbed = build.add_neighbours(hypothesis) if is_guarded else []

    views = [outputs]
    if hypothesis.by_shape and residual is not None:
        row = design.add_combination(residual)[0]
        views = [
            design.add_hats(row, np.array([-4, 0, 4]))[1:2],
            design.add_hats(row, np.linspace(-1.8, 1.8, 7)),
        ]
    questions = [
        problem.question(design, np.concatenate(build.given), candidate, view) for view in views
    ]
    build.absorb(absorbed)
    return design, questions
