"""Each column alone against the target: its information, and the test of its best form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels import forms
from .._kernels.compile import Array
from .._settings import GRIDS, LEVELS_SHARE, RICHER_MARGIN, SHAPE_SHARE, WIDTH
from .._tables.counting import cross_count
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .._tables.threads import slices
from .bases import AS_LEVELS, N_SMOOTH, Bases
from .chi2 import (
    Tests,
    best_form,
    chi2_pvalue,
    cost_of,
    is_well_filled,
    moment_matched,
    wilks_g,
    williams_corrected,
)
from .counted import stratified_g
from .grids import counted_information, fine_information, is_ranked, measure_grids, pooled_test
from .targets import Tabulated, Target

AS_EXACT_LEVELS, AS_SHAPE = 3, 4  # the forms that follow those of `Bases`
_CLEAR = 1e-3  # the p-value under which a number is scored as codes
_SCORE, _STATISTIC, _DOF, _PVALUE, _INFORMATION, _DECISIVE, _EVIDENCE, _FORM, _INFLATION, _FINE = (
    range(10)
)


@dataclass
class Marginal:
    """One entry per column."""

    tests: Tests
    mutual_info: Array
    decisive: Array  # the p-value, made safe for small cells where it is the textbook's
    evidence: Array
    form: Array
    inflation: Array  # how much more a statistic varies than it would on so many plain rows


def _form_tests(
    schema: Schema, target: Tabulated, tables: list[Array], smooth: Array, dof: Array
) -> Array:
    """For each view of the target and each form: G, df, the two traces, the floor and the cost."""
    counts, found = tables[0].sum(axis=1), []
    for sums, variances, rank, share in target.moments(tables):
        out = np.zeros((3, 3, len(counts)))
        forms.project_outputs(sums, variances, smooth, counts, out)
        floor = 1.0
        if schema.sampling.is_weighted:
            floor = variances.sum(axis=(1, 2)) / schema.n / max(rank, 1)
        own = np.empty((6, *dof.shape))
        own[0] = wilks_g(out[0] / schema.n, schema.n - 1, dof, rank)
        own[1] = dof * rank
        own[2:4] = out[1:]
        own[4], own[5] = floor, Bases.costs(dof) + cost_of(share)
        found.append(own)
    return np.concatenate(found, axis=1)


def _measure(
    schema: Schema, target: Tabulated, tables: list[Array], ranked: Array, smooth: Array, dof: Array
) -> Array:
    """The rows of a `Marginal`, from the columns' tables against the target."""
    tests = _form_tests(schema, target, tables, smooth, dof)
    out, j = np.zeros((10, dof.shape[1])), target.columns[0]
    if not target.follows_model:
        grid = measure_grids(schema, tables, ranked, bool(is_ranked(schema, j)))
        out[_SCORE], out[_FINE] = grid.estimate, grid.wants_finer
        cost = cost_of(SHAPE_SHARE / len(GRIDS) ** (ranked + int(target.is_quantity)))
        if not target.is_quantity:  # the only grid of two discrete columns is the form of levels
            grid.test[:, ~ranked] = pooled_test(schema, tables, ~ranked, grid.test[1, ~ranked])
        own = *grid.test, tests[4, 0], cost
        tests = np.concatenate([tests, np.array(own)[:, None]], axis=1)
    statistic, nominal, trace, trace_of_square, floor, costs = tests
    matched, effective = moment_matched(statistic, nominal, trace, trace_of_square, floor)
    shown = matched / np.maximum(effective, 1e-300) * nominal

    # Where a table of two discrete columns is well filled, the textbook's G-test takes over.
    is_counted = ~ranked & schema.discrete[j] & (not target.follows_model)
    is_textbook = np.zeros(len(ranked), bool)
    if (counted := np.flatnonzero(is_counted)).size:
        g, g_dof, excess = stratified_g(tables[0][counted, None])
        out[_INFORMATION, counted] = g / (2 * schema.n)
        applies = schema.sampling.counts_are_rows and not target.is_quantity
        filled = is_well_filled(g_dof, excess) & applies
        at, g, g_dof, excess = (own[filled] for own in (counted, g, g_dof, excess))
        richest = 2 - (dof[::-1, at] > 0).argmax(axis=0), at
        shown[richest], matched[richest] = g, williams_corrected(g, g_dof, excess)
        nominal[richest] = effective[richest] = g_dof
        out[_SCORE, at] = np.maximum(g - g_dof, 0) / (2 * schema.n)
        is_textbook[at] = True
        costs[:, at] *= np.count_nonzero(dof[:, at], axis=0) > 1  # the only test needs no share

    out[_EVIDENCE], form, enough = best_form(matched, effective, costs)
    best = form, np.arange(len(form))
    shares = np.exp(-costs[best] / 2)
    out[_STATISTIC], out[_DOF] = shown[best], nominal[best]
    pvalues = chi2_pvalue(matched[best], effective[best])
    out[_DECISIVE] = np.minimum(pvalues / shares, 1)
    at = is_textbook & (shown[best] > matched[best]) & (effective[best] == nominal[best])
    if at.any():
        pvalues[at] = chi2_pvalue(out[_STATISTIC, at], out[_DOF, at])
    out[_PVALUE] = np.minimum(pvalues / shares, 1)
    by_grid = AS_SHAPE if target.is_quantity else AS_LEVELS
    out[_FORM] = np.where(enough <= AS_LEVELS, enough, by_grid)
    simplest = (dof > 0).argmax(axis=0), best[1]
    out[_INFLATION] = np.maximum(trace[simplest] / np.maximum(nominal[simplest], 1), floor[0])
    if target.follows_model:
        out[_SCORE] = np.maximum(out[_STATISTIC] - out[_DOF], 0) * out[_INFLATION] / (2 * schema.n)
    out[_INFORMATION] = np.where(is_counted, out[_INFORMATION], out[_SCORE])
    return out


def _exact_tables(block: Block, schema: Schema, target: Tabulated, columns: Array) -> Array:
    """(tallies, columns, keys, levels), as wide as the widest column."""
    tallies, width = target.tallies(block), schema.n_common[columns].max() + 1

    def count(j: int) -> list[Array]:
        levels = schema.pooled(j, block.exact[j])[0]
        return [cross_count(keys, size, levels, width, own) for keys, size, own in tallies]

    counts = block.threads.map(count, columns.tolist(), 3 * len(columns) * block.n_rows)
    return np.array(counts, float).swapaxes(0, 1)


def _measure_exact_levels(table: Table, target: Tabulated, found: Array, at: Array) -> None:
    """Whole numbers may be codes in no order, and a category may have more levels than a byte."""
    schema = table.schema
    every = np.flatnonzero(schema.has_many_levels[at])
    step = max(1, 2**20 // (schema.n_common[at].max() * target.n_keys + 1))
    for places in (every[batch] for batch in slices(len(every), step)):
        tables = list(
            map(np.ascontiguousarray, table.sum(_exact_tables, schema, target, at[places]))
        )
        dof = np.zeros((3, len(places)), np.intp)
        ordered = schema.ordered[at[places]]
        dof[AS_LEVELS] = np.count_nonzero(tables[0].any(axis=1), axis=1) - 1
        no_smooth = np.empty((len(places), 0, tables[0].shape[2]), np.float32)
        own = _measure(schema, target, tables, np.zeros(len(places), bool), no_smooth, dof)
        shares = np.where(ordered, LEVELS_SHARE, 1)
        own[[_PVALUE, _DECISIVE]] = np.minimum(own[[_PVALUE, _DECISIVE]] / shares, 1)
        own[_EVIDENCE] -= cost_of(shares)
        binned = found[_SCORE, places]
        as_codes = np.maximum(binned, own[_SCORE] * (own[_PVALUE] < _CLEAR))
        own[[_SCORE, _INFORMATION]] = np.where(ordered, as_codes, own[[_SCORE, _INFORMATION]])
        better = ~ordered | (own[_EVIDENCE] > found[_EVIDENCE, places])
        is_needed = ~ordered | (own[_EVIDENCE] > RICHER_MARGIN * found[_EVIDENCE, places])
        own[_FORM] = np.where(is_needed, AS_EXACT_LEVELS, found[_FORM, places])
        found[:, places[better]] = own[:, better]


def measure_against(
    table: Table, bases: Bases, target: Tabulated, columns: range, fills: bool
) -> Array:
    """One pass counts the columns against the target. It `fills` in their bases, if asked to."""
    schema, at = table.schema, np.arange(columns.start, columns.stop)

    def summer(block: Block) -> Callable[[slice], tuple[Array, ...]]:
        tallies = target.tallies(block)
        return lambda batch: tuple(
            block.codes.count(at[batch], k, (size, WIDTH), w) for k, size, w in tallies
        )

    def finish(batch: slice, counts: tuple[Array, ...]) -> Array:
        own = slice(columns.start + batch.start, columns.start + batch.stop)
        tables = [c.astype(float, copy=False) for c in counts]
        if fills:
            bases.fill(own, tables[0].sum(axis=1))
        return _measure(
            schema, target, tables, is_ranked(schema, own), bases.smooth[own], bases.dof(own)
        )

    size = WIDTH * max(target.n_keys, N_SMOOTH)
    found = np.hstack(table.by_columns(summer, finish, len(at), size))
    _measure_exact_levels(table, target, found, at)
    j = target.columns[0]
    if not target.follows_model and schema.discrete[j]:
        for i in np.flatnonzero(~schema.ordered[at] & (schema.n_exact[at] > 0)):
            found[_INFORMATION, i] = counted_information(table, at[i], j)
    return found


def refine(table: Table, found: Array, columns: range, j: int) -> None:
    """Where the finest grid was much the best, finer ones may tell more."""
    if (at := np.flatnonzero(found[_FINE])).size:
        fine = fine_information(table, np.column_stack([columns.start + at, np.full(len(at), j)]))
        found[_SCORE, at] = found[_INFORMATION, at] = np.maximum(found[_SCORE, at], fine)


def measure_columns(table: Table, bases: Bases, target: Target) -> Marginal:
    """Against several targets, a column counts for the one that it tells most about."""
    columns, parts = range(table.schema.n_features), list[Array]()
    for part in target.parts:
        assert isinstance(part, Tabulated)
        parts.append(measure_against(table, bases, part, columns, not parts))
        refine(table, parts[-1], columns, part.columns[0])
    found = parts[0]
    if len(parts) > 1:
        every = np.array(parts)
        found = every[every[:, _EVIDENCE].argmax(axis=0), :, np.arange(len(columns))].T
        found[[_SCORE, _INFORMATION]] = every[:, [_SCORE, _INFORMATION]].max(axis=0)
        found[[_PVALUE, _DECISIVE]] = np.minimum(found[[_PVALUE, _DECISIVE]] * len(parts), 1)
        found[_EVIDENCE] -= cost_of(1 / len(parts))
    found[_SCORE] = np.minimum(found[_SCORE], found[_INFORMATION])
    inflation = found[_INFLATION] if table.schema.sampling.is_weighted else np.ones(len(columns))
    evidence = found[_INFORMATION], found[_DECISIVE], found[_EVIDENCE]
    return Marginal(Tests(*found[:4]), *evidence, found[_FORM].astype(np.intp), inflation)
