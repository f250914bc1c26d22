"""Where a column's bins end, and which bin each value falls in."""

from functools import cache

import numpy as np

from .compile import Array, kernel
from .vectors import (
    BISECTED,
    RUN,
    SIDE,
    bin_by_few,
    bin_by_many,
    prefetch,
    transpose_square,
    use_widest_vectors,
)

TILE_ROWS = 64  # a cache line of codes


@cache
def rank_cuts(n_bins: int) -> Array:
    """The shares of rows at which bins end, then infinity. Bins are narrower in the tails.

    An odd number of cuts that lean outwards by a hair treats a column and its negative alike.
    """
    shares = 0.5 - np.cos(np.pi * np.arange(1, n_bins) / n_bins) * (0.5 + 1e-11)
    return np.append(shares, np.inf)


@kernel
def find_edges(
    values: Array,
    weights: Array,
    starts: Array,
    cuts: Array,
    is_sample: bool,
    edges: Array,
    found: Array,
) -> None:
    """Cut each sorted `values[starts[j]:starts[j + 1]]`, with NaN last. Empty weights are ones.

    A run of equal values goes where its middle lies, and a few values all stay apart. In a sample,
    a value with a bin to itself is fenced in, so that values that were missed do not join it.
    `found[:, j]` gets the numbers of edges and of distinct values, and whether all are whole.
    """
    use_widest_vectors()
    for j in range(starts.size - 1):
        start, stop = starts[j], starts[j + 1]
        while stop > start and values[stop - 1] != values[stop - 1]:
            stop -= 1
        own, weight = values[start:stop], weights[start:stop]
        distinct = int(stop > start)
        fractions = 0
        total = 0.0 if weights.size else float(own.size)
        for i in range(1, own.size):
            distinct += own[np.uintp(i)] != own[np.uintp(i - 1)]
        for i in range(own.size):
            fractions += own[i] != np.floor(own[i])
        for i in range(weight.size):
            total += weight[i]
        few = distinct <= cuts.size
        fences = cuts.size - distinct if is_sample else 0
        size = passed = i = 0
        below = limit = 0.0
        while i < own.size:
            if not (few or weights.size) and i < limit:  # skip to the run that holds the limit
                i = int(min(limit, own.size - 1))
                while i and own[np.uintp(i)] == own[np.uintp(i - 1)]:
                    i -= 1
                below = float(i)
            first, mass = i, 0.0
            while i < own.size and own[np.uintp(i)] == own[np.uintp(first)]:
                mass += weight[i] if weights.size else 1.0
                i += 1
            if few or below + mass / 2 > limit:
                while cuts[passed] * total < below + mass / 2:
                    passed += 1
                limit = cuts[passed] * total
                just_below = np.nextafter(own[first], -np.inf) if is_sample else 0.0
                if first and size < cuts.size - 1:
                    heavy = is_sample and not few and below + mass > limit + mass / 4
                    edges[j, size] = just_below if heavy else own[first - 1]
                    size += 1
                if fences > 1:
                    edges[j, size] = just_below
                    size, fences = size + 1, fences - 1
            below += mass
        if is_sample and size < cuts.size - 1 and (few or own[-1] == own[-2]):
            edges[j, size] = own[-1] if own.size else 0.0
            size += 1
        found[0, j], found[1, j], found[2, j] = size, distinct, fractions == 0


@kernel
def bin_dense(
    memory: Array,
    row_step: int,
    column_step: int,
    low: int,
    high: int,
    columns: Array,
    edges: Array,
    sizes: Array,
    gap: int,
    codes: Array,
    tile: Array,
    own: Array,
) -> None:
    """Write `codes[columns[j], low:high]` from `memory[i * row_step + j * column_step]`.

    NaN gets the code `gap`. `edges` are padded with infinity to a multiple of BISECTED. `tile`,
    which is (SIDE, TILE_ROWS), and as many bytes as a row of it, `own`, are scratch space.
    """
    use_widest_vectors()
    for top in range(low, high, TILE_ROWS):
        height = min(TILE_ROWS, high - top)
        for left in range(0, columns.size, SIDE):
            width = min(SIDE, columns.size - left)
            corner = top * row_step + left * column_step
            squared = height // SIDE * SIDE if column_step == 1 and width == SIDE else 0
            for i in range(0, squared, SIDE):
                for k in range(i, i + SIDE):
                    prefetch(memory, (top + TILE_ROWS) * row_step + left * TILE_ROWS + k * SIDE)
                transpose_square(tile, i, TILE_ROWS, memory, corner + i * row_step, row_step)
            for j in range(width):
                values, column = tile[j], columns[left + j]
                source = memory[corner + j * column_step :]
                for i in range(np.uintp(squared), np.uintp(height)):
                    values[i] = source[i] if row_step == 1 else source[i * np.uintp(row_step)]
                size, first = sizes[column], column * edges.shape[1]
                for i in range(0, height, RUN):
                    if size < BISECTED // 2:
                        bin_by_few(own, i, values, i, edges, first, size, gap)
                    else:
                        bin_by_many(own, i, values, i, edges, first, size, gap)
                into = codes[column, top:]
                for i in range(np.uintp(height)):
                    into[i] = own[i]


@kernel
def bin_stored(
    values: Array, starts: Array, edges: Array, sizes: Array, gap: int, codes: Array
) -> None:
    """The same for compressed columns, whose values are `values[starts[j]:starts[j + 1]]`."""
    for j in range(sizes.size):
        for at in range(starts[j], starts[j + 1]):
            value, code = np.float64(values[at]), 0
            for k in range(sizes[j]):
                code += value > edges[j, k]
            codes[at] = code if value == value else gap
