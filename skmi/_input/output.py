"""Hand columns back to the user as they came."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .._sklearn import with_sparse_interface
from .containers import is_dask, is_frame


def take_columns(X: Any, columns: Array, container: str) -> Any:
    """The chosen columns. Only they are converted, and only if `container` calls for it."""
    if is_dask(X):
        lazy = X.iloc[:, columns.tolist()] if hasattr(X, "iloc") else X[:, columns]
        if container == "default":
            return lazy
        X, columns = lazy.compute(), np.arange(len(columns))
    if scipy.sparse.issparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[:, columns]
    if not is_frame(X):
        return X[:, columns]
    if not columns.size and container == "polars":
        import polars

        return polars.DataFrame(np.empty((X.shape[0], 0)))
    if hasattr(X, "iloc"):
        chosen = X.iloc[:, columns]
    else:
        chosen = nw.from_native(X, eager_only=True)[:, columns.tolist()].to_native()
    if container == "default":
        return as_matrix(chosen) if columns.size else np.empty((X.shape[0], 0))
    if container == "pandas" and hasattr(X, "iloc"):
        return chosen
    frame = nw.from_native(chosen, eager_only=True)
    return frame.to_pandas() if container == "pandas" else frame.to_polars()


def columns_as_they_are(X: Any, columns: Array, rows: Array) -> Any:
    """Some rows and columns of a table in memory, in the same container."""
    if hasattr(X, "iloc"):
        return X.iloc[:, columns].iloc[rows]
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[rows, columns.tolist()].to_native()
    return take_columns(X, columns, "default")[rows]


def as_matrix(frame: Any) -> Any:
    """A frame as numbers if that loses nothing, and otherwise as objects."""
    if hasattr(frame, "iloc"):
        dtypes = set(frame.dtypes)
        if {getattr(dtype, "fill_value", None) for dtype in dtypes} == {0}:
            return frame.sparse.to_coo().tocsr()
        if len(dtypes) == 1 and isinstance(next(iter(dtypes)), np.dtype):
            return frame.to_numpy()
        series = [column for _, column in frame.items()]
    else:
        series = list(nw.from_native(frame, eager_only=True).iter_columns())
    arrays = [column.to_numpy() for column in series]
    if all(array.dtype.kind in "biuf" for array in arrays):
        matrix = np.column_stack(arrays)
        whole = [j for j, column in enumerate(series) if "int" in str(column.dtype).lower()]
        if matrix.dtype.kind != "f" or not (np.abs(matrix[:, whole]) >= 2**53).any():
            return matrix
    return np.column_stack([np.fromiter(column.to_list(), object) for column in series])


def restore_columns(X: Any, support: Array) -> Any:
    """`X` back at full width, with zeros in the columns that were left out."""
    X = as_matrix(X) if is_frame(X) and X.shape[1] else X
    if X.shape[1] != support.sum():
        raise ValueError(
            f"X has a different shape than during fitting: {X.shape[1]} columns, "
            f"where {support.sum()} were selected."
        )
    if scipy.sparse.issparse(X):
        rows = X.tocsr()
        stored = rows.data, np.flatnonzero(support)[rows.indices], rows.indptr
        return with_sparse_interface(type(rows)(stored, (X.shape[0], support.size), copy=True))
    X = np.asarray(X)
    full = np.zeros((X.shape[0], support.size), X.dtype)
    full[:, support] = X
    return full
