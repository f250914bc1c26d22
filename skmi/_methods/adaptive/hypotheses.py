"""What the test of a pick is asked: which functions, given which model, and near which columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import CUBE, SQUARE
from ..._settings import CLOSE, N_NEIGHBOURS, RELATED, WIDTH
from ..._statistics.bases import AS_TREND, Function
from ..._statistics.grids import both_weights, is_ranked, measure_grids
from ..._tables.table import Block
from ..problem import Problem
from .path import Path, Pick
from .terms import PROFILE, main_term

Aspect = Enum("Aspect", "MEAN SHAPE JOINT")


class Form(NamedTuple):
    functions: list[Function]
    share: float  # of alpha


@dataclass(frozen=True)
class Hypothesis:
    """That some columns tell nothing more in any of these forms, given a model of others."""

    columns: list[int]
    forms: list[Form]
    given: list[int]
    model: list[Function]
    strengths: dict[int, float]  # the G between the columns and each one given
    view: int = 0
    aspect: Aspect = Aspect.MEAN
    context: tuple[Function, ...] = ()  # for the joint aspect, the factors of the first function
    is_weak: bool = True  # a strong candidate does without the power that the link adds
    is_generous: bool = False

    def without(self, columns: set[int]) -> "Hypothesis":
        """With these columns no longer given."""
        if columns.isdisjoint(self.given):
            return self
        forms = [Form(_without(form.functions, columns), form.share) for form in self.forms]
        given = [j for j in self.given if j not in columns]
        model = _without(self.model, columns)
        return replace(self, forms=forms, given=given, model=model)

    @cached_property
    def neighbours(self) -> list[int]:
        """The given columns that the candidate depends on, the nearest first."""
        related = [j for j in self.given if self.is_generous or self.strengths[j] > RELATED]
        return sorted(related, key=lambda j: -self.strengths[j])

    @cached_property
    def factors(self) -> list[Function]:
        """The functions of given columns that the candidate is multiplied by: of two at most."""
        products = [f for f in self.forms[0].functions if f[2] >= 0]
        sides = [
            (*own, -1, 0) for f in products for own in (f[:2], f[2:]) if own[0] not in self.columns
        ]
        first = list(dict.fromkeys(f[0] for f in sides))[:2]
        return [f for f in dict.fromkeys(sides) if f[0] in first]

    @property
    def partners(self) -> list[int]:
        return list(dict.fromkeys(f[0] for f in self.factors))

    @cached_property
    def around(self) -> list[int]:
        """The columns that a guard models richly."""
        nearest = self.neighbours[:N_NEIGHBOURS]
        return list(dict.fromkeys(nearest + self.partners)) if nearest else []

    def is_close(self, n: float) -> bool:
        return self.is_generous or sum(self.strengths[j] for j in self.given) > 2 * n * CLOSE

    @property
    def levels(self) -> int | None:
        """The column, if the candidate stands for its many levels."""
        return next((f[0] for f in self.forms[0].functions if f[2] == PROFILE), None)


def _without(functions: Sequence[Function], columns: set[int]) -> list[Function]:
    return [f for f in functions if f[0] not in columns and f[2] not in columns]


def forms_of(functions: list[Function], share: float) -> list[Form]:
    """These, and the same without curves, whose evidence may have been the model's own fault."""
    straight = [f for f in functions if f[2] == PROFILE or {SQUARE, CUBE}.isdisjoint(f[1::2])]
    is_simpler = 0 < len(straight) < len(functions)
    return [Form(own, share) for own in [functions, straight][: 1 + is_simpler]]


class Relations:
    """The G between pairs of columns, less what chance gives. Each pair is counted once."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._known = problem, dict[tuple[int, int], float]()

    def learn(self, columns: list[int], n_known: int = 0) -> None:
        """Of each of these columns from `n_known` on, with those before it."""
        asked = [
            (j, others)
            for i, j in enumerate(columns[n_known:], n_known)
            if (others := [k for k in columns[:i] if (j, k) not in self._known])
        ]
        if not asked:
            return
        schema = self._problem.schema
        tables = np.concatenate(self._problem.table.sum(_pair_tables, asked), axis=1)
        ours, theirs = np.array([(j, k) for j, others in asked for k in others]).T
        found = np.zeros(len(ours))
        for ranked in False, True:
            if (at := np.flatnonzero(is_ranked(schema, ours) == ranked)).size:
                own = list(tables[:, at]), is_ranked(schema, theirs[at]), ranked, (7, 31), RELATED
                found[at] = 2 * schema.n * measure_grids(schema, *own).estimate
        # What a byte does not show of many levels may well be shared.
        found = np.maximum(found, 2 * RELATED * (schema.is_cut[ours] | schema.is_cut[theirs]))
        for j, k, strength in zip(ours.tolist(), theirs.tolist(), found.tolist(), strict=True):
            self._known[j, k] = self._known[k, j] = strength

    def between(self, columns: list[int], others: list[int]) -> dict[int, float]:
        return {k: max(self._known[j, k] for j in columns) for k in others}

    def kin(self, hypothesis: Hypothesis) -> list[int]:
        """The nearest given number, and then those that go with it or with the candidate.

        One part of a total or a ratio may be unrelated to another, but not to the whole.
        """
        numbers = [j for j in hypothesis.given if self._problem.schema.ordered[j]]
        numbers.sort(key=lambda j: -hypothesis.strengths[j])
        nearest, others = numbers[:1], numbers[1:]
        self.learn(others + nearest, len(others))
        strengths = {j: max(self._known[nearest[0], j], hypothesis.strengths[j]) for j in others}
        related = [j for j in others if hypothesis.is_generous or strengths[j] > RELATED]
        return nearest + sorted(related, key=lambda j: -strengths[j])

    def of_picks(
        self, path: Path, picks: Sequence[Pick], strong: float = np.inf
    ) -> list[Hypothesis]:
        """That each of the path's last picks adds nothing to those before it."""
        features, views, found = self._problem.features, path.working.views[1], []
        n_own = sum(len(features.columns(*pick.features)) for pick in picks)
        every = features.columns(*path.features)
        self.learn(every, start := len(every) - n_own)
        for pick in picks:
            own, given = features.columns(*pick.features), every[:start]
            start += len(own)
            others = _without(pick.term.functions, set(own))
            candidate = [f for f in pick.term.functions if f not in others]
            share = np.exp(-views[pick.view, 3] / 2)
            forms = forms_of(candidate, share * np.exp(-pick.term.cost / 2))
            if not pick.term.is_pair and candidate[0][2] != PROFILE:
                trend = main_term(self._problem, pick.features[0], AS_TREND)
                simplest = Form(list(trend.functions), share * np.exp(-trend.cost / 2))
                forms = [form for form in forms if form.functions != simplest.functions]
                forms.append(simplest)
            model = list(dict.fromkeys(path.functions[: pick.start] + others))
            posed = Hypothesis(own, forms, given, model, self.between(own, given), pick.view)
            is_weak = pick.evidence < strong
            forms = forms if is_weak or posed.neighbours else forms[:1]
            found.append(replace(posed, forms=forms, is_weak=is_weak))
        return found

    def given_the_rest(
        self, path: Path, feature: int, forms: list[Form], view: int = 0
    ) -> Hypothesis:
        """That a feature, on the path or not, adds nothing to all the path's others."""
        features = self._problem.features
        own, given = features.columns(feature), features.columns(*set(path.features) - {feature})
        self.learn(given + own, len(given))
        model = _without(path.functions, set(own))
        return Hypothesis(own, forms, given, model, self.between(own, given), view)


def _pair_tables(block: Block, asked: list[tuple[int, list[int]]]) -> tuple[Array, ...]:
    def tables(own: tuple[int, list[int]]) -> Array:
        keys = block.column(own[0]).astype(np.int32)
        others = np.array(own[1], np.intp)
        shape = WIDTH, WIDTH
        return np.array([block.codes.count(others, keys, shape, w) for w in both_weights(block)])

    work = block.n_rows * sum(len(others) for _, others in asked) / 3
    return tuple(block.threads.map(tables, asked, work))
