"""A design: functions of the columns, worked out on one tile of rows after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._kernels import histogram, products
from .._kernels.compile import Array
from .._kernels.vectors import aligned_empty
from .._settings import NOVELTY
from .._tables.counting import Strata
from .._tables.table import Block, Table, sample_of, sample_share
from .bases import Bases, Function

_ROUNDING = 1e-6  # a ridge just above the error of float32 products, for functions that overlap

# Given a block, some of its rows and the tile so far, it writes its functions to the last argument.
Writer = Callable[[Block, slice, Array, Array], None]


def _write_coded(
    columns: Array,
    are_products: Array,
    lookups: Array,
    block: Block,
    rows: slice,
    _: Array,
    out: Array,
) -> None:
    codes, places, low = block.codes.window(columns, rows)
    products.look_up(codes, low, places, are_products, lookups, out)


def _write_levels(
    column: int, lookup: Array, block: Block, rows: slice, _: Array, out: Array
) -> None:
    lookup.take(block.levels(column)[rows], axis=1, out=out, mode="clip")


def _write_combination(coefficients: Array, _: Block, __: slice, tile: Array, out: Array) -> None:
    products.combine(coefficients, tile[: coefficients.shape[1]], out)


def _write_products(a: Array, b: Array, _: Block, __: slice, tile: Array, out: Array) -> None:
    np.multiply(tile[a][:, None], tile[b], out=out.reshape(len(a), len(b), -1))


def _write_hats(row: int, knots: Array, _: Block, __: slice, tile: Array, out: Array) -> None:
    products.write_hats(tile[row], knots, out)


@dataclass
class Design:
    """Each method adds functions, and returns their rows in a tile."""

    size: int = 0
    writers: list[tuple[slice, Writer]] = field(default_factory=list)
    absorbed: list[tuple[Strata, Array]] = field(default_factory=list)  # and the means in each
    whitener: Array | None = None  # for a series: (rows before, lag), the filter's coefficients

    def copy(self) -> "Design":
        return replace(self, writers=[*self.writers], absorbed=[*self.absorbed])

    def add(self, size: int, writer: Writer) -> Array:
        if size:
            self.writers.append((slice(self.size, self.size + size), writer))
        self.size += size
        return np.arange(self.size - size, self.size)

    def add_coded(self, bases: Bases, functions: Sequence[Function]) -> Array:
        if not functions:
            return np.empty(0, np.intp)
        columns, rows = np.array(functions, np.intp).reshape(-1, 2).T
        lookups = bases.lookups(columns, rows)
        return self.add(
            len(functions),
            partial(_write_coded, np.maximum(columns, 0), columns[1::2] >= 0, lookups),
        )

    def add_levels(self, column: int, lookup: Array) -> Array:
        """`lookup` is (functions, levels). Its last entry serves all the later levels."""
        return self.add(len(lookup), partial(_write_levels, column, lookup.astype(np.float32)))

    def add_combination(self, coefficients: Array) -> Array:
        return self.add(len(coefficients), partial(_write_combination, as_float32(coefficients)))

    def add_products(self, a: Array, b: Array) -> Array:
        return self.add(len(a) * len(b), partial(_write_products, a, b))

    def add_hats(self, row: int, knots: Array) -> Array:
        """A basis of the lines through `knots` that are flat beyond them."""
        knots = np.unique(knots.astype(np.float32))
        return self.add(len(knots) * (len(knots) > 2), partial(_write_hats, row, knots))

    @property
    def step(self) -> int:
        """The rows of a tile, which should fit the second-level cache."""
        return (
            min(max(2**17 // self.size // 256, 6), 32) * 256 + 16
        )  # or rows would share cache sets

    def plain_tile(self, block: Block, rows: Any) -> Array:
        """`rows` is a slice, or an array of them."""
        tile = aligned_empty(
            self.size, rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        )
        for own, write in self.writers:
            write(block, rows, tile, tile[own])
        for strata, means in self.absorbed:
            tile -= means.take(strata.of(block)[rows], axis=1)
        return tile

    def tile(self, block: Block, rows: slice) -> Array:
        """Filtered, and times the roots of the weights: so sums of products need nothing more."""
        if self.whitener is None or block.age is None:
            tile = self.plain_tile(block, rows)
        else:
            lead = min(len(self.whitener) - 1, rows.start)
            plain = self.plain_tile(block, slice(rows.start - lead, rows.stop))
            shares = self.whitener[np.minimum(block.age[rows], len(self.whitener) - 1)].T
            tile = plain[:, lead:] * shares[0]
            for lag in range(1, min(len(shares), plain.shape[1])):
                skip = max(lag - lead, 0)
                tile[:, skip:] += plain[:, lead + skip - lag : -lag] * shares[lag, skip:]
        if block.weights is not None:
            tile *= root_weights(block)[rows]
        return tile

    def sum(self, table: Table, function: Callable[[Block, slice], Any], cost: float) -> Any:
        """The sum of `function` over the tiles. It takes `cost` nanoseconds a row and function."""
        return table.sum(Block.over_tiles, function, self.step, cost * self.size)

    def gram(self, table: Table, first: int = 0) -> Array:
        """The sums of products of the functions from `first` on with all the functions."""

        def add(block: Block, rows: slice) -> Array:
            tile, out = self.tile(block, rows), np.zeros((self.size - first, self.size))
            products.add_products(tile[first:], tile, first, out)
            return out

        lower = self.sum(table, add, 0.5 + (self.size - first) / 150)
        lower[:, first:] = _mirrored(lower[:, first:])
        return lower

    def level_sums(
        self, table: Table, levels: Callable[[Block], Array], size: int, first: int = 0
    ) -> Array:
        """(functions from `first` on, levels): weighted sums, with no filter."""

        def add(block: Block, rows: slice) -> Array:
            tile, out = self.plain_tile(block, rows)[first:], np.zeros((self.size - first, size))
            if block.weights is not None:
                tile *= block.weights[rows]
            histogram.sum_by_level(tile, levels(block)[rows].astype(np.int32, copy=False), out)
            return out

        return table.sum(Block.over_tiles, add, max(self.step, 4 * size), self.size)

    def absorb(self, table: Table, strata: Strata) -> None:
        """Take each stratum's means off every function. None can be added afterwards."""
        means = self.level_sums(table, strata.of, len(strata)) / np.maximum(strata.counts, 1e-300)
        self.absorbed.append((strata, means.astype(np.float32)))

    def sample(self, table: Table, size: int) -> tuple[Array, Array | None]:
        """The plain functions on about `size` rows, or on all of a short table; and the weights."""
        share = sample_share(table.schema, size)

        def take(block: Block) -> tuple[list[Array], list[Array]]:
            rows = slice(0, block.n_rows) if share >= 1 else sample_of(block.n_rows, share)
            return [self.plain_tile(block, rows)], [] if block.weights is None else [
                block.weights[rows]
            ]

        tiles, weights = table.sum(take)
        tile = tiles[0] if len(tiles) == 1 else np.hstack(tiles)
        return np.ascontiguousarray(tile), np.concatenate(weights) if weights else None


def as_float32(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


def root_weights(block: Block) -> Array:
    assert block.weights is not None
    return block.remembered("roots", lambda: np.sqrt(block.weights).astype(np.float32))  # type: ignore[arg-type]


def combined(coefficients: Array, tile: Array) -> Array:
    """coefficients @ tile."""
    out = aligned_empty(len(coefficients), tile.shape[1])
    products.combine(as_float32(coefficients), tile, out)
    return out


def cross_products(left: Array, right: Array) -> Array:
    """left @ right.T."""
    out = np.zeros((len(left), len(right)))
    products.add_products(left, right, len(right), out)
    return out


def own_products(tile: Array) -> Array:
    """tile @ tile.T."""
    out = np.zeros((len(tile), len(tile)))
    products.add_products(tile, tile, 0, out)
    return _mirrored(out)


def _mirrored(lower: Array) -> Array:
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)


def orthonormalised(gram: Array, tolerance: float) -> tuple[Array, Array]:
    """For the functions of the rows of `gram`, which are also its first columns: the products of
    an orthonormal basis with every column, and that basis in terms of the functions."""
    factor, basis = np.zeros(gram.shape), np.zeros((len(gram), len(gram)))
    products.orthonormalise(np.ascontiguousarray(gram), tolerance, factor, basis)
    return factor, basis


def residualised(gram: Array, given: Array, own: Array) -> tuple[Array, Array, int]:
    """The combinations of all the functions that leave of `own` what `given` do not span.

    Returns them, their Gram matrix, and the rank of `given`.
    """
    sums = gram[given][:, np.append(given, own)]
    diagonal = sums.diagonal().copy()
    np.fill_diagonal(sums, diagonal * (1 + _ROUNDING))
    factor, basis = orthonormalised(sums, 0.0)
    loadings, coefficients = factor[:, len(given) :], np.zeros((len(own), len(gram)))
    coefficients[:, given] = -np.einsum("fk,fg->kg", loadings, basis)
    coefficients[np.arange(len(own)), own] += 1
    left = gram[own][:, own] - loadings.T @ loadings
    return coefficients, left, int((factor.diagonal() ** 2 > NOVELTY * diagonal).sum())


def whitening(covariance: Array, least: float) -> tuple[Array, Array]:
    """The directions with more than `least` variance: scaled to 1, and as they are."""
    if len(covariance) == 1:
        variances, directions = covariance[0], np.ones((1, 1))
    else:
        variances, directions = np.linalg.eigh(covariance)
    kept = directions[:, variances > least].T
    return kept / np.sqrt(variances[variances > least])[:, None], kept


@dataclass(frozen=True)
class Residuals:
    """Combinations of a design's functions, as they enter a sum of products with any other."""

    design: Design
    coefficients: Array

    def of(self, block: Block) -> Array:
        """(combinations, rows), filtered and times the weights."""
        out, coefficients = (
            np.empty((len(self.coefficients), block.n_rows), np.float32),
            as_float32(self.coefficients),
        )

        def write(block: Block, rows: slice) -> int:
            out[:, rows] = combined(coefficients, self.design.tile(block, rows))
            return 0

        block.over_tiles(write, self.design.step, self.design.size * (0.3 + len(out) / 30))
        return out if block.weights is None else np.multiply(out, root_weights(block), out=out)

    def by_lag(self, block: Block) -> list[Array]:
        """For each lag: what each row's unfiltered function meets, that many rows later."""
        values, whitener = self.of(block), self.design.whitener
        if whitener is None or block.age is None:
            return [values]
        shares = whitener[np.minimum(block.age, len(whitener) - 1)].T
        return [np.roll(values * own, -lag, axis=1) for lag, own in enumerate(shares)]
