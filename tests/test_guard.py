"""A column that only echoes the selected ones stays out, and scores mean what they say."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from tables import assert_rare, kept, mixed_table

from skmi import GreedyCMISelector, g_test


def test_close_copies_stay_out():
    def alarm(rng):
        x, *noise = rng.normal(size=(12, 3000))
        X = np.array([x, *(x + 0.03 * own for own in noise[1:])]).T
        return kept(GreedyCMISelector().fit(X, x + 0.03 * noise[0])) != {"x0"}

    assert_rare(alarm, 20)


CAUSES = {
    "steep": (1, lambda z: 30 * z[0]),
    "wavy": (1, lambda z: np.sin(5 * z[0])),
    "a step": (1, lambda z: 2.0 * (z[0] > 0)),
    "a wave of a sum": (2, lambda z: np.sin(2 * z.sum(axis=0))),
    "a product of three": (3, lambda z: z.prod(axis=0)),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_common_cause(cause, rng):
    def pvalue(rng, link):
        z, (e, f) = rng.normal(size=(CAUSES[cause][0], 1500)), 0.5 * rng.normal(size=(2, 1500))
        return g_test(CAUSES[cause][1](z) + e, CAUSES[cause][1](z) + f + link * e, z.T).pvalue

    assert_rare(lambda rng: pvalue(rng, 0) < 0.05, 25)
    assert pvalue(rng, 0.5) < 1e-3


def test_a_small_link_shows_through_a_strong_common_cause():
    def pvalue(rng):
        z, (e, f) = rng.normal(size=3000), 0.5 * rng.normal(size=(2, 3000))
        return g_test(z**2 + e, z**2 + f + 0.12 * e, z).pvalue

    assert_rare(lambda rng: pvalue(rng) > 0.05, 20)


def test_a_wave_of_a_sum_in_few_rows():
    def alarm(rng):
        z = rng.normal(size=(500, 2))
        return (
            g_test(*(np.sin(2 * z.sum(axis=1)) + 0.5 * rng.normal(size=(2, 500))), z).pvalue < 0.05
        )

    assert_rare(alarm, 30)


FORMULAS = {
    "the greatest": (3, lambda z: z.max(axis=0)),
    "a ratio": (2, lambda z: np.exp(z[0] - z[1])),
    "a squared length": (6, lambda z: (z**2).sum(axis=0)),
    "a saturating sum": (5, lambda z: np.tanh(z.sum(axis=0))),
    "waves": (3, lambda z: np.sin(3 * z).sum(axis=0)),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_columns_made_by_the_same_formula_as_the_target(formula, rng):
    size, make = FORMULAS[formula]

    def admits(rng, link=0):
        z, noise = rng.normal(size=(size, 4000)), 0.5 * rng.normal(size=(3, 4000))
        X, y = np.vstack([z, make(z) + noise[:2]]).T, make(z) + noise[2] + link * noise[0]
        return GreedyCMISelector(include=range(size)).fit(X, y).support_[size:].any()

    assert_rare(admits, 20)
    assert admits(rng, link=2)


def test_a_copy_does_not_get_in_by_an_interaction():
    def alarm(rng):
        a, b, c, e = rng.normal(size=(4, 100_000))
        y = 1.2 * a - b + 1.5 * c * (a > 0) + rng.logistic(size=len(a)) > 0
        X = np.column_stack([a, b, c, a + b + 0.5 * e])
        return GreedyCMISelector(include=[0, 1, 2]).fit(X, y).support_[3]

    assert_rare(alarm, 15)


def test_a_total_of_skewed_parts():
    def alarm(rng):
        parts = rng.lognormal(size=(3000, 2))
        return g_test(*(parts.sum(axis=1) + 0.3 * rng.normal(size=(2, 3000))), parts).pvalue < 0.05

    assert_rare(alarm, 25)


def test_given_a_thousand_levels():
    def alarm(rng):
        shop = rng.integers(1000, size=8000)
        level = 2 * rng.normal(size=1000)[shop]
        X = pd.DataFrame(level[:, None] + rng.normal(size=(8000, 4))).add_prefix("c")
        y = level + 0.2 * X["c0"] + rng.normal(size=8000)
        found = kept(GreedyCMISelector(include="shop").fit(X.assign(shop=pd.Categorical(shop)), y))
        assert "c0" in found
        return len(found) > 2

    assert_rare(alarm, 15)


def test_rare_levels_and_classes_do_not_hide_common_ones(kind):
    def table(rng, link):
        shares = 1 / np.arange(1, 101) ** 1.5
        y, x = rng.choice(100, size=(2, 10_000), p=shares / shares.sum())
        x = np.where((y == 0) & (rng.random(10_000) < link), 0, x)
        return pd.DataFrame({"x": pd.Categorical(x)}), y.astype(str)

    assert_rare(lambda rng: kind().fit(*table(rng, 0)).support_[0], 30)
    assert_rare(lambda rng: not kind(alpha=1e-6).fit(*table(rng, 0.2)).support_[0], 10)


def test_nothing_that_is_left_seems_significant():
    X, y = load_digits(return_X_y=True)
    selector = GreedyCMISelector().fit(X, y)
    assert selector.stop_reason_ == "nothing_left"
    assert "not_needed" not in selector.summary()["status"]
    assert selector.pvalues_[~selector.support_].min() > 1e-4


def test_a_town_fixes_the_county(kind, rng):
    town = np.arange(1000).repeat(10)
    X = pd.DataFrame({"town": pd.Categorical(town), "noise": rng.normal(size=10_000)})
    assert kept(kind(alpha=0.001).fit(X, town % 100)) == {"town"}


def test_a_thousand_integer_codes(rng):
    code = rng.integers(1000, size=30_000)
    y = rng.random(1000)[code] > 0.5
    assert kept(GreedyCMISelector(1).fit(np.c_[y + 2 * rng.normal(size=len(y)), code], y)) == {"x1"}


@pytest.mark.parametrize("as_levels", [False, True])
def test_a_stand_in_for_later_picks_is_dropped(as_levels, rng):
    a, b, e, f = rng.integers(3, size=(4, 5000)) if as_levels else rng.normal(size=(4, 5000))
    X, y = np.c_[a + b + (e > 1 if as_levels else 0.5 * e), a, b], a + b + f
    assert GreedyCMISelector(1).fit(X, y).selection_order_.tolist() == [0]
    assert kept(GreedyCMISelector().fit(X, y)) == {"x1", "x2"}


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_a_score_does_not_change_with_later_picks(target):
    X, targets = mixed_table()
    short, *longer = (GreedyCMISelector(k).fit(X, targets[target]).path_ for k in (3, 7, "auto"))
    for path in longer:
        np.testing.assert_allclose(path["score"][:3], short["score"], rtol=1e-3)


def test_a_pair_is_judged_and_reported_as_one(rng):
    X = rng.normal(size=(3000, 8))
    path = (
        GreedyCMISelector(threshold=0.3)
        .fit(X, X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=3000))
        .path_
    )
    assert sorted(path["feature"]) == ["x0", "x1"]
    assert path["score"].sum() > 0.9
    assert path["score"].min() > 0.1
    assert path["pvalue"].max() < 1e-9


def test_a_spread_after_a_mean(rng):
    X = rng.normal(size=(3000, 8))
    path = (
        GreedyCMISelector().fit(X, 3 * X[:, 0] + np.exp(X[:, 1] / 3) * rng.normal(size=3000)).path_
    )
    assert path["feature"].tolist() == ["x0", "x1"]
    assert path["score"][1] > 0.02


def test_the_gaussian_method_puts_evidence_before_chance(rng):
    x = rng.normal(size=1000)
    X = pd.DataFrame({"levels": pd.Categorical(rng.integers(100, size=1000)), "x": x})
    assert kept(
        GreedyCMISelector(1, method="gaussian").fit(X, 0.2 * x + rng.normal(size=1000))
    ) == {"x"}


def test_a_leak_is_named_and_an_identifier_is_none(kind, recwarn):
    X, targets = mixed_table()
    kind().fit(X.assign(id=X.index.astype(str) + "u"), targets["binary"])
    assert not [w for w in recwarn if "leak" in str(w.message)]
    leaks = {
        "binary": np.where(targets["binary"], "moved", None),
        "continuous": np.exp(targets["continuous"]),
    }
    for target, leak in leaks.items():
        with pytest.warns(UserWarning, match="^'cancel_reason': .*leak"):
            kind().fit(X.assign(cancel_reason=leak), targets[target])


def test_mostly_zero_columns_get_the_same_evidence_as_their_flags(rng):
    y = rng.integers(2, size=3000)
    flags = rng.random((3000, 6)) < np.where(y, 0.4, 0.05)[:, None]
    X = flags / np.sqrt(30 + rng.random((3000, 6)))
    own, plain = (GreedyCMISelector().fit(table, y).path_["statistic"] for table in (X, flags))
    np.testing.assert_allclose(own, plain, rtol=0.35)
