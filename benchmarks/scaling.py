"""How time grows with rows, columns and threads; start-up; and single calls of the functions.

python benchmarks/scaling.py
"""

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from measure import measure
from sklearn.metrics import mutual_info_score
from workloads import floats

from skmi import GreedyCMISelector, MutualInfoSelector, g_test, mutual_info

FIRST_FIT = """
import numpy as np, skmi
X = np.random.default_rng(0).normal(size=(500, 30))
skmi.GreedyCMISelector().fit(X, X[:, 0] + X[:, 1] > X[:, 2])
"""


def sizes_and_threads():
    for selector in MutualInfoSelector(20), GreedyCMISelector(20), GreedyCMISelector():

        def seconds(shape, n_jobs=2, selector=selector):
            return measure(partial(selector.set_params(n_jobs=n_jobs).fit, *floats(*shape)), 1)[0]

        usual, others = seconds((100_000, 200)), [(1_000_000, 200), (100_000, 2000)]
        rows, columns = (seconds(shape) / usual for shape in others)
        threads = seconds((100_000, 500), 1) / seconds((100_000, 500))
        print(f"{selector}: 10x rows {rows:.1f}, 10x columns {columns:.1f}, threads {threads:.2f}")


def other_growth():
    def seconds(selector, shape, **fit):
        return measure(partial(selector.fit, *floats(*shape), **fit), 1)[0]

    shape, rows, twenty = (100_000, 200), np.arange(100_000), GreedyCMISelector(20)
    pairs = {
        "10x classes": [seconds(twenty, (*shape, k)) for k in (10, 100)],
        "10x groups": [seconds(twenty, shape, groups=rows % k) for k in (1000, 10_000)],
        "10x picks": [seconds(GreedyCMISelector(k), (100_000, 500)) for k in (20, 200)],
        "groups": [seconds(twenty, shape), seconds(twenty, shape, groups=rows // 7)],
        "weights": [seconds(twenty, shape), seconds(twenty, shape, sample_weight=rows % 7 + 0.5)],
    }
    print(*(f"{name}: {a:.2f} to {b:.2f} s" for name, (a, b) in pairs.items()), sep="\n")


def start_up():
    with tempfile.TemporaryDirectory() as cache:

        def seconds(code, repeat):
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "check": True}
            run = partial(subprocess.run, [sys.executable, "-c", code], **options)
            return min(timeit.repeat(run, number=1, repeat=repeat))

        print(f"first fit ever, with import: {seconds(FIRST_FIT, 1):.1f} s")
        extra = seconds(FIRST_FIT, 5) - seconds("import sklearn.feature_selection", 5)
        print(f"later, beyond importing scikit-learn's selectors: {extra:.2f} s")


def compare(label, own, peer):
    ours, theirs = (measure(call, 1, 200)[0] for call in (own, peer))
    print(f"{label:42}{ours * 1e3:9.3f} ms, peer {theirs * 1e3:9.3f} ms, {theirs / ours:5.1f}x")


def functions(n):
    rng = np.random.default_rng(0)
    a, b = rng.integers(5, size=(2, n))
    for function in mutual_info, g_test:
        label = f"{function.__name__}, categorical, {n:,} rows"
        compare(label, partial(function, a, b), partial(mutual_info_score, a, b))
    if find_spec("pybnesian"):
        from pybnesian import MutualInformation

        frame = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("xyuvw"))
        frame["c"] = pd.Categorical.from_codes(a, pd.Index(list("abcde"), dtype=object))
        given = list("uvwc")
        compare(
            f"g_test, Gaussian, {n:,} rows",
            partial(g_test, frame["x"], frame["y"], frame[given], "gaussian_unbiased"),
            lambda: MutualInformation(frame, asymptotic_df=False).pvalue("x", "y", given),
        )


if __name__ == "__main__":
    for n_rows in 1000, 30_000, 1_000_000:
        functions(n_rows)
    start_up()
    sizes_and_threads()
    other_growth()
