"""The selectors, and a score function for scikit-learn's own.

Pickles name this module, so the classes must stay importable from it.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from ._base import BaseSelector
from ._job import Job
from ._kernels.compile import Array
from ._methods import Method
from ._methods.choice import METHODS
from ._methods.problem import Problem
from ._search import Search, Selection, greedy_search, rank_features
from ._sklearn import StrOptions
from ._stop import StopRule


class MutualInfoSelector(BaseSelector):
    """Rank columns by their mutual information with the target, and keep the significant ones.

    Each column is judged alone, so two copies of a useful column are both kept. To keep only what
    adds information, use `GreedyCMISelector`.

    Parameters
    ----------
    n_features_to_select : "auto", int or float, default="auto"
        With "auto", the test decides. An int or a fraction keeps exactly that many columns,
        significant or not, and at most all of them.
    alpha : float, default=0.05
        The chance that the automatic selection admits any useless column.
    correction : {"fwe", "fdr", None}, default="fwe"
        How `alpha` allows for the number of columns. "fdr" bounds the expected share of useless
        columns among those kept, and keeps more. None tests each column at `alpha`.
    threshold : float, default=0.0
        The automatic selection also wants a score of at least this many nats.
    min_features : int, default=0
        The automatic selection keeps at least this many columns.
    max_features : int, default=None
        The automatic selection keeps at most this many columns.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        The Gaussian methods assume that numbers are jointly Gaussian within each combination of
        categories, and use maximum-likelihood or n - 1 covariances.
    categorical_features : "auto", None or array-like of bool, int or str, default="auto"
        Number columns to read as categories. Text, bool and category columns always are. With
        "auto", the Gaussian methods add the columns that have at most 10 distinct values.
    target_type : {"auto", "categorical", "continuous"}, default="auto"
        With "auto", labels and label codes are classes, and other numbers are continuous.
    weight_type : {"auto", "importance", "frequency"}, default="auto"
        With "auto", weights are importance unless the table reads as a table of counts.
        "frequency" takes a weight for so many independent rows, and identical rows likewise.
    time_ordered : bool, default=False
        Whether rows are consecutive in time, within each group if there are groups.
    feature_groups : mapping of str to array-like, default=None
        Columns, by name or position, that are tested, kept and dropped together, such as one-hot
        columns. Each group counts as one feature.
    n_jobs : int, default=None
        The number of threads. None takes as many as scikit-learn's own estimators would.

    Attributes
    ----------
    mutual_info_ : ndarray of shape (n_features_in_,)
        Each column's mutual information with the target, in nats.
    scores_ : ndarray of shape (n_features_in_,)
        What gets ranked. The adaptive method takes off what chance alone would give.
    pvalues_ : ndarray of shape (n_features_in_,)
        Not corrected for the number of columns.
    ranking_ : ndarray of shape (n_features_in_,)
        Rank 1 is best, and the kept columns come first.
    support_ : ndarray of shape (n_features_in_,)
        The mask of the kept columns.
    selection_order_ : ndarray of shape (n_selected,)
        The positions of the kept columns, best first.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns were read as categories.
    target_type_ : {"categorical", "continuous", "mixed", "censored"}
        How the target was read.
    weight_type_ : {"importance", "frequency"} or None
        How the weights were read, if there were any.
    target_entropy_ : float or None
        The entropy of a class target, in nats: the most that columns can tell about it.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were text.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmi import MutualInfoSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> MutualInfoSelector(2).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    def _select(self, job: Job, rule: StopRule, context: Any) -> tuple[Problem, Method, Selection]:
        problem, method = job.start()
        return problem, method, rank_features(problem, method, rule)


class GreedyCMISelector(BaseSelector):
    """Add the column that tells most given those already selected, until none tells anything.

    Parameters
    ----------
    n_features_to_select : "auto", int or float, default="auto"
        With "auto", the test decides. An int or a fraction keeps exactly that many columns,
        significant or not, and at most all of them.
    alpha : float, default=0.05
        The chance that the automatic selection admits any useless column.
    correction : {"fwe", "fdr", None}, default="fwe"
        How `alpha` allows for the number of columns. "fdr" bounds the expected share of useless
        columns among those kept, and keeps more. None tests each column at `alpha`.
    threshold : float, default=0.0
        The automatic selection also wants a score of at least this many nats.
    min_features : int, default=0
        The automatic selection keeps at least this many columns.
    max_features : int, default=None
        The automatic selection keeps at most this many columns.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        The Gaussian methods assume that numbers are jointly Gaussian within each combination of
        categories, and use maximum-likelihood or n - 1 covariances.
    categorical_features : "auto", None or array-like of bool, int or str, default="auto"
        Number columns to read as categories. Text, bool and category columns always are. With
        "auto", the Gaussian methods add the columns that have at most 10 distinct values.
    target_type : {"auto", "categorical", "continuous"}, default="auto"
        With "auto", labels and label codes are classes, and other numbers are continuous.
    include : array-like of bool, int or str, default=None
        Columns that are always kept, and conditioned on from the start. They count towards
        `n_features_to_select` and the bounds.
    weight_type : {"auto", "importance", "frequency"}, default="auto"
        With "auto", weights are importance unless the table reads as a table of counts.
        "frequency" takes a weight for so many independent rows, and identical rows likewise.
    time_ordered : bool, default=False
        Whether rows are consecutive in time, within each group if there are groups.
    feature_groups : mapping of str to array-like, default=None
        Columns, by name or position, that are tested, kept and dropped together, such as one-hot
        columns. Each group counts as one feature.
    n_jobs : int, default=None
        The number of threads. None takes as many as scikit-learn's own estimators would.

    Attributes
    ----------
    path_ : dict of arrays
        One row per kept column, in the order of picking: `feature`, `score`, and the `statistic`,
        `dof` and `pvalue` of its test.
    stop_reason_ : str
        "nothing_left", "too_few_rows", "threshold", "max_features", "n_features_to_select" or
        "callback".
    mutual_info_ : ndarray of shape (n_features_in_,)
        Each column's mutual information with the target, alone, in nats.
    scores_ : ndarray of shape (n_features_in_,)
        The conditional mutual information when the column was picked or, for a column left out,
        given the final selection. The adaptive method takes off what chance alone would give.
    pvalues_ : ndarray of shape (n_features_in_,)
        For the same tests. Not corrected for the number of columns.
    ranking_ : ndarray of shape (n_features_in_,)
        Rank 1 is the first pick. Columns left out follow, by score.
    support_ : ndarray of shape (n_features_in_,)
        The mask of the kept columns.
    selection_order_ : ndarray of shape (n_selected,)
        The positions of the kept columns, first picked first.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns were read as categories.
    target_type_ : {"categorical", "continuous", "mixed", "censored"}
        How the target was read.
    weight_type_ : {"importance", "frequency"} or None
        How the weights were read, if there were any.
    target_entropy_ : float or None
        The entropy of a class target, in nats: the most that columns can tell about it.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were text.

    Examples
    --------
    >>> import numpy as np
    >>> from skmi import GreedyCMISelector
    >>> X = np.random.default_rng(0).normal(size=(1000, 20))
    >>> X[:, 1] = X[:, 0]  # a copy adds nothing
    >>> selector = GreedyCMISelector().fit(X, 2 * X[:, 0] + X[:, 5] ** 2 > 1)
    >>> selector.path_["feature"].tolist(), selector.stop_reason_
    (['x0', 'x5'], 'nothing_left')
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseSelector._parameter_constraints,
        "method": [StrOptions(set(METHODS))],
        "include": ["array-like", str, None],
    }

    def __init__(
        self,
        n_features_to_select: int | float | str = "auto",
        *,
        alpha: float = 0.05,
        correction: str | None = "fwe",
        threshold: float = 0.0,
        min_features: int = 0,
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
        super().__init__(
            n_features_to_select,
            alpha=alpha,
            correction=correction,
            threshold=threshold,
            min_features=min_features,
            max_features=max_features,
            method=method,
            categorical_features=categorical_features,
            target_type=target_type,
            weight_type=weight_type,
            time_ordered=time_ordered,
            feature_groups=feature_groups,
            n_jobs=n_jobs,
        )
        self.include = include

    def _most_steps(self, rule: StopRule) -> int | None:
        return None if rule.automatic else rule.most

    def _select(self, job: Job, rule: StopRule, context: Any) -> tuple[Problem, Method, Selection]:
        include = job.included(self.include, rule)
        problem, method = job.start()
        search = Search(method, rule, include, lambda: self._report_step(context))
        return problem, method, greedy_search(problem, search)

    def _report_step(self, context: Any) -> bool:
        """Tell the callbacks, and return whether one asks to stop."""
        task = context.subcontext("step").call_on_fit_task_begin(estimator=self)
        return bool(task.call_on_fit_task_end(estimator=self))

    def _store(self, job: Job, problem: Problem, method: Method, selection: Selection) -> None:
        super()._store(job, problem, method, selection)
        order = selection.order
        self.path_ = {"feature": self._feature_names()[problem.features.firsts[order]]}
        self.path_ |= vars(selection.tests.take(order))
        self.stop_reason_ = selection.stop_reason


def mutual_info_scores(X: Any, y: Any) -> tuple[Array, Array]:
    """Score each column against the target: a `score_func` for `SelectKBest` and its kin.

    Parameters
    ----------
    X : frame, array or sparse matrix of shape (n_samples, n_features)
        The columns to score.
    y : array-like of shape (n_samples,)
        Classes or numbers.

    Returns
    -------
    scores : ndarray of shape (n_features,)
        Mutual information in nats, less what chance alone would give.
    pvalues : ndarray of shape (n_features,)
        Not corrected for the number of columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from skmi import mutual_info_scores
    >>> SelectKBest(mutual_info_scores, k=2).fit(*load_iris(return_X_y=True)).get_support()
    array([False, False,  True,  True])
    """
    selector = MutualInfoSelector(1.0).fit(X, y)
    return selector.scores_, selector.pvalues_
