"""The user's X, y, weights and groups, read as parts. A table in memory is one part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._tables.table import spread_rows
from .._tables.threads import ONE_THREAD, Threads
from .containers import read_column, read_table
from .raw import Labels, RawTable, as_labels
from .target import check_complete, read_targets
from .values import with_gaps


@dataclass(frozen=True)
class Reading:
    """How the user asked for the table to be read."""

    names: Sequence[Any]
    declared: Array | None = None  # the mask of categorical columns, or None to go by their types
    target_type: str = "auto"
    weight_type: str = "auto"
    time_ordered: bool = False
    is_censored: bool = False
    parses_text: bool = True
    class_targets: frozenset[int] | None = None  # if the targets' types are settled already
    needs_numbers: bool = False  # whether the method reads every number unbinned

    def is_declared(self, column: int) -> bool:
        return self.declared is not None and bool(self.declared[column])


@dataclass(frozen=True)
class Part:
    """Some rows, with the targets as the last columns. Only `rows` count, if they are given."""

    raw: RawTable
    weights: Array | None = None
    groups: Labels | None = None
    rows: Array | None = None
    threads: Threads = ONE_THREAD

    @property
    def n_rows(self) -> int:
        return self.raw.n_rows if self.rows is None else len(self.rows)

    def used(self, column: Any) -> Any:
        """The entries of a column, or of the weights or groups, in the rows that count."""
        return column if self.rows is None or column is None else column[self.rows]

    def restricted(self, rows: Array) -> "Part":
        """Only these rows, less those that weigh nothing."""
        return replace(self, rows=rows if self.weights is None else rows[self.weights[rows] > 0])


def check_not_empty(shape: tuple[int, int]) -> None:
    for size, least, what in zip(shape, (2, 1), ("sample", "feature"), strict=True):
        if size < least:
            raise ValueError(
                f"X has {size} {what}(s) (shape={shape}) while a minimum of {least} is required."
            )


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    column = read_column(sample_weight, "sample_weight")
    if isinstance(column, Labels):
        if column.is_text:
            raise ValueError("sample_weight must hold numbers, but it holds text.")
        column = np.array([*column.levels, np.nan], float)[column.codes]
    weights = column.astype(np.float64)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights):,} entries, but X has {n_rows:,} rows.")
    if n_bad := int((~np.isfinite(weights) | (weights < 0)).sum()):
        raise ValueError(f"sample_weight has {n_bad:,} negative, infinite or missing entries.")
    if weights.any() and not 1e-290 < weights.max() < 1e290:
        raise ValueError("The largest sample_weight must be from 1e-290 to 1e290. Scale them.")
    return weights


def read_groups(groups: Any, n_rows: int) -> Labels:
    if isinstance(groups, list) and groups and isinstance(groups[0], tuple):
        groups = np.fromiter(groups, object)
    column = read_column(groups, "groups")
    if len(column) != n_rows:
        raise ValueError(f"groups has {len(column):,} entries, but X has {n_rows:,} rows.")
    check_complete(column, "groups")
    return as_labels(column)


def keep_apart(raw: RawTable) -> None:
    """Columns are binned as floats, which would merge neighbouring whole numbers past 2**53."""
    for i, (positions, values) in enumerate(raw.numbers):
        if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.itemsize == 8:
            seen = values[spread_rows(raw.n_rows, min(raw.n_rows, 256))]
            if max(seen.max(), -int(seen.min())) > 2**53:
                columns = [with_gaps(column, np.zeros(raw.n_rows, bool)) for column in values.T]
                raw.numbers[i] = positions, np.array(columns).T


def read_part(
    X: Any, y: Any, sample_weight: Any, groups: Any, threads: Threads = ONE_THREAD
) -> Part:
    raw, targets = read_table(X, threads), read_targets(y)
    if len(targets[0]) != raw.n_rows:
        raise ValueError(
            "X and y have inconsistent numbers of samples: "
            f"X has {raw.n_rows:,} rows, but y has {len(targets[0]):,}."
        )
    weights = None if sample_weight is None else read_weights(sample_weight, raw.n_rows)
    labels = None if groups is None else read_groups(groups, raw.n_rows)
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    part = Part(raw, weights, labels, rows, threads)
    for target in targets:
        check_complete(part.used(target), "The target y")
        raw.append(target)
    return part
