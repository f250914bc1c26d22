"""Information and tests through the selectors' own machinery, for what cannot just be counted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._encoding.sources import MemorySource, load_table
from .._input.dataset import Part, Reading, keep_apart, read_groups
from .._input.raw import Labels, RawTable
from .._input.target import MAX_CLASSES
from .._input.variables import Variable, joint_codes
from .._kernels.compile import Array
from .._methods import Step
from .._methods.adaptive import AdaptiveMethod
from .._methods.adaptive.hypotheses import Form
from .._methods.adaptive.resorts import shape_of
from .._methods.adaptive.terms import main_term
from .._methods.problem import Features, pose_problem
from .._search import Search
from .._settings import N_NEIGHBOURS, RARE_LEVEL, SHAPE_SHARE, TREND_SHARE, WIDTH
from .._statistics.bases import AS_CURVE, AS_TREND
from .._statistics.chi2 import chi2_pvalue, is_well_filled
from .._statistics.sandwich import Verdict
from .._stop import StopRule
from .._tables.counting import number_keys
from .._tables.threads import Threads
from .formulas import count_table, counted_entropy, counted_information

_NOTHING = Variable([], [])
_CLEAR = 1e-3  # the p-value from which an estimate given other columns is more than chance


@dataclass(frozen=True)
class Rows:
    n: int
    groups: Labels | None = None
    time_ordered: bool = False

    @staticmethod
    def of(n: int, groups: Any, time_ordered: bool) -> "Rows":
        labels = None if groups is None else read_groups(groups, n)
        return Rows(
            n, labels if labels and (time_ordered or len(labels.levels) < n) else None, time_ordered
        )

    @property
    def are_independent(self) -> bool:
        return self.groups is None and not self.time_ordered


def _joined(labels: list[Labels], n: int, most: float) -> list[Labels]:
    """Several columns as one, if their combinations are few enough."""
    if len(labels) < 2:
        return []
    distinct, codes = number_keys(joint_codes(labels, n)[0])
    return [Labels(codes, distinct)] * (len(distinct) <= most)


def _n_levels(variable: Variable) -> int:
    return max((len(column.levels) for column in variable.labels), default=0)


def _oriented(x: Variable, y: Variable) -> tuple[Variable, Variable]:
    """The side of many levels, or else of more columns, is best taken as the candidates."""
    if min(_n_levels(x), _n_levels(y)) > MAX_CLASSES:
        raise ValueError(f"x and y both have more than {MAX_CLASSES:,} levels; only one may.")
    first, second = ((_n_levels(v) * (_n_levels(v) > WIDTH), len(v)) for v in (x, y))
    return (y, x) if second > first else (x, y)


def _method(x: Variable, y: Variable, z: Variable, rows: Rows, threads: Threads) -> AdaptiveMethod:
    """The columns of z are the first features, and those of x the rest."""
    joint = _joined(x.labels, rows.n, rows.n / RARE_LEVEL)
    raw = RawTable(rows.n, 0)
    features: list[Any] = [*z.labels, *z.numbers, *x.labels, *joint, *x.numbers]
    for column in *features, *(_joined(y.labels, rows.n, WIDTH) or y.labels), *y.numbers:
        raw.append(column)
    reading = Reading(range(len(features)), time_ordered=rows.time_ordered, parses_text=False)
    keep_apart(raw)
    table = load_table(
        MemorySource(Part(raw, groups=rows.groups, threads=threads), threads), reading
    )
    return AdaptiveMethod(pose_problem(table, Features.of(len(reading.names))))


def _conditional_tests(
    method: AdaptiveMethod, given: list[int], candidates: Array
) -> list[tuple[float, Verdict]]:
    """Each test's p-value, allowing for its share of alpha, and its verdict."""
    problem = method.problem
    path = method.include(given)
    n_candidates = np.count_nonzero(candidates)
    steps = method.propose(path, candidates, len(given) + 1, lambda _: 0.05 / n_candidates, True)
    if not (posed := steps and method.hypothesis(given, steps[0].feature)):
        return []
    if len(given) <= N_NEIGHBOURS:  # dependence may hide from any pair of columns
        posed = replace(posed, is_generous=True)
    tried = [replace(posed, forms=[Form(own, share / n_candidates) for own, share in posed.forms])]
    if problem.target.is_quantity:
        curve = list(main_term(problem, steps[0].feature, AS_CURVE).functions)
        tried.append(shape_of(posed, curve, SHAPE_SHARE / n_candidates))
    if n_candidates > 1:
        columns = np.flatnonzero(candidates).tolist()
        trends = [f for j in columns for f in problem.functions(j, AS_TREND)]
        method.relations.learn(given + columns, len(given))
        strengths = method.relations.between(columns, given)
        forms = [Form(trends, TREND_SHARE / 2)]
        tried.append(replace(posed, columns=columns, forms=forms, strengths=strengths))
    outcomes = method.tester.each(method.knowledge.working, tried)
    return [(min(pvalue, 1.0), verdict) for pvalue, verdict in outcomes]


def _tests(method: AdaptiveMethod, n_given: int) -> list[tuple[float, Verdict]]:
    usable = method.marginal.dof > 0
    given = np.flatnonzero(usable[:n_given]).tolist()
    candidates = usable & (np.arange(len(usable)) >= n_given)
    if not candidates.any():
        return []
    if given:
        return _conditional_tests(method, given, candidates)
    tests, n_candidates = method.marginal, np.count_nonzero(candidates)
    return [
        (
            min(method.decisive[j] * n_candidates, 1.0),
            Verdict(tests.statistic[j], tests.dof[j], tests.pvalue[j]),
        )
        for j in np.flatnonzero(candidates)
    ]


def modelled_test(x: Variable, y: Variable, z: Variable, rows: Rows) -> tuple[float, float, float]:
    """The statistic, its degrees of freedom and the p-value."""
    if rows.are_independent and not (x + y + z).numbers:
        test = count_table(x, y, z, rows.n)
        if test is not None and (is_well_filled(*test[1:]) or not test[1]):
            return float(test[0]), float(test[1]), float(chi2_pvalue(*test[:2]))
    if rows.n < 2:
        return 0.0, 0.0, 1.0
    with Threads() as threads:
        tests = _tests(_method(*_oriented(x, y), z, rows, threads), len(z))
    pvalue, verdict = min(
        tests, key=lambda test: (test[0], -test[1].statistic), default=(1.0, Verdict())
    )
    return verdict.statistic, verdict.dof, pvalue


def _gain(x: Variable, y: Variable, z: Variable, n: int, threads: Threads) -> tuple[float, bool]:
    """What a model of y gains by the columns of x that inform; and whether they clearly do."""
    method = _method(x, y, z, Rows(n), threads)
    scores, usable = method.marginal.score, method.marginal.dof > 0
    given = np.flatnonzero(usable[: len(z)]).tolist()
    least, is_clear, steps = 0.0, True, list[Step]()
    if given:
        pvalue, verdict = min(_tests(method, len(z)), default=(1.0, Verdict()))
        if pvalue > 0.05:
            return 0.0, False
        least = verdict.gain * method.problem.target.is_quantity
        is_clear = pvalue < _CLEAR
    elif len(x) == 1:
        return float(scores[len(z) :].max()), True
    search = Search(method, StopRule(0.05, "fwe", 0.0, 0, len(scores), True), given)
    search.extend(len(given) + 1, insist=bool(given))
    search.extend(len(scores) if len(x) > 1 else 0, insist=False)
    steps = method.scored(search.path)[len(given) :]
    least = least if given else scores[len(z) :].max()
    return max(sum(step.score for step in steps), least), is_clear


def modelled_information(x: Variable, y: Variable, z: Variable, n: int) -> float:
    """Every model gives a lower bound, so the greatest is the best."""
    if not (x + y + z).numbers:
        return counted_information(x, y, z, n)
    if n < 2:
        return 0.0
    first, second = _oriented(x, y)
    is_tied = len(x) == len(y) and max(_n_levels(x), _n_levels(y)) <= WIDTH
    with Threads() as threads:
        found = [
            _gain(*sides, z, n, threads)
            for sides in [(first, second), (second, first)][: 1 + is_tied]
        ]
    best = max(gain for gain, _ in found)
    if len(z) and all(
        is_clear for _, is_clear in found
    ):  # z can take no more than it shares with either
        shared = min(modelled_information(z, side, _NOTHING, n) for side in (x, y))
        best = max(best, modelled_information(x, y, _NOTHING, n) - shared)
    return float(min([best, *(counted_entropy(v.labels, n) for v in (x, y) if not v.numbers)]))
