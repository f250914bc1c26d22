"""Sums of per-row values by code: the pass over the table that everything else rests on.

`values` is (rows, lanes) with an even number of lanes, and covers the rows from `first` on.
`out` is (groups of all the columns, strata, lanes). Column j's code c belongs to the group
`out_starts[j] + groups[group_starts[j] + c]`.
"""

import numpy as np

from .compile import Array, add_four, add_two, kernel

_CACHED_VALUES = 1 << 15  # a slab of this many values stays in cache for every column


@kernel
def _add_lanes(out: Array, cell: int, values: Array, row: int) -> None:
    lanes = values.shape[1]
    at, start = cell * lanes, row * lanes
    for quad in range(lanes >> 2):
        add_four(out, at + 4 * quad, values, start + 4 * quad)
    if lanes & 2:
        add_two(out, at + lanes - 2, values, start + lanes - 2)


@kernel
def dense_histogram(
    codes: Array,
    columns: Array,
    groups: Array,
    group_starts: Array,
    out_starts: Array,
    strata: Array,
    values: Array,
    first: int,
    out: Array,
) -> None:
    """Histograms of the given rows of `codes`, which is (columns, rows)."""
    n_rows, lanes = values.shape
    width = out.shape[1]
    slab = max(_CACHED_VALUES // lanes, 1024)
    for low in range(0, n_rows, slab):
        high = min(low + slab, n_rows)
        stratum, part = strata[first + low : first + high], values[low:high]
        j = 0
        # Two columns at a time, so that a run of equal codes does not stall the additions.
        while lanes == 2 and j + 1 < columns.size:
            a, b = codes[columns[j], first + low :], codes[columns[j + 1], first + low :]
            group_a, group_b = groups[group_starts[j] :], groups[group_starts[j + 1] :]
            out_a, out_b = out[out_starts[j] :], out[out_starts[j + 1] :]
            for i in range(high - low):
                add_two(out_a, 2 * (group_a[a[i]] * width + stratum[i]), part, 2 * i)
                add_two(out_b, 2 * (group_b[b[i]] * width + stratum[i]), part, 2 * i)
            j += 2
        for rest in range(j, columns.size):
            a, group_a = codes[columns[rest], first + low :], groups[group_starts[rest] :]
            for i in range(high - low):
                _add_lanes(out, (out_starts[rest] + group_a[a[i]]) * width + stratum[i], part, i)


@kernel
def sparse_histogram(
    starts: Array,
    rows: Array,
    codes: Array,
    zero_codes: Array,
    columns: Array,
    groups: Array,
    group_starts: Array,
    out_starts: Array,
    strata: Array,
    values: Array,
    first: int,
    totals: Array,
    out: Array,
) -> None:
    """Histograms of compressed columns. The unstored rows get what is left of `totals`."""
    n_rows, lanes = values.shape
    width = out.shape[1]
    negated = np.empty((1, lanes))
    for j in range(columns.size):
        column, group = columns[j], groups[group_starts[j] :]
        zero = (out_starts[j] + group[zero_codes[column]]) * width
        for s in range(width):
            _add_lanes(out, zero + s, totals, s)
        for at in range(starts[column], starts[column + 1]):
            i = rows[at] - first
            if 0 <= i < n_rows:
                stratum = strata[first + i]
                _add_lanes(out, (out_starts[j] + group[codes[at]]) * width + stratum, values, i)
                for lane in range(lanes):
                    negated[0, lane] = -values[i, lane]
                _add_lanes(out, zero + stratum, negated, np.intp(0))


@kernel
def cell_sums(
    cells: Array, slots: Array, starts: Array, values: Array, first: int, out: Array
) -> None:
    """Add `values` into `out[starts[t] + cell]`, for the cells in each row `slots[t]` of `cells`."""
    n_rows, lanes = values.shape
    for t in range(slots.size):
        cell, start = cells[slots[t], first:], starts[t]
        if lanes == 2:
            for i in range(n_rows):
                add_two(out, 2 * (start + cell[i]), values, 2 * i)
        else:
            for i in range(n_rows):
                _add_lanes(out, start + cell[i], values, i)


@kernel
def add_lookup(codes: Array, lookup: Array, out: Array) -> None:
    """out += lookup[codes]."""
    for i in range(codes.size):
        out[i] += lookup[codes[i]]


@kernel
def code_ranges(codes: Array, others: Array, widest: int, low: Array, high: Array) -> None:
    """For each code, the least and greatest of `others`. Gives up once a range passes `widest`."""
    for i in range(codes.size):
        code = codes[i]
        low[code], high[code] = min(low[code], others[i]), max(high[code], others[i])
        if high[code] - low[code] > widest:
            return


@kernel
def add_product(into: Array, out_of: Array, factors: Array, values: Array, out: Array) -> None:
    """out += M @ values, where M[into[i], out_of[i]] = factors[i]."""
    for i in range(factors.size):
        for k in range(out.shape[1]):
            out[into[i], k] += factors[i] * values[out_of[i], k]
