"""How well each prefix of a path predicts rows that it has not seen."""

from dataclasses import replace

import numpy as np

from ..._kernels.compile import Array
from ..._settings import ALL_ROWS_UP_TO, PREDICTING_RIDGE_ROWS
from ..._statistics.algebra import as_float32, combined, cross_products, times
from ..._statistics.targets import Classes
from ..._tables.table import Table
from .path import Path
from .scores import discriminant, prefix_losses, squared_drops


def _explained_variance(path: Path, held_out: Table, stops: list[int]) -> Array:
    design, (outputs,) = path.residuals([0])
    gram, size = design.gram(held_out), len(path.functions)
    basis, rows, working = path.components[1], path.rows(), path.working
    components = np.zeros((size, design.size))
    components[:, 1 : size + 1] = basis
    components[:, 0] = -(basis * working.gram[rows, 0]).sum(axis=1) / working.gram[0, 0]
    own = np.concatenate([[0], rows, *working.outputs])
    fitted = times(working.gram[np.ix_(own, own)], outputs.T) / working.problem.schema.n
    seen = times(gram, outputs.T)
    overlap = cross_products(combined(components, as_float32(gram)), as_float32(components))
    gains = squared_drops(times(components, fitted), times(components, seen), overlap)
    return np.append(0, gains.cumsum())[stops] / max((outputs.T * seen).sum(), 1e-300)


def held_out_scores(path: Path, held_out: Table, stops: list[int]) -> Array:
    """The share of the entropy of classes, or else of the outputs' variance, that is explained."""
    problem = path.working.problem
    if not path.functions:
        return np.zeros(len(stops))
    path = replace(path, ridge=PREDICTING_RIDGE_ROWS / problem.schema.n)
    if not isinstance(problem.target, Classes):
        return _explained_variance(path, held_out, stops)
    model = discriminant(path, problem.target)
    losses = prefix_losses(
        model, problem.target, *model.design.sample(held_out, 4 * ALL_ROWS_UP_TO), stops
    )
    return 1 - losses[1:] / max(losses[0], 1e-300)
