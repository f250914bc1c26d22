"""The promise of alpha. benchmarks/false_alarms.py measures more cases, more closely."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_sample_weight
from tables import assert_rare

from skmi import GreedyCMISelector, g_test

pytestmark = pytest.mark.filterwarnings("ignore:Some columns do not look")


def noise(rng, n):
    numbers = [
        rng.normal(size=n),
        rng.standard_cauchy(n),
        rng.lognormal(size=n) * (rng.random(n) < 0.03),
    ]
    columns = [*numbers, rng.poisson(1, n), pd.Categorical(np.minimum(rng.zipf(1.7, n), 60))]
    return pd.DataFrame({f"noise{j}": column for j, column in enumerate(columns)})


TARGETS = {
    "30 rows": lambda rng: np.arange(30) % 2,
    "30 numbers": lambda rng: rng.normal(size=30),
    "a rare class": lambda rng: np.arange(1000) < 8,
    "50 classes": lambda rng: np.arange(500) % 50,
    "heavy tails": lambda rng: rng.standard_cauchy(500),
    "mostly zeros": lambda rng: rng.lognormal(size=500) * (np.arange(500) < 20),
}


@pytest.mark.parametrize("target", TARGETS)
def test_with_no_signal(kind, target):
    def alarm(rng):
        y = TARGETS[target](rng)
        return kind().fit(noise(rng, len(y)), y).support_.any()

    assert_rare(alarm)


def test_with_20_000_columns(kind):
    X = np.random.default_rng(0).normal(size=(60, 20_000))
    assert_rare(lambda rng: kind().fit(X, rng.permutation(60) % 2).support_.any(), 30)


def test_with_balanced_weights_on_a_rare_class(kind):
    y = np.arange(1000) < 15
    weights = compute_sample_weight("balanced", y)
    assert_rare(lambda rng: kind().fit(noise(rng, 1000), y, weights).support_.any())


@pytest.mark.parametrize("continuous", [False, True])
def test_after_real_signals(continuous):
    def alarm(rng):
        a, b = rng.normal(size=(2, 800))
        y = 2 * a + b**2 + rng.logistic(size=800)
        X = noise(rng, 800).assign(a=a, b=b, echo=a + rng.normal(size=800))
        support = GreedyCMISelector().fit(X, y if continuous else y > 1).support_
        assert support[-3:-1].all()
        return support.sum() > 2

    assert_rare(alarm)


def test_interactions_with_a_pick_do_not_pass_by_chance_among_many_classes(rng):
    y = rng.integers(200, size=6000)
    X = rng.normal(size=(6000, 12))
    X[:, 0] += rng.normal(size=200)[y]
    assert GreedyCMISelector(target_type="categorical").fit(X, y).selection_order_.tolist() == [0]


def test_noisy_copies_do_not_patch_the_model_of_a_nearly_exact_target():
    def alarm(rng):
        t = rng.normal(size=(5000, 5))
        y = 1.5 * t[:, 0] + t[:, 1] ** 2 + np.sin(2 * t[:, 2]) + t[:, 3] * (1 + t[:, 4])
        X = np.hstack([t, t + 0.7 * rng.normal(size=t.shape)])
        return GreedyCMISelector().fit(X, y + 0.1 * rng.normal(size=5000)).support_[5:].any()

    assert_rare(alarm, 30)


@pytest.mark.parametrize("continuous", [False, True])
def test_g_test_when_both_depend_on_what_is_given(continuous):
    def pvalue(rng, link):
        z = rng.normal(size=1500)
        x = z**2 + np.sin(2 * z) + rng.normal(size=1500)
        y = 2 * np.abs(z) + rng.lognormal(sigma=0.7, size=1500) + link * x
        return g_test(x, y if continuous else y > 3, given=z).pvalue

    assert_rare(lambda rng: pvalue(rng, 0) <= 0.05)
    assert pvalue(np.random.default_rng(0), 0.2) < 1e-3


def test_fdr_keeps_more_and_few_of_them_are_false(kind):
    true, false_shares = {"fwe": 0, "fdr": 0}, []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1500, 100))
        y = 0.1 * X[:, :20].sum(axis=1) + rng.normal(size=1500)
        for correction in true:
            support = kind(correction=correction).fit(X, y).support_
            true[correction] += support[:20].sum()
        false_shares.append(support[20:].sum() / support.sum())
    assert true["fdr"] > 1.15 * true["fwe"]
    assert np.mean(false_shares) <= 0.05
