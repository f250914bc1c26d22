"""What the target and the weights mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._tables.raw import Labels
from .._tables.schema import FEW_VALUES
from .containers import read_column

MAX_CLASSES = 2_000


def look_like_classes(values: Array, counts: Array) -> bool:
    """Tell label codes from prices and counts, given the distinct numbers in order."""
    if len(values) <= 2:
        return True
    if not (np.isfinite(values).all() and (values == np.floor(values)).all()):
        return False
    consecutive = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    recur = counts.sum() >= 2 * len(values)
    if len(values) <= FEW_VALUES:
        return bool(consecutive or recur)
    # Counts thin out towards their largest values, and labels do not.
    thins_out = counts[-len(values) // 4 :].sum() < 0.05 * counts.sum()
    return bool(consecutive and recur and not thins_out and len(values) <= MAX_CLASSES)


def count_missing(column: Array | Labels) -> int:
    return int((column.codes < 0).sum() if isinstance(column, Labels) else np.isnan(column).sum())


def check_target(n_missing: int, n_values: int, categorical: bool) -> None:
    if n_missing:
        raise ValueError(
            f"The target y has {n_missing:,} missing value{'s' * (n_missing > 1)} (NaN, None or "
            "null). Drop those rows, or fill them in."
        )
    if n_values < 2:
        raise ValueError(
            "The target y is constant (one class or one value), so no column can inform about it."
        )
    if categorical and n_values > MAX_CLASSES:
        raise ValueError(
            f"The target y has {n_values:,} classes, and the limit is {MAX_CLASSES:,}. If it is a "
            "quantity, pass it as numbers with target_type='continuous'."
        )


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    column = read_column(sample_weight, "sample_weight")
    if isinstance(column, Labels):
        if column.is_text:
            raise ValueError("sample_weight must hold numbers, but it holds text.")
        column = np.array([*column.levels, np.nan], float)[column.codes]
    weights = column.astype(np.float64)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights):,} entries, but X has {n_rows:,} rows.")
    if n_bad := int((~np.isfinite(weights) | (weights < 0)).sum()):
        raise ValueError(f"sample_weight has {n_bad:,} negative, infinite or missing entries.")
    return weights


@dataclass
class WeightSummary:
    """Enough about the positive weights to tell what they mean. Summaries of blocks add up."""

    total: float
    squares: float
    least: float
    most: float
    whole: bool

    @staticmethod
    def of(weights: Array) -> "WeightSummary":
        bounds = weights.min(initial=np.inf), weights.max(initial=0)
        whole = bool((weights == np.floor(weights)).all())
        return WeightSummary(weights.sum(), (weights**2).sum(), *bounds, whole)

    def __add__(self, other: "WeightSummary") -> "WeightSummary":
        sums = self.total + other.total, self.squares + other.squares
        bounds = min(self.least, other.least), max(self.most, other.most)
        return WeightSummary(*sums, *bounds, self.whole and other.whole)

    @property
    def changes_nothing(self) -> bool:
        return self.least == self.most and (self.most == 1 or not self.whole)

    @property
    def repeats(self) -> bool:
        return self.whole or self.changes_nothing

    @property
    def scale(self) -> float:
        """Importance weights are scaled to sum to Kish's effective number of rows."""
        return 1.0 if self.whole else self.total / self.squares

    def applied_to(self, weights: Array) -> Array:
        return np.empty(0) if self.changes_nothing else weights * self.scale


def check_some_weight(n_weighted_rows: int) -> None:
    if not n_weighted_rows:
        raise ValueError("Every sample_weight is zero. At least one weight must be positive.")
