"""The one interface between methods and storage: sums of a function over blocks of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from .._kernels.compile import Array
from .._settings import ALL_ROWS_UP_TO
from .schema import Schema
from .storage import Codes
from .threads import ONE_THREAD, WORTH_A_THREAD, Threads, slices

T = TypeVar("T")
R = TypeVar("R")
_MOST_SPANS, _SPAN_ROWS = 16, 2**11
_GOLDEN = (5**0.5 - 1) / 2


@dataclass
class Block:
    """Some rows of the table, coded."""

    n_rows: int
    codes: Codes
    exact: dict[int, Array]
    numbers: Any  # the unbinned values, as a RawTable
    rows: Array | None = None  # which rows of `numbers` these are, if not all
    weights: Array | None = None
    squares: Array | None = None  # what each row adds to the variance of a count
    units: Array | None = None  # the independent unit of each row
    age: Array | None = None  # in a series, how many rows go before this one
    threads: Threads = ONE_THREAD
    memo: dict[Any, Any] = field(default_factory=dict)  # only what can be computed again

    def __sizeof__(self) -> int:
        """Dask decides by this when to move a block to disk."""
        arrays = self.codes.codes, self.weights, self.squares, self.units, *self.exact.values()
        return sum(a.nbytes for a in arrays if a is not None) + self.numbers.n_bytes

    def remembered(self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]

    def column(self, j: int) -> Array:
        return self.remembered(("codes", j), lambda: self.codes.column(j))

    def levels(self, j: int, ordered: bool = False) -> Array:
        """A category's exact codes, or a number's bins."""
        return self.exact[j] if j in self.exact and not ordered else self.column(j)

    def values(self, j: int) -> Array:
        """A number column, unbinned. The table must be `holding` it."""
        values = self.numbers.column(j)
        return values if self.rows is None else values[self.rows]

    def over_spans(self, function: Callable[["Block", slice], T], work: float, least: int = 0) -> T:
        """The sum of `function` over spans of rows, which take `work` nanoseconds a row.

        Beyond two, spans have about the `least` rows or more. They do not depend on the threads,
        and so neither does the sum.
        """
        n_fitting = self.n_rows // max(least, _SPAN_ROWS)
        n_spans = min(2 ** max(n_fitting.bit_length() - 1, 1), _MOST_SPANS)
        n_spans = n_spans if work * self.n_rows > WORTH_A_THREAD else 1
        spans = slices(self.n_rows, 16 * (self.n_rows // n_spans // 16 + 1))
        return add_up(self.threads.map(partial(function, self), spans, work * self.n_rows))

    def over_tiles(self, function: Callable[["Block", slice], T], step: int, work: float) -> T:
        """The same for a function that takes at most `step` rows at a time."""

        def add(block: Block, span: slice) -> T:
            return add_up(function(block, rows) for rows in slices(span.stop, step, span.start))

        return self.over_spans(add, work)


def spread_rows(n_rows: int, size: int) -> Array:
    """A fixed sample, in order: one row from each stretch, at golden steps that miss any period."""
    stretches = np.arange(size)
    return ((stretches + stretches * _GOLDEN % 1) * (n_rows / size)).astype(np.intp)


def sample_of(n_rows: int, share: float) -> Array:
    return np.arange(n_rows) if share >= 1 else spread_rows(n_rows, max(round(n_rows * share), 1))


def sample_share(schema: Schema, size: int) -> float:
    """The share of the rows that gives about `size`. Short tables are taken whole."""
    n_rows = schema.sampling.n_rows
    return 1.0 if n_rows <= ALL_ROWS_UP_TO else size / n_rows


def add_up(results: Iterable[Any]) -> Any:
    """The sum of arrays, lists or anything else with `+`, or of tuples of them."""
    results = iter(results)
    total = next(results)
    for result in results:
        is_tuple = isinstance(total, tuple)
        total = tuple(map(add_up, zip(total, result, strict=True))) if is_tuple else total + result
    return total


class Table(Protocol):
    schema: Schema

    @property
    def n_stored(self) -> int:
        """The values that one pass reads."""

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        """`function(block, *args)`, added up over the blocks."""

    def by_columns(
        self,
        summer: Callable[[Block], Callable[[slice], T]],
        finish: Callable[[slice, T], R],
        n_columns: int,
        size: int,
    ) -> list[R]:
        """`finish(batch, sum of summer(block)(batch))`, for batches of `n_columns` columns.

        The sums take `size` values a column, and batches keep them few enough to hold.
        """

    def holding(self, columns: Sequence[int]) -> "Table":
        """The same table, with the unbinned values of these columns at hand."""

    def mapped(self, function: Callable[[Block], Block]) -> "Table": ...


@dataclass
class MemoryTable:
    schema: Schema
    block: Block

    @property
    def n_stored(self) -> int:
        return self.block.codes.codes.size

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        return function(self.block, *args)

    def by_columns(
        self,
        summer: Callable[[Block], Callable[[slice], T]],
        finish: Callable[[slice, T], R],
        n_columns: int,
        size: int,
    ) -> list[R]:
        sums = summer(self.block)
        per_column = self.n_stored / len(self.schema.ordered)
        step = max(1, min(2**18 // size, 16 * int(2**19 // max(per_column, 1) // 2 + 1)))
        work = n_columns * (per_column / 2 + 4 * size)
        batches = slices(n_columns, step)
        return self.block.threads.map(lambda batch: finish(batch, sums(batch)), batches, work)

    def holding(self, columns: Sequence[int]) -> "MemoryTable":
        return self

    def mapped(self, function: Callable[[Block], Block]) -> "MemoryTable":
        return MemoryTable(self.schema, replace(function(self.block), memo={}))
