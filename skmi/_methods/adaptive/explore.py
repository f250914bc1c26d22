"""Rounds of screening and searching, until the working set holds all that the path needs."""

from dataclasses import dataclass, replace

import numpy as np

from ..._kernels.compile import Array
from ..._settings import (
    INTERACTION_ROUNDS,
    NEW_COLUMNS,
    REFINING_BAR,
    WAITING_SHARE,
)
from ..._statistics.dependent import test_by_units
from ..._statistics.design import Residuals
from ..._statistics.marginal import AS_EXACT_LEVELS
from ..._statistics.series import fit_whitener
from ..problem import Problem
from .path import Path, Request, search
from .proposals import (
    best_of,
    first_terms,
    interaction_proposals,
    level_terms,
    pair_terms,
    widened,
    with_profiles,
)
from .screen import Screen, run_screen
from .working_set import WorkingSet


@dataclass(frozen=True)
class Knowledge:
    """What the passes so far have shown."""

    working: WorkingSet
    promise: Array  # per feature, the most evidence that it has had as a main effect
    inflation: Array  # per feature, for the search
    screen: Screen | None = None
    screened: frozenset[int] = frozenset()  # the features of the path that `screen` is for
    has_seen_pairs: bool = False
    n_rounds: int = 0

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


def seeded(knowledge: Knowledge, request: Request) -> Knowledge:
    """With the forced features, and the most promising of those allowed."""
    working = knowledge.working
    problem = knowledge.working.problem
    size = max(request.least, NEW_COLUMNS) + NEW_COLUMNS
    best = best_of(np.where(request.allowed, knowledge.promise, -np.inf), size)
    best = best[: size * (len(working.features) < size)]
    new = sorted({*request.forced, *map(int, best)} - set(working.features.tolist()))
    columns = np.array(problem.features.columns(*new), np.intp)
    forms = problem.alone.form[columns]
    terms = first_terms(problem, new)
    working = working.extended(
        terms + level_terms(problem, columns, forms, problem.alone.evidence[columns])
    )
    if (columns := columns[forms == AS_EXACT_LEVELS]).size:
        start = replace(knowledge, working=working).forced([])
        working = with_profiles(
            working, start, start.residual(), columns, np.full(len(columns), REFINING_BAR)
        )
    return replace(knowledge, working=working)


def _fitted_to_units(knowledge: Knowledge, path: Path) -> Knowledge:
    """How rows depend on each other is a matter of the residual, and so changes with the path."""
    working, problem = knowledge.working, knowledge.working.problem
    residual = path.residual()
    if not len(residual.coefficients):
        return knowledge
    if problem.schema.sampling.time_ordered:
        return replace(knowledge, working=working.filtered(fit_whitener(problem.table, residual)))
    columns = np.array(problem.features.columns(*working.features.tolist()), np.intp)
    leading = Residuals(residual.design, residual.coefficients[:1])
    by_column = problem.alone.inflation.copy()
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


def _widened(knowledge: Knowledge, path: Path, request: Request, n_sure: int) -> Knowledge:
    """Pairs are looked at once, when single features have run out."""
    screen = knowledge.screen
    assert screen
    free, pairs = request.allowed.copy(), []
    free[path.features] = False
    free = free[path.working.problem.features.owners]
    if n_sure + 2 <= request.most and not knowledge.has_seen_pairs:
        pairs = pair_terms(path, screen, free, knowledge.promise, request.bar)
        knowledge = replace(knowledge, has_seen_pairs=True)
    bar = request.bar
    if path.picks and len(path.features) >= request.most:  # a newcomer must displace a pick
        bar = min(pick.evidence for pick in path.picks[-3:])
    if knowledge.n_rounds < INTERACTION_ROUNDS:
        # While the path still has room for them, strong main effects go first.
        has_room = n_sure < len(path.features)
        waiting = screen.evidence[free, 0].max(initial=0) * WAITING_SHARE * has_room
        pairs += interaction_proposals(path, screen, free, max(bar, request.bar), waiting)
    working = widened(path, screen, free, (bar, request.bar), pairs)
    return replace(knowledge, working=working, n_rounds=knowledge.n_rounds + 1)


def _sure_part(path: Path, request: Request) -> Path:
    is_sure = [
        pick.evidence > request.bar or pick.features[0] in request.forced for pick in path.picks
    ]
    return path.head(int(np.flatnonzero(is_sure).max(initial=-1)) + 1)


def explore(knowledge: Knowledge, request: Request) -> tuple[Knowledge, Path]:
    """The path that `request` asks for, once a screen has shown nothing that would change it."""
    knowledge, n_sure = replace(seeded(knowledge, request), n_rounds=0), -1
    settled: set[int] | None = None
    while True:
        path = knowledge.path(request)
        if path.working.problem.schema.sampling.n_units:
            for _ in range(1 + (knowledge.screen is None)):
                knowledge = _fitted_to_units(knowledge, path)
                path = knowledge.path(request)
        sure = _sure_part(path, request)
        kept = path if request.least == request.most else sure  # near misses seldom stay
        if knowledge.screen and knowledge.screened == set(kept.features):
            return knowledge, path
        if set(sure.features) == settled:  # picks past the evidence hardly move the residual
            return replace(knowledge, screened=frozenset(kept.features)), path
        settled = set(sure.features)
        knowledge = screened(knowledge, kept)
        before = n_sure
        n_sure = len(sure.features)
        if n_sure <= before and not _is_outdone(knowledge, kept, request):
            return knowledge, path
        knowledge = _widened(knowledge, kept, request, n_sure)
        if knowledge.working is path.working and len(sure.features) >= request.least:
            return knowledge, path


def _is_outdone(knowledge: Knowledge, path: Path, request: Request) -> bool:
    """Whether a column outside the working set is significant, and plainly beats the last pick."""
    assert knowledge.screen
    evidence = (
        path.working.problem.features.greatest(knowledge.screen.evidence[:, 0]) * request.allowed
    )
    evidence[path.working.features] = 0
    last = path.picks[-1].evidence if len(path.features) >= request.most > 0 else 0
    return bool(evidence.max() > max(request.bar, last))
