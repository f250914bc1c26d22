"""An additive model on cells: its predictions, its residuals and its curvature.

Residuals are (rows, 2 * outputs): for each output, the gradient of the log-likelihood and its
variance. That variance is two parts what the model expects and one part the squared gradient.
This mix gives a sum of gradients Gaussian tails or lighter however skewed the rows are (Delyon's
inequality), which keeps rare classes and rare levels from raising false alarms.

`weights` is empty, counts of repeated rows, or importance weights if `repeats` is false.
`totals` is (3, outputs) and receives the sums of squared gradients, of expected variances and of
the curvature.
"""

import numpy as np

from .compile import Array, kernel

VARIANCE_FLOOR = 1e-4  # bounds the likelihood when ties let a cell be fitted exactly
_ROWS_AT_ONCE = 256


@kernel
def predict(
    cells: Array, slots: Array, starts: Array, effects: Array, first: int, out: Array
) -> None:
    """Add up each row's effects into `out`, which is (rows, outputs)."""
    n_rows, n_outputs = out.shape
    for t in range(slots.size):
        cell, effect = cells[slots[t], first:], effects[starts[t] :]
        if n_outputs == 1:
            flat_effect, flat_out = effect.reshape(-1), out.reshape(-1)
            for i in range(n_rows):
                flat_out[i] += flat_effect[cell[i]]
        else:
            for i in range(n_rows):
                for k in range(n_outputs):
                    out[i, k] += effect[cell[i], k]


@kernel
def logit_residuals(
    odds: Array,
    classes: Array,
    weights: Array,
    repeats: bool,
    class_weights: Array,
    dispersion: Array,
    out: Array,
    totals: Array,
) -> float:
    """Residuals of a multinomial logit, and its deviance. One output means two classes.

    Importance weights may depend on the class, so the expected variance is taken over the classes
    that the row could have had, each with its mean weight `class_weights`.
    """
    n_rows, n_outputs = odds.shape
    base = 1 if n_outputs == 1 else 0  # the class with fixed odds of 1, if any
    deviance, product = 0.0, 1.0
    for i in range(n_rows):
        weight, seen = weights[i] if weights.size else 1.0, classes[i] - base
        total = float(base)
        for k in range(n_outputs):
            total += odds[i, k]
        share = 1 / total
        likelihood = (odds[i, seen] if seen >= 0 else 1.0) * share
        if weight == 1 and product > 1e-100:
            product *= likelihood  # one logarithm serves many rows
        else:
            deviance -= 2 * (weight * np.log(likelihood) + np.log(product))
            product = 1.0
        scale, mean_weight = weight, 1.0
        if not repeats:
            inverse, mean_weight = base * share / class_weights[0], base * share * class_weights[0]
            for k in range(n_outputs):
                inverse += odds[i, k] * share / class_weights[k + base]
                mean_weight += odds[i, k] * share * class_weights[k + base]
            scale = (weight / class_weights[seen + base]) ** 2 / inverse
        for k in range(n_outputs):
            chance = odds[i, k] * share
            residual = (k == seen) - chance
            squared = residual**2 * (weight if repeats else weight**2)
            expected = class_weights[k + base] * (1 - 2 * chance) + chance * mean_weight
            expected *= scale * chance
            out[i, 2 * k] = weight * residual
            out[i, 2 * k + 1] = (2 * dispersion[k] * expected + squared) * (1 / 3)
            totals[0, k] += squared
            totals[1, k] += expected
            totals[2, k] += weight * chance * (1 - chance)
    return deviance - 2 * np.log(product)


@kernel
def normal_residuals(
    predicted: Array,
    precisions: Array,
    scores: Array,
    weights: Array,
    repeats: bool,
    mean_square_weight: float,
    dispersion: Array,
    out: Array,
    totals: Array,
) -> float:
    """Residuals of a normal model whose two outputs are the mean and the log variance."""
    deviance = 0.0
    for i in range(len(predicted)):
        weight, precision = weights[i] if weights.size else 1.0, precisions[i]
        square = weight if repeats else weight**2
        scale = weight if repeats else max(square, mean_square_weight)
        residual = scores[i] - predicted[i, 0]
        distance = (residual**2 + VARIANCE_FLOOR) * precision
        deviance += weight * (predicted[i, 1] + distance)
        for k in range(2):
            gradient = (distance - 1) / 2 if k else residual * precision
            curvature = 0.5 if k else precision
            out[i, 2 * k] = weight * gradient
            out[i, 2 * k + 1] = (2 * dispersion[k] * scale * curvature + square * gradient**2) / 3
            totals[0, k] += square * gradient**2
            totals[1, k] += scale * curvature
            totals[2, k] += weight * curvature
    return deviance


@kernel
def _add_products(left: Array, right: Array, out: Array) -> None:
    """out += left @ right.T on and below the diagonal, in tiles that fit the registers."""
    for a in range(0, len(left), 4):
        for b in range(0, a + 4, 2):
            s00 = s01 = s10 = s11 = s20 = s21 = s30 = s31 = 0.0
            l0, l1, l2, l3 = left[a], left[a + 1], left[a + 2], left[a + 3]
            r0, r1 = right[b], right[b + 1]
            for i in range(_ROWS_AT_ONCE):
                s00 += l0[i] * r0[i]
                s01 += l0[i] * r1[i]
                s10 += l1[i] * r0[i]
                s11 += l1[i] * r1[i]
                s20 += l2[i] * r0[i]
                s21 += l2[i] * r1[i]
                s30 += l3[i] * r0[i]
                s31 += l3[i] * r1[i]
            out[a, b] += s00
            out[a, b + 1] += s01
            out[a + 1, b] += s10
            out[a + 1, b + 1] += s11
            out[a + 2, b] += s20
            out[a + 2, b + 1] += s21
            out[a + 3, b] += s30
            out[a + 3, b + 1] += s31


@kernel
def add_gram(
    cells: Array,
    slots: Array,
    starts: Array,
    bases: Array,
    residuals: Array,
    first: int,
    out: Array,
) -> None:
    """Add the lower triangle of Z' diag(variance) Z to `out[output]`, whose side is a multiple of 4.

    Z is never stored: its column d is `bases[starts[d] + cells[slots[d]]]`.
    """
    n_rows, side = len(residuals), out.shape[1]
    design, weighted = np.zeros((side, _ROWS_AT_ONCE)), np.zeros((side, _ROWS_AT_ONCE))
    variance = np.zeros(_ROWS_AT_ONCE)
    for low in range(0, n_rows, _ROWS_AT_ONCE):
        size = min(_ROWS_AT_ONCE, n_rows - low)
        for d in range(slots.size):
            cell, basis, column = cells[slots[d], first + low :], bases[starts[d] :], design[d]
            for i in range(size):
                column[i] = basis[cell[i]]
        for k in range(len(out)):
            for i in range(_ROWS_AT_ONCE):
                variance[i] = residuals[low + i, 2 * k + 1] if i < size else 0.0
            for d in range(slots.size):
                for i in range(_ROWS_AT_ONCE):
                    weighted[d, i] = design[d, i] * variance[i]
            _add_products(weighted, design, out[k])
