"""Whether a candidate is exactly a function of picks, and so adds nothing whatever a test says."""

from functools import partial

import numpy as np

from ..._kernels.compile import Array
from ..._settings import N_NEIGHBOURS, RARE_LEVEL
from ..._statistics.algebra import orthonormalised, times
from ..._statistics.unbinned import Unbinned
from ..._tables.counting import stratify
from ..._tables.table import Block, Table
from .hypotheses import Hypothesis, Relations

_ROUNDING = 1e-5  # of a column's spread, above the error of float32 values


def _steps(z: Array, x: Array) -> Array:
    """How often x rises, and falls, in the order of z. Where z cannot tell, it counts as both."""
    z, x = z[order := z.argsort()], x[order]
    is_gap = z != z
    is_tied = (z[1:] == z[:-1]) | (is_gap[1:] & is_gap[:-1])
    is_same = (x[1:] == x[:-1]) | ((x[1:] != x[1:]) & (x[:-1] != x[:-1]))
    is_step = ~is_same & (is_gap[1:] == is_gap[:-1])
    return (is_step & (is_tied | ~np.array([x[1:] < x[:-1], x[1:] > x[:-1]]))).sum(axis=1)


def _block_steps(given: int, column: int, block: Block) -> Array:
    return _steps(block.values(given), block.values(column))


def _spans(given: int, column: int, size: int, block: Block) -> list[Array]:
    """By level: the least value of a number, the least of its negative, and -1 if it has gaps."""
    values, levels = block.values(given).astype(float), block.levels(column)
    spans = np.full((3, size), np.inf)
    for span, own in zip(
        spans, (values, -values, np.where(values != values, -1.0, 0)), strict=True
    ):
        np.fmin.at(span, levels, own)
    return [spans]


def _sum_of(parts: Array, total: Array) -> tuple[Array, float, float] | None:
    """The parts' coefficients, a constant and the error allowed, if they give the total."""
    values = np.vstack([parts, total])
    values = values[:, (np.abs(values) < 1e100).all(axis=0)]
    if values.shape[1] < RARE_LEVEL * len(values):
        return None
    means = values.mean(axis=1)
    centred = values - means[:, None]
    gram = times(centred, centred.T)
    loadings, basis = orthonormalised(gram[:-1], _ROUNDING**2)
    if not gram[-1, -1] - (loadings**2).sum() < _ROUNDING**2 * gram[-1, -1]:
        return None
    coefficients, spread = (loadings * basis).sum(axis=0), centred[-1].std()
    coefficients *= np.abs(coefficients) * centred[:-1].std(axis=1) > _ROUNDING * spread
    return coefficients, means[-1] - (coefficients * means[:-1]).sum(), 10 * _ROUNDING * spread


def _n_wrong(
    parts: dict[int, float], column: int, constant: float, error: float, block: Block
) -> int:
    """A gap in a part may count as zero, or leave a gap in the total."""
    total, has_gap = block.values(column).astype(float), np.zeros(block.n_rows, bool)
    left = total - constant
    for j, coefficient in parts.items():
        is_known = np.isfinite(values := block.values(j))
        left -= coefficient * np.where(is_known, values.astype(float), 0)
        has_gap |= ~is_known
    return int(np.count_nonzero(~np.where(np.isfinite(total), np.abs(left) <= error, has_gap)))


class Formulas:
    """A sample suggests a formula, and then every row must bear it out."""

    def __init__(self, table: Table, relations: Relations, unbinned: Unbinned) -> None:
        self._table, self._relations, self._unbinned = table, relations, unbinned

    def _follows(self, column: int, given: int) -> bool:
        """As a rank or a logarithm follows its number."""
        self._unbinned.prepare([column, given])
        if _steps(self._unbinned.sampled[given], self._unbinned.sampled[column]).all():
            return False
        return not self._table.sum(partial(_block_steps, given, column)).all()

    def _is_cut_from(self, column: int, given: int) -> bool:
        """Whether each level is one stretch of a number."""
        size = self._table.schema.n_levels(column)
        spans = self._table.holding([given]).sum(partial(_spans, given, column, size))
        lows, negated, gaps = np.min(spans, axis=0)
        order = lows.argsort()
        return bool((gaps < 0).sum() < 2 and (-negated[order[:-1]] < lows[order[1:]]).all())

    def _is_sum(self, column: int, numbers: list[int]) -> bool:
        """Of any multiples. Parts may be unrelated to each other, but not to their total."""
        self._unbinned.prepare([column, *numbers])
        sampled = self._unbinned.sampled
        if not (found := _sum_of(np.array([sampled[j] for j in numbers]), sampled[column])):
            return False
        parts = {j: own for j, own in zip(numbers, found[0].tolist(), strict=True) if own}
        return not self._table.sum(partial(_n_wrong, parts, column, *found[1:]))

    def _is_fixed(self, column: int, given: list[int]) -> bool:
        """By the combinations of some levels, if those recur."""
        strata = stratify(self._table, given)
        recur = len(strata) <= self._table.schema.sampling.n_rows / RARE_LEVEL
        return recur and len(strata.split(self._table, column)) == len(strata)

    def holds(self, hypothesis: Hypothesis) -> bool:
        (column, *rest), schema = hypothesis.columns, self._table.schema
        if rest or not hypothesis.neighbours:
            return False
        levels = [j for j in hypothesis.neighbours if schema.discrete[j]][:N_NEIGHBOURS]
        if schema.discrete[column] and levels and self._is_fixed(column, levels):
            return True
        nearest = next((j for j in hypothesis.neighbours if schema.ordered[j]), None)
        if nearest is None:
            return False
        if not schema.ordered[column]:
            return self._is_cut_from(column, nearest)
        kin = self._relations.kin(hypothesis)
        return self._follows(column, nearest) or (len(kin) > 1 and self._is_sum(column, kin))
