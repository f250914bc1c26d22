"""The textbook G-test of discrete columns against classes, within strata."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from .._kernels import information
from .._kernels.compile import Array
from .._settings import WIDTH
from .._tables.counting import Strata
from .._tables.table import Block, Table

_FITTING_ROUNDS = 6  # stopping early can only lower G


def stratified_g(counts: Array) -> Array:
    """Three rows from counts by (column, stratum, class, code): G, its df and Williams' excess."""
    out = np.empty((3, len(counts)))
    information.stratified_g(np.ascontiguousarray(counts), out)
    return out


def common_deviation(counts: Array) -> Array:
    """Per column, the greatest of the cells' Mantel-Haenszel statistics."""
    by_class, by_code = np.einsum("sck->sc", counts[0], dtype=float), np.einsum("jskc->jsc", counts)
    sizes = np.maximum(by_class.sum(axis=1, keepdims=True), 1e-300)
    shares, spreads = by_class / sizes, by_code * (1 - by_code / sizes)
    gaps = np.einsum("jskc->jkc", counts) - np.einsum("sk,jsc->jkc", shares, by_code)
    variances = np.einsum("sk,jsc->jkc", shares * (1 - shares), spreads)
    return (gaps**2 / np.maximum(variances, 1e-9)).max(axis=(1, 2))


def common_g(counts: Array) -> Array:
    """Two rows: G and df for one association that all the strata share, by proportional fitting."""
    counts = counts.astype(float)
    by_class, by_code = counts.sum(axis=3, keepdims=True), counts.sum(axis=2, keepdims=True)
    n_classes = np.count_nonzero(by_class, axis=2, keepdims=True)
    varies = (n_classes > 1) & (np.count_nonzero(by_code, axis=3, keepdims=True) > 1)
    counts, sizes = counts * varies, by_class.sum(axis=2, keepdims=True) * varies
    margins = {axis: counts.sum(axis=axis, keepdims=True) for axis in (1, 2, 3)}
    fitted = expected = margins[2] * margins[3] / np.maximum(sizes, 1e-300)
    for axis in (1, 2, 3) * _FITTING_ROUNDS:
        fitted = fitted * (margins[axis] / np.maximum(fitted.sum(axis=axis, keepdims=True), 1e-300))
    g = 2 * xlogy(counts, fitted / np.maximum(expected, 1e-300)).sum(axis=(1, 2, 3))
    dof = np.prod(
        [
            np.maximum(np.count_nonzero(margins[1].sum(axis=axis)[:, 0], axis=1) - 1, 0)
            for axis in (2, 3)
        ],
        axis=0,
    )
    # Each stratum's own shares use up one of its rows.
    return np.array(
        [g * (1 - varies.sum(axis=(1, 2, 3)) / np.maximum(sizes.sum(axis=(1, 2, 3)), 1)), dof]
    )


def count_tests(
    table: Table,
    columns: Array,
    cells: Callable[[Block], Array],
    shape: tuple[int, int],
    width: int = WIDTH,
    test: Callable[[Array], Array] = stratified_g,
) -> Array:
    """A `test` on byte codes. `cells` numbers the pairs of `shape` strata and classes."""

    def summer(block: Block) -> Callable[[slice], Array]:
        keys, size = cells(block), (shape[0] * shape[1], width)
        return lambda batch: block.codes.count(columns[batch], keys, size, block.weights)

    def finish(_: slice, counts: Array) -> Array:
        return test(counts.reshape(-1, *shape, width))

    return np.hstack(table.by_columns(summer, finish, len(columns), shape[0] * shape[1] * width))


def class_cells(strata: Strata, places: Array, target: int, n_classes: int, block: Block) -> Array:
    """`places` numbers the strata anew."""
    return (places * n_classes).astype(np.int32).take(strata.of(block)) + block.levels(target)
