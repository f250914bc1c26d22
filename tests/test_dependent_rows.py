"""Weighted, repeated, grouped and time-ordered rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.signal import lfilter
from sklearn import config_context
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from tables import assert_rare, assert_same_fit, kept, mixed_table, panel

from skmi import GreedyCMISelector, g_test

METHODS = ["adaptive", "gaussian"]


def rare_class(rng):
    X = rng.normal(size=(1500, 12))
    return X, X[:, 0] + rng.logistic(size=1500) > 2.4


def series(rng, memory=1.0, n=800):
    values = lfilter([1], [1, -memory], rng.normal(size=(n, 9)), axis=0)
    return values[:, :8], values[:, 8] + 0.6 * values[:, 0]


def assert_only_the_first(fit):
    """It is always found, and another rarely."""

    def alarm(rng):
        support = fit(rng).support_
        assert support[0]
        return support[1:].any()

    assert_rare(alarm, 30)


WEIGHTS = {
    "classes": lambda y, rng: np.where(y, 3, 1),
    "survey": lambda y, rng: rng.integers(500, 5000, len(y)),
    "case-control": lambda y, rng: np.where(y, 0.05, 1),
}


@pytest.mark.parametrize("weights", WEIGHTS)
def test_weights_add_no_evidence(kind, weights):
    def fit(rng):
        X, y = rare_class(rng)
        selector = kind().fit(X, y, WEIGHTS[weights](y, rng))
        assert selector.weight_type_ == "importance"
        return selector

    assert_only_the_first(fit)


@pytest.mark.parametrize("as_text", [False, True])
def test_copied_rows_add_no_evidence(kind, as_text):
    def fit(rng):
        X, y = rare_class(rng)
        X = (
            np.digitize(np.c_[X, rng.normal(size=X.shape)], [-0.7, 0, 0.7]).astype(str)
            if as_text
            else X
        )
        rows = np.r_[:1500, rng.choice(np.flatnonzero(y), 1200)]
        return kind().fit(X[rows], y[rows])

    assert_only_the_first(fit)


def test_many_rows_of_zeros_are_not_copies(kind, rng):
    X, y = rare_class(rng)
    selector = kind().fit(np.vstack([X, np.zeros((1500, 12))]), np.append(y, np.zeros(1500)))
    assert selector.pvalues_[0] < 1e-20


def test_a_table_of_counts_is_its_rows(kind, rng):
    cells, y = pd.DataFrame({"ward": list("aaaabbbb"), "shift": list("xxyyxxyy")}), np.arange(8) % 2
    counts = rng.poisson([300, 100, 300, 100, 200, 200, 200, 200])
    selector, rows = kind().fit(cells, y, counts), np.arange(8).repeat(counts)
    assert (selector.weight_type_, kept(selector)) == ("frequency", {"ward"})
    assert_same_fit(selector, kind().fit(cells.iloc[rows], y[rows]), 1e-4)
    assert not kind(weight_type="importance").fit(cells, y, counts).support_.any()


def test_frequencies_on_request(kind, rng):
    X, y = rare_class(rng)
    once, thrice = kind(1).fit(X, y), kind(1, weight_type="frequency").fit(X, y, np.full(1500, 3))
    assert once.weight_type_ is None
    assert np.log(thrice.pvalues_[0]) / np.log(once.pvalues_[0]) == pytest.approx(3, rel=0.1)
    assert_same_fit(thrice, kind(1, weight_type="frequency").fit(X.repeat(3, 0), y.repeat(3)), 1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_weights_plays_no_part(kind, scale, rng):
    (X, y), weights = rare_class(rng), rng.random(1500)
    assert_same_fit(kind().fit(X, y, weights * scale), kind().fit(X, y, weights), 1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_groups(kind, method):
    def fit(rng):
        X, y, groups = panel(rng)
        return kind(method=method).fit(X, y, groups=groups)

    assert_only_the_first(fit)


def test_twenty_groups_keep_alpha_and_count_as_twenty(kind):
    def alarm(rng):
        X, _, groups = panel(rng, 20, 50)
        return kind().fit(X, groups % 2, groups=groups).support_.any()

    assert_rare(alarm, 30)
    X, _, groups = panel(np.random.default_rng(0), 20, 500)
    assert GreedyCMISelector().fit(X, groups % 2, groups=groups).stop_reason_ == "too_few_rows"


def test_groups_shape_the_order_of_the_picks(kind, rng):
    groups = np.arange(40).repeat(100)
    X = np.c_[rng.normal(size=(4000, 3)), rng.normal(size=(40, 30))[groups]]
    y = 0.2 * X[:, :3].sum(axis=1) + rng.normal(size=40)[groups] + rng.normal(size=4000)
    assert kept(kind(3).fit(X, y, groups=groups)) == {"x0", "x1", "x2"}


def test_groups_of_one_row_are_no_groups(kind):
    X, targets = mixed_table()
    assert_same_fit(
        kind().fit(X, targets["binary"], groups=X.index), kind().fit(X, targets["binary"])
    )


@pytest.mark.parametrize(
    "label", [str, lambda g: (g, "a"), lambda g: -g / 3, lambda g: np.datetime64(g, "D")]
)
def test_labels_of_any_type_on_sparse_input(kind, label, rng):
    X, y, groups = panel(rng)
    labelled = kind().fit(scipy.sparse.csr_array(X), y, groups=[label(g) for g in groups.tolist()])
    assert_same_fit(labelled, kind().fit(X, y, groups=groups), 1e-4)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([None, *range(99)], "groups has 1 missing"),
        ([1, 2], "2 entries"),
        ([0, 1] * 50, "too few groups"),
    ],
)
def test_bad_groups(kind, groups, message, rng):
    for call in kind().fit, g_test:
        with pytest.raises(ValueError, match=message):
            call(rng.normal(size=(100, 1)), rng.normal(size=100), groups=groups)


def test_groups_are_routed(kind, rng):
    X, y, groups = panel(rng)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(kind().set_fit_request(groups=True), Ridge())
        search = GridSearchCV(pipeline, {"ridge__alpha": [1]}, cv=GroupKFold(3)).fit(
            X, y, groups=groups
        )
    assert_same_fit(search.best_estimator_[0], kind().fit(X, y, groups=groups))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("memory", [0.9, 1.0])
def test_series(kind, method, memory):
    assert_only_the_first(
        lambda rng: kind(method=method, time_ordered=True).fit(*series(rng, memory))
    )


def test_a_slow_residual_under_a_fast_signal():
    def fit(rng):
        (X, y), fast = series(rng), 30 * rng.normal(size=800)
        return GreedyCMISelector(time_ordered=True).fit(np.c_[fast, X[:, 1:]], y + fast)

    assert_only_the_first(fit)


def test_a_small_drift_under_much_noise(kind):
    def fit(rng):
        walks, (fast, noise) = series(rng, n=3000)[0], rng.normal(size=(2, 3000))
        return kind(time_ordered=True).fit(
            np.c_[fast, walks], fast + noise + np.linspace(0, 1, 3000)
        )

    assert_only_the_first(fit)


def test_interleaved_series(kind):
    def fit(rng):
        X, y = (
            np.stack(own, axis=1)
            for own in zip(*(series(rng, n=300) for _ in range(3)), strict=True)
        )
        return kind(time_ordered=True).fit(X.reshape(900, 8), y.ravel(), groups=np.arange(900) % 3)

    assert_only_the_first(fit)


@pytest.mark.parametrize("method", METHODS)
def test_g_test(method, rng):
    def pvalues(rng, j):
        (X, y, groups), (walks, level) = panel(rng), series(rng)
        grouped = g_test(X[:, j], y, X[:, 2], method, groups=groups)
        return np.array(
            [grouped.pvalue, g_test(walks[:, j], level, None, method, time_ordered=True).pvalue]
        )

    assert (pvalues(rng, 0) < 1e-3).all()
    assert_rare(lambda rng: (pvalues(rng, 1) < 0.025).any(), 40)


def test_alike_neighbours_get_one_warning(kind, rng):
    X, y, groups = panel(rng)
    for table in (X[groups.argsort()], y[groups.argsort()]), series(rng):
        with pytest.warns(UserWarning, match="Neighbouring rows.*groups=.*time_ordered") as caught:
            kind().fit(*table)
        assert sum("Neighbouring" in str(warning.message) for warning in caught) == 1


def test_sorted_tables_get_none(kind, rng):
    X = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 6))
    y = X[:, 0] + 0.2 * rng.normal(size=3000)
    tables = [(X[order], y[order]) for order in (slice(None), y.argsort(), X[:, 0].argsort())]
    with warnings.catch_warnings(action="error"):
        for table in *tables, load_iris(return_X_y=True), load_wine(return_X_y=True):
            assert kind().fit(*table).support_.any()
