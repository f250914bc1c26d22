"""scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectFdr, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skmi import GreedyCMISelector, GreedyCMISelectorCV, MutualInfoSelector, mutual_info_scores

KINDS = MutualInfoSelector, GreedyCMISelector


@estimator_checks.parametrize_with_checks(
    [kind(size) for kind in KINDS for size in ("auto", 2)]
    + [GreedyCMISelectorCV(cv=3), GreedyCMISelector(2, method="mrmr")]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@estimator_checks.parametrize_with_checks(
    [GreedyCMISelector(2, method="gaussian")],
    expected_failed_checks=lambda _: {
        "check_estimators_nan_inf": "its ten rows are read as categories, which may have gaps"
    },
)
def test_estimator_checks_with_the_gaussian_method(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", [MutualInfoSelector(2), GreedyCMISelector(2)])
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_param_validation",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_checks_that_the_common_set_leaves_out(selector, name):
    getattr(estimator_checks, name)(type(selector).__name__, selector)


def test_grid_search_in_processes(cancer, kind):
    pipeline = make_pipeline(kind(), StandardScaler(), LogisticRegression())
    parameter = f"{kind.__name__.lower()}__n_features_to_select"
    search = GridSearchCV(pipeline, {parameter: [1, 8]}, cv=3, n_jobs=2).fit(*cancer)
    assert search.best_params_ == {parameter: 8}
    assert search.best_score_ > 0.93


def test_column_transformer(cancer, kind):
    X, y = cancer
    steps = [("pick", kind(2), list(X.columns[:10])), ("keep", "passthrough", [X.columns[-1]])]
    out = ColumnTransformer(steps).set_output(transform="pandas").fit_transform(X, y)
    assert [name.split("__")[0] for name in out.columns] == ["pick", "pick", "keep"]
    pd.testing.assert_frame_equal(out.rename(columns=lambda c: c[6:]), X[[c[6:] for c in out]])


def test_clone_and_pickle(cancer, kind):
    selector = kind(alpha=0.01).fit(*cancer)
    for twin in pickle.loads(pickle.dumps(selector)), clone(selector).fit(*cancer):
        np.testing.assert_equal(twin.summary(), selector.summary())


def test_score_function(cancer):
    X, y = cancer
    X = X.assign(noise=np.random.default_rng(0).normal(size=len(X)))
    best = SelectKBest(mutual_info_scores, k=5).fit(X, y).get_support()
    np.testing.assert_array_equal(best, MutualInfoSelector(5).fit(X, y).support_)
    kept = SelectFdr(mutual_info_scores).fit(X, y).get_support()
    assert kept.sum() > 20
    assert not kept[-1]


def test_weights_are_routed(cancer, kind):
    X, y = cancer
    weights = np.arange(len(y)) % 3
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(kind(3).set_fit_request(sample_weight=True))
        pipeline.fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(pipeline[0].scores_, kind(3).fit(X, y, weights).scores_)
    assert not np.allclose(pipeline[0].scores_, kind(3).fit(X, y).scores_)
