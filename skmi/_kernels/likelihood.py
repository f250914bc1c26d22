"""An additive model on cells: its predictions, its residuals and its curvature.

Residuals are (rows, 2 * outputs): for each output, the gradient of the log-likelihood and its
variance. That variance is two parts what the model expects and one part the squared gradient.
This mix gives a sum of gradients Gaussian tails or lighter however skewed the rows are (Delyon's
inequality), which keeps rare classes and rare levels from raising false alarms.

`weights` are counts of repeated rows, or importance weights if `repeats` is false.
`totals` is (3, outputs) and receives the sums of squared gradients, of expected variances and of
the curvature.
"""

import numpy as np

from .compile import Array, Width, inlined, kernel
from .elementary import bounded, exp, log

VARIANCE_FLOOR = 1e-4  # bounds the likelihood when ties let a cell be fitted exactly
_ROWS_AT_ONCE = 256


@kernel
def predict(
    cells: Array, slots: Array, starts: Array, effects: Array, first: int, out: Array, known: Width
) -> None:
    """Add up each row's effects into `out`, which is (rows, outputs)."""
    n_rows, n_outputs = len(out), np.uintp(len(known) or out.shape[1])
    flat, total = effects.reshape(-1), out.reshape(-1)
    for t in range(0, slots.size - 3, 4):
        a, b = cells[slots[t], first:], cells[slots[t + 1], first:]
        c, d = cells[slots[t + 2], first:], cells[slots[t + 3], first:]
        of_a, of_b = flat[starts[t] * out.shape[1] :], flat[starts[t + 1] * out.shape[1] :]
        of_c, of_d = flat[starts[t + 2] * out.shape[1] :], flat[starts[t + 3] * out.shape[1] :]
        for i in range(np.uintp(n_rows)):
            at_a, at_b = a[i] * n_outputs, b[i] * n_outputs
            at_c, at_d = c[i] * n_outputs, d[i] * n_outputs
            for k in range(n_outputs):
                effect = of_a[at_a + k] + of_b[at_b + k] + of_c[at_c + k] + of_d[at_d + k]
                total[i * n_outputs + k] += effect
    for t in range(slots.size & ~3, slots.size):
        a, of_a = cells[slots[t], first:], flat[starts[t] * out.shape[1] :]
        for i in range(np.uintp(n_rows)):
            for k in range(n_outputs):
                total[i * n_outputs + k] += of_a[a[i] * n_outputs + k]


@inlined
def _variance(expected: float, squared: float, dispersion: float) -> float:
    return (2 * dispersion * expected + squared) * (1 / 3)


@inlined
def _expected(chance: float, class_weight: float, mean_weight: float, scale: float) -> float:
    """The variance of a class's weighted residual.

    Importance weights may depend on the class, so it is taken over the classes that the row could
    have had, each with its mean weight.
    """
    return scale * chance * (class_weight * (1 - 2 * chance) + chance * mean_weight)


@kernel
def binary_residuals(
    predicted: Array,
    classes: Array,
    weights: Array,
    repeats: bool,
    class_weights: Array,
    dispersion: Array,
    out: Array,
    totals: Array,
) -> float:
    """Residuals of a logit, and its deviance."""
    logits, flat, spread = predicted.reshape(-1), out.reshape(-1), dispersion[0]
    no, yes = class_weights[0], class_weights[1]
    deviance = squares = expectations = curvature = 0.0
    for i in range(logits.size):
        weight, seen, logit = weights[i], np.float64(classes[i]), bounded(logits[i])
        odds = exp(logit)
        chance = odds / (1 + odds)
        deviance += 2 * weight * (log(1 + odds) - seen * logit)
        mean_weight, scale = no + chance * (yes - no), weight
        if not repeats:
            scale = (weight / (yes if seen else no)) ** 2 / ((1 - chance) / no + chance / yes)
        squared = (seen - chance) ** 2 * (weight if repeats else weight**2)
        expected = _expected(chance, yes, mean_weight, scale)
        flat[2 * i], flat[2 * i + 1] = (
            weight * (seen - chance),
            _variance(expected, squared, spread),
        )
        squares, expectations = squares + squared, expectations + expected
        curvature += weight * chance * (1 - chance)
    totals[0, 0], totals[1, 0], totals[2, 0] = squares, expectations, curvature
    return deviance


@kernel
def multinomial_residuals(
    predicted: Array,
    classes: Array,
    weights: Array,
    repeats: bool,
    class_weights: Array,
    dispersion: Array,
    out: Array,
    totals: Array,
) -> float:
    """Residuals of a logit with an output for each class, and its deviance."""
    n_rows, n_classes = predicted.shape
    odds, flat = np.empty((n_classes, _ROWS_AT_ONCE)), out.reshape(-1)
    shares, means, scales, own = np.empty((4, _ROWS_AT_ONCE))
    deviance = 0.0
    # A tile is held by class, so that the loops run over rows however few the classes.
    for low in range(0, n_rows, _ROWS_AT_ONCE):
        size, seen, weight = min(_ROWS_AT_ONCE, n_rows - low), classes[low:], weights[low:]
        for i in range(size):
            for k in range(n_classes):
                odds[k, i] = predicted[np.uintp(low + i), k]
            deviance -= 2 * weight[i] * bounded(odds[seen[i], i])
            shares[i] = means[i] = scales[i] = 0.0
            own[i] = class_weights[seen[i]]
        for k in range(n_classes):
            class_weight = class_weights[k]
            for i in range(size):
                odds[k, i] = exp(bounded(odds[k, i]))
            for i in range(size):
                shares[i] += odds[k, i]
                means[i] += odds[k, i] * class_weight
                scales[i] += odds[k, i] * (1 / class_weight)
        for i in range(size):
            deviance += 2 * weight[i] * log(shares[i])
            scales[i] = weight[i] if repeats else (weight[i] / own[i]) ** 2 * shares[i] / scales[i]
            shares[i] = 1 / shares[i]
        for k in range(n_classes):
            class_weight, spread = class_weights[k], dispersion[k]
            squares = expectations = curvature = 0.0
            for i in range(size):
                chance = odds[k, i] * shares[i]
                residual = (1.0 if seen[i] == k else 0.0) - chance
                squared = residual**2 * (weight[i] if repeats else weight[i] ** 2)
                expected = _expected(chance, class_weight, means[i] * shares[i], scales[i])
                odds[k, i], own[i] = weight[i] * residual, _variance(expected, squared, spread)
                squares, expectations = squares + squared, expectations + expected
                curvature += weight[i] * chance * (1 - chance)
            for i in range(size):
                at = np.uintp(2 * ((low + i) * n_classes + k))
                flat[at], flat[at + np.uintp(1)] = odds[k, i], own[i]
            totals[0, k] += squares
            totals[1, k] += expectations
            totals[2, k] += curvature
    return deviance


@kernel
def normal_residuals(
    predicted: Array,
    scores: Array,
    weights: Array,
    repeats: bool,
    mean_square_weight: float,
    dispersion: Array,
    out: Array,
    totals: Array,
) -> float:
    """Residuals of a normal model whose two outputs are the mean and the log variance."""
    outputs, flat, of_mean, of_spread = (
        predicted.reshape(-1),
        out.reshape(-1),
        dispersion[0],
        dispersion[1],
    )
    deviance = pulls = stretches = precisions = scales = curvature = total = 0.0
    for i in range(scores.size):
        weight, log_variance = weights[i], bounded(outputs[2 * i + 1])
        square = weight if repeats else weight**2
        scale = square if repeats or square > mean_square_weight else mean_square_weight
        precision, residual = exp(-log_variance), scores[i] - outputs[2 * i]
        distance = (residual**2 + VARIANCE_FLOOR) * precision
        pull, stretch = residual * precision, (distance - 1) / 2
        flat[4 * i], flat[4 * i + 1] = (
            weight * pull,
            _variance(scale * precision, square * pull**2, of_mean),
        )
        flat[4 * i + 2], flat[4 * i + 3] = (
            weight * stretch,
            _variance(scale / 2, square * stretch**2, of_spread),
        )
        deviance += weight * (log_variance + distance)
        pulls, stretches = pulls + square * pull**2, stretches + square * stretch**2
        precisions, scales = precisions + scale * precision, scales + scale
        curvature, total = curvature + weight * precision, total + weight
    totals[0, 0], totals[1, 0], totals[2, 0] = pulls, precisions, curvature
    totals[0, 1], totals[1, 1], totals[2, 1] = stretches, scales / 2, total / 2
    return deviance


@kernel
def fill_design(
    cells: Array, slots: Array, starts: Array, bases: Array, first: int, out: Array
) -> None:
    """The design matrix of the rows from `first` on, transposed: `bases[starts[d] + cell]`."""
    for d in range(slots.size):
        cell, basis = cells[slots[d], first:], bases[starts[d] :]
        for i in range(out.shape[1]):
            out[d, i] = basis[cell[i]]
