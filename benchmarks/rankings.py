"""Each peer's best columns, in order, with the preparation that suits it."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from peers import PICKS, deciles, has_praznik, is_regression, run_praznik
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression


def _target_encoded(X, y, categorical):
    """For the linear peers, to which level codes would mean nothing."""
    X = X.copy()
    for j in np.flatnonzero(categorical):
        X[:, j] = pd.Series(y).groupby(X[:, j]).transform("mean")
    return X


def sklearn(X, y, categorical):
    score = mutual_info_regression if is_regression(y) else mutual_info_classif
    return np.argsort(-score(X, y, discrete_features=categorical, random_state=0))


def lightgbm(X, y, categorical):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if is_regression(y) else LGBMClassifier
    model = kind(importance_type="gain", max_bin=63, n_jobs=1, verbose=-1)
    model.fit(X, y, categorical_feature=np.flatnonzero(categorical).tolist())
    return np.argsort(-model.feature_importances_)


def mrmrs(X, y, categorical):
    import mrmrs
    import polars

    frame = polars.DataFrame(_target_encoded(X, y, categorical), orient="row")
    task = "regression" if is_regression(y) else "classification"
    picks = mrmrs.mrmr(frame, polars.Series("y", y), min(PICKS, X.shape[1]), task)
    return [frame.get_column_index(pick.name) for pick in picks]


def fastcan(X, y, categorical):
    from fastcan import FastCan

    varies = np.flatnonzero(np.ptp(X := _target_encoded(X, y, categorical), axis=0))
    target = y if is_regression(y) else np.eye(y.max() + 1)[y][:, 1:]
    return varies[FastCan(min(PICKS, len(varies)), verbose=0).fit(X[:, varies], target).indices_]


def praznik(name, X, y, categorical):
    codes = [x if as_is else deciles(x) for x, as_is in zip(X.T, categorical, strict=True)]
    found = run_praznik(name, np.array(codes, int).T, deciles(y) if is_regression(y) else y, 1)
    return np.array(found[2 : 1 + len(found) // 2], int)


def installed_rankings():
    found = {f.__name__: f for f in (sklearn, lightgbm, mrmrs, fastcan) if find_spec(f.__name__)}
    return found | {n: partial(praznik, n) for n in ("CMIM", "JMI", "MRMR") if has_praznik()}
