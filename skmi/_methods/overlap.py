"""Which selected feature overlaps most with each of some others."""

from collections.abc import Callable

import numpy as np

from .._kernels.compile import Array
from .._kernels.vectors import LANES, aligned_empty
from .._settings import SAMPLE_ROWS, WIDTH
from .._statistics.bases import CONSTANT
from .._statistics.design import Design
from .._tables.table import Block, sample_of, sample_share
from .adaptive.screen import explained_by_probe
from .problem import Problem


def closest_selected(problem: Problem, features: Array, selected: Array) -> Array:
    """By the share of the picks' contrasts that each feature's first column explains."""
    if len(selected) == 1:
        return selected.repeat(len(features))
    bases, columns = problem.bases, problem.features.firsts[features]
    lanes = [
        (i, j, row)
        for i, feature in enumerate(selected.tolist())
        for j in problem.features.columns(feature)[:LANES]
        for row in bases.contrasts(j, LANES)[: 1 if problem.schema.ordered[j] else LANES]
    ]
    owners, design = np.array([i for i, _, _ in lanes], np.intp), Design()
    design.add_coded(
        bases, [(j, row, -1, 0) for _, j, row in lanes] + [CONSTANT] * (-len(lanes) % LANES)
    )
    share = sample_share(problem.schema, SAMPLE_ROWS)

    def summer(block: Block) -> Callable[[slice], tuple[Array, ...]]:
        rows = sample_of(block.n_rows, share)
        own = block.codes.sample(columns, rows)
        every = []
        tile = design.plain_tile(block, rows)
        tile *= 1 if block.weights is None else block.weights[rows]
        for functions in tile.reshape(-1, LANES, len(rows)):
            values = aligned_empty(len(rows), LANES)
            values[:] = functions.T
            every.append((values, functions.sum(axis=1, dtype=float)))
        return lambda batch: tuple(own.sum_lanes(batch, *lanes) for lanes in every)

    def finish(batch: slice, sums: tuple[Array, ...]) -> Array:
        at = columns[batch]
        explained = explained_by_probe(bases, at, sums, owners, np.full(len(owners), 1 / share))
        chance = bases.form_dof[:, at, None] * np.bincount(owners)
        return (explained - chance).max(axis=0).astype(np.float32).argmax(axis=1)

    if not len(owners):
        return np.full(len(features), -1)
    return selected[
        np.concatenate(problem.table.by_columns(summer, finish, len(columns), WIDTH * design.size))
    ]
