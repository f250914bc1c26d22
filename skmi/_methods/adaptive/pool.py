"""What one look at the candidates found: a shortlist, tested exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..._kernels.compile import Array
from .. import Tests
from .counts import count_tests
from .evidence import INTERACTION_SHARE, MAIN_SHARE, Views, surprise
from .model import Information, Model
from .scoretest import Proposal, run_score_tests
from .screening import Screen
from .shortlist import top
from .terms import Terms

_COUNTED_PROPOSALS = 3


@dataclass
class Pool:
    model: Model
    views: Views
    information: Information
    modelled: list[Proposal]
    refinements: list[Proposal]
    screen: Screen
    surprises: Array  # per column of the screen
    outside: float  # the greatest surprise that missed the shortlist
    complete: bool  # whether every interaction has been looked at
    # The textbook G and df where the table is filled, and the proposals made from them.
    counted: dict[int, tuple[float, float]] = field(default_factory=dict)
    joint: list[Proposal] = field(default_factory=list)
    guarded: Model | None = None  # the model with all the refinements, once a test needs it

    def __post_init__(self) -> None:
        self.screened_under = self.model

    def retest(self, terms: Terms, model: Model, selected: Sequence[int], allowed: Array) -> None:
        """Test the same shortlist under a later model, with the variances of the earlier one."""
        still = np.intersect1d([p.column for p in self.modelled], allowed).astype(np.intp)
        self.modelled = [replace(p, counted=False) for p in self.modelled if p.column in still]
        self.model, self.complete, self.guarded = model, False, None
        run_score_tests(model, self.views, self.information, self.refinements, self.modelled)
        if self.counted:
            self.count(terms, selected, still)

    @property
    def candidates(self) -> list[Proposal]:
        return self.modelled + self.joint

    def count(self, terms: Terms, selected: Sequence[int], candidates: Array) -> None:
        """Make the textbook tests, and propose the best of them."""
        columns, g, dof, corrected = count_tests(terms, sorted(selected), candidates)
        self.counted = {int(j): (float(g[i]), float(dof[i])) for i, j in enumerate(columns)}
        self.joint = []
        if not selected:  # the very same test as the model's, so it takes that one's place
            for p in self.modelled:
                if p.column in self.counted and p.dof == self.counted[p.column][1]:
                    p.record(corrected[columns == p.column][0], p.dof)
                    p.counted = True
            return
        # Counts do not tell an interaction from a main effect, but the model's best form does.
        partners = {p.column: p.partner for p in sorted(self.modelled, key=lambda p: p.surprise)}
        for place in top(surprise(corrected, dof), _COUNTED_PROPOSALS):
            column = int(columns[place])
            tested = terms.levels(column), terms.joint(tuple(sorted((*selected, column))))
            proposal = Proposal(column, tested, INTERACTION_SHARE / 2, counted=True)
            proposal.record(corrected[place], dof[place])
            proposal.partner = partners.get(column, -1)
            self.joint.append(proposal)

    def ranked(self) -> list[Proposal]:
        """Best first. What differs only by rounding is a tie, and goes to the earlier column."""
        return sorted(self.candidates, key=lambda p: (-np.float32(p.surprise), p.column))

    def as_tests(self, n_columns: int) -> Tests:
        """The best that is known of each column: exact where it was tested, or else screened."""
        n, tests = self.model.table.schema.n, Tests.blank(n_columns)
        tests.put(self.screen.columns, *vars(self.screen.as_tests(n)).values())
        for p in reversed(self.ranked()):
            pvalue = p.pvalue if len(self.model.terms) > 1 else p.pvalue * MAIN_SHARE
            tests.put(p.column, max(p.statistic - p.dof, 0) / (2 * n), p.statistic, p.dof, pvalue)
        return tests
