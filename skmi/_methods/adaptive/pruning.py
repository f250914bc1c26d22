"""The picks that later ones may have made needless."""

from ..._kernels.compile import Array
from ..._settings import FORETOLD, RELATED, SURELY_NEEDED, TREND_SHARE
from ..._statistics.algebra import times, whitening
from ..._statistics.bases import AS_TREND, Function
from ..._statistics.chi2 import evidence_of
from .admission import Tester
from .hypotheses import Form, Hypothesis, Relations, forms_of
from .path import Path
from .scores import within_basis


def _evidence_given_the_rest(path: Path, places: list[int], within: Array) -> float:
    """Of some of the model's functions. `within` is the components' basis given the outputs."""
    own = path.components[1][:, places]
    directions = times(own, whitening(times(own.T, own), 1e-9).T)
    explained = (times(within, directions) ** 2).sum() - directions.shape[1]
    rank = directions.shape[1]
    n, n_outputs = path.working.problem.schema.n, path.working.views[1][0, 2]
    return float(evidence_of(n * explained / (1 + explained / max(rank, 1)), rank * n_outputs))


def _is_foretold(path: Path, place: int) -> bool:
    """Whether the model's other functions explain much of this one, as of a flag on them."""
    variance = path.working.covariance.diagonal()[path.rows()[place]]
    return bool(variance * (path.components[1][:, place] ** 2).sum() > 1 / (1 - FORETOLD))


def _forms(path: Path, feature: int, functions: list[Function]) -> list[Form]:
    """As it stands in the model; and in simpler forms, which a guard leaves more power."""
    forms = forms_of(functions, TREND_SHARE / 2)
    if (mains := [f for f in functions if f[2] < 0]) not in (functions, []):
        forms += forms_of(mains, TREND_SHARE / 2)
    trend = Form(list(path.working.problem.functions(feature, AS_TREND)), TREND_SHARE / 2)
    return forms if trend in forms else [*forms, trend]


def doubtful(
    path: Path,
    features: list[int],
    relations: Relations,
    tester: Tester,
    inflation: Array,
    bar: float,
) -> dict[int, Hypothesis]:
    """For those of `features` that depend on a later pick, and either have lost much of their
    evidence or may be computed from other picks."""
    problem, found = path.working.problem, {}
    within = within_basis(path.components[0])
    picks = {f: p for p in path.picks for f in p.features}
    columns = problem.features.columns
    relations.learn(columns(*path.features))
    for feature in (f for f in features if f in picks):
        own, pick = columns(feature), picks[feature]
        later = columns(*path.features[path.features.index(feature) + 1 :])
        if max(relations.between(own, later).values(), default=0) <= RELATED:
            continue
        places = [i for i, f in enumerate(path.functions) if f[0] in own or f[2] in own]
        forms = _forms(path, feature, [path.functions[i] for i in places])
        posed = relations.given_the_rest(path, feature, forms, pick.view)
        evidence = _evidence_given_the_rest(path, places, within) / inflation[feature]
        enough = max(min(pick.evidence / 2, SURELY_NEEDED * problem.schema.n), 2 * bar)
        is_flag = problem.schema.discrete[own].all() and _is_foretold(path, places[0])
        if evidence <= enough or is_flag or tester.seems_computed(posed):
            found[feature] = posed
    return found
