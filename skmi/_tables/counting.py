"""Counts of rows by cell, as sums over blocks."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .grouping import Grouping
from .table import Block, Layout


def weight_histogram(block: Block, layout: Layout, strata: Grouping, repeats: bool) -> Array:
    """(groups, strata, 2): the weight in each cell, and the variance of that weight."""
    values, out = np.ones((block.n_rows, 2)), layout.zeros(strata, 2)
    if block.weights.size:
        values[:, 0], values[:, 1] = block.weights, block.weights ** (1 if repeats else 2)
    block.add_histogram(layout, strata, values, 0, out)
    return out


def cell_weights(block: Block, grouping: Grouping, power: int = 1) -> Array:
    weights = block.weights**power if block.weights.size else None
    return np.bincount(block.cells_of(grouping), weights, grouping.n_cells).astype(float)


def number_keys(keys: Array) -> tuple[Array, Array]:
    """The distinct non-negative `keys` in order, and each key's position among them."""
    if keys.size and keys.max() < 4 * keys.size:
        occurs = np.bincount(keys) > 0
        return np.flatnonzero(occurs), keys if occurs.all() else (np.cumsum(occurs) - 1)[keys]
    return np.unique(keys, return_inverse=True)


def sum_by(positions: Array, size: int, values: Array) -> Array:
    """Add each row of `values` into row `positions[i]` of the result."""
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
    def of(keys: Array, values: Array) -> "KeyedSums":
        distinct, positions = number_keys(keys)
        return KeyedSums(distinct, sum_by(positions, len(distinct), values))

    def __add__(self, other: "KeyedSums") -> "KeyedSums":
        return KeyedSums.of(
            np.append(self.keys, other.keys), np.concatenate([self.sums, other.sums])
        )


def pair_weights(block: Block, first: int, second: int, second_size: int) -> KeyedSums:
    """The weight of each pair of codes that occurs, keyed `first * second_size + second`."""
    keys = block.column(first).astype(np.intp) * second_size + block.column(second)
    return KeyedSums.of(keys, block.row_weights)
