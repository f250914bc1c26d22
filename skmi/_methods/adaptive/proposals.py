"""The terms that a screen shows to be worth a place in the working set."""

from itertools import islice

import numpy as np

from ..._kernels.compile import Array
from ..._settings import (
    ALL_ROWS_UP_TO,
    INTERACTION_SHARE,
    LEVELS_SHARE,
    NEW_COLUMNS,
    NEW_INTERACTIONS,
    NEW_LEVEL_TERMS,
    PAIR_SHARE,
    REFINING_BAR,
    RICHER_MARGIN,
    WORTH_A_FUNCTION,
)
from ..._statistics.bases import AS_CURVE, AS_LEVELS, AS_TREND
from ..._statistics.chi2 import cost_of, evidence_of
from ..._statistics.design import Residuals
from ..problem import Problem
from .pairs import promising_pairs
from .path import Path
from .screen import Screen, level_means
from .terms import PROFILE, Term, interaction_terms, main_term
from .working_set import WorkingSet


def best_of(values: Array, size: int, bar: float = -1e29) -> Array:
    """The places of the greatest values over `bar`, in order. Ties go to the earlier."""
    at = np.flatnonzero(values > bar)
    if len(at) > 4 * size:
        at = at[values[at] >= np.partition(values[at], -size)[-size]]
    return at[np.argsort(-values[at], kind="stable")[:size]]


def first_terms(problem: Problem, features: list[int]) -> list[Term]:
    """On a long table, a form beyond the trend joins only once a pass has called for it."""
    is_short, terms = problem.schema.sampling.n_rows <= ALL_ROWS_UP_TO, []
    for feature in features:
        terms.append(main_term(problem, feature, AS_TREND))
        if is_short or problem.alone.form[problem.features.firsts[feature]] != AS_TREND:
            terms.append(main_term(problem, feature, AS_CURVE))
    return terms


def level_terms(problem: Problem, columns: Array, forms: Array, evidence: Array) -> list[Term]:
    """A function for each bin of a number is dear, so only the best few columns get them."""
    wants_bins = (forms == AS_LEVELS) & problem.schema.ordered[columns]
    best = best_of(np.where(wants_bins, evidence, -np.inf), NEW_LEVEL_TERMS)
    return [main_term(problem, int(problem.features.owners[j]), AS_LEVELS) for j in columns[best]]


def with_profiles(
    working: WorkingSet, path: Path, residual: Residuals, columns: Array, bars: Array
) -> WorkingSet:
    """A column of many levels enters by the residual's means in them, and pays for every level."""
    problem, terms, profiles = working.problem, list[Term](), list[Array]()
    found = level_means(path, residual, columns.tolist())
    for j, bar, (means, explained, n_levels) in zip(columns.tolist(), bars, found, strict=True):
        if evidence_of(explained / problem.alone.inflation[j], (n_levels - 1) * len(means)) < bar:
            continue
        first = len(working.profiles) + len(profiles)
        cost = cost_of(LEVELS_SHARE) * problem.schema.ordered[j]
        profiles += list(means / max(explained / len(means) / problem.schema.n, 1e-12) ** 0.5)
        functions = [f for f in working.rows if f[0] == j and f[2] == PROFILE][: len(means)]
        functions += [(j, first + k, PROFILE, 0) for k in range(len(means))]
        extra = max((n_levels - 1) * len(means) / working.views[1][0, 2] - len(functions), 0)
        feature, is_number = int(problem.features.owners[j]), bool(problem.schema.ordered[j])
        terms.append(Term(tuple(functions), feature, -1, cost, False, extra, is_number))
    return working.extended(terms, profiles)


def _refining_bar(problem: Problem) -> float:
    return max(REFINING_BAR, problem.schema.n * WORTH_A_FUNCTION) / 2


def _main_effects(path: Path, screen: Screen, free: Array, bar: float) -> list[Term]:
    """The columns that might have beaten the pick after each screened prefix, and richer forms."""
    problem, terms = path.working.problem, []
    is_inside = problem.features.marks(path.working.features)
    is_picked = problem.features.marks(path.features)
    n_new = NEW_COLUMNS * int(np.clip(problem.table.n_stored / 1e7, 1, 3))
    for i, probe in enumerate(screen.probes):
        if probe.partner != -1:
            continue
        evidence, forms = screen.evidence[:, i], screen.form[:, i]
        rival = path.picks[probe.n_picks].evidence if i else bar
        size = n_new // 3 if i else max(n_new, len(path.picks) // 2)
        outside = np.where(free & ~is_inside, evidence, -np.inf)
        # A column that the picks partly span shows less here than it would add.
        chosen = best_of(outside, size, min(rival / 4, rival))
        dof = problem.bases.form_dof[forms, np.arange(len(forms))]
        needed = np.where(is_picked, _refining_bar(problem) * dof, rival / 2)
        may_grow = ((free & is_inside) | (is_picked & (i == 0))) & (forms > AS_TREND)
        richer = np.flatnonzero(may_grow & (evidence > np.maximum(needed, REFINING_BAR)))
        at = np.append(chosen, richer)
        for feature, form in zip(problem.features.owners[at], forms[at], strict=True):
            terms.append(main_term(problem, int(feature), min(int(form), AS_CURVE)))
        terms += level_terms(problem, at, forms[at], evidence[at]) if i < 2 else []
    return terms


def interaction_proposals(
    path: Path, screen: Screen, free: Array, bar: float, waiting: float
) -> list[Term]:
    """The best few with free columns, and the best few among the picks.

    All need the evidence `waiting`.
    """
    problem = path.working.problem
    probes = [i for i, probe in enumerate(screen.probes) if probe.partner >= 0]
    if not probes:
        return []
    cost = float(cost_of(INTERACTION_SHARE / len(path.picks)))
    terms = list[Term]()
    partners = np.array([screen.probes[i].partner for i in probes])
    evidence = screen.evidence[:, probes] - cost
    evidence[partners, np.arange(len(probes))] = -np.inf
    picked = np.array(problem.features.columns(*path.features))
    for among, least in (np.flatnonzero(free), bar * 0.6), (picked, _refining_bar(problem)):
        best = best_of(evidence[among].ravel(), 3 * NEW_INTERACTIONS, max(least, waiting))
        places, which = np.divmod(best, len(probes))
        sides = among[places].tolist(), partners[which].tolist()
        pairs = dict.fromkeys(map(frozenset, zip(*sides, strict=True)))
        every = (interaction_terms(problem, min(pair), max(pair), cost) for pair in pairs)
        new = (own for own in every if own and own[0].key not in path.working.keys)
        terms += [term for own in islice(new, NEW_INTERACTIONS) for term in own]
    return terms


def pair_terms(path: Path, screen: Screen, free: Array, promise: Array, bar: float) -> list[Term]:
    problem, terms = path.working.problem, []
    columns = best_of(np.where(free, promise[problem.features.owners], -np.inf), len(free))
    cost = float(cost_of(PAIR_SHARE / max(len(columns) / 2, 1)))
    for j, k in promising_pairs(problem, screen.residual, columns, (bar + cost) * 0.8):
        terms += interaction_terms(problem, j, k, cost, as_pair=True)
        terms += interaction_terms(problem, j, k, float(cost_of(INTERACTION_SHARE)))
    return terms


def widened(
    path: Path, screen: Screen, free: Array, bars: tuple[float, float], others: list[Term]
) -> WorkingSet:
    """`free` masks the columns that may be picked next, and `bars` are the evidence of the pick
    to beat and the evidence that is significant."""
    working, problem, bar = path.working, path.working.problem, bars[0]
    terms = _main_effects(path, screen, free, bar) + others
    needed_features = {f for term in terms for f in (term.first, term.second) if f >= 0}
    new = needed_features - set(working.features.tolist())
    working = working.extended(first_terms(problem, sorted(new)) + terms)
    columns = np.flatnonzero(problem.schema.has_many_levels[: len(free)] & free)
    needed = np.maximum(RICHER_MARGIN * screen.evidence[columns, 0] + REFINING_BAR, max(bars) / 2)
    working = with_profiles(working, path, screen.residual, columns, needed)
    known = {term.first for term in working.terms if term.functions[0][2] != PROFILE}
    return working.extended(first_terms(problem, sorted(set(working.features.tolist()) - known)))
