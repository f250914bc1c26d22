"""From the user's input to a coded table, by the same steps in memory and on Dask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from .._input.containers import is_dask
from .._input.dataset import Part, Reading, check_not_empty, keep_apart, read_part
from .._kernels.compile import Array
from .._tables.table import MemoryTable, Table
from .._tables.threads import Threads
from .copies import Fingerprints, find_copies, has_identical_rows
from .encode import encode_part
from .plan import Plan, make_plan, read_columns
from .survey import Survey, survey_part
from .units import is_table_of_counts, plan_units, rows_are_units

T = TypeVar("T")


class Source(Protocol):
    """The parts of a table, not yet coded."""

    threads: Threads
    is_split: bool  # whether there may be several parts

    def survey(self, reading: Reading) -> Survey: ...

    def sum(self, function: Callable[[Part], T]) -> T:
        """`function(part)`, added up over the parts."""

    def fingerprints(self) -> Fingerprints | None:
        """Those of all the rows, unless no rows are identical."""

    def restricted(self, rows: Array) -> "Source": ...

    def encode(self, plan: Plan, needs_numbers: bool) -> Table: ...


@dataclass
class MemorySource:
    part: Part
    threads: Threads
    is_split: bool = False

    def survey(self, reading: Reading) -> Survey:
        return survey_part(self.part, reading)

    def fingerprints(self) -> Fingerprints | None:
        return Fingerprints.of(self.part, False) if has_identical_rows(self.part) else None

    def sum(self, function: Callable[[Part], T]) -> T:
        return function(self.part)

    def restricted(self, rows: Array) -> "MemorySource":
        return replace(self, part=self.part.restricted(rows))

    def encode(self, plan: Plan, needs_numbers: bool) -> MemoryTable:
        return MemoryTable(plan.schema, encode_part(self.part, plan))


def open_source(X: Any, y: Any, sample_weight: Any, groups: Any, threads: Threads) -> Source:
    if is_dask(X):
        from .dask_source import DaskSource  # Dask is optional, and slow to import

        return DaskSource.of(X, y, sample_weight, groups, threads)
    check_not_empty(X.shape)
    part = read_part(X, y, sample_weight, groups, threads)
    keep_apart(part.raw)
    return MemorySource(part, threads)


def plan_source(source: Source, reading: Reading) -> Plan:
    survey = source.survey(reading)
    n_rows = sum(survey.sizes)
    if survey.sample is None or survey.weights is None:
        raise ValueError("X has no rows, or every sample_weight is zero. At least 2 are needed.")
    check_not_empty((n_rows, len(reading.names)))
    columns = read_columns(survey, reading, source.threads)
    are_counts, copies = reading.weight_type == "frequency", None
    if not are_counts and rows_are_units(survey, reading):
        if prints := source.fingerprints():
            copies = find_copies(prints)
        elif reading.weight_type == "auto" and survey.weights.whole:
            are_counts = (
                is_table_of_counts(n_rows, columns.n_values) and survey.weights.largest < 2**40
            )
    return make_plan(
        columns, plan_units(survey, reading, are_counts, copies, source.is_split), reading
    )


def load_table(source: Source, reading: Reading) -> Table:
    return source.encode(plan_source(source, reading), reading.needs_numbers)
