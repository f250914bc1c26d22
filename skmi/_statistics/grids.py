"""The estimate of mutual information between two columns."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .._encoding.edges import bin_dense, find_edges
from .._input.raw import RawTable
from .._kernels import grids
from .._kernels.binning import rank_cuts
from .._kernels.compile import Array
from .._kernels.information import entropy_of
from .._settings import ALL_ROWS_UP_TO, FINE_GRIDS, GRIDS
from .._tables.counting import KeyedSums, cross_count
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .._tables.threads import ONE_THREAD
from .unbinned import sample_values


@cache
def _cuts(sizes: tuple[int, ...]) -> Array:
    cuts = np.full((len(sizes), sizes[-1] + 1), np.inf)
    for row, size in zip(cuts, sizes, strict=True):
        row[:size] = rank_cuts(size)
    return cuts


def is_ranked(schema: Schema, columns: Array | slice | int) -> Array:
    """Which columns are binned by rank for the estimate. The others are counted."""
    return ~schema.discrete[columns]


def measure_grids(
    schema: Schema,
    tables: list[Array],
    x_ranked: Array,
    y_ranked: bool,
    sizes: tuple[int, ...] = GRIDS,
) -> Array:
    """The results of `grid_information`, from counts and then their variances, if those differ."""
    out, weighted = np.empty((6, len(x_ranked))), schema.sampling.is_weighted
    counts, squares = (np.ascontiguousarray(tables[i], float) for i in (0, -1))
    grids.grid_information(counts, squares, x_ranked, bool(y_ranked), _cuts(sizes), weighted, out)
    return out


def both_weights(block: Block) -> list[Array | None]:
    return [block.weights] if block.squares is block.weights else [block.weights, block.squares]


def levels_of(schema: Schema, block: Block, j: int) -> tuple[Array, int]:
    """A column's codes for the estimate, with rare levels pooled, and their number."""
    if schema.n_exact[j] and not schema.ordered[j]:
        return schema.pooled(j, block.exact[j])
    return block.column(j), schema.n_levels(j)


def counted_information(table: Table, a: int, b: int) -> float:
    """The textbook value, over every level of two discrete columns."""
    size, ordered = table.schema.n_levels(b), table.schema.ordered

    def count(block: Block) -> KeyedSums:
        keys = block.levels(a, ordered[a]) * np.intp(size) + block.levels(b, ordered[b])
        return KeyedSums.of(keys, block.weights)

    joint = table.sum(count)
    margins = (np.bincount(keys, joint.sums) for keys in np.divmod(joint.keys, size))
    return max(sum(map(entropy_of, margins)) - entropy_of(joint.sums), 0.0)


def fine_information(table: Table, pairs: Array) -> Array:
    """The estimate for each of these pairs of columns, with their numbers binned afresh."""
    schema = table.schema
    ranked = [j for j in np.unique(pairs).tolist() if is_ranked(schema, j)]
    values, weights = sample_values(table, ranked, ALL_ROWS_UP_TO)
    sample = RawTable(values.shape[1], len(ranked), [(np.arange(len(ranked)), values.T)])
    is_sample = sample.n_rows < schema.sampling.n_rows
    edges = find_edges(
        sample, weights if np.ptp(weights) else None, FINE_GRIDS[-1], is_sample, ONE_THREAD
    )

    def summer(block: Block) -> Callable[[slice], tuple[Array, ...]]:
        fine = np.empty((len(ranked), block.n_rows), np.uint8)
        pieces = [(np.array([i]), block.values(j)[:, None]) for i, j in enumerate(ranked)]
        bin_dense(pieces, edges, fine, block.threads)
        known = {j: (codes, FINE_GRIDS[-1] + 1) for j, codes in zip(ranked, fine, strict=True)}

        def count(x: int, y: int) -> Array:
            sides = [known.get(j) or levels_of(schema, block, j) for j in (y, x)]
            return np.array([cross_count(*sides[0], *sides[1], w) for w in both_weights(block)])

        return lambda batch: tuple(count(x, y) for x, y in pairs[batch].tolist())

    def finish(batch: slice, counts: tuple[Array, ...]) -> list[float]:
        return [
            measure_grids(
                schema,
                list(own[:, None]),
                is_ranked(schema, pair[:1]),
                is_ranked(schema, pair[1]),
                FINE_GRIDS,
            )[grids.ESTIMATE, 0]  # type: ignore[arg-type]
            for own, pair in zip(counts, pairs[batch], strict=True)
        ]

    return np.concatenate(table.by_columns(summer, finish, len(pairs), (FINE_GRIDS[-1] + 1) ** 2))
