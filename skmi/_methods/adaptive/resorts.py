"""Where the model's own terms show nothing more, ways in which a column may inform all the same."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ..._kernels import forward
from ..._kernels.compile import Array
from ..._settings import JOINT_SHARE, N_CONTEXT, NEAR_MISS, SHAPE_SHARE
from ..._statistics.bases import AS_CURVE, CONSTANT, Function
from ..._statistics.chi2 import cost_of
from ..._statistics.design import Design
from ..._statistics.marginal import AS_SHAPE
from ..problem import unit_residuals
from .hypotheses import Aspect, Form, Hypothesis, Relations, forms_of
from .path import Path
from .proposals import best_of
from .screen import SPREAD, Probe, Screen, measure_probes
from .terms import main_term

Resort = tuple[int, Hypothesis]  # a feature, and how to test it


def shape_of(hypothesis: Hypothesis, curve: list[Function], share: float) -> Hypothesis:
    return replace(hypothesis, forms=forms_of(curve, share), aspect=Aspect.SHAPE)


def by_shape(
    model: Path, screen: Screen, relations: Relations, free: Array, bar: float
) -> list[Resort]:
    """A column may move the spread or the shape of a quantity, and leave its mean alone."""
    problem, alone = model.working.problem, model.working.problem.alone
    spread = screen.evidence[:, [probe.partner for probe in screen.probes].index(SPREAD)]
    shape = np.where(alone.form == AS_SHAPE, alone.evidence, -np.inf)
    evidence = problem.features.greatest(np.maximum(spread - cost_of(SHAPE_SHARE), shape))
    found = []
    for f in best_of(np.where(free, evidence, -np.inf), 3, bar - NEAR_MISS).tolist():
        curve = list(main_term(problem, f, AS_CURVE).functions)
        found.append((f, shape_of(relations.given_the_rest(model, f, []), curve, SHAPE_SHARE)))
    return found


def overlooked(model: Path, relations: Relations, free: Array, bar: float) -> list[Resort]:
    """Main effects that seem significant given the whole model, which no search has proposed."""
    working, last = model.working, model.last
    evidence = np.where(last[:, forward.N_NEW] == 1, last[:, forward.EVIDENCE], -np.inf)
    found = dict[int, Hypothesis]()
    for t in best_of(evidence, len(evidence), bar).tolist():
        term, view = working.terms[t], int(last[t, forward.VIEW])
        if term.second < 0 and free[term.first] and term.first not in found:
            share = np.exp(-(term.cost + working.views[1][view, 3]) / 2)
            forms = forms_of(list(term.functions), share)
            found[term.first] = relations.given_the_rest(model, term.first, forms, view)
    return list(found.items())


def _context(model: Path) -> tuple[list[Function], list[Function]]:
    """The first contrasts of the strongest picks that interact, and their products in pairs."""
    problem = model.working.problem
    interacting = {j for f in model.functions if f[2] >= 0 for j in f[::2]}
    columns = problem.features.columns(*model.strongest)
    columns = sorted(columns, key=lambda j: j not in interacting)[: N_CONTEXT * bool(interacting)]
    sides = [(j, row) for j in columns for row in problem.bases.contrasts(j, 1)[:1]]
    pairs = combinations_with_replacement(sides, 2)
    products = [(*a, *b) for a, b in pairs if a != b or problem.schema.ordered[a[0]]]
    return [(*side, -1, 0) for side in sides], products


def jointly(
    model: Path, relations: Relations, inflation: Array, free: Array, bar: float
) -> list[Resort]:
    """Where picks interact, a column's effect may depend on several of them at once."""
    problem = model.working.problem
    design = Design()
    trends, products = _context(model)
    if not products:
        return []
    # Without the cubic terms, a copy of a pick would stand in for them and hide the rest.
    given = model.working.add_functions(design, [CONSTANT, *model.functions])
    sides = [design.add_coded(problem.bases, own) for own in (trends, products)]
    given = np.concatenate([given, *sides, design.add_products(*sides)])
    outputs = problem.add_dense_outputs(design, model.components[0])
    residuals, rank = unit_residuals(problem.table, design, given, outputs)
    if not rank:
        return []
    context = CONSTANT, *trends, *products
    screen = measure_probes(problem, residuals, [Probe(range(1), 0, context)], inflation)
    evidence = problem.features.greatest(screen.evidence[:, 0]) - cost_of(JOINT_SHARE)
    found = []
    for f in best_of(np.where(free, evidence, -np.inf), 2, bar).tolist():
        j = max(problem.features.columns(f), key=lambda j: screen.evidence[j, 0])
        form = Form([(j, problem.bases.contrasts(j, 1)[0], -1, 0)], JOINT_SHARE)
        posed = relations.given_the_rest(model, f, [form])
        found.append((f, replace(posed, aspect=Aspect.JOINT, context=context)))
    return found
