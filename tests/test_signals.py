"""Signals of many shapes are found among noise."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from tables import USEFUL, kept, mixed_table

from skmi import GreedyCMISelector


def coin(logit, rng):
    return logit + rng.logistic(size=len(logit)) > 0


def u_shape(rng):
    x = rng.normal(size=1000)
    return x, coin(x**2 - 1, rng)


def wave(rng):
    x = rng.uniform(size=3000)
    return x, coin(1.5 * np.sin(10 * np.pi * x), rng)


def spread(rng):
    x = rng.normal(size=1000)
    return x, rng.normal(size=1000) * np.exp(x / 3)


def gaps(rng):
    missing = rng.random(1000) < 0.2
    return np.where(missing, np.nan, rng.normal(size=1000)), coin(1.5 * missing, rng)


def thousand_levels(rng):
    x = rng.integers(1000, size=100_000)
    return pd.Categorical(x), coin(0.3 * rng.normal(size=1000)[x], rng)


def codes_in_no_order(rng):
    x = rng.integers(40, size=4000)
    return x, coin(x % 2 - 0.5, rng)


def rare_class(rng):
    y = np.arange(50_000) % 1000 == 0
    return rng.normal(size=len(y)) + y, y


@pytest.mark.parametrize(
    "make", [u_shape, wave, spread, gaps, thousand_levels, codes_in_no_order, rare_class]
)
def test_one_signal_among_noise(kind, make, rng):
    x, y = make(rng)
    X = pd.DataFrame(rng.normal(size=(len(y), 30))).add_prefix("noise").assign(signal=x)
    assert kept(kind().fit(X, y)) == {"signal"}


@pytest.mark.parametrize("columns", ["labels", "numbers"])
def test_exclusive_or_among_500_columns(columns, rng):
    X = rng.normal(size=(1800, 500))[:, ::-1]
    y = (X[:, 123] > 0) ^ (X[:, 456] > 0) ^ (rng.random(len(X)) < 0.1)
    selector = GreedyCMISelector().fit(np.where(X > 0, "a", "b") if columns == "labels" else X, y)
    assert kept(selector) == {"x123", "x456"}
    assert (
        selector.summary()["interacts_with"][:2].tolist()
        == selector.path_["feature"][::-1].tolist()
    )


def test_an_interaction_is_not_passed_over_on_a_large_table(rng):
    X = rng.normal(size=(100_000, 120))
    y = coin(2 * X[:, 0] + X[:, 0] * X[:, 1] + 0.1 * X[:, 2:10].sum(axis=1), rng)
    assert GreedyCMISelector(4).fit(X, y).selection_order_[:2].tolist() == [0, 1]


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_mixed_table(target):
    X, targets = mixed_table()
    selector = GreedyCMISelector().fit(X, targets[target])
    assert (kept(selector), selector.stop_reason_) == (USEFUL, "nothing_left")


def test_words(rng):
    counts = rng.poisson(0.03, size=(6000, 1500))
    y = coin(3 * (counts[:, 10] + counts[:, 20] - counts[:, 30]), rng)
    assert kept(GreedyCMISelector().fit(scipy.sparse.csr_array(counts), y)) == {"x10", "x20", "x30"}


def test_a_small_wide_table_gets_several_picks_and_an_honest_reason(rng):
    y = np.arange(120) % 4
    X = rng.normal(size=(120, 5000))
    X[:, :4] += 2 * np.eye(4)[y]
    selector = GreedyCMISelector().fit(X, y)
    assert len(kept(selector)) >= 3
    assert kept(selector) <= {"x0", "x1", "x2", "x3"}
    assert selector.stop_reason_ == "too_few_rows"


def test_a_fixed_number_goes_on_after_the_classes_separate(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 300))
    X[:, :8] += y[:, None] * np.array([12, *[1] * 7])
    assert kept(GreedyCMISelector(8).fit(X, y)) == {f"x{j}" for j in range(8)}


def test_no_significant_column_is_left_out_among_near_duplicates(rng):
    size = rng.normal(size=30_000)
    sides = size[:, None] + 0.03 * rng.normal(size=(30_000, 4))
    grade = rng.integers(6, size=30_000)
    y = sides @ [3, 1, 1, 1] + 0.3 * grade + 0.02 * rng.normal(size=30_000)
    assert GreedyCMISelector().fit(np.column_stack([sides, grade]), y).support_.all()


def test_a_number_that_informs_only_together_with_two_that_interact(rng):
    X = rng.normal(size=(3000, 30))
    y = X[:, 0] + X[:, 0] * X[:, 1] * (1 + X[:, 2]) + rng.logistic(size=3000) > 0
    assert GreedyCMISelector().fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]
