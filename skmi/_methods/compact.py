"""Codes numbered without holes, for the methods that count tables of several columns."""

from dataclasses import replace

import numpy as np

from .._kernels.compile import Array
from .._settings import WIDTH
from .._tables.table import Block, Table
from .problem import Problem


def compacted(problem: Problem, n_bins: int | None) -> tuple[Table, Array]:
    """The table with numbers in `n_bins`, if that is given, and each column's number of codes."""
    counts, schema = problem.bases.counts, problem.schema
    groups = np.tile(np.arange(WIDTH), (len(counts), 1))
    if n_bins:
        known = counts[~schema.discrete, :-1]
        middles = (known.cumsum(axis=1) - known / 2) / np.maximum(
            known.sum(axis=1, keepdims=True), 1e-300
        )
        cuts = np.linspace(-1e-11, 1 + 1e-11, n_bins + 1)[1:-1]
        groups[~schema.discrete, :-1] = np.searchsorted(cuts, middles)
    occurs = np.zeros(counts.shape, bool)
    occurs[np.nonzero(counts)[0], groups[counts > 0]] = True
    lookups = np.take_along_axis(np.maximum(occurs.cumsum(axis=1) - 1, 0), groups, 1).astype(
        np.uint8
    )
    is_wide = (schema.n_exact > 0) & ~schema.ordered

    def recode(block: Block) -> Block:
        exact = {j: codes for j, codes in block.exact.items() if is_wide[j]}
        return replace(block, codes=block.codes.recoded(lookups), exact=exact)

    return problem.table.mapped(recode), np.where(is_wide, schema.n_exact, occurs.sum(axis=1))
