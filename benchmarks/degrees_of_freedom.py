"""The mean G of the Gaussian methods when x and y are independent, beside the df they report.

    python benchmarks/degrees_of_freedom.py [REPEATS]

The cases are those in sections 3.1 to 3.3 of Atienza's paper. 0 levels means continuous.
"""

import sys

import numpy as np
import pandas as pd

from skmi import g_test

LEVELS = [(2, 4, 3), (2, 3, 4), (3, 4, 2)]
LEVELS += [(2, 0, 3), (2, 0, 4), (3, 0, 2), (3, 0, 4), (4, 0, 2), (4, 0, 3), (0, 0, 3)]
N_ROWS = 20_000


def simulate(levels, n_given, repeats, rng):
    found = {"gaussian": [], "gaussian_unbiased": []}
    for _ in range(repeats):
        x, y, z = (rng.integers(k, size=N_ROWS) if k else rng.normal(size=N_ROWS) for k in levels)
        for method, tests in found.items():
            tests.append(g_test(x, y, [z, *rng.normal(size=(n_given, N_ROWS))], method))
    row = dict(zip(("x", "y", "z"), levels, strict=True)) | {"continuous given": n_given}
    for method, tests in found.items():
        statistics = [test.statistic for test in tests]
        row |= {f"{method} df": tests[0].dof, f"{method} mean G": np.mean(statistics)}
    return row | {"standard error": np.std(statistics) / repeats**0.5}


if __name__ == "__main__":
    repeats, rng = int(sys.argv[1]) if sys.argv[1:] else 300, np.random.default_rng(0)
    rows = [simulate(levels, k, repeats, rng) for levels in LEVELS for k in range(1, 5)]
    print(pd.DataFrame(rows).round(2).to_string(index=False))
