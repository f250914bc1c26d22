"""The one interface between methods and storage: a sum of a function over blocks of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from .._kernels.compile import Array
from .grouping import CellCache, Grouping
from .schema import Resolution, Schema
from .storage import Codes, starts_of
from .threads import Threads

T = TypeVar("T")
_HISTOGRAM_VALUES = 2**22  # per pass; more columns than fit take several passes


@dataclass
class Block:
    """Some rows of the table, coded. The target is the last column."""

    n_rows: int
    parts: list[Codes]
    part_of: Array  # per column
    index_in_part: Array
    weights: Array  # empty for unit weights
    threads: Threads
    numbers: list[tuple[Array, Any]] = field(default_factory=list)  # for the Gaussian method
    memo: dict[str, Any] = field(default_factory=dict)  # only what can be computed again

    def __sizeof__(self) -> int:
        """Dask decides by this when to move a block to disk."""
        numbers = (getattr(values, "nbytes", 0) for _, values in self.numbers)
        return sum(part.codes.nbytes for part in self.parts) + self.weights.nbytes + sum(numbers)

    def column(self, j: int) -> Array:
        return self.parts[self.part_of[j]].column(self.index_in_part[j])

    def cells(self, groupings: Sequence[Grouping]) -> tuple[Array, Array]:
        if "cells" not in self.memo:
            self.memo["cells"] = CellCache(self.n_rows)
        return self.memo["cells"].get(groupings, self.column)

    def cells_of(self, grouping: Grouping) -> Array:
        cells, slots = self.cells([grouping])
        return cells[slots[0]]

    def by_part(self, columns: Array) -> Iterator[tuple[Codes, Array]]:
        """Each storage, with the places in `columns` of those that it holds."""
        part_of = self.part_of[columns]
        for i, part in enumerate(self.parts):
            if (places := np.flatnonzero(part_of == i)).size:
                yield part, places

    def add_histogram(
        self, layout: "Layout", strata: Grouping, values: Array, first: int, out: Array
    ) -> None:
        """Add `values`, for the rows from `first` on, into `out[group, stratum]`."""
        cells = self.cells_of(strata)

        def add(part: Codes, places: Array) -> None:
            columns = self.index_in_part[layout.columns[places]]
            where = layout.groups, layout.group_starts[places], layout.starts[places]
            part.histogram(columns, *where, cells, values, first, out=out)

        for part, places in self.by_part(layout.columns):
            work = part.n_stored / len(part) * len(places) * values.size / max(self.n_rows, 1)
            shares = [places[share] for share in self.threads.split(len(places), work)]
            self.threads.map(partial(add, part), shares)


@dataclass
class Layout:
    """Where each of some columns has its groups in a histogram."""

    columns: Array
    groups: Array
    group_starts: Array
    starts: Array

    def zeros(self, strata: Grouping, lanes: int) -> Array:
        return np.zeros((self.starts[-1], strata.n_cells, lanes))


def layouts(
    schema: Schema, resolution: Resolution, columns: Array, values_per_group: int
) -> Iterator[Layout]:
    """Batches of columns whose histograms fit in a bounded amount of memory."""
    for batch in batches(columns, resolution.sizes[columns] * values_per_group, _HISTOGRAM_VALUES):
        starts = starts_of(resolution.sizes[batch])
        yield Layout(batch, resolution.groups, schema.starts[batch], starts)


def batches(items: Array, costs: Array, budget: float) -> list[Array]:
    """Consecutive runs of `items` that each cost about `budget` at most."""
    if costs.sum() <= budget:
        return [items] if items.size else []
    return np.split(items, np.flatnonzero(np.diff((np.cumsum(costs) - costs) // budget)) + 1)


def add_up(results: Sequence[Any]) -> Any:
    """The sum of numbers, arrays or anything else with `+`, or of tuples of them."""
    if len(results) == 1:
        return results[0]
    if isinstance(results[0], tuple):
        return tuple(add_up(parts) for parts in zip(*results, strict=True))
    return sum(results[1:], results[0])


class Table(Protocol):
    schema: Schema
    threads: Threads
    n_stored: int  # what one pass reads
    repeats: bool  # false if the weights mean importance and not repeated rows

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        """`function(block, *args)`, added up over the blocks."""


class MemoryTable:
    def __init__(self, schema: Schema, block: Block, repeats: bool) -> None:
        self.schema, self.block, self.repeats = schema, block, repeats
        self.threads = block.threads
        self.n_stored = sum(part.n_stored for part in block.parts)

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        return function(self.block, *args)
