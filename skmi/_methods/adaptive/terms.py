"""Terms: small functions of the codes of a few columns. A model of the target is a sum of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce, wraps
from math import prod
from operator import mul
from typing import Any, TypeVar

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.screen import SCORE_CLIP
from ..._tables.counting import cell_weights
from ..._tables.grouping import ALL_ROWS, Grouping
from ..._tables.schema import MAX_GROUPS, Resolution
from ..._tables.storage import starts_of
from ..._tables.table import Table

T = TypeVar("T")
_MOST_LEVELS = 48  # past these many cells, a term is too wide for the Gram matrix
_MOST_JOINT_CELLS = 128
_SURFACE_GROUPS = 64


@dataclass(frozen=True, eq=False)
class Term:
    """`basis` is (cells, coefficients). A wide term has none, and a coefficient for each cell."""

    grouping: Grouping
    basis: Array | None

    @property
    def columns(self) -> tuple[int, ...]:
        return self.grouping.columns

    @property
    def wide(self) -> bool:
        return self.basis is None

    @cached_property
    def size(self) -> int:
        return self.grouping.n_cells if self.basis is None else self.basis.shape[1]

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """The cell, the coefficient and the value of each non-zero of the basis."""
        if self.basis is None:
            return np.arange(self.size), np.arange(self.size), np.ones(self.size)
        cells, coefficients = self.basis.nonzero()
        return cells, coefficients, self.basis[cells, coefficients]


INTERCEPT = Term(ALL_ROWS, np.ones((1, 1)))


def distinct(*groups: Sequence[Term]) -> list[Term]:
    return list(dict.fromkeys(term for group in groups for term in group))


class Design:
    """Terms laid end to end, as one map from coefficients to the effects of cells."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = list(terms)
        self.groupings = [term.grouping for term in terms]
        self.cell_starts = starts_of([grouping.n_cells for grouping in self.groupings])
        self.starts = starts_of([term.size for term in terms])
        cells, coefficients, values = zip(*(term.entries for term in terms), strict=True)
        lengths = [len(part) for part in values]
        self.cells = np.concatenate(cells) + self.cell_starts[:-1].repeat(lengths)
        self.coefficients = np.concatenate(coefficients) + self.starts[:-1].repeat(lengths)
        self.values = np.concatenate(values)
        bounds = self.starts.tolist()
        self.places = {term: slice(bounds[t], bounds[t + 1]) for t, term in enumerate(terms)}

    @cached_property
    def narrow(self) -> Array:
        """Which coefficients belong to terms that are not wide."""
        return np.array([not term.wide for term in self.terms]).repeat(np.diff(self.starts))


def _remembered(method: Callable[..., T]) -> Callable[..., T]:
    """Terms are compared by identity, so each must be made only once."""

    @wraps(method)
    def wrapper(self: Any, *args: Any) -> T:
        key = (method.__name__, *args)
        if key not in self.made:
            self.made[key] = method(self, *args)
        return self.made[key]

    return wrapper


def _polynomials(scores: Array) -> Array:
    """The normal score, then its square and cube with clipped tails, all on a like scale."""
    clipped = np.minimum(np.maximum(scores, -SCORE_CLIP), SCORE_CLIP)
    basis = np.array([scores, (clipped**2 - 1) / 2**0.5, (clipped**3 - 3 * clipped) / 6**0.5]).T
    basis[np.isnan(scores)] = 0
    return basis


def _hats(scores: Array, n_knots: int) -> Array:
    """A piecewise linear basis whose knots span the scores evenly."""
    low, high = np.nanmin(scores), np.nanmax(scores)
    position = (scores - low) / (high - low) * (n_knots - 1)
    return np.nan_to_num(np.maximum(1 - np.abs(position[:, None] - np.arange(n_knots)), 0))


class Terms:
    """Makes the terms of one table."""

    def __init__(self, table: Table) -> None:
        self.table, self.schema = table, table.schema
        self.made: dict[Any, Any] = {}

    @_remembered
    def by_code(self, column: int) -> Grouping:
        return Grouping.by("code", column, np.arange(self.schema.sizes[column]))

    def _by_group(self, resolution: Resolution, column: int) -> Grouping:
        return Grouping.by(resolution.name, column, self.schema.of(resolution.groups, column))

    def n_values(self, column: int) -> int:
        """How many points a curve in this column has; 0 for a categorical one."""
        schema = self.schema
        return int(schema.sizes[column] - schema.has_gaps[column]) * bool(schema.ordered[column])

    def main(self, column: int) -> Term:
        """The least that a selected column has in the model."""
        return self.trend(column) if self.n_values(column) > 1 else self.levels(column)

    @_remembered
    def trend(self, column: int) -> Term:
        scores = self.schema.scores(column)
        return Term(self.by_code(column), np.where(scores == scores, scores, 0)[:, None])

    @_remembered
    def bends(self, column: int) -> Term:
        """What a smooth curve adds to the trend, with a level for the gaps."""
        scores = self.schema.scores(column)
        basis = _polynomials(scores)[:, 1:]
        if self.schema.has_gaps[column]:
            basis = np.column_stack([basis, np.isnan(scores)])
        return Term(self.by_code(column), basis)

    @_remembered
    def spline(self, column: int, n_knots: int) -> Term:
        if self.n_values(column) <= n_knots:
            return _free(self.by_code(column), 2 * _MOST_LEVELS)
        return Term(self.by_code(column), _hats(self.schema.scores(column), n_knots))

    @_remembered
    def levels(self, column: int) -> Term:
        return _free(self._by_group(self.schema.fine, column), _MOST_LEVELS)

    def count_cells(self, columns: Sequence[int]) -> int:
        """The possible combinations of the columns' coarse groups."""
        return prod(self.schema.coarse.sizes[list(columns)].tolist())

    def can_join(self, columns: Sequence[int]) -> bool:
        return self.count_cells(columns) <= MAX_GROUPS

    @_remembered
    def _product(self, columns: tuple[int, ...]) -> Grouping:
        return reduce(mul, (self._by_group(self.schema.coarse, j) for j in columns))

    @_remembered
    def joint(self, columns: tuple[int, ...]) -> Term:
        """A free effect for each combination of coarse groups. `columns` must be sorted."""
        grouping = self._product(columns)
        if grouping.n_cells > 32:
            grouping = grouping.restricted_to(self.table.sum(cell_weights, grouping) > 0)
        return _free(grouping, _MOST_JOINT_CELLS if len(columns) > 2 else _MOST_LEVELS)

    @_remembered
    def _graded(self, column: int) -> tuple[Grouping, Array]:
        """Groups fine enough for a smooth interaction, and their scores."""
        fine = self.schema.fine
        resolution = fine if fine.sizes[column] <= _SURFACE_GROUPS + 1 else self.schema.coarse
        return self._by_group(resolution, column), resolution.of(resolution.scores, column)

    @_remembered
    def slopes(self, column: int, partners: tuple[int, ...]) -> Term:
        """A trend in `column` for each combination of the partners' coarse groups."""
        strata, (grouping, scores) = self._product(partners), self._graded(column)
        basis = np.eye(strata.n_cells)[:, None] * np.where(scores == scores, scores, 0)[:, None]
        return Term(strata * grouping, basis.reshape(-1, strata.n_cells))

    @_remembered
    def surface(self, first: int, second: int, sides: tuple[int, int] = (1, 1)) -> Term:
        """Products of this many smooth functions of each column. `first` must be the smaller."""
        (a, a_scores), (b, b_scores) = self._graded(first), self._graded(second)
        left, right = (
            _polynomials(scores)[:, :side] if side <= 3 else _hats(scores, side)
            for scores, side in zip((a_scores, b_scores), sides, strict=True)
        )
        basis = left[:, None, :, None] * right[None, :, None, :]
        return Term(a * b, basis.reshape(a.n_cells * b.n_cells, -1))


def _free(grouping: Grouping, most_cells: int) -> Term:
    return Term(grouping, np.eye(grouping.n_cells) if grouping.n_cells <= most_cells else None)
