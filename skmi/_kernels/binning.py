"""Where bins end, and how runs of equal values are shared out among them."""

import numpy as np

from .compile import Array, kernel

_MOST_BINS = 127
_MOST_DISTINCT = 253  # with a code for missing, this fits a byte
EDGE_SLOTS = 256


def rank_cuts(n_bins: int) -> Array:
    """The shares of rows at which bins end. Tails get narrower bins, as values spread out there.

    The cuts lean outwards by a hair, so that a column and its negative are cut alike.
    """
    return 0.5 - np.cos(np.pi * np.arange(1, n_bins) / n_bins) * (0.5 + 1e-11)


def bin_limits(n: float) -> tuple[Array, int]:
    """The cuts for a column of `n` rows, and how many distinct values may stay apart instead."""
    n_bins = int(min(2 * n**0.5 + 10, _MOST_BINS)) | 1
    return rank_cuts(n_bins), int(min(max(n_bins, n / 10), _MOST_DISTINCT))


@kernel
def join_runs(runs: Array, cuts: Array, merge: bool, bins: Array, counts: Array) -> int:
    """Bin runs of equal values, given their weights in order. Each goes where its middle lies.

    Writes each run's bin and each bin's weight, and returns the number of bins.
    """
    total = below = 0.0
    for r in range(runs.size):
        total += runs[r]
    n_bins = passed = 0
    limit, weight = -1.0, 0.0
    for r in range(runs.size):
        middle = below + runs[r] / 2
        if limit < middle or not merge:
            while passed < cuts.size and cuts[passed] * total < middle:
                passed += 1
            limit = cuts[passed] * total if passed < cuts.size else np.inf
            n_bins, weight = n_bins + 1, 0.0
        weight, below = weight + runs[r], below + runs[r]
        bins[r], counts[n_bins - 1] = n_bins - 1, weight
    return n_bins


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
def group_bins(
    counts: Array, starts: Array, n_bins: Array, merge: Array, cuts: Array
) -> tuple[Array, Array]:
    """Join neighbouring bins, in the columns marked `merge`. A code for gaps stays apart.

    Returns each code's group, and each column's number of groups.
    """
    groups, sizes = np.empty(counts.size, np.uint16), np.empty(n_bins.size, np.intp)
    joined = np.empty(counts.size)
    for j in range(n_bins.size):
        start, stop = starts[j], starts[j] + n_bins[j]
        sizes[j] = join_runs(counts[start:stop], cuts, merge[j], groups[start:stop], joined)
        if stop < starts[j + 1]:
            groups[stop] = sizes[j]
            sizes[j] += 1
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
