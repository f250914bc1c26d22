"""A first look at every column, from histograms of the model's residuals.

These statistics ignore what the model already spans, so they are quick and err on the low side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.screen import CURVE, LEVELS, TREND, screen
from ..._tables.bundles import margins
from ..._tables.grouping import ALL_ROWS, Grouping
from ..._tables.schema import Resolution
from ..._tables.table import Layout, Table, layouts
from .. import Tests, chi2_pvalue
from .evidence import KIND_SHARES, Views, surprise
from .model import Model
from .sums import residual_histograms


@dataclass
class Screen:
    """Arrays of (columns, kinds, views). A kind that a column does not have has no dof."""

    columns: Array
    statistic: Array
    dof: Array
    shares: Array

    @staticmethod
    def joined(screens: Sequence["Screen"]) -> "Screen":
        if len(screens) == 1:
            return screens[0]
        return Screen(*map(np.concatenate, zip(*(vars(s).values() for s in screens), strict=True)))

    def take(self, places: Array) -> "Screen":
        return Screen(*(values[places] for values in vars(self).values()))

    def best(self) -> tuple[Array, Array, Array]:
        """For each column: its greatest surprise, and the kind and view that gave it."""
        values = surprise(self.statistic, self.dof, self.shares)
        values = values.reshape(len(values), 3 * values.shape[2])
        best = values.argmax(axis=1)
        return values[np.arange(len(best)), best], *np.divmod(best, self.dof.shape[2])

    def as_tests(self, n: float) -> Tests:
        _, kind, view = self.best()
        each = np.arange(len(kind))
        statistic, dof = self.statistic[each, kind, view], self.dof[each, kind, view]
        pvalue = np.minimum(chi2_pvalue(statistic, dof) / self.shares[each, kind, view], 1)
        return Tests(np.maximum(statistic - dof, 0) / (2 * n), statistic, dof, pvalue)


def screen_histogram(
    table: Table, resolution: Resolution, layout: Layout, sums: Array, views: Views
) -> Screen:
    schema, columns = table.schema, layout.columns
    n_points = (resolution.sizes - schema.has_gaps)[columns] * schema.ordered[columns]
    smooth = (n_points > 1) & (resolution.sizes[columns] > 2)
    curves = resolution is schema.fine
    statistic = np.zeros((len(columns), 3, len(views.mixing)))
    information = np.zeros((len(columns), 3, sums.shape[2] // 2))

    def test(part: slice) -> None:
        starts, scores = layout.starts[part.start : part.stop + 1], resolution.starts[columns[part]]
        outputs = statistic[part], information[part]
        screen(
            sums, starts, resolution.scores, scores, smooth[part], curves, views.mixing, *outputs
        )

    work = sums.size * (10 + views.mixing.shape[1])
    table.threads.map(test, table.threads.split(len(columns), work))
    dof = views.dof(information)
    bends = curves & (n_points > 4)
    dof[~bends, CURVE] = 0
    shares = np.where(smooth[:, None], KIND_SHARES, 1.0)
    shares[smooth & ~bends, LEVELS] = 1 - KIND_SHARES[TREND]
    return Screen(columns, statistic * views.shrink, dof, shares[:, :, None] * views.shares)


def screen_main_effects(model: Model, views: Views, columns: Array) -> Screen:
    return _screen(model, views, model.table.schema.fine, columns, [[ALL_ROWS]])[0]


def screen_interactions(
    model: Model, views: Views, columns: Array, bundles: list[list[Grouping]]
) -> list[Screen]:
    """One screen for each grouping. Those of a bundle share a pass, on their joint cells."""
    return _screen(model, views, model.table.schema.coarse, columns, bundles)


def _screen(
    model: Model,
    views: Views,
    resolution: Resolution,
    columns: Array,
    bundles: list[list[Grouping]],
) -> list[Screen]:
    table, strata = model.table, [reduce(mul, bundle) for bundle in bundles]
    width = 2 * model.family.n_outputs * sum(grouping.n_cells for grouping in strata)
    batches = [
        [
            screen_histogram(table, resolution, layout, sums, views)
            for bundle, joint in zip(
                bundles,
                table.sum(residual_histograms, model.predictor, layout, strata),
                strict=True,
            )
            for sums in margins(joint, bundle)
        ]
        for layout in layouts(table.schema, resolution, columns, width)
    ]
    return [Screen.joined(screens) for screens in zip(*batches, strict=True)]
