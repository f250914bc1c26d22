"""Bins of rank for number columns, dense or sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._input.raw import RawTable
from .._kernels import binning
from .._kernels.compile import Array
from .._kernels.vectors import BISECTED, SIDE, aligned_empty
from .._tables.storage import starts_of
from .._tables.threads import Threads, slices

_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True)
class Edges:
    """Per column. A value's code is the number of edges below it, and a gap's is `n_bins`."""

    n_bins: int
    edges: Array  # padded with infinity
    sizes: Array
    n_values: Array  # distinct ones, in the sample
    whole: Array

    def take(self, mask: Array) -> "Edges":
        n_bins, *arrays = vars(self).values()
        return self if mask.all() else Edges(n_bins, *(array[mask] for array in arrays))


def _sorted_dense(values: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    columns = np.array(values.T, float, order="C")
    starts = np.arange(values.shape[1] + 1)
    own = _NO_WEIGHTS if weights is None else weights[np.argsort(columns)].ravel()
    columns.sort()
    return columns.ravel(), own, starts * len(values)


def _sorted_sparse(matrix: Any, fill: float, weights: Array | None) -> tuple[Array, Array, Array]:
    """What is not stored stands as one more value of each column."""
    weights = np.ones(matrix.shape[0]) if weights is None else weights
    n_rows, n_columns = matrix.shape
    sizes, stored = np.diff(matrix.indptr), weights[matrix.indices]
    owners = np.arange(n_columns).repeat(sizes)
    unfilled = np.flatnonzero(sizes < n_rows)
    rest = np.maximum(weights.sum() - np.bincount(owners, stored, n_columns), 0)[unfilled]
    values = np.append(matrix.data.astype(float), np.full(len(unfilled), fill))
    order = np.lexsort((values, np.append(owners, unfilled)))
    return values[order], np.append(stored, rest)[order], starts_of(sizes + (sizes < n_rows))


def find_edges(
    sample: RawTable, weights: Array | None, n_bins: int, is_sample: bool, threads: Threads
) -> Edges:
    edges = np.empty((sample.n_columns, -(-(n_bins - 1) // BISECTED) * BISECTED))
    found = np.zeros((3, sample.n_columns), np.intp)
    weights = None if weights is None else weights / weights.max()

    def cut(task: tuple[Array, Any]) -> None:
        at, values = task
        if isinstance(values, np.ndarray):
            ordered = _sorted_dense(values, weights)
        else:
            ordered = _sorted_sparse(values, sample.fills.get(at[0], 0.0), weights)
        own_edges = np.full((len(at), edges.shape[1]), np.inf)
        own = np.empty((3, len(at)), np.intp)
        binning.find_edges(*ordered, binning.rank_cuts(n_bins), is_sample, own_edges, own)
        edges[at], found[:, at] = own_edges, own

    tasks = [
        (positions[batch], values[:, batch])
        for positions, values in sample.numbers
        for batch in slices(len(positions), max(8, 2**17 * len(positions) // (values.size + 1)))
    ]
    threads.map(cut, tasks, 6 * sum(values.size for _, values in tasks))
    return Edges(n_bins, edges, found[0], found[1], found[2] > 0)


def _flat_memory(values: Array) -> tuple[Array, int, int]:
    """The memory under a matrix, and the steps between its rows and between its columns."""
    size = values.itemsize
    is_plain = values.dtype.isnative and values.dtype.char not in "eg" and values.flags.aligned
    if not is_plain or min(values.strides) < 0 or any(step % size for step in values.strides):
        values, size = np.array(values, float), 8
    row_step, column_step = (step // size for step in values.strides)
    length = (len(values) - 1) * row_step + (values.shape[1] - 1) * column_step + 1
    return as_strided(values, (length,), (size,), writeable=False), row_step, column_step


def bin_dense(
    pieces: list[tuple[Array, Array]], edges: Edges, codes: Array, threads: Threads
) -> None:
    """Write each piece to the rows of `codes` at its positions."""

    def run(task: tuple[Array, tuple[Array, int, int], slice]) -> None:
        positions, memory, rows = task
        tile = aligned_empty(SIDE, 2 * binning.TILE_ROWS).view(float)
        scratch, cuts = (tile, np.empty(tile.shape[1], np.uint8)), (edges.edges, edges.sizes)
        own = rows.start, rows.stop, positions
        binning.bin_dense(*memory, *own, *cuts, edges.n_bins, codes, *scratch)

    tasks = []
    for positions, values in pieces:
        by_row = values.strides[0] > values.strides[1]
        for batch in slices(len(positions), 1024 if by_row else max(1, 2**15 // len(values))):
            memory = _flat_memory(values[:, batch])
            step = 2**20 // len(positions[batch]) // 64 * 64
            tasks += [(positions[batch], memory, rows) for rows in slices(len(values), step + 64)]
    threads.map(run, tasks, sum(values.size for _, values in pieces))


def bin_sparse(positions: Array, matrix: Any, fill: float, edges: Edges) -> tuple[Array, Array]:
    """The codes of the stored values, and each column's code for the rest."""
    cuts = edges.edges[positions], edges.sizes[positions], edges.n_bins
    codes, fills = np.empty(matrix.nnz, np.uint8), np.empty(len(positions), np.uint8)
    stored = matrix.data.astype(float) if matrix.dtype.char in "eg" else matrix.data
    binning.bin_stored(stored, matrix.indptr.astype(np.intp), *cuts, codes)
    binning.bin_stored(np.full(len(fills), fill), np.arange(len(fills) + 1), *cuts, fills)
    return codes, fills
