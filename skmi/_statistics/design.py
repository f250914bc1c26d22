"""A design: functions of the columns, worked out on one tile of rows after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._kernels import histogram, products
from .._kernels.compile import Array
from .._kernels.vectors import aligned_empty
from .._tables.counting import Strata
from .._tables.table import Block, Table, sample_of, sample_share
from .algebra import Squares, as_float32, combined
from .bases import Bases, Function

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
        """With the row itself and the constant, these span its lines that bend at inner knots."""
        knots = np.unique(knots.astype(np.float32))
        return self.add(max(len(knots) - 2, 0), partial(_write_hats, row, knots))

    @property
    def step(self) -> int:
        """The rows of a tile, which should fit the second-level cache."""
        whole = min(max(2**17 // self.size // 256, 6), 32) * 256
        return whole + 16  # or rows would share cache sets

    def plain_tile(self, block: Block, rows: Any) -> Array:
        """`rows` is a slice, or an array of them."""
        tile = aligned_empty(
            self.size, rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        )
        for own, write in self.writers:
            write(block, rows, tile, tile[own])
        for strata, means in self.absorbed:
            tile -= means.take(strata.of(block)[rows], axis=0).T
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

    def gram(self, table: Table, squares: Squares | None = None) -> Array:
        """The sums of products of the functions: all of them, or at least those in `squares`."""
        wanted = squares or Squares.from_row(self.size, 0)

        def add(block: Block, rows: slice) -> Array:
            return wanted.of(self.tile(block, rows))

        return wanted.symmetric(self.sum(table, add, 0.5 + len(wanted.numbers) / self.size / 4))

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
        self.absorbed.append((strata, as_float32(means.T)))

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


def root_weights(block: Block) -> Array:
    assert block.weights is not None
    return block.remembered("roots", lambda: np.sqrt(block.weights).astype(np.float32))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Residuals:
    """Combinations of a design's functions, as they enter a sum of products with any other."""

    design: Design
    coefficients: Array

    def tile(self, block: Block, rows: slice) -> Array:
        """As the design's, but for any number of rows."""
        coefficients, step = as_float32(self.coefficients), self.design.step
        tiles = [
            combined(coefficients, self.design.tile(block, slice(low, min(low + step, rows.stop))))
            for low in range(rows.start, rows.stop, step)
        ]
        return tiles[0] if len(tiles) == 1 else np.hstack(tiles)

    def of(self, block: Block) -> Array:
        """(combinations, rows), filtered and times the weights."""
        out = np.empty((len(self.coefficients), block.n_rows), np.float32)

        def write(block: Block, rows: slice) -> int:
            out[:, rows] = self.tile(block, rows)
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
