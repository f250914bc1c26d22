"""What the selectors share: scikit-learn's conventions around a fit."""

import inspect
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._diagnostics import warn_of_dependent_rows, warn_of_leaks
from ._encoding.sources import open_source
from ._input.containers import as_table, column_labels, column_names, is_dask
from ._input.output import restore_columns, take_columns
from ._job import Job
from ._kernels.compile import Array
from ._methods import Method
from ._methods.choice import METHODS, TESTING_METHODS
from ._methods.problem import Problem
from ._search import Selection, testable
from ._sklearn import (
    CallbackSupport,
    Interval,
    RealNotInt,
    StrOptions,
    fit_context,
    output_container,
    with_names,
)
from ._stop import StopRule
from ._tables.threads import Threads

_WHY_EMPTY = {
    "too_few_rows": "there are too few rows to show that any column informs about the target",
    "nothing_left": "no column tells more about the target than chance would",
    "threshold": "no significant column scores as much as `threshold`",
    "max_features": "`max_features` is 0",
    "callback": "a callback stopped the search",
    "cross_validation": "no column improves the held-out score",
}


def _plain(labels: list[Any] | None) -> Any:
    """Labels of any type as built-in ones, which any later release can unpickle."""
    return labels and [int(x) if isinstance(x, Integral) else str(x) for x in labels]


class BaseSelector(CallbackSupport, SelectorMixin, BaseEstimator):
    """The parameters, fit, transform and summary of every selector."""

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
        "method": [StrOptions(set(TESTING_METHODS))],
        "categorical_features": [StrOptions({"auto"}), "array-like", None],
        "target_type": [StrOptions({"auto", "categorical", "continuous"})],
        "weight_type": [StrOptions({"auto", "importance", "frequency"})],
        "time_ordered": ["boolean"],
        "feature_groups": [Mapping, None],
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
        weight_type: str = "auto",
        time_ordered: bool = False,
        feature_groups: Mapping[Any, Any] | None = None,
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
        self.weight_type = weight_type
        self.time_ordered = time_ordered
        self.feature_groups = feature_groups
        self.n_jobs = n_jobs

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A selector stored by an earlier release gets the defaults of later parameters."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        if "support_" in state:
            defaults |= {"weight_type_": None, "_labels": None, "_groups": {}}
        super().__setstate__(defaults | state)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the columns of `X` that inform about `y`.

        Parameters
        ----------
        X : frame, array, sparse matrix, list or Dask collection of shape (n_samples, n_features)
            Text, numbers, dates and gaps are all welcome.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Classes or numbers, paired with the rows by position. A structured array of (bool,
            float) is a right-censored time.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's importance, at any scale, or its frequency; see `weight_type`.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a label are not independent, such as the visits of one patient.

        Returns
        -------
        self
            The fitted selector.
        """
        self._forget()
        try:
            self._fit(X, y, sample_weight, groups)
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
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        X = as_table(X)
        header = self._check_columns(X, y, reset=True)
        with Threads(self.n_jobs) as threads:
            job = Job.of(self, column_names(header), y)
            rule = self._stop_rule(len(job.features))
            context = self._init_callback_context(max_subtasks=self._most_steps(rule))
            context.call_on_fit_task_begin(estimator=self, X=X, y=y)
            job = job.on(
                open_source(X, y, sample_weight, groups, threads), X, y, sample_weight, groups
            )
            problem, method, selection = self._select(job, rule, context)
            self._store(job, problem, method, selection)
            if groups is None:
                warn_of_dependent_rows(problem)
            warn_of_leaks(problem, method.marginal.score, method.mutual_info, job.feature_names)
        context.call_on_fit_task_end(estimator=self, X=X, y=y, reconstruction_attributes={})

    def _check_columns(self, X: Any, y: Any, reset: bool) -> Any:
        """Returns the table or, for a lazy one, a stand-in with its columns."""
        header = X
        if is_dask(X):  # its rows are unknown, and are not needed here
            header = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        labels = column_labels(header)
        # scikit-learn finds the names of only some frames, and checks only those that are text.
        validate_data(self, with_names(header, labels), y, reset=reset, skip_check_array=True)
        if reset:
            self._labels = None if hasattr(self, "feature_names_in_") else _plain(labels)
        elif self._labels is not None and labels is not None and _plain(labels) != self._labels:
            raise ValueError(
                "The column labels of X are not those that were seen in fit, in the same order: "
                f"expected {self._labels[:10]}, and got {_plain(labels)[:10]}."
            )
        return header

    def _automatic_rule(self, n_features: int) -> StopRule:
        if self.max_features is not None and self.min_features > self.max_features:
            raise ValueError(
                f"min_features={self.min_features} is more than max_features={self.max_features}."
            )
        most = n_features if self.max_features is None else min(self.max_features, n_features)
        return StopRule(
            self.alpha, self.correction, self.threshold, min(self.min_features, most), most, True
        )

    def _stop_rule(self, n_features: int) -> StopRule:
        wanted, rule = self.n_features_to_select, self._automatic_rule(n_features)
        if not isinstance(wanted, str):
            size = (
                int(wanted)
                if isinstance(wanted, Integral)
                else max(1, int(wanted * n_features + 1e-9))
            )
            return replace(
                rule, least=min(size, n_features), most=min(size, n_features), automatic=False
            )
        if not METHODS[self.method].tests:
            raise ValueError(
                f"method={self.method!r} has no test to stop by. Give n_features_to_select a "
                "number, or use method='adaptive'."
            )
        return rule

    def _most_steps(self, rule: StopRule) -> int | None:
        return 0

    @abstractmethod
    def _select(
        self, job: Job, rule: StopRule, context: Any
    ) -> tuple[Problem, Method, Selection]: ...

    def _store(self, job: Job, problem: Problem, method: Method, selection: Selection) -> None:
        """Keep only plain arrays and built-in types, so that pickles open in later releases."""
        tests, order, features = selection.tests, selection.order, problem.features
        owners = features.owners
        usable = testable(method)
        kept = np.zeros(len(features), bool)
        kept[order] = True
        rest = np.lexsort((-method.mutual_info, tests.pvalue, ~usable, -tests.score))
        ranks = np.argsort(np.append(order, rest[~kept[rest]])) + 1
        self.mutual_info_ = method.mutual_info[owners] + 0.0  # no negative zero
        self.scores_ = tests.score[owners] + 0.0
        self.pvalues_ = tests.pvalue[owners]
        self.support_ = kept[owners]
        self.ranking_ = ranks[owners]
        self.selection_order_ = np.array(features.columns(*order.tolist()), np.intp)
        self.is_categorical_ = method.is_categorical
        self.target_type_, self.target_entropy_ = problem.target.kind, problem.target.entropy
        self.weight_type_ = problem.schema.sampling.weight_type
        self._stop_reason, self._groups = selection.stop_reason, job.stored_groups
        self._status = np.select(
            [kept, selection.significant, selection.redundant, usable],
            ["selected", "not_needed", "redundant", "uninformative"],
            "untestable",
        )[owners]
        firsts = np.append(features.firsts, -1)
        self._redundant_with = firsts[selection.closest][owners]
        self._interacts_with = firsts[selection.partners][owners]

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
            One row per column or group of columns, best first, ready for `pandas.DataFrame`. The
            keys are `feature`, `read_as` ("numeric", "categorical" or "group"), `mutual_info`,
            `score`, `pvalue`, `status`, `redundant_with` and `interacts_with`. The last two hold a
            name or None. For a class target, `entropy_share` is the score as a share of all that
            there is to know. The status is one of:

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
        read_as = np.where(self.is_categorical_, "categorical", "numeric")
        read_as[[j for columns in self._groups.values() for j in columns]] = "group"
        columns = {
            "feature": names[:-1],
            "read_as": read_as,
            "mutual_info": self.mutual_info_,
            "score": self.scores_,
            **(
                {"entropy_share": self.scores_ / self.target_entropy_}
                if self.target_entropy_
                else {}
            ),
            "pvalue": self.pvalues_,
            "status": self._status,
            "redundant_with": names[self._redundant_with],
            "interacts_with": names[self._interacts_with],
            **self._more_columns(),
        }
        order = np.unique(self.ranking_, return_index=True)[1]
        return {key: values[order] for key, values in columns.items()}

    def _more_columns(self) -> dict[str, Array]:
        return {}

    def _feature_names(self) -> Array:
        """Each column's name, or that of its group."""
        if hasattr(self, "feature_names_in_"):
            names = self.feature_names_in_.copy()
        else:
            names = np.array([f"x{j}" for j in range(self.n_features_in_)], object)
        for name, columns in self._groups.items():
            names[columns] = name
        return names

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kind = METHODS.get(self.method) if isinstance(self.method, str) else None
        tags.input_tags.allow_nan = not (kind and kind.needs_numbers)
        tags.target_tags.multi_output = bool(kind and kind.is_general)
        tags.input_tags.sparse = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
