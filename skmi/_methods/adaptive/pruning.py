"""The picks that later ones may have made needless."""

from ..._kernels.compile import Array
from ..._settings import RELATED, SURELY_NEEDED, TREND_SHARE
from ..._statistics.algebra import times, whitening
from ..._statistics.chi2 import evidence_of
from .hypotheses import Hypothesis, Relations, forms_of
from .parents import Parents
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


def doubtful(
    path: Path,
    features: list[int],
    relations: Relations,
    parents: Parents,
    inflation: Array,
    bar: float,
) -> dict[int, Hypothesis]:
    """For those of `features` that depend on a later pick, and either have lost much of their
    evidence or seem to be computed from other picks."""
    problem = path.working.problem
    within = within_basis(path.components[0])
    found = {}
    picks = {f: p for p in path.picks for f in p.features}
    columns = problem.features.columns
    relations.learn(columns(*path.features))
    for feature in (f for f in features if f in picks):
        own, pick = columns(feature), picks[feature]
        later = columns(*path.features[path.features.index(feature) + 1 :])
        if max(relations.between(own, later).values(), default=0) <= RELATED:
            continue
        places = [i for i, f in enumerate(path.functions) if f[0] in own or f[2] in own]
        functions = [path.functions[i] for i in places]
        forms = forms_of(functions, TREND_SHARE / 2)
        if (mains := [f for f in functions if f[2] < 0]) not in (functions, []):
            forms += forms_of(mains, TREND_SHARE / 2)
        posed = relations.given_the_rest(path, feature, forms, pick.view)
        evidence = _evidence_given_the_rest(path, places, within) / inflation[feature]
        enough = max(min(pick.evidence / 2, SURELY_NEEDED * problem.schema.n), 2 * bar)
        if evidence <= enough or parents.of(posed):
            found[feature] = posed
    return found
