"""What is known of a coded table without reading its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels.compile import Array
from .._settings import WIDTH


@dataclass(frozen=True)
class Sampling:
    """How much independent evidence the rows hold."""

    n_rows: int
    n: float  # the sum of the weights, which are scaled to count as that many independent rows
    is_weighted: bool = False  # by importance, or by rows that stand several times
    weight_type: str | None = None
    n_groups: int = 0
    n_units: int = 0  # 0 if every row is a unit of its own
    time_ordered: bool = False
    units_are_groups: bool = False  # and not stretches of a series

    @property
    def counts_are_rows(self) -> bool:
        """Whether a table of counts is one of independent rows, as the textbook test assumes."""
        return not (self.is_weighted or self.n_units)


@dataclass(frozen=True)
class Schema:
    """One entry per column, the targets last.

    Every column has one-byte codes: bins of a number with gaps last, or the commonest levels and
    then all the rest. Some also have exact codes, which keep all their levels apart.
    """

    n_features: int
    ordered: Array
    discrete: Array  # categories, and numbers of few values
    n_values: Array  # distinct ones; for a long number column, those in the sample
    n_exact: Array  # exact codes, or 0
    n_common: Array  # exact codes from this one on are rare, and tests pool them
    sampling: Sampling
    event_code: int | None = None  # if the targets are a time and whether its event was seen

    @property
    def n(self) -> float:
        return self.sampling.n

    @property
    def targets(self) -> range:
        return range(self.n_features, len(self.ordered))

    @cached_property
    def has_many_levels(self) -> Array:
        return self.n_common >= WIDTH

    @cached_property
    def is_cut(self) -> Array:
        """The categories with more common levels than their byte keeps apart."""
        return self.has_many_levels & ~self.ordered

    def n_levels(self, column: int) -> int:
        """A bound on what `Block.levels` gives."""
        if self.ordered[column]:
            return WIDTH
        return int(self.n_exact[column] or min(self.n_values[column] + 1, WIDTH))

    def pooled(self, column: int, levels: Array) -> tuple[Array, int]:
        """What `Block.levels` gives, with the rare ones joined; and their number."""
        last = int(self.n_common[column]) if self.n_exact[column] else WIDTH - 1
        return np.minimum(levels, last, dtype=np.int32), last + 1
