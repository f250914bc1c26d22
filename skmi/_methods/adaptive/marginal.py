"""Each column alone against the target."""

from dataclasses import dataclass

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.information import entropy_of, g_tests, is_well_filled, williams_corrected
from ..._kernels.screen import LEVELS
from ..._tables.counting import pair_weights, weight_histogram
from ..._tables.grouping import ALL_ROWS
from ..._tables.table import Layout, Table, layouts
from .. import Tests
from .evidence import Views
from .model import Model
from .screening import Screen, screen_histogram
from .sums import residual_histograms

_CLEAR_SIGNAL = 1e-3  # below this p-value the score statistic starts to understate G
_LARGEST_R2 = 1 - 1e-4


@dataclass
class Marginal:
    screen: Screen
    tests: Tests
    mutual_info: Array
    decisive: Array


def measure_columns(null: Model, views: Views) -> Marginal:
    schema = null.table.schema
    measure = _against_classes if schema.n_classes else _against_numbers
    width = 2 * max(schema.n_classes, 2)
    parts = [
        measure(null, views, layout)
        for layout in layouts(schema, schema.fine, np.arange(schema.target), 4 * width)
    ]
    tests = zip(*(vars(part.tests).values() for part in parts), strict=True)
    return Marginal(
        Screen.joined([part.screen for part in parts]),
        Tests(*map(np.concatenate, tests)),
        np.concatenate([part.mutual_info for part in parts]),
        np.concatenate([part.decisive for part in parts]),
    )


def _null_residuals(null: Model, counts: Array, variances: Array) -> Array:
    """What a histogram of residuals would hold. With no columns in the model, counts tell it."""
    schema, weights = null.table.schema, null.family.class_weights
    shares = schema.of(schema.counts, schema.target) / schema.n
    outputs = slice(len(shares) - null.family.n_outputs, None)
    total, share = (counts @ np.ones(len(shares)))[:, None], shares[outputs]
    squared = variances[:, outputs] * (1 - 2 * share)
    squared += (variances @ np.ones(len(shares)))[:, None] * share**2
    per_row = share * (weights[outputs] * (1 - 2 * share) + share * (shares @ weights))
    expected = (variances @ weights**-2)[:, None] * per_row / (shares @ (1 / weights))
    sums = np.empty((len(counts), 1, 2 * len(share)))
    sums[:, 0, ::2] = counts[:, outputs] - total * share
    sums[:, 0, 1::2] = (2 * null.dispersion * expected + squared) / 3
    return sums


def _against_classes(null: Model, views: Views, layout: Layout) -> Marginal:
    table, schema, columns = null.table, null.table.schema, layout.columns
    histogram = table.sum(weight_histogram, layout, null.family.target, table.repeats)
    counts, variances = (np.ascontiguousarray(histogram[:, :, lane]) for lane in range(2))
    sums = _null_residuals(null, counts, variances)
    screen = screen_histogram(table, schema.fine, layout, sums, views)

    discrete = schema.discrete[columns]
    at = np.flatnonzero(discrete | (screen.best()[0] > -np.log(_CLEAR_SIGNAL)))
    g, dof, chance, excess = g_tests(counts[:, None], layout.starts[at], layout.starts[at + 1])
    exact = discrete[at] & is_well_filled(dof, excess) & table.repeats
    textbook = at[exact], LEVELS, 0
    screen.statistic[textbook], screen.dof[textbook] = g[exact], dof[exact]
    tests = screen.as_tests(schema.n)
    screen.statistic[textbook] = williams_corrected(g, dof, excess)[exact]
    decisive = tests.pvalue.copy()
    decisive[at[exact]] = screen.take(at[exact]).as_tests(schema.n).pvalue
    counted = np.maximum(g - np.where(exact, dof, np.maximum(chance, dof)), 0) / (2 * schema.n)
    counted[~exact & (tests.pvalue[at] > _CLEAR_SIGNAL)] = 0
    ceiling = entropy_of(schema.of(schema.counts, schema.target))
    tests.score[at] = np.maximum(tests.score[at], counted)

    mutual_info = np.minimum(tests.score, ceiling)
    mutual_info[at[discrete[at]]] = np.minimum(g[discrete[at]] / (2 * schema.n), ceiling)
    for j in np.flatnonzero(discrete & (schema.fine.sizes < schema.sizes)[columns]):
        mutual_info[j] = _unpooled_information(table, columns[j], ceiling)
    np.minimum(tests.score, mutual_info, out=tests.score)
    return Marginal(screen, tests, mutual_info, decisive)


def _unpooled_information(table: Table, column: int, target_entropy: float) -> float:
    schema = table.schema
    joint = table.sum(pair_weights, column, schema.target, schema.n_classes).sums
    shared = entropy_of(schema.of(schema.counts, column)) + target_entropy - entropy_of(joint)
    return min(max(shared, 0.0), target_entropy)


def _against_numbers(null: Model, views: Views, layout: Layout) -> Marginal:
    table, schema, fine = null.table, null.table.schema, null.table.schema.fine
    (sums,) = table.sum(residual_histograms, null.predictor, layout, [ALL_ROWS])
    screen = screen_histogram(table, fine, layout, sums, views)
    tests = screen.as_tests(schema.n)

    # With the rows' weights for variances, the same statistics are explained sums of squares.
    sums[:, 0, 1] = fine.counts[fine.starts[layout.columns[0]] :][: len(sums)]
    explained = screen_histogram(table, fine, layout, sums, views)
    each, dof = np.arange(len(layout.columns)), explained.dof[:, :, 0]
    r2 = np.minimum(explained.statistic[:, :, 0] / max(schema.n - 1, 1e-9), _LARGEST_R2)
    left = np.maximum(schema.n - 1 - dof, 1e-9) / max(schema.n - 1, 1e-9)
    by_mean = np.maximum(np.log(left / (1 - r2)) / 2, 0) * (dof > 0)
    by_mean = by_mean[each, np.where(dof > 0, by_mean - dof / (2 * schema.n), -np.inf).argmax(1)]
    # A column that moves the mean moves the squared residual too, so the two do not add up.
    by_spread = (screen.statistic - 2 * screen.dof)[:, :, 1] * (screen.dof[:, :, 1] > 0)
    tests.score = np.maximum(by_mean, by_spread.max(axis=1) / (2 * schema.n))
    return Marginal(screen, tests, tests.score.copy(), tests.pvalue)
