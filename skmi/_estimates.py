"""Information between variables of one or more columns, by counting or by either method."""

import numpy as np

from ._input.dataset import NO_WEIGHTS
from ._input.target import MAX_CLASSES
from ._input.variables import Variable, joint_codes
from ._kernels.compile import Array
from ._kernels.information import entropy_of, g_tests, is_well_filled
from ._kernels.moments import add_moments, residual_squares
from ._methods import chi2_pvalue
from ._methods.adaptive import AdaptiveMethod
from ._methods.gaussian.formulas import Cells, gaussian_entropy, gaussian_tests
from ._tables.coding import code_table
from ._tables.counting import number_keys
from ._tables.raw import Labels, RawTable
from ._tables.table import MemoryTable
from ._tables.threads import Threads

_ALL_ROWS = np.empty(0, np.intp)
_MOMENT_ROWS = 2**14  # centred and multiplied while they are in cache
Column = Array | Labels
Link = tuple[Column, Column, list[Column], int]  # x, y, what is given, and the number of rows


def counted_entropy(labels: list[Labels], n: int) -> float:
    return entropy_of(np.bincount(joint_codes(labels, n)[0])) if labels else 0.0


def _count_table(x: Variable, y: Variable, z: Variable, n: int) -> Array | None:
    """G, df, mean and excess from the full table of counts, unless it would be mostly empty."""
    (a, n_a), (b, n_b), (s, n_s) = (joint_codes(v.labels, n) for v in (x, y, z))
    if n_a * n_s * n_b > max(4 * n, 1000):
        return None
    keys = (a * n_s + s if n_s > 1 else a) * n_b
    keys += b
    counts = np.bincount(keys, minlength=n_a * n_s * n_b).reshape(n_a, n_s, n_b).astype(float)
    return g_tests(counts, np.array([0]), np.array([n_a]))[:, 0]


def counted_information(x: Variable, y: Variable, z: Variable, n: int) -> float:
    if (test := _count_table(x, y, z, n)) is not None:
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
        add_moments(variables, NO_WEIGHTS, _ALL_ROWS, part, moments)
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


def _columns(variable: Variable, n: int) -> list[Column]:
    """Its categories as one column, then its numbers."""
    if not variable.labels:
        return list(variable.numbers)
    distinct, codes = number_keys(joint_codes(variable.labels, n)[0])
    return [Labels(codes, distinct), *variable.numbers]


def _can_be_target(column: Column) -> bool:
    if isinstance(column, Labels):
        return len(column.levels) <= MAX_CLASSES
    return not np.isnan(column).any()


def _conditioned(
    x: Column, y: Column, given: list[Column], n: int, threads: Threads
) -> AdaptiveMethod | None:
    """The adaptive method for the target y, given all but x, which is column 0."""
    raw = RawTable(n, 0)
    for column in x, *given, y:
        raw.append(column)
    categorical = np.isin(np.arange(raw.n_columns), list(raw.labels))
    schema, block = code_table(raw, categorical, NO_WEIGHTS, threads)
    if schema.sizes[0] < 2 or schema.sizes[-1] < 2:
        return None
    method = AdaptiveMethod(MemoryTable(schema, block, True))
    method.include([j for j in range(1, schema.target) if schema.fine.sizes[j] > 1])
    if method.path:
        method.polish()
    return method


def _rows_of(column: Column, rows: Array) -> Column:
    return Labels(column.codes[rows], column.levels) if isinstance(column, Labels) else column[rows]


def _links(a: Column, b: Column, given: list[Column], n: int) -> list[Link]:
    """I(a; b | given) in terms whose second column can be a target."""
    if _can_be_target(b) or _can_be_target(a):
        return [(a, b, given, n) if _can_be_target(b) else (b, a, given, n)]
    a, b = (b, a) if isinstance(b, Labels) else (a, b)
    if isinstance(b, Labels):
        raise ValueError(f"x and y both have more than {MAX_CLASSES:,} levels; only one may.")
    # What a says about where b has gaps, and then about b where it has none.
    gaps = np.isnan(b)
    links: list[Link] = [(a, Labels(gaps.astype(np.intp), [False, True]), given, n)]
    if (known := np.flatnonzero(~gaps)).size:
        links.append(
            (_rows_of(a, known), b[known], [_rows_of(c, known) for c in given], len(known))
        )
    return links


def _chain(x: Variable, y: Variable, z: Variable, n: int) -> list[Link]:
    """By the chain rule, I(x; y | z) as a sum over single columns."""
    xs, ys = _columns(x, n), _columns(y, n)
    return [
        link
        for i, a in enumerate(xs)
        for j, b in enumerate(ys)
        for link in _links(a, b, [*z.labels, *z.numbers, *xs[:i], *ys[:j]], n)
    ]


def adaptive_information(x: Variable, y: Variable, z: Variable, n: int) -> float:
    def gain(a: Column, b: Column, given: list[Column], rows: int) -> float:
        method = _conditioned(a, b, given, rows, threads) if _can_be_target(b) else None
        if method is None or not method.path:
            return 0.0 if method is None else float(method.mutual_info[0])
        step = method.propose(np.array([0]), 0.05, 1, True)
        assert step is not None
        method.take(step)
        method.polish()
        return step.score

    # A model of either side gives a lower bound, so the greater is the better, and symmetric.
    with Threads() as threads:
        return sum(
            max(gain(a, b, given, rows), gain(b, a, given, rows)) * rows / n
            for a, b, given, rows in _chain(x, y, z, n)
        )


def adaptive_test(x: Variable, y: Variable, z: Variable, n: int) -> tuple[float, float, float]:
    """The statistic, its degrees of freedom and the p-value."""
    if not (x + y + z).numbers and (test := _count_table(x, y, z, n)) is not None:
        statistic, dof, _, excess = test
        if is_well_filled(dof, excess):
            return float(statistic), float(dof), float(chi2_pvalue(statistic, dof))
    links, results = _chain(x, y, z, n), [(1.0, 0.0, 0.0)]
    with Threads() as threads:
        for link in links:
            method = _conditioned(*link, threads)
            if method and (best := method.test(0)):
                results.append((best.pvalue, -best.statistic, best.dof))
    pvalue, negated, dof = min(results)
    return abs(negated), dof, min(pvalue * len(links), 1.0)
