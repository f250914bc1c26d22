"""The functions of each column's codes that models are made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels import information
from .._kernels.compile import Array
from .._kernels.information import CUBE, GAP, SQUARE, TREND
from .._settings import (
    CATEGORY_SHARE,
    CURVE_SHARE,
    FEW_VALUES,
    LEVELS_SHARE,
    TREND_SHARE,
    WIDTH,
)
from .._tables.schema import Schema
from .._tables.table import Table
from .chi2 import cost_of

AS_TREND, AS_CURVE, AS_LEVELS = range(3)
N_SMOOTH = 4  # a column's functions from this one on mark its codes, one each
Function = tuple[int, int, int, int]  # a column and which of its functions, then a factor or -1
CONSTANT: Function = (-1, 0, -1, 0)


@dataclass(frozen=True)
class Bases:
    schema: Schema
    counts: Array  # (columns, codes)
    smooth: Array  # (columns, N_SMOOTH, codes)

    @staticmethod
    def blank(schema: Schema) -> "Bases":
        size = len(schema.ordered)
        return Bases(schema, np.zeros((size, WIDTH)), np.zeros((size, N_SMOOTH, WIDTH), np.float32))

    def fill(self, columns: slice, counts: Array) -> None:
        self.counts[columns] = counts
        information.smooth_bases(
            self.counts[columns],
            self.schema.ordered[columns],
            np.empty((5, WIDTH)),
            self.smooth[columns],
        )

    def count(self, table: Table, columns: range) -> "Bases":
        """Fill in these columns by a pass of their own."""

        def summer(block):  # type: ignore[no-untyped-def]
            keys = np.zeros(block.n_rows, np.int32)
            return lambda at: block.codes.count(
                np.array(columns[at]), keys, (1, WIDTH), block.weights
            )

        def finish(at: slice, counts: Array) -> None:
            self.fill(slice(columns.start + at.start, columns.start + at.stop), counts[:, 0])

        table.by_columns(summer, finish, len(columns), WIDTH)
        return self

    def dof(self, columns: slice) -> Array:
        """(forms, columns). A form that repeats another, or has too few rows, gets 0."""
        ordered, counts = self.schema.ordered[columns], self.counts[columns]
        levels = np.maximum(np.count_nonzero(counts, axis=1) - 1, 0)
        trend = np.minimum(levels, 1 + (counts[:, -1] > 0)) * ordered
        curve = np.minimum(levels, trend + 2) * ordered
        is_filled = ~ordered | (FEW_VALUES * levels <= self.schema.n)
        return np.array([trend, curve * (curve > trend), levels * (is_filled & (levels > curve))])

    @cached_property
    def form_dof(self) -> Array:
        return self.dof(slice(None))

    @staticmethod
    def costs(dof: Array) -> Array:
        """What each form pays for being one of several."""
        shares = np.array([[TREND_SHARE], [CURVE_SHARE], [LEVELS_SHARE]])
        return np.where(np.count_nonzero(dof, axis=0) > 1, cost_of(shares), cost_of(CATEGORY_SHARE))

    def functions(self, column: int, form: int) -> tuple[Function, ...]:
        if form == AS_LEVELS or not self.schema.ordered[column]:
            rows = (N_SMOOTH + np.flatnonzero(self.counts[column])[1:]).tolist()
        else:
            rows = [TREND, GAP] if self.counts[column, -1] else [TREND]
            if form != AS_TREND:
                rows = [*rows, SQUARE, CUBE][: self.form_dof[form, column] or 2]
        return tuple((column, row, -1, 0) for row in rows)

    def contrasts(self, column: int, most: int) -> list[int]:
        """The few functions by which a column takes part in interactions."""
        if self.schema.ordered[column]:
            present = self.smooth[column].any(axis=1)
            return [row for row in (TREND, SQUARE, GAP) if present[row]]
        codes = np.flatnonzero(self.counts[column])
        return (N_SMOOTH + codes[: min(len(codes) - 1, most)]).tolist()

    def lookups(self, columns: Array, rows: Array) -> Array:
        """Each function's value at each code, with mean 0 and variance 1. Column -1 gives ones."""
        out = self.smooth[columns, np.minimum(rows, N_SMOOTH - 1)]
        if (marks := np.flatnonzero(rows >= N_SMOOTH)).size:
            codes = rows[marks] - N_SMOOTH
            shares = self.counts[columns[marks], codes, None] / self.schema.n
            centred = (np.arange(WIDTH) == codes[:, None]) - shares
            out[marks] = centred / np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
        out[columns < 0] = 1
        return out
