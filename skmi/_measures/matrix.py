"""Mutual information between all pairs of a table's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._encoding.sources import MemorySource, load_table
from .._input.containers import column_names, is_dask, read_table
from .._input.dataset import Part, Reading, check_not_empty, keep_apart
from .._kernels.compile import Array
from .._settings import WIDTH
from .._statistics.chi2 import is_well_filled
from .._statistics.counted import stratified_g
from .._statistics.grids import fine_information, is_ranked, levels_of, measure_grids
from .._tables.counting import cross_count
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .._tables.threads import Threads

MOST_COLUMNS = 10_000  # the result then takes 800 MB
_MOST_CELLS = 2**22


def _estimates(schema: Schema, counts: Array, columns: Array, j: int) -> Array:
    """Two rows: these columns' estimates with column j, and whether to try finer grids."""
    out = measure_grids(schema, [counts], is_ranked(schema, columns), bool(is_ranked(schema, j)))
    if (at := np.flatnonzero(schema.discrete[columns] & schema.discrete[j])).size:
        g, dof, excess = stratified_g(counts[at, None])
        is_exact = is_well_filled(dof, excess) | (columns[at] == j)
        out.estimate[at[is_exact]] = g[is_exact] / (2 * schema.n)
    return np.array(out[:2])


def _with_earlier(table: Table, j: int) -> Array:
    """Column j with itself and with each column before it."""
    schema, columns = table.schema, np.arange(j + 1)

    def summer(block: Block) -> Callable[[slice], Array]:
        keys, size = levels_of(schema, block, j)
        keys = keys.astype(np.int32)
        return lambda batch: block.codes.count(columns[batch], keys, (size, WIDTH), block.weights)

    size = WIDTH * min(schema.n_levels(j), schema.n_common[j] + WIDTH)
    found = np.hstack(
        table.by_columns(
            summer, lambda at, own: _estimates(schema, own, columns[at], j), j + 1, size
        )
    )
    for k in np.flatnonzero((schema.has_many_levels & ~schema.ordered)[: j + 1]).tolist():
        if (schema.n_common[k] + 1) * size // WIDTH <= _MOST_CELLS:
            counts = table.sum(
                lambda b, k=k: cross_count(
                    *levels_of(schema, b, j), *levels_of(schema, b, k), b.weights
                )
            )
            found[:, [k]] = _estimates(schema, counts[None], columns[[k]], j)
    return found


def information_matrix(X: Any) -> Array:
    if is_dask(X):
        raise TypeError(
            "mutual_info_matrix needs a table in memory. Pass X.compute(), or a sample."
        )
    check_not_empty(X.shape)
    if (p := X.shape[1]) > MOST_COLUMNS:
        raise ValueError(
            f"X has {p:,} columns, whose matrix would take {8e-9 * p * p:,.1f} GB. The limit is "
            f"{MOST_COLUMNS:,} columns: select some first."
        )
    with Threads() as threads:
        raw = read_table(X, threads)
        keep_apart(raw)
        source = MemorySource(Part(raw, threads=threads), threads)
        table = load_table(source, Reading(column_names(X), weight_type="frequency"))
        matrix, pairs = np.empty((p, p)), list[tuple[int, int]]()

        def fill(j: int) -> None:
            estimates, wants_finer = _with_earlier(table, j)
            matrix[j, : j + 1] = matrix[: j + 1, j] = estimates
            pairs.extend((k, j) for k in np.flatnonzero(wants_finer).tolist())

        threads.map(fill, range(p - 1, -1, -1), p * p * 5e3)
        if pairs:
            k, j = np.array(pairs).T
            matrix[k, j] = matrix[j, k] = np.maximum(
                matrix[k, j], fine_information(table, np.array(pairs))
            )
    return matrix
