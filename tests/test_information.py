"""The estimate of mutual information, for any shape and for all pairs."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy as entropy_of
from tables import mixed_table

from skmi import MutualInfoSelector, entropy, g_test, mutual_info, mutual_info_matrix

N = 10_000
SHAPES = {
    "sum of uniforms": (lambda u, v, e, f: (u, u + v), 0.5),
    "ring": (
        lambda u, v, e, f: (np.cos(2 * np.pi * u) + e / 20, np.sin(2 * np.pi * u) + f / 20),
        1.16,
    ),
    "close": (lambda u, v, e, f: (e, e + f / 10), np.log(101) / 2),
    "a cut": (lambda u, v, e, f: (e, e > 0), np.log(2)),
    "independent whole numbers": (lambda u, v, e, f: (u * 100 // 1, v * 100 // 1), 0),
}


def ranked(x, y, weights=None):
    return MutualInfoSelector(1).fit(x[:, None], y, weights).mutual_info_[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_known_values(shape, rng):
    x, y = SHAPES[shape][0](*rng.random((2, N)), *rng.normal(size=(2, N)))
    assert mutual_info(x, y) == pytest.approx(SHAPES[shape][1], abs=0.04)
    assert mutual_info(x, y) == pytest.approx(ranked(x, y), abs=1e-3)
    assert mutual_info(x + 2, y) == pytest.approx(mutual_info(x, y))


@pytest.mark.parametrize("seed", range(3))
def test_counts_with_themselves(seed):
    counts = np.random.default_rng(seed).poisson(3, N)
    assert mutual_info(counts, counts + 5) == pytest.approx(entropy(counts), abs=0.01)


def test_a_sine_outranks_a_weak_line(rng):
    y, (e, f) = rng.uniform(-1, 1, 2000), rng.normal(size=(2, 2000))
    selector = MutualInfoSelector().fit(np.c_[np.sin(6 * y) + 0.1 * e, y + 0.6 * f], y)
    assert selector.selection_order_.tolist() == [0, 1]


FORMS = [
    lambda z: z,
    np.round,
    lambda z: np.round(z, 1),
    lambda z: z * (z > 1.5),
    lambda z: z > 0.8,
]


@pytest.mark.filterwarnings("ignore:.*leak")
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(FORMS), st.sampled_from(FORMS), st.sampled_from([0, 0.1, 2]), st.integers(0, 99)
)
def test_symmetric_bounded_and_blind_to_scale(first, second, noise, seed):
    rng = np.random.default_rng(seed)
    z, e = rng.normal(size=(2, rng.choice([301, 2000])))
    x, y = first(z) * 1.0, second(z + noise * e) * 1.0
    for weights in None, rng.random(len(z)) + 0.2:
        estimate = (
            mutual_info if weights is None else lambda a, b, w=weights: ranked(a + 0.5, b + 0.5, w)
        )
        found = estimate(x, y)
        assert estimate(y, x) == pytest.approx(found, abs=1e-6)
        assert estimate(np.exp(x), 7 - y) == pytest.approx(found, abs=1e-6)
        for side in x, y:
            assert found <= entropy_of(np.bincount(pd.factorize(side)[0], weights)) + 1e-9


def test_more_columns_do_not_wipe_out_what_fewer_showed(rng):
    flags, (e, f, other) = rng.integers(2, size=(N, 20)), rng.normal(size=(3, N))
    assert mutual_info(flags, 3 * flags[:, 0] + e) == pytest.approx(0.527, abs=0.03)
    assert g_test(flags[:2000, :12], flags[:2000, 0]).pvalue < 1e-9
    x, y = np.cos(9 * other) + e / 20, np.sin(9 * other) + f / 20
    assert mutual_info(x, y, rng.normal(size=N)) == pytest.approx(mutual_info(x, y), abs=0.01)
    many = rng.normal(size=(N, 30))
    assert mutual_info(many, many[:, 0] + many[:, 1] + e) == pytest.approx(np.log(3) / 2, abs=0.03)


def test_entropy_given_a_number(rng):
    z = rng.random(N)
    assert entropy(rng.random(N) < z, given=z) == pytest.approx(0.5, abs=0.02)


@pytest.mark.filterwarnings("ignore:Some columns do not look")
def test_the_matrix_holds_each_pair_and_sees_through_an_identifier():
    X = mixed_table()[0]
    X = X.assign(twin=X["amount"] * 2, id=X.index.astype(str) + "u", constant=1)
    matrix, normalised = mutual_info_matrix(X), mutual_info_matrix(X, normalize=True)
    pairs = [[mutual_info(X[a], X[b]) for b in X.columns[:9]] for a in X.columns[:9]]
    np.testing.assert_allclose(matrix[:9, :9], pairs, atol=1e-6)
    assert matrix[9:, :9].max() < 1e-3
    assert (normalised.diagonal() == 1).all()
    assert normalised[1, 8] == pytest.approx(1)
    assert 0 <= normalised.min() <= normalised.max() <= 1


def test_the_matrix_of_a_sparse_table(rng):
    X = rng.poisson(0.3, size=(900, 6)).cumsum(axis=1)
    np.testing.assert_allclose(mutual_info_matrix(scipy.sparse.csr_array(X)), mutual_info_matrix(X))
    with pytest.raises(ValueError, match=r"100,000 columns.*80.0 GB"):
        mutual_info_matrix(scipy.sparse.csr_array((10, 100_000)))
