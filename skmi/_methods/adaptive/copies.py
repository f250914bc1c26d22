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


def _ranges(block: Block, column: int, sources: dict[int, int]) -> tuple[_Ranges, ...]:
    codes = block.column(column)
    ranges = tuple(_Ranges(np.full(size, 2**32), np.full(size, -1)) for size in sources.values())
    for source, found in zip(sources, ranges, strict=True):
        code_ranges(block.column(source), codes, _STRADDLE, found.low, found.high)
    return ranges


def is_copy(table: Table, column: int, selected: Sequence[int]) -> bool:
    """Whether `column` is a function of a few-valued selected column, or a monotone one of any."""
    schema = table.schema
    sources = {j: int(schema.sizes[j]) for j in selected}
    if not sources:
        return False
    for source, ranges in zip(sources, table.sum(_ranges, column, sources), strict=True):
        spans = ranges.high - ranges.low
        if spans.max() > (_STRADDLE if schema.merged[source] else 0):
            continue
        if schema.repeats[source] and schema.fine.sizes[source] == schema.sizes[source]:
            return True
        known = slice(schema.sizes[source] - schema.has_gaps[source])
        low, high = ranges.low[known], ranges.high[known]
        monotone = (high[:-1] <= low[1:]).all() or (high[1:] <= low[:-1]).all()
        comparable = schema.ordered[source] and (
            schema.ordered[column] or schema.sizes[column] == 2
        )
        if comparable and monotone and not spans[known.stop :].any():
            return True
    return False
