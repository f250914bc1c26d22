"""Choose the number of picks by held-out score: one search in each fold, and prefixes of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, check_cv
from sklearn.utils import _safe_indexing

from ._encoding.copies import Fingerprints
from ._encoding.plan import Plan
from ._input.containers import as_array, is_dask
from ._input.dataset import Part
from ._input.output import columns_as_they_are
from ._input.raw import as_labels
from ._job import Job
from ._kernels.compile import Array
from ._methods.adaptive import AdaptiveMethod
from ._methods.adaptive.predictions import held_out_scores
from ._search import Search
from ._settings import ALIKE_SHARE, FIRST_LENGTH
from ._stop import StopRule

_OWN_GROWTH = 1.1  # between the sizes that the own model scores


def _gathered(job: Job, column: Callable[[Part], Any]) -> Array:
    assert job.source
    return np.concatenate(job.source.sum(lambda part: [column(part)] if part.raw.n_rows else []))


def _numbered(job: Job, column: Callable[[Part], Any]) -> Array:
    """A column's levels, numbered alike in all the parts."""
    numbers: dict[Any, int] = {}
    levels = _gathered(job, lambda part: as_labels(column(part)).objects()).tolist()
    return np.array([numbers.setdefault(level, len(numbers)) for level in levels])


def _balanced_folds(strata: Array, n_folds: int) -> Iterable[tuple[Array, Array]]:
    """Shuffled, so that sorted rows do no harm, and stratified however rare a class is."""
    shuffled = np.random.default_rng(0).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    folds = np.empty(len(strata), int)
    folds[order] = np.arange(len(strata)) % KFold(n_folds).n_splits
    return [
        (np.flatnonzero(folds != k), np.flatnonzero(folds == k))
        for k in range(min(n_folds, len(strata)))
    ]


def make_splits(job: Job, plan: Plan, cv: Any) -> list[tuple[Array, Array]]:
    """A number of folds keeps groups and copied rows together, and series in order."""
    (X, y, _, groups), j = job.given, plan.schema.n_features
    if is_dask(X) or isinstance(cv, int | np.integer):
        is_class = j in plan.categories
        X = y = _numbered(
            job, lambda part: part.raw.column(j) if is_class else np.zeros(part.raw.n_rows)
        )
        groups = None if groups is None else _numbered(job, lambda part: part.groups)
    if isinstance(cv, int | np.integer):
        if plan.units.copies:
            groups = _gathered(
                job, lambda part: Fingerprints.of(replace(part, rows=None), True).whole
            )
        if plan.schema.sampling.time_ordered and plan.schema.sampling.n_groups < cv:
            cv = TimeSeriesSplit(cv)
        elif plan.units.copies or plan.schema.sampling.n_groups:
            cv = GroupKFold(cv)
        else:
            return list(_balanced_folds(y, int(cv)))
    splitter = check_cv(cv)
    takes_groups = groups is not None and not isinstance(splitter, KFold | TimeSeriesSplit)
    splits = splitter.split(X, y, groups) if takes_groups else splitter.split(X, y)
    return [(np.sort(train), np.sort(test)) for train, test in splits]


class Fold:
    """A search on some rows, which reads nothing of the rest."""

    def __init__(
        self, job: Job, rule: StopRule, include: list[int], train: Array, test: Array
    ) -> None:
        assert job.source
        self.job, self.train, self.test = job, train, test
        own = job.on(job.source.restricted(train))
        self.plan = own.plan()
        self.problem, method = own.start(self.plan)
        self.search, self.scores = Search(method, rule, include), dict[int, float]()
        self.asked = self.length = 0  # a threshold may end the path sooner than was asked

    def grow(self, length: int, forgets: bool) -> None:
        """skmi's own model learns more terms as the path grows, and so `forgets` its scores."""
        if length == self.asked:
            return
        self.search.extend(length, insist=True)
        self.asked = self.length = length
        if forgets:
            self.scores = {}
        if threshold := self.search.rule.threshold:
            scores = [step.score for step in self.search.method.scored(self.search.path)]
            self.length = max(
                [i + 1 for i, score in enumerate(scores) if score >= threshold], default=0
            )

    def features(self, size: int) -> list[int]:
        return [step.feature for step in self.search.path[:size]]


def for_each_fold(job: Job, function: Callable[[Any], Any], folds: list[Any]) -> list[Any]:
    """Side by side in memory. A cluster is kept busy by one fold's partitions."""
    assert job.source
    # On small tables the work is mostly Python's, which threads do not share.
    work = 0 if job.source.is_split else 3 * np.prod(job.given[0].shape, dtype=float)
    return job.source.threads.map(function, folds, work)


Scorer = Callable[..., Any]  # a fold's score at each of some `sizes`


def own_scorer() -> Scorer:
    held: dict[Fold, Any] = {}

    def score(fold: Fold, sizes: list[int]) -> Array:
        if fold not in held:
            assert fold.job.source
            method = fold.search.method
            adaptive = (
                method if isinstance(method, AdaptiveMethod) else AdaptiveMethod(fold.problem)
            )
            held[fold] = adaptive, fold.job.source.restricted(fold.test).encode(fold.plan, False)
        adaptive, table = held[fold]
        path = adaptive.model(fold.features(max(sizes)))
        stop_of = {pick.features[0]: pick.stop for pick in path.picks}
        stops = [max([stop_of.get(f, 0) for f in fold.features(size)], default=0) for size in sizes]
        return held_out_scores(path, table, stops)

    return score


def estimator_scorer(estimator: Any, scoring: Any, job: Job) -> Scorer:
    scorer, (X, y, weights, _) = check_scoring(estimator, scoring), job.given
    if is_dask(X):
        raise TypeError(
            "An estimator cannot be fitted to the folds of a Dask collection. Leave "
            "estimator=None, or pass a table in memory."
        )
    y = y if hasattr(y, "shape") else as_array(y)
    weights = None if weights is None else _gathered(job, lambda part: part.weights)
    last_step = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""

    def weighted(rows: Array, prefix: str = "") -> dict[str, Array]:
        return {} if weights is None else {f"{prefix}sample_weight": weights[rows]}

    def score(fold: Fold, sizes: list[int]) -> list[float]:
        scores = []
        targets = [_safe_indexing(y, rows) for rows in (fold.train, fold.test)]
        for size in sizes:
            columns = np.sort(job.features.columns(*fold.features(size) or [0]))
            train, test = (
                columns_as_they_are(X, columns, rows) for rows in (fold.train, fold.test)
            )
            fitted = clone(estimator).fit(train, targets[0], **weighted(fold.train, last_step))
            scores.append(scorer(fitted, test, targets[1], **weighted(fold.test)))
        return scores

    return score


@dataclass(frozen=True)
class Curve:
    scores: dict[int, Array]  # by size, one for each fold

    @property
    def means(self) -> dict[int, float]:
        return {
            size: float(np.nan_to_num(np.mean(self.scores[size]), nan=-np.inf))
            for size in sorted(self.scores)
        }

    @property
    def best_size(self) -> int:
        """The least among those that score alike."""
        means = self.means
        finite = [mean for mean in means.values() if mean > -np.inf] or [0.0]
        bar = max(finite) - ALIKE_SHARE * (max(finite) - min(finite))
        return next((size for size, mean in means.items() if mean >= bar), min(means))

    def results(self) -> dict[str, Array]:
        sizes = sorted(self.scores)
        table = np.array([self.scores[size] for size in sizes])
        by_split = {f"split{k}_test_score": own for k, own in enumerate(table.T)}
        summary = {"mean_test_score": table.mean(axis=1), "std_test_score": table.std(axis=1)}
        return {"n_features": np.array(sizes), **summary, **by_split}


def _sizes_to_score(least: int, reached: int, is_own: bool) -> list[int]:
    """An estimator's fits are dear, so it gets only doublings, and the search fills in the rest."""
    sizes = [least]
    while (last := sizes[-1]) < reached:
        step = max(int(last * _OWN_GROWTH), last + 1) if is_own else max(2 * last, 4)
        sizes.append(step if step * (1 if is_own else 1.3) < reached else reached)
    return sizes


def _scored(folds: list[Fold], scorer: Scorer, is_own: bool, sizes: set[int]) -> Curve:
    def score(fold: Fold) -> None:
        if fresh := sorted(sizes - fold.scores.keys()):
            fold.scores |= zip(fresh, scorer(fold, fresh), strict=True)

    if is_own:
        for_each_fold(folds[0].job, score, folds)
    else:  # the user's estimator may not be safe in threads
        for fold in folds:
            score(fold)
    return Curve({size: np.array([fold.scores[size] for fold in folds], float) for size in sizes})


def _grown(
    folds: list[Fold],
    scorer: Scorer,
    is_own: bool,
    bounds: tuple[int, int],
    on_round: Callable[[], bool],
) -> Curve:
    """Paths double while the best size is in their last half."""
    least, most = bounds
    length = max(min(max(FIRST_LENGTH, least), most), folds[0].asked)
    while True:
        for_each_fold(folds[0].job, partial(Fold.grow, length=length, forgets=is_own), folds)
        reached = max(least, min(length, round(np.median([fold.length for fold in folds]))))
        sizes = {*_sizes_to_score(least, reached, is_own), *folds[-1].scores}
        curve = _scored(folds, scorer, is_own, sizes)
        if on_round() or reached < length or length == most or curve.best_size <= length / 2:
            return curve
        length = 2 * length if (2 if is_own else 4) * length < most else most


def trace_curve(
    folds: list[Fold],
    scorer: Scorer,
    is_own: bool,
    bounds: tuple[int, int],
    on_round: Callable[[], bool],
) -> Curve:
    """One fold finds how long the paths must be, so that the others seldom search twice."""
    _grown(folds[:1], scorer, is_own, bounds, bool)
    curve = _grown(folds, scorer, is_own, bounds, on_round)
    while True:  # the best size may lie between two that were tried
        best = curve.best_size
        below = max((size for size in curve.scores if size < best), default=best)
        if best - below <= max(1, best // (8 if is_own else 3)):
            return curve
        curve = _scored(folds, scorer, is_own, {*curve.scores, (best + below) // 2})
