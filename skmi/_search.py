"""The greedy search and the plain ranking, for any method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ._kernels.compile import Array
from ._kernels.information import entropy_of
from ._methods import Method, Step, Tests
from ._methods.overlap import closest_selected
from ._stop import StopRule, rows_ran_out
from ._tables.schema import Schema
from ._tables.table import Table

_PRUNE_LEVEL = 0.2  # of alpha: a pick stays on less evidence than it took to get in


@dataclass
class Selection:
    order: Array  # the kept columns, best or first picked first
    tests: Tests  # per column
    stop_reason: str
    significant: Array
    redundant: Array  # informative alone, and not given the selection
    closest: Array  # for those, the selected column that overlaps most; otherwise -1
    partners: Array  # for picks, the column that they interact with; otherwise -1


def testable(method: Method) -> Array:
    return method.marginal.dof > 0


def target_entropy(schema: Schema) -> float:
    return entropy_of(schema.of(schema.counts, schema.target))


def _why_no_more(schema: Schema, level: float) -> str:
    entropy = target_entropy(schema) if schema.n_classes else np.log(2)
    too_few = rows_ran_out(schema.n, max(schema.n_classes - 1, 1), level, entropy)
    return "too_few_rows" if too_few else "nothing_left"


def rank_columns(method: Method, schema: Schema, rule: StopRule) -> Selection:
    tests, usable = method.marginal, testable(method)
    significant = rule.significant(method.decisive, int(usable.sum()))
    wanted = significant & (tests.score >= rule.threshold) & rule.automatic
    order = np.lexsort((tests.pvalue, ~usable, -tests.score, ~wanted))
    count = int(np.clip(wanted.sum(), rule.least, rule.most))
    if count == rule.most:
        reason = "max_features"
    elif rule.automatic and (significant & ~wanted).any():
        reason = "threshold"
    else:
        reason = _why_no_more(schema, float(rule.level(count, int(usable.sum()))))
    nobody = np.full(len(order), -1)
    return Selection(order[:count], tests, reason, significant, nobody > 0, nobody, nobody)


def greedy_search(
    method: Method,
    table: Table,
    rule: StopRule,
    include: Sequence[int],
    as_task: Callable[[Callable[[], str | None]], str | None],
) -> Selection:
    """`as_task` runs one step and returns its reason to stop, or a reason of its own."""
    schema, usable = table.schema, testable(method)
    usable[list(include)] = False
    remaining, n_tested = usable.copy(), int(usable.sum())

    def level() -> float:
        return float(rule.level(len(method.path) - len(include), n_tested))

    def advance(candidates: Array) -> str | None:
        insist = len(method.path) < rule.least
        if not candidates.size:
            return "nothing_left"
        room = rule.most - len(method.path)
        step = method.propose(candidates, level(), room, insist)
        if step is None:
            return _why_no_more(schema, level())
        if not insist and max(step.score, step.promised) < rule.threshold:
            return "threshold"
        method.take(step)
        remaining[step.column] = False
        return None

    def replay(columns: set[int]) -> None:
        """Pick `columns` again, so that no gain is conditional on one that was dropped."""
        method.restart()
        method.include(include)
        while columns:
            step = method.propose(np.array(sorted(columns)), level(), len(columns), True)
            assert step is not None
            method.take(step)
            columns.remove(step.column)

    method.include(include)
    reason = None
    while reason is None:
        if len(method.path) >= rule.most:
            full = "max_features" if rule.automatic else "n_features_to_select"
            reason = full if remaining.any() or not rule.automatic else "nothing_left"
        else:
            reason = as_task(lambda: advance(np.flatnonzero(remaining)))

    picks = [step.column for step in method.path[len(include) :]]
    if rule.automatic and reason != "callback" and len(method.path) > rule.least and picks:
        dropped = method.redundant(picks, max(level(), rule.alpha * _PRUNE_LEVEL))
        if dropped := dropped[: len(method.path) - rule.least]:
            replay(set(picks) - set(dropped))
            remaining[dropped] = True
            # Several columns may each be needless beside the others, and yet not all at once.
            returning = np.sort(dropped)
            while advance(returning[remaining[returning]]) is None:
                pass

    tests = method.given_selection(np.flatnonzero(remaining))
    significant = remaining & (tests.pvalue <= level())
    path = list(method.path)
    if reason != "callback":  # a fixed number may call for columns that cannot be tested
        spare = np.setdiff1d(np.flatnonzero(~usable), include)[: max(rule.least - len(path), 0)]
        path += [Step(int(column), 0.0, 0.0, 0.0, False) for column in spare]
        reason = reason if rule.automatic else "n_features_to_select"
    order = np.array([step.column for step in path], np.intp)
    closest, partners = np.full((2, schema.target), -1)
    for step in path:
        tests.put(step.column, step.score, step.statistic, step.dof, step.pvalue)
        partners[step.column] = step.partner if step.partner in order else -1
    redundant = rule.significant(method.decisive, n_tested) & remaining & ~significant
    redundant &= bool(path)
    if redundant.any():
        closest[redundant] = closest_selected(table, np.flatnonzero(redundant), order)
    return Selection(order, tests, reason, significant, redundant, closest, partners)
