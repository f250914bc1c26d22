"""Wilks' G between two sets of residuals, with a variance that is summed over independent units."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from .._kernels import histogram
from .._kernels.compile import Array
from .._settings import CELL_ROWS, EXCESS_SHARE, RESORT_FACTOR
from .._tables.counting import KeyedSums
from .._tables.schema import Schema
from .._tables.table import Block, Table
from .algebra import Squares, cross_products, residualised, times, whitening
from .chi2 import chi2_pvalue, information_of, moment_matched, wilks_g
from .design import Design, Residuals, root_weights
from .series import fit_whitener

_NO_ROWS = np.empty(0, np.intp)
_SPANNED = 1e-4  # of a function's variance; the ridge leaves this much of one that is spanned
_FULL_VARIANCE = 64  # products; of a larger variance matrix only the diagonal is summed


class Question(NamedTuple):
    """Does any of the `candidates` go with any of the `views`, net of the functions in `given`?

    Each is some functions. A side with too many levels to list has none, and `levels` names its
    column.
    """

    given: Array
    candidates: list[Array]
    views: list[Array]
    levels: int | None = None
    plain: Array = _NO_ROWS  # if `given` is a guard, its part that is linear in the columns
    misfit: float = 0.0  # of the confounding that the rest of it finds, the share that it may miss
    is_resort: bool = False  # the guard was made for the first candidate and view, and no others
    is_even: bool = False  # whether the candidates' variance is the same whatever is given
    n_fitted: int = 0  # further parameters that went into `given`

    @property
    def own(self) -> Array:
        return np.concatenate([*self.candidates, *self.views])


class Verdict(NamedTuple):
    statistic: float = 0.0
    dof: float = 0.0
    pvalue: float = 1.0
    gain: float = 0.0  # in nats, by the Gaussian formula

    @staticmethod
    def of(statistic: float, dof: float, gain: float = 0.0) -> "Verdict":
        return Verdict(float(statistic), float(dof), float(chi2_pvalue(statistic, dof)), gain)


class _Sides(NamedTuple):
    """Each side's residuals, whitened, as combinations of the design's functions."""

    candidates: list[Array]
    views: list[Array]
    n_used: float
    confounding: Array  # for each candidate, as a deviate: what the guard took off its covariance
    fitted: list[Array]  # for each candidate and then view, what the guard took off it

    def listed(self, own: list[Array]) -> list[Array]:
        """For each candidate and view, the one of `own` that does not stand for many levels."""
        split = len(self.candidates)
        return [max(pair, key=len) for pair in product(own[:split], own[split:])]


def _sides(gram: Array, question: Question, n: float, n_absorbed: int) -> _Sides:
    own, places = np.unique(question.own, return_inverse=True)
    coefficients, left, rank = residualised(gram, question.given, own)
    squares, start, whiteners = gram.diagonal()[own], 0, []
    for rows in *question.candidates, *question.views:
        at, start = places[start : start + len(rows)], start + len(rows)
        least = _SPANNED * max(squares[at].sum() / max(len(at), 1), n / 1e3)
        scaled = whitening(left[at][:, at] / n, least / n)
        whiteners.append(np.zeros((len(scaled), len(own))))
        whiteners[-1][:, at] = scaled
    split = len(question.candidates)
    sides = [times(w, coefficients) for w in whiteners]
    n_used = rank + n_absorbed + question.n_fitted
    if not len(question.plain):
        return _Sides(sides[:split], sides[split:], n_used, np.zeros(split), [])
    plainly, plainly_left, _ = residualised(gram, question.plain, own)
    found = times(plainly_left - left, whiteners[split].T) / n**0.5
    confounding = np.array([np.linalg.norm(times(w, found)) for w in whiteners[:split]])
    fitted = [times(w, plainly - coefficients) for w in whiteners if question.levels is not None]
    return _Sides(sides[:split], sides[split:], n_used, confounding, fitted)


def _allowances(question: Question, confounding: Array) -> Array:
    """What the guard may have missed, as deviates."""
    least = RESORT_FACTOR * confounding[0] * question.is_resort
    return question.misfit * np.maximum(confounding, least)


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
        variance = cross_products(a * a, b * b if shares is None else b * b * shares)
        return cross_products(a, b), variance, floors
    each = (a[:, None] * b).reshape(-1, a.shape[1])
    if block.units is None:
        variance = cross_products(each, each if shares is None else each * shares)
    else:
        variance = np.zeros((len(each), n_units))
        histogram.sum_by_level(each, block.units[rows], variance)
    return cross_products(a, b), variance, floors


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


def _traces(schema: Schema, variance: Array, dof: int, is_even: bool) -> tuple[float, float]:
    """Those of the products' variance and of its square, from what `_tile_sums` gives."""
    n, n_units = schema.n, schema.sampling.n_units
    if n_units:
        variance = variance if len(variance) < n_units else variance.T
        variance = times(variance, variance.T)
    trace = (np.trace(variance) if n_units or dof <= _FULL_VARIANCE else variance.sum()) / n
    share = 1.0
    if is_even and schema.sampling.counts_are_rows and trace > dof:  # the excess is from few rows
        share = EXCESS_SHARE + (1 - EXCESS_SHARE) * dof / trace
    return share * trace, share**2 * (variance**2).sum() / n**2


def _step(design: Design, n_residuals: int) -> int:
    """Residuals are few, so several of the design's tiles make one of theirs."""
    return design.step * max(min(2**19 // max(n_residuals, 1), 2**14) // design.step, 1)


def _pair_sums(table: Table, design: Design, every: list[_Sides]) -> list[tuple[Array, ...]]:
    """One pass gives the sums for each candidate and view of each question."""
    stacked, pairs, end = [], list[tuple[slice, slice]](), 0
    for sides in every:
        spans = []
        for side in *sides.candidates, *sides.views:
            spans.append(slice(end, end := end + len(side)))
            stacked.append(side)
        pairs += product(spans[: len(sides.candidates)], spans[len(sides.candidates) :])
    residuals = Residuals(design, np.vstack(stacked))
    n_units = table.schema.sampling.n_units

    def add(block: Block, rows: slice) -> tuple[Any, ...]:
        both = residuals.tile(block, rows)
        return tuple(_tile_sums(both[a], both[b], block, rows, n_units) for a, b in pairs)

    return table.sum(Block.over_tiles, add, _step(design, end), design.size / 2 + 5 * end)


def _level_sums(
    table: Table, design: Design, column: int, sides: list[Array]
) -> list[tuple[Array, ...]]:
    """One pass gives for each side by level: sums, squares, variances over units, and counts."""
    schema, residuals = table.schema, Residuals(design, np.vstack(sides))
    size = schema.pooled(column, _NO_ROWS)[1]
    ends = np.cumsum([len(side) for side in sides])

    def add(block: Block, rows: slice) -> tuple[Any, ...]:
        values, shares = residuals.tile(block, rows), _variance_shares(block, rows)
        levels = schema.pooled(column, block.levels(column)[rows])[0]
        weights = block.weights
        if weights is not None:
            values, weights = values * root_weights(block)[rows], weights[rows]
        sums = np.zeros((2, len(values), size))
        histogram.sum_by_level(values, levels, sums[0])
        histogram.sum_by_level(values**2 if shares is None else values**2 * shares, levels, sums[1])
        by_unit: Any = 0
        if block.units is not None:
            keys = levels * np.intp(schema.sampling.n_units) + block.units[rows]
            by_unit = KeyedSums.of(keys, values.T)
        return sums, np.bincount(levels, weights, size), by_unit

    step = max(_step(design, ends[-1]), 4 * size // design.step * design.step)
    sums, counts, by_unit = table.sum(Block.over_tiles, add, step, design.size / 2 + 3 * ends[-1])
    if schema.sampling.n_units:
        owners = by_unit.keys // schema.sampling.n_units
        by_unit = np.array([np.bincount(owners, row**2, size) for row in by_unit.sums.T])
    variances = by_unit if schema.sampling.n_units else sums[1]
    return [(sums[0, a:b], sums[1, a:b], variances[a:b], counts) for a, b in pairwise([0, *ends])]


def _per_row(counts: Array) -> Array:
    return np.where(counts > 1e-100, 1 / np.maximum(counts, 1e-100), 0)


def _level_deviate(found: tuple[Array, ...]) -> float:
    sums, *_, counts = found
    return float((sums**2 * _per_row(counts)).sum() ** 0.5)


def _level_verdict(
    schema: Schema, found: tuple[Array, ...], n_used: float, allowance: float
) -> Verdict:
    """The other side's residual needs no partner: it is already net of what is given."""
    sums, squares, variance, counts = found
    per_row = _per_row(counts)
    ranks = len(sums), np.count_nonzero(per_row) - 1
    floor = squares.sum() / schema.n / max(ranks[0], 1) if schema.sampling.is_weighted else 1.0
    variance = variance * np.maximum(per_row - 1 / schema.n, 0)
    traces = variance.sum(), (variance**2).sum()
    deviate = max(_level_deviate(found) - allowance, 0)
    return _verdict(schema, deviate**2, ranks, n_used, traces, floor)


def _level_verdicts(
    schema: Schema, question: Question, sides: _Sides, sums: Iterator[tuple[Array, ...]]
) -> list[Verdict]:
    found = list(islice(sums, len(sides.candidates) * len(sides.views)))
    allowances = np.zeros(len(found))
    if sides.fitted:
        confounding = np.array([_level_deviate(own) for own in islice(sums, len(found))])
        allowances = _allowances(question, confounding)
    each = zip(found, allowances, strict=True)
    return [_level_verdict(schema, own, sides.n_used, allowance) for own, allowance in each]


def _pair_verdicts(
    schema: Schema, question: Question, sides: _Sides, sums: Iterator[tuple[Array, ...]]
) -> list[Verdict]:
    verdicts, n = [], schema.n
    for allowance in _allowances(question, sides.confounding).repeat(len(sides.views)):
        products, variance, floors = next(sums)
        deviate = max(np.linalg.norm(products) / n**0.5 - allowance, 0)
        traces = _traces(schema, variance, products.size, question.is_even)
        ranks, floor = products.shape, 1.0
        if schema.sampling.is_weighted:
            floor = np.prod(np.maximum(floors / n / np.maximum(ranks, 1), [1, 0]))
        verdicts.append(_verdict(schema, deviate**2, ranks, sides.n_used, traces, floor))
    return verdicts


def answer(table: Table, design: Design, questions: list[Question]) -> list[list[Verdict]]:
    """For each question, a verdict on each candidate and view. Two passes give them all.

    In a series, the first question's residual sets the filter.
    """
    schema, n = table.schema, table.schema.n
    n_absorbed = sum(len(strata) for strata, _ in design.absorbed)
    squares = Squares.within(design.size, (np.append(q.given, q.own) for q in questions))
    if design.cells:
        n_absorbed += int(min(n, schema.sampling.n_rows)) * len(design.cells.basis) // CELL_ROWS
    elif schema.sampling.time_ordered:
        view = _sides(design.gram(table, squares), questions[0], n, n_absorbed).views[0]
        design.whitener = fit_whitener(table, Residuals(design, view))
    gram = design.gram(table, squares)
    asked = [(question, _sides(gram, question, n, n_absorbed)) for question in questions]
    sums: dict[int | None, Iterator[tuple[Array, ...]]] = {}
    for j in {question.levels for question in questions}:
        own = [sides for question, sides in asked if question.levels == j]
        if j is None:
            sums[j] = iter(_pair_sums(table, design, own))
        else:
            listed = (s.listed(s.candidates + s.views) + s.listed(s.fitted) for s in own)
            sums[j] = iter(_level_sums(table, design, j, list(chain(*listed))))
    return [
        (_pair_verdicts if q.levels is None else _level_verdicts)(schema, q, sides, sums[q.levels])
        for q, sides in asked
    ]
