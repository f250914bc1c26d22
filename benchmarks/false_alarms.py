"""How often the automatic selection admits a useless column, on tables made to provoke it.

    python benchmarks/false_alarms.py [REPEATS] [WORD ...]

Words choose the cases whose names hold them. Every rate should be at most alpha = 0.05.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.utils.class_weight import compute_sample_weight

from skmi import GreedyCMISelector, MutualInfoSelector, g_test


def noise(rng, n, width=40):
    """Numbers that are normal, heavy-tailed, mostly zero or whole; and levels, some rare."""
    makers = [
        lambda: rng.normal(size=n),
        lambda: rng.standard_cauchy(n),
        lambda: rng.lognormal(size=n) * (rng.random(n) < 0.03),
        lambda: rng.poisson(1, n),
        lambda: pd.Categorical(np.minimum(rng.zipf(1.7, n), 60)),
    ]
    return pd.DataFrame({f"noise{j}": makers[j % 5]() for j in range(width)})


def admits(X, y, weights=None, kinds=(MutualInfoSelector, GreedyCMISelector)):
    fits = {kind.__name__: kind(n_jobs=1).fit(X, y, weights) for kind in kinds}
    return {
        name: any("true" not in c for c in s.get_feature_names_out()) for name, s in fits.items()
    }


def no_signal(n, target, width=40, balanced=False):
    def case(rng):
        y = target(rng, n)
        return admits(
            noise(rng, n, width), y, compute_sample_weight("balanced", y) if balanced else None
        )

    return case


def classes(*shares):
    return lambda rng, n: rng.permutation(
        np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n)
    )


def after_signals(n, respond, copies):
    """Five true columns, with bends and an interaction; noise; and noisy copies if asked for."""

    def case(rng):
        t = rng.normal(size=(5, n))
        signal = 1.5 * t[0] + t[1] ** 2 - 1 + np.sin(2 * t[2]) + t[3] + t[3] * t[4]
        X = noise(rng, n, 20).assign(**{f"true{j}": v for j, v in enumerate(t)})
        if copies:
            X = X.assign(**{f"copy{j}": v + 0.7 * rng.normal(size=n) for j, v in enumerate(t)})
        return admits(X, respond(rng, signal), kinds=[GreedyCMISelector])

    return case


def after_a_rule(rng, n=20_000):
    """A class that two categories nearly decide, so that the model's effects are large."""
    a, b = rng.choice(3, (2, n), p=[0.8, 0.15, 0.05])
    y = np.where(rng.random(n) < 0.04, rng.integers(3, size=n), np.maximum(a, b))
    X = pd.DataFrame(rng.choice(3, (n, 30), p=[0.8, 0.15, 0.05])).add_prefix("noise")
    return admits(X.assign(true0=a, true1=b).astype("category"), y, kinds=[GreedyCMISelector])


def among_many_classes(rng, n=3000):
    y = rng.integers(100, size=n)
    X = noise(rng, n, 10).assign(true=rng.normal(size=100)[y] + rng.normal(size=n))
    return admits(X, y, kinds=[GreedyCMISelector])


def computed(n, formula, respond):
    def case(rng):
        u, v = rng.normal(size=(2, n))
        a, b = np.exp([u, v])
        X = pd.DataFrame({"true0": a, "true1": b, "computed": formula(a, b)})
        selector = GreedyCMISelector().fit(X, respond(rng, np.sin(u) + u * v / 2 + v))
        return {"GreedyCMISelector": selector.support_.all()}  # any two hold all there is to know

    return case


def fifty_classes(rng, signal):
    return pd.qcut(signal + rng.normal(size=len(signal)) / 2, 50).astype(str)


def coin(rng, signal):
    return signal + rng.logistic(size=len(signal)) > 0


def plus_noise(scale, tails=100):
    return lambda rng, signal: signal + scale * rng.standard_t(tails, len(signal))


def confounded(n, binary):
    def case(rng):
        z = rng.normal(size=(2, n))
        x = z[0] ** 2 + np.sin(2 * z[1]) + rng.normal(size=n) * (0.5 + 0.5 * (z[0] > 0))
        y = 2 * np.abs(z[0]) + np.tanh(2 * z[1]) + rng.lognormal(sigma=0.7, size=n)
        return {"g_test": g_test(x, y > 3 if binary else y, given=z.T).pvalue <= 0.05}

    return case


CASES = {
    "30 rows": no_signal(30, classes(0.5, 0.5)),
    "30 rows, continuous": no_signal(30, lambda rng, n: rng.normal(size=n)),
    "80 rows, 4 classes": no_signal(80, classes(*[0.25] * 4)),
    "1,000 rows": no_signal(1000, classes(0.5, 0.5)),
    "20,000 columns": lambda rng: admits(rng.normal(size=(100, 20_000)), np.arange(100) % 2),
    "a class of 1%": no_signal(1000, classes(0.99, 0.01)),
    "a class of 1%, balanced weights": no_signal(1000, classes(0.99, 0.01), balanced=True),
    "50 classes": no_signal(1000, classes(*[0.02] * 50)),
    "a heavy-tailed target": no_signal(1000, lambda rng, n: rng.standard_cauchy(n)),
    "a mostly-zero target": no_signal(
        1000, lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.05)
    ),
    "after signals": after_signals(1000, coin, False),
    "after signals, continuous": after_signals(1000, plus_noise(1), False),
    "after a nearly exact rule": after_a_rule,
    "after a signal, 100 classes": among_many_classes,
    "noisy copies": after_signals(10_000, coin, True),
    "noisy copies, continuous": after_signals(5000, plus_noise(1), True),
    "noisy copies, heavy-tailed errors": after_signals(5000, plus_noise(0.5, 3), True),
    "noisy copies, a nearly exact target": after_signals(5000, plus_noise(0.1), True),
    "a computed length": computed(10_000, np.hypot, coin),
    "a computed ratio, 50 classes": computed(10_000, np.divide, fifty_classes),
    "a computed product, 100,000 rows": computed(100_000, np.multiply, plus_noise(0.4)),
    "x and y depend on z, 500 rows": confounded(500, False),
    "x and y depend on z, 10,000 rows": confounded(10_000, False),
    "x and a class depend on z": confounded(3000, True),
}


def run(name, seed):
    warnings.simplefilter("ignore", UserWarning)
    return CASES[name](np.random.default_rng(seed))


if __name__ == "__main__":
    repeats, words = int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:]
    with Parallel(-1) as parallel:
        for name in CASES:
            if not words or any(word in name for word in words):
                rates = pd.DataFrame(parallel(delayed(run)(name, s) for s in range(repeats))).mean()
                print(f"{name:38}", *(f"{k} {v:.3f} " for k, v in rates.items()), flush=True)
