"""A table whose blocks live on Dask workers. The model goes out, and only sums come back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import dask

from .schema import Schema
from .table import Block, add_up
from .threads import slices

T = TypeVar("T")
R = TypeVar("R")
_FAN_IN = 8


@dataclass
class Deferred:
    """A call on delayed arguments, made inside the task that needs it.

    As a task of its own, it would leave a worker free to read ahead, and partitions would pile up.
    """

    function: Callable[..., Any]
    args: tuple[Any, ...]


def _resolved(part: Any) -> Any:
    return part.function(*map(_resolved, part.args)) if isinstance(part, Deferred) else part


class Job:
    """A function and its arguments, wrapped so that Dask ships them once, unopened."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self.function, self.args = function, args

    def over(self, parts: Sequence[Any]) -> list[Any]:
        """The delayed `function(part, *args)` for each delayed part."""
        shared, task = dask.delayed(self, traverse=False), dask.delayed(_run)
        return [task(shared, part) for part in parts]

    def sum(self, parts: Sequence[Any]) -> Any:
        """Add the results up in a fixed tree, so that the order of finishing plays no part."""
        results, add = self.over(parts), dask.delayed(add_up)
        while len(results) > 1:
            results = [add(results[batch]) for batch in slices(len(results), _FAN_IN)]
        return results[0].compute(optimize_graph=False)


def _run(job: Job, part: Any) -> Any:
    if isinstance(part, Block):  # what a task remembers would be memory that Dask does not know of
        part = replace(part, memo={})
    return job.function(_resolved(part), *job.args)


def _sum_batch(block: Block, summer: Callable[[Block], Callable[[slice], T]], batch: slice) -> T:
    return summer(block)(batch)


class DaskTable:
    """`encode` gives the delayed blocks, with the unbinned values of the given columns."""

    def __init__(
        self, schema: Schema, encode: Callable[[set[int]], list[Any]], held: set[int]
    ) -> None:
        self.schema = schema
        self.n_stored = schema.sampling.n_rows * len(schema.ordered)
        self._encode, self._held = encode, held
        self._blocks = dask.persist(*encode(held), optimize_graph=False)

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        return Job(function, *args).sum(self._blocks)

    def by_columns(
        self,
        summer: Callable[[Block], Callable[[slice], T]],
        finish: Callable[[slice, T], R],
        n_columns: int,
        size: int,
    ) -> list[R]:
        batches = slices(n_columns, max(1, 2**22 // size))
        return [finish(batch, self.sum(_sum_batch, summer, batch)) for batch in batches]

    def holding(self, columns: Sequence[int]) -> "DaskTable":
        # Codes are made again beside the values, as a shuffle may order the rows anew.
        if wanted := {j for j in columns if self.schema.ordered[j]} - self._held:
            self._held = self._held | wanted
            self._blocks = dask.persist(*self._encode(self._held), optimize_graph=False)
        return self

    def mapped(self, function: Callable[[Block], Block]) -> "DaskTable":
        return DaskTable(self.schema, lambda _: Job(function).over(self._blocks), self._held)
