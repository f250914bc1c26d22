"""From Dask collections to a coded table: one pass to survey the partitions, one to code them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask
import numpy as np

from .._kernels.compile import Array
from .._tables.coding import assemble, stack_codes
from .._tables.distributed import DaskTable, Job
from .._tables.raw import RawTable, as_labels
from .._tables.schema import Schema
from .._tables.storage import starts_of
from .._tables.survey import ColumnPlan, ColumnSurvey
from .._tables.table import Block
from .._tables.threads import ONE_THREAD, Threads
from . import text
from .containers import as_array, as_table, is_dask
from .dataset import NO_WEIGHTS, Reading, check_not_empty, parse_text, read_rows
from .target import WeightSummary, check_some_weight, check_target


def _delayed(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks"):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(whole_rows.to_delayed().ravel())
    # A full optimisation merges the files of narrow reads, so that X and y would differ.
    return collection.simplify().to_delayed(optimize_graph=False)


def _n_rows(part: Any) -> int:
    return part.shape[0]


def _alongside(column: Any, name: str, parts: list[Any], X: Any) -> list[Any]:
    """`column` in the same partitions as X."""
    if column is None or np.isscalar(column):
        return [column] * len(parts)
    sized = hasattr(column, "chunks") and not np.isnan(column.shape[0])
    if is_dask(column) and not sized:
        if len(own := _delayed(column)) != len(parts):
            raise ValueError(
                f"X has {len(parts)} partitions, but {name} has {len(own)}. Take both from one "
                "Dask collection, or partition them alike."
            )
        return own
    sizes = X.chunks[0] if hasattr(X, "chunks") else (np.nan,)
    if np.isnan(sizes).any():
        sizes = dask.compute(*Job(_n_rows).over(parts))
    if sum(sizes) != len(column):
        raise ValueError(f"X has {sum(sizes):,} rows, but {name} has {len(column):,}.")
    if sized:
        return _delayed(column.rechunk({0: tuple(sizes)}))
    rows = column.iloc if hasattr(column, "iloc") else as_array(column)
    return [dask.delayed(rows[a:b], traverse=False) for a, b in pairwise(starts_of(sizes))]


def _on_one_scale(part: Any) -> Any:
    """Reading may renumber huge whole numbers that have gaps, which partitions would do unalike."""
    if not hasattr(part, "iloc"):
        return part
    frame = part.to_frame() if part.ndim == 1 else part.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind in "mM" and hasattr((series := frame.iloc[:, j]).array, "asi8"):
            frame.isetitem(j, np.where(series.isna(), np.nan, series.dt.as_unit("us").array.asi8))
        elif dtype.kind in "iu" and not isinstance(dtype, np.dtype):
            frame.isetitem(j, frame.iloc[:, j].to_numpy(float, na_value=np.nan))
    return frame


def _read(partition: tuple[Any, Any, Any]) -> tuple[RawTable, Array]:
    X, y, weights = partition
    if X.shape[0] != y.shape[0]:
        raise ValueError(
            f"X and y are not partitioned alike: a partition has {X.shape[0]:,} rows of X and "
            f"{y.shape[0]:,} of y. Take both from one Dask collection."
        )
    if not X.shape[0]:
        return RawTable(0, 0), NO_WEIGHTS
    return read_rows(as_table(_on_one_scale(X)), _on_one_scale(y), weights, ONE_THREAD)


@dataclass
class _Survey:
    sizes: list[int]
    weights: WeightSummary
    columns: list[ColumnSurvey]

    def __add__(self, other: "_Survey") -> "_Survey":
        both = [a + b for a, b in zip(self.columns, other.columns, strict=False)]
        columns = both or self.columns or other.columns
        return _Survey(self.sizes + other.sizes, self.weights + other.weights, columns)


def _survey(partition: tuple[Any, Any, Any], declared: Array) -> _Survey:
    raw, weights = _read(partition)
    columns = [
        ColumnSurvey.of(as_labels(column) if categorical else column, weights)
        for column, categorical in zip(raw.columns() if raw.n_rows else (), declared, strict=False)
    ]
    summary = WeightSummary.of(weights if weights.size else np.ones(raw.n_rows))
    return _Survey([raw.n_rows], summary, columns)


def _code(
    partition: tuple[Any, Any, Any],
    plans: list[ColumnPlan],
    parsed: list[int],
    summary: WeightSummary,
    keep_numbers: bool,
) -> Block:
    raw, weights = _read(partition)
    for j in set(parsed) & set(raw.labels):
        parse_text(raw, j)
    codes = {j: plans[j].code(column) for j, column in enumerate(raw.columns())}
    block = assemble(stack_codes(codes), raw, summary.applied_to(weights), ONE_THREAD)
    block.numbers = raw.shifted_numbers() if keep_numbers else []
    return block


def _code_counts(block: Block, sizes: Array) -> Array:
    weights = block.weights if block.weights.size else None
    return np.concatenate(
        [np.bincount(block.column(j), weights, size) for j, size in enumerate(sizes)]
    )


def _settle_text(columns: list[ColumnSurvey], per_weight: float, reading: Reading) -> list[int]:
    """Warn of columns with too many levels, and return those that hold numbers as text."""
    causes, parsed = {}, []
    for j, column in enumerate(columns):
        levels, weights = list(column.levels), np.fromiter(column.levels.values(), float)
        counts, numbers, cause = weights * per_weight, False, None
        if j == len(reading.names):
            parsable = column.is_text and not column.forgotten
            numbers = parsable and text.is_quantity(levels, counts, reading.target_type)
        elif not column.forgotten:
            parsable = column.is_text and not reading.is_declared(j)
            numbers, cause = text.judge(levels, counts, parsable)
        elif column.forgotten > column.levels.total():
            cause = text.cause_of_rarity(column.examples)
        if cause:
            causes[j] = cause
        if numbers:
            columns[j] = ColumnSurvey.of(np.array([*map(text.parse_number, levels)]), weights)
            columns[j].n_missing = column.n_missing + int(np.ceil(columns[j].missing * per_weight))
            columns[j].missing += column.missing
            parsed.append(j)
    text.warn_of_text(causes, reading.names)
    return parsed


def load_partitions(
    X: Any, y: Any, sample_weight: Any, reading: Reading, threads: Threads
) -> DaskTable:
    parts = _delayed(X)
    others = _alongside(y, "y", parts, X), _alongside(sample_weight, "sample_weight", parts, X)
    partitions = [dask.delayed(three) for three in zip(parts, *others, strict=True)]
    survey = Job(_survey, reading.categorical_mask([], False)).sum(partitions)
    n_rows, summary, columns = sum(survey.sizes), survey.weights, survey.columns
    if sample_weight is not None:
        check_some_weight(n_rows)
    check_not_empty((n_rows, len(reading.names)))

    per_weight = 1.0 if summary.whole else n_rows / summary.total
    parsed = _settle_text(columns, per_weight, reading)
    target, (values, weights) = columns[-1], columns[-1].distinct()
    labelled = bool(target.levels or target.forgotten)
    classes = reading.target_is_categorical(labelled, values, weights * per_weight)
    check_target(
        target.n_missing, len(target.levels) + len(values) + int(target.forgotten), classes
    )
    mask = reading.categorical_mask(
        [j for j, c in enumerate(columns) if c.levels or c.forgotten], classes
    )
    plans = [
        column.plan(categorical, summary.total * summary.scale)
        for column, categorical in zip(columns, mask, strict=True)
    ]

    filled = [partition for partition, size in zip(partitions, survey.sizes, strict=True) if size]
    blocks = dask.persist(*Job(_code, plans, parsed, summary, reading.gaussian).over(filled))
    sizes, has_gaps, merged = (
        np.array([getattr(p, name) for p in plans]) for name in ("size", "has_gaps", "merged")
    )
    schema = Schema(
        sizes, Job(_code_counts, sizes).sum(blocks).astype(float), ~mask, has_gaps, merged
    )
    reading.settle_types(schema)
    return DaskTable(schema, blocks, n_rows, summary.repeats, threads)
