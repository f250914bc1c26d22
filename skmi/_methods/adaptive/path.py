"""The greedy search inside a working set, and the model that it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._kernels import forward
from ..._kernels.compile import Array
from ..._settings import (
    FUNCTIONS_PER_PICK,
    NEAR_MISS,
    NOVELTY,
    PRIOR_TRUST,
    REFINING_BAR,
    WORTH_A_FUNCTION,
)
from ..._statistics.algebra import orthonormalised, principal_whitening, residualised, times
from ..._statistics.bases import CONSTANT, Function
from ..._statistics.chi2 import Tests, chi2_pvalue, information_of, wilks_g
from ..._statistics.design import Design, Residuals
from .terms import Term
from .working_set import WorkingSet


class Request(NamedTuple):
    """Take the `forced` features, and then others while they have `bar` of evidence.

    There must be from `least` to `most` in all.
    """

    forced: Sequence[int]
    allowed: Array
    least: int
    most: int
    bar: float


class Pick(NamedTuple):
    features: tuple[int, ...]  # two for a pair
    term: Term
    view: int
    evidence: float
    statistic: float
    dof: float
    start: int  # of its functions among the model's; those of the refinements that follow count too
    stop: int


def as_tests(working: WorkingSet, rows: Array) -> Tests:
    """The kernel's results for some terms, before their costs."""
    ranks = working.views[1][rows[:, forward.VIEW].astype(np.intp), 2]
    explained = rows[:, forward.EXPLAINED]
    dof, rows_left = rows[:, forward.DOF], rows[:, forward.ROWS_LEFT]
    own = dof / np.maximum(ranks, 1)
    statistic = wilks_g(explained, rows_left, own, ranks)
    score = np.maximum(information_of(explained, own, ranks) - dof / (2 * rows_left), 0)
    return Tests(score, statistic, dof, chi2_pvalue(statistic, dof))


@dataclass(frozen=True)
class Path:
    working: WorkingSet
    picks: list[Pick]
    functions: list[Function]  # the model, in order
    last: Array  # what each term would add to it
    ridge: float = 0.0  # for predictions

    @cached_property
    def features(self) -> list[int]:
        return [feature for pick in self.picks for feature in pick.features]

    @property
    def strongest(self) -> list[int]:
        """The features, in the order of their evidence."""
        return [f for pick in sorted(self.picks, key=lambda p: -p.evidence) for f in pick.features]

    def head(self, n_picks: int) -> "Path":
        """The first picks. Its `last` is not theirs."""
        stop = self.picks[n_picks - 1].stop if n_picks else 0
        return replace(self, picks=self.picks[:n_picks], functions=self.functions[:stop])

    def rows(self) -> Array:
        return self.working.places(self.functions)

    @cached_property
    def components(self) -> tuple[Array, Array]:
        """The model made orthonormal: its loadings on whitened outputs, and its basis."""
        rows, (cross, views) = self.rows(), self.working.views
        sums = np.hstack(
            [self.working.covariance[np.ix_(rows, rows)], cross[rows, : int(views[0, 1])]]
        )
        sums[np.diag_indices(len(rows))] += self.ridge
        loadings, basis = orthonormalised(sums, NOVELTY)
        return loadings, basis / self.working.scales[rows]

    def residuals(self, stops: Sequence[int]) -> tuple[Design, list[Array]]:
        """A design, and in it what the model up to each stop leaves of the outputs, whitened.

        The direction that the model explains best comes first.
        """
        working = self.working
        problem = self.working.problem
        rows = np.append(0, self.rows())
        design = Design(whitener=working.design.whitener)
        working.add_functions(design, [CONSTANT, *self.functions])
        if working.outputs:
            problem.target.add_outputs(design, problem.bases)
            every = np.concatenate([rows, *working.outputs])
            gram = working.gram[np.ix_(every, every)]
        else:
            lookup = problem.target.lookup(problem.directions(self.components[0]))  # type: ignore[attr-defined]
            design.add_levels(problem.target.columns[0], lookup)
            sums = times(working.by_class[rows], lookup.T)
            own = problem.schema.n * np.eye(len(lookup))
            gram = np.block([[working.gram[np.ix_(rows, rows)], sums], [sums.T, own]])
        outputs, found = np.arange(len(rows), design.size), []
        scale = gram.diagonal()[outputs].mean() / problem.schema.n
        for stop in stops:
            coefficients, left, _ = residualised(gram, np.arange(stop + 1), outputs)
            found.append(
                times(principal_whitening(left / problem.schema.n, NOVELTY * scale), coefficients)
            )
        return design, found

    def residual(self) -> Residuals:
        design, (coefficients,) = self.residuals([len(self.functions)])
        return Residuals(design, coefficients)


def _path_of(working: WorkingSet, taken: Array, last: Array) -> Path:
    """Each term that brings a new feature is a pick, and the others refine the pick before them."""
    picks, functions, known = list[Pick](), dict[Function, None](), {-1}
    tests = as_tests(working, taken)
    for row, statistic, dof in zip(taken.tolist(), tests.statistic, tests.dof, strict=True):
        term, start = working.terms[int(row[forward.TERM])], len(functions)
        functions |= dict.fromkeys(term.functions)
        if new := tuple(f for f in (term.first, term.second) if f not in known):
            known.update(new)
            view, evidence = int(row[forward.VIEW]), row[forward.EVIDENCE]
            picks.append(
                Pick(new, term, view, evidence, float(statistic), float(dof), start, start)
            )
        picks[-1] = picks[-1]._replace(stop=len(functions))
    return Path(working, picks, list(functions), last)


def search(working: WorkingSet, request: Request, promise: Array, inflation: Array) -> Path:
    """`promise` is the evidence that each feature showed before, and `inflation` divides its G."""
    (members, layout, prices), (cross, views), own = working.packed, working.views, working.features
    prices, cross = prices.copy(), cross.T.copy()
    by_side = np.append(inflation[own], 0)[layout[:, [forward.FIRST, forward.SECOND]]]
    prices[:, forward.INFLATION] = by_side.max(axis=1, initial=1e-9)
    shown = np.where(request.allowed[own], promise[own], np.nan)
    places = {feature: i for i, feature in enumerate(own.tolist())}
    forced = np.array([places[f] for f in request.forced if f in places], np.intp)
    arrays = working.covariance, cross, views, members, layout, prices, shown, forced

    n_skipped = len(request.forced) - len(forced)
    limits = request.least - n_skipped, request.most - n_skipped
    bar = request.bar - NEAR_MISS * (request.least < request.most)
    refining = REFINING_BAR, WORTH_A_FUNCTION, float(FUNCTIONS_PER_PICK)
    settings = working.problem.schema.n, NOVELTY, bar, PRIOR_TRUST, *refining
    scratch = forward.scratch_for(cross, layout, len(own))
    taken, last = np.zeros((2, len(layout), 7))
    length = forward.forward_search(*arrays, limits, settings, scratch, taken, last)
    return _path_of(working, taken[:length], last)
