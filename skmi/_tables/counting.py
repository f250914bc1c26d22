"""Counts of rows by cell, as sums over blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .table import Block, Table


def number_keys(keys: Array) -> tuple[Array, Array]:
    """The distinct non-negative `keys` in order, and each key's position among them."""
    if keys.size and keys.max() < 4 * keys.size:
        occurs = np.bincount(keys) > 0
        return np.flatnonzero(occurs), keys if occurs.all() else (np.cumsum(occurs) - 1)[keys]
    return np.unique(keys, return_inverse=True)


def sum_by(positions: Array, size: int, values: Array) -> Array:
    """Add each row of `values` into row `positions[i]` of the result."""
    if values.ndim == 1:
        return np.bincount(positions, values, size)
    n = len(positions)
    members = scipy.sparse.csc_array((np.ones(n), positions, np.arange(n + 1)), (size, n))
    sums = members @ values.reshape(n, int(np.prod(values.shape[1:])))
    return sums.reshape(size, *values.shape[1:])


@dataclass
class KeyedSums:
    """Sums for the cells that occur, when there are too many possible cells to list."""

    keys: Array
    sums: Array

    @staticmethod
    def of(keys: Array, values: Array | None) -> "KeyedSums":
        """With no `values`, the rows are counted."""
        distinct, positions = number_keys(keys)
        if values is None:
            return KeyedSums(distinct, np.bincount(positions).astype(float))
        return KeyedSums(distinct, sum_by(positions, len(distinct), values))

    def __add__(self, other: "KeyedSums") -> "KeyedSums":
        keys = np.append(self.keys, other.keys)
        sums = np.concatenate([self.sums, other.sums])
        return KeyedSums.of(keys, sums)


@dataclass(frozen=True, eq=False)
class Strata:
    """The combinations of some columns' levels that occur, numbered one column after another."""

    counts: Array  # the weight of each
    parent: "Strata | None" = None
    column: int = -1
    ordered: bool = False
    size: int = 1
    keys: Array | None = None  # the parent's stratum * size + level, in order
    depth: int = 0  # the number of columns

    def __len__(self) -> int:
        return len(self.counts)

    def _remembered(self, block: Block) -> Array | None:
        if self.parent is None:
            return np.zeros(block.n_rows, np.int32)
        known, strata = block.memo.get(("strata", self.depth % 3), (None, None))
        return strata if known is self else None

    def of(self, block: Block) -> Array:
        """Each row's stratum. The block remembers the latest ones, as strata grow one by one."""
        own: Any = self
        unknown = []
        while (strata := own._remembered(block)) is None:
            unknown.append(own)
            own = own.parent
        for own in reversed(unknown):
            keys = _keys(block, strata, own.column, own.ordered, own.size)
            if (n_keys := len(own.parent) * own.size) > 16 * block.n_rows:
                strata = np.searchsorted(own.keys, keys).astype(np.int32)
            else:
                lookup = np.zeros(n_keys, np.int32)
                lookup[own.keys] = np.arange(len(own))
                strata = lookup.take(keys)
            block.memo["strata", own.depth % 3] = own, strata
        return strata

    def split(self, table: Table, column: int) -> "Strata":
        """The same strata, split by one more column."""
        by = column, bool(table.schema.ordered[column]), table.schema.n_levels(column)

        def count(block: Block) -> KeyedSums:
            return KeyedSums.of(_keys(block, self.of(block), *by), block.weights)

        found = table.sum(count)
        return Strata(found.sums, self, *by, found.keys, self.depth + 1)


def _keys(block: Block, strata: Array, column: int, ordered: bool, size: int) -> Array:
    keys = np.multiply(strata, size, dtype=np.intp)
    return np.add(keys, block.levels(column, ordered), out=keys)


def stratify(table: Table, columns: list[int]) -> Strata:
    strata = Strata(np.array([table.schema.n]))
    for column in columns:
        strata = strata.split(table, column)
    return strata


def cross_count(
    keys: Array, n_keys: int, levels: Array, n_levels: int, weights: Array | None
) -> Array:
    """(keys, levels): the weight of each pair, for levels that are too many for a byte."""
    cells = np.multiply(keys, n_levels, dtype=np.intp) + levels
    return np.bincount(cells, weights, n_keys * n_levels).reshape(n_keys, n_levels)
