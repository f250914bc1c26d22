"""How well models predict from the columns that each selector picks, on the public tables.

    python benchmarks/quality.py [TABLE ...]

Selection and training see only the training folds of a 3-fold split, repeated on small tables.
The score is ROC AUC for two classes, accuracy for more, and R2 for a quantity.
"""

import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd
from datasets import TABLES
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor
from peers import PICKS, as_numbers, is_regression
from rankings import installed_rankings
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skmi import GreedyCMISelector, GreedyCMISelectorCV

SIZES = 3, 5, 10, PICKS


def models(y, n_columns):
    if not n_columns:
        return dict.fromkeys(
            ("boosted", "linear"), [DummyClassifier, DummyRegressor][is_regression(y)]()
        )
    booster, line = (
        (LGBMRegressor, Ridge) if is_regression(y) else (LGBMClassifier, LogisticRegression)
    )
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    trees = {"n_estimators": 60, "num_leaves": 16, "min_child_samples": 10}
    return {
        "boosted": booster(**trees, n_jobs=1, verbose=-1),
        "linear": make_pipeline(prepare, line()),
    }


def selections(X, y):
    """(selector, size, columns). Peers get text as codes, and gaps filled."""
    for size in (*SIZES, "auto"):
        yield "skmi", size, GreedyCMISelector(size, n_jobs=1).fit(X, y).selection_order_
    yield (
        "skmi",
        "auto, fdr",
        GreedyCMISelector(correction="fdr", n_jobs=1).fit(X, y).selection_order_,
    )
    yield "skmi", "cv", GreedyCMISelectorCV(n_jobs=1).fit(X, y).selection_order_
    yield "all", "all", range(X.shape[1])
    numbers, categorical = as_numbers(X), (X.dtypes == "category").to_numpy()
    for name, rank in installed_rankings().items():
        order = rank(numbers, y, categorical)
        yield from ((name, size, order[:size]) for size in SIZES)


def evaluate(table):
    warnings.simplefilter("ignore")
    X, y = TABLES[table]()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    folds = RepeatedKFold if is_regression(y) else RepeatedStratifiedKFold
    scorer = get_scorer("r2" if is_regression(y) else "accuracy" if y.max() > 1 else "roc_auc")
    rows = []
    for train, test in folds(n_splits=3, n_repeats=3 if len(y) < 1500 else 1, random_state=0).split(
        X, y
    ):

        @cache
        def scores(columns, train=train, test=test):
            seen, unseen = (X.iloc[part, list(columns)] for part in (train, test))
            fitted = {k: m.fit(seen, y[train]) for k, m in models(y, len(columns)).items()}
            return {name: scorer(model, unseen, y[test]) for name, model in fitted.items()}

        for name, size, columns in selections(X.iloc[train], y[train]):
            row = {"table": table, "selector": name, "size": size, "kept": len(columns)}
            rows.append(row | scores(tuple(np.sort(columns).tolist())))
    return (
        pd.DataFrame(rows).groupby(["table", "selector", "size"], as_index=False, sort=False).mean()
    )


def report(results):
    fixed = results[results["size"].isin(SIZES)]
    print(fixed.pivot_table("boosted", "table", "selector", margins=True).round(3).to_string())
    print(fixed.groupby("selector")[["boosted", "linear"]].mean().round(4).to_string())
    stops = results.drop(fixed.index).pivot_table(["kept", "boosted"], "table", "size")
    print(stops.round(3).to_string())
    losses = stops["boosted"].rsub(stops["boosted", "all"], axis=0).drop(columns="all")
    print("Score lost against all columns", losses.agg(["median", "mean"]).round(4), sep="\n")


if __name__ == "__main__":
    report(
        pd.concat(Parallel(-1)(map(delayed(evaluate), sys.argv[1:] or TABLES)), ignore_index=True)
    )
