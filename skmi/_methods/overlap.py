"""Which selected column shares the most information with each of some others."""

from functools import reduce
from operator import mul

import numpy as np

from .._kernels.compile import Array
from .._kernels.information import g_tests
from .._tables.bundles import bundled, margins
from .._tables.counting import weight_histogram
from .._tables.grouping import Grouping
from .._tables.table import Table, layouts


def closest_selected(table: Table, columns: Array, selected: Array) -> Array:
    """Judged on coarse groups, so that one pass serves several selected columns."""
    if len(selected) == 1:
        return selected.repeat(len(columns))
    schema, coarse, shared = table.schema, table.schema.coarse, []
    sources = [Grouping.by(coarse.name, j, schema.of(coarse.groups, j)) for j in selected.tolist()]
    for bundle in bundled(table, sources, 2):
        strata, batches = reduce(mul, bundle), []
        for layout in layouts(schema, coarse, columns, 2 * strata.n_cells):
            joint = table.sum(weight_histogram, layout, strata, table.repeats)[:, :, :1]
            bounds = layout.starts[:-1], layout.starts[1:]
            tests = [g_tests(m.swapaxes(1, 2).copy(), *bounds) for m in margins(joint, bundle)]
            batches.append([g - chance for g, _, chance, _ in tests])
        shared.append(np.hstack(batches))
    return selected[np.vstack(shared).astype(np.float32).argmax(axis=0)]
