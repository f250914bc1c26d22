"""Information in closed form: by counting, and by the Gaussian formulas."""

import numpy as np

from .._input.raw import Labels
from .._input.variables import Variable, joint_codes
from .._kernels.compile import Array
from .._kernels.information import entropy_of
from .._kernels.moments import add_moments, residual_squares
from .._methods.gaussian.formulas import Cells, gaussian_entropy, gaussian_tests
from .._statistics.counted import stratified_g
from .._tables.counting import number_keys

_ALL_ROWS, _NO_WEIGHTS = np.empty(0, np.intp), np.empty(0)
_MOMENT_ROWS = 2**14  # centred and multiplied while they are in cache


def counted_entropy(labels: list[Labels], n: int) -> float:
    return entropy_of(np.bincount(joint_codes(labels, n)[0])) if labels else 0.0


def count_table(x: Variable, y: Variable, z: Variable, n: int) -> Array | None:
    """G, df and excess from the full table of counts, unless it would be mostly empty."""
    (a, n_a), (b, n_b), (s, n_s) = (joint_codes(v.labels, n) for v in (x, y, z))
    if n_a * n_s * n_b > max(4 * n, 1000):
        return None
    keys = (s * n_a + a if n_s > 1 else a) * n_b
    keys += b
    counts = np.bincount(keys, minlength=n_a * n_s * n_b).reshape(1, n_s, n_a, n_b)
    return stratified_g(counts.astype(float))[:, 0]


def counted_information(x: Variable, y: Variable, z: Variable, n: int) -> float:
    if (test := count_table(x, y, z, n)) is not None:
        return float(test[0]) / (2 * n)
    xz, yz, xyz, z_alone = (counted_entropy(v.labels, n) for v in (x + z, y + z, x + y + z, z))
    return max(xz + yz - xyz - z_alone, 0.0)


def _moments(cells: Array, n_cells: int, numbers: list[Array]) -> Array:
    moments = np.zeros((n_cells, len(numbers) + 1, len(numbers) + 1))
    centres = [values[:_MOMENT_ROWS].mean(dtype=float) for values in numbers]
    variables = np.ones((min(len(cells), _MOMENT_ROWS), len(numbers) + 1))
    for low in range(0, len(cells), _MOMENT_ROWS):
        part = cells[low : low + _MOMENT_ROWS]
        for j, (values, centre) in enumerate(zip(numbers, centres, strict=True), 1):
            np.subtract(
                values[low : low + len(part)], centre, variables[: len(part), j], dtype=float
            )
        add_moments(variables, _NO_WEIGHTS, _ALL_ROWS, part, moments)
    return moments


def differential_entropy(x: Variable, n: int, unbiased: bool) -> float:
    distinct, cells = number_keys(joint_codes(x.labels, n)[0])
    return gaussian_entropy(_moments(cells, len(distinct), x.numbers), unbiased)


def gaussian_test(
    x: Variable, y: Variable, z: Variable, n: int, unbiased: bool
) -> tuple[float, float]:
    """G and its degrees of freedom."""
    parts = [joint_codes(v.labels, n) for v in (z, x, y)]
    distinct, cells = number_keys(
        joint_codes([Labels(c, range(size)) for c, size in parts if size > 1], n)[0]
    )
    member = np.empty(len(distinct), np.intp)
    member[cells] = np.arange(n)
    moments = _moments(cells, len(distinct), z.numbers + x.numbers + y.numbers)

    # A column that is collinear with its own side, or with z, adds nothing and is left out.
    n_z, n_x = len(z.numbers) + 1, len(x.numbers)
    total, sides = moments.sum(axis=0, keepdims=True), []
    for own in range(n_z, n_z + n_x), range(n_z + n_x, moments.shape[1]):
        places = np.array([*range(n_z), *own])
        sides.append(
            places[residual_squares(total.take(places, 1).take(places, 2))[0] > 0].tolist()
        )
    kept = sorted({*sides[0], *sides[1]})
    x_places, y_places = ([kept.index(j) for j in side if j >= n_z] for side in sides)
    strata, x_levels, y_levels = (codes[member] for codes, _ in parts)
    levels = strata, x_levels, y_levels
    found = Cells(
        np.zeros_like(member), *levels, moments.take(kept, 1).take(kept, 2), x_places, y_places
    )
    statistic, dof, _ = gaussian_tests(found, 1, unbiased)
    return float(statistic[0]), float(dof[0])
