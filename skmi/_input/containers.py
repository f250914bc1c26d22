"""Frames, arrays, sparse matrices and lists, all read into the same raw table."""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .._tables.raw import Labels, RawTable
from .._tables.threads import ONE_THREAD, Threads
from .values import check_levels, read_levels, read_values, unsupported, with_gaps


def is_frame(X: Any) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def is_series(x: Any) -> bool:
    return nw.dependencies.is_into_series(x)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def as_array(X: Any) -> Array:
    """Like `np.asarray`, but numbers beside text stay numbers and masked values become gaps."""
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    if not isinstance(X, list | tuple):
        return np.asarray(X)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of the input must all have the same length.") from error
    inexact = array.dtype.kind == "f" and (np.abs(array) > 2**53).any()
    return np.array(X, object) if inexact or array.dtype.kind in "US" else array


def as_table(X: Any) -> Any:
    """X as a frame, a sparse matrix or an array, checked to have two dimensions."""
    if isinstance(X, nw.LazyFrame) or nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame. Call .collect() on it first.")
    if not (is_frame(X) or is_dask(X) or scipy.sparse.issparse(X)):
        X = as_array(X)
    if len(X.shape) != 2:
        raise ValueError(
            f"Expected a 2D table, got {len(X.shape)}D input instead. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return X


def column_names(X: Any) -> list[Any]:
    """A frame's own names, or those that scikit-learn gives to the columns of an array."""
    if is_frame(X):
        return list(X.columns if hasattr(X, "iloc") else nw.from_native(X).columns)
    return list(X.columns) if hasattr(X, "columns") else [f"x{j}" for j in range(X.shape[1])]


def read_table(X: Any, threads: Threads = ONE_THREAD) -> RawTable:
    """Read what `as_table` returned. Arrays of numbers are not copied."""
    raw = RawTable(*X.shape)
    if scipy.sparse.issparse(X):
        raw.numbers.append((np.arange(raw.n_columns), _canonical(X)))
    elif nw.dependencies.is_pandas_dataframe(X):
        _read_pandas(X, raw, threads)
    elif is_frame(X):
        columns = dict(enumerate(nw.from_native(X, eager_only=True).iter_columns()))
        _read_columns(columns, _read_series, raw, threads)
    elif X.dtype.kind in "iuf":
        raw.numbers.append((np.arange(raw.n_columns), X))
    else:
        for j in range(raw.n_columns):
            raw.put(j, read_values(X[:, j], f"Column 'x{j}'"))
    return raw


def read_column(x: Any, name: str) -> Array | Labels:
    """A series, a 1D array or list, or a table of one column."""
    if nw.dependencies.is_pandas_series(x) or hasattr(x, "factorize"):
        return _read_pandas_column(x, name)
    if is_series(x):
        return _read_series(nw.from_native(x, series_only=True), name)
    if isinstance(x, str):
        raise ValueError(f"{name} must be a column, and not its name: pass frame[{x!r}].")
    if not (is_frame(x) or scipy.sparse.issparse(x)):
        x = as_array(x)
        if x.ndim == 1:
            return read_values(x, name)
    if len(x.shape) != 2 or x.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but it has the shape {tuple(x.shape)}.")
    return read_table(x).column(0)


def _canonical(X: Any) -> Any:
    if X.dtype.kind == "c":
        raise unsupported("X", X.dtype)
    matrix = scipy.sparse.csc_array(X)  # shares the caller's arrays if they are CSC already
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _read_columns(
    columns: dict[int, Any], read: Callable[..., Array | Labels], raw: RawTable, threads: Threads
) -> None:
    every = list(columns.values())
    found = threads.map(lambda s: read(s, f"Column {s.name!r}"), every, raw.n_rows * len(every))
    for j, column in zip(columns, found, strict=True):
        raw.put(j, column)


def _read_pandas(frame: Any, raw: RawTable, threads: Threads) -> None:
    others = {}
    by_dtype: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes.tolist()):
        plain = isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        sparse = hasattr(dtype, "fill_value") and dtype.subtype.kind in "biuf"
        sparse = sparse and not abs(dtype.fill_value) >= 2**53
        if plain or sparse:
            by_dtype.setdefault(dtype, []).append(j)
        else:
            others[j] = frame.iloc[:, j]
    _read_columns(others, _read_pandas_column, raw, threads)
    for dtype, positions in by_dtype.items():
        if not isinstance(dtype, np.dtype):
            arrays = [series.array for _, series in frame.iloc[:, positions].items()]
            raw.numbers.append((np.array(positions), _stack_sparse(arrays, raw.n_rows)))
            if dtype.fill_value != 0:
                raw.fills |= dict.fromkeys(positions, float(dtype.fill_value))
        elif raw.n_rows < 20_000:  # short columns are quicker copied together than viewed singly
            part = frame if len(positions) == raw.n_columns else frame.iloc[:, positions]
            raw.numbers.append((np.array(positions), part.to_numpy()))
        else:
            for j in positions:
                raw.put(j, frame.iloc[:, j].to_numpy())


def _stack_sparse(arrays: list[Any], n_rows: int) -> Any:
    starts = np.cumsum([0, *(array.sp_index.npoints for array in arrays)])
    rows = np.concatenate([array.sp_index.indices for array in arrays])
    values = np.concatenate([array.sp_values for array in arrays])
    return scipy.sparse.csc_array((values, rows, starts), (n_rows, len(arrays)))


def _read_pandas_column(series: Any, name: str) -> Array | Labels:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return read_values(np.asarray(series), name)
    if dtype.name == "category":
        codes = np.asarray(getattr(series, "array", series).codes, np.intp)
        return Labels(codes, dtype.categories.tolist())
    if dtype.kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "iu":
        return with_gaps(series.to_numpy(f"{dtype.kind}8", na_value=0), np.asarray(series.isna()))
    if dtype.kind in "mM" and hasattr(getattr(series, "array", None), "asi8"):
        return with_gaps(series.array.asi8, np.asarray(series.isna()))
    try:
        codes, levels = series.factorize()
    except (TypeError, NotImplementedError):  # lists, dicts and other things with no hash
        return read_values(np.asarray(series, object), name)
    check_levels(len(levels), name)
    if "dictionary" in dtype.name:
        return Labels(codes, levels.tolist())
    return read_levels(codes, levels.tolist(), name)


def _read_series(series: nw.Series[Any], name: str) -> Array | Labels:
    dtype = series.dtype
    if dtype.is_float() or dtype == nw.Decimal:
        return (series if dtype.is_float() else series.cast(nw.Float64)).to_numpy()
    if dtype.is_integer():
        if not series.null_count():
            return series.to_numpy()
        return with_gaps(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        plain = dtype == nw.Boolean or dtype.is_temporal()
        values = series.to_numpy() if plain else np.fromiter(series.to_list(), object)
        return read_values(values, name)
    text = series.cast(nw.String)
    distinct = text.drop_nulls().unique()
    check_levels(len(distinct), name)
    levels = distinct.to_list()
    if not levels:
        return np.full(len(series), np.nan)
    codes = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
    return Labels(codes.fill_null(-1).to_numpy(), levels, is_text=dtype == nw.String)


def find_columns(chosen: Any, names: list[Any], parameter: str) -> list[int]:
    """The positions that a mask, or a list of positions or names, stands for."""
    items = [chosen] if isinstance(chosen, str) else list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(items)} entries, but X has {len(names)} columns."
            )
        return np.flatnonzero(items).tolist()
    places: dict[Any, int] = {name: j for j, name in enumerate(names) if isinstance(name, str)}
    places |= {j: j for j in range(len(names))}
    if unknown := [item for item in items if isinstance(item, float) or item not in places]:
        raise ValueError(
            f"{parameter} has {unknown[0]!r}, which is neither the name of a column of X nor a "
            f"position from 0 to {len(names) - 1}."
        )
    return list(dict.fromkeys(places[item] for item in items))
