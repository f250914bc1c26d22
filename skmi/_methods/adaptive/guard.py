"""What a candidate is tested against: the model, and whatever else it might stand in for."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, prod
from typing import NamedTuple

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import GAP, TREND
from ..._settings import (
    FEW_KNOTS,
    GENEROUS_MISFIT,
    MISFIT,
    N_NEIGHBOURS,
    ROWS_PER_GUARD,
    SAMPLE_ROWS,
    WIDTH,
)
from ..._statistics.algebra import Squares, combined, residualised
from ..._statistics.bases import AS_LEVELS, CONSTANT, Function
from ..._statistics.design import Design
from ..._statistics.sandwich import Question
from ..._statistics.unbinned import Unbinned, quantile_knots
from ..._tables.schema import Schema
from .hypotheses import Aspect, Hypothesis
from .shared_design import SharedDesign
from .terms import N_CONTRASTS, PROFILE
from .working_set import WorkingSet

_SPREAD_KNOTS = np.array([-4, 0, 4])
_SLICE_KNOTS = np.linspace(-2.4, 2.4, 9)
_LISTED_CELLS = N_CONTRASTS**N_NEIGHBOURS


class _Sample(NamedTuple):
    tile: Array
    weights: Array | None
    gram: Array


def to_absorb(schema: Schema, hypothesis: Hypothesis) -> list[int]:
    """The discrete columns whose cells are too many to list as functions."""
    if not hypothesis.neighbours:
        return []
    cells = sorted(j for j in hypothesis.around if schema.discrete[j] and not schema.is_cut[j])
    sizes = schema.n_values[cells].tolist()
    is_listed = len(cells) < 2 or (max(sizes) <= N_CONTRASTS and prod(sizes) <= _LISTED_CELLS)
    return [j for j in hypothesis.given if schema.is_cut[j]] + cells * (not is_listed)


def _predictions(residuals: Array, own: Array) -> Array:
    predictions = -residuals
    predictions[np.arange(len(own)), own] += 1
    return predictions


class _Guard:
    """One hypothesis's functions. More are given while there are enough rows for them."""

    def __init__(self, shared: SharedDesign, hypothesis: Hypothesis) -> None:
        self.shared, self.hypothesis = shared, hypothesis
        self.room = shared.n / (3 if hypothesis.is_generous else ROWS_PER_GUARD)
        self.is_guarded = bool(hypothesis.neighbours)
        self.is_close = hypothesis.is_close(shared.problem.schema.n)
        self.numbers = [j for j in sorted(hypothesis.neighbours) if shared.is_number(j)]
        model = shared.coded([CONSTANT, *hypothesis.model])
        self.views = list[Array]()
        if not shared.problem.sums_by_class:
            parts = shared.outputs(model, self.is_guarded)
            self.views = [parts[hypothesis.view - 1] if hypothesis.view else np.concatenate(parts)]
        self.candidates = [self._candidate(form.functions) for form in hypothesis.forms]
        self.plain, self.n_fitted = model[:0], 0
        if self.is_guarded:
            model, self.plain, self.n_fitted = self._condensed(model)
        linked = next((own for own in self.views if len(own) <= WIDTH), model[:0])
        self.given, self.regressions = [model], [(model, np.append(self.candidates[0][:1], linked))]
        if self.is_close and self.numbers and len(hypothesis.neighbours) > 1:
            self._add_raw_regression()

    def _fits(self, size: int) -> bool:
        self.room -= size * (fits := size <= self.room)
        return fits

    def _candidate(self, functions: list[Function]) -> Array:
        """Under the guard its trend is unbinned."""
        rows = self.shared.coded(functions)
        for i, (j, row, factor, _) in enumerate(functions):
            if self.is_guarded and factor == -1 and row == TREND and self.shared.is_number(j):
                rows[i] = self.shared.score(j)[0]
        return rows

    def _is_plain(self, function: Function) -> bool:
        """Whether it is a first-order function that a column's score does not replace."""
        (j, row, factor, _), shared = function, self.shared
        is_level = row == GAP or not shared.problem.schema.ordered[j]
        return factor < 0 and (is_level or (row == TREND and not shared.is_number(j)))

    def _condensed(self, model: Array) -> tuple[Array, Array, int]:
        """A guard's cost grows with the model, so its predictions stand for most of it.

        Returns the rows that are left, the first-order ones, and the parameters that are hidden.
        """
        shared, posed, working = self.shared, self.hypothesis, self.shared.working
        around, related = {-1, PROFILE, *posed.around}, set(posed.neighbours)
        mains = [f for f in posed.model if f[0] in related and self._is_plain(f)]
        plain = np.concatenate([shared.coded([CONSTANT, *mains]), *map(shared.score, self.numbers)])
        kept = dict.fromkeys(mains + [f for f in posed.model if f[0] in around and f[2] in around])
        rows = np.append(plain, shared.coded([*kept][len(mains) :]))
        if len(kept) == len(posed.model):
            return rows, plain, 0
        inputs = working.places([CONSTANT, *posed.model])
        own = np.concatenate([working.places(posed.forms[0].functions), *working.outputs])
        residuals, _, rank = residualised(working.gram, inputs, own)
        predictions = np.zeros((len(own), model.max() + 1))
        predictions[:, model] = -residuals[:, inputs]
        n_hidden = max(rank - len(kept) - len(own), 0)
        return np.append(rows, shared.design.add_combination(predictions)), plain, n_hidden

    def _every_product(self, sides: list[Array]) -> Array:
        one = rows = self.plain[:1]
        for side in sides * self._fits(prod(len(side) + 1 for side in sides)):
            rows = self.shared.products(rows, np.append(one, side))
        return rows[1:]

    def _add_raw_regression(self) -> None:
        """Of the candidate or the target on the values as they are, as in a total of parts."""
        shared, posed = self.shared, self.hypothesis
        sides = posed.columns[0], shared.problem.target.columns[0]
        if not (predicted := [j for j in sides if shared.is_number(j)]):
            return
        inputs = np.concatenate([shared.raw(j) for j in self.numbers])
        if posed.is_generous:
            own = [shared.raw(j) if j in self.numbers else shared.basis(j, 1) for j in posed.given]
            inputs = np.append(inputs, self._every_product(own))
        self.given.append(inputs)
        levels = self.plain[: -len(self.numbers)]
        self.regressions.append((np.append(levels, inputs), shared.raw(predicted[0])))

    def _add_splines(self, sample: _Sample, predictions: Array, size: int) -> list[Array]:
        if not (len(predictions) and self._fits(len(predictions) * size)):
            return []
        design, values = self.shared.design, combined(predictions, sample.tile)
        knots = quantile_knots(values, sample.weights, size)
        rows = design.add_combination(predictions)
        hats = [*map(design.add_hats, rows, knots)]
        self.given += hats
        return [*map(np.append, rows, hats)]

    def add_predictions(self, sample: _Sample) -> None:
        """Splines of linear predictions: of the candidate, and for the link, of the outputs."""
        shared, posed, design = self.shared, self.hypothesis, self.shared.design
        (main, *raw), n_knots = self.regressions, shared.unbinned.n_knots
        residuals, left, _ = residualised(sample.gram, *main)
        predictions = _predictions(residuals, main[1])
        for own in raw:
            by_values = _predictions(residualised(sample.gram, *own)[0], own[1])
            self._add_splines(sample, by_values, n_knots)
        if self.is_guarded and len(posed.given) > 1 and posed.levels is None:
            size = n_knots if self.is_close and not raw else FEW_KNOTS
            # An interaction could stand in for the same product of the candidate's prediction.
            for hats in self._add_splines(sample, predictions[:1], size):
                if self._fits(len(hats) * len(factors := shared.coded(posed.factors))):
                    self.given.append(design.add_products(hats, factors))
        self._add_splines(sample, predictions[1:], FEW_KNOTS if len(predictions) == 2 else 3)

        if posed.aspect is Aspect.JOINT:
            self.given.append(context := shared.coded(posed.context))
            self.candidates += [design.add_products(design.add_combination(residuals[:1]), context)]
        elif posed.aspect is Aspect.SHAPE:
            deviation = max(left[1, 1] / sample.gram[0, 0], 1e-12) ** 0.5
            (row,) = design.add_combination(residuals[1:2] / deviation)
            self.views += [design.add_hats(row, knots) for knots in (_SPREAD_KNOTS, _SLICE_KNOTS)]

    def _add_main_effects(self) -> None:
        """The nearer a number is, the more functions it gets."""
        shared, posed, n_knots = self.shared, self.hypothesis, self.shared.unbinned.n_knots
        for j in posed.around:
            size = n_knots if j == posed.around[0] else min(FEW_KNOTS, n_knots)
            if posed.is_generous:
                size = n_knots * (12 if len(posed.around) == 1 else 2 if shared.n > 1000 else 1)
            if not shared.is_number(j):
                if self._fits(len(levels := shared.problem.bases.functions(j, AS_LEVELS))):
                    self.given.append(shared.coded(levels))
            elif self._fits(size := min(size, max(int(self.room), n_knots))):
                self.given.append(shared.basis(j, size))
        for j in posed.neighbours[N_NEIGHBOURS:]:
            if shared.is_number(j) and self._fits(1):
                self.given.append(shared.products(shared.score(j), shared.score(j)))

    def add_neighbours(self) -> None:
        """Rich functions of the nearest columns and the partners, and their products."""
        shared, around = self.shared, self.hypothesis.around
        self._add_main_effects()
        if len(around) < 2:
            return
        size = 4 if shared.n > 2000 else 1
        if self.hypothesis.is_generous:
            size = min(int((self.room / comb(len(around), 2)) ** 0.5), 15)
        sides = {j: shared.basis(j, size) for j in around}
        cells = sorted(j for j in around if not shared.is_number(j))
        if len(cells) > 2 and not to_absorb(shared.problem.schema, self.hypothesis):
            self.given.append(self._every_product([sides[j] for j in cells]))
        for a, b in combinations(around, 2):
            is_spanned = len(cells) > 2 and a in cells and b in cells
            if not is_spanned and self._fits(len(sides[a]) * len(sides[b])):
                self.given.append(shared.products(sides[a], sides[b]))

    def question(self) -> Question:
        posed = self.hypothesis
        given = np.array([*dict.fromkeys(np.concatenate(self.given).tolist())])
        candidates = self.candidates if posed.levels is None else posed.levels
        question = self.shared.problem.question(self.shared.design, given, candidates, self.views)
        is_even = not (self.is_guarded or posed.factors or posed.context)
        is_resort = posed.aspect is not Aspect.MEAN
        return question._replace(
            plain=self.plain,
            misfit=GENEROUS_MISFIT if posed.is_generous else MISFIT,
            is_resort=is_resort,
            is_even=is_even,
            n_fitted=self.n_fitted,
        )


def _sample_for(shared: SharedDesign, guards: list[_Guard]) -> _Sample:
    tile, weights = shared.design.sample(shared.problem.table, SAMPLE_ROWS)
    squares = Squares.within(len(tile), (np.append(*own) for g in guards for own in g.regressions))
    scaled = tile if weights is None else tile * np.sqrt(weights, dtype=np.float32)
    return _Sample(tile, weights, squares.symmetric(squares.of([scaled])))


def pose_questions(
    working: WorkingSet, unbinned: Unbinned, hypotheses: Sequence[Hypothesis]
) -> tuple[Design, list[Question]]:
    """The hypotheses must all have the same columns `to_absorb`."""
    every = [CONSTANT, *(f for h in hypotheses for f in h.model + h.forms[0].functions)]
    problem = working.problem
    shared = SharedDesign(working.holding(every), unbinned)
    guarded = [j for h in hypotheses if h.neighbours for j in h.neighbours + h.around + h.columns]
    if guarded:
        unbinned.prepare([*dict.fromkeys(guarded), *problem.target.columns])
    shared.coded(every)
    guards = [_Guard(shared, hypothesis) for hypothesis in hypotheses]
    if predicting := [guard for guard in guards if guard.is_guarded or guard.hypothesis.is_weak]:
        sample = _sample_for(shared, predicting)
        for guard in predicting:
            guard.add_predictions(sample)
    for guard in guards:
        guard.add_neighbours()
    questions = [guard.question() for guard in guards]
    shared.absorb(to_absorb(problem.schema, hypotheses[0]))
    return shared.design, questions
