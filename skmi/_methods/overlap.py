"""Which selected feature overlaps most with each of some others."""

from collections.abc import Callable

import numpy as np

from .._kernels import forms
from .._kernels.compile import Array
from .._kernels.vectors import LANES, aligned_empty
from .._settings import SAMPLE_ROWS
from .._tables.table import Block, sample_of, sample_share
from .._tables.threads import slices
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
    owners, sources, rows = np.array(lanes, np.intp).reshape(-1, 3).T.copy()
    lookups, share = bases.lookups(sources, rows), sample_share(problem.schema, SAMPLE_ROWS)
    passes = slices(len(owners), LANES)

    def summer(block: Block) -> Callable[[slice], tuple[Array, ...]]:
        at = sample_of(block.n_rows, share)
        own, every = block.codes.take_columns(columns), []
        own = own if isinstance(at, slice) else own.take_rows(at)
        for batch in passes:
            values = aligned_empty(len(np.empty(block.n_rows, bool)[at]), LANES)
            values.fill(0)
            for lane, (j, lookup) in enumerate(
                zip(sources[batch].tolist(), lookups[batch], strict=True)
            ):
                values[:, lane] = lookup.take(block.column(j)[at])
            if block.weights is not None:
                values *= block.weights[at, None]
            every.append((values, np.einsum("il->l", values).astype(float)))
        return lambda batch: tuple(own.sum_lanes(batch, *lanes) for lanes in every)

    def finish(batch: slice, sums: tuple[Array, ...]) -> Array:
        at, out = columns[batch], np.zeros((3, batch.stop - batch.start, len(selected)))
        smooth, counts = bases.smooth[at], bases.counts[at] * share
        for own, lane in zip(sums, passes, strict=True):
            forms.project_lanes(own, smooth, counts, owners[lane], np.ones(LANES), out)
        chance = bases.form_dof[:, at, None] * np.bincount(owners, minlength=len(selected))
        return (out - chance).max(axis=0).astype(np.float32).argmax(axis=1)

    if not len(owners):
        return np.full(len(features), -1)
    return selected[
        np.concatenate(
            problem.table.by_columns(summer, finish, len(columns), 32 * LANES * len(passes))
        )
    ]
