"""Code number columns as bins of rank."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._kernels.binning import EDGE_SLOTS, bin_limits
from .._kernels.compile import Array
from .._kernels.ranking import COLUMNS_AT_ONCE, bin_columns, map_columns
from .storage import Codes, DenseCodes, SparseCodes, ragged_range, starts_of
from .table import batches
from .threads import Threads


@dataclass
class Coded:
    """What coding found out about some columns."""

    sizes: Array
    counts: Array
    has_gaps: Array
    merged: Array

    @staticmethod
    def joined(pieces: list["Coded"]) -> "Coded":
        return Coded(*map(np.concatenate, zip(*(vars(p).values() for p in pieces), strict=True)))


def _as_words(values: Array) -> Array:
    """64-bit floats or integers in the same order, and with the same zero, as `values`."""
    if values.dtype == np.uint64 and values.max(initial=0) >= 2**63:
        levels, ranks = np.unique(values, return_inverse=True)
        return ranks + (levels[0] > 0)
    return np.asarray(values, np.float64 if values.dtype.kind == "f" else np.int64)


def _bin(
    memory: Array,
    offsets: Array,
    step: int,
    starts: Array,
    centre: float,
    weighting: tuple[Array, Array, Array],
    limits: tuple[Array, int],
    codes: Array,
) -> tuple[Coded, Array]:
    """Write `codes`, and return also the code of each centre. The kernels explain the rest."""
    n_columns, words = len(offsets), memory.view(np.int64)
    words.flags.writeable = False  # as some input is, and numba would compile for each
    plans, cells = np.empty((n_columns, 6)), np.empty(len(codes), np.uint16)
    layout = words, memory.dtype.kind == "f", offsets, step, starts
    map_columns(*layout, centre, plans, cells)
    counts, found = np.empty((n_columns, EDGE_SLOTS)), np.empty((3, n_columns), np.intp)
    bin_columns(
        *layout, plans, cells, *weighting, bool(np.isnan(centre)), *limits, codes, counts, found
    )
    n_bins, merged, centres = found
    has_gaps = counts[np.arange(n_columns), n_bins] > 0
    sizes = n_bins + has_gaps
    counts = counts.take(ragged_range(np.arange(n_columns) * EDGE_SLOTS, sizes))
    return Coded(sizes, counts, has_gaps, merged > 0), centres


def _flat_memory(values: Array) -> tuple[Array, Array, int]:
    """The memory under a matrix, where each column starts in it, and the step between rows."""
    n_rows, n_columns = values.shape
    steps = values.strides[0], values.strides[1] if n_columns > 1 else 8
    if min(steps) != 8 or max(steps) % 8 or not values.flags.aligned:
        values = values.copy()
        steps = 8 * n_columns, 8
    step, offsets = steps[0] // 8, np.arange(n_columns) * (steps[1] // 8)
    return as_strided(values, (offsets[-1] + step * (n_rows - 1) + 1,), (8,)), offsets, step


def code_dense(
    pieces: list[tuple[Array, Array]], weights: Array, threads: Threads
) -> tuple[Array, Codes, Coded]:
    positions = np.concatenate([piece[0] for piece in pieces])
    n_rows = len(pieces[0][1])
    codes = np.empty((len(positions), n_rows), np.uint8)
    limits = bin_limits(weights.sum() if weights.size else n_rows)
    most = min(COLUMNS_AT_ONCE, 2**23 // n_rows + 1, -(-len(positions) // 8))
    width = min(max(2**18 // n_rows, most), 1024)
    tasks = [
        (values[:, low : low + width], start + low)
        for (_, values), start in zip(pieces, starts_of([len(p) for p, _ in pieces]), strict=False)
        for low in range(0, values.shape[1], width)
    ]

    def code(task: tuple[Array, int]) -> Coded:
        values, first = task
        size = values.shape[1]
        layout = *_flat_memory(_as_words(values)), np.arange(size + 1) * n_rows
        weighting = weights, np.zeros(size, np.intp), np.zeros(size)
        return _bin(*layout, np.nan, weighting, limits, codes[first : first + size].reshape(-1))[0]

    return positions, DenseCodes(codes), Coded.joined(threads.map(code, tasks, 3 * codes.size))


def code_sparse(
    positions: Array, matrix: Any, fill: float, weights: Array, threads: Threads
) -> tuple[Array, Codes, Coded]:
    n_rows, n_columns = matrix.shape
    all_starts = matrix.indptr.astype(np.intp)
    codes, zero_codes = np.empty(matrix.nnz, np.uint8), np.empty(n_columns, np.uint8)
    total = float(weights.sum() if weights.size else n_rows)
    limits = bin_limits(total)

    def code(columns: Array) -> Coded:
        starts = all_starts[columns[0] : columns[-1] + 2]
        stored, starts = slice(starts[0], starts[-1]), starts - starts[0]
        own, lengths = weights, np.diff(starts)
        unstored = total - lengths
        if weights.size:
            own = weights[matrix.indices[stored]]
            sums = np.bincount(np.arange(len(columns)).repeat(lengths), own, len(columns))
            unstored = np.maximum(total - sums, 1e-300) * (lengths < n_rows)
        layout = np.ascontiguousarray(_as_words(matrix.data[stored])), starts[:-1], 1, starts
        weighting = own, starts[:-1], unstored
        coded, fill_codes = _bin(*layout, fill, weighting, limits, codes[stored])
        zero_codes[columns] = fill_codes * (lengths < n_rows)  # a full column has no such code
        return coded

    tasks = batches(np.arange(n_columns), np.diff(all_starts) + EDGE_SLOTS, 2**20)
    found = Coded.joined(threads.map(code, tasks))
    return positions, SparseCodes(n_rows, all_starts, matrix.indices, codes, zero_codes), found
