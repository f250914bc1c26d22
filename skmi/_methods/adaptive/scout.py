"""One look at the candidates: screen them all, then test a shortlist exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.screen import LEVELS, TREND
from ..._tables.bundles import bundled
from ..._tables.grouping import Grouping
from . import shortlist
from .evidence import Views
from .marginal import Marginal
from .model import Information, Model
from .pool import Pool
from .scoretest import Proposal, run_score_tests
from .screening import Screen, screen_interactions, screen_main_effects
from .shortlist import Interaction, Partner, top
from .terms import Terms, distinct

_MAIN_EFFECTS, _MAIN_EFFECTS_IF_COSTLY, _INTERACTIONS, _REFINEMENTS = 8, 24, 3, 3
_MOST_PARTNERS = 16
_PASS_BUDGET = 1e7  # values read for interactions in a look that is not the last
_HINT_OF_MISFIT = 2.0  # surprise
_MOST_COEFFICIENTS = 200
_COST_OF_SEARCH = 8.0  # the surprise that the best of many interactions has by chance


class Depth(Enum):
    """How far a look goes into the interactions that are not yet screened."""

    QUICK = auto()  # one pass, or more if they are cheap
    THOROUGH = auto()  # all of them
    REPORT = auto()  # all of them if that is cheap, and otherwise none


@dataclass
class Scout:
    """Makes pools for one selection, and remembers the interactions that it has screened."""

    terms: Terms
    marginal: Marginal
    information: Information | None = None
    screened: dict[Partner, tuple[float, list[Interaction]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The most that each column has shown in any screen, alone or with a partner.
        self.promise = self.marginal.screen.best()[0]

    def is_costly(self, model: Model) -> bool:
        """Whether a look costs enough that one pool should serve several picks."""
        gram_work = self.terms.schema.n * (model.design.narrow.sum() + 24) ** 2 / 20
        return (self.terms.table.n_stored + gram_work) * model.family.n_outputs > _PASS_BUDGET

    def look(
        self,
        model: Model,
        selected: Sequence[int],
        candidates: Array,
        depth: Depth,
        prior: Array | None = None,
    ) -> Pool:
        """`selected` is in order of importance. `prior` puts further columns on the shortlist."""
        terms, views = self.terms, Views.of(model)
        columns = np.concatenate([candidates, np.array(selected, np.intp)])
        if selected:
            screen = screen_main_effects(model, views, columns)
        else:
            screen = self.marginal.screen.take(columns)
        surprises, kinds, _ = screen.best()
        self.promise[columns] = np.maximum(self.promise[columns], surprises)
        count = (
            _MAIN_EFFECTS_IF_COSTLY
            if depth is Depth.QUICK and self.is_costly(model)
            else _MAIN_EFFECTS
        )
        places = list(top(surprises[: len(candidates)], count + 1))
        outside = surprises[places.pop()] if len(places) > count else -np.inf
        if prior is not None:
            places += list(top(surprises[: len(candidates)] + prior[candidates], count))
        proposals = [
            proposal
            for place in dict.fromkeys(places)
            for proposal in shortlist.main_effects(terms, screen, place, kinds[place])
        ]

        partners = self._partners(model, selected)
        complete = self._screen_partners(
            model, views, screen, surprises, len(candidates), partners, depth
        )
        allowed = set(candidates.tolist())
        found = sorted(
            (i for p in partners if p in self.screened for i in self.screened[p][1]), reverse=True
        )
        for interaction in [i for i in found if i[1] in allowed][:_INTERACTIONS]:
            proposals += shortlist.interactions(terms, interaction, len(partners))
        among_selected = [i for i in found if i[1] in selected]
        refinements = self._refinements(
            model, selected, surprises[len(candidates) :], among_selected
        )

        wanted = distinct(*(p.tested + p.given for p in (*refinements, *proposals)))
        information = self.information = Information(model, wanted, self.information)
        run_score_tests(model, views, information, refinements, proposals)
        tested = model, views, information, proposals, refinements
        pool = Pool(*tested, screen, surprises, outside, complete)
        pool.count(terms, selected, candidates)
        return pool

    def _partners(self, model: Model, selected: Sequence[int]) -> list[Partner]:
        """Selected columns, the sets of them that already interact, and all of them together."""
        terms, sizes = self.terms, self.terms.schema.coarse.sizes
        partners: list[Partner] = [(j,) for j in selected if sizes[j] > 1]
        del partners[_MOST_PARTNERS:]
        sets = [term.columns for term in reversed(model.terms) if len(term.columns) > 1]
        most_cells = min(terms.schema.n / 20, 128)
        for columns in dict.fromkeys(tuple(sorted(s)) for s in (selected, *sets) if len(s) > 1):
            if (
                terms.count_cells(columns) <= 4 * most_cells
                and terms.joint(columns).size <= most_cells
            ):
                partners.append(columns)
        return partners[: _MOST_PARTNERS * 3 // 2]

    def _bundled(self, model: Model, partners: list[Partner]) -> list[list[Grouping]]:
        strata = [self.terms.joint(partner).grouping for partner in partners]
        return bundled(model.table, strata, 2 * model.family.n_outputs)

    def strongest_interaction(
        self, model: Model, views: Views, selected: Sequence[int], candidates: Array
    ) -> float:
        """The greatest surprise that one pass finds with the first few of `selected`."""
        bundles = self._bundled(model, self._partners(model, selected))[:1]
        screens = screen_interactions(model, views, candidates, bundles) if bundles else []
        return max((screen.best()[0].max() for screen in screens), default=-np.inf)

    def _screen_partners(
        self,
        model: Model,
        views: Views,
        screen: Screen,
        alone: Array,
        n_candidates: int,
        partners: list[Partner],
        depth: Depth,
    ) -> bool:
        """Screen the stalest partners that the budget allows. Says whether none is left stale."""
        table, columns = self.terms.table, screen.columns
        age = {p: self.screened.get(p, (np.inf,))[0] for p in partners}
        stale = [p for p in partners if model.differs_from(age[p])]
        work = table.n_stored * len(columns) / table.schema.target + 100 * len(columns)
        affordable = max(1, int(_PASS_BUDGET / work / model.family.n_outputs))
        stale.sort(key=lambda p: -age[p])
        bundles = self._bundled(model, stale)
        if not bundles or (depth is Depth.REPORT and affordable < len(bundles)):
            return not bundles
        bundles = bundles if depth is Depth.THOROUGH else bundles[:affordable]
        results = screen_interactions(model, views, columns, bundles)
        for partner, result in zip(stale, results, strict=False):
            surprises, kinds, _ = result.best()
            self.promise[columns] = np.maximum(self.promise[columns], surprises - _COST_OF_SEARCH)
            surprises[surprises <= alone] = -np.inf  # a main effect shows in every stratum too
            surprises[n_candidates:][[j in partner for j in columns[n_candidates:]]] = -np.inf
            places = (
                *top(surprises[:n_candidates], _INTERACTIONS),
                *(n_candidates + top(surprises[n_candidates:], 2)),
            )
            best = [(surprises[i], int(columns[i]), partner, kinds[i]) for i in places]
            self.screened[partner] = model.deviance, [i for i in best if i[0] > -np.inf]
        return len(results) == len(stale)

    def _refinements(
        self, model: Model, selected: Sequence[int], misfits: Array, found: list[Interaction]
    ) -> list[Proposal]:
        """Finer terms in the selected columns, where there is a hint of misfit."""
        terms, proposals = self.terms, []
        for place in top(misfits, _REFINEMENTS):
            if misfits[place] > _HINT_OF_MISFIT and terms.n_values(selected[place]) > 1:
                proposals += shortlist.finer_curves(terms, model, selected[place])
        fresh = 0
        for interaction in found:
            if interaction[0] > _HINT_OF_MISFIT and fresh < _REFINEMENTS:
                forms = shortlist.interaction_refinements(terms, interaction)
                fresh += not any(p.tested[0] in model.design.places for p in forms)
                proposals += forms
        # Coarse screens cannot see what a coarse interaction leaves over.
        pairs = {
            t.columns: np.abs(model.coefficients[at]).max()
            for t, at in model.design.places.items()
            if len(t.columns) == 2
        }
        for columns in sorted(pairs, key=lambda pair: -pairs[pair])[:2]:
            proposals += shortlist.finer_surface(terms, model, columns)
        everything = tuple(sorted(selected))
        if (
            len(selected) > 1
            and terms.schema.discrete[list(selected)].all()
            and terms.can_join(everything)
        ):
            proposals.append(Proposal(selected[-1], (terms.joint(everything),)))

        room = min(terms.schema.n / 4, _MOST_COEFFICIENTS) - model.design.narrow.sum()
        kept: dict[object, Proposal] = {}
        for proposal in proposals:
            (term,) = proposal.tested
            size = 0 if term.wide else term.size
            if term not in model.design.places and term not in kept and size <= room:
                kept[term], room = proposal, room - size
        return list(kept.values())

    def expect(self, model: Model, column: int, partner: int) -> None:
        """Put a pair's second column on the next shortlist."""
        kinds = (TREND, LEVELS) if self.terms.n_values(column) > 2 else (LEVELS,)
        self.screened[(partner,)] = np.inf, [(np.inf, column, (partner,), k) for k in kinds]
