"""What every method starts from: the table, its target, and each feature taken alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._kernels.compile import Array
from .._kernels.information import SQUARE, entropy_of
from .._kernels.vectors import LANES
from .._settings import CURVE_SHARE, RARE_LEVEL, SHAPE_SHARE, TREND_SHARE
from .._statistics.algebra import principal_directions, principal_whitening, residualised, times
from .._statistics.bases import AS_CURVE, AS_TREND, CONSTANT, Bases, Function
from .._statistics.chi2 import Tests, cost_of, evidence_of
from .._statistics.dependent import test_by_units
from .._statistics.design import Design, Residuals
from .._statistics.grids import both_weights, is_ranked, levels_of, measure_grids
from .._statistics.marginal import AS_EXACT_LEVELS, AS_SHAPE, Marginal, measure_columns
from .._statistics.sandwich import Question, Verdict, answer
from .._statistics.series import fit_whitener
from .._statistics.targets import Classes, Target, make_target
from .._tables.counting import cross_count, stratify
from .._tables.schema import Schema
from .._tables.table import Block, Table


@dataclass(frozen=True)
class Features:
    """What is picked: a column, or a group of them. Their first columns order them."""

    owners: Array  # per column
    firsts: Array  # per feature
    groups: dict[int, list[int]]

    @staticmethod
    def of(n_columns: int, groups: Sequence[list[int]] = ()) -> "Features":
        leaders = np.arange(n_columns)
        for columns in groups:
            leaders[columns] = min(columns)
        is_first = leaders == np.arange(n_columns)
        owners = (np.cumsum(is_first) - 1)[leaders]
        several = {int(owners[own[0]]): sorted(own) for own in groups if len(own) > 1}
        return Features(owners, np.flatnonzero(is_first), several)

    def __len__(self) -> int:
        return len(self.firsts)

    def columns(self, *features: int) -> list[int]:
        return [j for f in features for j in self.groups.get(f) or [int(self.firsts[f])]]

    def marks(self, features: Array | list[int]) -> Array:
        """The mask of these features' columns."""
        is_marked = np.zeros(len(self), bool)
        is_marked[features] = True
        return is_marked[self.owners]

    def greatest(self, by_column: Array) -> Array:
        """Each feature's greatest value among its columns."""
        values = by_column[self.firsts]
        for feature, columns in self.groups.items():
            values[feature] = by_column[columns].max()
        return values


@dataclass(frozen=True)
class Problem:
    table: Table
    bases: Bases
    target: Target
    features: Features
    alone: Marginal  # per column; the columns of a group all hold the group's test

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @cached_property
    def marginal(self) -> Tests:
        return self.alone.tests.take(self.features.firsts)

    def functions(self, feature: int, form: int) -> tuple[Function, ...]:
        return tuple(
            f for j in self.features.columns(feature) for f in self.bases.functions(j, form)
        )

    def add_dense_outputs(self, design: Design, leading: Array | None = None) -> Array:
        """Many classes give only LANES directions: the `leading` ones, and then arbitrary ones."""
        if not (isinstance(self.target, Classes) and self.target.has_many_classes):
            return np.concatenate(self.target.add_outputs(design, self.bases))
        return design.add_levels(
            self.target.columns[0], self.target.lookup(self.directions(leading))
        )

    def directions(self, leading: Array | None) -> Array:
        assert isinstance(self.target, Classes)
        roots = np.sqrt(self.target.shares)
        places = np.pi * (np.arange(len(roots)) + 0.5) / len(roots)
        waves = np.cos(np.outer(np.arange(1, LANES + 1), places))
        return principal_directions(waves[:0] if leading is None else leading, waves, roots)

    def question(
        self, design: Design, given: Array, candidates: list[Array] | int, views: list[Array]
    ) -> Question:
        """`candidates` are functions, or a column of many levels. No `views` mean many classes."""
        nothing = [np.empty(0, np.intp)]
        if not isinstance(candidates, list):
            return Question(given, nothing, views or [self.add_dense_outputs(design)], candidates)
        return Question(
            given, candidates, views or nothing, None if views else self.target.columns[0]
        )

    @property
    def sums_by_class(self) -> bool:
        """Whether the classes are too many to list as functions. A filter needs them listed."""
        return self.target.has_many_classes and not self.schema.sampling.time_ordered


def unit_residuals(
    table: Table, design: Design, given: Array, outputs: Array
) -> tuple[Residuals, int]:
    """What `given` leave of the outputs, whitened in time if need be, and to unit variance."""
    n = table.schema.n
    coefficients, left, _ = residualised(design.gram(table), given, outputs)
    if table.schema.sampling.time_ordered:
        design = design.copy()
        design.whitener = fit_whitener(table, Residuals(design, coefficients))
        coefficients, left, _ = residualised(design.gram(table), given, outputs)
    scaled = principal_whitening(left / n, 1e-8)
    return Residuals(design, times(scaled, coefficients)), len(scaled)


def _retest_by_units(problem: Problem) -> None:
    """Counts take rows as independent. Test again, and take off the score what chance now gives."""
    alone = problem.alone
    columns = np.arange(problem.schema.n_features)
    views = []
    for part in problem.target.parts:
        for is_spread in range(1 + (part is problem.target and part.is_quantity)):
            design = Design()
            constant = design.add_coded(problem.bases, [CONSTANT])
            if is_spread:
                outputs = design.add_coded(problem.bases, [(part.columns[0], SQUARE, -1, 0)])
            else:
                outputs = replace(problem, target=part).add_dense_outputs(design)
            residuals, rank = unit_residuals(problem.table, design, constant, outputs)
            if rank:
                found = test_by_units(problem.table, problem.bases, columns, residuals, rank)
                share = SHAPE_SHARE if is_spread else 1 / len(problem.target.parts)
                found[2], found[3] = np.minimum(found[2] / share, 1), found[3] - cost_of(share)
                found[4] = AS_SHAPE if is_spread else found[4]
                views.append(found)
    every = np.array(views)
    statistic, dof, pvalue, evidence, form, _ = every[every[:, 3].argmax(axis=0), :, columns].T
    shows_levels = (alone.evidence > 0) | ~problem.schema.ordered[columns]
    has_levels = (alone.form == AS_EXACT_LEVELS) & shows_levels
    alone.tests.put(columns, alone.tests.score, statistic, dof, pvalue)
    alone.evidence = evidence
    alone.form = form.astype(np.intp)
    alone.inflation = views[0][5]
    for j in np.flatnonzero(has_levels).tolist():
        verdict = _test_alone(problem, j)
        if (pvalue := min(2 * verdict.pvalue, 1)) < alone.tests.pvalue[j] or not alone.tests.dof[j]:
            _put(alone, [j], alone.tests.score[j], verdict._replace(pvalue=pvalue), AS_EXACT_LEVELS)
    alone.tests.score *= np.maximum(
        1 - alone.tests.dof / np.maximum(alone.tests.statistic, 1e-9), 0
    )
    alone.decisive = alone.tests.pvalue


def _test_alone(problem: Problem, candidate: tuple[Function, ...] | int) -> Verdict:
    verdicts, bases = [], problem.bases
    for part in problem.target.parts:
        design = Design()
        constant = design.add_coded(bases, [CONSTANT])
        rows = candidate if isinstance(candidate, int) else [design.add_coded(bases, candidate)]
        views = [] if problem.sums_by_class else part.add_outputs(design, bases)
        question = problem.question(design, constant, rows, views)
        verdicts += answer(problem.table, design, [question])[0]
    best = min(verdicts, key=lambda verdict: (verdict.pvalue, -verdict.statistic))
    return best._replace(pvalue=min(best.pvalue * len(verdicts), 1.0))


def _put(alone: Marginal, columns: list[int], score: float, verdict: Verdict, form: int) -> None:
    alone.tests.put(columns, score, *verdict[:3])
    alone.decisive[columns], alone.form[columns] = verdict.pvalue, form
    alone.evidence[columns] = evidence_of(verdict.statistic, verdict.dof)


def _count_group(problem: Problem, columns: list[int]) -> tuple[float, float] | None:
    """The score and the information of discrete columns taken as one, if their cells recur."""
    table, schema, j = problem.table, problem.schema, problem.target.columns[0]
    if len(problem.target.columns) > 1 or not schema.discrete[columns].all():
        return None
    strata = stratify(table, [])
    for column in columns:
        if len(strata := strata.split(table, column)) > schema.n / RARE_LEVEL:
            return None

    def count(block: Block) -> Array:
        sides = *levels_of(schema, block, j), strata.of(block), len(strata)
        return np.array([cross_count(*sides, own)[None] for own in both_weights(block)], float)

    tables = table.sum(count)
    score = measure_grids(
        schema, list(tables), np.zeros(1, bool), bool(is_ranked(schema, j))
    ).estimate[0]
    counted = (
        entropy_of(strata.counts) + entropy_of(tables[0, 0].sum(axis=1)) - entropy_of(tables[0])
    )
    return score, max(counted, score) if schema.discrete[j] else score


def _measure_group(problem: Problem, feature: int) -> None:
    columns, alone = problem.features.columns(feature), problem.alone
    shares = {AS_TREND: TREND_SHARE, AS_CURVE: CURVE_SHARE}
    forms = {problem.functions(feature, form): form for form in (AS_CURVE, AS_TREND)}
    tried = []
    for functions, form in forms.items():
        verdict = _test_alone(problem, functions) if functions else Verdict()
        pvalue = min(verdict.pvalue / shares[form], 1) if len(forms) > 1 else verdict.pvalue
        tried.append((pvalue, -verdict.statistic, verdict, form))
    pvalue, _, verdict, form = min(tried)
    modelled = min(verdict.gain, problem.target.entropy or np.inf)
    modelled = max(modelled, alone.tests.score[columns].max())
    score, alone.mutual_info[columns] = _count_group(problem, columns) or (modelled, modelled)
    _put(alone, columns, score, verdict._replace(pvalue=pvalue), form)


def pose_problem(table: Table, features: Features) -> Problem:
    bases = Bases.blank(table.schema).count(table, table.schema.targets)
    target = make_target(table, bases)
    problem = Problem(table, bases, target, features, measure_columns(table, bases, target))
    if table.schema.sampling.n_units:
        _retest_by_units(problem)
    for feature in features.groups:
        _measure_group(problem, feature)
    return problem
