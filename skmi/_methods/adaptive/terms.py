"""Terms: the blocks of functions by which a feature can enter the model."""

from typing import NamedTuple

from ..._settings import CATEGORY_SHARE, CURVE_SHARE, LEVELS_SHARE, TREND_SHARE
from ..._statistics.bases import AS_CURVE, AS_LEVELS, AS_TREND, Function
from ..._statistics.chi2 import cost_of
from ..problem import Problem

N_CONTRASTS = 4  # levels of a category that take part in an interaction
PROFILE = -2  # in place of a function's factor: it is a row of the working set's `profiles`
_COSTS = [float(cost_of(share)) for share in (TREND_SHARE, CURVE_SHARE, LEVELS_SHARE)]
_CATEGORY_COST = float(cost_of(CATEGORY_SHARE))


class Term(NamedTuple):
    functions: tuple[Function, ...]
    first: int  # the features that it needs
    second: int = -1
    cost: float = 0.0
    is_pair: bool = False  # it brings both features in at once
    extra_dof: float = 0.0  # for a profile: the levels that it stands for, less its functions
    is_rich: bool = False  # it makes the model much larger, and so must win by a margin

    @property
    def key(self) -> tuple[tuple[Function, ...], bool]:
        return self.functions, self.is_pair


def main_term(problem: Problem, feature: int, form: int) -> Term:
    """A category, or a number of two values, has only one form."""
    columns = problem.features.columns(feature)
    if not any(problem.bases.form_dof[AS_CURVE, j] for j in columns):
        return Term(problem.functions(feature, AS_TREND), feature, cost=_CATEGORY_COST)
    if form == AS_LEVELS and (len(columns) > 1 or not problem.bases.form_dof[form, columns[0]]):
        form = AS_CURVE
    return Term(
        problem.functions(feature, form),
        feature,
        cost=_COSTS[form],
        is_rich=form == AS_LEVELS,
    )


def interaction_terms(
    problem: Problem, j: int, k: int, cost: float, as_pair: bool = False
) -> list[Term]:
    """The products of two columns' contrasts, and for numbers the product of their trends alone."""
    j, k, bases = min(j, k), max(j, k), problem.bases
    a, b = (int(problem.features.owners[column]) for column in (j, k))
    left, right = bases.contrasts(j, N_CONTRASTS), bases.contrasts(k, N_CONTRASTS)
    first = [
        rows[:1] if problem.schema.ordered[column] else rows
        for rows, column in ((left, j), (right, k))
    ]
    forms = dict.fromkeys(
        tuple((j, f, k, g) for f in x for g in y) for x, y in (first, (left, right))
    )
    cost += float(cost_of(1 / len(forms)))
    own = () if as_pair else problem.functions(a, AS_TREND) + problem.functions(b, AS_TREND)
    return [
        Term(own + products, a, b, cost, as_pair, is_rich=True)
        for products in forms
        if products and a != b
    ]
