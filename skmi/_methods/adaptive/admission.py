"""The test that admits a column. The automatic stop and `g_test` share it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._settings import GUARDS_AT_ONCE
from ..._statistics.sandwich import Verdict, answer
from ..._statistics.unbinned import Unbinned
from ..problem import Problem
from .counter import Counter
from .formulas import Formulas
from .guard import pose_questions, to_absorb
from .hypotheses import Hypothesis, Relations
from .parents import Parents
from .working_set import WorkingSet


class Outcome(NamedTuple):
    pvalue: float = 1.0  # the verdict's, over its share of alpha
    verdict: Verdict = Verdict()

    def reaches(self, level: float) -> bool:
        return self.pvalue <= level and self.verdict.pvalue < 1


class Tester:
    def __init__(self, problem: Problem, relations: Relations) -> None:
        self.problem, self.counter = problem, Counter(problem)
        self._unbinned = Unbinned(problem.table)
        self.formulas = Formulas(problem.table, relations, self._unbinned)
        self._parents = Parents(problem, relations, self._unbinned)

    def counted(self, hypothesis: Hypothesis) -> Outcome:
        own = hypothesis.columns
        if len(own) > 1 or not (found := self.counter.pvalues(hypothesis.given, np.array(own))):
            return Outcome(np.inf)
        return Outcome(found[2][0], Verdict.of(found[0][0], found[1][0]))

    def only_counts(self, hypothesis: Hypothesis) -> bool:
        own, given = hypothesis.columns, hypothesis.given
        return len(own) == 1 and bool(given) and self.counter.suffices(given, np.array(own))[0]

    def _n_alike(self, hypotheses: Sequence[Hypothesis], most_guards: int) -> int:
        """How many of the first can share a design."""
        schema = self.problem.schema
        if self.problem.target.follows_model or schema.sampling.time_ordered:
            return 1
        absorbed = to_absorb(schema, hypotheses[0])
        for i, hypothesis in enumerate(hypotheses):
            most_guards -= bool(hypothesis.neighbours)
            if most_guards < 0 or to_absorb(schema, hypothesis) != absorbed:
                return i
        return len(hypotheses)

    def modelled(
        self, working: WorkingSet, hypotheses: Sequence[Hypothesis], most: int = GUARDS_AT_ONCE
    ) -> list[Outcome]:
        """The outcomes of as many of the first as two passes can give."""
        hypotheses, outcomes = hypotheses[: self._n_alike(hypotheses, most)], []
        answers = answer(self.problem.table, *pose_questions(working, self._unbinned, hypotheses))
        for hypothesis, verdicts in zip(hypotheses, answers, strict=True):
            forms = hypothesis.forms  # each has some verdicts in a row
            shares = (forms[i * len(forms) // len(verdicts)].share for i in range(len(verdicts)))
            each = (Outcome(v.pvalue / share, v) for v, share in zip(verdicts, shares, strict=True))
            outcomes.append(min(each, key=lambda outcome: outcome.pvalue))
        return outcomes

    def seems_computed(self, hypothesis: Hypothesis) -> bool:
        return self.formulas.holds(hypothesis) or bool(self._parents.of(hypothesis))

    def _confirmed(
        self, working: WorkingSet, hypothesis: Hypothesis, outcome: Outcome, level: float
    ) -> Outcome:
        """What passes may still be computed from picks, exactly or nearly."""
        if not outcome.reaches(level):
            return outcome
        if self.formulas.holds(hypothesis):
            return Outcome()
        local = self._parents.test(working, hypothesis)
        return Outcome(local.pvalue, local) if local and local.pvalue > outcome.pvalue else outcome

    def each(self, working: WorkingSet, hypotheses: Sequence[Hypothesis]) -> list[Outcome]:
        outcomes = list[Outcome]()
        while len(outcomes) < len(hypotheses):
            outcomes += self.modelled(working, hypotheses[len(outcomes) :])
        return [self._confirmed(working, *own, 1) for own in zip(hypotheses, outcomes, strict=True)]

    def in_turn(
        self, working: WorkingSet, hypotheses: Sequence[Hypothesis], level: Callable[[], float]
    ) -> Iterator[tuple[bool, Outcome]]:
        """Whether each reaches the `level` of its turn, without the columns of those that failed.

        Several are tested ahead, as if none will fail. If one does, those that relied on it are
        tested again.
        """
        failed, ahead = set[int](), dict[int, tuple[Hypothesis, Outcome]]()
        for i, posed in enumerate(hypotheses):
            now = posed.without(failed)
            outcome = self.counted(now)
            if not (outcome.reaches(level()) or self.only_counts(now)):
                if i not in ahead:
                    rest = [own.without(failed) for own in hypotheses[i:]]
                    found = self.modelled(working, rest, GUARDS_AT_ONCE // (2 if failed else 1))
                    ahead |= enumerate(zip(rest, found, strict=False), i)
                elif not failed.isdisjoint(ahead[i][0].around + ahead[i][0].partners):
                    ahead[i] = now, self.modelled(working, [now])[0]
                outcome = self._confirmed(working, now, ahead[i][1], level())
            if not (passes := outcome.reaches(level())):
                failed.update(posed.columns)
            yield passes, outcome
