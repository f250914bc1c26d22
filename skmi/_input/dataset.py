"""From the user's X, y and weights to a coded table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._tables.coding import code_table
from .._tables.raw import Labels, RawTable, as_labels
from .._tables.schema import FEW_VALUES, Schema
from .._tables.table import MemoryTable, Table
from .._tables.threads import Threads
from . import text
from .containers import is_dask, read_column, read_table
from .target import (
    MAX_CLASSES,
    WeightSummary,
    check_some_weight,
    check_target,
    count_missing,
    look_like_classes,
    read_weights,
)

NO_WEIGHTS = np.empty(0)


@dataclass
class Reading:
    """How the user asked for the table to be read."""

    names: Sequence[Any]
    declared: Array | None  # the mask of categorical columns, or None to go by their types
    target_type: str
    gaussian: bool

    def target_is_categorical(self, is_labels: bool, values: Array, counts: Array) -> bool:
        if self.target_type == "auto":
            return is_labels or look_like_classes(values, counts)
        if is_labels and self.target_type == "continuous":
            raise ValueError("target_type='continuous' needs numbers, but y holds labels.")
        return self.target_type == "categorical"

    def categorical_mask(self, labelled: Sequence[int], target: bool) -> Array:
        """With the target last. Labels are categorical whatever was declared."""
        mask = np.zeros(len(self.names), bool) if self.declared is None else self.declared
        mask = np.append(mask, target)
        mask[list(labelled)] = True
        return mask

    def is_declared(self, column: int) -> bool:
        return self.declared is not None and bool(self.declared[column])

    def settle_types(self, schema: Schema) -> None:
        """The Gaussian method reads few-valued numbers as levels, and has no place for gaps."""
        if not self.gaussian:
            return
        if self.declared is None:
            schema.ordered[:-1] &= (schema.sizes - schema.has_gaps > FEW_VALUES)[:-1]
        if (gaps := np.flatnonzero(schema.ordered & schema.has_gaps)).size:
            raise ValueError(
                f"The Gaussian method cannot use missing numbers, and {self.list_names(gaps)} "
                "some. Fill them in, or use method='adaptive'."
            )

    def list_names(self, columns: Array) -> str:
        names = ", ".join(repr([*self.names, "y"][j]) for j in columns[:10])
        more = f" and {len(columns) - 10} more" if len(columns) > 10 else ""
        return f"column {names} has" if len(columns) == 1 else f"columns {names}{more} have"


def check_not_empty(shape: tuple[int, int]) -> None:
    for size, least, what in zip(shape, (2, 1), ("sample", "feature"), strict=True):
        if size < least:
            raise ValueError(
                f"X has {size} {what}(s) (shape={shape}) while a minimum of {least} is required."
            )


def read_rows(X: Any, y: Any, sample_weight: Any, threads: Threads) -> tuple[RawTable, Array]:
    """X with y as its last column, and the weights, without the rows that weigh nothing."""
    raw, target = read_table(X, threads), read_column(y, "The target y")
    n_targets = len(target.codes if isinstance(target, Labels) else target)
    if n_targets != raw.n_rows:
        raise ValueError(
            "X and y have inconsistent numbers of samples: "
            f"X has {raw.n_rows:,} rows, but y has {n_targets:,}."
        )
    raw.append(target)
    if sample_weight is None:
        return raw, NO_WEIGHTS
    weights = read_weights(sample_weight, raw.n_rows)
    if weights.all():
        return raw, weights
    rows = np.flatnonzero(weights)
    return raw.take(rows), weights[rows]


def parse_text(raw: RawTable, column: int) -> None:
    labels = raw.labels[column]
    raw.put(column, np.array([*map(text.parse_number, labels.levels), np.nan])[labels.codes])


def settle_text(raw: RawTable, weights: Array, reading: Reading) -> None:
    """Read numbers that were stored as text, and warn of columns with too many levels."""
    causes = {}
    for j, labels in list(raw.labels.items()):
        if j == len(reading.names):
            continue
        parsable = labels.is_text and not reading.is_declared(j)
        numbers, cause = text.judge(labels.levels, labels.counts(weights)[:-1], parsable)
        if cause:
            causes[j] = cause
        if numbers:
            parse_text(raw, j)
    text.warn_of_text(causes, reading.names)


def distinct_values(values: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct numbers and their weights; or, if they are plainly too many, some of them."""
    if np.unique(head := values[: 4 * MAX_CLASSES]).size > MAX_CLASSES:
        return np.unique(head, return_counts=True)
    labels = as_labels(values)
    return labels.levels, labels.counts(weights)[:-1]


def load_table(X: Any, y: Any, sample_weight: Any, reading: Reading, threads: Threads) -> Table:
    if is_dask(X):
        from .partitions import load_partitions  # Dask is optional, and slow to import

        return load_partitions(X, y, sample_weight, reading, threads)
    check_not_empty(X.shape)
    raw, weights = read_rows(X, y, sample_weight, threads)
    check_some_weight(raw.n_rows)
    repeats = True
    if weights.size:
        summary = WeightSummary.of(weights)
        weights, repeats = summary.applied_to(weights), summary.repeats

    target = raw.column(raw.n_columns - 1)
    row_counts = weights if repeats else NO_WEIGHTS
    if (
        isinstance(target, Labels)
        and target.is_text
        and text.is_quantity(target.levels, target.counts(row_counts)[:-1], reading.target_type)
    ):
        parse_text(raw, raw.n_columns - 1)
        target = raw.column(raw.n_columns - 1)
    if isinstance(target, Labels):
        values, counts = NO_WEIGHTS, target.counts(NO_WEIGHTS)[:-1]
    else:
        values, counts = distinct_values(target, row_counts)
    categorical = reading.target_is_categorical(isinstance(target, Labels), values, counts)
    if categorical and not isinstance(target, Labels):
        raw.numbers.pop()
        raw.put(raw.n_columns - 1, target := as_labels(target))
        counts = target.counts(NO_WEIGHTS)[:-1]
    check_target(count_missing(target), int(np.count_nonzero(counts)), categorical)
    settle_text(raw, row_counts, reading)
    return code_rows(raw, categorical, weights, repeats, reading, threads)


def code_rows(
    raw: RawTable, classes: bool, weights: Array, repeats: bool, reading: Reading, threads: Threads
) -> Table:
    mask = reading.categorical_mask(list(raw.labels), classes)
    schema, block = code_table(raw, mask, weights, threads)
    reading.settle_types(schema)
    if reading.gaussian:
        block.numbers = raw.shifted_numbers()
    return MemoryTable(schema, block, repeats)
