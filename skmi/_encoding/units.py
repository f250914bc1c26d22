"""What the weights mean, and which rows together make one independent unit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._input.dataset import Part, Reading
from .._kernels.compile import Array
from .._settings import FEW_VALUES, FEWEST_GROUPS, MOST_UNITS
from .._tables.schema import Sampling
from .._tables.storage import starts_of
from .._tables.table import Block
from .copies import Copies
from .survey import LevelCounts, Survey

_GROUPS_AS_UNITS = 20  # with fewer series than this, stretches of each are the units


def is_table_of_counts(n_rows: int, n_values: Array) -> bool:
    """Given rows that are all distinct, whether that must be by design and not by chance."""
    if n_values.max() > max(FEW_VALUES, n_rows / 2):
        return False
    n_cells = np.exp(min(np.log(np.maximum(n_values, 1)).sum(), 700))
    return bool(n_cells <= max(2 * n_rows, n_rows**2 / 6))  # or three pairs would have coincided


def _effective_groups(survey: Survey, reading: Reading) -> LevelCounts | None:
    """Groups of one row each are no groups."""
    groups = survey.groups
    if groups is None or (groups.counts.max() == 1 and not reading.time_ordered):
        return None
    if len(groups.levels) < FEWEST_GROUPS and not reading.time_ordered:
        raise ValueError(
            f"There are too few groups to test: groups has {len(groups.levels)} distinct labels, "
            f"and each counts as one observation. At least {FEWEST_GROUPS} are needed."
        )
    return groups


def rows_are_units(survey: Survey, reading: Reading) -> bool:
    return not (reading.time_ordered or _effective_groups(survey, reading))


@dataclass(frozen=True)
class Units:
    """How to give each row of a part its weight and its unit."""

    sampling: Sampling
    largest: float  # weights are divided by this, and then multiplied by `scale`
    scale: float
    is_uniform: bool
    copies: Copies | None
    by_name: bool
    groups: LevelCounts | None
    stretch: int  # the rows of a series that make a unit, or 0 if whole groups do

    @property
    def per_weight(self) -> float:
        """The rows that a weight of 1 counts for."""
        return self.scale / self.largest

    def group_numbers(self, part: Part) -> Array:
        assert self.groups
        assert part.groups
        return level_lookup(self.groups, part.groups.levels)[part.used(part.groups).codes]

    def arranged(self, part: Part) -> tuple[Part, Array | None]:
        """With copies merged, or the rows of each series together; and the units' weights."""
        if self.copies:
            return self.copies.merged(part, self.by_name)
        if self.sampling.time_ordered and self.groups:
            order = np.argsort(self.group_numbers(part), kind="stable")
            part = replace(part, rows=order if part.rows is None else part.rows[order])
        return part, part.used(part.weights)

    def _scaled(self, weights: Array) -> Array:
        """A weight that is lost in rounding beside the largest would only underflow later."""
        return np.maximum(weights / self.largest, 1e-12) * self.scale

    def attach(self, block: Block, part: Part, unit_weights: Array | None, first_row: int) -> None:
        if unit_weights is not None and not self.is_uniform:
            block.weights = block.squares = self._scaled(part.used(part.weights))
            if self.sampling.is_weighted:
                block.squares = block.weights * self._scaled(unit_weights)
        if not self.sampling.n_units:
            return
        units = self.group_numbers(part) if self.groups else np.zeros(part.n_rows, np.intp)
        if self.sampling.time_ordered:
            sizes = np.bincount(units)
            block.age = np.arange(part.n_rows) - starts_of(sizes)[units]
        if self.stretch:
            units = (first_row + np.arange(part.n_rows)) // self.stretch
        block.units = (units % self.sampling.n_units).astype(np.int32)


def level_lookup(known: LevelCounts, levels: Any) -> Array:
    """The place of each of a part's levels among those known, or their number if it is not."""
    if known.source is levels:
        lookup = np.full(len(levels), len(known.levels))
        lookup[known.codes] = np.arange(len(known.levels))
        return lookup
    places = {level: place for place, level in enumerate(known.levels)}
    return np.array([places.get(level, len(places)) for level in levels], np.intp)


def plan_units(
    survey: Survey, reading: Reading, are_counts: bool, copies: Copies | None, by_name: bool
) -> Units:
    weights = survey.weights
    n_rows = sum(survey.sizes)
    groups = _effective_groups(survey, reading)
    assert weights
    assert survey.sample
    is_uniform = weights.smallest == weights.largest and copies is None
    if are_counts:
        scale, is_uniform = weights.largest, is_uniform and weights.largest == 1
        if not 2 <= scale * weights.total < 2**53:
            raise ValueError(
                f"As frequencies, the weights stand for {scale * weights.total:.3g} rows, and "
                "there must be from 2 to 2**53. Use weight_type='importance'."
            )
    else:  # Kish's effective number of rows
        squares = weights.squares
        if copies:
            squares += ((copies.weights / weights.largest) ** 2).sum() - copies.own_squares
        scale = weights.total / squares
    n_groups, stretch = len(groups.levels) if groups else 0, 0
    n_units = n_groups
    if reading.time_ordered and n_groups < _GROUPS_AS_UNITS:
        stretch = max(int(n_rows**0.5 / 2), 1)
        n_units = -(-n_rows // stretch)
    kind = None if survey.sample.weights is None else "frequency" if are_counts else "importance"
    sampling = Sampling(
        n_rows - (copies.n_spare if copies else 0),
        float(scale * weights.total),
        not (are_counts or is_uniform),
        kind,
        n_groups,
        min(n_units, MOST_UNITS),
        reading.time_ordered,
        bool(groups) and not stretch,
    )
    return Units(sampling, weights.largest, scale, is_uniform, copies, by_name, groups, stretch)
