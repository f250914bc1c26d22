"""Columns that a selected one determines. They add nothing, however well they patch the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.histogram import code_ranges
from ..._tables.table import Block, Table

_STRADDLE = 2  # a bin of one column may overlap this many further bins of a function of it


@dataclass
class _Ranges:
    low: Array
    high: Array

    def __add__(self, other: "_Ranges") -> "_Ranges":
        return _Ranges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def _ranges(block: Block, column: int, sources: list[tuple[int, int, int]]) -> tuple[_Ranges, ...]:
    codes, ranges = block.column(column), []
    for source, size, most in sources:
        ranges.append(found := _Ranges(np.full(size, 2**32), np.full(size, -1)))
        code_ranges(block.column(source), codes, most, found.low, found.high)
    return tuple(ranges)


def is_copy(table: Table, column: int, selected: Sequence[int]) -> bool:
    """Whether `column` is a function of a few-valued selected column, or a monotone one of any."""
    schema = table.schema
    # Under a monotone function the ranges do not overlap, and so have a bounded total.
    most = int(schema.sizes[column]) - 1
    sources = [(j, int(schema.sizes[j]), most * bool(schema.merged[j])) for j in selected]
    if not sources:
        return False
    for (source, size, most), ranges in zip(
        sources, table.sum(_ranges, column, sources), strict=True
    ):
        spans = ranges.high - ranges.low
        if spans.min() < 0 or spans.sum() > most or spans.max() > _STRADDLE:
            continue
        if schema.repeats[source] and schema.fine.sizes[source] == size:
            return True
        known = slice(size - schema.has_gaps[source])
        low, high = ranges.low[known], ranges.high[known]
        monotone = (high[:-1] <= low[1:]).all() or (high[1:] <= low[:-1]).all()
        comparable = schema.ordered[source] and (
            schema.ordered[column] or schema.sizes[column] == 2
        )
        if comparable and monotone and not spans[known.stop :].any():
            return True
    return False
