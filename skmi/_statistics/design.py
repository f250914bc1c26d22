"""A design: functions of the columns, worked out on one tile of rows after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._kernels import histogram, products
from .._kernels.compile import Array
from .._kernels.vectors import aligned_empty
from .._settings import WIDTH
from .._tables.counting import Strata
from .._tables.table import Block, Table, sample_of, sample_share
from .._tables.threads import slices
from .algebra import Squares, as_float32, combined
from .bases import Bases, Function
from .cells import Cells

Writer = Callable[[Block, Any, Array], None]  # of its functions on some rows, to the last argument
_TILE_VALUES = 2**17  # so that a tile fits the second-level cache


def _write_levels(column: int, lookup: Array, block: Block, rows: Any, out: Array) -> None:
    lookup.take(block.levels(column)[rows], axis=1, out=out, mode="clip")


class _Step(NamedTuple):
    """Functions of earlier functions, as `products.derive` describes them."""

    way: int
    first: int
    size: int
    sources: Any
    numbers: Any = ()


class _Program(NamedTuple):
    """A design as its two kernels want it, so that a tile costs few calls."""

    size: int
    columns: Array
    are_absent: Array  # the second factors of functions that have only one
    lookups: Array
    rows: Array
    steps: tuple[Array, ...]


@dataclass
class Design:
    """Each method adds functions, and returns their rows in a tile."""

    size: int = 0
    coded: list[tuple[Array, Array, Array]] = field(default_factory=list)  # rows, columns, lookups
    writers: list[tuple[slice, Writer]] = field(default_factory=list)
    steps: list[_Step] = field(default_factory=list)
    absorbed: list[tuple[Strata, Array]] = field(default_factory=list)  # and the means in each
    whitener: Array | None = None  # for a series: (rows before, lag), the filter's coefficients
    cells: Cells | None = None
    _program: _Program | None = None

    def copy(self) -> "Design":
        lists = {name: [*own] for name, own in vars(self).items() if isinstance(own, list)}
        return replace(self, **lists)  # type: ignore[arg-type]

    def _new_rows(self, size: int) -> Array:
        self.size += size
        return np.arange(self.size - size, self.size)

    def add(self, size: int, writer: Writer) -> Array:
        if size:
            self.writers.append((slice(self.size, self.size + size), writer))
        return self._new_rows(size)

    def add_coded(self, bases: Bases, functions: Sequence[Function]) -> Array:
        rows = self._new_rows(len(functions))
        if functions:
            columns, which = np.array(functions, np.intp).reshape(-1, 2).T
            self.coded.append((rows, columns, bases.lookups(columns, which)))
        return rows

    def add_levels(self, column: int, lookup: Array) -> Array:
        """`lookup` is (functions, levels). Its last entry serves all the later levels."""
        return self.add(len(lookup), partial(_write_levels, column, lookup.astype(np.float32)))

    def _derive(self, way: int, size: int, *inputs: Any) -> Array:
        if size:
            self.steps.append(_Step(way, self.size, size, *inputs))
        return self._new_rows(size)

    def add_combination(self, coefficients: Array) -> Array:
        size, width = coefficients.shape
        return self._derive(products.COMBINATIONS, size, [width], coefficients.ravel())

    def add_products(self, a: Array, b: Array) -> Array:
        pairs = [row for left in a.tolist() for right in b.tolist() for row in (left, right)]
        return self._derive(products.PRODUCTS, len(a) * len(b), pairs)

    def add_hats(self, row: int, knots: Array) -> Array:
        """With the row itself and the constant, these span its lines that bend at inner knots."""
        distinct = sorted(set(knots.astype(np.float32).tolist()))
        return self._derive(products.HATS, max(len(distinct) - 2, 0), [row], distinct)

    def _compiled(self) -> _Program:
        if not self._program or self._program.size != self.size:
            nothing = np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, WIDTH), np.float32)
            rows, columns, lookups = map(np.concatenate, zip(nothing, *self.coded, strict=True))
            are_absent = (columns < 0) & (np.arange(len(columns)) % 2 == 1)
            steps = (
                np.array([step[:3] for step in self.steps], np.intp).reshape(-1, 3),
                np.array([row for step in self.steps for row in step.sources], np.intp),
                np.concatenate([(), *(step.numbers for step in self.steps)], dtype=np.float32),
            )
            own = np.maximum(columns, 0), are_absent, lookups, rows, steps
            self._program = _Program(self.size, *own)
        return self._program

    @property
    def step(self) -> int:
        """The rows of a tile."""
        return min(max(_TILE_VALUES // self.size // products.RUN, 1), 15) * products.RUN

    def plain_tile(self, block: Block, rows: Any) -> Array:
        """`rows` is a slice, or an array of them."""
        n_rows = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        tile, program = aligned_empty(self.size, n_rows), self._compiled()
        if self.coded:
            codes, places, low = block.codes.window(program.columns, rows)
            places = np.where(program.are_absent, -1, places)
            products.look_up(codes, low, places, program.lookups, program.rows, tile)
        for own, write in self.writers:
            write(block, rows, tile[own])
        if self.steps:
            products.derive(*program.steps, tile)
        for strata, means in self.absorbed:
            products.take_off_means(means, strata.of(block)[rows], tile)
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
        if self.cells:
            self.cells.apply(tile)
        return tile

    def tiles(self, block: Block, span: slice) -> Iterator[Array]:
        return (self.tile(block, rows) for rows in slices(span.stop, self.step, span.start))

    def gram(self, table: Table, squares: Squares | None = None) -> Array:
        """The sums of products of the functions: all of them, or at least those in `squares`."""
        wanted = squares or Squares.from_row(self.size, 0)

        def add(block: Block, span: slice) -> Array:
            return wanted.of(self.tiles(block, span))

        work = (self.size + len(wanted.numbers)) / 3
        return wanted.symmetric(table.sum(Block.over_spans, add, work))

    def level_sums(
        self, table: Table, levels: Callable[[Block], Array], size: int, first: int = 0
    ) -> Array:
        """(functions from `first` on, levels): weighted sums, with no filter.

        A level's sums lie side by side, so that among many levels a row misses the cache seldom.
        """

        def add(block: Block, span: slice) -> Array:
            out = np.zeros((self.size - first, size), order="F")
            for rows in slices(span.stop, self.step, span.start):
                tile = self.plain_tile(block, rows)[first:]
                if block.weights is not None:
                    tile *= block.weights[rows].astype(np.float32)
                histogram.sum_by_level(tile, levels(block)[rows].astype(np.int32, copy=False), out)
            return out

        return table.sum(Block.over_spans, add, self.size, 4 * size)

    def absorb(self, table: Table, strata: Strata) -> None:
        """Take each stratum's means off every function. None can be added afterwards."""
        means = self.level_sums(table, strata.of, len(strata))
        means /= np.maximum(strata.counts, 1e-300)
        self.absorbed.append((strata, means.astype(np.float32)))

    def sample(self, table: Table, size: int) -> tuple[Array, Array | None]:
        """The plain functions on about `size` rows, or on all of a short table; and the weights."""
        share = sample_share(table.schema, size)

        def take(block: Block) -> tuple[list[Array], list[Array]]:
            rows = slice(0, block.n_rows) if share >= 1 else sample_of(block.n_rows, share)
            weights = [] if block.weights is None else [block.weights[rows]]
            return [self.plain_tile(block, rows)], weights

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
        coefficients = as_float32(self.coefficients)
        tiles = [combined(coefficients, tile) for tile in self.design.tiles(block, rows)]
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
