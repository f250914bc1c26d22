"""The textbook conditional G-test, for as long as the joint table is well filled."""

from collections.abc import Sequence

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import g_tests, is_well_filled, williams_corrected
from ..._tables.counting import cell_weights, weight_histogram
from ..._tables.grouping import ALL_ROWS
from ..._tables.schema import MAX_GROUPS
from ..._tables.table import layouts
from .terms import Terms


def count_tests(terms: Terms, selected: Sequence[int], candidates: Array) -> tuple[Array, ...]:
    """The candidates whose table with `selected` and the target is well filled.

    Returns them, their G and df, and G with Williams' correction.
    """
    table, schema = terms.table, terms.schema
    nothing = np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty(0)
    countable = schema.discrete & (schema.fine.sizes == schema.sizes)
    candidates = candidates[countable[candidates]]
    if not (schema.n_classes and table.repeats and candidates.size):
        return nothing
    possible = schema.sizes[[*selected, schema.target]].prod(dtype=float)
    if not countable[list(selected)].all() or possible > min(MAX_GROUPS, schema.n):
        return nothing
    cells = ALL_ROWS
    for column in (*selected, schema.target):
        cells = cells * terms.by_code(column)
    by_stratum = table.sum(cell_weights, cells).reshape(-1, schema.n_classes)
    informative = by_stratum[np.count_nonzero(by_stratum, axis=1) > 1]
    # Even a column of two equal halves could not fill these strata.
    spread = (1 / np.where(informative > 0, informative, np.inf)).sum(axis=1)
    excess = (spread - 1 / informative.sum(axis=1)).sum() / 2
    if not is_well_filled(np.count_nonzero(informative) - len(informative), excess / 2):
        return nothing
    rarest = np.minimum.reduceat(schema.counts, schema.starts[:-1])[candidates]
    candidates = candidates[rarest >= np.count_nonzero(informative)]

    results = []
    for layout in layouts(schema, schema.fine, candidates, 2 * cells.n_cells):
        counts = table.sum(weight_histogram, layout, cells, True)[:, :, 0]
        counts = np.ascontiguousarray(counts).reshape(len(counts), -1, schema.n_classes)
        g, dof, _, excess = g_tests(counts, layout.starts[:-1], layout.starts[1:])
        filled = is_well_filled(dof, excess)
        results.append(
            [v[filled] for v in (layout.columns, g, dof, williams_corrected(g, dof, excess))]
        )
    return tuple(map(np.concatenate, zip(nothing, *results, strict=True)))
