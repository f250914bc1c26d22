"""The textbook G-test of discrete columns against classes, within strata."""

from collections.abc import Callable

import numpy as np

from .._kernels import information
from .._kernels.compile import Array
from .._settings import WIDTH
from .._tables.counting import Strata
from .._tables.table import Block, Table


def stratified_g(counts: Array, least: float = 0.0) -> Array:
    """Three rows from counts by (column, stratum, class, code): G, its df and Williams' excess."""
    out = np.empty((3, len(counts)))
    information.stratified_g(np.ascontiguousarray(counts), least, out)
    return out


def count_tests(
    table: Table,
    columns: Array,
    cells: Callable[[Block], Array],
    shape: tuple[int, int],
    width: int = WIDTH,
    least: float = 0.0,
) -> Array:
    """The same for columns of byte codes. `cells` numbers the pairs of `shape` strata and classes."""

    def summer(block: Block) -> Callable[[slice], Array]:
        keys, size = cells(block), (shape[0] * shape[1], width)
        return lambda batch: block.codes.count(columns[batch], keys, size, block.weights)

    def finish(_: slice, counts: Array) -> Array:
        return stratified_g(counts.reshape(-1, *shape, width), least)

    return np.hstack(table.by_columns(summer, finish, len(columns), shape[0] * shape[1] * width))


def class_cells(strata: Strata, target: int, n_classes: int, block: Block) -> Array:
    return strata.of(block) * np.int32(n_classes) + block.levels(target)
