"""Small summaries of partitions, which add up to what is needed to code them all alike."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.binning import EDGE_SLOTS, bin_limits, digitize, join_runs, rank_cuts
from .._kernels.compile import Array
from .coding import code_type
from .raw import Labels, as_labels
from .schema import RARE_LEVEL

_SKETCH_POINTS = 4099  # about 16 to a bin, and more than there may be classes
_MOST_LEVELS = 200_000
_SKETCH_CUTS = rank_cuts(_SKETCH_POINTS)
_SAMPLE = 2**14
_GOLDEN_STEPS = np.sort(np.arange(_SAMPLE) * 0.6180339887 % 1)  # they miss any period in the rows


def _bins(
    values: Array, weights: Array, cuts: Array, max_distinct: int
) -> tuple[Array, Array, bool]:
    """Each bin's largest value; its weight; and whether values merged. There must be no NaN."""
    if weights.size:
        order = np.argsort(values)
        values, runs = values[order], weights[order]
    else:
        values, runs = np.sort(values), np.ones(len(values))
    if (repeated := values[1:] == values[:-1]).any():
        firsts = np.flatnonzero(np.append(True, ~repeated))
        values, runs = values[firsts], np.add.reduceat(runs, firsts)
    merged, bins = len(runs) > max_distinct, np.empty(len(runs), np.uint16)
    counts = np.empty(max(len(cuts) + 1, max_distinct))
    n_bins = join_runs(runs, cuts, merged, bins, counts)
    lasts = np.searchsorted(bins, np.arange(n_bins, dtype=np.uint16), "right") - 1
    return values[lasts], counts[:n_bins].copy(), merged


def _sketch(values: Array, weights: Array) -> tuple[Array, Array]:
    """Quantiles and the weight up to each. Many distinct values are judged by a sample."""
    if len(values) > 2 * _SAMPLE and not weights.size:
        sample = values[(_GOLDEN_STEPS * len(values)).astype(np.intp)]
        points, counts, merged = _bins(sample, weights, _SKETCH_CUTS, _SKETCH_POINTS)
        if merged:
            return points, counts * (len(values) / _SAMPLE)
    return _bins(values, weights, _SKETCH_CUTS, _SKETCH_POINTS)[:2]


@dataclass
class ColumnSurvey:
    """A sketch of the quantiles of the numbers, and the counts of the labels."""

    values: Array = field(default_factory=lambda: np.empty(0))
    weights: Array = field(default_factory=lambda: np.empty(0))
    levels: Counter[Any] = field(default_factory=Counter)
    missing: float = 0.0
    n_missing: int = 0
    forgotten: float = 0.0  # the weight of levels dropped to keep the summary small
    examples: list[Any] = field(default_factory=list)
    is_text: bool = False

    @staticmethod
    def of(column: Array | Labels, weights: Array) -> "ColumnSurvey":
        if not isinstance(column, Labels):
            numbers = np.asarray(column, float)
            gaps = np.isnan(numbers)
            n_missing = int(np.count_nonzero(gaps))
            missing = weights[gaps].sum() if weights.size else n_missing
            if n_missing:
                numbers, weights = numbers[~gaps], weights[~gaps] if weights.size else weights
            return ColumnSurvey(*_sketch(numbers, weights), missing=missing, n_missing=n_missing)
        *counts, missing = column.counts(weights).tolist()
        levels = +Counter(dict(zip(column.levels, counts, strict=True)))
        survey = ColumnSurvey(levels=levels, missing=missing, is_text=column.is_text)
        survey.n_missing, survey.examples = int((column.codes < 0).sum()), list(column.levels[:50])
        return survey._trimmed()

    def __add__(self, other: "ColumnSurvey") -> "ColumnSurvey":
        values, weights = (
            np.append(self.values, other.values),
            np.append(self.weights, other.weights),
        )
        if values.size > 4 * _SKETCH_POINTS:
            values, weights, _ = _bins(values, weights, _SKETCH_CUTS, _SKETCH_POINTS)
        return ColumnSurvey(
            values,
            weights,
            self.levels + other.levels,
            self.missing + other.missing,
            self.n_missing + other.n_missing,
            self.forgotten + other.forgotten,
            self.examples or other.examples,
            self.is_text or other.is_text,
        )._trimmed()

    def _trimmed(self) -> "ColumnSurvey":
        if len(self.levels) > _MOST_LEVELS:
            counts = np.fromiter(self.levels.values(), float)
            self._forget_below(np.partition(counts, -_MOST_LEVELS)[-_MOST_LEVELS] * (1 + 1e-9))
        return self

    def _forget_below(self, least: float) -> None:
        kept = Counter({level: count for level, count in self.levels.items() if count >= least})
        self.forgotten += self.levels.total() - kept.total()
        self.levels = kept

    def distinct(self) -> tuple[Array, Array]:
        """The numbers in order, and their weights. Exact for up to some thousands of them."""
        values, positions = np.unique(self.values, return_inverse=True)
        return values, np.bincount(positions, self.weights)

    def plan(self, as_levels: bool, n: float) -> "ColumnPlan":
        if not (as_levels or self.levels or self.forgotten):
            edges, _, merged = _bins(self.values, self.weights, *bin_limits(n))
            return ColumnPlan(edges, None, len(edges), self.missing > 0, merged)
        if self.forgotten:  # which rare levels are still known depends on where they were
            self._forget_below(RARE_LEVEL)
        levels = dict.fromkeys([*self.levels, *self.values.tolist()])
        code_of = {level: code for code, level in enumerate(levels)}
        return ColumnPlan(
            np.empty(0), code_of, len(code_of) + bool(self.forgotten), self.missing > 0, False
        )


@dataclass
class ColumnPlan:
    """How to code a column: by `edges`, or by `code_of` with a further code for other levels."""

    edges: Array
    code_of: dict[Any, int] | None
    n_values: int
    has_gaps: bool
    merged: bool

    @property
    def size(self) -> int:
        return self.n_values + self.has_gaps

    def code(self, column: Array | Labels) -> Array:
        if self.code_of is None and not isinstance(column, Labels):
            edges, codes = np.resize(self.edges, EDGE_SLOTS), np.empty(len(column), np.uint8)
            digitize(np.array(column, float), edges, self.n_values, codes)
            return codes
        labels, code_of = as_labels(column), self.code_of or {}
        lookup = [*(code_of.get(level, len(code_of)) for level in labels.levels), self.n_values]
        return np.array(lookup).astype(code_type(self.size))[labels.codes]
