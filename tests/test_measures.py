"""The measures, on the worked examples of Brede's lecture and against references."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from references import conditional_g_test
from sklearn.metrics import mutual_info_score

from skmi import (
    cross_entropy,
    entropy,
    g_test,
    interaction_information,
    kl_divergence,
    mutual_info,
    realized_information,
)


def test_entropies_of_the_lecture():
    assert entropy(range(64), base=2) == pytest.approx(6)
    assert entropy(np.c_[np.divmod(range(64), 8)], base=2) == pytest.approx(6)
    assert entropy(list("AAAABBCD"), base=2) == pytest.approx(1.75)
    assert entropy(list("pttkaaiu"), base=2) == pytest.approx(2.5)


def test_rain_and_clouds():
    gains = realized_information([1] + [0] * 6, ["cloudy"] * 2 + ["clear"] * 5, base=2)
    assert gains == pytest.approx({"clear": 0.59, "cloudy": -0.41}, abs=0.005)


def test_paint():
    topic, paint = ["art"] * 57 + ["music"] * 45, [True] * 12 + [False] * 90
    assert entropy(topic, base=2) == pytest.approx(0.99, abs=0.005)
    assert mutual_info(topic, paint, base=2) == pytest.approx(0.11, abs=0.005)
    assert entropy(topic, given=paint, base=2) == pytest.approx(90 / 102)


def test_redundancy_and_synergy():
    a, b = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    assert interaction_information(a, a, a, base=2) == pytest.approx(1)
    assert interaction_information(a, b, a ^ b, base=2) == pytest.approx(-1)


@pytest.mark.parametrize("n", [5, 60, 4000])
def test_counted_information(n, rng):
    x, y, z, w = rng.integers([[2], [9], [3], [4]], size=(4, n))
    assert mutual_info(x, y) == pytest.approx(mutual_info_score(x, y), abs=1e-12)
    assert mutual_info(x, y, z) == pytest.approx(mutual_info(y, x, z), abs=1e-12)
    chain = mutual_info(z, y, w) + mutual_info(x, y, np.c_[z, w])
    assert mutual_info(np.c_[x, z], y, w) == pytest.approx(chain, abs=1e-12)
    gains = realized_information(y, x)
    assert np.mean([gains[v] for v in x]) == pytest.approx(mutual_info_score(x, y), abs=1e-12)


@pytest.mark.parametrize("given", [[], ["z"], ["z", "w"]])
def test_g_test_of_a_filled_table_is_the_textbook_one(given, rng):
    frame = pd.DataFrame(rng.integers([3, 4, 2, 3], size=(5000, 4)), columns=list("xyzw"))
    found = g_test(frame["x"], frame["y"], frame[given] if given else None)
    np.testing.assert_allclose(found, conditional_g_test(frame, "x", "y", given))


def test_conditional_information_of_numbers(rng):
    z, a, b = rng.normal(size=(3, 10_000))
    x, y = z + a, z + a + b
    assert mutual_info(np.exp(x), y, z) == pytest.approx(np.log(2) / 2, abs=0.02)
    assert mutual_info(x, z + b, z) < 0.002
    assert mutual_info(x, y, z) == pytest.approx(mutual_info(y, x, z))


@pytest.mark.parametrize(
    "hold", [list, np.array, pd.Series, pd.DataFrame, pl.Series, pd.Categorical]
)
def test_containers(hold, rng):
    x, y = rng.choice(list("abc"), (2, 50)).tolist()
    assert mutual_info(hold(x), hold(y)) == pytest.approx(mutual_info_score(x, y))


def test_divergences(rng):
    p, q = rng.random((2, 6))
    assert kl_divergence(p, q, base=2) == pytest.approx(scipy.stats.entropy(p, q, base=2))
    assert cross_entropy(p, q) == pytest.approx(scipy.stats.entropy(p) + scipy.stats.entropy(p, q))
    assert kl_divergence([1, 1], [1, 0]) == cross_entropy([1, 1], [1, 0]) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy(np.linspace(0, 1, 50)), "continuous.*method='gaussian'"),
        (lambda: entropy([]), "one or more columns"),
        (lambda: entropy([1, 2], base=1), "base"),
        (lambda: mutual_info([1, 2], [1, 2, 3]), "y has 3 rows, but x has 2"),
        (lambda: g_test([1, 2], [1, 2], method="knn"), "method must be"),
        (lambda: g_test([*range(20), np.nan], range(21), method="gaussian"), "missing.*x has"),
        (lambda: kl_divergence([1, -1], [1, 1]), "p must hold"),
        (lambda: cross_entropy([1], [1, 1]), "shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_gaps_on_both_sides(rng):
    x, noise, other = rng.normal(size=(3, 5000))
    x, y, other = (np.where(rng.random(5000) < 0.1, np.nan, v) for v in (x, x + noise, other))
    assert mutual_info(x, y) == pytest.approx(0.81 * np.log(2) / 2, rel=0.1)
    assert g_test(x, y).pvalue < 1e-9 < 0.05 < g_test(x, other).pvalue


def test_series_of_counts_are_paired_by_label():
    p, q = (pd.Series(list(text)).value_counts() for text in ("aaab", "abbb"))
    assert kl_divergence(p, q) == pytest.approx(np.log(3) / 2)
    assert cross_entropy(p, q[:1]) == np.inf
