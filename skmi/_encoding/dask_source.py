"""A source whose parts are Dask's partitions: one read to survey them, and one to code them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from .._input.dataset import Part, Reading
from .._input.partitions import delayed_rows, read_partitions, together
from .._kernels.compile import Array
from .._settings import ALL_ROWS_UP_TO
from .._tables.distributed import DaskTable, Deferred, Job
from .._tables.storage import starts_of
from .._tables.table import Block
from .._tables.threads import Threads
from .copies import Fingerprints, find_copies
from .encode import encode_part
from .plan import Plan
from .survey import Survey, survey_part

T = TypeVar("T")


def _first_look(part: Part, reading: Reading) -> tuple[Survey, Fingerprints]:
    """A few columns of floats usually tell all the rows apart, at a fraction of the cost."""
    floats = [(at[:3], own[:, :3]) for at, own in part.raw.numbers if own.dtype.kind == "f"]
    some = replace(part.raw, numbers=floats[:3], labels={}) if floats else part.raw
    return survey_part(part, reading), Fingerprints.of(
        replace(part, raw=some), True, ALL_ROWS_UP_TO
    )


def _has_ties(prints: Fingerprints) -> bool:
    return len(np.unique(prints.whole)) < len(prints.whole)


def _encode(placed: list[Any], plan: Plan, held: set[int]) -> Block:
    return encode_part(placed[0], plan, placed[1], held)


@dataclass
class DaskSource:
    parts: list[Any]
    threads: Threads
    is_split: bool = True
    _sizes: list[int] = field(default_factory=list)  # the rows that count, once they are known
    _lengths: list[int] = field(default_factory=list)
    _prints: Any = None

    @staticmethod
    def of(X: Any, y: Any, sample_weight: Any, groups: Any, threads: Threads) -> "DaskSource":
        return DaskSource(read_partitions(delayed_rows(X, y, sample_weight, groups)), threads)

    def survey(self, reading: Reading) -> Survey:
        survey, self._prints = Job(_first_look, reading).sum(self.parts)
        self._sizes = survey.sizes
        return survey

    def fingerprints(self) -> Fingerprints | None:
        """Identical rows hash alike, so the least hashes show whether all are worth gathering."""
        if not _has_ties(self._prints):
            return None
        if not _has_ties(some := Job(Fingerprints.of, True, ALL_ROWS_UP_TO).sum(self.parts)):
            return None
        if len(some.whole) == sum(self._sizes) or not find_copies(some):
            return some
        return Job(Fingerprints.of, True).sum(self.parts)

    def sum(self, function: Callable[[Part], T]) -> T:
        return Job(function).sum(self.parts)

    def restricted(self, rows: Array) -> "DaskSource":
        self._lengths = self._lengths or self.sum(lambda part: [part.raw.n_rows])
        own = [rows[(a <= rows) & (rows < b)] - a for a, b in pairwise(starts_of(self._lengths))]
        parts = [Deferred(Part.restricted, pair) for pair in zip(self.parts, own, strict=True)]
        return DaskSource(parts, self.threads)

    def encode(self, plan: Plan, needs_numbers: bool) -> DaskTable:
        sizes = self._sizes or self.sum(lambda part: [part.n_rows])
        every = zip(self.parts, starts_of(sizes).tolist(), sizes, strict=False)
        placed = [Deferred(together, (part, start)) for part, start, size in every if size]
        held = set(np.flatnonzero(plan.schema.ordered & needs_numbers).tolist())
        return DaskTable(plan.schema, lambda held: Job(_encode, plan, held).over(placed), held)
