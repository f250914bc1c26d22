"""Frames, arrays, sparse matrices and lists, all read into the same raw table."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import narwhals
import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .._kernels.histogram import number_hashes
from .._tables.threads import ONE_THREAD, Threads
from .raw import Labels, RawTable
from .values import check_levels, read_levels, read_values, unsupported, with_gaps

_SHORT_ROWS = 20_000  # shorter columns are quicker copied together than viewed singly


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


def refuse_lazy(table: Any, name: str) -> None:
    if isinstance(table, narwhals.LazyFrame) or nw.dependencies.is_polars_lazyframe(table):
        raise TypeError(f"{name} is a lazy frame. Call .collect() on it first.")


def as_table(X: Any) -> Any:
    """X as a frame, a sparse matrix or an array, checked to have two dimensions."""
    refuse_lazy(X, "X")
    if not (is_frame(X) or is_dask(X) or scipy.sparse.issparse(X)):
        X = as_array(X)
    if len(X.shape) != 2:
        raise ValueError(
            f"Expected a 2D table, got {len(X.shape)}D input instead. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return X


def column_labels(X: Any) -> list[Any] | None:
    """A frame's own labels."""
    if hasattr(X, "iloc"):
        return X.columns.tolist()
    return list(nw.from_native(X).columns) if is_frame(X) else None


def column_names(X: Any) -> list[Any]:
    """Those, or the names that scikit-learn gives to the columns of an array."""
    return column_labels(X) or [f"x{j}" for j in range(X.shape[1])]


def read_table(X: Any, threads: Threads = ONE_THREAD) -> RawTable:
    """Read what `as_table` returned. Arrays of numbers are not copied."""
    raw = RawTable(*X.shape)
    if scipy.sparse.issparse(X):
        raw.numbers.append((np.arange(raw.n_columns), _canonical(X)))
        raw.flags += range(raw.n_columns) if X.dtype.kind == "b" else []
    elif nw.dependencies.is_pandas_dataframe(X):
        _read_pandas(X, raw, threads)
    elif is_frame(X):
        _read_frame(nw.from_native(X, eager_only=True), raw, threads)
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
    work = raw.n_rows * len(every)
    found = threads.map(lambda series: read(series, f"Column {series.name!r}"), every, work)
    for j, column in zip(columns, found, strict=True):
        raw.put(j, column)


def _read_pandas(frame: Any, raw: RawTable, threads: Threads) -> None:
    others = []
    by_dtype: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes.tolist()):
        plain = isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        sparse = hasattr(dtype, "fill_value") and dtype.subtype.kind in "biuf"
        if plain or (sparse and not abs(_fill_of(dtype)) >= 2**53):
            by_dtype.setdefault(dtype, []).append(j)
        else:
            others.append(j)
    if others:
        series = (column for _, column in frame.iloc[:, others].items())
        _read_columns(dict(zip(others, series, strict=True)), _read_pandas_column, raw, threads)
    for dtype, positions in by_dtype.items():
        if not isinstance(dtype, np.dtype):
            arrays = [series.array for _, series in frame.iloc[:, positions].items()]
            raw.numbers.append((np.array(positions), _stack_sparse(arrays, raw.n_rows)))
            raw.flags += positions if dtype.subtype.kind == "b" else []
            if fill := _fill_of(dtype):
                raw.fills |= dict.fromkeys(positions, fill)
        elif raw.n_rows < _SHORT_ROWS:
            part = frame if len(positions) == raw.n_columns else frame.iloc[:, positions]
            raw.numbers.append((np.array(positions), part.to_numpy()))
        else:
            for j in positions:
                raw.put(j, frame.iloc[:, j].to_numpy())


def _fill_of(dtype: Any) -> float:
    return float(dtype.fill_value) if isinstance(dtype.fill_value, Real | np.bool_) else np.nan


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
        return Labels(getattr(series, "array", series).codes, dtype.categories.tolist())
    if hasattr(dtype, "fill_value"):
        return read_values(np.asarray(series), name)
    if dtype.kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "iu":
        return with_gaps(series.to_numpy(f"{dtype.kind}8", na_value=0), np.asarray(series.isna()))
    if hasattr(getattr(series, "array", None), "asi8"):
        return with_gaps(series.array.asi8, np.asarray(series.isna()))
    try:
        codes, levels = series.factorize()
    except (TypeError, NotImplementedError):  # lists, dicts and other things with no hash
        return read_values(np.asarray(series, object), name)
    check_levels(len(levels), name)
    if "dictionary" in dtype.name:
        return Labels(codes, levels.tolist())
    return read_levels(_narrow(codes, len(levels)), levels.tolist(), name)


def _narrow(codes: Array, n_levels: int) -> Array:
    return codes.astype(np.min_scalar_type(-n_levels - 1))


def _is_plain_integer(dtype: Any) -> bool:
    return dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)


def _read_frame(frame: nw.DataFrame[Any], raw: RawTable, threads: Threads) -> None:
    by_dtype: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.schema.dtypes()):
        by_dtype.setdefault(dtype, []).append(j)
    is_read = np.zeros(raw.n_columns, bool)
    for dtype, positions in by_dtype.items():
        if raw.n_rows < _SHORT_ROWS and (dtype.is_float() or _is_plain_integer(dtype)):
            values = frame[:, positions].to_numpy()
            if dtype.is_float() or values.dtype.kind != "f":  # gaps would round large integers
                raw.numbers.append((np.array(positions), values))
                is_read[positions] = True
    if others := np.flatnonzero(~is_read).tolist():
        series = frame[:, others].iter_columns()
        _read_columns(dict(zip(others, series, strict=True)), _read_series, raw, threads)


def _read_series(series: nw.Series[Any], name: str) -> Array | Labels:
    dtype, native = series.dtype, series.to_native()
    if dtype == nw.Decimal:
        return series.cast(nw.Float64).to_numpy()
    if dtype.is_float():  # polars fills gaps four times as fast as its to_numpy does
        return (series.fill_null(np.nan) if series.null_count() else series).to_numpy()
    if _is_plain_integer(dtype):
        if not series.null_count():
            return series.to_numpy()
        return with_gaps(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype in (nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        return read_values(series.to_numpy(), name)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return read_values(np.fromiter(series.to_list(), object), name)
    read = _polars_text if nw.dependencies.is_polars_series(native) else _arrow_text
    codes, levels = read(native, name)
    if not levels:
        return np.full(len(series), np.nan)
    return Labels(_narrow(codes, len(levels)), levels, is_text=dtype == nw.String)


def _arrow_text(column: Any, name: str) -> tuple[Array, list[Any]]:
    plain = column.cast(getattr(column.type, "value_type", column.type))
    coded = plain.dictionary_encode().combine_chunks()
    check_levels(len(coded.dictionary), name)
    return coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pylist()


def _polars_text(column: Any, name: str) -> tuple[Array, list[Any]]:
    """By 64-bit hashes, which takes a third of the time of a cast to categories."""
    hashes, codes = column.hash().to_numpy(), np.empty(len(column), np.int32)
    for most in 2**8, len(column):
        slots = np.full(2 ** (2 * most).bit_length(), -1, np.int32)
        firsts = np.empty(most, np.intp)
        if (size := number_hashes(hashes, slots, codes, firsts)) >= 0:
            break
    check_levels(size, name)
    levels = column.gather(firsts[:size]).to_list()
    if column.has_nulls():
        levels.pop(gap := levels.index(None))
        codes = np.where(codes == gap, -1, codes - (codes > gap))
    return codes, levels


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
