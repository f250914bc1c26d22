"""The selectors that choose a size for prediction: what they keep, how it scores, and their time.

    python benchmarks/wrappers.py [TABLE ...]

Each selects on 70% of the rows, and a LightGBM model is scored on the rest, as in quality.py.
RFECV and skmi share a linear estimator and five folds. Past 1,000 columns RFECV drops 1% of them
at a step, as one at a time takes many minutes. Boruta uses a random forest.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from boruta import BorutaPy
from datasets import TABLES
from peers import as_numbers, is_regression
from quality import models
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import scale

from skmi import GreedyCMISelectorCV


def evaluate(table):
    X, y = TABLES[table]()
    X, X_test, y, y_test = train_test_split(scale(as_numbers(X)), y, test_size=0.3, random_state=0)
    line, forest = (
        (Ridge(), RandomForestRegressor)
        if is_regression(y)
        else (LogisticRegression(), RandomForestClassifier)
    )
    scoring, cv = "r2" if is_regression(y) else "accuracy" if y.max() > 1 else "roc_auc", KFold(5)
    selectors = {
        "skmi, own model": GreedyCMISelectorCV(),
        "skmi, linear": GreedyCMISelectorCV(line, cv=cv, scoring=scoring),
        "RFECV, linear": RFECV(line, step=1 if X.shape[1] < 1000 else 0.01, cv=cv, scoring=scoring),
        "Boruta": BorutaPy(
            forest(max_depth=5, max_features="sqrt", n_jobs=-1), 50, max_iter=20, random_state=0
        ),
    }
    for name, selector in selectors.items():
        start = time.perf_counter()
        at = np.flatnonzero(selector.fit(X, y).support_)
        seconds, model = time.perf_counter() - start, models(y, len(at))["boosted"].fit(X[:, at], y)
        yield table, name, len(at), get_scorer(scoring)(model, X_test[:, at], y_test), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    GreedyCMISelectorCV().fit(*TABLES["cells"]())  # so that no compilation is timed
    rows = [
        row
        for table in sys.argv[1:]
        or [name for name, load in TABLES.items() if load()[0].shape[1] > 50]
        for row in evaluate(table)
    ]
    print(
        pd.DataFrame(rows, columns=["table", "selector", "kept", "score", "seconds"])
        .round(3)
        .to_string(index=False)
    )
