"""Small cells of rows that lie close in a few numbers. Within one, any smooth function is flat."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels.compile import Array
from .._settings import CELL_ROWS
from .._tables.table import Block

_ROUNDING = 1e-8  # a square below this is the error of float32


def ranks_of(values: Array) -> Array:
    """Gaps come last. Ties are shuffled, as the order of the rows may follow the target."""
    shuffled, ranks = np.random.default_rng(0).permutation(len(values)), np.empty(len(values), int)
    ranks[shuffled[values[shuffled].argsort(kind="stable")]] = np.arange(len(values))
    return ranks


def cell_order(ranks: Sequence[Array]) -> Array:
    """The rows, cell after cell: in slabs by the first column, each cut up by the next."""
    n_rows, order = len(ranks[0]), ranks[0].argsort()
    side = int(np.ceil((n_rows / CELL_ROWS) ** (1 / len(ranks))))
    for depth, own in enumerate(ranks[1:], 1):
        slabs = np.arange(n_rows) // (CELL_ROWS * side ** (len(ranks) - depth))
        order = order[(slabs * n_rows + own[order]).argsort()]
    return order


def in_cells(columns: Sequence[int], block: Block) -> Block:
    """The same rows, in the order of these columns' cells."""
    order = cell_order([ranks_of(block.values(j)) for j in columns])
    arrays = {name: getattr(block, name) for name in ("weights", "squares", "units")}
    return replace(
        block,
        codes=block.codes.take_rows(order),
        exact={j: codes[order] for j, codes in block.exact.items()},
        rows=order if block.rows is None else block.rows[order],
        age=None,
        **{name: own[order] for name, own in arrays.items() if own is not None},
    )


def _by_cell(values: Array) -> Array:
    """A view of the whole cells."""
    n_cells = values.shape[-1] // CELL_ROWS
    return values[..., : n_cells * CELL_ROWS].reshape(*values.shape[:-1], n_cells, CELL_ROWS)


def take_off_planes(tile: Array, basis: Array) -> None:
    """In each cell, leave of every function what those at `basis` do not span."""
    cells = _by_cell(tile)
    tile[:, cells.shape[1] * CELL_ROWS :] = 0
    for row in basis.tolist():
        own = cells[row].copy()
        squares = np.maximum(np.einsum("ci,ci->c", own, own), _ROUNDING)
        cells -= np.einsum("fc,ci->fci", np.einsum("fci,ci->fc", cells, own) / squares, own)


class Cells(NamedTuple):
    """What a design does in each cell of a table that is `in_cells`."""

    basis: Array  # the rows of a plane
    evened: Array  # rows that get the same size in every cell, or the few bent ones would decide

    def apply(self, tile: Array) -> None:
        take_off_planes(tile, self.basis)
        for row in self.evened.tolist():
            cells = _by_cell(tile[row])
            cells /= np.sqrt((cells**2).mean(axis=1, keepdims=True) + _ROUNDING)
