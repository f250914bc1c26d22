"""The greedy selector that chooses its number of picks for prediction.

Pickles name this module, so the class must stay importable from it.
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ._job import Job
from ._kernels.compile import Array
from ._methods import Method
from ._methods.problem import Problem
from ._search import Search, Selection, greedy_search
from ._settings import FIRST_LENGTH
from ._sklearn import HasMethods
from ._stop import StopRule
from ._validation import Fold, estimator_scorer, for_each_fold, make_splits, own_scorer, trace_curve
from .selectors import GreedyCMISelector


class GreedyCMISelectorCV(GreedyCMISelector):
    """Add columns as `GreedyCMISelector` does, and keep as many as predict held-out rows best.

    Each fold is searched once, and the prefixes of its path are scored. The path grows only while
    the score still rises, and among sizes that score alike the smaller wins.

    Parameters
    ----------
    estimator : estimator, default=None
        What is fitted to the chosen columns, which keep their types. With None, skmi's own model
        is scored by the share of the target's entropy or variance that it explains.
    cv : int, splitter or iterable, default=5
        An int gives stratified, shuffled folds that keep groups together. With `time_ordered`, it
        gives a `TimeSeriesSplit`.
    scoring : str or callable, default=None
        For `estimator`. None takes its own `score`.
    alpha, correction : as in `GreedyCMISelector`
        They decide where the evidence ends, and so each column's status, but not the size.
    threshold : float, default=0.0
        Paths end at their last pick that scores at least this many nats.
    min_features, max_features : int, default=1 and None
        The bounds on the size.
    method, categorical_features, target_type, include : as in `GreedyCMISelector`
    weight_type, time_ordered, feature_groups, n_jobs : as in `GreedyCMISelector`

    Attributes
    ----------
    n_features_ : int
        The number of picks that were kept.
    cv_results_ : dict of arrays
        One row per size tried: `n_features`, `mean_test_score`, `std_test_score`, and
        `split0_test_score` and so on.
    selection_frequency_ : ndarray of shape (n_features_in_,)
        The share of the folds that had each column among their first `n_features_` picks.

    It also has all the attributes of `GreedyCMISelector`, from a search on all the rows.

    Examples
    --------
    >>> import numpy as np
    >>> from skmi import GreedyCMISelectorCV
    >>> X = np.random.default_rng(0).normal(size=(1000, 20))
    >>> selector = GreedyCMISelectorCV().fit(X[:, 1:], X[:, :4].sum(axis=1))
    >>> selector.n_features_, selector.selection_frequency_[:4].tolist()
    (3, [1.0, 1.0, 1.0, 0.0])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            name: own
            for name, own in GreedyCMISelector._parameter_constraints.items()
            if name != "n_features_to_select"
        },
        "estimator": [HasMethods(["fit"]), None],
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        alpha: float = 0.05,
        correction: str | None = "fwe",
        threshold: float = 0.0,
        min_features: int = 1,
        max_features: int | None = None,
        method: str = "adaptive",
        categorical_features: Any = "auto",
        target_type: str = "auto",
        include: Any = None,
        weight_type: str = "auto",
        time_ordered: bool = False,
        feature_groups: Mapping[Any, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.alpha = alpha
        self.correction = correction
        self.threshold = threshold
        self.min_features = min_features
        self.max_features = max_features
        self.method = method
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.include = include
        self.weight_type = weight_type
        self.time_ordered = time_ordered
        self.feature_groups = feature_groups
        self.n_jobs = n_jobs

    def _stop_rule(self, n_features: int) -> StopRule:
        if self.estimator is None and self.scoring is not None:
            raise ValueError(
                "scoring needs an estimator to score. Pass one, or leave scoring=None."
            )
        return self._automatic_rule(n_features)

    def _select(self, job: Job, rule: StopRule, context: Any) -> tuple[Problem, Method, Selection]:
        include = job.included(self.include, rule)
        plan = job.plan()
        is_own = self.estimator is None
        scorer = own_scorer() if is_own else estimator_scorer(self.estimator, self.scoring, job)
        splits = make_splits(job, plan, 5 if self.cv is None else self.cv)
        # What was learnt of the types on all the rows holds in each fold, and was warned of once.
        weight_type = (
            "frequency" if plan.schema.sampling.weight_type == "frequency" else self.weight_type
        )
        inner = replace(
            job,
            reading=replace(
                job.reading, class_targets=frozenset(plan.categories), weight_type=weight_type
            ),
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            folds = for_each_fold(job, lambda split: Fold(inner, rule, include, *split), splits)
        least = min(max(rule.least, len(include), not is_own), rule.most)
        most = min(rule.most, max(least, FIRST_LENGTH, *(len(train) for train, _ in splits)))
        curve = trace_curve(
            folds, scorer, is_own, (least, most), lambda: self._report_step(context)
        )

        size, kept = curve.best_size, np.zeros(len(job.features))
        for fold in folds:
            kept[fold.features(size)] += 1
        del folds, scorer
        problem, method = job.start(plan)
        selection = greedy_search(
            problem, Search(method, replace(rule, least=size, most=size, automatic=False), include)
        )
        self.n_features_, self.cv_results_ = size, curve.results()
        self.selection_frequency_ = kept[job.features.owners] / len(splits)
        return problem, method, replace(selection, stop_reason="cross_validation")

    def _more_columns(self) -> dict[str, Array]:
        return {"selection_frequency": self.selection_frequency_}
