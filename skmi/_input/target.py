"""The target's columns, and whether they are classes."""

from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .._settings import FEW_VALUES
from .containers import as_array, is_frame, is_series, read_column, read_table, refuse_lazy
from .raw import Labels

MAX_CLASSES = 2_000
MAX_TARGETS = 200


def is_censored(y: Any) -> bool:
    return bool(getattr(getattr(y, "dtype", None), "names", None))


def read_targets(y: Any) -> list[Array | Labels]:
    """The columns of y. A censored target gives its times, and then whether each was an event."""
    refuse_lazy(y, "y")
    if is_censored(y):
        kinds = [y.dtype[name].kind for name in y.dtype.names]
        if y.ndim != 1 or len(kinds) != 2 or kinds[0] != "b" or kinds[1] not in "iuf":
            raise ValueError(
                "A structured y must have two fields: whether the event was seen, as bool, and "
                f"then the time, as a number. This one has {y.dtype}."
            )
        seen, time = (y[name] for name in y.dtype.names)
        if not seen.any():
            raise ValueError("Every time in y is censored, so no column can inform about it.")
        return [time.astype(float), read_column(seen, "The target y")]
    if not (is_frame(y) or is_series(y) or scipy.sparse.issparse(y) or isinstance(y, str)):
        y = y if hasattr(y, "factorize") else as_array(y)
    if len(getattr(y, "shape", ())) != 2 or y.shape[1] < 2:
        return [read_column(y, "The target y")]
    if y.shape[1] > MAX_TARGETS:
        raise ValueError(f"y has {y.shape[1]:,} columns, and the limit is {MAX_TARGETS}.")
    return list(read_table(y).columns())


def look_like_classes(values: Array, counts: Array) -> bool:
    """Tell label codes from prices and counts, given the distinct numbers in order."""
    if len(values) <= 2:
        return True
    if not (np.isfinite(values).all() and (values == np.floor(values)).all()):
        return False
    consecutive = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    recur = counts.sum() >= 2 * len(values)
    if len(values) <= FEW_VALUES:
        return bool(consecutive or recur)
    # Counts thin out towards their largest values, and labels do not.
    thins_out = counts[-len(values) // 4 :].sum() < 0.05 * counts.sum()
    return bool(consecutive and recur and not thins_out and len(values) <= MAX_CLASSES)


def check_complete(column: Array | Labels, name: str) -> None:
    gaps = column.codes < 0 if isinstance(column, Labels) else np.isnan(column)
    if n_missing := np.count_nonzero(gaps):
        raise ValueError(
            f"{name} has {n_missing:,} missing value{'s' * int(n_missing > 1)} (NaN, None or "
            "null). Drop those rows, or fill them in."
        )


def check_values(n_values: Array, categorical: Array) -> None:
    """Given each target's number of distinct values."""
    if n_values.max() < 2:
        raise ValueError(
            "The target y is constant (one class or one value), so no column can inform about it."
        )
    if (n_classes := (n_values * categorical).max()) > MAX_CLASSES:
        raise ValueError(
            f"The target y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. If it is a "
            "quantity, pass it as numbers with target_type='continuous'."
        )
