"""Tables with a known answer, shared by the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import binom

USEFUL = {"amount", "count", "region", "member"}


def mixed_table(n=3000, seed=0):
    """Text, numbers and gaps. The columns in USEFUL matter, and `echo` is a noisy copy of one."""
    rng = np.random.default_rng(seed)
    amount, count, member = rng.normal(size=n), rng.poisson(3, n), rng.random(n) < 0.4
    region = rng.integers(4, size=n)
    signal = 1.5 * amount + 0.4 * (count - 3) + np.array([-1, 1, 0, 0.5])[region] + 1.2 * member
    X = pd.DataFrame(
        {
            "noise": rng.lognormal(size=n),
            "amount": np.exp(amount),
            "colour": np.array(["red", "green", None], object)[rng.integers(3, size=n)],
            "count": count,
            "echo": amount + rng.normal(size=n),
            "region": np.array(["north", "south", "east", "west"], object)[region],
            "gappy": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "member": member,
        }
    )
    targets = {
        "binary": rng.random(n) < expit(signal - 0.5),
        "classes": np.array(["low", "mid", "high"])[
            np.digitize(signal + rng.logistic(size=n), [0, 1.5])
        ],
        "continuous": signal + rng.normal(size=n),
    }
    return X, targets


def kept(selector):
    return set(selector.get_feature_names_out())


def assert_same_fit(a, b, rtol=1e-6):
    np.testing.assert_array_equal(a.selection_order_, b.selection_order_)
    assert a.support_.any()
    for name in "mutual_info_", "scores_":
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=rtol, atol=rtol / 1e3)
    np.testing.assert_allclose(a.pvalues_, b.pvalues_, rtol=1e3 * rtol, atol=1e-12)


def assert_rare(alarm, repeats=60):
    """A rate of 0.05 fails once in a hundred, and a rate of 0.25 nearly always."""
    count = sum(bool(alarm(np.random.default_rng(seed))) for seed in range(repeats))
    assert count <= binom.ppf(0.99, repeats, 0.05)


def panel(rng, subjects=150, visits=7):
    """Visits in no order. Every column is mostly the subject's own, and only the first matters."""
    groups = rng.permutation(np.arange(subjects).repeat(visits))
    X = rng.normal(size=(subjects, 10))[groups] + 0.3 * rng.normal(size=(len(groups), 10))
    return X, X[:, 0] + rng.normal(size=subjects)[groups] + 0.5 * rng.normal(size=len(X)), groups
