"""How well each prefix of a path predicts rows that it has not seen."""

from dataclasses import replace

import numpy as np

from ..._kernels.compile import Array
from ..._settings import ALL_ROWS_UP_TO, PREDICTING_RIDGE_ROWS
from ..._statistics.targets import Classes
from ..._tables.table import Table
from .path import Path
from .scores import discriminant, prefix_losses, squared_drops


def _explained_variance(path: Path, held_out: Table, stops: list[int]) -> Array:
    design, (outputs,) = path.residuals([0])
    gram, size = design.gram(held_out), len(path.functions)
    loadings, basis = path.components
    rows, working = path.rows(), path.working
    components = np.zeros((size, design.size))
    components[:, 1 : size + 1] = basis
    components[:, 0] = -basis @ working.gram[rows, 0] / working.gram[0, 0]
    own = np.concatenate([[0], rows, *working.outputs])
    loadings = components @ working.gram[np.ix_(own, own)] @ outputs.T / working.problem.schema.n
    crossed = components @ gram
    gains = squared_drops(loadings, crossed @ outputs.T, crossed @ components.T)
    return np.append(0, gains.cumsum())[stops] / max(np.trace(outputs @ gram @ outputs.T), 1e-300)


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
