"""All that the Gaussian method needs from the rows. Each function takes a block."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from ..._kernels.compile import Array
from ..._kernels.moments import add_moments
from ..._tables.counting import KeyedSums, Strata, number_keys, sum_by
from ..._tables.storage import DenseCodes, starts_of
from ..._tables.table import Block, add_up

_ROWS_PER_TASK = 2**13
_ALL_ROWS = np.empty(0, np.intp)


def _numbers(block: Block) -> list[tuple[Array, Any]]:
    def take() -> list[tuple[Array, Any]]:
        raw = block.numbers if block.rows is None else block.numbers.take(block.rows)
        return raw.shifted_numbers()

    return block.remembered("numbers", take)


def _weights(block: Block) -> Array:
    return np.empty(0) if block.weights is None else block.weights


def column_sums(block: Block, n_columns: int) -> tuple[Array, int]:
    """The sum of each dense number column, and the number of rows."""
    sums = np.zeros(n_columns)
    for positions, values in _numbers(block):
        if isinstance(values, np.ndarray):
            with np.errstate(invalid="ignore", over="ignore"):
                sums[positions] = values.sum(axis=0, dtype=np.float64)
    return sums, block.n_rows


class _Centred:
    """A block's continuous columns as floats near zero. Sparse ones stay as they are."""

    def __init__(self, block: Block, centres: Array) -> None:
        chosen = [
            (at, values, np.flatnonzero(centres[at] == centres[at]))
            for at, values in _numbers(block)
        ]
        dense = [
            (at[kept], v if len(kept) == len(at) else v[:, kept])
            for at, v, kept in chosen
            if isinstance(v, np.ndarray) and kept.size
        ]
        self.pieces = [
            (at[kept], scipy.sparse.csr_array(values[:, kept], dtype=np.float64))
            for at, values, kept in chosen
            if not isinstance(values, np.ndarray)
        ]
        if dense:
            starts = starts_of([len(at) for at, _ in dense])
            matrix = np.empty((block.n_rows, starts[-1]))

            def fill(low: int) -> None:
                rows = slice(low, low + 1024)
                for (at, values), start in zip(dense, starts, strict=False):
                    np.subtract(
                        values[rows], centres[at], out=matrix[rows, start : start + len(at)]
                    )

            block.threads.map(fill, range(0, block.n_rows, 1024), matrix.size)
            self.pieces.append((np.concatenate([at for at, _ in dense]), matrix))
        self._columns: dict[int, Array] = {}

    def column(self, position: int) -> Array:
        if position not in self._columns:
            at, values = next(piece for piece in self.pieces if position in piece[0])
            column = values[:, np.flatnonzero(at == position)]
            self._columns[position] = (
                column if isinstance(column, np.ndarray) else column.toarray()
            )[:, 0]
        return self._columns[position]


def _centred(block: Block, centres: Array) -> _Centred:
    """`centres` is NaN for the columns that are not continuous."""
    return block.remembered("centred", lambda: _Centred(block, centres))


def _variables(block: Block, centres: Array, columns: list[int]) -> Array:
    centred = _centred(block, centres)
    return np.column_stack([np.ones(block.n_rows), *(centred.column(j) for j in columns)])


def cell_moments(
    block: Block, centres: Array, tree: Strata, columns: list[int], first: int
) -> Array:
    """Rows `first` and on of each cell's moments of [1, columns...]."""
    size = len(columns) + 1
    out = np.zeros((len(tree), size - first, size))
    add_moments(
        _variables(block, centres, columns),
        _weights(block),
        _ALL_ROWS,
        tree.of(block).astype(np.intp),
        out,
    )
    return out


def cross_products(
    block: Block, centres: Array, tree: Strata, places: Array, factor: int | None, power: int
) -> Array:
    """By cell, the sums of factor * x ** power for every continuous column x.

    `places` gives each cell's row in the result, or -1 to leave it out.
    """
    centred = _centred(block, centres)
    cells = places[tree.of(block).astype(np.intp)]
    values = (cells >= 0) * (1.0 if block.weights is None else block.weights)
    values = values * (1.0 if factor is None else centred.column(factor))
    cells = np.maximum(cells, 0)
    out = np.zeros((places.max() + 1, len(centres)))
    step = max(_ROWS_PER_TASK, 16 * len(out))
    for at, matrix in centred.pieces:

        def add(low: int, matrix: Array = matrix) -> Array:
            rows = slice(low, low + step)
            n = len(cells[rows])
            members = scipy.sparse.csc_array(
                (values[rows], cells[rows], np.arange(n + 1)), (len(out), n)
            )
            with np.errstate(over="ignore"):
                sums = members @ (matrix[rows] if power == 1 else matrix[rows] ** 2)
            return sums if isinstance(sums, np.ndarray) else sums.toarray()

        out[:, at] = add_up(
            block.threads.map(add, range(0, max(block.n_rows, 1), step), matrix.size)
        )
    return out


def _entries(
    block: Block, columns: Array, wanted: Array
) -> Iterator[tuple[Array, tuple[Any, ...]]]:
    """Some columns' places and `entries`: first the byte codes, then the exact ones."""
    is_exact = np.isin(columns, list(block.exact))
    if not is_exact.all():
        yield np.flatnonzero(~is_exact), block.codes.entries(columns[~is_exact], wanted)
    if is_exact.any():
        exact = DenseCodes(np.array([block.exact[j] for j in columns[is_exact].tolist()]))
        yield np.flatnonzero(is_exact), exact.entries(np.arange(is_exact.sum()), wanted)


def level_moments(
    block: Block,
    centres: Array,
    tree: Strata,
    columns: list[int],
    first: int,
    candidates: Array,
    offsets: Array,
    live: Array,
) -> KeyedSums:
    """Like `cell_moments`, by the key (offset + a candidate's level) * cells + cell.

    Cells that are not `live` are not split by level.
    """
    variables = _variables(block, centres, columns)
    cells = tree.of(block).astype(np.intp)
    n_cells = len(tree)
    shape = (len(columns) + 1 - first, len(columns) + 1)
    found = []
    for places, (sizes, rows, codes, unstored) in _entries(block, candidates, live[cells]):
        keys, positions = number_keys(
            (offsets[places].repeat(sizes) + codes) * n_cells + cells[rows]
        )
        sums = np.zeros((len(keys), *shape))
        add_moments(variables, _weights(block), rows.astype(np.intp, copy=False), positions, sums)
        found.append(KeyedSums(keys, sums))
        if unstored is not None:  # those rows get what the stored ones leave of each cell
            owners = np.searchsorted(offsets[places], keys // n_cells, "right") - 1
            stored = sum_by(owners * n_cells + keys % n_cells, len(places) * n_cells, sums)
            rest = np.tile(cell_moments(block, centres, tree, columns, first), (len(places), 1, 1))
            keys = ((offsets[places] + unstored)[:, None] * n_cells + np.arange(n_cells)).ravel()
            found.append(KeyedSums(keys, rest - stored))
    return add_up(found)
