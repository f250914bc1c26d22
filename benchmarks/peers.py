"""One adapter per selector. Each returns (seconds, megabytes), or None if it cannot take the table.

skmi starts from the user's container. Peers get their input ready-made, and for a frame with text
speed.py adds the time of `as_numbers`, the quickest way there that their users would write.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from measure import measure
from sklearn import feature_selection

from skmi import GreedyCMISelector, MutualInfoSelector

PICKS = 20


def is_regression(y):
    return y.dtype.kind == "f"


def as_numbers(X):
    if isinstance(X, np.ndarray) or scipy.sparse.issparse(X):
        return X
    if not isinstance(X, pd.DataFrame):
        import polars
        import polars.selectors as cs

        return (
            X.with_columns(cs.string().cast(polars.Categorical).to_physical())
            .fill_null(0)
            .to_numpy()
        )
    frame = X
    numeric = pd.api.types.is_numeric_dtype
    return np.column_stack(
        [c.fillna(c.mean()) if numeric(c) else pd.factorize(c)[0] for _, c in frame.items()]
    ).astype(float, copy=False)


def deciles(values):
    return np.digitize(values, np.unique(np.quantile(values, np.arange(1, 10) / 10)), right=True)


def on_a_sample(run, X, most_values):
    """For peers that take minutes: time evenly spaced columns, and scale up in proportion."""
    n_columns = min(max(int(most_values / X.shape[0]), 2), X.shape[1])
    seconds, peak = run(X[:, np.linspace(0, X.shape[1] - 1, n_columns).astype(int)])
    return seconds * X.shape[1] / n_columns, peak if n_columns == X.shape[1] else np.nan


def skmi(selector, X, y):
    return measure(lambda: selector.fit(X, y), budget=1.5)


def sklearn_mi(X, y):
    kind = "regression" if is_regression(y) else "classif"
    score = getattr(feature_selection, f"mutual_info_{kind}")
    discrete = X.dtype.kind == "i"
    score(np.arange(200.0).reshape(100, 2), np.arange(100) % 2, n_jobs=-1)  # starts its workers
    return on_a_sample(
        lambda part: measure(lambda: score(part, y, discrete_features=discrete, n_jobs=-1)),
        X,
        2e7 if scipy.sparse.issparse(X) else 1e6,
    )


def sklearn_chi2(X, y):
    return measure(lambda: feature_selection.chi2(X, y)) if scipy.sparse.issparse(X) else None


def mrmrs(X, y):
    import mrmrs
    import polars

    frame, target = polars.DataFrame(X.astype(float), orient="row"), polars.Series("y", y)
    task = "regression" if is_regression(y) else "classification"
    return measure(lambda: mrmrs.mrmr(frame, target, min(PICKS, X.shape[1]), task))


def fastcan(X, y):
    from fastcan import FastCan

    several = y.ndim == 1 and not is_regression(y) and y.max() > 1
    target = np.eye(y.max() + 1)[y][:, 1:] if several else y.astype(float)
    selector = FastCan(min(PICKS, X.shape[1]), verbose=0)
    return measure(partial(selector.fit, np.asfortranarray(X, float), target))


def fast_select(X, y):
    """Its time grows with the square of the columns, so a sample gives a lower bound."""
    from fast_select import mRMR

    def run(part):
        codes, selector = np.apply_along_axis(deciles, 0, part), mRMR(min(PICKS, part.shape[1]))
        selector.fit(codes[:100], target[:100])
        return measure(lambda: selector.fit(codes, target), most=1)

    target = deciles(y) if is_regression(y) else y
    return on_a_sample(run, X, min(max(5e6, PICKS * len(X)), 1000 * len(X)))


def pybnesian(X, y):
    """The same greedy search, estimated from 5 columns' tests at 5 sizes of the selection."""
    from pybnesian import MutualInformation

    sizes = range(0, min(PICKS, X.shape[1] - 5), 4)
    frame = pd.DataFrame(X[:, : PICKS + 5].astype(float)).rename(columns=str)
    names = list(frame)
    labels = pd.Index(np.unique(y).astype(str), dtype=object)
    frame["y"] = y if is_regression(y) else pd.Categorical.from_codes(y, labels)
    test = MutualInformation(frame, asymptotic_df=False)
    seconds, _ = measure(
        lambda: [test.mi(x, "y", names[:size]) for size in sizes for x in names[-5:]], most=2
    )
    return seconds / (5 * len(sizes)) * min(PICKS, X.shape[1]) * X.shape[1], np.nan


def lightgbm(X, y):
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMRegressor if is_regression(y) else LGBMClassifier)(verbose=-1)
    return measure(lambda: model.fit(X, y), budget=1)


def run_praznik(name, X, y, runs):
    """Seconds, megabytes and then the picks."""
    with tempfile.NamedTemporaryFile() as file:
        np.vstack([X.T, y]).astype(float).tofile(file.name)
        arguments = file.name, *X.shape, name, min(PICKS, X.shape[1]), X.dtype.kind == "i", runs
        command = ["Rscript", Path(__file__).with_name("praznik.R"), *map(str, arguments)]
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=90)
        return [*map(float, printed.split())]


def praznik(name, X, y):
    try:
        return tuple(run_praznik(name, X, y, 5)[:2])
    except (
        subprocess.SubprocessError
    ):  # its CMI crashes on some tables, and takes minutes on others
        return None


def has_praznik():
    command = ["Rscript", "-e", "library(praznik)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


OWN = {
    "skmi rank": partial(skmi, MutualInfoSelector(PICKS)),
    "skmi greedy": partial(skmi, GreedyCMISelector(PICKS)),
    "skmi greedy, auto": partial(skmi, GreedyCMISelector()),
    "skmi Gaussian": partial(skmi, GreedyCMISelector(PICKS, method="gaussian")),
    **{
        f"skmi {m}": partial(skmi, GreedyCMISelector(PICKS, method=m))
        for m in ("cmim", "jmi", "mrmr")
    },
}
RANKERS = "mutual_info_*", "chi2", "praznik MIM"
TAKES_SPARSE = "mutual_info_*", "chi2"


def installed_peers():
    peers = {"mutual_info_*": sklearn_mi, "chi2": sklearn_chi2}
    peers |= {
        f.__name__: f
        for f in (mrmrs, fastcan, fast_select, pybnesian, lightgbm)
        if find_spec(f.__name__)
    }
    if has_praznik():
        peers |= {
            f"praznik {n}": partial(praznik, n) for n in ("MIM", "CMIM", "JMI", "MRMR", "CMI")
        }
    return peers
