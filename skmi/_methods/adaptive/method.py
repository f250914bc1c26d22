"""The adaptive method's side of the greedy search: what to propose next, and what it adds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._kernels.compile import Array
from ..._tables.table import Table
from .. import Step, Tests, chi2_pvalue
from .copies import is_copy
from .evidence import MAIN_SHARE, Views
from .marginal import measure_columns
from .model import Information, Model, fit, null_model
from .pairs import propose_pairs
from .pool import Pool
from .pruning import clearly_needed, without_column
from .scoretest import Proposal, run_score_tests
from .scout import Depth, Scout
from .shortlist import generous_terms, top
from .terms import Terms, distinct
from .verdict import CLEAR_CASE, first_significant

_REFINEMENT_LEVEL = 1e-3
_REFINEMENT_BAR = 0.5  # of the leading candidate's surprise
_LAST_REFINEMENT_BAR = 0.005  # with no candidate left: of the deviance
_SLACK = 0.005  # of a pick's gain, which its fit may leave undone
_UNRELATED = 0.8  # novelty
_USUAL_ALPHA = 0.05
_RECHECK_AFTER_FALL = 16  # in the leader's surprise
# For the guesses that fill a fixed number of places once nothing is significant:
_MOST_GUESSES = 500  # columns still screened
_PRIOR_WEIGHT = 4.0
_DOUBT = 3.0  # surprise taken off a guess that rests on an interaction


@dataclass
class _Plan:
    model: Model
    gain: float  # in deviance


class AdaptiveMethod:
    def __init__(self, table: Table) -> None:
        self.table, self.schema = table, table.schema
        self.terms = Terms(table)
        self.null = null_model(self.terms)
        self._marginal = measure_columns(self.null, Views.of(self.null))
        self.marginal, self.mutual_info = self._marginal.tests, self._marginal.mutual_info
        self.decisive = self._marginal.decisive
        self.restart()

    def restart(self) -> None:
        self.path: list[Step] = []
        self.model = self.null
        self._scout = Scout(self.terms, self._marginal)
        self._pool: Pool | None = None
        self._reported = 0.0  # the drop in deviance that the path accounts for
        self._copies = np.zeros(self.schema.target, bool)
        self._checked: dict[int, int] = {}  # how many picks a column is known not to copy
        self._exhausted = False
        self._surprise_at_check = 0.0  # the leader's, when interactions were last screened

    @property
    def selected(self) -> list[int]:
        """The newest first, as its interactions are unexplored; then by score."""
        earlier = sorted(self.path[:-1], key=lambda step: -step.score)
        return [step.column for step in (*self.path[-1:], *earlier)]

    def propose(self, candidates: Array, level: float, room: int, insist: bool) -> Step | None:
        self._exhausted &= insist
        depth, reuse = Depth.QUICK, self._pool is not None and self._scout.is_costly(self.model)
        while (open_ := candidates[~self._copies[candidates]]).size:
            if reuse:
                reuse, step = False, self._from_earlier_pool(open_, level, room, insist)
                if step is not None:
                    return step
            prior = self._prior() if insist else None
            if self._exhausted and len(open_) > _MOST_GUESSES:
                open_ = np.sort(open_[top(self._scout.promise[open_], _MOST_GUESSES)])
            pool = self._pool = self._scout.look(self.model, self.selected, open_, depth, prior)
            # To fill a fixed number of places needs no verdict on a borderline case.
            leader = self._leader(pool, level, refit=not insist or len(candidates) <= room)
            self._surprise_at_check = leader.surprise if leader else 0.0
            if self._refine(pool, leader):
                continue
            if leader is not None:
                return self._step(leader, pool, True)
            if self._found_only_copies(pool):
                continue
            if not (pool.complete or self._exhausted):
                depth = Depth.THOROUGH
                continue
            step = self._pair(pool, open_, level) if room > 1 and not self._exhausted else None
            if step is not None or not insist:
                return step
            if (guess := self._best_guess(pool)) is not None:
                return self._step(guess, pool, False)
        if not insist:
            return None
        return Step(int(candidates[0]), 0.0, 0.0, 0.0, False, plan=_Plan(self.model, 0.0))

    def take(self, step: Step) -> None:
        self.path.append(step)
        self.model, self._exhausted = step.plan.model, not step.significant
        self._reported += step.plan.gain
        step.plan = None
        if step.promised:
            self._scout.expect(self.model, step.partner, step.column)
            self._pool = None

    def include(self, columns: Sequence[int]) -> None:
        for column in columns:
            step = self.propose(np.array([column]), 1.0, 1, True)
            assert step is not None
            self.take(step)
        if columns:
            # Misfit too slight to detect can still pass for the effect of a related column.
            model = fit(self.model, distinct(self.model.terms, generous_terms(self.terms, columns)))
            self.model, self._reported = model, self._reported + self._gain(model)
            self._pool, self._exhausted = None, False
            self._scout.screened.clear()

    def polish(self) -> None:
        """Refine the model until no finer term is significant."""
        while self._refine(
            self._scout.look(self.model, self.selected, np.empty(0, np.intp), Depth.THOROUGH), None
        ):
            pass

    def test(self, column: int) -> Proposal | None:
        """The best evidence that `column` adds to the selection; None if it cannot."""
        if self._is_copy(column):
            return None
        pool = self._scout.look(self.model, self.selected, np.array([column]), Depth.THOROUGH)
        best = self._leader(pool, _USUAL_ALPHA) or pool.ranked()[0]
        return best if self.path else replace(best, share=best.share / MAIN_SHARE)

    def redundant(self, columns: Sequence[int], level: float) -> list[int]:
        model, selected, dropped = self.model, self.selected, []
        information = Information(model, earlier=self._scout.information)
        needed = clearly_needed(model, information)
        for column in sorted(set(columns) - {self.path[-1].column}, key=lambda j: needed.get(j, 0)):
            if needed.get(column, 0) > 2 * -2 * np.log(level):
                continue
            others = [j for j in selected if j != column]
            reduced = without_column(self.terms, self.null, model, column, information)
            scout = Scout(self.terms, self._marginal, information)
            pool = scout.look(reduced, others, np.array([column]), Depth.THOROUGH)
            if is_copy(self.table, column, others) or not first_significant(
                self.terms, pool, level
            ):
                model, selected = reduced, others
                dropped.append(column)
                information = pool.information
                needed = clearly_needed(model, information)
        return dropped

    def given_selection(self, candidates: Array) -> Tests:
        open_ = candidates[~self._copies[candidates]]
        tests = Tests.blank(self.schema.target)
        if open_.size:
            pool = self._pool
            if (
                pool is None
                or pool.screened_under is not self.model
                or not np.isin(open_, pool.screen.columns).all()
            ):
                pool = self._scout.look(self.model, self.selected, open_, Depth.REPORT)
            tests = pool.as_tests(self.schema.target)
            for proposal in pool.ranked():
                self._is_copy(proposal.column)
        tests.put(self._copies, 0, 0, 0, 1)
        return tests

    def _is_copy(self, column: int) -> bool:
        if not self._copies[column]:
            unchecked = [step.column for step in self.path[self._checked.get(column, 0) :]]
            self._copies[column] = is_copy(self.table, column, unchecked)
            self._checked[column] = len(self.path)
        return bool(self._copies[column])

    def _found_only_copies(self, pool: Pool) -> bool:
        """Whether copies took up places that other columns could have had."""
        return pool.outside > 0 and any(self._copies[p.column] for p in pool.candidates)

    def _leader(self, pool: Pool, level: float, refit: bool = True) -> Proposal | None:
        refit &= not self._exhausted
        return first_significant(self.terms, pool, level, refit, self._is_copy)

    def _from_earlier_pool(
        self, candidates: Array, level: float, room: int, insist: bool
    ) -> Step | None:
        """A pick that needs no new look: it is far ahead, and unrelated to the picks since."""
        pool = self._pool
        assert pool is not None
        if not pool.information.covers(self.model.terms):
            return None
        pool.retest(self.terms, self.model, self.selected, candidates)
        if not pool.candidates:
            return None
        best = pool.ranked()[0]
        moved = self.model.differs_from(pool.information.deviance)
        if best.surprise >= max(pool.outside, -2 * np.log(level) * (CLEAR_CASE if moved else 1.5)):
            if (
                (best.novelty > _UNRELATED or not moved)
                and not self._is_copy(best.column)
                and not self._is_outdone(best, pool, candidates, room)
            ):
                return self._step(best, pool, True)
        elif insist and self._exhausted and not moved and (guess := self._best_guess(pool)):
            return self._step(guess, pool, guess.pvalue <= level)
        return None

    def _is_outdone(self, best: Proposal, pool: Pool, candidates: Array, room: int) -> bool:
        """Whether an unscreened interaction beats `best`. That costs a pass, so it is asked only
        once the leaders have become much weaker, and at the last pick."""
        if room > 1 and best.surprise * _RECHECK_AFTER_FALL > self._surprise_at_check:
            return False
        self._surprise_at_check = best.surprise
        strongest = [step.column for step in sorted(self.path, key=lambda step: -step.score)]
        found = self._scout.strongest_interaction(self.model, pool.views, strongest, candidates)
        if found > best.surprise:
            self._scout.screened.clear()
        return found > best.surprise

    def _refine(self, pool: Pool, leader: Proposal | None) -> bool:
        """Add the finer terms that matter about as much as the next column would."""
        bar = (
            leader.surprise * _REFINEMENT_BAR
            if leader
            else _LAST_REFINEMENT_BAR * self.model.unexplained
        )
        best: dict[frozenset[int], Proposal] = {}
        for proposal in sorted(pool.refinements, key=lambda p: p.surprise):
            if proposal.surprise > bar and proposal.pvalue < _REFINEMENT_LEVEL / max(
                len(self.path), 1
            ):
                best[frozenset(proposal.tested[0].columns)] = proposal
        if not best:
            return False
        terms = distinct(self.model.terms, *(proposal.tested for proposal in best.values()))
        model = fit(self.model, terms, pool.information)
        gain = self._gain(model)
        self.model, self._reported = model, self._reported + gain
        # The gain goes to the pick that made the term possible.
        total = sum(p.statistic for p in best.values())
        net = max(gain - sum(p.dof for p in best.values()), 0) / (2 * self.schema.n)
        for columns, proposal in best.items():
            latest = next(step for step in reversed(self.path) if step.column in columns)
            latest.score += net * proposal.statistic / total
        return True

    def _gain(self, model: Model) -> float:
        """The drop in deviance, less any that exact counts have reported already."""
        return max(
            0.0, min(self.model.deviance, self.null.deviance - self._reported) - model.deviance
        )

    def _step(self, proposal: Proposal, pool: Pool, significant: bool) -> Step:
        column, n = proposal.column, self.schema.n
        terms = distinct(self.model.terms, proposal.given, proposal.tested)
        # What the fit leaves undone goes to the next pick, so it must be small beside both.
        rival = next((p for p in pool.ranked() if p.column != column), proposal)
        slack = _SLACK * max(min(p.statistic - p.dof for p in (proposal, rival)), 0)
        model = fit(self.model, terms, pool.information, slack)
        statistic, dof, gain = proposal.statistic, proposal.dof, self._gain(model)
        if column in pool.counted and (
            not significant or chi2_pvalue(*pool.counted[column]) <= _USUAL_ALPHA
        ):
            statistic, dof = pool.counted[column]
            gain = statistic
        elif not significant:  # a fit to noise can gain more than its test allows
            gain = min(gain, statistic)
        elif not self.schema.n_classes and 2 * statistic < n:
            # More than the mean and the spread could both give is the refitting of earlier terms.
            gain = min(gain, -n * np.log1p(-2 * statistic / n))
        score = max(gain - dof, 0.0) / (2 * n)
        return Step(
            column, score, statistic, dof, significant, proposal.partner, plan=_Plan(model, gain)
        )

    def _prior(self) -> Array:
        """When the tests have nothing to say, what a column showed earlier is the best guide."""
        return _PRIOR_WEIGHT * np.sqrt(np.maximum(self._scout.promise, 0))

    def _best_guess(self, pool: Pool) -> Proposal | None:
        prior = self._prior()

        def merit(p: Proposal) -> float:
            return p.surprise + prior[p.column] * p.novelty**0.25 - _DOUBT * (p.partner >= 0)

        ranked = sorted(pool.candidates, key=merit, reverse=True)
        return next((p for p in ranked if not self._is_copy(p.column)), None)

    def _pair(self, pool: Pool, candidates: Array, level: float) -> Step | None:
        """The first column of a pair that is significant together."""
        ranked = candidates[top(pool.surprises[: len(candidates)], len(candidates))]
        proposals = propose_pairs(self.terms, self.model, ranked)
        if not proposals:
            return None
        wanted = distinct(*(p.tested for p in (*pool.refinements, *proposals)))
        run_score_tests(
            self.model,
            pool.views,
            Information(self.model, wanted, pool.information),
            pool.refinements,
            proposals,
        )
        for best in sorted(proposals, key=lambda proposal: -proposal.surprise):
            if best.pvalue <= level and not (
                self._is_copy(best.column) or self._is_copy(best.partner)
            ):
                alone = replace(best, tested=(self.terms.main(best.column),))
                step = self._step(alone, replace(pool, counted={}), True)
                step.promised = (best.statistic - best.dof) / (2 * self.schema.n)
                return step
        return None
