"""Sums of per-row values by code: the pass over the table that everything else rests on.

`values` is (rows, lanes) with an even number of lanes, and covers the rows from `first` on.
`out` is (groups of all the columns, strata, lanes). Column j's code c belongs to the group
`groups[code_starts[j] + c]`. If `groups` is empty, every code is a group of its own.
"""

import numpy as np

from .compile import Array, Width, add_four, add_two, inlined, kernel

_TILE = 512
_CACHED_VALUES = 1 << 15  # a slab of this many values stays in cache for every column


@inlined
def _add_lanes(out: Array, at: int, values: Array, row: int, lanes: int) -> None:
    for quad in range(lanes >> 2):
        add_four(out, at + 4 * quad, values, row * lanes + 4 * quad)
    if lanes & 2:
        add_two(out, at + lanes - 2, values, row * lanes + lanes - 2)


@inlined
def _add_to_four(
    out: Array, a: int, b: int, c: int, d: int, values: Array, row: int, lanes: int
) -> None:
    lane, start = 0, row * lanes
    while lane + 4 <= lanes:
        add_four(out, a + lane, values, start + lane)
        add_four(out, b + lane, values, start + lane)
        add_four(out, c + lane, values, start + lane)
        add_four(out, d + lane, values, start + lane)
        lane += 4
    if lane < lanes:
        add_two(out, a + lane, values, start + lane)
        add_two(out, b + lane, values, start + lane)
        add_two(out, c + lane, values, start + lane)
        add_two(out, d + lane, values, start + lane)


@kernel
def dense_histogram(
    codes: Array,
    columns: Array,
    groups: Array,
    code_starts: Array,
    strata: Array,
    values: Array,
    first: int,
    out: Array,
    known_lanes: Width,
) -> None:
    """Histograms of the given rows of `codes`, which is (columns, rows)."""
    n_rows, lanes = len(values), len(known_lanes) or values.shape[1]
    slab, size = max(_CACHED_VALUES // lanes, _TILE), np.uint32(out.shape[1] * lanes)
    tile = np.empty((4, _TILE), np.uint32)
    for slab_start in range(0, n_rows, slab):
        for left in range(0, columns.size, 4):
            width = min(4, columns.size - left)
            for low in range(slab_start, min(slab_start + slab, n_rows), _TILE):
                height = min(_TILE, n_rows - low, slab_start + slab - low)
                for j in range(width):
                    column, start = np.uintp(columns[left + j]), np.uint32(code_starts[left + j])
                    top = np.uintp(first + low)
                    if groups.size:
                        for i in range(np.uintp(height)):
                            tile[j, i] = groups[start + codes[column, top + i]]
                    else:
                        for i in range(np.uintp(height)):
                            tile[j, i] = start + codes[column, top + i]
                    for i in range(np.uintp(height)):
                        tile[j, i] = tile[j, i] * size + strata[top + i] * np.uint32(lanes)
                for i in range(height if width == 4 else 0):
                    a, b, c, d = tile[0, i], tile[1, i], tile[2, i], tile[3, i]
                    _add_to_four(out, a, b, c, d, values, low + i, lanes)
                for j in range(width & 3):
                    for i in range(height):
                        _add_lanes(out, tile[j, i], values, low + i, lanes)


@kernel
def sparse_histogram(
    starts: Array,
    rows: Array,
    codes: Array,
    zero_codes: Array,
    columns: Array,
    groups: Array,
    code_starts: Array,
    strata: Array,
    values: Array,
    first: int,
    totals: Array,
    out: Array,
    known_lanes: Width,
) -> None:
    """Histograms of compressed columns. The unstored rows get what is left of `totals`."""
    n_rows, lanes = len(values), len(known_lanes) or values.shape[1]
    stored, flat = np.empty(totals.size), out.reshape(-1)
    for j in range(columns.size):
        column, start = columns[j], code_starts[j]
        for cell in range(stored.size):
            stored[cell] = 0.0
        for at in range(np.uintp(starts[column]), np.uintp(starts[column + 1])):
            i = rows[at] - first
            if 0 <= i < n_rows:
                group = groups[np.uintp(start + codes[at])] if groups.size else start + codes[at]
                shift = strata[np.uintp(first + i)] * lanes
                _add_lanes(out, group * stored.size + shift, values, i, lanes)
                _add_lanes(stored, shift, values, i, lanes)
        zero = groups[start + zero_codes[column]] if groups.size else start + zero_codes[column]
        for cell in range(stored.size):
            flat[np.uintp(zero * stored.size + cell)] += totals[cell] - stored[cell]


@kernel
def cell_sums(
    cells: Array,
    slots: Array,
    starts: Array,
    values: Array,
    first: int,
    out: Array,
    known_lanes: Width,
) -> None:
    """Add `values` into `out[starts[t] + cell]`, for the cells in `cells[slots[t]]`."""
    n_rows, lanes = len(values), len(known_lanes) or values.shape[1]
    for t in range(0, slots.size - 3, 4):
        a, b = cells[slots[t], first:], cells[slots[t + 1], first:]
        c, d = cells[slots[t + 2], first:], cells[slots[t + 3], first:]
        to_a, to_b, to_c, to_d = starts[t], starts[t + 1], starts[t + 2], starts[t + 3]
        for i in range(n_rows):
            at_a, at_b = (to_a + a[i]) * lanes, (to_b + b[i]) * lanes
            at_c, at_d = (to_c + c[i]) * lanes, (to_d + d[i]) * lanes
            _add_to_four(out, at_a, at_b, at_c, at_d, values, i, lanes)
    for t in range(slots.size & ~3, slots.size):
        a, to_a = cells[slots[t], first:], starts[t]
        for i in range(n_rows):
            _add_lanes(out, (to_a + a[i]) * lanes, values, i, lanes)


@kernel
def lay_out_groups(own: Array, own_starts: Array, code_starts: Array, group_starts: Array) -> Array:
    """`groups` for some columns, from the groups that each numbers from 0 in `own`."""
    groups = np.empty(code_starts[-1], np.uint32)
    for j in range(own_starts.size):
        for code in range(np.uintp(code_starts[j + 1] - code_starts[j])):
            groups[np.uintp(code_starts[j]) + code] = (
                group_starts[j] + own[np.uintp(own_starts[j]) + code]
            )
    return groups


@kernel
def add_lookup(codes: Array, lookup: Array, out: Array) -> None:
    """out += lookup[codes]."""
    for i in range(codes.size):
        out[i] += lookup[codes[i]]


@kernel
def code_ranges(codes: Array, others: Array, most: int, low: Array, high: Array) -> None:
    """For each code, the least and greatest of `others`. Stops if spans total over `most`."""
    total = 0
    for i in range(codes.size):
        code, other = codes[i], others[i]
        if not low[code] <= other <= high[code]:
            total -= max(high[code] - low[code], 0)
            low[code], high[code] = min(low[code], other), max(high[code], other)
            total += high[code] - low[code]
            if total > most:
                return


@kernel
def add_product(into: Array, out_of: Array, factors: Array, values: Array, out: Array) -> None:
    """out += M @ values, where M[into[i], out_of[i]] = factors[i]."""
    source, target, width = values.reshape(-1), out.reshape(-1), np.uintp(out.shape[1])
    for i in range(factors.size):
        to, of, factor = np.uintp(into[i]) * width, np.uintp(out_of[i]) * width, factors[i]
        for k in range(width):
            target[to + k] += factor * source[of + k]
