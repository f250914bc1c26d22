"""Rounds of screening and searching, until the working set holds all that the path needs."""

from dataclasses import dataclass, replace

import numpy as np

from ..._kernels.compile import Array
from ..._settings import (
    ALL_ROWS_UP_TO,
    INTERACTION_SHARE,
    LEVELS_SHARE,
    NEW_COLUMNS,
    NEW_INTERACTIONS,
    PAIR_SHARE,
    REFINING_BAR,
    WHOLE_GRAM,
)
from ..._statistics.bases import AS_CURVE, AS_LEVELS, AS_TREND
from ..._statistics.chi2 import cost_of, evidence_of
from ..._statistics.dependent import test_by_units
from ..._statistics.design import Residuals
from ..._statistics.marginal import AS_EXACT_LEVELS
from ..._statistics.series import fit_whitener
from ..problem import Problem
from .pairs import promising_pairs
from .path import Path, Request, search
from .screen import Screen, level_means, run_screen
from .terms import PROFILE, Term, interaction_terms, main_term
from .working_set import WorkingSet

_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Knowledge:
    """What the passes so far have shown."""

    working: WorkingSet
    promise: Array  # per feature, the most evidence that it has had as a main effect
    inflation: Array  # per feature, for the search
    screen: Screen | None = None
    screened: frozenset[int] = frozenset()  # the features of the path that `screen` is for
    has_seen_pairs: bool = False

    @staticmethod
    def of(problem: Problem) -> "Knowledge":
        alone, features = problem.alone, problem.features
        inflation = features.greatest(alone.inflation)
        if problem.schema.sampling.time_ordered:  # the Gram matrix is filtered
            inflation = np.ones(len(features))
        return Knowledge(WorkingSet.empty(problem), features.greatest(alone.evidence), inflation)

    def path(self, request: Request) -> Path:
        return search(self.working, request, self.promise, self.inflation)

    def forced(self, features: list[int]) -> Path:
        nothing = np.zeros(len(self.promise), bool)
        return self.path(Request(features, nothing, len(features), len(features), np.inf))


def best_of(values: Array, size: int, bar: float = -1e29) -> Array:
    """The places of the greatest values over `bar`, the greatest first, and the earlier of equals."""
    at = np.flatnonzero(values > bar)
    if len(at) > 4 * size:
        at = at[values[at] >= np.partition(values[at], -size)[-size]]
    return at[np.argsort(-values[at], kind="stable")[:size]]


def _main_terms(problem: Problem, feature: int, form: int = AS_TREND) -> list[Term]:
    """On a long table, a form beyond the trend joins only once a screen has called for it."""
    alone = int(problem.alone.form[problem.features.firsts[feature]])
    forms = {AS_TREND, min(alone, AS_LEVELS), form}
    if problem.schema.sampling.n_rows <= ALL_ROWS_UP_TO or AS_LEVELS in forms:
        forms.add(AS_CURVE)
    return [main_term(problem, feature, form) for form in sorted(forms)]


def _with_profiles(
    working: WorkingSet, path: Path, residual: Residuals, columns: list[int]
) -> WorkingSet:
    """A column of many levels enters by the residual's means in them, and pays for every level."""
    problem, terms, profiles = working.problem, list[Term](), list[Array]()
    for j, (means, explained, n_levels) in zip(
        columns, level_means(path, residual, columns), strict=True
    ):
        feature, share = (
            int(problem.features.owners[j]),
            LEVELS_SHARE if problem.schema.ordered[j] else 1,
        )
        if evidence_of(explained, (n_levels - 1) * len(means)) < REFINING_BAR:
            continue
        first = len(working.profiles) + len(profiles)
        profiles += list(means / max(explained / len(means) / problem.schema.n, 1e-12) ** 0.5)
        functions = [f for f in working.rows if f[0] == j and f[2] == PROFILE][: len(means)]
        functions += [(j, first + k, PROFILE, 0) for k in range(len(means))]
        extra = (n_levels - 1) * len(means) / working.views[1][0, 2] - len(functions)
        terms.append(
            Term(tuple(functions), feature, cost=float(cost_of(share)), extra_dof=max(extra, 0))
        )
    return working.extended(terms, profiles)


def seeded(knowledge: Knowledge, request: Request) -> Knowledge:
    """With the forced features and the most promising, or all those of a small table."""
    working, problem = knowledge.working, knowledge.working.problem
    size = max(request.least, NEW_COLUMNS) + NEW_COLUMNS
    n_functions = (
        problem.bases.form_dof[:, : problem.schema.n_features]
        .min(axis=0, where=problem.bases.form_dof[:, : problem.schema.n_features] > 0, initial=99)
        .sum()
        if len(request.allowed) < 100
        else np.inf
    )
    if (3 * n_functions) ** 2 * problem.schema.sampling.n_rows <= WHOLE_GRAM:
        size = len(request.allowed)
    wanted = np.append(
        request.forced, best_of(np.where(request.allowed, knowledge.promise, -np.inf), size)
    )
    new = np.setdiff1d(wanted, working.features).astype(np.intp)
    working = working.extended(term for f in new.tolist() for term in _main_terms(problem, f))
    if columns := [
        j
        for j in problem.features.columns(*new.tolist())
        if problem.alone.form[j] == AS_EXACT_LEVELS
    ]:
        start = replace(knowledge, working=working).forced([])
        working = _with_profiles(working, start, start.residual(), columns)
    return replace(knowledge, working=working)


def _new_main_terms(path: Path, screen: Screen, allowed: Array, bar: float) -> list[Term]:
    """The columns that might have beaten the pick that followed each screened prefix."""
    problem, terms = path.working.problem, []
    owners = problem.features.owners
    is_outside = allowed.copy()
    is_outside[path.working.features] = False
    for i, probe in enumerate(screen.probes):
        if probe.partner == -1:
            rival = min([p.evidence for p in path.picks[probe.n_picks - (i == 0) :][:1]] or [bar])
            rival = min(rival, bar) if i == 0 and path.picks and rival > bar > 0 else rival
            # A column that the picks partly span shows less here than it would add.
            evidence, least = screen.evidence[:, i], min(rival / 4, rival)
            size = max(NEW_COLUMNS, len(path.picks) // 2) if i == 0 else NEW_COLUMNS // 3
            chosen = best_of(np.where(is_outside[owners], evidence, -np.inf), size, least)
            richer = np.flatnonzero(
                ~is_outside[owners] & (evidence > REFINING_BAR) & (screen.form[:, i] > 0)
            )
            for j in (
                *chosen.tolist(),
                *richer[np.isin(owners[richer], path.working.features)].tolist(),
            ):
                terms += _main_terms(problem, int(owners[j]), int(screen.form[j, i]))
    return terms


def _new_interactions(path: Path, screen: Screen, allowed: Array, bar: float) -> list[Term]:
    problem, found = path.working.problem, []
    owners, cost = (
        problem.features.owners,
        float(cost_of(INTERACTION_SHARE / max(len(path.picks), 1))),
    )
    is_picked = np.isin(owners, path.features)
    needed = np.where(is_picked, REFINING_BAR, max(bar, REFINING_BAR)) / 2 + cost
    if probes := [i for i, probe in enumerate(screen.probes) if probe.partner >= 0]:
        partners = np.array([screen.probes[i].partner for i in probes])
        evidence = (
            screen.evidence[:, probes]
            - np.where(allowed[owners] | is_picked, needed, np.inf)[:, None]
        )
        evidence[partners, np.arange(len(probes))] = -np.inf
        for among in is_picked, ~is_picked:
            best = best_of(
                np.where(among[:, None], evidence, -np.inf).ravel(), 4 * NEW_INTERACTIONS, 0
            )
            pairs = dict.fromkeys(
                tuple(sorted((int(j), int(partners[i]))))
                for j, i in zip(*np.divmod(best, len(probes)), strict=True)
            )
            new = [
                own
                for j, k in pairs
                if (own := interaction_terms(problem, j, k, cost))
                and own[0].key not in path.working.keys
            ]
            found += [term for own in new[:NEW_INTERACTIONS] for term in own]
    return found


def _new_pairs(
    path: Path, screen: Screen, allowed: Array, promise: Array, bar: float
) -> list[Term]:
    problem, owners = path.working.problem, path.working.problem.features.owners
    free = allowed[owners] & ~np.isin(owners, path.features)
    columns = best_of(np.where(free, promise[owners], -np.inf), len(owners))
    cost, terms = float(cost_of(PAIR_SHARE / max(len(columns) / 2, 1))), []
    for j, k in promising_pairs(problem, screen.residual, columns, (bar + cost) / 2):
        terms += interaction_terms(problem, j, k, cost, as_pair=True)
        terms += interaction_terms(problem, j, k, float(cost_of(INTERACTION_SHARE)))
    return terms


def _fitted_to_units(knowledge: Knowledge, path: Path) -> Knowledge:
    """How rows depend on each other is a matter of the residual, and so changes with the path."""
    working, problem = knowledge.working, knowledge.working.problem
    residual = path.residual()
    if not len(residual.coefficients):
        return knowledge
    if problem.schema.sampling.time_ordered:
        return replace(knowledge, working=working.filtered(fit_whitener(problem.table, residual)))
    columns = np.array(problem.features.columns(*working.features.tolist()), np.intp)
    leading, by_column = (
        Residuals(residual.design, residual.coefficients[:1]),
        problem.alone.inflation.copy(),
    )
    by_column[columns] = test_by_units(problem.table, problem.bases, columns, leading, 1)[5]
    return replace(knowledge, inflation=problem.features.greatest(by_column))


def screened(knowledge: Knowledge, path: Path) -> Knowledge:
    if knowledge.screen and knowledge.screened == set(path.features):
        return knowledge
    problem = knowledge.working.problem
    screen = run_screen(path, problem.alone.inflation)
    mains = [i for i, probe in enumerate(screen.probes) if probe.partner == -1]
    shown = problem.features.greatest(screen.evidence[:, mains].max(axis=1))
    promise = np.maximum(knowledge.promise, shown)
    return replace(knowledge, screen=screen, screened=frozenset(path.features), promise=promise)


def _widened(knowledge: Knowledge, path: Path, request: Request) -> Knowledge:
    problem, screen, allowed = knowledge.working.problem, knowledge.screen, request.allowed
    assert screen
    is_short = len(path.features) < request.most
    bar = request.bar if is_short or not path.picks else path.picks[-1].evidence
    terms = _new_main_terms(path, screen, allowed, bar) + _new_interactions(
        path, screen, allowed, bar
    )
    n_sure = sum(len(pick.features) for pick in path.picks if pick.evidence > request.bar)
    if n_sure + 2 <= request.most and not knowledge.has_seen_pairs:
        terms += _new_pairs(path, screen, allowed, knowledge.promise, request.bar)
        knowledge = replace(knowledge, has_seen_pairs=True)
    needed = {f for term in terms for f in (term.first, term.second) if f >= 0}
    terms += [
        term
        for f in sorted(needed - set(knowledge.working.features.tolist()))
        for term in _main_terms(problem, f)
    ]
    working = knowledge.working.extended(terms)
    owners = problem.features.owners
    has_levels = (
        problem.schema.has_many_levels[: len(owners)]
        & allowed[owners]
        & ~np.isin(owners, path.features)
    )
    grown = _with_profiles(working, path, screen.residual, np.flatnonzero(has_levels).tolist())
    return replace(knowledge, working=grown)


def explore(knowledge: Knowledge, request: Request) -> tuple[Knowledge, Path]:
    """The path that `request` asks for. Its features are those that the last screen was for."""
    knowledge = seeded(knowledge, request)
    sure: set[int] | None = None
    for _ in range(_MOST_ROUNDS):
        path = knowledge.path(request)
        if knowledge.screen and knowledge.screened == set(path.features):
            break
        if path.working.problem.schema.sampling.n_units:
            for _ in range(1 + (knowledge.screen is None)):
                knowledge = _fitted_to_units(knowledge, path)
                path = knowledge.path(request)
        knowledge = screened(knowledge, path)
        before, sure = (
            sure,
            {f for pick in path.picks if pick.evidence > request.bar for f in pick.features},
        )
        if sure == before:  # past the evidence, there is always some column that seems better
            break
        knowledge = _widened(knowledge, path, request)
    return knowledge, path
