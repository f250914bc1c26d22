"""Which proposal of a pool, if any, is significant. Doubtful ones get a second test."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..overlap import closest_selected
from .model import Information, fit
from .pool import Pool
from .scoretest import Proposal, run_score_tests
from .shortlist import stand_ins
from .terms import Terms, distinct

# As shares of the surprise needed. Between the two, a refit settles the test.
_HOPELESS_CASE, CLEAR_CASE = 0.4, 3.0
_MOST_REFITS = 3
_MOST_REFIT_DOF = 40  # past this, sparse cells inflate G and the score statistic is the safer


def first_significant(
    terms: Terms,
    pool: Pool,
    level: float,
    refit: bool = True,
    is_barred: Callable[[int], bool] = lambda _: False,
) -> Proposal | None:
    """The best proposal that passes its test."""
    needed = -2 * np.log(level)
    refits = _MOST_REFITS if refit and terms.schema.n_classes and terms.table.repeats else 0
    for proposal in pool.ranked():
        if proposal.surprise < _HOPELESS_CASE * needed - 6:
            break
        if is_barred(proposal.column):
            continue
        scored = proposal.statistic
        borderline = _HOPELESS_CASE * needed < proposal.surprise < CLEAR_CASE * needed
        if borderline and refits and not proposal.counted and proposal.dof <= _MOST_REFIT_DOF:
            refits -= 1
            proposal.record(_likelihood_ratio(pool, proposal), proposal.dof)
        if proposal.pvalue <= level and proposal.given:
            own_share = _net_of_nearest(terms, pool, proposal) / max(scored, 1e-9)
            if replace(proposal, statistic=proposal.statistic * own_share).pvalue > level:
                proposal.record(proposal.statistic * own_share, proposal.dof)
        if proposal.pvalue <= level:
            return proposal
    return None


def _likelihood_ratio(pool: Pool, proposal: Proposal) -> float:
    """G from two fits, with Bartlett's kind of correction for small tables."""
    if pool.guarded is None:
        guards = [t for p in pool.refinements for t in p.tested if not t.wide]
        terms = distinct(pool.model.terms, guards)
        # Even with no guards: what the last fit left undone must not count for the proposal.
        pool.guarded = fit(pool.model, terms, pool.information)
    base, schema = pool.guarded, pool.model.table.schema
    if proposal.given:
        base = fit(base, distinct(base.terms, proposal.given), pool.information)
    full = fit(base, distinct(base.terms, proposal.tested), pool.information)
    used = (len(base.coefficients) + len(full.coefficients) + schema.n_classes) / 2
    # A related column can ease the penalty by sharing a large effect, and fit no better for it.
    drop = min(base.objective - full.objective, base.deviance - full.deviance)
    return max(drop, 0.0) / (1 + used / schema.n)


def _net_of_nearest(terms: Terms, pool: Pool, proposal: Proposal) -> float:
    """An interaction's statistic, once the selected column most like its own has had the chance.

    A noisy copy could otherwise pass by standing in for its original.
    """
    selected = np.unique([j for term in pool.model.terms for j in term.columns])
    (nearest,) = closest_selected(terms.table, np.array([proposal.column]), selected).tolist()
    given = proposal.given + stand_ins(terms, nearest, proposal.given[0].columns)
    probe = replace(proposal, given=given)
    wanted = distinct(*(p.tested + p.given for p in (*pool.refinements, probe)))
    information = Information(pool.model, wanted, pool.information)
    run_score_tests(pool.model, pool.views, information, pool.refinements, [probe])
    return probe.statistic
