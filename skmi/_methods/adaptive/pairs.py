"""Pairs of columns that inform together, though neither need do so alone."""

import numpy as np

from ..._kernels import bits
from ..._kernels.compile import Array
from ..._kernels.information import TREND
from ..._settings import ALL_ROWS_UP_TO, PAIR_WORDS, WIDTH
from ..._statistics.algebra import combined
from ..._statistics.chi2 import evidence_of
from ..._statistics.design import Residuals
from ..._tables.table import Block, sample_of, sample_share
from ..problem import Problem

_MOST_SPLITS = 1024
_LEVELS_SPLIT = 3


def _splits(problem: Problem, columns: Array) -> tuple[Array, Array]:
    """Yes-or-no questions of these columns: whose each is, and its answer for each code."""
    ordered, bases = problem.schema.ordered[columns], problem.bases
    n_levels = np.minimum(np.count_nonzero(bases.counts[columns], axis=1) - 1, _LEVELS_SPLIT)
    places, levels = np.nonzero(np.arange(_LEVELS_SPLIT) < np.where(ordered, 1, n_levels)[:, None])
    high, marked = bases.smooth[columns[places], TREND] > 0, np.arange(WIDTH) == levels[:, None]
    return columns[places], np.where(ordered[places, None], high, marked).astype(np.uint8)


def _joint_counts(
    block: Block, residual: Residuals, owners: Array, answers: Array, share: float
) -> tuple[Array, Array]:
    """The rows of each pair of splits, within each slice by the signs of the residual."""
    rows = sample_of(block.n_rows, share)
    signs = combined(residual.coefficients, residual.design.plain_tile(block, rows)) > 0
    cells = signs[0] + 2 * signs[-1] * (len(signs) > 1)
    joint = np.zeros((2 * len(signs), len(owners), len(owners)), np.int32)

    def count(cell: int) -> None:
        own = block.codes.sample(owners, rows[cells == cell]).recoded(answers)
        codes = own.window(np.arange(len(owners)), slice(0, np.count_nonzero(cells == cell)))[0]
        packed = np.zeros((len(owners), -(-codes.shape[1] // 64) * 8), np.uint8)
        packed[:, : -(-codes.shape[1] // 8)] = np.packbits(codes, axis=1)
        bits.count_pairs(packed.view(np.uint64), joint[cell])

    block.threads.map(count, range(len(joint)), len(owners) * len(rows))
    return joint, np.bincount(cells, minlength=len(joint)).astype(float)


def promising_pairs(
    problem: Problem, residual: Residuals, columns: Array, bar: float
) -> list[tuple[int, int]]:
    """`columns` has the most promising first, and those past the budget are not looked at."""
    share = sample_share(problem.schema, ALL_ROWS_UP_TO)
    most = min(
        int((2 * PAIR_WORDS * 64 / (share * problem.schema.sampling.n_rows)) ** 0.5), _MOST_SPLITS
    )
    owners, answers = (own[:most] for own in _splits(problem, columns[:most]))
    if len(owners) < 2 or not len(residual.coefficients):
        return []
    leading = Residuals(residual.design, residual.coefficients[-2:])
    joint, sizes = problem.table.sum(_joint_counts, leading, owners, answers, share)
    found = np.zeros((2, len(owners)))
    bits.strongest_partners(
        joint,
        sizes,
        problem.features.owners[owners],
        np.empty((4 + len(sizes), len(owners))),
        found,
    )
    best = np.argsort(-found[1], kind="stable")[:4]
    best = best[evidence_of(found[1, best], len(sizes) - 1) > bar]
    return [(int(owners[a]), int(owners[int(found[0, a])])) for a in best]
