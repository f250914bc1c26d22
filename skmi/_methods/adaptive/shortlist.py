"""From screens to the few proposals that deserve an exact test."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.screen import CURVE, LEVELS, TREND
from .evidence import INTERACTION_SHARE, MAIN_SHARE
from .model import Model
from .scoretest import Proposal
from .screening import Screen
from .terms import Term, Terms

Partner = tuple[int, ...]  # sorted columns, whose joint coarse groups are strata
Interaction = tuple[float, int, Partner, int]  # surprise, column, partner, kind

_INTERACTION_FORMS = 3  # a product of trends, a trend per stratum, free cells
_MOST_SLOPES = 32
_KNOTS = (9, 17, 33, 65)
# Each resolution of a surface, and the next one to try once it is in the model.
_FINER_SURFACES = {(3, 3): (7, 7), (17, 1): (33, 3), (1, 17): (3, 33)}


def top(values: Array, count: int) -> Array:
    """The places of the largest values, largest first; among equals, the earliest."""
    if len(values) > 50 * count:
        near = np.flatnonzero(values >= np.partition(values, -count)[-count])
        return near[np.argsort(-values[near], kind="stable")[:count]]
    return np.argsort(-values, kind="stable")[:count]


def main_effects(terms: Terms, screen: Screen, place: int, kind: int) -> list[Proposal]:
    """A column's simplest term, and the richer one that the screen preferred, if it did."""
    column, shares = int(screen.columns[place]), screen.shares[place].sum(axis=1) * MAIN_SHARE
    if not screen.dof[place, TREND].any():
        whole = terms.schema.sizes[column] == 2 and terms.n_values(column) == 2
        return [
            Proposal(
                column, (terms.trend(column) if whole else terms.levels(column),), shares[LEVELS]
            )
        ]
    trend = terms.trend(column)
    proposals = [Proposal(column, (trend,), shares[TREND])]
    if kind != TREND:
        richer = terms.bends(column) if kind == CURVE else terms.levels(column)
        proposals.append(Proposal(column, (trend, richer), shares[kind]))
    return proposals


def _interaction_terms(terms: Terms, column: int, partner: Partner, kind: int) -> list[Term]:
    columns = tuple(sorted((column, *partner)))
    found = []
    if len(partner) == 1 and all(terms.n_values(j) > 2 for j in columns):
        found.append(terms.surface(*columns))
    if kind == TREND and terms.count_cells(partner) <= _MOST_SLOPES:
        found.append(terms.slopes(column, partner))
    elif terms.can_join(columns):
        found.append(terms.joint(columns))
    return found


def interactions(terms: Terms, found: Interaction, n_partners: int) -> list[Proposal]:
    _, column, partner, kind = found
    share = INTERACTION_SHARE / _INTERACTION_FORMS / max(n_partners, 1)
    given = (terms.joint(partner),)
    return [
        Proposal(column, (terms.main(column), term), share, given, partner[-1])
        for term in _interaction_terms(terms, column, partner, kind)
    ]


def stand_ins(terms: Terms, column: int, partner: Partner) -> tuple[Term, ...]:
    """The ways in which a selected column could interact with `partner`, which may hold it."""
    found, columns = [], tuple(sorted({column, *partner}))
    if terms.n_values(column) > 2 and terms.count_cells(partner) <= _MOST_SLOPES:
        found.append(terms.slopes(column, partner))
    if terms.can_join(columns):
        found.append(terms.joint(columns))
    return tuple(found)


def interaction_refinements(terms: Terms, found: Interaction) -> list[Proposal]:
    _, column, partner, kind = found
    return [Proposal(column, (t,)) for t in _interaction_terms(terms, column, partner, kind)]


def finer_curves(terms: Terms, model: Model, column: int) -> list[Proposal]:
    """The next steps up in resolution for a selected column."""
    has, n_values = model.design.places, terms.n_values(column)
    if n_values <= _KNOTS[0]:
        ladder = [terms.bends(column)] * (n_values > 4) + [terms.levels(column)]
    else:
        ladder = [terms.bends(column)]
        for knots in _KNOTS:
            ladder.append(terms.spline(column, knots))
            if knots >= n_values or 40 * knots > terms.schema.n:
                break
        if terms.schema.repeats[column] and n_values > knots:
            ladder.append(terms.levels(column))
    reached = max((i for i, term in enumerate(ladder) if term in has), default=-1)
    return [Proposal(column, (term,)) for term in ladder[reached + 1 : reached + 3]]


def finer_surface(terms: Terms, model: Model, columns: Sequence[int]) -> list[Proposal]:
    """The next step up for the interaction of two selected number columns."""
    first, second = sorted(columns)
    if min(terms.n_values(first), terms.n_values(second)) <= 5:
        return []
    proposals = []
    for steps in _FINER_SURFACES.items():
        for sides in steps:
            if 100 * sides[0] * sides[1] > terms.schema.n:
                break
            if (term := terms.surface(first, second, sides)) not in model.design.places:
                proposals.append(Proposal(second, (term,)))
                break
    return proposals


def generous_terms(terms: Terms, columns: Sequence[int]) -> list[Term]:
    """A model in `columns` that is about as fine as the rows can afford, needed or not."""
    n, found = terms.schema.n, []
    numeric = [j for j in columns if terms.n_values(j) > _KNOTS[0]]
    knots = max([k for k in _KNOTS if k**2.5 < 2 * n / max(len(numeric), 1) ** 0.5], default=0)
    for j in columns:
        if j not in numeric:
            found.append(terms.levels(j))
        else:
            found += [terms.trend(j), terms.bends(j), *([terms.spline(j, knots)] if knots else [])]
    room = min(n / 10, 300) - sum(term.size for term in found if not term.wide)
    pairs = list(combinations(sorted(columns), 2))
    if 9 * len(pairs) < room:
        for pair in pairs:
            if pair[0] in numeric and pair[1] in numeric:
                found.append(terms.surface(*pair, (3, 3)))
            elif terms.count_cells(pair) < room / len(pairs):
                found.append(terms.joint(pair))
                found += [terms.slopes(j, (k,)) for j, k in (pair, pair[::-1]) if j in numeric]
    return found
