"""Number columns as they are, for where binning would lose what matters."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .._kernels.compile import Array
from .._settings import SAMPLE_ROWS
from .._tables.table import Block, Table, sample_of, sample_share
from .design import Design


@lru_cache
def _knot_shares(size: int, n_rows: int) -> Array:
    shares = ndtr(np.linspace(-1, 1, size) * min(ndtri(1 - 1 / max(n_rows, 3)), 3.0))
    shares[0], shares[-1] = 0, 1
    return shares


def quantile_knots(values: Array, weights: Array | None, size: int) -> Array:
    """For each row of `values`, quantiles whose normal scores are evenly spaced, end to end."""
    n_rows = values.shape[1]
    shares = _knot_shares(size, n_rows)
    if weights is None or weights.min() == weights.max():
        return np.sort(values)[:, np.minimum(shares * n_rows, n_rows - 1).astype(np.intp)]
    knots = np.empty((len(values), size), values.dtype)
    for out, own, order in zip(knots, values, np.argsort(values), strict=True):
        through = np.cumsum(weights[order])
        out[:] = own[order.take(through.searchsorted(shares * through[-1], "right"), mode="clip")]
    return knots


def _write_line(
    key: tuple[str, int], knots: Array, heights: Array, block: Block, rows: Any, out: Array
) -> None:
    def compute() -> Array:
        line = np.interp(block.values(key[1]).astype(float), knots, heights).astype(np.float32)
        line[line != line] = 0
        return line

    out[0] = block.remembered(key, compute)[rows]


def sample_values(table: Table, columns: Sequence[int], size: int) -> tuple[Array, Array]:
    """(columns, rows) of unbinned values in a sample, and its weights."""
    share = sample_share(table.schema, size)

    def take(block: Block) -> tuple[list[Array], list[Array]]:
        at = sample_of(block.n_rows, share)
        weights = np.ones(block.n_rows) if block.weights is None else block.weights
        return [np.array([block.values(j)[at] for j in columns], float)], [weights[at]]

    values, weights = table.holding(columns).sum(take)
    return np.hstack(values), np.concatenate(weights)


class Unbinned:
    """Each column as a broken line through some quantiles, which makes it about normal."""

    def __init__(self, table: Table) -> None:
        self._table, self._lines = table, dict[int, tuple[Array, Array]]()
        self.sampled = dict[int, Array]()  # each column's values on the same few rows
        self.n_knots = max(
            int(min(table.schema.n, table.schema.sampling.n_rows, 30_000) ** (1 / 3)), 3
        )

    def prepare(self, columns: Sequence[int]) -> None:
        new = [j for j in columns if j not in self._lines and self._table.schema.ordered[j]]
        if not new:
            return
        sample, weights = sample_values(self._table, new, SAMPLE_ROWS)
        for j, values in zip(new, sample, strict=True):
            known = np.abs(values) < 1e300
            own, weight = (
                (values[known], weights[known]) if known.any() else (np.zeros(1), np.ones(1))
            )
            knots, places = np.unique(
                quantile_knots(own[None], weight, self.n_knots)[0], return_inverse=True
            )
            heights = np.bincount(places, np.linspace(-3, 3, self.n_knots)) / np.bincount(places)
            self._lines[j] = knots, heights
            few = sample_of(len(values), SAMPLE_ROWS / 2 / len(values))
            self.sampled[j] = values[few]

    def sampled_score(self, column: int) -> Array:
        return np.nan_to_num(np.interp(self.sampled[column], *self._lines[column]))

    def knots(self, column: int, size: int) -> Array:
        """About `size` places on the column's score."""
        heights = self._lines[column][1]
        if size % self.n_knots:
            knots = np.linspace(heights[0], heights[-1], size) * (1 - 1.5 / size)
            knots[[0, -1]] = heights[[0, -1]]
            return knots
        parts = size // self.n_knots  # of each stretch between the score's own knots
        ends = np.arange(len(heights)) * parts
        return np.interp(np.arange(ends[-1] + 1), ends, heights)

    def add_score(self, design: Design, column: int) -> Array:
        return design.add(1, partial(_write_line, ("score", column), *self._lines[column]))

    def add_raw(self, design: Design, column: int) -> Array:
        """The values themselves, about their median and in units of their range."""
        knots = self._lines[column][0]
        middle, span = knots[len(knots) // 2], (knots[-1] - knots[0]) or 1.0
        line = middle + span * np.array([-8.0, 8.0]), np.array([-48.0, 48.0])
        return design.add(1, partial(_write_line, ("raw", column), *line))
