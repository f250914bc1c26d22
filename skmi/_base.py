"""What both selectors share: scikit-learn's conventions around a fit."""

import warnings
from abc import abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackContext, CallbackSupportMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._input.containers import as_table, column_names, find_columns, is_dask
from ._input.dataset import Reading, load_table
from ._input.output import restore_columns, take_columns
from ._kernels.compile import Array
from ._methods import Method
from ._methods.choice import METHODS, make_method
from ._search import Selection, target_entropy, testable
from ._sklearn import Interval, RealNotInt, StrOptions, fit_context, output_container
from ._stop import StopRule
from ._tables.table import Table
from ._tables.threads import Threads

_WHY_EMPTY = {
    "too_few_rows": "there are too few rows to show that any column informs about the target",
    "nothing_left": "no column tells more about the target than chance would",
    "threshold": "no significant column scores as much as `threshold`",
    "max_features": "`max_features` is 0",
    "callback": "a callback stopped the search",
}


class BaseSelector(CallbackSupportMixin, SelectorMixin, BaseEstimator):
    """The parameters, fit, transform and summary of both selectors."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_features_to_select": [
            StrOptions({"auto"}),
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "alpha": [Interval(Real, 0, 1, closed="right")],
        "correction": [StrOptions({"fwe", "fdr"}), None],
        "threshold": [Interval(Real, 0, None, closed="left")],
        "min_features": [Interval(Integral, 0, None, closed="left")],
        "max_features": [Interval(Integral, 0, None, closed="left"), None],
        "method": [StrOptions(set(METHODS))],
        "categorical_features": [StrOptions({"auto"}), "array-like", None],
        "target_type": [StrOptions({"auto", "categorical", "continuous"})],
        "n_jobs": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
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
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.correction = correction
        self.threshold = threshold
        self.min_features = min_features
        self.max_features = max_features
        self.method = method
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the columns of `X` that inform about `y`.

        Parameters
        ----------
        X : frame, array, sparse matrix, list or Dask collection of shape (n_samples, n_features)
            Text, numbers, dates and gaps are all welcome.
        y : array-like of shape (n_samples,)
            Classes or numbers, paired with the rows by position.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers mean repeated rows. Fractions mean importance, at any scale.

        Returns
        -------
        self
            The fitted selector.
        """
        self._forget()
        try:
            self._fit(X, y, sample_weight)
        except BaseException:
            self._forget()
            raise
        if not self.support_.any():
            warnings.warn(
                f"No column was selected: {_WHY_EMPTY[self._stop_reason]}. To keep some anyway, "
                "set min_features or n_features_to_select, or loosen alpha or correction.",
                UserWarning,
                stacklevel=2,
            )
        return self

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    @fit_context(prefer_skip_nested_validation=True)
    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        X = as_table(X)
        names = self._check_columns(X, y, reset=True)
        rule = self._stop_rule(len(names))
        context = self._init_callback_context(max_subtasks=self._most_steps(rule))
        context.call_on_fit_task_begin(estimator=self, X=X, y=y)
        with Threads(self.n_jobs) as threads:
            table = load_table(X, y, sample_weight, self._reading(names), threads)
            method = make_method(self.method, table, names)
            self._store(table, method, self._select(table, method, rule, names, context))
        context.call_on_fit_task_end(estimator=self, X=X, y=y, reconstruction_attributes={})

    def _check_columns(self, X: Any, y: Any, reset: bool) -> list[Any]:
        header = X
        if is_dask(X):  # its rows are unknown, and are not needed here
            header = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(self, header, y, reset=reset, skip_check_array=True)
        return column_names(header) if reset else []

    def _reading(self, names: list[Any]) -> Reading:
        declared = None
        if not isinstance(self.categorical_features, str):
            declared = np.zeros(len(names), bool)
            if self.categorical_features is not None:
                declared[find_columns(self.categorical_features, names, "categorical_features")] = 1
        return Reading(names, declared, self.target_type, self.method != "adaptive")

    def _stop_rule(self, n_columns: int) -> StopRule:
        wanted = self.n_features_to_select
        if self.max_features is not None and self.min_features > self.max_features:
            raise ValueError(
                f"min_features={self.min_features} is more than max_features={self.max_features}."
            )
        if isinstance(wanted, str):
            least, most = (
                self.min_features,
                n_columns if self.max_features is None else self.max_features,
            )
        elif isinstance(wanted, Integral):
            least = most = int(wanted)
        else:
            least = most = max(1, int(wanted * n_columns + 1e-9))
        bounds = min(least, n_columns), min(most, n_columns)
        return StopRule(self.alpha, self.correction, self.threshold, *bounds, wanted == "auto")

    def _most_steps(self, rule: StopRule) -> int | None:
        return 0

    @abstractmethod
    def _select(
        self,
        table: Table,
        method: Method,
        rule: StopRule,
        names: list[Any],
        context: CallbackContext,
    ) -> Selection: ...

    def _store(self, table: Table, method: Method, selection: Selection) -> None:
        """Keep only plain arrays and built-in types, so that pickles open in later releases."""
        schema, tests, order = table.schema, selection.tests, selection.order
        self.mutual_info_, self.scores_, self.pvalues_ = (
            method.mutual_info,
            tests.score,
            tests.pvalue,
        )
        self.selection_order_ = order
        self.support_ = np.zeros(schema.target, bool)
        self.support_[order] = True
        usable = testable(method)
        rest = np.lexsort((-self.mutual_info_, tests.pvalue, ~usable, -tests.score))
        self.ranking_ = np.empty(schema.target, np.intp)
        self.ranking_[np.append(order, rest[~self.support_[rest]])] = np.arange(schema.target) + 1
        self.is_categorical_ = ~schema.ordered[:-1]
        self.target_type_ = "categorical" if schema.n_classes else "continuous"
        self.target_entropy_ = target_entropy(schema) if schema.n_classes else None
        self._stop_reason = selection.stop_reason
        self._status = np.select(
            [self.support_, selection.significant, selection.redundant, usable],
            ["selected", "not_needed", "redundant", "uninformative"],
            "untestable",
        )
        self._redundant_with, self._interacts_with = selection.closest, selection.partners

    def transform(self, X: Any) -> Any:
        """Keep the selected columns, with their values untouched.

        Parameters
        ----------
        X : frame, array, sparse matrix, list or Dask collection of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        array, sparse matrix, frame or Dask collection of shape (n_samples, n_selected)
            Sparse for sparse, and lazy for lazy. Frames give arrays unless `set_output` is used.
        """
        check_is_fitted(self)
        X = as_table(X)
        self._check_columns(X, "no_validation", reset=False)
        return take_columns(X, np.flatnonzero(self.support_), output_container(self))

    def inverse_transform(self, X: Any) -> Any:
        """Put the selected columns back in their places, with zeros for the others.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_selected)
            What `transform` gave.

        Returns
        -------
        array or sparse matrix of shape (n_samples, n_features)
            The table at its full width.
        """
        return restore_columns(as_table(X), self.get_support())

    def summary(self) -> dict[str, Array]:
        """Tell what became of each column, and why.

        Returns
        -------
        dict of arrays
            One row per input column, best first, ready for `pandas.DataFrame`. The keys are
            `feature`, `read_as` ("numeric" or "categorical"), `mutual_info`, `score`, `pvalue`,
            `status`, `redundant_with` and `interacts_with`. The last two hold a name or None.
            The status is one of:

            - "selected";
            - "redundant": informative alone, but it adds nothing to the selection;
            - "not_needed": significant, but past a bound or below `threshold`;
            - "uninformative";
            - "untestable": constant, or with no level that recurs.

        Examples
        --------
        >>> import pandas as pd
        >>> from skmi import GreedyCMISelector
        >>> size = [1, 2, 3, 4] * 25
        >>> X = pd.DataFrame({"size": size, "twice": [2 * s for s in size], "shop": "A"})
        >>> selector = GreedyCMISelector().fit(X, X["size"] > 2)
        >>> pd.DataFrame(selector.summary())[["feature", "status", "redundant_with"]].fillna("")
          feature      status redundant_with
        0    size    selected
        1   twice   redundant           size
        2    shop  untestable
        """
        check_is_fitted(self)
        names = np.append(self._feature_names(), np.array(None))  # so that -1 means no column
        columns = {
            "feature": names[:-1],
            "read_as": np.where(self.is_categorical_, "categorical", "numeric"),
            "mutual_info": self.mutual_info_,
            "score": self.scores_,
            "pvalue": self.pvalues_,
            "status": self._status,
            "redundant_with": names[self._redundant_with],
            "interacts_with": names[self._interacts_with],
        }
        order = np.argsort(self.ranking_)
        return {key: values[order] for key, values in columns.items()}

    def _feature_names(self) -> Array:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.array([f"x{j}" for j in range(self.n_features_in_)], object)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.method == "adaptive"
        tags.input_tags.sparse = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
