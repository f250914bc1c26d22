"""A column that is computed from the kept ones is not kept too, and what it adds to them is."""

import numpy as np
import pandas as pd
import pytest
from tables import assert_rare, kept

from skmi import GreedyCMISelector, g_test
from skmi._methods.adaptive import admission
from skmi._statistics.sandwich import Verdict

COMPUTED = {
    "a product": lambda a, b: a * b,
    "a rounded ratio": lambda a, b: (a / b).round(2),
    "a share": lambda a, b: a / (a + b),
    "a length": np.hypot,
}


def two_causes(rng, n_classes, n_rows=6000):
    """Each class has a place of its own in the plane."""
    y, places = rng.integers(n_classes, size=n_rows), rng.normal(size=(n_classes, 2))
    return *(places[y] * [1.2, 0.8] + 0.4 * rng.normal(size=(n_rows, 2))).T, y


@pytest.mark.parametrize("n_classes", [5, 50])
@pytest.mark.parametrize("formula", COMPUTED)
def test_a_computed_column_is_not_kept_beside_both_its_parts(formula, n_classes):
    def alarm(rng):
        a, b, y = two_causes(rng, n_classes)
        support = GreedyCMISelector().fit(np.c_[a, b, COMPUTED[formula](a, b)], y).support_
        assert support.sum() > 1
        return support.all()

    assert_rare(alarm, 12)


def test_a_computed_column_that_is_picked_first_gives_way_to_its_parts():
    def alarm(rng):
        a, b, noise = rng.normal(size=(3, 10_000))
        X = np.c_[a, b, np.hypot(a, b)]
        y = 3 * np.sin(2 * X[:, 2]) + (a + b) / 2 + noise / 2
        assert GreedyCMISelector(1).fit(X, y).support_[2]
        return kept(GreedyCMISelector().fit(X, y)) != {"x0", "x1"}

    assert_rare(alarm, 12)


@pytest.mark.parametrize("skew", [0.5, 2])
def test_the_test_in_cells_holds_in_the_tails_of_many_rows(skew, monkeypatch):
    def alarm(rng):
        u, v, noise = rng.normal(size=(3, 200_000))
        x, *given = np.exp(skew * np.array([u + v, u, v]))
        y = np.sin(u) + u * v / 4 + v / 2 + noise / 5
        return GreedyCMISelector(include=[0, 1]).fit(np.c_[*given, x], y).support_[2]

    let_everything_pass(monkeypatch)
    assert_rare(alarm, 12)


def test_a_noisy_product_among_many_classes():
    def alarm(rng):
        a, b, y = two_causes(rng, 50, 20_000)
        X = np.c_[a, b, a * b + 0.2 * rng.normal(size=len(y))]
        return GreedyCMISelector(include=[0, 1]).fit(X, y).support_[2]

    assert_rare(alarm, 12)


@pytest.mark.parametrize("hidden", ["in every row", "in few rows", "in gaps"])
def test_what_a_formula_leaves_out_is_still_found(hidden, rng):
    price, amount = rng.lognormal(sigma=0.5, size=(2, 8000))
    rebate = 0.03 * rng.normal(size=8000) if hidden == "in every row" else rng.random(8000) < 0.02
    total = price * amount * (1 - rebate / 2)
    total = np.where(rebate, np.nan, total) if hidden == "in gaps" else total
    y = np.log(price) - np.log(amount) + 0.5 * rebate / rebate.std() + rng.normal(size=8000)
    y, total, price, amount = np.array([y, total, price, amount])[:, y.argsort()]
    assert g_test(total, y, np.c_[price, amount]).pvalue < 1e-6


def let_everything_pass(monkeypatch):
    passed = [admission.Outcome(0, Verdict.of(1e4, 1))]
    monkeypatch.setattr(admission.Tester, "modelled", lambda *_: passed)


def with_gaps(frame):
    return frame.assign(a=frame["a"].mask(frame.index % 9 == 0))


EXACT = {
    "a rank": lambda f: f["a"].rank(),
    "a threshold": lambda f: (f["a"] < 1) * 1.0,
    "named bins": lambda f: pd.cut(f["a"], [0, 0.5, 2, 999], labels=["low", "fair", "high"]),
    "a mean": lambda f: f[["a", "b", "c", "d"]].mean(axis=1, skipna=False).astype("f4"),
    "a total that skips gaps": lambda f: f[["a", "b", "c", "d"]].sum(axis=1),
    "joined levels": lambda f: f["u"] + f["v"],
}


@pytest.mark.parametrize("spoil", [pd.DataFrame.copy, with_gaps])
@pytest.mark.parametrize("formula", EXACT)
def test_an_exact_formula_needs_no_test_and_one_row_refutes_it(formula, spoil, monkeypatch, rng):
    frame = spoil(pd.DataFrame(rng.lognormal(size=(5000, 4)), columns=list("abcd")))
    frame = frame.assign(u=rng.choice(list("pqr"), 5000), v=rng.choice(list("st"), 5000))
    x, y = EXACT[formula](frame), rng.normal(size=5000)
    let_everything_pass(monkeypatch)
    monkeypatch.setattr(admission.Parents, "test", lambda *_: None)
    assert g_test(x, y, frame).pvalue == 1
    x[1] = x[x.notna() & (x != x[1])].iloc[0]
    assert g_test(x, y, frame).pvalue < 1e-9


def test_a_total_of_six_skewed_parts():
    def alarm(rng):
        parts = rng.lognormal(size=(3000, 6))
        y = parts @ [1, -1, 2, 1, -1, 2] + rng.normal(size=3000)
        return GreedyCMISelector().fit(np.c_[parts, parts.sum(axis=1)], y).support_.sum() != 6

    assert_rare(alarm, 12)


def test_a_flag_gives_way_to_the_numbers_that_it_compares():
    def alarm(rng):
        a, b = rng.normal(size=(2, 1000))
        X, y = pd.DataFrame({"a": a, "b": b, "a > b": a > b}), a - b > 0.6 * rng.logistic(size=1000)
        return kept(GreedyCMISelector().fit(X, y)) != {"a", "b"}

    assert_rare(alarm, 20)
