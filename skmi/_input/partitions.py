"""Dask collections as delayed parts, in which each row keeps its own target, weight and group."""

from itertools import pairwise
from operator import getitem
from typing import Any

import dask
import numpy as np

from .._tables.distributed import Deferred, Job
from .._tables.storage import starts_of
from .containers import as_array, as_table, is_dask
from .dataset import Part, read_part
from .raw import RawTable

_NAMES = "X", "y", "sample_weight", "groups"


def _is_lazy_frame(collection: Any) -> bool:
    return is_dask(collection) and not hasattr(collection, "chunks")


def _check_partitions(n_wanted: int, n_found: int, name: str) -> None:
    if n_found != n_wanted:
        raise ValueError(
            f"X has {n_wanted} partitions, but {name} has {n_found}. Take both from one "
            "Dask collection, or partition them alike."
        )


def together(*partitions: Any) -> list[Any]:
    return list(partitions)


def _joined(frames: dict[str, Any]) -> dict[str, list[Any]]:
    """Frames as delayed partitions of one expression. Alone, each could be shuffled otherwise."""
    first, *others = frames.values()
    for name, frame in list(frames.items())[1:]:
        _check_partitions(first.npartitions, frame.npartitions, name)
    joined = first.map_partitions(
        together, *others, meta=first._meta, enforce_metadata=False, align_dataframes=False
    )
    partitions = joined.to_delayed()
    return {
        name: [Deferred(getitem, (partition, i)) for partition in partitions]
        for i, name in enumerate(frames)
    }


def _blocks(array: Any) -> list[Any]:
    return list(array.rechunk(dict.fromkeys(range(1, array.ndim), -1)).to_delayed().ravel())


def _alongside(column: Any, name: str, parts: list[Any], X: Any) -> list[Any]:
    """`column`, which is no lazy frame, in the same partitions as X."""
    if column is None or np.isscalar(column):
        return [column] * len(parts)
    if is_dask(column) and np.isnan(column.shape[0]):
        return _blocks(column)
    sizes: Any = X.chunks[0] if hasattr(X, "chunks") else (np.nan,)
    if np.isnan(sizes).any():
        sizes = dask.compute(*Job(len).over(parts))
    if sum(sizes) != len(column):
        raise ValueError(f"X has {sum(sizes):,} rows, but {name} has {len(column):,}.")
    if is_dask(column):
        return _blocks(column.rechunk({0: tuple(sizes)}))
    rows = column if hasattr(column, "shape") else as_array(column)
    rows = getattr(rows, "iloc", rows)
    return [dask.delayed(rows[a:b], traverse=False) for a, b in pairwise(starts_of(list(sizes)))]


def _on_one_scale(part: Any) -> Any:
    """Reading may renumber huge whole numbers and times, which partitions would do unalike."""
    if not hasattr(part, "iloc"):
        return part
    frame = part.to_frame() if part.ndim == 1 else part.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind in "mM" and hasattr((series := frame.iloc[:, j]).array, "asi8"):
            frame.isetitem(j, np.where(series.isna(), np.nan, series.dt.as_unit("us").array.asi8))
        elif dtype.kind in "iu" and not isinstance(dtype, np.dtype):
            frame.isetitem(j, frame.iloc[:, j].to_numpy(float, na_value=np.nan))
    return frame


def _read(partition: list[Any]) -> Part:
    X, y, weights, groups = partition
    if X.shape[0] != len(y):
        raise ValueError(
            f"X and y are not partitioned alike: a partition has {X.shape[0]:,} rows of X and "
            f"{len(y):,} of y. Take both from one Dask collection."
        )
    if not X.shape[0]:
        return Part(RawTable(0, 0))
    return read_part(as_table(_on_one_scale(X)), _on_one_scale(y), weights, groups)


def delayed_rows(*collections: Any) -> list[Any]:
    """For X, y, the weights and the groups: each partition of all four, as a deferred list."""
    X, named = collections[0], dict(zip(_NAMES, collections, strict=True))
    frames = {name: frame for name, frame in named.items() if _is_lazy_frame(frame)}
    pieces = _joined(frames) if frames else {}
    parts = pieces["X"] = pieces.get("X") or _blocks(X)
    for name, column in named.items():
        pieces[name] = pieces.get(name) or _alongside(column, name, parts, X)
        _check_partitions(len(parts), len(pieces[name]), name)
    fours = zip(*(pieces[name] for name in _NAMES), strict=True)
    return [Deferred(together, four) for four in fours]


def read_partitions(rows: list[Any]) -> list[Any]:
    return [Deferred(_read, (four,)) for four in rows]
