"""The adaptive method's side of the greedy search."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..._kernels.compile import Array
from ..._settings import BATCH_PICKS, COUNTED_COLUMNS, MOST_REJECTIONS, SECOND_TRY, STRONG
from ..._statistics.chi2 import Tests, evidence_needed
from ..._statistics.sandwich import Verdict
from .. import Level, Step
from ..problem import Problem
from .admission import Tester
from .explore import Knowledge, explore, screened, seeded
from .hypotheses import Hypothesis, Relations
from .path import Path, Pick, Request
from .proposals import best_of
from .pruning import doubtful
from .report import put_working_tests, scored_steps, screen_tests
from .resorts import Resort, by_shape, jointly, overlooked


def _features(path: Sequence[Step]) -> list[int]:
    return [step.feature for step in path]


def _steps(pick: Pick, verdict: Verdict | None = None) -> list[Step]:
    """Two for a pair."""
    term = pick.term
    partners = {term.first: term.second, term.second: term.first}
    steps = [Step(f, partner=partners[f], is_half=term.is_pair) for f in pick.features]
    return [step.tested(*verdict[:3]) for step in steps] if verdict else steps


class AdaptiveMethod:
    def __init__(self, problem: Problem) -> None:
        self.problem, firsts = problem, problem.features.firsts
        self.marginal = problem.marginal
        self.mutual_info = problem.alone.mutual_info[firsts]
        self.decisive = problem.alone.decisive[firsts]
        self.is_categorical = ~problem.schema.ordered[: problem.schema.n_features]
        self.knowledge = Knowledge.of(problem)
        self.relations = Relations(problem)
        self.tester = Tester(problem, self.relations)
        self._model: Path | None = None
        self._rejected: dict[int, tuple[int, Verdict]] = {}  # by feature: after how many picks

    @cached_property
    def _n_telling(self) -> Array:
        """Per feature, a bound on its G against one output: the rows off its commonest value."""
        problem = self.problem
        schema, p = problem.schema, problem.schema.n_features
        is_bounded = problem.target.rank == 1 and schema.sampling.counts_are_rows
        rows = schema.n - problem.bases.counts[:p].max(axis=1)
        bounds = np.where(is_bounded & ~schema.has_many_levels[:p], rows, np.inf)
        return np.bincount(problem.features.owners, bounds)

    def model(self, features: list[int]) -> Path:
        """The path that is forced to take these features."""
        known = self.knowledge
        if not (known.working.gram.size and set(features) <= set(known.working.features.tolist())):
            nothing = np.zeros(len(self.mutual_info), bool)
            self.knowledge = known = seeded(known, Request(features, nothing, 0, 0, np.inf))
        last = self._model
        if not (last and last.working is known.working and last.features == features):
            self._model = last = known.forced(features)
        return last

    def include(self, features: Sequence[int]) -> list[Step]:
        return [Step(feature) for feature in features]

    def propose(
        self, path: list[Step], candidates: Array, most: int, level: Level, insist: bool
    ) -> list[Step]:
        forced, needed = _features(path), level(len(path))
        if insist:
            request = Request(forced, candidates, most, most, evidence_needed(needed))
            return [step for pick in self._explored(request)[1] for step in _steps(pick)]
        is_first = not self._rejected
        steps = self._by_model(forced, candidates, most, level)
        if not steps and is_first and self._rejected:  # what was rejected may have hidden others
            steps = self._by_model(forced, candidates, most, level)
        if not forced:
            return steps or self._by_itself(candidates, needed)
        return (
            steps
            or self._by_counting(forced, candidates, needed)
            or self._by_shape(forced, candidates, needed)
            or self._jointly(forced, candidates, needed)
            or self._overlooked(forced, candidates, needed)
        )

    def _explored(self, request: Request) -> tuple[Path, list[Pick]]:
        """The path, and its new picks."""
        self.knowledge, path = explore(self.knowledge, request)
        return path, [pick for pick in path.picks if pick.features[0] not in request.forced]

    def _by_model(
        self, forced: list[int], candidates: Array, most: int, level: Level
    ) -> list[Step]:
        needed, steps = level(len(forced)), list[Step]()
        free = candidates & (self._n_telling > (bar := evidence_needed(needed)))
        for feature, (n_picks, verdict) in self._rejected.items():
            # A near miss gets another try once more is known of the target.
            free[feature] &= n_picks < len(forced) and verdict.pvalue < SECOND_TRY * needed
        # Tests must take their turn, or what only seems significant piles up.
        most = min(most, max(2 * len(forced), BATCH_PICKS))
        found, picks = self._explored(Request(forced, free, 0, most, bar))
        if picks and not forced and not picks[0].term.is_pair:  # the ranking has tested it
            if self.decisive[first := picks[0].features[0]] > needed:
                self._rejected[first] = 0, self._alone(first)
                return []
            steps, picks = _steps(picks[0], self._alone(first)), picks[1:]
        posed = self.relations.of_picks(found, picks, STRONG * bar)
        # Between weak candidates, well filled counts choose better than a model does.
        for_counts = [h.is_weak and self.tester.only_counts(h) for h in posed] + [True]
        size = for_counts.index(True)
        if posed and not size and (steps := steps or self._by_counting(forced, candidates, needed)):
            return steps
        tried = dict(zip(picks[: size or None], posed, strict=False))
        return steps + self._admitted(tried, len(forced) + len(steps), level)

    def _admitted(self, posed: dict[Pick, Hypothesis], n_picks: int, level: Level) -> list[Step]:
        """The picks that pass, each given those that passed before it."""
        steps = list[Step]()
        failed = set[int]()
        n_failures = 0
        working = self.knowledge.working
        turns = self.tester.in_turn(working, [*posed.values()], lambda: level(n_picks + len(steps)))
        for pick, (passes, (_, verdict)) in zip(posed, turns, strict=True):
            if passes:
                steps, n_failures = steps + _steps(pick, verdict), 0
                continue
            # A pick that has lost its partner may yet come in another form.
            if failed.isdisjoint([pick.term.first, pick.term.second]):
                self._rejected |= dict.fromkeys(pick.features, (n_picks + len(steps), verdict))
            failed.update(pick.features)
            if (n_failures := n_failures + 1) == MOST_REJECTIONS:
                break
        return steps

    def _alone(self, feature: int) -> Verdict:
        return Verdict.of(self.marginal.statistic[feature], self.marginal.dof[feature])

    def _by_itself(self, candidates: Array, level: float) -> list[Step]:
        """The ranker's test sees forms that the search has no term for."""
        passes = candidates & (self.decisive <= level) & (self.decisive < 1)
        best = best_of(np.where(passes, self.marginal.score, -np.inf), 1).tolist()
        is_modelled = not self.problem.target.is_quantity
        return [Step(f, 0.0, *self._alone(f)[:3], is_modelled=is_modelled) for f in best]

    def _by_counting(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        """Counts see an interaction with any number of the picks."""
        features, counter = self.problem.features, self.tester.counter
        is_single = np.bincount(features.owners) == 1
        wanted = candidates & is_single & counter.is_countable[features.firsts]
        at = best_of(np.where(wanted, self.knowledge.promise, -np.inf), COUNTED_COLUMNS)
        found = at.size and counter.pvalues(features.columns(*forced), features.firsts[at])
        if not found:
            return []
        g, dof, pvalues = found
        best = np.lexsort((dof - g, pvalues))[0]
        return [Step(int(at[best])).tested(g[best], dof[best])] if pvalues[best] <= level else []

    def _first_to_pass(self, resorts: list[Resort], level: float) -> list[Step]:
        outcomes = self.tester.each(self.knowledge.working, [posed for _, posed in resorts])
        for (feature, posed), outcome in zip(resorts, outcomes, strict=True):
            if outcome.reaches(level):
                owners, verdict = self.problem.features.owners, outcome.verdict
                context = tuple({int(owners[f[0]]) for f in posed.context[1:]})
                return [
                    Step(feature, verdict.gain, *verdict[:3], is_modelled=False, context=context)
                ]
        return []

    def _by_shape(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        if not self.problem.target.is_quantity:
            return []
        model = self.model(forced)
        self.knowledge = screened(self.knowledge, model)
        assert self.knowledge.screen
        bar = evidence_needed(level)
        resorts = by_shape(model, self.knowledge.screen, self.relations, candidates, bar)
        return self._first_to_pass(resorts, level)

    def _jointly(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        model, inflation = self.model(forced), self.problem.alone.inflation
        resorts = jointly(model, self.relations, inflation, candidates, evidence_needed(level))
        return self._first_to_pass(resorts, level)

    def _overlooked(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        model, untested = self.model(forced), candidates.copy()
        untested[list(self._rejected)] = False
        resorts = dict(overlooked(model, self.relations, untested, evidence_needed(level)))
        turns = self.tester.in_turn(model.working, [*resorts.values()], lambda: level)
        for feature, (passes, (_, verdict)) in zip(resorts, turns, strict=True):
            if passes:
                return [Step(feature).tested(*verdict[:3])]
            self._rejected[feature] = len(forced), verdict
        return []

    def hypothesis(self, given: list[int], feature: int) -> Hypothesis | None:
        """That this feature, in its best form, adds nothing to `given`."""
        path = self.model([*given, feature])
        if not path.picks or path.picks[-1].features != (feature,):
            return None
        return self.relations.of_picks(path, path.picks[-1:])[0]

    def confirms(self, given: list[int], feature: int, level: float) -> bool:
        if not (posed := self.hypothesis(given, feature)):
            return False
        return next(self.tester.in_turn(self.knowledge.working, [posed], lambda: level))[0]

    def pruned(self, path: list[Step], n_fixed: int, level: float) -> list[Step]:
        if len(path) < max(n_fixed, 1) + 1:
            return path
        model = self.model(_features(path))
        needed = {f for step in path for f in step.context}
        features = [s.feature for s in path[n_fixed:] if s.is_modelled]
        # Among categories a model's evidence is often its own fault, and counting is cheap.
        columns = self.problem.features.columns(*_features(path))
        bar = np.inf if self.tester.counter.is_countable[columns].all() else evidence_needed(level)
        known = self.relations, self.tester, self.knowledge.inflation
        posed = doubtful(model, features[::-1], *known, bar)
        posed = {f: h for f, h in posed.items() if f not in needed or self.tester.formulas.holds(h)}
        outcomes = self.tester.in_turn(model.working, list(posed.values()), lambda: level)
        dropped = {f: own for f, (passes, own) in zip(posed, outcomes, strict=True) if not passes}
        self._rejected |= {f: (len(path), outcome.verdict) for f, outcome in dropped.items()}
        return [step for step in path if step.feature not in dropped]

    def scored(self, path: list[Step]) -> list[Step]:
        return scored_steps(
            self.model(_features(path)), path, self.tester.counter, self.knowledge.inflation
        )

    def given(self, path: list[Step], candidates: Array) -> Tests:
        if not path:
            return self.marginal.take(np.arange(len(candidates)))
        model, tests = self.model(_features(path)), Tests.blank(len(candidates))
        if np.count_nonzero(candidates) > np.count_nonzero(candidates[model.working.features]):
            self.knowledge = screened(self.knowledge, model)
            assert self.knowledge.screen
            tests = screen_tests(model, self.knowledge.screen)
        put_working_tests(model, tests)
        for feature, (_, verdict) in self._rejected.items():
            if verdict.pvalue > tests.pvalue[feature]:  # the guard took away what the search saw
                tests.put(feature, tests.score[feature] * (verdict.pvalue < 0.05), *verdict[:3])
        left = (self.problem.target.entropy or np.inf) - sum(step.score for step in path)
        tests.score = np.minimum(tests.score, max(left, 0))
        return tests
