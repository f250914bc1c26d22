"""The selector that chooses its size by held-out score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from tables import USEFUL, kept, mixed_table, panel

from skmi import GreedyCMISelector, GreedyCMISelectorCV


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_a_raw_table(target):
    X, targets = mixed_table()
    selector = GreedyCMISelectorCV().fit(X, targets[target])
    rows = pd.DataFrame(selector.summary()).set_index("feature")
    assert USEFUL <= kept(selector) <= USEFUL | {"echo"}
    assert rows.loc[list(USEFUL), "selection_frequency"].tolist() == [1] * 4
    assert (len(selector.path_["feature"]), selector.stop_reason_) == (
        selector.n_features_,
        "cross_validation",
    )
    assert ("entropy_share" in rows) == (target != "continuous")


def test_scores_are_those_of_a_pipeline(rng):
    X = rng.normal(size=(400, 12))
    y, weights, cv = X[:, :4] @ [4, 3, 2, 1] + rng.normal(size=400), rng.random(400), KFold(3)
    selector = GreedyCMISelectorCV(Ridge(), cv=cv, scoring="neg_mean_absolute_error").fit(X, y)
    expected = cross_val_score(
        make_pipeline(GreedyCMISelector(2), Ridge()), X, y, cv=cv, scoring=selector.scoring
    )
    np.testing.assert_allclose(
        [selector.cv_results_[f"split{k}_test_score"][1] for k in range(3)], expected
    )
    assert selector.n_features_ == GreedyCMISelectorCV(Ridge()).fit(X, y, weights).n_features_ == 4


def test_the_path_grows_only_while_the_score_rises(rng):
    X, noise = rng.normal(size=(3000, 300)), rng.normal(size=3000)
    few, many = (GreedyCMISelectorCV().fit(X, X[:, :k].sum(axis=1) + noise) for k in (3, 40))
    assert (few.n_features_, few.cv_results_["n_features"].max()) == (3, 16)
    assert many.support_[:40].all()
    assert many.cv_results_["n_features"].max() <= 128


@pytest.mark.parametrize(("estimator", "chance"), [(None, 0), (LogisticRegression(), 0.5)])
def test_the_curve_of_a_shuffled_target_stays_at_chance(estimator, chance, rng):
    X, y = rng.normal(size=(200, 2000)), np.arange(200) % 2
    scores = GreedyCMISelectorCV(estimator).fit(X, y).cv_results_["mean_test_score"]
    assert np.abs(scores - chance).max() < 0.12


def test_copied_rows_and_groups_stay_in_one_fold(rng):
    X, _, groups = panel(rng, 60, 10)
    y = rng.normal(size=60)[groups]
    grouped = GreedyCMISelectorCV().fit(X, y, groups=groups)
    copied = GreedyCMISelectorCV().fit(X[groups], y)
    assert max(own.cv_results_["mean_test_score"].max() for own in (grouped, copied)) < 0.05


def test_held_out_rows_do_not_reach_the_search(rng):
    (X, other), y = rng.normal(size=(2, 300, 40)), rng.normal(size=300)
    selector = GreedyCMISelectorCV(
        cv=[(np.arange(200), np.arange(200, 300))], min_features=5, max_features=5
    )
    is_train = np.arange(300) < 200
    before = selector.fit(X, y).selection_frequency_
    after = selector.fit(
        np.where(is_train[:, None], X, 9 * other), np.where(is_train, y, 5 + other[:, 0])
    ).selection_frequency_
    np.testing.assert_array_equal(before, after)


class NeedsTypes(BaseEstimator):
    def fit(self, X, y):
        self.count_ = len(X.select_dtypes("category").columns)
        return self

    def score(self, X, y):
        return self.count_


def test_the_estimator_gets_the_types_and_the_smaller_of_equals_wins():
    X, targets = mixed_table()
    selector = GreedyCMISelectorCV(NeedsTypes()).fit(
        X.astype({"region": "category"}), targets["binary"]
    )
    assert selector.path_["feature"].tolist() == ["amount", "region"]


def test_a_repeated_splitter_shows_which_twin_is_unstable(rng):
    z, *noise = rng.normal(size=(4, 400))
    X = np.c_[z + noise[0] / 100, z + noise[1] / 100]
    selector = GreedyCMISelectorCV(cv=RepeatedKFold(n_repeats=4, random_state=0), max_features=1)
    frequency = selector.fit(X, z + noise[2]).selection_frequency_
    assert frequency.sum() == pytest.approx(1)
    assert frequency.min() > 0


@pytest.mark.parametrize(
    "parameters",
    [{"method": "jmi"}, {"method": "gaussian"}, {"time_ordered": True}, {"include": [5]}],
)
def test_the_greedy_parameters(parameters, rng):
    X = rng.normal(size=(1000, 6))
    found = kept(
        GreedyCMISelectorCV(**parameters).fit(X, X[:, 0] + X[:, 1] + rng.normal(size=1000))
    )
    assert found == {"x0", "x1"} | {f"x{j}" for j in parameters.get("include", [])}


def test_scoring_needs_an_estimator():
    with pytest.raises(ValueError, match="scoring needs an estimator"):
        GreedyCMISelectorCV(scoring="r2").fit([[0], [1]] * 9, [0, 1] * 9)
