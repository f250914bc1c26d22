"""Dense and sparse columns of codes, behind the same three operations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.compile import Array, width_of
from .._kernels.histogram import cell_sums, dense_histogram, sparse_histogram


def ragged_range(starts: Array, sizes: Array) -> Array:
    """The concatenation of range(start, start + size)."""
    ends = np.cumsum(sizes)
    return np.arange(ends[-1] if ends.size else 0) + np.repeat(starts - ends + sizes, sizes)


def starts_of(sizes: Any) -> Array:
    """Where each of consecutive pieces starts, then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=starts[1:])
    return starts


@dataclass
class DenseCodes:
    codes: Array  # (columns, rows); uint8, or uint32 for many levels

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def n_stored(self) -> int:
        return self.codes.size

    def column(self, j: int) -> Array:
        return self.codes[j]

    def histogram(self, columns: Array, *layout: Any, out: Array) -> None:
        dense_histogram(self.codes, columns, *layout, out, width_of(out))

    def entries(self, columns: Array, wanted: Array) -> tuple[Array, Array, Array, Array | None]:
        """In the `wanted` rows: the entries per column, their rows and their codes. Then each
        column's code where it has no entry."""
        rows = np.flatnonzero(wanted)
        codes = self.codes[columns].take(rows, axis=1).ravel()
        return np.full(len(columns), len(rows)), np.tile(rows, len(columns)), codes, None


@dataclass
class SparseCodes:
    n_rows: int
    starts: Array
    rows: Array
    codes: Array
    zero_codes: Array

    def __len__(self) -> int:
        return len(self.zero_codes)

    @property
    def n_stored(self) -> int:
        return self.codes.size

    def column(self, j: int) -> Array:
        stored = slice(self.starts[j], self.starts[j + 1])
        codes = np.full(self.n_rows, self.zero_codes[j])
        codes[self.rows[stored]] = self.codes[stored]
        return codes

    def histogram(self, columns: Array, *layout: Any, out: Array) -> None:
        *_, strata, values, first = layout
        totals, zero = np.zeros(out.shape[1:]), np.zeros(1, np.intp)
        cell_sums(strata[None], zero, zero, values, first, totals, width_of(out))
        stored = self.starts, self.rows, self.codes, self.zero_codes
        sparse_histogram(*stored, columns, *layout, totals.ravel(), out, width_of(out))

    def entries(self, columns: Array, wanted: Array) -> tuple[Array, Array, Array, Array | None]:
        sizes = self.starts[columns + 1] - self.starts[columns]
        stored = ragged_range(self.starts[columns], sizes)
        kept = wanted[self.rows[stored]]
        sizes, stored = np.diff(starts_of(kept)[starts_of(sizes)]), stored[kept]
        return sizes, self.rows[stored], self.codes[stored], self.zero_codes[columns]


Codes = DenseCodes | SparseCodes
