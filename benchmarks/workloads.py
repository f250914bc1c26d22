"""The synthetic tables that are timed. Each has 20 useful columns of falling strength."""

import numpy as np
import pandas as pd
import scipy.sparse

N_USEFUL = 20


def _target(useful, n_classes, rng):
    """`n_classes` 0 gives a continuous target."""
    strengths = np.geomspace(1, 0.1, useful.shape[1])
    if n_classes <= 2:
        signal = useful @ strengths + rng.logistic(size=len(useful))
        return (signal > np.median(signal)).astype(int) if n_classes else signal
    effects = useful @ (strengths[:, None] * rng.normal(size=(useful.shape[1], n_classes)))
    return (effects + rng.gumbel(size=effects.shape)).argmax(axis=1)


def floats(n_rows, n_columns, n_classes=2, correlated=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    if correlated:  # ten blocks, with a correlation of 0.5 inside each
        factors = rng.normal(size=(n_rows, 10))
        for block in range(10):
            X[:, block::10] = (X[:, block::10] + factors[:, [block]]) / np.sqrt(2)
    useful = rng.choice(n_columns, min(N_USEFUL, n_columns // 6), replace=False)
    return X, _target(X[:, useful], n_classes, rng)


def integers(n_rows, n_columns):
    X, y = floats(n_rows, n_columns)
    return (X > -0.5).astype(np.int64) + (X > 0.5), y


def binary(n_rows, n_columns):
    X, y = floats(n_rows, n_columns)
    return (X > 0).astype(np.int64), y


def mixed(n_rows, n_columns, library):
    """A quarter of the columns are text, and a quarter have gaps."""
    X, y = floats(n_rows, n_columns)
    rng, columns = np.random.default_rng(1), {}
    words = np.array([f"level {i}" for i in range(8)], object)
    for j, values in enumerate(X.T):
        if j % 4 == 0:
            values = words[np.digitize(values, np.linspace(-1.5, 1.5, 7))]
        elif j % 4 == 1:
            values = np.where(rng.random(n_rows) < 0.05, np.nan, values)
        columns[f"c{j}"] = values
    frame = pd.DataFrame(columns)
    if library == "polars":
        import polars

        return polars.from_pandas(frame), y
    return frame, y


def words(n_rows, n_words, per_row):
    """A bag of words with Zipf's frequencies, in which 100 words lean towards a class."""
    rng = np.random.default_rng(0)
    shares = 1 / (np.arange(n_words) + 20.0)
    drawn = rng.choice(n_words, n_rows * per_row, p=shares / shares.sum()).astype(np.int32)
    starts = np.arange(n_rows + 1, dtype=np.int32) * per_row
    X = scipy.sparse.csr_array((np.ones(len(drawn), np.int64), drawn, starts), (n_rows, n_words))
    X.sum_duplicates()
    leaning = np.zeros(n_words)
    leaning[rng.choice(3000, 100, replace=False)] = rng.normal(size=100)
    signal = X @ leaning + rng.logistic(size=n_rows)
    return X, (signal > np.median(signal)).astype(int)


WORKLOADS = {
    "square": lambda: floats(100_000, 500),
    "square, correlated": lambda: floats(100_000, 500, correlated=True),
    "tall": lambda: floats(1_000_000, 100),
    "wide": lambda: floats(500, 20_000),
    "integers": lambda: integers(100_000, 500),
    "binary": lambda: binary(100_000, 500),
    "pandas": lambda: mixed(100_000, 200, "pandas"),
    "polars": lambda: mixed(100_000, 200, "polars"),
    "10 classes": lambda: floats(100_000, 500, 10),
    "100 classes": lambda: floats(100_000, 500, 100),
    "regression": lambda: floats(100_000, 500, 0),
    "sparse text": lambda: words(200_000, 100_000, 107),
    "small": lambda: floats(500, 30),
}
