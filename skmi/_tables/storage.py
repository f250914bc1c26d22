"""Dense and sparse columns of one-byte codes, behind the same operations."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from .._kernels import histogram
from .._kernels.compile import Array
from .._kernels.vectors import LANES, aligned_empty
from .._settings import WIDTH


def starts_of(sizes: Array | list[int]) -> Array:
    """Where each of consecutive pieces starts, then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=starts[1:])
    return starts


def _count_table(columns: Array, shape: tuple[int, int], weights: Array | None) -> Array:
    return np.zeros((len(columns), *shape), np.int32 if weights is None else np.float64)


def _lane_table(n_columns: int) -> Array:
    out = aligned_empty(n_columns, WIDTH, LANES)
    out.fill(0)
    return out


@dataclass
class DenseCodes:
    codes: Array  # (columns, rows)

    def column(self, j: int) -> Array:
        return self.codes[j]

    def count(
        self, columns: Array, keys: Array, shape: tuple[int, int], weights: Array | None
    ) -> Array:
        """The weight of each (key, code), for `shape` keys and codes. `keys` is int32."""
        out = _count_table(columns, shape, weights)
        histogram.count_dense(self.codes, columns, keys, weights, out)
        return out

    def sum_lanes(self, columns: slice, values: Array, totals: Array) -> Array:
        """(columns, codes, LANES): the sums of `values`, whose sums over all rows are `totals`."""
        out = _lane_table(columns.stop - columns.start)
        histogram.lanes_dense(self.codes[columns], values, out)
        return out

    def window(self, columns: Array, rows: slice | Array) -> tuple[Array, Array, int]:
        """A dense array that holds these codes, the columns' places in it, and the first row's."""
        if isinstance(rows, slice):
            return self.codes, columns, rows.start
        distinct, places = np.unique(columns, return_inverse=True)
        return self.sample(distinct, rows).codes, places, 0

    def sample(self, columns: Array, rows: Array) -> "DenseCodes":
        if 8 * len(rows) > self.codes.shape[1]:
            own = DenseCodes(self.codes[columns])
            return own if len(rows) == self.codes.shape[1] else own.take_rows(rows)
        out = np.empty((len(columns), len(rows)), np.uint8)
        for into, j in zip(out, columns.tolist(), strict=True):
            self.codes[j].take(rows, out=into, mode="clip")
        return DenseCodes(out)

    def entries(self, columns: Array, wanted: Array) -> tuple[Array, Array, Array, Array | None]:
        """In the `wanted` rows: the entries per column, their rows and their codes. Then each
        column's code where it has no entry."""
        rows = np.flatnonzero(wanted)
        codes = self.codes[columns].take(rows, axis=1).ravel()
        return np.full(len(columns), len(rows)), np.tile(rows, len(columns)), codes, None

    def take_rows(self, rows: Array) -> "DenseCodes":
        return DenseCodes(self.codes.take(rows, axis=1))

    def recoded(self, lookups: Array) -> "DenseCodes":
        out = np.empty_like(self.codes)
        histogram.recode(
            self.codes.ravel(), np.arange(len(out) + 1) * out.shape[1], lookups, out.ravel()
        )
        return DenseCodes(out)


@dataclass
class SparseCodes:
    """Column j has `codes[starts[j]:starts[j + 1]]` in the matching `rows`, else `fills[j]`."""

    n_rows: int
    starts: Array
    rows: Array
    codes: Array
    fills: Array

    @staticmethod
    def of(matrix: scipy.sparse.csc_array, fills: Array) -> "SparseCodes":
        matrix.sort_indices()
        starts = matrix.indptr.astype(np.intp)
        rows = matrix.indices.astype(np.int32, copy=False)
        return SparseCodes(matrix.shape[0], starts, rows, matrix.data, fills)

    def _matrix(self) -> scipy.sparse.csc_array:
        starts = self.starts.astype(np.int32 if self.codes.size < 2**31 else np.intp)
        return scipy.sparse.csc_array(
            (self.codes, self.rows, starts), (self.n_rows, len(self.fills))
        )

    def column(self, j: int) -> Array:
        return self.window(np.array([j]), slice(0, self.n_rows))[0][0]

    def count(
        self, columns: Array, keys: Array, shape: tuple[int, int], weights: Array | None
    ) -> Array:
        out = _count_table(columns, shape, weights)
        totals = np.bincount(keys, weights, shape[0]).astype(out.dtype)
        stored = self.starts, self.rows, self.codes, self.fills
        histogram.count_stored(*stored, columns, keys, weights, totals, out)
        return out

    def sum_lanes(self, columns: slice, values: Array, totals: Array) -> Array:
        out = _lane_table(columns.stop - columns.start)
        stored = self.starts[columns.start :], self.rows, self.codes, self.fills[columns]
        histogram.lanes_stored(*stored, values, totals, out)
        return out

    def window(self, columns: Array, rows: slice | Array) -> tuple[Array, Array, int]:
        distinct, places = np.unique(columns, return_inverse=True)
        if not isinstance(rows, slice):
            return self.sample(distinct, rows).window(places, slice(0, len(rows)))
        out = np.empty((len(distinct), rows.stop - rows.start), np.uint8)
        stored = self.starts, self.rows, self.codes, self.fills
        histogram.expand_stored(*stored, distinct, rows.start, out)
        return out, places, 0

    def entries(self, columns: Array, wanted: Array) -> tuple[Array, Array, Array, Array | None]:
        own = self.take_columns(columns)
        kept = wanted[own.rows]
        return np.diff(starts_of(kept)[own.starts]), own.rows[kept], own.codes[kept], own.fills

    def take_rows(self, rows: Array) -> "SparseCodes":
        return SparseCodes.of(self._matrix()[rows], self.fills)

    def sample(self, columns: Array, rows: Array) -> "SparseCodes":
        return self.take_columns(columns).take_rows(rows)

    def take_columns(self, columns: Array) -> "SparseCodes":
        return SparseCodes.of(self._matrix()[:, columns], self.fills[columns])

    def recoded(self, lookups: Array) -> "SparseCodes":
        codes = np.empty_like(self.codes)
        fills = lookups[np.arange(len(lookups)), self.fills]
        histogram.recode(self.codes, self.starts, lookups, codes)
        return SparseCodes(self.n_rows, self.starts, self.rows, codes, fills)


Codes = DenseCodes | SparseCodes
