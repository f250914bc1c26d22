"""The error of mutual information against known values, beside scikit-learn's estimator.

    python benchmarks/estimates.py

Prints the root mean squared error in nats, over 10 samples.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm, poisson
from sklearn.feature_selection import mutual_info_regression

from skmi import mutual_info


def blurred(curve, noise):
    """I(u; curve(u) + noise e) for a uniform u, by integration."""
    grid = np.linspace(-3, 3, 3001)
    density = norm.pdf(grid[:, None], curve(np.linspace(0, 1, 2001)), noise).mean(axis=1)
    truth = -np.trapezoid(density * np.log(density + 1e-300), grid) - norm(scale=noise).entropy()
    return lambda u, v, e, f: (u, curve(u) + noise * e), truth


def ring(u, v, e, f):
    return np.cos(2 * np.pi * u) + e / 20, np.sin(2 * np.pi * u) + f / 20


SHAPES = {
    "independent": (lambda u, v, e, f: (e, f), 0),
    "Gaussian, 0.5": (lambda u, v, e, f: (e, e + 3**0.5 * f), -np.log(0.75) / 2),
    "skewed, 0.99": (lambda u, v, e, f: (np.exp(2 * e), (7 * e + f) ** 3), np.log(50) / 2),
    "sum of uniforms": (lambda u, v, e, f: (u, u + v), 0.5),
    "parabola": blurred(lambda u: 4 * (u - 0.5) ** 2, 0.2),
    "sine": blurred(lambda u: np.sin(12 * u), 0.3),
    "step": blurred(lambda u: (u > 0.3) * 1.0, 0.3),
    "ring": (ring, 1.16),  # by nearest neighbours on 200,000 rows
    "chessboard": (lambda u, v, e, f: (u, (v + (u * 4 // 1) % 2 + 2 * (e > 0)) / 4), np.log(2)),
    "counts with themselves": (lambda u, v, e, f: (poisson(3).ppf(u),) * 2, poisson(3).entropy()),
}
ESTIMATORS = {
    "skmi": mutual_info,
    "scikit-learn": lambda x, y: mutual_info_regression(x[:, None], y, random_state=0)[0],
}

if __name__ == "__main__":
    rows, rng = [], np.random.default_rng(0)
    for shape, (draw, truth) in SHAPES.items():
        for n in [1000, 10_000] * 10:
            x, y = draw(*rng.random((2, n)), *rng.normal(size=(2, n)))
            rows += [
                (shape, truth, n, name, (f(x, y) - truth) ** 2) for name, f in ESTIMATORS.items()
            ]
    table = pd.DataFrame(rows, columns=["shape", "true", "rows", "estimator", "error"])
    print(
        (table.pivot_table("error", ["shape", "true"], ["rows", "estimator"], sort=False) ** 0.5)
        .round(3)
        .to_string()
    )
