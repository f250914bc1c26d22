"""The adaptive method's side of the greedy search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._kernels import forward
from ..._kernels.compile import Array
from ..._settings import CLOSE, MOST_REJECTIONS, NEAR_MISS, SHAPE_SHARE, SURELY_NEEDED
from ..._statistics.bases import AS_CURVE, Bases
from ..._statistics.chi2 import (
    Tests,
    chi2_pvalue,
    cost_of,
    evidence_needed,
    information_of,
    wilks_g,
)
from ..._statistics.marginal import AS_SHAPE
from ..._statistics.sandwich import Verdict
from ..._statistics.unbinned import Unbinned
from .. import Level, Step
from ..problem import Problem
from .admission import Counter, can_share, modelled_test, shared_tests
from .explore import Knowledge, explore, screened, seeded
from .guard import Hypothesis, dependence, nearest
from .path import Path, Pick, Request, as_tests
from .proposals import best_of
from .scores import path_scores
from .screen import SPREAD
from .terms import main_term

_NEAR_PVALUE = 10  # times the level


def _features(path: Sequence[Step]) -> list[int]:
    return [step.feature for step in path]


def _steps(pick: Pick, verdict: Verdict | None = None) -> list[Step]:
    """Two for a pair."""
    test = verdict[:3] if verdict else (0.0, 0.0, None)
    partners = [
        pick.term.first + pick.term.second - f if pick.term.second >= 0 else -1
        for f in pick.features
    ]
    return [
        Step(f, 0.0, *test, partner, pick.term.is_pair)
        for f, partner in zip(pick.features, partners, strict=True)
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
        self.knowledge = Knowledge.of(problem)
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
        request = Request(forced, free, most * insist, most, evidence_needed(needed))
        self.knowledge, found = explore(self.knowledge, request)
        picks = [pick for pick in found.picks if pick.features[0] not in forced]
        if insist:
            return [step for pick in picks for step in _steps(pick)]
        is_first = not self._rejected
        steps = self._admitted(found, picks, len(forced), level)
        if not steps and picks and is_first:  # what was rejected may have hidden others
            return self.propose(path, candidates, most, level, insist)
        return steps or self._beyond_the_model(forced, candidates, needed)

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

    def _beyond_the_model(self, forced: list[int], candidates: Array, level: float) -> list[Step]:
        """A feature that informs in a way that the model has no term for."""
        problem, features = self.problem, self.problem.features
        if not forced:
            best = best_of(
                np.where(
                    candidates & (self.decisive <= level) & (self.decisive < 1),
                    self.marginal.score,
                    -np.inf,
                ),
                1,
            )
            return [
                Step(f, 0.0, *self._alone(f)[:3], by_shape=problem.target.is_quantity)
                for f in best.tolist()
            ]
        given, single = features.columns(*forced), np.bincount(features.owners) == 1
        free = np.isin(np.arange(len(features)), forced, invert=True) & (self.marginal.dof > 0)
        columns = features.firsts[
            (candidates | np.isin(np.arange(len(features)), list(self._rejected)))
            & free
            & single
            & self.counter.is_countable[features.firsts]
        ]
        if columns.size and (counted := self.counter.pvalues(given, columns)):
            g, dof, pvalues = counted
            best = np.lexsort((dof - g, pvalues))[0]
            if pvalues[best] <= level:
                return [
                    Step(
                        int(features.owners[columns[best]]),
                        0.0,
                        g[best],
                        dof[best],
                        float(chi2_pvalue(g[best], dof[best])),
                    )
                ]
        if problem.target.is_quantity:
            self.knowledge = screened(self.knowledge, self.model(forced))
            screen, alone = self.knowledge.screen, problem.alone
            assert screen
            spread = screen.evidence[:, [probe.partner for probe in screen.probes].index(SPREAD)]
            evidence = features.greatest(
                np.maximum(
                    spread - cost_of(SHAPE_SHARE),
                    np.where(alone.form == AS_SHAPE, alone.evidence, -np.inf),
                )
            )
            for feature in best_of(
                np.where(candidates, evidence, -np.inf), 3, evidence_needed(level) - NEAR_MISS
            ).tolist():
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
        model, features = self.model(_features(path)), self.problem.features
        gains = dict(
            zip(model.features, path_scores(model, self.knowledge.inflation).tolist(), strict=True)
        )
        picks = {pick.features[0]: pick for pick in model.picks}
        steps, given, left = list[Step](), list[int](), self.problem.target.entropy or np.inf
        is_counted = True
        for step in path:
            f, own = step.feature, features.columns(step.feature)
            if step.pvalue is None and f in picks:
                test = (picks[f].statistic, picks[f].dof) if given else self._alone(f)[:2]
                step = replace(
                    step, statistic=test[0], dof=test[1], pvalue=float(chi2_pvalue(*test))
                )
            score = gains.get(f, 0.0) if given else self.marginal.score[f]
            counted = (
                self.counter.filled_test(given, own[0]) if is_counted and len(own) == 1 else None
            )
            is_counted = counted is not None
            if (
                counted
                and (counted.pvalue <= max(step.pvalue or 0, 1e-4) or not given)
                and not step.is_half
            ):
                step, score = (
                    replace(
                        step, statistic=counted.statistic, dof=counted.dof, pvalue=counted.pvalue
                    ),
                    counted.gain,
                )
            if (
                given
                and (step.by_shape or not score)
                and step.pvalue is not None
                and step.pvalue < 0.01
            ):
                score = max(
                    score, step.score or (step.statistic - step.dof) / (2 * self.problem.schema.n)
                )
            score = min(score, left)
            left -= score
            if step.is_half and steps and steps[-1].feature == step.partner:
                score = (score + steps[-1].score) / 2
                test = (
                    steps[-1]
                    if steps[-1].pvalue is not None and steps[-1].statistic > step.statistic
                    else step
                )
                step = replace(step, statistic=test.statistic, dof=test.dof, pvalue=test.pvalue)
                steps[-1] = replace(step, feature=step.partner, partner=f, score=score)
            steps.append(replace(step, score=score))
            given += own
        return steps

    def given(self, path: list[Step], candidates: Array) -> Tests:
        if not path:
            return self.marginal.take(np.arange(len(candidates)))
        problem, model = self.problem, self.model(_features(path))
        tests, working = Tests.blank(len(candidates)), model.working
        is_outside = candidates.copy()
        is_outside[working.features] = False
        if is_outside.any():
            self.knowledge = screened(self.knowledge, model)
            tests = _screen_tests(problem, self.knowledge, len(model.functions)).take(
                problem.features.firsts
            )
        at = np.flatnonzero(model.last[:, forward.N_NEW] == 1)
        at = at[np.argsort(model.last[at, forward.EVIDENCE], kind="stable")]
        at = np.array([t for t in at.tolist() if working.terms[t].second < 0], np.intp)
        inside, costs = as_tests(working, model.last[at]), working.packed[2][at, forward.COST]
        pvalues = np.minimum(inside.pvalue * np.exp(costs / 2), 1)
        tests.put(
            [working.terms[t].first for t in at],
            inside.score,
            inside.statistic,
            inside.dof,
            pvalues,
        )
        for feature, (_, verdict) in self._rejected.items():
            if verdict.pvalue > tests.pvalue[feature]:
                tests.put(feature, tests.score[feature] * (verdict.pvalue < 0.05), *verdict[:3])
        tests.score = np.minimum(
            tests.score, max((problem.target.entropy or np.inf) - sum(s.score for s in path), 0)
        )
        return tests


def _screen_tests(problem: Problem, knowledge: Knowledge, n_used: int) -> Tests:
    """Each column's best form against the residual."""
    assert knowledge.screen
    screen, n, every = knowledge.screen, problem.schema.n, np.arange(problem.schema.n_features)
    form, rank, dof = (
        screen.form[:, 0],
        len(screen.probes[0].rows),
        problem.bases.form_dof[:, : len(every)],
    )
    explained, own = screen.statistics[form, every] / n, dof[form, every]
    statistic = wilks_g(explained, n - 1 - n_used, own, rank)
    pvalues = np.minimum(
        chi2_pvalue(statistic, own * rank) * np.exp(Bases.costs(dof)[form, every] / 2), 1
    )
    scores = np.maximum(information_of(explained, own, rank) - own * rank / (2 * n), 0)
    return Tests(scores, statistic, own * rank * 1.0, pvalues)
