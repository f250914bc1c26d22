"""Sums by code: the passes over the table that everything else rests on.

Dense `codes` are (columns, rows). Compressed column j has `codes[starts[j]:starts[j + 1]]` in the
matching `rows`, and `fills[j]` in all the others. Each kernel adds to `out`.
"""

import numpy as np

from .compile import Array, kernel
from .vectors import LANES, add_lanes

_SLAB = 4096  # rows whose lanes stay in cache while every column reads them
_ABREAST = 16  # columns summed in turn, so that a sum is stored before it is needed again


@kernel
def count_dense(
    codes: Array, columns: Array, keys: Array, weights: Array | None, out: Array
) -> None:
    """`out` is (columns, keys, codes). Four columns at a time hide the latency of each sum."""
    width, flat = np.uintp(out.shape[2]), out.reshape(len(out), -1)
    for j in range(0, columns.size - 3, 4):
        a, b = codes[columns[j]], codes[columns[j + 1]]
        c, d = codes[columns[j + 2]], codes[columns[j + 3]]
        to_a, to_b, to_c, to_d = flat[j], flat[j + 1], flat[j + 2], flat[j + 3]
        for i in range(keys.size):
            at, weight = np.uintp(keys[i]) * width, 1 if weights is None else weights[i]
            to_a[at + a[i]] += weight
            to_b[at + b[i]] += weight
            to_c[at + c[i]] += weight
            to_d[at + d[i]] += weight
    for j in range(columns.size & ~3, columns.size):
        a, to_a = codes[columns[j]], flat[j]
        for i in range(keys.size):
            to_a[np.uintp(keys[i]) * width + a[i]] += 1 if weights is None else weights[i]


@kernel
def count_stored(
    starts: Array,
    rows: Array,
    codes: Array,
    fills: Array,
    columns: Array,
    keys: Array,
    weights: Array | None,
    totals: Array,
    out: Array,
) -> None:
    """The same for compressed columns. `totals` holds the weight of each key."""
    for j in range(columns.size):
        column, fill = columns[j], fills[columns[j]]
        for at in range(starts[column], starts[column + 1]):
            i = np.uintp(rows[at])
            out[j, np.uintp(keys[i]), codes[at]] += 1 if weights is None else weights[i]
        for key in range(totals.size):
            left = totals[key]
            for code in range(out.shape[2]):
                left -= out[j, key, code]
            if abs(left) > 1e-10 * abs(totals[key]):  # less is rounding, in a cell with no rows
                out[j, key, fill] += left


@kernel
def lanes_dense(codes: Array, values: Array, out: Array) -> None:
    """`values` is (rows, LANES), and `out` is (columns, codes, LANES)."""
    size, n_rows = out.shape[1] * LANES, len(values)
    for top in range(0, n_rows, _SLAB):
        for left in range(0, len(codes), _ABREAST):
            right = min(left + _ABREAST, len(codes))
            for i in range(top, min(top + _SLAB, n_rows)):
                if right - left == _ABREAST:
                    for k in range(_ABREAST):
                        code = codes[np.uintp(left + k), np.uintp(i)]
                        add_lanes(out, (left + k) * size + code * LANES, values, i * LANES, 1.0)
                else:
                    for j in range(left, right):
                        code = codes[np.uintp(j), np.uintp(i)]
                        add_lanes(out, j * size + code * LANES, values, i * LANES, 1.0)


@kernel
def lanes_stored(
    starts: Array, rows: Array, codes: Array, fills: Array, values: Array, totals: Array, out: Array
) -> None:
    """The same for compressed columns. `totals` holds the sum of each lane."""
    width = out.shape[1]
    for j in range(fills.size):
        for at in range(starts[j], starts[j + 1]):
            add_lanes(out, (j * width + codes[at]) * LANES, values, rows[at] * LANES, 1.0)
        for lane in range(LANES):
            left = totals[lane]
            for code in range(width):
                left -= out[j, code, lane]
            out[j, fills[j], lane] += left


@kernel
def expand_stored(
    starts: Array, rows: Array, codes: Array, fills: Array, columns: Array, low: int, out: Array
) -> None:
    """Write compressed columns in full, from the row `low` on, to `out`: (columns, rows)."""
    for j in range(columns.size):
        at, stop = starts[columns[j]], starts[columns[j] + 1]
        at += np.searchsorted(rows[at:stop], low)
        for i in range(out.shape[1]):
            out[j, i] = fills[columns[j]]
        while at < stop and rows[at] - low < out.shape[1]:
            out[j, rows[at] - low] = codes[at]
            at += 1


@kernel
def sum_by_level(values: Array, levels: Array, out: Array) -> None:
    """out[f, levels[i]] += values[f, i]. Four rows at a time hide the latency of each sum."""
    for f in range(0, len(values) - 3, 4):
        a, b, c, d = values[f], values[f + 1], values[f + 2], values[f + 3]
        to_a, to_b, to_c, to_d = out[f], out[f + 1], out[f + 2], out[f + 3]
        for i in range(levels.size):
            at = np.uintp(levels[i])
            to_a[at] += a[i]
            to_b[at] += b[i]
            to_c[at] += c[i]
            to_d[at] += d[i]
    for f in range(len(values) & ~3, len(values)):
        a, to_a = values[f], out[f]
        for i in range(levels.size):
            to_a[np.uintp(levels[i])] += a[i]


@kernel
def count_labels(codes: Array, weights: Array | None, out: Array) -> None:
    """out[codes[i]] += weights[i], where -1 is the last. numpy would first widen the codes."""
    for i in range(codes.size):
        out[codes[i]] += 1 if weights is None else weights[i]


@kernel
def relabel(codes: Array, lookup: Array, out: Array) -> None:
    """out[i] = lookup[codes[i]], likewise."""
    for i in range(codes.size):
        out[i] = lookup[codes[i]]


@kernel
def recode(codes: Array, starts: Array, lookups: Array, out: Array) -> None:
    """Write `lookups[j]` at each of `codes[starts[j]:starts[j + 1]]`."""
    for j in range(len(lookups)):
        lookup = lookups[j]
        for at in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
            out[at] = lookup[codes[at]]


@kernel
def number_hashes(hashes: Array, slots: Array, codes: Array, firsts: Array) -> int:
    """Number the distinct hashes as they appear, and note each one's first row.

    `slots` starts as -1, and is a power of two long. Returns -1 once `firsts` is full.
    """
    size, mask = 0, np.uint64(slots.size - 1)
    for i in range(hashes.size):
        at = hashes[i] & mask
        while slots[at] >= 0 and hashes[firsts[slots[at]]] != hashes[i]:
            at = (at + np.uint64(1)) & mask
        if slots[at] < 0:
            if size == firsts.size:
                return -1
            slots[at], firsts[size] = size, i
            size += 1
        codes[i] = slots[at]
    return size
