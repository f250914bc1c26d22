"""From numbers to small codes, by exact rank."""

import numpy as np

from .compile import Array, kernel

MAX_BINS = 253  # with a code for missing, this fits a byte
EDGE_SLOTS = 256


def rank_cuts(n_bins: int) -> Array:
    """The shares of rows at which bins end. Tails get narrower bins, as values spread out there."""
    return np.sin(np.pi / 2 * np.arange(1, n_bins) / n_bins) ** 2


@kernel
def _first_above(values: Array, limit: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= limit:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def find_bins(
    values: Array, running: Array, cuts: Array, max_distinct: int, edges: Array, counts: Array
) -> tuple[int, bool]:
    """Bin sorted `values` (NaN last) without splitting equal ones.

    `running` is the cumulative weight, or empty for unit weights. Up to `max_distinct` values
    each get a bin. Writes each bin's largest value and weight, then the weight of the gaps.
    Returns the number of bins, and whether any bin holds several values.
    """
    weighted = running.size > 0
    size = _first_above(values, np.inf, np.intp(0), values.size)
    ends = np.empty(max(max_distinct, cuts.size) + 2, np.intp)
    n_bins = end = np.intp(0)
    while end < size and n_bins < max_distinct:
        end += 1
        if end < size and values[end] == values[end - 1]:
            end = _first_above(values, values[end], end, size)
        ends[n_bins] = end
        n_bins += 1
    merged = end < size
    if merged:
        total = running[size - 1] if weighted else size
        n_bins = previous = np.intp(0)
        for cut in cuts:
            rank = cut * total
            at = _first_above(running, rank, previous, size - 1) if weighted else int(rank)
            low, high = at, at + 1
            if low > 0 and values[low - 1] == values[at]:
                low = _first_above(values, np.nextafter(values[at], -np.inf), previous, at)
                low = low if values[low] == values[at] and values[at] > -np.inf else 0
            if high < size and values[high] == values[at]:
                high = _first_above(values, values[at], high, size)
            below = (running[low - 1] if low else 0.0) if weighted else low
            through = running[high - 1] if weighted else high
            # A run of equal values goes to the side that holds its middle.
            end = high if below + through < 2 * rank else low
            if previous < end < size:
                ends[n_bins] = previous = end
                n_bins += 1
        ends[n_bins] = size
        n_bins += 1
    ends[n_bins] = values.size
    before = 0.0
    for b in range(n_bins + 1):
        through = running[ends[b] - 1] if weighted else ends[b]
        counts[b], before = through - before, through
        edges[b] = values[ends[b] - 1] if b < n_bins else np.inf
    return n_bins, merged


@kernel
def digitize(values: Array, edges: Array, n_bins: int, codes: Array) -> None:
    """Write each value's bin, or `n_bins` for NaN. `edges` has EDGE_SLOTS entries and is padded."""
    for b in range(max(n_bins - 1, 0), EDGE_SLOTS):
        edges[b] = np.inf
    for i in range(values.size):
        value, at = values[i], np.uintp(0)
        for shift in range(7, -1, -1):  # no branches, so that searches overlap in the processor
            step = np.uintp(1 << shift)
            at += step * np.uintp(edges[at + step - np.uintp(1)] < value)
        codes[i] = at if value == value else np.uintp(n_bins)


@kernel
def bin_dense(
    values: Array, ordered: Array, running: Array, cuts: Array, codes: Array, counts: Array
) -> tuple[Array, Array]:
    """Code each row of `values`, given the same rows sorted. Returns bins and merged, per row."""
    n_bins, merged = np.empty(len(values), np.intp), np.empty(len(values), np.bool_)
    edges = np.empty(EDGE_SLOTS)
    for j in range(len(values)):
        n_bins[j], merged[j] = find_bins(
            ordered[j], running[j], cuts, np.intp(MAX_BINS), edges, counts[j]
        )
        digitize(values[j], edges, n_bins[j], codes[j])
    return n_bins, merged


@kernel
def bin_sparse(
    values: Array,
    ordered: Array,
    weights: Array,
    starts: Array,
    fill: float,
    total: float,
    cuts: Array,
    codes: Array,
    counts: Array,
    zero_codes: Array,
) -> tuple[Array, Array]:
    """Like `bin_dense`, for sparse columns with `fill` in the other rows.

    `weights` follows `ordered`, and is empty for unit weights.
    """
    n_columns = starts.size - 1
    n_bins, merged = np.empty(n_columns, np.intp), np.empty(n_columns, np.bool_)
    edges, zero = np.empty(EDGE_SLOTS), np.full(1, fill)
    for j in range(n_columns):
        start, stop = starts[j], starts[j + 1]
        unstored = total
        for i in range(start, stop):
            unstored -= weights[i] if weights.size else 1.0
        pending = unstored > 1e-12 * total
        column, running = np.empty(stop - start + pending), np.empty(stop - start + pending)
        i, through = start, 0.0
        for at in range(column.size):
            if pending and (i == stop or ordered[i] >= fill or ordered[i] != ordered[i]):
                column[at], pending = fill, False
                through += unstored
            else:
                column[at] = ordered[i]
                through += weights[i] if weights.size else 1.0
                i += 1
            running[at] = through
        n_bins[j], merged[j] = find_bins(column, running, cuts, np.intp(MAX_BINS), edges, counts[j])
        digitize(values[start:stop], edges, n_bins[j], codes[start:stop])
        digitize(zero, edges, n_bins[j], zero_codes[j : j + 1])
    return n_bins, merged


@kernel
def group_bins(
    counts: Array, starts: Array, n_bins: Array, merge: Array, cuts: Array
) -> tuple[Array, Array]:
    """Join neighbouring bins, in the columns marked `merge`. A code for gaps stays apart.

    Returns each code's group, and each column's number of groups.
    """
    groups, sizes = np.empty(counts.size, np.uint16), np.empty(n_bins.size, np.intp)
    for j in range(n_bins.size):
        start, total = starts[j], 0.0
        for b in range(n_bins[j]):
            total += counts[start + b]
        group, passed, below = -1, 0, 0.0
        for b in range(starts[j + 1] - start):
            opens = b == 0 or b >= n_bins[j] or not merge[j]
            middle = below + counts[start + b] / 2
            while passed < cuts.size and cuts[passed] * total < middle:
                passed, opens = passed + 1, True
            below += counts[start + b]
            group += opens
            groups[start + b] = group
        sizes[j] = group + 1
    return groups, sizes


@kernel
def running_shares(counts: Array, starts: Array, n_bins: Array) -> tuple[Array, Array]:
    """Each bin's share of its column's known values, NaN for the gaps; and their running total."""
    shares, through = np.full(counts.size, np.nan), np.ones(counts.size)
    for j in range(n_bins.size):
        total = below = 0.0
        for b in range(starts[j], starts[j] + n_bins[j]):
            total += counts[b]
        for b in range(starts[j], starts[j] + n_bins[j] - 1):
            below += counts[b]
            through[b] = min(below / total, 1.0)
        for b in range(starts[j], starts[j] + n_bins[j]):
            shares[b] = max(counts[b] / total, 1e-12)
    return shares, through
