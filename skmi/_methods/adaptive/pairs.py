"""Pairs of columns that inform together though neither does alone, as in a XOR b."""

import numpy as np

from ..._kernels.bits import add_joint_counts, association_contrasts
from ..._kernels.compile import Array
from ..._tables.schema import Schema
from ..._tables.table import Block
from .evidence import PAIR_SHARE
from .model import Model
from .scoretest import Proposal
from .shortlist import top
from .sums import Predictor, Rows
from .terms import Terms

_WORD_BUDGET = 3e8  # 64-row words to compare
_COUNT_BUDGET = 2**22  # joint counts to keep
_MOST_LEVELS = 4
_SHORTLIST = 3

Split = tuple[int, int, int]  # a column, and the range of its codes that means yes


def _splits(schema: Schema, column: int) -> list[Split]:
    """Numbers split at the median, and categories by their commonest levels."""
    counts = schema.of(schema.counts, column)
    if len(counts) == 2:
        return [(column, 0, 1)]
    if not schema.ordered[column] or len(counts) <= _MOST_LEVELS:
        least = np.sort(counts)[-_MOST_LEVELS - 1] if len(counts) > _MOST_LEVELS else 0
        return [(column, int(code), int(code) + 1) for code in np.flatnonzero(counts > least)]
    below = counts[: len(counts) - schema.has_gaps[column]].cumsum()
    return [(column, 0, int(np.abs(below[:-1] - below[-1] / 2).argmin()) + 1)]


def joint_counts(block: Block, predictor: Predictor, splits: list[Split]) -> tuple[Array, Array]:
    """How often two splits are both yes, by class or by the sign of the residual; and the sizes."""
    family, rows = predictor.family, Rows(block, predictor, [])
    groups, n_groups = rows.cells[rows.target], family.target.n_cells
    if family.scores is not None:
        groups, n_groups = rows.residuals(range(block.n_rows))[0][:, 0] > 0, 2
    # Bits cannot be weighted, so rows are taken once for each binary digit of their weight.
    weights = np.ones(block.n_rows, np.intp)
    if block.weights.size and family.repeats:
        weights = block.weights.astype(np.intp)
    segments = [
        (group, 2.0**digit, members)
        for digit in range(int(weights.max(initial=0)).bit_length())
        for group in range(n_groups)
        if (members := np.flatnonzero((groups == group) & (weights >> digit & 1 > 0))).size
    ]
    order = np.concatenate([np.pad(m, (0, -len(m) % 64)) for *_, m in segments] or [weights[:0]])
    planes = np.empty((len(splits), len(order) // 64), np.uint64)

    def pack(i: int) -> None:
        column, low, high = splits[i]
        codes = block.column(column)
        planes[i] = np.packbits(
            (codes - codes.dtype.type(low) < high - low).take(order), bitorder="little"
        ).view(np.uint64)

    block.threads.map(pack, range(len(splits)), len(order) * len(splits) if len(order) > 2e4 else 0)
    joint, sizes = np.zeros((n_groups, len(splits), len(splits))), np.zeros(n_groups)
    start = 0
    for group, multiple, members in segments:
        words = planes[:, start : (start := start + -(-len(members) // 64))].copy()
        words[:, -1] &= np.uint64(2 ** (len(members) % 64 or 64) - 1)
        n_shares = len(block.threads.split(len(splits), words.size * len(splits) / 2))
        tasks = [
            (words, np.arange(i, len(splits), n_shares), multiple, joint[group])
            for i in range(n_shares)
        ]
        block.threads.map(lambda task: add_joint_counts(*task), tasks)
        sizes[group] += multiple * len(members)
    return joint, sizes


def propose_pairs(terms: Terms, model: Model, ranked: Array) -> list[Proposal]:
    """The likeliest pairs among as many of the `ranked` columns as the budget allows."""
    schema = terms.schema
    n_groups = schema.n_classes or 2
    most = min((128 * _WORD_BUDGET / schema.n) ** 0.5, (_COUNT_BUDGET / n_groups) ** 0.5)
    splits: list[Split] = []
    for column in ranked.tolist():
        if len(splits) >= max(most, 32):
            break
        splits += _splits(schema, column)
    owners = np.array([split[0] for split in splits], np.intp)
    if len(set(owners)) < 2:
        return []
    joint, sizes = terms.table.sum(joint_counts, model.predictor, splits)
    partners, contrasts = association_contrasts(joint[sizes > 0], sizes[sizes > 0], owners)
    found = [
        (int(owners[partners[i]]), int(owners[i]))
        for i in top(contrasts, _SHORTLIST)
        if contrasts[i] > 0
    ]
    share = PAIR_SHARE / len(ranked)  # two forms, for half of a column's pairs
    proposals = []
    for first, second in dict.fromkeys(found):
        pair = (min(first, second), max(first, second))
        forms = [terms.joint(pair)]
        if min(terms.n_values(first), terms.n_values(second)) > 2:
            forms.append(terms.surface(*pair))
        proposals += [Proposal(first, (form,), share, partner=second) for form in forms]
    return proposals
