"""Which selected column shares the most information with each of some others."""

import numpy as np

from .._kernels.compile import Array
from .._kernels.information import g_tests
from .._tables.counting import weight_histogram
from .._tables.grouping import Grouping
from .._tables.table import Table, layouts

_MOST_STRATA = 64


def closest_selected(table: Table, columns: Array, selected: Array) -> Array:
    schema = table.schema
    shared = np.zeros((len(selected), len(columns)))
    for i, source in enumerate(selected if len(selected) > 1 and columns.size else ()):
        resolution = schema.coarse if schema.ordered[source] else schema.fine
        strata = Grouping.by("overlap", source, schema.of(resolution.groups, source) % _MOST_STRATA)
        done = 0
        for layout in layouts(schema, schema.fine, columns, 2 * strata.n_cells):
            counts = table.sum(weight_histogram, layout, strata, table.repeats)[:, :, 0]
            g, _, chance, _ = g_tests(counts[:, None].copy(), layout.starts[:-1], layout.starts[1:])
            shared[i, done : (done := done + len(g))] = g - chance
    return selected[shared.argmax(axis=0)]
