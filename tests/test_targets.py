"""Several targets, censored times, and groups of columns."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import CensoredData, logrank
from sklearn.pipeline import make_pipeline
from tables import assert_rare, kept, mixed_table, panel

from skmi import GreedyCMISelector, GreedyCMISelectorCV, MutualInfoSelector

KINDS = [MutualInfoSelector, GreedyCMISelector, GreedyCMISelectorCV]


def censored(time, limit):
    return np.rec.fromarrays([time <= limit, np.minimum(time, limit)], names="event,time")


@pytest.mark.parametrize("cut", [lambda Y: Y, lambda Y: Y > 0.5], ids=["quantities", "labels"])
def test_one_of_twenty_targets(kind, cut):
    def alarm(rng):
        X = rng.normal(size=(1000, 15))
        Y = rng.normal(size=(1000, 20)) + rng.normal(size=(1000, 1)) / 2
        Y[:, 7] += 0.4 * X[:, 0]
        support = kind().fit(X, cut(Y)).support_
        assert support[0]
        return support[1:].any()

    assert_rare(alarm, 20)


@pytest.mark.parametrize("selector", KINDS)
@pytest.mark.parametrize("hold", [np.array, scipy.sparse.csr_array])
def test_mixed_targets_with_weights_and_groups(selector, hold, rng):
    X, y, groups = panel(rng, 400)
    Y = pd.DataFrame({"size": y, "kind": np.where(X[:, 3] + rng.normal(size=len(y)) > 0, "a", "b")})
    fitted = selector(max_features=2).fit(hold(X), Y, rng.random(len(y)) + 0.5, groups)
    assert (kept(fitted), fitted.target_type_) == ({"x0", "x3"}, "mixed")


@pytest.mark.parametrize("step", [1e-9, 0.25], ids=["distinct", "tied"])
def test_the_test_of_two_arms_is_the_log_rank_test(step, rng):
    arm = rng.random(3000) < 0.4
    y = censored(
        *np.ceil(rng.exponential(size=(2, 3000)) / [np.exp(0.2 * arm), np.ones(3000)] / step)
    )
    arms = (CensoredData.right_censored(own.time, ~own.event) for own in (y[arm], y[~arm]))
    found = GreedyCMISelector(1).fit(arm[:, None], y).path_["statistic"][0]
    assert found == pytest.approx(logrank(*arms).statistic ** 2, rel=0.1)


@pytest.mark.parametrize(
    ("scale", "step"), [(1, 1e-9), (1, 0.5), (0.03, 1e-9)], ids=["plain", "tied", "mostly censored"]
)
def test_the_hazard_counts_and_the_censoring_does_not(kind, scale, step):
    def alarm(rng):
        X, (a, b) = rng.normal(size=(3000, 6)), rng.exponential(size=(2, 3000))
        time, limit = a / np.exp(X[:, 0] + 0.8 * np.abs(X[:, 1]) - 0.6), scale * b * np.exp(X[:, 2])
        support = kind().fit(X, censored(np.ceil(time / step), np.ceil(limit / step))).support_
        assert support[:2].all()
        return support[2:].any()

    assert_rare(alarm, 20)


@pytest.mark.parametrize("selector", KINDS)
def test_before_a_survival_model(selector, rng):
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    X, risk, groups = panel(rng, 300)
    y = censored(rng.exponential(size=len(X)) / np.exp(risk), rng.exponential(size=len(X)))
    assert make_pipeline(selector(), cox).fit(X, y).score(X, y) > 0.65
    fitted = selector(max_features=1).fit(X, y, rng.random(len(X)), groups)
    assert (kept(fitted), fitted.target_type_) == ({"x0"}, "censored")


@pytest.mark.parametrize("selector", KINDS)
@pytest.mark.parametrize("target", ["binary", "continuous"])
def test_one_hot_columns_are_selected_as_the_raw_column(selector, target):
    X, targets = mixed_table()
    wide = pd.get_dummies(X, columns=["region", "colour"], dummy_na=True)
    groups = {name: list(wide.filter(like=name)) for name in ("region", "colour")}
    raw = selector().fit(X, targets[target])
    grouped = selector(feature_groups=groups).fit(wide, targets[target])
    assert kept(grouped) == kept(raw) - {"region"} | set(groups["region"])
    a, b = (pd.DataFrame(own.summary()).set_index("feature") for own in (raw, grouped))
    assert (a["status"].to_dict(), b.loc["region", "read_as"]) == (b["status"].to_dict(), "group")
    np.testing.assert_allclose(
        b.loc["region", ["mutual_info", "score"]].tolist(),
        a.loc["region", ["mutual_info", "score"]].tolist(),
        0.01,
    )


def test_a_group_is_one_pick_and_can_be_included(rng):
    X = rng.normal(size=(1000, 6))
    selector = GreedyCMISelector(2, feature_groups={"pair": [4, 1]}, include="pair").fit(
        X, X[:, 0] + X[:, 2] / 2
    )
    assert (selector.path_["feature"].tolist(), selector.selection_order_.tolist()) == (
        ["pair", "x0"],
        [1, 4, 0],
    )


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"feature_groups": {"a": [0, 1], "b": [1]}}, None, "'x1' is in both 'a' and 'b'"),
        ({"feature_groups": {"a": ["size"]}}, None, r"feature_groups\['a'\] has 'size'"),
        ({"feature_groups": {"a": []}}, None, "no columns"),
        ({"feature_groups": {"x2": [0, 1]}}, None, "also a column's"),
        (
            {"feature_groups": {"a": [0, 1]}, "method": "jmi"},
            None,
            "feature_groups. method='adaptive' can",
        ),
        ({"method": "gaussian"}, np.eye(30, 2), "several targets. method='adaptive' can"),
        (
            {"method": "mrmr"},
            censored(np.arange(30.0), 9),
            "censored target. method='adaptive' can",
        ),
        ({}, censored(np.arange(30.0), -1), "Every time in y is censored"),
        ({}, np.zeros(30, "f8,f8"), "two fields"),
    ],
)
def test_refusals(parameters, y, message, rng):
    with pytest.raises(ValueError, match=message):
        GreedyCMISelector(1, **parameters).fit(
            rng.random((30, 3)), np.arange(30) % 2 if y is None else y
        )
