"""The greedy search and the plain ranking, for any method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ._kernels.compile import Array
from ._methods import Method, Step
from ._methods.overlap import closest_selected
from ._methods.problem import Problem
from ._settings import STAYING_SHARE
from ._statistics.chi2 import Tests
from ._stop import StopRule, rows_ran_out


@dataclass
class Selection:
    order: Array  # the kept features, best or first picked first
    tests: Tests  # per feature
    stop_reason: str
    significant: Array
    redundant: Array  # informative alone, and not given the selection
    closest: Array  # for those, the selected feature that overlaps most; otherwise -1
    partners: Array  # for picks, the feature that they interact with; otherwise -1


def testable(method: Method) -> Array:
    return method.marginal.dof > 0


def _why_no_more(problem: Problem, level: float) -> str:
    sampling = problem.schema.sampling
    entropy = problem.target.entropy or np.log(2)
    n = sampling.n_groups if sampling.units_are_groups else sampling.n
    return (
        "too_few_rows" if rows_ran_out(n, problem.target.rank, level, entropy) else "nothing_left"
    )


def rank_features(problem: Problem, method: Method, rule: StopRule) -> Selection:
    tests, usable = method.marginal, testable(method)
    significant = rule.significant(method.decisive, int(usable.sum()))
    wanted = significant & (tests.score >= rule.threshold) & rule.automatic
    # Among rows that are not independent, chance alone can give a high score.
    first = significant if problem.schema.sampling.n_units and not rule.automatic else wanted
    pvalues, scores = np.array([tests.pvalue, tests.score], np.float32)  # rounding breaks no tie
    order = np.lexsort((pvalues, ~usable, -scores, ~first))
    count = int(np.clip(wanted.sum(), rule.least, rule.most))
    if count == rule.most:
        reason = "max_features"
    elif rule.automatic and (significant & ~wanted).any():
        reason = "threshold"
    else:
        reason = _why_no_more(problem, float(rule.level(count, int(usable.sum()))))
    nobody = np.full(len(order), -1)
    return Selection(order[:count], tests, reason, significant, nobody > 0, nobody, nobody)


def _over_threshold(steps: list[Step], threshold: float) -> list[Step]:
    """The steps that reach it, a pair by its whole score; and the partners that those need."""
    enough = [step for step in steps if step.score * (1 + step.is_half) >= threshold]
    needed = {feature for step in enough for feature in (step.feature, step.partner)}
    return [step for step in steps if step.feature in needed]


class Search:
    """A path that grows. `on_pick` is told of each pick, and stops the search by returning true."""

    def __init__(
        self,
        method: Method,
        rule: StopRule,
        include: Sequence[int],
        on_pick: Callable[[], bool] = bool,
    ) -> None:
        self.method, self.rule, self.on_pick = method, rule, on_pick
        self.path, self.n_fixed = method.include(include), len(include)
        self.usable = testable(method)
        self.usable[list(include)] = False
        self.n_tested = int(self.usable.sum())

    @property
    def remaining(self) -> Array:
        remaining = self.usable.copy()
        remaining[[step.feature for step in self.path]] = False
        return remaining

    def level(self, n_picks: int) -> float:
        return float(self.rule.level(n_picks - self.n_fixed, self.n_tested))

    def extend(self, most: int, insist: bool) -> str | None:
        """Add picks until there are `most`. Returns the reason if a setting stopped it sooner."""
        while len(self.path) < most and (remaining := self.remaining).any():
            steps = proposed = self.method.propose(self.path, remaining, most, self.level, insist)
            if self.rule.threshold and not insist:
                scored = self.method.scored(self.path + proposed)[len(self.path) :]
                enough = {step.feature for step in _over_threshold(scored, self.rule.threshold)}
                steps = [step for step in proposed if step.feature in enough]
            for step in steps:
                self.path = [*self.path, step]
                if self.on_pick():
                    return "callback"
            if len(steps) < len(proposed):
                return "threshold"
            if not steps:
                break
        return None

    def fill(self, size: int) -> None:
        """A fixed number may call for features that cannot be tested."""
        spare = np.setdiff1d(np.arange(len(self.usable)), [step.feature for step in self.path])
        spare = spare[np.argsort(~self.usable[spare], kind="stable")]
        self.path = self.path + [Step(f) for f in spare[: max(size - len(self.path), 0)].tolist()]


def greedy_search(problem: Problem, search: Search) -> Selection:
    method, rule, reason = search.method, search.rule, None
    if rule.automatic:
        reason = search.extend(rule.most, insist=False)
        if not reason and len(search.path) >= rule.most and search.remaining.any():
            reason = "max_features"
        reason = (
            reason or _why_no_more(problem, search.level(len(search.path)))
            if search.remaining.any()
            else "nothing_left"
        )
        if reason != "callback":
            staying = max(search.level(len(search.path)), rule.alpha * STAYING_SHARE)
            search.path = method.pruned(search.path, search.n_fixed, staying)
    if reason != "callback":
        reason = search.extend(rule.least, insist=True) or reason or "n_features_to_select"
    path, remaining = method.scored(search.path), search.remaining
    tests = method.given(path, remaining)
    if reason != "callback":
        search.fill(rule.least)
    path += search.path[len(path) :]

    order = np.array([step.feature for step in path], np.intp)
    remaining = search.remaining
    tests.put(~remaining, 0, 0, 0, 1)
    has_run_out = reason in ("nothing_left", "too_few_rows")  # so none has passed the full test
    significant = remaining & (tests.pvalue <= search.level(len(path))) & (not has_run_out)
    closest, partners = np.full((2, len(remaining)), -1)
    for step in path:
        tests.put(
            step.feature,
            step.score,
            step.statistic,
            step.dof,
            1.0 if step.pvalue is None else step.pvalue,
        )
        partners[step.feature] = step.partner if step.partner in order else -1
    redundant = (
        rule.significant(method.decisive, search.n_tested) & remaining & ~significant & bool(path)
    )
    if redundant.any():
        closest[redundant] = closest_selected(problem, np.flatnonzero(redundant), order)
    return Selection(order, tests, reason, significant, redundant, closest, partners)
