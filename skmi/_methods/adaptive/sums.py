"""All that the model needs from the rows. Each function takes a block and returns sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ..._kernels.compile import Array, aligned_zeros, width_of
from ..._kernels.histogram import cell_sums
from ..._kernels.likelihood import (
    binary_residuals,
    fill_design,
    multinomial_residuals,
    normal_residuals,
    predict,
)
from ..._tables.grouping import Grouping
from ..._tables.table import Block, Layout, add_up

_VALUES_PER_TASK = 2**17
_VALUES_PER_SLAB = 2**21
_TILE_VALUES = 2**15


@dataclass
class Family:
    """The distribution of the target: a logit, or a normal on its scores if it has any."""

    target: Grouping
    n_outputs: int
    scores: Array | None
    repeats: bool
    class_weights: Array
    mean_square_weight: float


@dataclass
class Predictor:
    """A fitted model, in the form that goes out to the rows."""

    family: Family
    groupings: list[Grouping]
    starts: Array
    effects: Array
    dispersion: Array


class Rows:
    """A block's cells for the model's groupings and some `others`, and its residuals."""

    def __init__(self, block: Block, predictor: Predictor, others: Sequence[Grouping]) -> None:
        self.block, self.predictor = block, predictor
        n_terms = len(predictor.groupings)
        self.cells, slots = block.cells([*predictor.groupings, *others, predictor.family.target])
        self.own, self.others, self.target = slots[:n_terms], slots[n_terms:-1], slots[-1]
        self.lanes = 2 * predictor.family.n_outputs

    def chunks(self, cost_per_row: float, low: int = 0, high: int | None = None) -> list[range]:
        """Ranges of rows. They do not depend on the threads, so that sums do not either."""
        size = (self.block.n_rows if high is None else high) - low
        count = -(-size * self.lanes // (2 * _VALUES_PER_TASK)) * 2
        count = count if size * cost_per_row > 4e5 else min(size, 1)
        return [range(low + size * i // count, low + size * (i + 1) // count) for i in range(count)]

    def residuals(self, rows: range, out: Array | None = None) -> tuple[Array, float, Array]:
        """Gradients and their variances, the deviance, and the kernels' totals."""
        model, family = self.predictor, self.predictor.family
        predicted = np.zeros((len(rows), family.n_outputs))
        terms = self.cells, self.own, model.starts, model.effects
        predict(*terms, rows.start, predicted, width_of(predicted))
        target = self.cells[self.target, rows.start : rows.stop]
        weighting = self.block.row_weights[rows.start : rows.stop], family.repeats
        values = np.empty((len(rows), self.lanes)) if out is None else out
        totals = np.zeros((3, family.n_outputs))
        outputs = model.dispersion, values, totals
        if family.scores is None:
            residuals = binary_residuals if family.n_outputs == 1 else multinomial_residuals
            deviance = residuals(predicted, target, *weighting, family.class_weights, *outputs)
        else:
            given = predicted, family.scores.take(target), *weighting, family.mean_square_weight
            deviance = normal_residuals(*given, *outputs)
        return values, deviance, totals


def _count_shares(n_chunks: int, n_sums: int) -> int:
    """How many tasks to deal the chunks to. Each needs sums of its own, which cost memory."""
    return max(1, min(n_chunks, int(np.clip(2**20 // n_sums * 2, 4, 32))))


def residuals_by_cell(
    block: Block, predictor: Predictor, groupings: list[Grouping], starts: Array
) -> tuple[float, Array, Array]:
    """The deviance, the kernels' totals, and the residuals summed in the cells of `groupings`."""
    rows = Rows(block, predictor, groupings)

    chunks = rows.chunks(rows.lanes * (10 + len(groupings)))
    n_shares = _count_shares(len(chunks), starts[-1] * rows.lanes)

    def add(share: int) -> tuple[float, Array, Array]:
        deviance, totals = 0.0, np.zeros((3, rows.lanes // 2))
        sums = aligned_zeros(starts[-1], rows.lanes)
        for chunk in chunks[share::n_shares]:
            values, own_deviance, own_totals = rows.residuals(chunk)
            deviance, totals = deviance + own_deviance, totals + own_totals
            cell_sums(rows.cells, rows.others, starts, values, chunk.start, sums, width_of(sums))
        return deviance, totals, sums

    return add_up(block.threads.map(add, range(n_shares)))


def gram_matrices(
    block: Block, predictor: Predictor, groupings: list[Grouping], bases: list[Array], known: int
) -> Array:
    """For each output, the covariance of the gradients, less its first `known` rows."""
    rows = Rows(block, predictor, groupings)
    widths = [basis.shape[1] for basis in bases]
    slots, flat = rows.others.repeat(widths), np.concatenate([basis.T.ravel() for basis in bases])
    lengths = np.array([len(basis) for basis in bases]).repeat(widths)
    starts, shape = lengths.cumsum() - lengths, (rows.lanes // 2, len(slots) - known, len(slots))
    chunks, step = rows.chunks(prod(shape) / 16), max(_TILE_VALUES // len(slots), 256)
    n_shares = _count_shares(len(chunks), prod(shape))

    def add(share: int) -> Array:
        gram = np.zeros(shape)
        for chunk in chunks[share::n_shares]:
            spreads = np.sqrt(np.maximum(rows.residuals(chunk)[0][:, 1::2].T, 0, order="C"))
            for low in range(0, len(chunk), step):
                design = np.empty((len(slots), min(step, len(chunk) - low)))
                fill_design(rows.cells, slots, starts, flat, chunk.start + low, design)
                for total, spread in zip(gram, spreads[:, low : low + step], strict=True):
                    if known:
                        total += (design[known:] * spread**2) @ design.T
                    else:  # numpy sees that this one is symmetric, and halves the work
                        total += (weighted := design * spread) @ weighted.T
        return gram

    return add_up(block.threads.map(add, range(n_shares)))


def residual_covariance(block: Block, predictor: Predictor) -> Array:
    """How the gradients of the classes vary together."""
    rows, covariance = Rows(block, predictor, []), np.zeros((predictor.family.n_outputs,) * 2)
    for chunk in rows.chunks(np.inf):
        gradients = np.ascontiguousarray(rows.residuals(chunk)[0][:, ::2])
        if block.weights.size and predictor.family.repeats:
            gradients /= np.sqrt(block.weights[chunk.start : chunk.stop, None])
        covariance += gradients.T @ gradients
    return covariance


def residual_histograms(
    block: Block, predictor: Predictor, layout: Layout, strata: list[Grouping]
) -> tuple[Array, ...]:
    """For each of `strata`, the residuals summed by stratum and by the columns' groups."""
    rows = Rows(block, predictor, strata)
    histograms = tuple(layout.zeros(grouping, rows.lanes) for grouping in strata)
    step = max(_VALUES_PER_SLAB // rows.lanes, 1)
    for low in range(0, block.n_rows, step):
        high = min(low + step, block.n_rows)
        values = aligned_zeros(high - low, rows.lanes)
        tasks = [(c, values[c.start - low : c.stop - low]) for c in rows.chunks(20, low, high)]
        block.threads.map(lambda task: rows.residuals(*task), tasks)
        for grouping, histogram in zip(strata, histograms, strict=True):
            block.add_histogram(layout, grouping, values, low, histogram)
    return histograms
