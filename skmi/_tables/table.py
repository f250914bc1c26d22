"""The one interface between methods and storage: a sum of a function over blocks of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from .._kernels.compile import Array, aligned_zeros
from .._kernels.histogram import add_product, lay_out_groups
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

    @property
    def row_weights(self) -> Array:
        if "weights" not in self.memo:
            self.memo["weights"] = self.weights if self.weights.size else np.ones(self.n_rows)
        return self.memo["weights"]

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
        cells, groups, into = self.cells_of(strata), layout.groups, out
        parts = [
            (part, places, part.n_stored / len(part) * len(places) * len(values) / self.n_rows)
            for part, places in self.by_part(layout.columns)
        ]
        # Long columns are quicker summed by code, and the codes into groups afterwards.
        if 20 * len(groups) * strata.n_cells < sum(n_read for *_, n_read in parts):
            groups, into = groups[:0], aligned_zeros(len(groups), *out.shape[1:])

        def add(part: Codes, places: Array) -> None:
            columns, starts = self.index_in_part[layout.columns[places]], layout.code_starts[places]
            part.histogram(columns, groups, starts, cells, values, first, out=into)

        for part, places, n_read in parts:
            shares = self.threads.split(len(places), n_read * values.shape[1])
            self.threads.map(partial(add, part), [places[share] for share in shares])
        if into is not out:
            sums = into.reshape(len(into), -1), out.reshape(len(out), -1)
            add_product(
                layout.groups.astype(np.intp), np.arange(len(into)), np.ones(len(into)), *sums
            )


@dataclass
class Layout:
    """Where each of some columns has its groups in a histogram."""

    columns: Array
    groups: Array  # for each of their codes
    code_starts: Array
    starts: Array

    def zeros(self, strata: Grouping, lanes: int) -> Array:
        return aligned_zeros(self.starts[-1], strata.n_cells, lanes)


def layouts(
    schema: Schema, resolution: Resolution, columns: Array, values_per_group: int
) -> Iterator[Layout]:
    """Batches of columns whose histograms fit in a bounded amount of memory."""
    for batch in batches(columns, resolution.sizes[columns] * values_per_group, _HISTOGRAM_VALUES):
        sizes, starts = schema.sizes[batch], starts_of(resolution.sizes[batch])
        code_starts = starts_of(sizes)
        groups = lay_out_groups(resolution.groups, schema.starts[batch], code_starts, starts)
        yield Layout(batch, groups, code_starts, starts)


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
