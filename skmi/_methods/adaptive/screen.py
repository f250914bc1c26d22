"""One pass that tries every column against a path's residuals, alone and times its picks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._kernels import forms, histogram, products
from ..._kernels.compile import Array
from ..._kernels.vectors import LANES, aligned_empty
from ..._settings import SCREEN_VALUES, WIDTH
from ..._statistics.algebra import as_float32
from ..._statistics.bases import CONSTANT, Bases, Function
from ..._statistics.chi2 import best_form
from ..._statistics.design import Design, Residuals
from ..._tables.schema import Schema
from ..._tables.table import Block
from ..._tables.threads import slices
from ..problem import Problem
from .path import Path

SPREAD = -2  # in place of a partner: the lane holds the size of the residual
_MOST_PASSES = 4
_INTERACTING_DIRECTIONS = 4


class Probe(NamedTuple):
    """Some lanes: rows of the residuals, times each of the `factors`."""

    rows: range
    n_picks: int  # of the prefix whose residuals they are
    factors: tuple[Function, ...] = (CONSTANT,)

    @property
    def partner(self) -> int:
        return self.factors[0][0]


@dataclass(frozen=True)
class Screen:
    """The first probe is the whole path's residual."""

    probes: list[Probe]
    evidence: Array  # (columns, probes), of the best form
    form: Array
    statistics: Array  # (forms, columns), for the first probe
    residual: Residuals


def _plan_probes(path: Path, ranks: dict[int, int]) -> list[Probe]:
    """`ranks` has the number of residual directions for each prefix, the whole path first."""
    problem, probes, start = path.working.problem, [], 0
    for n_picks, rank in ranks.items():
        probes.append(Probe(range(start, start + rank), n_picks))
        start += rank
    rows, n_picks = probes[0].rows[:_INTERACTING_DIRECTIONS], len(path.picks)
    if problem.target.is_quantity:
        probes.append(Probe(rows[:1], n_picks, ((SPREAD, 0, -1, 0),)))
    columns = problem.features.columns(*path.strongest)
    contrasts = [problem.bases.contrasts(j, 4) for j in columns[: LANES * _MOST_PASSES]]
    wanted = [
        (j, own[i], -1, 0)
        for i in range(4)
        for j, own in zip(columns, contrasts, strict=False)
        if i < len(own)
    ]
    n_lanes = LANES * max(_n_passes(path), -(-len(probes[0].rows) // LANES) + (len(rows) > 2))
    room = (n_lanes - sum(len(probe.rows) for probe in probes)) // max(len(rows), 1)
    return probes + [Probe(rows, n_picks, (factor,)) for factor in wanted[: max(room, 0)]]


def _n_passes(path: Path) -> int:
    table = path.working.problem.table
    work = table.n_stored + 30 * table.schema.sampling.n_rows + 3000 * table.schema.n_features
    return int(np.clip(SCREEN_VALUES // work, 1, _MOST_PASSES))


def _lanes(
    block: Block, residuals: Residuals, sources: Array, factors: Design, is_spread: Array
) -> tuple[list[Array], Array]:
    """The values of each pass, and every lane's sum and weighted sum of squares."""
    first, *later = residuals.by_lag(block)
    values = sum(later, first)
    passes = [aligned_empty(block.n_rows, LANES) for _ in range(factors.size // LANES)]
    weights = np.ones(block.n_rows, np.float32) if block.weights is None else block.weights
    inverses = as_float32(1 / np.maximum(weights, 1e-30))

    def fill(block: Block, rows: slice) -> Array:
        tile = factors.plain_tile(block, rows)
        sums = np.zeros((len(passes), 2, LANES))
        tile[: len(sources)] *= values[sources, rows]
        tile[is_spread] = np.abs(tile[is_spread])
        for out, own, into in zip(passes, tile.reshape(len(passes), LANES, -1), sums, strict=True):
            products.interleave(own, inverses[rows], out[rows], into)
        return sums

    return passes, np.hstack(list(block.over_tiles(fill, factors.step, factors.size)))


def run_screen(path: Path, inflation: Array) -> Screen:
    """`inflation` is per column."""
    problem, n_picks = path.working.problem, len(path.picks)
    n_prefixes = max(LANES * _n_passes(path) // 4 // max(problem.target.rank, 1), 1)
    prefixes = [n_picks, *(k for k in (8, 4, 2, 1) if k < n_picks)][:n_prefixes]
    design, coefficients = path.residuals([path.picks[k - 1].stop if k else 0 for k in prefixes])
    probes = _plan_probes(path, dict(zip(prefixes, map(len, coefficients), strict=True)))
    return measure_probes(problem, Residuals(design, np.vstack(coefficients)), probes, inflation)


def measure_probes(
    problem: Problem, residuals: Residuals, probes: list[Probe], inflation: Array
) -> Screen:
    bases, n, p = problem.bases, problem.schema.n, problem.schema.n_features
    screen = Screen(
        probes,
        np.full((p, len(probes)), -np.inf),
        np.zeros((p, len(probes)), np.int8),
        np.zeros((3, p)),
        Residuals(residuals.design, residuals.coefficients[: len(probes[0].rows)]),
    )
    if not probes[0].rows:
        return screen
    lanes = [(i, row, f) for i, own in enumerate(probes) for row in own.rows for f in own.factors]
    owners, sources, partners = np.array([(i, row, f[0]) for i, row, f in lanes], np.intp).T.copy()
    factors = Design()
    is_spread = np.flatnonzero(partners == SPREAD)
    ranks = np.bincount(owners)
    factors.add_coded(bases, [f for _, _, f in lanes] + [CONSTANT] * (-len(lanes) % LANES))

    def summer(block: Block) -> Callable[[slice], tuple[Any, ...]]:
        passes, sums = _lanes(block, residuals, sources, factors, is_spread)
        every = list(zip(passes, sums[0].reshape(-1, LANES), strict=True))
        return lambda batch: (sums, *(block.codes.sum_lanes(batch, *own) for own in every))

    def finish(batch: slice, sums: tuple[Array, ...]) -> None:
        variances = np.maximum(sums[0][1] / n - (sums[0][0] / n) ** 2, 1e-12)[: len(owners)]
        if residuals.design.whitener is not None:  # the inflation allows for the filter
            variances /= variances[0]
        statistics = explained_by_probe(bases, batch, sums[1:], owners, 1 / variances)
        statistics /= inflation[batch, None]
        dof = bases.form_dof[:, batch]
        found = best_form(statistics, dof[:, :, None] * ranks, Bases.costs(dof)[:, :, None])
        screen.evidence[batch], _, screen.form[batch] = found
        screen.statistics[:, batch] = statistics[:, :, 0]

    problem.table.by_columns(summer, finish, p, WIDTH * -(-len(owners) // LANES) * LANES)
    return screen


def explained_by_probe(
    bases: Bases, columns: Any, passes: Any, owners: Array, scales: Array
) -> Array:
    """(forms, columns, probes): the scaled sums of squares of each probe's lanes, added up."""
    out = np.zeros((3, len(passes[0]), owners[-1] + 1))
    for sums, at in zip(passes, slices(len(owners), LANES), strict=True):
        forms.project_lanes(
            sums,
            bases.smooth[columns],
            bases.counts[columns],
            owners[at].copy(),
            scales[at],
            np.empty((6, LANES), np.float32),
            out,
        )
    return out


def _level_sums(
    block: Block, schema: Schema, columns: list[int], residual: Residuals
) -> tuple[Array, ...]:
    values = residual.of(block)
    values = np.vstack(
        [values, np.ones(block.n_rows) if block.weights is None else block.weights],
        dtype=np.float32,
    )

    def add(j: int) -> Array:
        levels, size = schema.pooled(j, block.levels(j))
        out = np.zeros((len(values), size))
        histogram.sum_by_level(values, levels, out)
        return out

    return tuple(block.threads.map(add, columns, len(columns) * values.size))


def level_means(
    path: Path, residual: Residuals, columns: list[int]
) -> list[tuple[Array, float, int]]:
    """For each column of many levels: the residual's mean by level, the sum of squares that those
    explain, and the number of levels."""
    found, problem = [], path.working.problem
    every = problem.table.sum(_level_sums, problem.schema, columns, residual) if columns else ()
    for sums in every:
        means = sums[:-1] / np.maximum(sums[-1], 1e-30)
        found.append((means, float((means * sums[:-1]).sum()), int(np.count_nonzero(sums[-1]))))
    return found
