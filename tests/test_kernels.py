"""Each kernel against a slow, plain twin."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from references import conditional_g_test
from scipy.stats import chi2_contingency, norm
from scipy.stats.contingency import expected_freq

from skmi._encoding.edges import bin_dense, bin_sparse, find_edges
from skmi._input.raw import RawTable
from skmi._kernels import bits, forms, forward, grids, histogram, information, products
from skmi._kernels.binning import rank_cuts
from skmi._kernels.vectors import LANES, aligned_empty
from skmi._statistics import algebra, cells
from skmi._statistics.chi2 import best_form
from skmi._statistics.counted import common_deviation, common_g, stratified_g
from skmi._tables.storage import DenseCodes, SparseCodes
from skmi._tables.threads import ONE_THREAD

close = np.testing.assert_allclose


def sorted_codes(column, weights):
    known = column == column
    distinct, runs = np.unique(column[known], return_inverse=True)
    if len(distinct) > 31:
        mass = np.bincount(runs, weights[known])
        passed = np.searchsorted(rank_cuts(31) * mass.sum(), mass.cumsum() - mass / 2)
        runs = np.unique(passed, return_inverse=True)[1][runs]
    codes = np.full(len(column), 31)
    codes[known] = runs
    return codes


def awkward_columns(n, rng):
    z, sometimes = rng.normal(size=n), rng.random(n) < 0.02
    columns = [
        *(z, -np.exp(9 * z), 1e9 + z, np.round(z, 1), np.round(40 * z), np.sort(z)),
        np.where(rng.random(n) < 0.9, 0, z),
        np.where(rng.random(n) < 0.7, -0.0, 10.0 ** -rng.integers(300, size=n)),
        np.where(sometimes, np.inf * z, z),
        np.where(sometimes, z, np.nan),
        np.where(sometimes, np.nan, 1e307 * z),
        np.full(n, np.nan),
        np.full(n, 0.3),
    ]
    return np.column_stack(columns)


def binned(X, sample, weights=None):
    at = np.arange(X.shape[1])
    raw, is_sample = RawTable(*sample.shape, [(at, sample)]), sample.shape != X.shape
    edges = find_edges(raw, weights, 31, is_sample, ONE_THREAD)
    codes = np.empty(X.shape[::-1], "u1")
    if isinstance(X, np.ndarray):
        bin_dense([(at, X)], edges, codes, ONE_THREAD)
        return codes
    stored, fills = bin_sparse(at, X, 0.0, edges)
    return [
        SparseCodes(X.shape[0], X.indptr.astype(int), X.indices, stored, fills).column(j)
        for j in at
    ]


@pytest.mark.parametrize("n", [2, 40, 701])
@pytest.mark.parametrize(
    "hold", [np.array, np.asfortranarray, lambda a: a[::-1].copy()[::-1], scipy.sparse.csc_array]
)
@pytest.mark.parametrize("heaviest", [1, 3])
def test_bins_are_those_of_a_sort(n, hold, heaviest, rng):
    X, weights = awkward_columns(n, rng), rng.integers(1, heaviest + 1, size=n).astype(float)
    found = binned(hold(X), hold(X), weights if heaviest > 1 else None)
    np.testing.assert_array_equal(found, [sorted_codes(column, weights) for column in X.T])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f4"])
def test_every_type_is_binned_alike(dtype, rng):
    """The table has whole squares to transpose, and a rim."""
    kind = np.iinfo(dtype if dtype != "f4" else "i2")
    X = (rng.uniform(0.99 * kind.min, 0.99 * kind.max, size=(75, 19))).astype(dtype)
    np.testing.assert_array_equal(binned(X, X), [sorted_codes(own, np.ones(75)) for own in X.T])


def test_values_that_the_sample_missed_stay_apart():
    X = np.array([[0, -1, 1, 0, 0], [0, 2, 1, 3, -1]], float).T
    codes = binned(X, np.array([[0, 0], [0, 2], [0, 2]], float))
    assert [len(set(own)) for own in codes] == [3, 5]


@pytest.fixture(params=["dense", "sparse"])
def stored(request, rng):
    codes = (rng.integers(32, size=(19, 4200)) * (rng.random((19, 4200)) < 0.4)).astype("u1")
    sparse = SparseCodes.of(scipy.sparse.csc_array(codes.T), np.zeros(19, "u1"))
    return codes, DenseCodes(codes) if request.param == "dense" else sparse


@pytest.mark.parametrize("weighted", [False, True])
def test_counts(stored, weighted, rng):
    (codes, storage), columns = stored, np.array([3, 0, 18, 7, 7, 2])
    keys = rng.integers(3, size=4200, dtype="i4")
    weights = rng.normal(size=4200) if weighted else None
    expected = [np.bincount(keys * 32 + codes[j], weights, 96).reshape(3, 32) for j in columns]
    close(storage.count(columns, keys, (3, 32), weights), expected, atol=1e-9)


def test_lanes(stored, rng):
    (codes, storage), values = stored, aligned_empty(4200, LANES)
    values[:] = rng.normal(size=values.shape)
    expected = [np.eye(32)[own].T @ values for own in codes[1:]]
    close(
        storage.sum_lanes(slice(1, 19), values, values.sum(axis=0, dtype=float)),
        expected,
        atol=1e-3,
    )


@pytest.mark.parametrize("rows", [slice(70, 900), np.array([1, 5, 4100])])
def test_windows_and_recoding(stored, rows, rng):
    (codes, storage), lookups = stored, rng.integers(9, size=(19, 32), dtype="u1")
    found, places, low = storage.recoded(lookups).window(np.array([4, 1, 4]), rows)
    expected = np.take_along_axis(lookups, codes, 1)[[4, 1, 4]][:, rows]
    np.testing.assert_array_equal(found[places, low : low + expected.shape[1]], expected)


def test_sums_by_level_and_numbered_hashes(rng):
    values = rng.random((6, 99), "f4")
    levels = rng.integers(7, size=99, dtype="i4")
    out = np.zeros((6, 7))
    histogram.sum_by_level(values, levels, out)
    close(out, values @ np.eye(7)[levels])
    hashes, codes = levels.astype("u8") * 16, np.empty(99, "i4")  # all want the same slot
    for room, expected in (3, -1), (7, 7):
        assert (
            histogram.number_hashes(hashes, np.full(16, -1, "i4"), codes, np.empty(room, int))
            == expected
        )
    np.testing.assert_array_equal(codes, pd.factorize(levels)[0])


@pytest.mark.parametrize("size", [1, 4, 11])
def test_products(size, rng):
    tile, other = rng.random((2, size, 131), "f4")
    every = algebra.Squares.from_row(size, 0)
    close(
        every.symmetric(every.of([tile[:, :50].copy(), tile[:, 50:].copy()])), tile @ tile.T, 1e-5
    )
    some = algebra.Squares.within(size, [at := np.unique([0, size - 1])])
    close(some.symmetric(some.of([tile]))[np.ix_(at, at)], tile[at] @ tile[at].T, 1e-5)
    close(algebra.cross_products(tile, other[:3]), tile @ other[:3].T, 1e-5)
    coefficients = rng.random((3, size)) * (rng.random((3, size)) < 0.5)
    close(algebra.combined(coefficients, tile), coefficients @ tile, 1e-5)


def test_products_of_constants_are_rounded_far_less_than_the_ridge(rng):
    tile = rng.random((8, 1), "f4").repeat(8208, axis=1)
    close(algebra.cross_products(tile, tile), tile.astype(float) @ tile.T, 1e-6)


def test_functions_on_a_tile(rng):
    codes, tables = rng.integers(32, size=(2, 50), dtype="u1"), rng.random((4, 32), "f4")
    tile, knots, mixture = np.empty((7, 40), "f4"), [0.1, 0.2, 0.5, 0.9], rng.random((2, 5))
    products.look_up(codes, 10, np.array([1, -1, 0, 1]), tables, np.array([1, 0]), tile)
    steps = [[products.HATS, 2, 2], [products.PRODUCTS, 4, 1], [products.COMBINATIONS, 5, 2]]
    numbers = np.append(knots, mixture).astype("f4")
    products.derive(np.array(steps), np.array([1, 0, 3, 5]), numbers, tile)
    product, single = (tables[2, codes[0]] * tables[3, codes[1]])[10:], tables[0, codes[1]][10:]
    hats = [np.interp(single, knots, own) for own in np.eye(4)[1:-1]]
    first = np.array([product, single, *hats, product * hats[1]])
    close(tile, expected := np.vstack([first, mixture @ first]), atol=1e-5)
    means, levels = rng.random((7, 3), "f4"), rng.integers(3, size=40, dtype="i4")
    products.take_off_means(means, levels, tile)
    close(tile, expected - means[:, levels], atol=1e-5)


def test_interleaving(rng):
    inverses = rng.random(40, "f4")
    tile = rng.random((LANES, 40), "f4")
    lanes = np.empty((40, LANES), "f4")
    sums = np.zeros((2, LANES))
    products.interleave(tile, inverses, lanes, sums)
    close(lanes, tile.T)
    close(sums, [tile.sum(axis=1), tile**2 @ inverses], 1e-5)


def test_orthonormalising_passes_over_what_is_spanned(rng):
    functions = rng.normal(size=(5, 30))
    functions[2] = functions[0] - functions[1]
    others = rng.normal(size=(2, 30))
    loadings, basis = algebra.orthonormalised(functions @ np.vstack([functions, others]).T, 1e-9)
    close(basis @ functions @ (basis @ functions).T, np.diag([1, 1, 0, 1, 1]), atol=1e-9)
    close(loadings, basis @ functions @ others.T, atol=1e-9)


def test_residuals_are_those_of_least_squares(rng):
    functions, given, own = rng.normal(size=(9, 40)), np.array([0, 2, 3, 4, 5, 7]), np.array([8, 1])
    functions[4] = functions[0] - functions[2]
    coefficients, left, rank = algebra.residualised(functions @ functions.T, given, own)
    fitted = np.linalg.lstsq(functions[given].T, functions[own].T)[0].T @ functions[given]
    close(coefficients @ functions, functions[own] - fitted, atol=1e-4)
    close(left, (functions[own] - fitted) @ functions[own].T, atol=1e-3)
    assert rank == 5


def test_rounding_in_a_gram_matrix_does_not_blow_up_its_solution():
    off = 1 + 1e-5 - 1e-13  # two copies, whose product is rounded to just under the ridge
    gram = np.array([[1, off, 0.5], [off, 1, 0.5 + 1e-7], [0.5, 0.5 + 1e-7, 1]])
    coefficients, left, _ = algebra.residualised(gram, np.arange(2), np.array([2]))
    assert np.abs(coefficients).max() < 2
    close(left, [[0.75]], 1e-4)


def test_smooth_bases_and_their_projections(rng):
    counts, smooth = rng.integers(1, 60, size=(1, 32)).astype(float), np.zeros((1, 4, 32), "f4")
    information.smooth_bases(counts, np.ones(1, bool), np.empty((5, 32)), smooth)
    n, ends = counts.sum(), np.append(0, counts[0, :-1].cumsum()) / counts[0, :-1].sum()
    scores = np.append(-np.diff(norm.pdf(norm.ppf(ends))) / np.diff(ends), 0)
    close(smooth[0, 0], scores / np.sqrt(counts[0] @ scores**2 / n), atol=2e-3)
    close(smooth[0] * counts @ smooth[0].T / n, np.eye(4), atol=1e-5)

    sums, out = rng.normal(size=(1, 32, LANES)).astype("f4"), np.zeros((3, 1, 1))
    sums -= sums.mean(axis=1)
    squares = ((smooth[0] @ sums[0]) ** 2).sum(axis=1) / n
    expected = [squares[:2].sum(), squares.sum(), (sums[0] ** 2 / counts.T).sum()]
    forms.project_lanes(
        sums, smooth, counts, np.zeros(LANES, int), np.ones(LANES), np.empty((6, LANES), "f4"), out
    )
    close(out.ravel(), expected, 1e-4)
    by_output, out = sums.swapaxes(1, 2).astype(float, order="C"), np.zeros((3, 3, 1))
    forms.project_outputs(by_output, np.tile(counts, (1, LANES, 1)), smooth, counts, out)
    close(out[:2, :, 0], [expected, np.array([2, 4, 31]) * LANES], 1e-4)


def test_the_best_form_and_the_simplest_that_will_do():
    evidence, best, enough = best_form(np.array([[1000.0], [1050]]), [[1], [3]], [[0], [2]])
    assert (best[0], enough[0]) == (1, 0)
    assert evidence[0] == pytest.approx(1050 - 3 - 3 * np.log(350) - 2)


def test_tests_within_strata(rng):
    frame = pd.DataFrame(rng.integers([4, 2, 3], size=(300, 3)), columns=list("zyx"))
    counts = frame.value_counts().sort_index().to_numpy().reshape(1, 4, 2, 3)
    close(stratified_g(counts)[:2, 0], conditional_g_test(frame, "x", "y", ["z"])[:2])
    alike = counts[:, :1].repeat(4, axis=1)
    g, dof = common_g(alike)[:, 0]
    two_by_two = rng.integers(5, 40, size=(4, 2, 2))
    expected = [expected_freq(own)[0, 0] for own in two_by_two]
    variance = sum(own.sum(0).prod() * own.sum(1).prod() / own.sum() ** 3 for own in two_by_two)
    gap = two_by_two[:, 0, 0].sum() - sum(expected)
    close(common_deviation(two_by_two[None]), [gap**2 / variance])
    close([g, dof], [stratified_g(alike)[0, 0] * (1 - 4 / alike.sum()), 2])


def test_grids(rng):
    counts = (rng.integers(1, 9, size=(1, 4, 6)) + 30 * np.eye(4, 6)).astype(float)
    cuts = np.array([[0.5, *[np.inf] * 6], [*np.arange(1, 7) / 7, np.inf]])
    out = np.zeros((1, 2, 2, 7))
    scratch, moments = grids.scratch_for(counts, cuts), np.empty((1, 2, 4))
    grids.measure_grids(counts, counts, np.ones(1, bool), False, cuts, scratch, out, moments)
    margin = counts[0, :, :-1].sum(axis=0)
    groups = np.append(margin.cumsum() - margin / 2 > margin.sum() / 2, 2)
    for found, table in zip(out[0, 1], [counts[0] @ np.eye(3)[groups], counts[0]], strict=True):
        pearson, g = (chi2_contingency(table, False, power) for power in (1, 0))
        close(found[[grids.DOF, grids.PEARSON, grids.G]], [g.dof, pearson.statistic, g.statistic])


def test_columns_with_equal_margins_share_nothing_else(rng):
    first = rng.integers(1, 60, size=(8, 32)).astype(float)
    counts = np.array([first, first[::-1], first[::-1], first[:, ::-1], first])
    ordered = np.array([True, True, False, True, True])
    cuts = np.array([np.append(rank_cuts(3), [np.inf] * 28), rank_cuts(31)])

    def measured(at):
        own, size = counts[at], len(counts[at])
        out, moments = np.zeros((size, 2, 2, 7)), np.empty((size, 2, 4))
        scratch, smooth = grids.scratch_for(own, cuts), np.zeros((size, 4, 32), "f4")
        grids.measure_grids(own, own, ordered[at], True, cuts, scratch, out, moments)
        information.smooth_bases(own.sum(axis=1), ordered[at], np.empty((5, 32)), smooth)
        return np.hstack([found.reshape(size, -1) for found in (out, moments, smooth)])

    close(measured(slice(5)), np.vstack([measured(slice(j, j + 1)) for j in range(5)]))


@pytest.mark.parametrize("n_rows", [0, 3, 60])
def test_principal_directions_hold_what_those_of_an_svd_do(n_rows, rng):
    avoided = np.full(100, 0.1)
    rows = rng.normal(size=(n_rows, 100)) * 0.05 * 0.9 ** np.arange(n_rows)[:, None]
    rows -= rows.mean(axis=1, keepdims=True)
    found = algebra.principal_directions(rows, rng.normal(size=(16, 100)), avoided)
    close(found @ np.vstack([found, avoided]).T, np.eye(16, 17), atol=1e-8)
    best = (np.linalg.svd(rows)[1][:16] ** 2).sum()
    assert ((rows @ found.T) ** 2).sum() == pytest.approx(best, rel=0.005)


def test_cells_are_compact_and_lose_their_planes(rng):
    z = rng.random((2, 1030))
    z = z[:, cells.cell_order([cells.ranks_of(own) for own in z])]
    assert np.median(np.ptp(z[:, :1024].reshape(2, 64, 16), axis=2), axis=1).max() < 0.15
    tile = np.vstack([np.ones(1030), z, rng.normal(size=1030)])
    expected = np.zeros(1030)
    for rows in np.arange(1024).reshape(64, 16):
        plane, values = tile[:3, rows].T, tile[3, rows]
        expected[rows] = values - plane @ np.linalg.lstsq(plane, values, rcond=None)[0]
    cells.take_off_planes(tile, np.arange(3))
    close(tile[3], expected, atol=1e-9)


def test_pairs_of_splits(rng):
    splits = rng.random((2, 5, 640)) < 0.5
    splits[:, 4] = splits[0, 1], ~splits[1, 1]
    joint, found = np.zeros((2, 5, 5), "i4"), np.zeros((2, 5))
    for own, out in zip(splits, joint, strict=True):
        bits.count_pairs(np.packbits(own, axis=1).view("u8"), out)
        np.testing.assert_array_equal(out, np.tril(own.astype(int) @ own.T))
    bits.strongest_partners(joint, np.full(2, 640.0), np.arange(5), np.empty((6, 5)), found)
    assert (found[1].argmax(), found[0, 4]) == (4, 1)
    assert found[1, 4] == pytest.approx(1280, rel=0.05)


def test_the_search_is_forward_selection_by_canonical_correlation(rng):
    F = rng.normal(size=(500, 12)) @ (np.eye(12) + 0.3 * rng.normal(size=(12, 12)))
    Y = F[:, ::3] @ rng.normal(size=(4, 2)) + 3 * rng.normal(size=(500, 2))

    def basis(own, given):
        return np.linalg.qr(own - given @ np.linalg.lstsq(given, own)[0])[0]

    expected, given = {}, np.empty((500, 0))
    for _ in range(4):
        blocks = {t: F[:, 2 * t : 2 * t + 2] for t in range(6) if t not in expected}
        gains = {
            t: ((basis(own, given).T @ basis(Y, given)) ** 2).sum() for t, own in blocks.items()
        }
        best = max(gains, key=gains.get)
        expected[best], given = gains[best], np.hstack([given, blocks[best]])

    cross, (path, last) = np.linalg.qr(Y)[0].T @ F, np.zeros((2, 6, 7))
    terms = np.array([[t, -1, 2 * t, 2, 4 * t, 0] for t in range(6)])
    arrays = (
        F.T @ F,
        cross,
        np.array([[0.0, 2, 2, 0]]),
        np.arange(12),
        terms,
        np.tile([0.0, 0, 1, 1], (6, 1)),
    )
    settings = (500.0, 1e-6, -np.inf, 0.0, 8.0, 0.0, 6.0)
    scratch = forward.scratch_for(cross, terms, 6)
    assert (
        forward.forward_search(
            *arrays, np.zeros(6), np.empty(0, int), (4, 4), settings, scratch, path, last
        )
        == 4
    )
    close(path[:4, [forward.TERM, forward.EXPLAINED]], list(expected.items()))


def test_labels_are_counted_and_relabelled_with_gaps_last(rng):
    codes, weights, lookup = rng.integers(-1, 4, 50, "i1"), rng.random(50), rng.integers(32, size=5)
    counts, out = np.zeros(5), np.empty(50, "u1")
    histogram.count_labels(codes, weights, counts)
    close(counts, np.bincount(codes % 5, weights))
    histogram.relabel(codes, lookup, out)
    close(out, lookup[codes])
