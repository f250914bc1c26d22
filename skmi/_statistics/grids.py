"""The estimate of mutual information between two columns."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._encoding.edges import bin_dense, find_edges
from .._input.raw import RawTable
from .._kernels import grids
from .._kernels.binning import rank_cuts
from .._kernels.compile import Array
from .._kernels.information import entropy_of
from .._settings import ALL_ROWS_UP_TO, FINE_GRIDS, GRIDS, RARE_LEVEL, WIDTH, WORTH_FINE_GRIDS
from .._tables.counting import KeyedSums, cross_count
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .._tables.threads import ONE_THREAD
from .chi2 import best_form, evidence_of, moment_matched
from .unbinned import sample_values

_ROWS_PER_CELL = 8  # with fewer, Miller's correction no longer takes off all that chance gives
_CLEAR = 9.0  # three standard deviations, squared: the best of many forms must not be noise
_BINNING_SHOWS = 1.0  # nats, from which 31 bins lose over 1% of a normal-score estimate


@cache
def _cuts(sizes: tuple[int, ...]) -> Array:
    cuts = np.full((len(sizes), sizes[-1] + 1), np.inf)
    for row, size in zip(cuts, sizes, strict=True):
        row[:size] = rank_cuts(size)
    return cuts


def is_ranked(schema: Schema, columns: Array | slice | int) -> Array:
    """Which columns are binned by rank for the estimate. The others are counted."""
    return ~schema.discrete[columns]


class Grids(NamedTuple):
    """Per column."""

    estimate: Array
    wants_finer: Array  # whether finer bins may show more
    test: Array  # of the most telling grid: Pearson's statistic, df, and the variance's two traces


def _gaussian_bound(squares: Array, dof: Array, n: float) -> Array:
    """The least that is told about a standard normal, if this sum of its squares is explained."""
    left = np.maximum(1 - squares / n, 1e-6) * (n - 1) / np.maximum(n - 1 - dof, 1e-9)
    return -np.log(np.maximum(left, 1e-6)) / 2 * (n - 1 - dof >= 1)


def _normal_bound(moments: Array, ranked: Array, dispersion: Any, n: float, clear: float) -> Array:
    """What either side tells about the other's normal scores, by its codes or by its own scores."""
    between, spread, product, n_codes = moments.T
    free = (n_codes - 1) * dispersion
    by_levels = _gaussian_bound(between, free, n) * (~ranked | (evidence_of(between, free) > clear))
    explained = product**2 / np.maximum(spread, 1e-300)
    by_trend = _gaussian_bound(explained, dispersion * np.ones_like(free), n) * ranked
    return (np.maximum(by_levels, by_trend) * ranked[::-1]).max(axis=0)


def _grid_statistics(
    tables: list[Array], x_ranked: Array, y_ranked: bool, cuts: Array
) -> tuple[Array, Array, Array]:
    """(statistics, grids, columns) for the grids that occur; whether each grid is the finest on a
    ranked side; and the moments of the normal scores."""
    counts, squares = (np.ascontiguousarray(tables[i], float) for i in (0, -1))
    out = np.zeros((len(counts), len(cuts), len(cuts), 7))
    moments, scratch = np.empty((len(counts), 2, 4)), grids.scratch_for(counts, cuts)
    grids.measure_grids(counts, squares, x_ranked, y_ranked, cuts, scratch, out, moments)
    occurs = np.count_nonzero(out[..., grids.DOF], axis=0) > 0
    occurs[-1, -1] = True
    is_finest_y, is_finest_x = np.argwhere(occurs).T[:, :, None] == len(cuts) - 1
    return out[:, occurs].T, (is_finest_y & y_ranked) | (is_finest_x & x_ranked), moments


def measure_grids(
    schema: Schema,
    tables: list[Array],
    x_ranked: Array,
    y_ranked: bool,
    sizes: tuple[int, ...] = GRIDS,
    clear: float = _CLEAR,
) -> Grids:
    """The greatest of several lower bounds, from counts and then any other variances.

    A bound of many degrees of freedom counts only with `clear` evidence.
    """
    n, each = schema.n, np.arange(len(x_ranked))
    found, is_finest, moments = _grid_statistics(tables, x_ranked, bool(y_ranked), _cuts(sizes))
    dof, pearson, trace, trace_of_square, occupied, g, chance = found
    dispersion: Any = 1.0
    if schema.sampling.is_weighted:  # light rows in a rare class vary less than their count says
        coarsest = (dof > 0).argmax(axis=0), each
        dispersion = np.clip(trace[coarsest] / np.maximum(dof[coarsest], 1), 1e-9, 1)
    matched = moment_matched(pearson, dof, trace, trace_of_square, dispersion)
    best = best_form(*matched, 0.0)[1], each
    test = np.array([own[best] for own in (pearson, dof, trace, trace_of_square)])

    is_counted = ~x_ranked & (not y_ranked)
    is_clear = evidence_of(g / dispersion, np.maximum(dof, chance)) > clear
    is_sound = is_counted | (is_clear & (n >= _ROWS_PER_CELL * occupied))
    by_grid = (g - dispersion * np.maximum(chance, 0)) / (2 * n) * is_sound
    counted = by_grid.max(axis=0, initial=0)
    ranked = np.array([np.full(len(each), y_ranked), x_ranked])
    normal = _normal_bound(moments, ranked, dispersion, n, clear)

    is_rising = counted - (by_grid * ~is_finest).max(axis=0, initial=0) > WORTH_FINE_GRIDS
    has_room = n >= 2 * _ROWS_PER_CELL * occupied[-1]
    wants_finer = (is_rising & has_room & ~is_counted) | (normal > _BINNING_SHOWS)
    return Grids(np.maximum(counted, normal), wants_finer, test)


def pooled_test(schema: Schema, tables: list[Array], columns: Array, dof: Array) -> Array:
    """As `Grids.test`, with the rare classes pooled, and then the rare levels of the `columns`.

    In a large table, cells of one row have so much variance that they hide all the others. The
    test is left blank unless it has under half of the whole table's `dof`.
    """
    test, is_large = np.zeros((4, len(dof))), dof > WIDTH
    if not is_large.any():
        return test
    at, n = np.flatnonzero(columns)[is_large], schema.n
    classes = tables[0][at[0]].sum(axis=1)
    is_common = classes >= min((RARE_LEVEL * n) ** 0.5, n / len(classes) / 2)
    is_rare = tables[0][at].sum(axis=1, keepdims=True) * classes[is_common].min() < RARE_LEVEL * n

    def pooled(table: Array) -> Array:
        table = np.hstack([table[:, is_common], table[:, ~is_common].sum(axis=1, keepdims=True)])
        return np.dstack([table * ~is_rare, (table * is_rare).sum(axis=2)])

    own = [pooled(table[at]) for table in tables]
    test[:, is_large] = measure_grids(schema, own, np.zeros(len(at), bool), False).test
    return test * (test[1] < dof / 2)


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
            down, across = (known.get(j) or levels_of(schema, block, j) for j in (y, x))
            sides = down[0], down[1], across[0], across[1]
            return np.array([cross_count(*sides, w) for w in both_weights(block)])

        return lambda batch: tuple(count(x, y) for x, y in pairs[batch].tolist())

    def finish(batch: slice, counts: tuple[Array, ...]) -> list[float]:
        return [
            measure_grids(
                schema,
                list(own[:, None]),
                is_ranked(schema, pair[:1]),
                bool(is_ranked(schema, pair[1])),
                FINE_GRIDS,
            ).estimate[0]
            for own, pair in zip(counts, pairs[batch], strict=True)
        ]

    return np.concatenate(table.by_columns(summer, finish, len(pairs), (FINE_GRIDS[-1] + 1) ** 2))
