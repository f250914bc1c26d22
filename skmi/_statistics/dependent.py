"""Every column alone against some residuals, when rows come in groups or in a series."""

from collections.abc import Callable

import numpy as np

from .._kernels.compile import Array
from .._settings import WIDTH
from .._tables.table import Block, Table
from .bases import AS_LEVELS, Bases
from .chi2 import best_form, chi2_pvalue, moment_matched
from .design import Residuals


def _form_sums(each: Array) -> Array:
    """From sums by (column, output, unit, function): the statistic and the variance's traces."""
    variance = each.swapaxes(2, 3) @ each
    sums = (
        (np.ones(each.shape[2]) @ each) ** 2,
        variance.diagonal(0, 2, 3),
        (variance**2).sum(axis=3),
    )
    return np.array([own.sum(axis=(1, 2)) for own in sums])


def test_by_units(
    table: Table, bases: Bases, columns: Array, residuals: Residuals, rank: int
) -> Array:
    """Rows of the statistic, df, p-value, evidence, form and inflation of the variance.

    The residuals must have unit variance.
    """
    schema, n_units = table.schema, table.schema.sampling.n_units

    def summer(block: Block) -> Callable[[slice], Array]:
        assert block.units is not None
        lags = [
            (np.roll(block.units, -lag), own.astype(float))
            for lag, own in enumerate(residuals.by_lag(block))
        ]

        def by_unit(at: Array, k: int) -> Array:
            first, *rest = (
                block.codes.count(at, units, (n_units, WIDTH), own[k]) for units, own in lags
            )
            return sum(rest, first)

        return lambda batch: np.stack(
            [by_unit(columns[batch], k) for k in range(len(lags[0][1]))], 1
        )

    def finish(batch: slice, sums: Array) -> Array:
        at = columns[batch]
        found, dof = np.zeros((3, 3, len(at))), bases.form_dof[:, at] * rank
        dof[AS_LEVELS] *= ~schema.ordered[at]
        each = sums @ bases.smooth[at, None].swapaxes(2, 3).astype(float) / schema.n**0.5
        found[:, 0], found[:, 1] = _form_sums(each[..., :2]), _form_sums(each)
        if (own := np.flatnonzero(dof[AS_LEVELS])).size:
            counts = bases.counts[
                at[own], None, None, : np.flatnonzero(bases.counts[at[own]].any(axis=0))[-1] + 1
            ]
            levels = sums[own, ..., : counts.shape[3]]
            centred = levels - levels.sum(axis=3, keepdims=True) * counts / schema.n
            found[:, AS_LEVELS, own] = _form_sums(centred / np.sqrt(np.maximum(counts, 1e-100)))
        # A filter shrinks a slow column's variance, so in a series there is no floor to it.
        floor = 1e-9 if schema.sampling.time_ordered or schema.sampling.is_weighted else 1.0
        matched, effective = moment_matched(found[0], dof, found[1], found[2], floor)
        costs = Bases.costs(dof)
        evidence, form, enough = best_form(matched, effective, costs)
        best, simplest = (form, np.arange(len(at))), ((dof > 0).argmax(axis=0), np.arange(len(at)))
        pvalue = np.minimum(
            chi2_pvalue(matched[best], effective[best]) * np.exp(costs[best] / 2), 1
        )
        # A real effect adds to the sums of all the units alike, and that is no variance.
        trace = np.maximum(found[1] - found[0] / n_units, found[1] / 10)
        inflation = np.maximum(trace[simplest] / np.maximum(dof[simplest], 1), floor)
        statistic = matched[best] / np.maximum(effective[best], 1e-300) * dof[best]
        return np.array([statistic, dof[best], pvalue, evidence, enough, inflation])

    size = n_units * WIDTH * len(residuals.coefficients)
    return np.hstack(table.by_columns(summer, finish, len(columns), size))
