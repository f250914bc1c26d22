"""One pass for several groupings: sum by their joint cells, then take each one's margins."""

from collections.abc import Iterator
from math import prod

import numpy as np

from .._kernels.compile import Array
from .grouping import Grouping
from .table import Table

_MOST_CELLS = 3**5
_MOST_VALUES = 5500  # per group: four columns of them then fit the second-level cache


def bundled(table: Table, groupings: list[Grouping], lanes: int) -> list[list[Grouping]]:
    """Runs of `groupings` whose joint cells stay few beside the cache and the rows."""
    most = min(_MOST_CELLS, _MOST_VALUES / lanes, table.n_stored / len(table.schema.sizes) / 50)
    bundles: list[list[Grouping]] = []
    for grouping in groupings:
        joint = [*bundles[-1], grouping] if bundles else []
        plain = all(g.renumber is None for g in joint)
        if joint and plain and prod(g.n_cells for g in joint) <= most:
            bundles[-1] = joint
        else:
            bundles.append([grouping])
    return bundles


def margins(sums: Array, bundle: list[Grouping]) -> Iterator[Array]:
    """From sums by the joint cells of a bundle, the sums by each member's cells."""
    n_groups, n_cells, lanes = sums.shape
    if len(bundle) == 1:
        yield sums
        return
    sizes = [grouping.n_cells for grouping in bundle]
    own_cells = np.unravel_index(np.arange(n_cells), sizes)
    for size, cells in zip(sizes, own_cells, strict=True):
        if lanes * n_cells > 256:
            yield (cells == np.arange(size)[:, None]).astype(float) @ sums
        else:  # one product for all the groups, as each alone would be too small
            spread = np.eye(size * lanes).reshape(size, -1)[cells].reshape(n_cells * lanes, -1)
            yield (sums.reshape(n_groups, -1) @ spread).reshape(n_groups, size, lanes)
