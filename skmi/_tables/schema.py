"""What is known of each coded column, and the coarser views of it that tests use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from .._kernels.binning import group_bins, rank_cuts, running_shares
from .._kernels.compile import Array
from .storage import starts_of

FEW_VALUES = 10
RARE_LEVEL = 5  # rows
MAX_GROUPS = 2**16 - 1


def normal_scores(counts: Array, sizes: Array, has_gaps: Array) -> Array:
    """The mean of a standard normal over each bin's share of its column; NaN for the gaps."""
    starts = starts_of(sizes)
    shares, through = running_shares(counts, starts, sizes - has_gaps)
    upper = np.exp(-(ndtri(through) ** 2) / 2) / np.sqrt(2 * np.pi)
    # Each column ends at a density of 0, which is also where the next one starts.
    return -np.diff(upper, prepend=0.0) / shares


def pool_levels(counts: Array, max_groups: int) -> Array:
    """Each level's group when rare ones share a group. Names play no part, even among ties."""
    least = RARE_LEVEL if counts.size > FEW_VALUES else 0
    common = counts >= least - 1e-9
    if counts.size > max_groups:
        common &= counts > np.partition(counts, -max_groups)[-max_groups] * (1 + 1e-9)
    return np.where(common, np.cumsum(common) - 1, common.sum())


@dataclass
class Resolution:
    """Every column's codes, joined into groups."""

    name: str
    groups: Array  # per code
    sizes: Array  # groups per column
    starts: Array
    counts: Array  # per group
    scores: Array  # per group

    def of(self, values: Array, column: int) -> Array:
        return values[self.starts[column] : self.starts[column + 1]]


@dataclass
class Schema:
    """One entry per column, the target last. A column's last code is for gaps, if it has any."""

    sizes: Array
    counts: Array  # per code; every code occurs
    ordered: Array
    has_gaps: Array
    merged: Array  # whether some code stands for several values

    @cached_property
    def starts(self) -> Array:
        return starts_of(self.sizes)

    @cached_property
    def n(self) -> float:
        """The number of rows, by weight."""
        return float(self.of(self.counts, self.target).sum())

    @property
    def target(self) -> int:
        return len(self.sizes) - 1

    @property
    def n_classes(self) -> int:
        """0 for a continuous target."""
        return 0 if self.ordered[-1] else int(self.sizes[-1])

    def of(self, values: Array, column: int) -> Array:
        return values[self.starts[column] : self.starts[column + 1]]

    def scores(self, column: int) -> Array:
        one = slice(column, column + 1)
        return normal_scores(self.of(self.counts, column), self.sizes[one], self.has_gaps[one])

    @cached_property
    def repeats(self) -> Array:
        """Columns whose values are few or recur often, so that each can stand as a level."""
        return ~self.merged & (self.sizes <= max(FEW_VALUES, self.n / (2 * RARE_LEVEL)))

    @cached_property
    def discrete(self) -> Array:
        """Columns for which counting is the way to measure information."""
        return ~self.ordered | (self.repeats & (self.sizes <= 32))

    @cached_property
    def fine(self) -> Resolution:
        """For a column's own effect. Resolution grows with the rows."""
        n_groups = int(np.clip(2.5 * self.n ** (1 / 3), 11, 63)) | 1
        max_levels = min(MAX_GROUPS, 2**22 // max(self.n_classes, 1))
        return self._resolution("fine", n_groups, ~self.repeats, max_levels)

    @cached_property
    def coarse(self) -> Resolution:
        """For interactions: low, middle and high."""
        return self._resolution("coarse", 3, self.sizes - self.has_gaps > 5, 32)

    def _resolution(self, name: str, n_groups: int, merge: Array, max_levels: int) -> Resolution:
        cuts, n_bins = rank_cuts(n_groups), self.sizes - self.has_gaps
        groups, sizes = group_bins(self.counts, self.starts, n_bins, merge & self.ordered, cuts)
        for j in np.flatnonzero(~self.ordered & (self.sizes > FEW_VALUES)).tolist():
            pooled = pool_levels(self.of(self.counts, j), max_levels)
            self.of(groups, j)[:], sizes[j] = pooled, pooled.max() + 1
        starts = starts_of(sizes)
        counts = np.bincount(np.repeat(starts[:-1], self.sizes) + groups, self.counts)
        scores = normal_scores(counts, sizes, self.has_gaps & self.ordered)
        return Resolution(name, groups, sizes, starts, counts, scores)
