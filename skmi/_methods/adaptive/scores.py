"""What each pick of a path takes off the target's entropy, in nats."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.histogram import sum_by_level
from ..._settings import ALL_ROWS_UP_TO, NOISE_FLOOR
from ..._statistics.algebra import as_float32, combined, cross_products, orthonormalised, times
from ..._statistics.bases import CONSTANT
from ..._statistics.design import Design
from ..._statistics.targets import Classes
from .path import Path

_SAMPLE_VALUES = 200_000  # rows times classes
_LUCK_LEFT = 0.2  # of a sample's error in the log loss, once that in the squared error is known


def within_basis(loadings: Array) -> Array:
    """Combinations of the components that are orthonormal given the outputs."""
    covariance = np.eye(len(loadings)) - times(loadings, loadings.T)
    return orthonormalised(covariance, 0.0)[1]


def gaussian_gains(path: Path) -> Array:
    """The drop in half the log determinant of the outputs' covariance, with each function."""
    return np.log(np.maximum(within_basis(path.components[0]).diagonal(), 1))


@dataclass(frozen=True)
class Discriminant:
    """Class logits as sums over the model's components, so that each prefix has its own."""

    design: Design
    basis: Array  # (components, functions and then the constant)
    means: Array  # (components, classes)
    plain_basis: Array  # the same for components that are orthonormal over all the rows
    plain_means: Array

    def logits(self, tile: Array, stops: list[int]) -> Iterator[Array]:
        """(classes, rows) for each prefix of the components, without the classes' shares."""
        components = combined(self.basis, tile[: self.basis.shape[1]])
        logits = np.zeros((self.means.shape[1], tile.shape[1]), np.float32)
        for start, stop in zip([0, *stops], stops, strict=False):
            if stop > start:
                own = self.means[start:stop]
                logits += combined(own.T, components[start:stop])
                logits -= (own**2).sum(axis=0, dtype=np.float32)[:, None] / 2
            yield logits


def class_means(path: Path, target: Classes) -> tuple[Design, Array, Array]:
    """A design that ends with the class; the components in it; and their means by class."""
    working, rows, basis = path.working, path.rows(), path.components[1]
    n, j, design = working.problem.schema.n, target.columns[0], Design()
    working.add_functions(design, [*path.functions, CONSTANT])
    if not working.outputs:
        sums = working.by_class[rows]
    elif working.design.whitener is None:
        sums = working.gram[np.ix_(rows, working.outputs[0])] @ target.lookup() * target.shares
        sums += np.outer(working.gram[rows, 0], target.shares)
    else:  # the Gram matrix is filtered
        table = working.problem.table
        sums = design.level_sums(table, lambda block: block.levels(j), target.n_keys)[:-1]
    centres = sums.sum(axis=1) / n
    design.add_levels(j, np.arange(target.n_keys)[None])
    means = times(basis, sums / (n * target.shares) - centres[:, None])
    return design, np.column_stack([basis, -(basis * centres).sum(axis=1)]), means


def discriminant(path: Path, target: Classes) -> Discriminant:
    """Fisher's, with the same covariance in every class."""
    design, basis, means = class_means(path, target)
    loadings = means * np.sqrt(target.shares)
    if path.working.design.whitener is not None:  # components are orthonormal only when filtered
        loadings /= max(float(np.linalg.norm(loadings, 2)), 1.0)
    loadings *= (1 - NOISE_FLOOR) ** 0.5
    inverse = within_basis(loadings)
    return Discriminant(
        design, combined(inverse, as_float32(basis)), times(inverse, means), basis, means
    )


def calibrated_gain(
    logits: Array, marks: Array, priors: Array, weights: Array, heat: float
) -> tuple[float, float]:
    """The greatest drop in log loss over the scale of the logits, by Newton's method from `heat`.

    `marks` has each row's weight at its class, and zeros elsewhere.
    """
    logits = logits - logits.max(axis=0)
    own = np.einsum("ki,ki->i", logits, marks).sum(dtype=float)
    for _ in range(12):
        odds = np.exp(np.maximum(logits * np.float32(heat), -60))
        total = np.einsum("k,ki->i", priors, odds)
        odds *= logits
        mean = np.einsum("k,ki->i", priors, odds) / total
        variance = np.einsum("k,ki,ki->i", priors, odds, logits) / total - mean**2
        sums = (np.array([np.log(total), mean, variance]) * weights).sum(axis=1, dtype=float)
        normaliser, slope, bend = sums.tolist()
        step = min(max((own - slope) / max(bend, 1e-12), -heat / 2), heat)
        gain = heat * own - normaliser + (own - slope) * step - max(bend, 0) * step**2 / 2
        heat += step
        if abs(step) < heat / 20:
            break
    return float(gain), min(max(heat, 0.05), 20.0)


def prefix_losses(
    model: Discriminant, target: Classes, tile: Array, weights: Array | None, stops: list[int]
) -> Array:
    """The log loss with no model, and then that of each prefix."""
    weights = np.ones(tile.shape[1]) if weights is None else weights
    weights, priors = as_float32(weights / weights.sum()), as_float32(target.shares)
    marks = (tile[-1] == np.arange(target.n_keys)[:, None]) * weights
    gains, heat = [0.0], 1.0
    for logits in model.logits(tile, stops):
        gain, heat = calibrated_gain(logits, marks, priors, weights, heat)
        gains.append(gain)
    return np.maximum(-(marks.sum(axis=1) * np.log(target.shares)).sum() - np.array(gains), 0)


def squared_drops(loadings: Array, seen: Array, gram: Array) -> Array:
    """What each component, with its fixed `loadings`, takes off the squared error of some rows.

    There the components have the products `gram` with each other, and `seen` with the outputs.
    """
    overlap = gram * times(loadings, loadings.T)
    return 2 * (seen * loadings).sum(axis=1) - 2 * np.tril(overlap).sum(axis=1) + overlap.diagonal()


def _luck(
    model: Discriminant, target: Classes, tile: Array, weights: Array | None, stops: list[int]
) -> Array:
    """By pick, the share by which a sample overstates the drop in the squared error."""
    basis = model.plain_basis
    roots = np.sqrt(target.shares)
    functions = tile[:-1]
    weighted = functions if weights is None else functions * weights.astype(np.float32)
    gram = cross_products(weighted, functions)
    by_class = np.zeros((len(functions), target.n_keys))
    sum_by_level(weighted, tile[-1].astype(np.int32), by_class)
    loadings, total = model.plain_means * roots, gram[-1, -1]
    sums = times(basis, by_class) / roots / total, times(times(basis, gram), basis.T) / total
    each = squared_drops(loadings, *sums), (loadings**2).sum(axis=1)
    sampled, whole = (np.diff(np.append(0, own.cumsum())[[0, *stops]]) for own in each)
    return (sampled - whole) / np.maximum(whole, 1e-12)


def class_gains(path: Path, target: Classes, estimates: Array, dof: Array) -> Array:
    """By pick, the drop in the calibrated log loss. `estimates` are the Gaussian ones."""
    problem, model = path.working.problem, discriminant(path, target)
    n, stops = problem.schema.n, [pick.stop for pick in path.picks]
    size = min(max(_SAMPLE_VALUES // target.n_keys, 1000), ALL_ROWS_UP_TO)
    tile, weights = model.design.sample(problem.table, size)
    losses = prefix_losses(model, target, tile, weights, stops)
    share = tile.shape[1] / problem.schema.sampling.n_rows
    # A sample cannot tell a small gain from its own noise, and there the formula is exact.
    drops = -np.diff(losses)
    error = np.sqrt(2 * estimates * max(1 / share - 1, 0) / n)
    if share < 1 and path.working.design.whitener is None:
        # The squared error is known for all the rows, and a sample errs alike in both.
        drops = drops - estimates * _luck(model, target, tile, weights, stops)
        error = error * _LUCK_LEFT
    gains = np.clip(estimates, drops - 2 * error, drops + 2 * error) - dof / (2 * n)
    # Pinsker's inequality: no gain is less than the drop in the squared error.
    squared = np.add.reduceat(
        np.append(((model.plain_means * target.shares) ** 2).sum(axis=1), 0), [0, *stops]
    )[:-1]
    chance = dof / max(target.rank, 1) / n * (1 - target.shares @ target.shares)
    return np.maximum(gains, (squared - chance) * (dof > 0))


def path_scores(path: Path, inflation: Array) -> Array:
    """By pick, less what chance alone would give."""
    if not path.functions:
        return np.zeros(len(path.picks))
    target, n = path.working.problem.target, path.working.problem.schema.n
    each = np.cumsum(
        [[0, *gaussian_gains(path)], [0, *(path.components[1].diagonal() != 0)]], axis=1
    )
    gains, ranks = np.diff(each[:, [0, *(pick.stop for pick in path.picks)]])
    ranks += [pick.term.extra_dof for pick in path.picks]
    dof = ranks * path.working.views[1][0, 2] * inflation[[pick.features[0] for pick in path.picks]]
    if isinstance(target, Classes):
        return np.maximum(class_gains(path, target, gains, dof), 0)
    return np.maximum(gains - dof / (2 * np.maximum(n - np.cumsum(ranks), 1)), 0)
