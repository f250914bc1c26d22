"""Code a table that is in memory."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._kernels.binning import EDGE_SLOTS, MAX_BINS, bin_dense, bin_sparse, rank_cuts
from .._kernels.compile import Array
from .raw import Labels, RawTable, as_labels
from .schema import Schema
from .storage import Codes, DenseCodes, SparseCodes, ragged_range, starts_of
from .table import Block, batches
from .threads import Threads

_CUTS = rank_cuts(MAX_BINS)
_EXACT_INTEGERS = 2**53


@dataclass
class Coded:
    """What coding found out about some columns."""

    sizes: Array
    counts: Array
    has_gaps: Array
    merged: Array

    @staticmethod
    def from_bins(counts: Array, n_bins: Array, merged: Array) -> "Coded":
        has_gaps = counts[np.arange(len(counts)), n_bins] > 0
        sizes = n_bins + has_gaps
        return Coded(sizes, counts[np.arange(EDGE_SLOTS) < sizes[:, None]], has_gaps, merged)

    @staticmethod
    def joined(pieces: list["Coded"]) -> "Coded":
        return Coded(*map(np.concatenate, zip(*(vars(p).values() for p in pieces), strict=True)))


def code_table(
    raw: RawTable, categorical: Array, weights: Array, threads: Threads
) -> tuple[Schema, Block]:
    """Code every column. Number columns marked `categorical` keep all their values apart."""
    dense = [piece for piece in raw.numbers if isinstance(piece[1], np.ndarray)]
    sparse = [piece for piece in raw.numbers if not isinstance(piece[1], np.ndarray)]
    coded = [_code_sparse(at, m, raw.fills.get(at[0], 0.0), weights, threads) for at, m in sparse]
    if dense:
        coded.append(_code_dense(dense, weights, threads))
    labels = dict(raw.labels)
    for positions, _, found in coded:
        for j in positions[found.merged & categorical[positions]]:
            labels[j] = as_labels(raw.column(j))
    coded += _code_labels(labels, weights, threads)

    positions = np.concatenate([piece[0] for piece in coded])
    found = Coded.joined([piece[2] for piece in coded])
    source = np.zeros(raw.n_columns, np.intp)
    np.maximum.at(source, positions, np.arange(len(positions)))  # a later coding wins
    sizes = found.sizes[source]
    counts = found.counts[ragged_range(starts_of(found.sizes)[source], sizes)]
    schema = Schema(sizes, counts, ~categorical, found.has_gaps[source], found.merged[source])
    return schema, assemble([piece[:2] for piece in coded], raw, weights, threads)


def assemble(
    parts: list[tuple[Array, Codes]], raw: RawTable, weights: Array, threads: Threads
) -> Block:
    part_of, index_in_part = np.zeros((2, raw.n_columns), np.intp)
    for i, (positions, _) in enumerate(parts):
        part_of[positions], index_in_part[positions] = i, np.arange(len(positions))
    return Block(raw.n_rows, [part for _, part in parts], part_of, index_in_part, weights, threads)


def _keeps_order(values: Array) -> Array:
    """Whole numbers that floats would merge become their ranks, which is all that binning needs."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8 or not values.size:
        return values
    if max(int(values.max()), -int(values.min())) <= _EXACT_INTEGERS:
        return values
    levels, ranks = np.unique(values, return_inverse=True)
    return ranks - np.searchsorted(levels, 0) + ((values > 0) & (0 not in levels))


def _columns_as_rows(values: Array) -> Array:
    out = np.empty(values.shape[::-1], np.int64 if values.dtype == np.int64 else np.float64)
    values = _keeps_order(values) if values.dtype == np.uint64 else values
    step = len(values) if values.strides[0] <= values.strides[1] else 1024  # tiles that stay cached
    for low in range(0, len(values), step):
        out[:, low : low + step] = values[low : low + step].T
    return _keeps_order(out).astype(np.float64, copy=False)


def _code_dense(
    pieces: list[tuple[Array, Array]], weights: Array, threads: Threads
) -> tuple[Array, Codes, Coded]:
    positions = np.concatenate([piece[0] for piece in pieces])
    n_rows = len(pieces[0][1])
    codes = np.empty((len(positions), n_rows), np.uint8)
    width = min(512, max(2**17 // n_rows, min(8, 2**21 // n_rows), 1))
    tasks = [
        (values[:, low : low + width], codes[start + low : start + low + width])
        for (_, values), start in zip(pieces, starts_of([len(p) for p, _ in pieces]), strict=False)
        for low in range(0, values.shape[1], width)
    ]

    def code(task: tuple[Array, Array]) -> Coded:
        values = _columns_as_rows(task[0])
        if weights.size:
            order = np.argsort(values)
            ordered, running = np.take_along_axis(values, order, 1), weights[order].cumsum(axis=1)
        else:
            ordered, running = np.sort(values), np.empty((len(values), 0))
        counts = np.empty((len(values), EDGE_SLOTS))
        return Coded.from_bins(counts, *bin_dense(values, ordered, running, _CUTS, task[1], counts))

    return positions, DenseCodes(codes), Coded.joined(threads.map(code, tasks, 10 * codes.size))


def _code_sparse(
    positions: Array, matrix: Any, fill: float, weights: Array, threads: Threads
) -> tuple[Array, Codes, Coded]:
    n_rows, n_columns = matrix.shape
    all_starts = matrix.indptr.astype(np.intp)
    codes, zero_codes = np.empty(matrix.nnz, np.uint8), np.empty(n_columns, np.uint8)
    total = float(weights.sum() if weights.size else n_rows)

    def code(columns: Array) -> Coded:
        starts = all_starts[columns[0] : columns[-1] + 2]
        stored, starts = slice(starts[0], starts[-1]), starts - starts[0]
        values = _keeps_order(matrix.data[stored]).astype(np.float64)
        if weights.size:
            order = np.lexsort((values, np.repeat(columns, np.diff(starts))))
            ordered, sorted_weights = values[order], weights[matrix.indices[stored][order]]
        else:
            ordered, sorted_weights = values.copy(), weights
            for start, stop in pairwise(starts.tolist()):
                ordered[start:stop].sort()
        counts = np.empty((len(columns), EDGE_SLOTS))
        outputs = codes[stored], counts, zero_codes[columns[0] :]
        found = bin_sparse(values, ordered, sorted_weights, starts, fill, total, _CUTS, *outputs)
        return Coded.from_bins(counts, *found)

    tasks = batches(np.arange(n_columns), np.diff(all_starts) + EDGE_SLOTS, 2**20)
    found = Coded.joined(threads.map(code, tasks))
    return positions, SparseCodes(n_rows, all_starts, matrix.indices, codes, zero_codes), found


def _code_labels(
    labels: dict[int, Labels], weights: Array, threads: Threads
) -> list[tuple[Array, Codes, Coded]]:
    def code(column: Labels) -> tuple[Array, Coded]:
        counts = column.counts(weights).astype(float)
        occurs = counts > 0
        size = occurs.sum(keepdims=True)
        renumber = (np.cumsum(occurs) - 1).astype(code_type(size[0]))
        return renumber[column.codes], Coded(size, counts[occurs], occurs[-1:], np.zeros(1, bool))

    work = 10 * sum(len(column.codes) for column in labels.values())
    coded = dict(zip(labels, threads.map(code, list(labels.values()), work), strict=True))
    parts = stack_codes({j: codes for j, (codes, _) in coded.items()})
    return [(at, part, Coded.joined([coded[j][1] for j in at])) for at, part in parts]


def code_type(n_codes: int) -> type:
    return np.uint8 if n_codes <= 256 else np.uint32


def stack_codes(columns: dict[int, Array]) -> list[tuple[Array, Codes]]:
    """One dense storage for each width of code."""
    by_type: dict[Any, list[int]] = {}
    for j, codes in columns.items():
        by_type.setdefault(codes.dtype, []).append(j)
    return [
        (np.array(at), DenseCodes(np.stack([columns[j] for j in at]))) for at in by_type.values()
    ]
