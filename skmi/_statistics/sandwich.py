"""Wilks' G between two sets of residuals, with a variance that is summed over independent units."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._kernels import histogram
from .._kernels.compile import Array
from .._tables.counting import KeyedSums
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .chi2 import chi2_pvalue, information_of, moment_matched, wilks_g
from .design import Design, Residuals, combined, cross_products, residualised, whitening
from .series import fit_whitener

_SPANNED = 3e-5  # of a function's variance; the ridge leaves this much of one that is spanned
_FULL_VARIANCE = 64  # products; of a larger variance matrix only the diagonal is summed


class Question(NamedTuple):
    """Do the functions in `candidate` and `outputs` go together, net of those in `given`?

    A side with too many levels to list as functions is empty, and `levels` names its column.
    """

    given: Array
    candidate: Array
    outputs: Array
    levels: int | None = None


class Verdict(NamedTuple):
    statistic: float = 0.0
    dof: float = 0.0
    pvalue: float = 1.0
    gain: float = 0.0  # in nats, by the Gaussian formula


@dataclass(frozen=True)
class _Sides:
    """Both sides' residuals, whitened, as combinations of the design's functions."""

    left: Array
    right: Array
    ranks: tuple[int, int]
    n_used: float


def _sides(gram: Array, question: Question, n: float, n_absorbed: int) -> _Sides:
    own = np.append(question.candidate, question.outputs).astype(np.intp)
    coefficients, left, rank = residualised(gram, question.given, own)
    found = []
    for side in slice(len(question.candidate)), slice(len(question.candidate), None):
        # Turned back, the directions stay near the levels that they mark.
        least = _SPANNED * max(gram.diagonal()[own[side]].mean() if own[side].size else 0, n / 1e3)
        scaled, directions = whitening(left[side, side] / n, least / n)
        found.append((directions.T @ scaled @ coefficients[side], len(scaled)))
    (a, a_rank), (b, b_rank) = found
    return _Sides(a, b, (a_rank, b_rank), rank + n_absorbed)


def _variance_shares(block: Block, rows: slice) -> Array | None:
    """What the square of a row's weighted product is to be multiplied by."""
    if block.weights is None or block.squares is None:
        return None
    weights = np.maximum(block.weights[rows], 1e-30)
    return (block.squares[rows] / weights / weights).astype(np.float32)


def _tile_sums(a: Array, b: Array, block: Block, rows: slice, n_units: int) -> tuple[Array, ...]:
    """The products of both sides, what gives their variance, and each side's own variance."""
    shares, floors = _variance_shares(block, rows), np.zeros(2)
    if shares is not None:
        floors[:] = [np.einsum("ki,ki,i->", x, x, shares * block.weights[rows]) for x in (a, b)]  # type: ignore[index]
    if block.units is None and len(a) * len(b) > _FULL_VARIANCE:
        return (
            cross_products(a, b),
            cross_products(a * a, b * b if shares is None else b * b * shares),
            floors,
        )
    each = (a[:, None] * b).reshape(-1, a.shape[1])
    if block.units is None:
        return (
            cross_products(a, b),
            cross_products(each, each if shares is None else each * shares),
            floors,
        )
    by_unit = np.zeros((len(each), n_units))
    histogram.sum_by_level(each, block.units[rows], by_unit)
    return cross_products(a, b), by_unit, floors


def _verdict(
    schema: Schema,
    statistic: float,
    ranks: tuple[Any, Any],
    n_used: float,
    traces: Any,
    floor: float,
) -> Verdict:
    n, n_units, dof = schema.n, schema.sampling.n_units, ranks[0] * ranks[1]
    if dof <= 0 or n - n_used - min(ranks) < 2:
        return Verdict()
    gain = information_of(statistic / n, *ranks) + information_of(-dof / (n - n_used), *ranks)
    if n_units:  # the model's fit takes some of the variance among the units
        statistic *= max(1 - n_used / n_units, 0.5)
    else:
        statistic = float(wilks_g(statistic / n, n - n_used, *ranks))
    matched, effective = moment_matched(statistic, dof, traces[0], traces[1], floor)
    pvalue = float(chi2_pvalue(matched, effective))
    return Verdict(float(matched / effective * dof), dof, pvalue, max(float(gain), 0.0))


def _test_functions(table: Table, design: Design, every: list[_Sides]) -> list[Verdict]:
    schema, n_units = table.schema, table.schema.sampling.n_units
    stacked = np.vstack([side for sides in every for side in (sides.left, sides.right)]).astype(
        np.float32
    )
    ends = np.cumsum([len(side) for sides in every for side in (sides.left, sides.right)]).tolist()
    bounds = list(zip([0, *ends[1::2]], ends[::2], ends[1::2], strict=False))

    def add(block: Block, rows: slice) -> tuple[Any, ...]:
        both = combined(stacked, design.tile(block, rows))
        return tuple(_tile_sums(both[a:b], both[b:c], block, rows, n_units) for a, b, c in bounds)

    verdicts = []
    for sides, (products, variance, floors) in zip(
        every, design.sum(table, add, 0.5 + len(stacked) / 20), strict=True
    ):
        if n_units:
            variance = variance @ variance.T if len(variance) < n_units else variance.T @ variance
        is_full = n_units or products.size <= _FULL_VARIANCE
        traces = (
            (np.trace(variance) if is_full else variance.sum()) / schema.n,
            (variance**2).sum() / schema.n**2,
        )
        floor = (
            np.prod(np.maximum(floors / schema.n / sides.ranks, [1, 0]))
            if schema.sampling.is_weighted
            else 1.0
        )
        verdicts.append(
            _verdict(
                schema, (products**2).sum() / schema.n, sides.ranks, sides.n_used, traces, floor
            )
        )
    return verdicts


def _level_sums(block: Block, schema: Schema, column: int, residuals: Residuals) -> tuple[Any, ...]:
    levels, size = schema.pooled(column, block.levels(column))
    values, shares = residuals.of(block), _variance_shares(block, slice(None))
    squares = values**2 if shares is None else values**2 * shares
    sums = np.zeros((2 * len(values), size))
    histogram.sum_by_level(np.vstack([values, squares]), levels, sums)
    by_unit: Any = 0
    if block.units is not None:
        by_unit = KeyedSums.of(levels * np.intp(schema.sampling.n_units) + block.units, values.T)
    return sums, np.bincount(levels, block.weights, size), by_unit


def _test_levels(table: Table, design: Design, question: Question, sides: _Sides) -> Verdict:
    """The other side's residual needs no partner: it is already net of what is given."""
    schema, own = table.schema, sides.left if question.candidate.size else sides.right
    sums, counts, by_unit = table.sum(_level_sums, schema, question.levels, Residuals(design, own))
    per_row = np.where(counts > 1e-100, 1 / np.maximum(counts, 1e-100), 0)
    variance, rank, n_levels = sums[len(own) :], max(sides.ranks), np.count_nonzero(per_row) - 1
    floor = variance.sum() / schema.n / max(rank, 1) if schema.sampling.is_weighted else 1.0
    if schema.sampling.n_units:
        owners = by_unit.keys // schema.sampling.n_units
        variance = np.array([np.bincount(owners, row**2, len(counts)) for row in by_unit.sums.T])
    variance = variance * np.maximum(per_row - 1 / schema.n, 0)
    statistic = (sums[: len(own)] ** 2 * per_row).sum()
    traces = variance.sum(), (variance**2).sum()
    return _verdict(schema, statistic, (rank, n_levels), sides.n_used, traces, floor)


def answer(table: Table, design: Design, questions: list[Question]) -> list[Verdict]:
    """Two passes answer them all. In a series, the first question's residual sets the filter."""
    n, n_absorbed = table.schema.n, sum(len(strata) for strata, _ in design.absorbed)
    gram = design.gram(table)
    if table.schema.sampling.time_ordered:
        sides = _sides(gram, questions[0], n, n_absorbed)
        design.whitener = fit_whitener(table, Residuals(design, sides.right))
        gram = design.gram(table)
    every = [_sides(gram, question, n, n_absorbed) for question in questions]
    verdicts = [Verdict()] * len(questions)
    dense = [i for i, sides in enumerate(every) if min(sides.ranks)]
    if dense:
        for i, verdict in zip(
            dense, _test_functions(table, design, [every[i] for i in dense]), strict=True
        ):
            verdicts[i] = verdict
    for i, (question, sides) in enumerate(zip(questions, every, strict=True)):
        if question.levels is not None and max(sides.ranks):
            verdicts[i] = _test_levels(table, design, question, sides)
    return verdicts
