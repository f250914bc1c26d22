"""Warnings of what makes a selection misleading: rows that are alike, and a leak of the target."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._kernels.compile import Array
from ._kernels.information import TREND
from ._methods.problem import Problem
from ._statistics.design import Design
from ._tables.table import Block, spread_rows

_WINDOW, _COLUMNS = 4096, 64  # the most that are looked at
_NEAR_LAGS = 1, 7  # a week apart, days can be more alike than neighbours are
_ALIKE = 0.65  # near rows' mean squared difference, as a share of far rows'
_LEAK_SHARE, _LEAK_NATS, _LEAK_ROWS = 0.95, 2.5, 500  # 2.5 nats is a correlation of 0.997


def _n_alike(values: Array) -> int:
    """In how many rows of `values` neighbours are more alike than sorting explains."""
    n = values.shape[1]
    lags = *_NEAR_LAGS, max(n // 40, 20)
    *near, far = (((values[:, lag:] - values[:, :-lag]) ** 2).mean(axis=1) for lag in lags)
    alike = values[np.min(near, axis=0) < min(_ALIKE, 1 - 6 / n**0.5) * far]
    n_runs, n_values = (np.count_nonzero(np.diff(own), 1) + 1 for own in (alike, np.sort(alike)))
    return int(np.count_nonzero(n_runs > 1.5 * n_values))


def _first_rows(problem: Problem, columns: list[int]) -> Array:
    """Each column's trend or first contrast, in the first rows of the first block."""
    bases, design = problem.bases, Design()
    design.add_coded(bases, [(j, (bases.contrasts(j, 1) or [TREND])[0], -1, 0) for j in columns])
    return problem.table.sum(_window, design)[0]


def _window(block: Block, design: Design) -> list[Array]:
    return [design.plain_tile(block, slice(0, min(block.n_rows, _WINDOW)))]


def warn_of_dependent_rows(problem: Problem) -> None:
    """Only if both the target and some columns are alike can a useless column seem to inform."""
    sampling, p = problem.schema.sampling, problem.schema.n_features
    if sampling.n_units or sampling.n_rows < 100 or sampling.weight_type == "frequency":
        return
    targets = _first_rows(problem, list(problem.target.columns))
    if targets.shape[1] < 100 or not _n_alike(targets):
        return
    tile = _first_rows(problem, spread_rows(p, min(p, _COLUMNS)).tolist())
    if _n_alike(tile) >= min(p, 2):
        warnings.warn(
            "Neighbouring rows are much alike, in the target and in the columns, as in a panel or "
            "a time series. The test takes rows as independent, so it may keep useless columns. "
            "Pass groups= to fit if rows belong to the same subjects, or set time_ordered=True.",
            UserWarning,
            stacklevel=5,
        )


def warn_of_leaks(
    problem: Problem, scores: Array, information: Array, names: Sequence[Any]
) -> None:
    entropy = problem.target.entropy
    if (
        len(problem.target.columns) > 1
        or problem.schema.sampling.n_rows < _LEAK_ROWS
        or len(scores) < 2
    ):
        return
    if entropy is None:
        j = problem.target.columns[0]
        counts = problem.bases.counts[j] / problem.schema.n
        tied = -(counts[counts > 0] * np.log(counts[counts > 0])).sum()
        leaks = scores >= min(_LEAK_NATS, _LEAK_SHARE * tied)
    else:  # an identifier also determines the target, but scores nothing
        leaks = (information >= _LEAK_SHARE * entropy) & (scores >= entropy / 2)
    if leaks.any():
        found = ", ".join(repr(names[j]) for j in np.flatnonzero(leaks)[:5])
        warnings.warn(
            f"{found}: one column alone all but determines the target, so it may be a leak, "
            "recorded after the outcome or made from it. If so, drop it and fit again, as it "
            "makes the real drivers look redundant.",
            UserWarning,
            stacklevel=5,
        )
