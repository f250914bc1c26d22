"""The adaptive method's side of the greedy search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._kernels.compile import Array
from ..._settings import (
    BATCH_PICKS,
    CLOSE,
    COUNTED_COLUMNS,
    MOST_REJECTIONS,
    NEAR_MISS,
    SHAPE_SHARE,
    SURELY_NEEDED,
)
from ..._statistics.bases import AS_CURVE
from ..._statistics.chi2 import (
    Tests,
    chi2_pvalue,
    cost_of,
    evidence_needed,
)
from ..._statistics.marginal import AS_SHAPE
from ..._statistics.sandwich import Verdict
from ..._statistics.unbinned import Unbinned
from .. import Level, Step
from ..problem import Problem
from .admission import Counter, can_share, modelled_test, shared_tests
from .explore import Knowledge, explore, screened, seeded
from .guard import Hypothesis, dependence, nearest
from .path import Path, Pick, Request
from .proposals import best_of
from .report import put_working_tests, scored_steps, screen_tests
from .screen import SPREAD
from .terms import main_term

_NEAR_PVALUE = 10  # times the level


def _features(path: Sequence[Step]) -> list[int]:
    return [step.feature for step in path]


def _n_telling(problem: Problem) -> Array:
    """Per feature, a bound on its G against one output: the rows off its commonest value."""
    schema, p = problem.schema, problem.schema.n_features
    is_bounded = problem.target.rank == 1 and schema.sampling.counts_are_rows
    rows = schema.n - problem.bases.counts[:p].max(axis=1)
    bounds = np.where(is_bounded & ~schema.has_many_levels[:p], rows, np.inf)
    return np.bincount(problem.features.owners, bounds)


def _steps(pick: Pick, verdict: Verdict | None = None) -> list[Step]:
    """Two for a pair."""
    term = pick.term
    partners = {term.first: term.second, term.second: term.first}
    steps = [Step(f, partner=partners[f], is_half=term.is_pair) for f in pick.features]
    if verdict is None:
        return steps
    return [
        replace(s, statistic=verdict.statistic, dof=verdict.dof, pvalue=verdict.pvalue)
        for s in steps
    ]


class AdaptiveMethod:
    def __init__(self, problem: Problem) -> None:
        self.problem, firsts = problem, problem.features.firsts
        self.marginal = problem.marginal
        self.mutual_info, self.decisive = (
            problem.alone.mutual_info[firsts],
            problem.alone.decisive[firsts],
        )
        self.is_categorical = ~problem.schema.ordered[: problem.schema.n_features]
        self.knowledge, self._n_telling = Knowledge.of(problem), _n_telling(problem)
        self.unbinned, self.counter = Unbinned(problem.table), Counter(problem)
        self._related: dict[tuple[int, int], float] = {}  # the dependence of pairs of columns
        self._rejected: dict[int, tuple[int, Verdict]] = {}  # by feature: after how many picks

    def model(self, features: list[int]) -> Path:
        nothing = np.zeros(len(self.mutual_info), bool)
        if not (
            self.knowledge.working.gram.size
            and np.isin(features, self.knowledge.working.features).all()
        ):
            self.knowledge = seeded(self.knowledge, Request(features, nothing, 0, 0, np.inf))
        return self.knowledge.forced(features)

    def include(self, features: Sequence[int]) -> list[Step]:
        return [Step(feature) for feature in features]

    def propose(
        self, path: list[Step], candidates: Array, most: int, level: Level, insist: bool
    ) -> list[Step]:
        forced, needed, free = _features(path), level(len(path)), candidates.copy()
        for feature, (n_picks, verdict) in self._rejected.items():
            # A near miss gets another try once more is known of the target.
            free[feature] &= insist or (
                n_picks < len(path) and verdict.pvalue < _NEAR_PVALUE * needed
            )
        bar = evidence_needed(needed)
        if not insist:  # tests must take their turn, or what only seems significant piles up
            free, most = free & (self._n_telling > bar), min(most, max(2 * len(path), BATCH_PICKS))
        request = Request(forced, free, most * insist, most, bar)
        self.knowledge, found = explore(self.knowledge, request)
        picks = [pick for pick in found.picks if pick.features[0] not in forced]
        if insist:
            return [step for pick in picks for step in _steps(pick)]
        is_first = not self._rejected
        steps = self._admitted(found, picks, len(forced), level)
        if not steps and picks and is_first:  # what was rejected may have hidden others
            return self.propose(path, candidates, most, level, insist)
        if not forced:
            return steps or self._by_itself(candidates, needed)
        return (
            steps
            or self._by_counting(forced, candidates, needed)
            or self._by_shape(forced, candidates, needed)
        )

    def hypotheses(self, path: Path, picks: Sequence[Pick]) -> list[Hypothesis]:
        """That each of these picks adds nothing to those before it."""
        columns = self.problem.features.columns
        every = [
            (
                pick,
                columns(*pick.features),
                columns(*path.features[: path.features.index(pick.features[0])]),
            )
            for pick in picks
        ]
        asked = [
            (j, [k for k in given if (j, k) not in self._related])
            for _, own, given in every
            for j in own
        ]
        if asked := [(j, others) for j, others in asked if others]:
            for (j, others), strengths in zip(asked, dependence(self.problem, asked), strict=True):
                for k, strength in zip(others, strengths.tolist(), strict=True):
                    self._related[j, k] = self._related[k, j] = strength
        found = []
        for pick, own, given in every:
            strengths = np.array([max(self._related[j, k] for j in own) for k in given])
            candidate = [f for f in pick.term.functions if f[0] in own or f[2] in own]
            model = list(
                dict.fromkeys(
                    path.functions[: pick.start]
                    + [f for f in pick.term.functions if f not in candidate]
                )
            )
            partners = sorted({j for f in candidate for j in f[::2] if j >= 0} - set(own))
            found.append(
                Hypothesis(
                    own,
                    candidate,
                    given,
                    model,
                    nearest(given, strengths),
                    partners,
                    strengths.sum() > 2 * self.problem.schema.n * CLOSE,
                    pick.view,
                )
            )
        return found

    def _test(
        self, hypothesis: Hypothesis, level: float, cost: float, shared: Verdict | None = None
    ) -> tuple[bool, Verdict]:
        """By counting if that is enough, and otherwise by the model."""
        if len(own := hypothesis.columns) == 1 and (
            counted := self.counter.pvalues(hypothesis.given, np.array(own))
        ):
            statistic, dof, pvalue = (float(values[0]) for values in counted)
            if pvalue <= level:
                return True, Verdict(statistic, dof, float(chi2_pvalue(statistic, dof)))
        needed = level * np.exp(-cost / 2)
        if shared is None or needed < shared.pvalue < _NEAR_PVALUE**2 * level:
            shared = modelled_test(self.knowledge.working, self.unbinned, hypothesis)
        simpler = hypothesis.by_trends()
        if (
            needed < shared.pvalue < _NEAR_PVALUE**2 * level
            and simpler.candidate
            and simpler != hypothesis
        ):
            shared = min(
                shared,
                modelled_test(self.knowledge.working, self.unbinned, simpler),
                key=lambda v: v.pvalue,
            )
        return shared.pvalue <= needed and shared.pvalue < 1, shared

    def _admitted(self, found: Path, picks: list[Pick], n_picks: int, level: Level) -> list[Step]:
        """The proposed picks that pass, each given those that passed before it."""
        hypotheses, views = self.hypotheses(found, picks), found.working.views[1]
        plain = [i for i, h in enumerate(hypotheses) if h.given and can_share(self.problem, h)]
        shared = dict(
            zip(plain, shared_tests(found.working, [hypotheses[i] for i in plain]), strict=True)
        )
        steps, failed, n_failures = list[Step](), set[int](), 0
        for i, (pick, posed) in enumerate(zip(picks, hypotheses, strict=True)):
            hypothesis, needed, first = (
                posed.without(failed),
                level(n_picks + len(steps)),
                pick.features[0],
            )
            failed.update(posed.columns)
            if failed.intersection(posed.partners) or (
                n_failures >= MOST_REJECTIONS and i not in shared
            ):
                continue
            if hypothesis.given or pick.term.is_pair:
                passes, verdict = self._test(
                    hypothesis, needed, pick.term.cost + views[pick.view, 3], shared.get(i)
                )
            else:
                passes, verdict = self.decisive[first] <= needed, self._alone(first)
                if not passes and self.counter.is_countable[hypothesis.columns].all():
                    passes, verdict = self._test(
                        hypothesis, needed, pick.term.cost + views[pick.view, 3]
                    )
            if passes:
                steps, failed, n_failures = (
                    steps + _steps(pick, verdict),
                    failed - set(posed.columns),
                    0,
                )
            else:
                self._rejected |= dict.fromkeys(pick.features, (n_picks + len(steps), verdict))
                n_failures += 1
        return steps

    def _alone(self, feature: int) -> Verdict:
        statistic, dof = self.marginal.statistic[feature], self.marginal.dof[feature]
        return Verdict(statistic, dof, float(chi2_pvalue(statistic, dof)))

    def _by_itself(self, candidates: Array, level: float) -> list[Step]:
        """The ranker's test sees forms that the search has no term for."""
        passes = candidates & (self.decisive <= level) & (self.decisive < 1)
        best = best_of(np.where(passes, self.marginal.score, -np.inf), 1).tolist()
        return [
            Step(f, by_shape=self.problem.target.is_quantity).tested(*self._alone(f)[:2])
            for f in best
        ]

    def _by_counting(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        """Counts see an interaction with any number of the picks."""
        features = self.problem.features
        is_single = np.bincount(features.owners) == 1
        wanted = candidates & is_single & self.counter.is_countable[features.firsts]
        at = best_of(np.where(wanted, self.knowledge.promise, -np.inf), COUNTED_COLUMNS)
        if not (
            at.size
            and (found := self.counter.pvalues(features.columns(*forced), features.firsts[at]))
        ):
            return []
        g, dof, pvalues = found
        best = np.lexsort((dof - g, pvalues))[0]
        return [Step(int(at[best])).tested(g[best], dof[best])] if pvalues[best] <= level else []

    def _by_shape(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        """A column may move the spread or the shape of a quantity, and leave its mean alone."""
        if not self.problem.target.is_quantity:
            return []
        self.knowledge = screened(self.knowledge, self.model(forced))
        screen, alone = self.knowledge.screen, self.problem.alone
        assert screen
        spread = screen.evidence[:, [probe.partner for probe in screen.probes].index(SPREAD)]
        shape = np.where(alone.form == AS_SHAPE, alone.evidence, -np.inf)
        evidence = self.problem.features.greatest(np.maximum(spread - cost_of(SHAPE_SHARE), shape))
        bar = evidence_needed(level) - NEAR_MISS
        for feature in best_of(np.where(candidates, evidence, -np.inf), 3, bar).tolist():
            passes, verdict = self._test_shape(forced, feature, level)
            if passes:
                return [Step(feature, verdict.gain, *verdict[:3], by_shape=True)]
        return []

    def hypothesis(self, given: list[int], feature: int) -> tuple[Pick, Hypothesis] | None:
        """That this feature, in its best form, adds nothing to `given`."""
        path = self.model([*given, feature])
        if not path.picks or path.picks[-1].features != (feature,):
            return None
        return path.picks[-1], self.hypotheses(path, path.picks[-1:])[0]

    def confirms(self, given: list[int], feature: int, level: float) -> bool:
        posed = self.hypothesis(given, feature)
        return posed is not None and self._test(posed[1], level, posed[0].term.cost)[0]

    def _test_shape(self, given: list[int], feature: int, level: float) -> tuple[bool, Verdict]:
        if not (posed := self.hypothesis(given, feature)):
            return False, Verdict()
        candidate = list(main_term(self.problem, feature, AS_CURVE).functions)
        hypothesis = replace(posed[1], candidate=candidate, partners=[], by_shape=True)
        return self._test(hypothesis, level, cost_of(SHAPE_SHARE))

    def pruned(self, path: list[Step], n_fixed: int, level: float) -> list[Step]:
        if len(path) < max(n_fixed, 1) + 1:
            return path
        kept, columns, whole = (
            _features(path),
            self.problem.features.columns,
            self.model(_features(path)),
        )
        self.hypotheses(whole, whole.picks)
        n = self.problem.schema.n
        entered = {f: pick.evidence for pick in whole.picks for f in pick.features}
        for i in range(len(path) - 2, n_fixed - 1, -1):
            feature, others = path[i].feature, [f for f in kept if f != path[i].feature]
            later = columns(*kept[kept.index(feature) + 1 :])
            strengths = np.array(
                [max(self._related.get((j, k), 0) for j in columns(feature)) for k in later]
            )
            if not (nearest(later, strengths) and (posed := self.hypothesis(others, feature))):
                continue
            pick, hypothesis = posed
            # Among categories a model's evidence is often its own fault, and counting is cheap.
            sure = max(min(entered[feature] / 2, SURELY_NEEDED * n), 2 * evidence_needed(level))
            if pick.evidence > sure and not self.counter.is_countable[columns(*kept)].all():
                continue
            passes, verdict = self._test(hypothesis, level, pick.term.cost)
            if not passes and not (
                path[i].by_shape and self._test_shape(others, feature, level)[0]
            ):
                kept, self._rejected[feature] = others, (len(path), verdict)
        return [step for step in path if step.feature in kept]

    def scored(self, path: list[Step]) -> list[Step]:
        return scored_steps(
            self.model(_features(path)), path, self.counter, self.knowledge.inflation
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
