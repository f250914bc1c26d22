"""A table whose blocks live on Dask workers. The model goes out, and only sums come back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import dask

from .schema import Schema
from .table import Block, add_up
from .threads import Threads

T = TypeVar("T")
_FAN_IN = 8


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
            results = [add(results[i : i + _FAN_IN]) for i in range(0, len(results), _FAN_IN)]
        return results[0].compute(optimize_graph=False)


def _run(job: Job, part: Any) -> Any:
    if isinstance(part, Block):  # what a task caches would be memory that Dask does not know of
        part = replace(part, memo={})
    return job.function(part, *job.args)


class DaskTable:
    def __init__(
        self, schema: Schema, blocks: Sequence[Any], n_rows: int, repeats: bool, threads: Threads
    ) -> None:
        self.schema, self.blocks, self.repeats, self.threads = schema, blocks, repeats, threads
        self.n_stored = n_rows * len(schema.sizes)

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        return Job(function, *args).sum(self.blocks)
