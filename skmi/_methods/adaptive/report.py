"""The figures of a finished path: for each pick, and for each feature that was left out."""

from dataclasses import replace

import numpy as np

from ..._kernels import forward
from ..._kernels.compile import Array
from ..._statistics.bases import Bases
from ..._statistics.chi2 import Tests, chi2_pvalue, information_of, wilks_g
from .. import Step
from .counter import Counter
from .path import Path, as_tests
from .scores import path_scores
from .screen import Screen

_PLAINLY_SIGNIFICANT = 1e-4


def _modelled(model: Path, path: list[Step], inflation: Array) -> list[Step]:
    """Each step with the model's score, and with the search's test if it has had no other."""
    problem, steps = model.working.problem, list[Step]()
    scores = dict(zip(model.features, path_scores(model, inflation).tolist(), strict=True))
    tests = {pick.features[0]: (pick.statistic, pick.dof) for pick in model.picks}
    for f in [step.feature for step in path[:1]]:
        scores[f] = problem.marginal.score[f]
        tests[f] = problem.marginal.statistic[f], problem.marginal.dof[f]
    for step in path:
        score = scores.get(step.feature, 0.0)
        if step.pvalue is None:
            step = step.tested(*tests.get(step.feature, (0.0, 0.0)))
        elif not (step.is_modelled and score):
            score = max(score, step.score or (step.statistic - step.dof) / (2 * problem.schema.n))
        steps.append(replace(step, score=score))
    return steps


def scored_steps(model: Path, path: list[Step], counter: Counter, inflation: Array) -> list[Step]:
    """By counting while the table is well filled, and then by the model."""
    problem = model.working.problem
    steps = _modelled(model, path, inflation)
    given = list[int]()
    for i, step in enumerate(steps):
        own = problem.features.columns(step.feature)
        if len(own) > 1 or not (counted := counter.filled_test(given, own[0])):
            break
        if not step.is_half and (
            not given or counted.pvalue <= max(step.pvalue or 0, _PLAINLY_SIGNIFICANT)
        ):
            steps[i] = replace(step.tested(counted.statistic, counted.dof), score=counted.gain)
        given += own
    left = problem.target.entropy or np.inf
    for i, step in enumerate(steps):
        steps[i] = step = replace(step, score=min(step.score, left))
        left -= step.score
        if i and step.is_half and (first := steps[i - 1]).feature == step.partner:
            test = max(first, step, key=lambda own: own.statistic)
            score = (first.score + step.score) / 2
            steps[i - 1 : i + 1] = (
                replace(own.tested(test.statistic, test.dof), score=score) for own in (first, step)
            )
    return steps


def screen_tests(model: Path, screen: Screen) -> Tests:
    """Each feature's best form against the residual."""
    problem, rank = model.working.problem, len(screen.probes[0].rows)
    n, columns = problem.schema.n, problem.features.firsts
    best, dof = (screen.form[columns, 0], columns), problem.bases.form_dof
    explained, own = screen.statistics[best] / n, dof[best]
    statistic = wilks_g(explained, n - 1 - len(model.functions), own, rank)
    pvalues = np.minimum(chi2_pvalue(statistic, own * rank) * np.exp(Bases.costs(dof)[best] / 2), 1)
    scores = np.maximum(information_of(explained, own, rank) - own * rank / (2 * n), 0)
    return Tests(scores, statistic, own * rank * 1.0, pvalues)


def put_working_tests(model: Path, tests: Tests) -> None:
    """Inside the working set, each feature's best main term is known net of the whole model."""
    working, (_, layout, prices) = model.working, model.working.packed
    at = np.flatnonzero((model.last[:, forward.N_NEW] == 1) & (layout[:, forward.SECOND] < 0))
    at = at[np.argsort(model.last[at, forward.EVIDENCE], kind="stable")]
    found = as_tests(working, model.last[at])
    features = working.features[layout[at, forward.FIRST]]
    pvalues = np.minimum(found.pvalue * np.exp(prices[at, forward.COST] / 2), 1)
    tests.put(features, found.score, found.statistic, found.dof, pvalues)
