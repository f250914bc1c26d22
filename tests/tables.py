"""Tables with a known answer, shared by the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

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
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=rtol, atol=1e-9)
    np.testing.assert_allclose(a.pvalues_, b.pvalues_, rtol=1e3 * rtol, atol=1e-12)
