"""Properties that hold for any frame at all."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from skmi import GreedyCMISelector, MutualInfoSelector

pytestmark = pytest.mark.filterwarnings("ignore:Some columns do not look")
seeded = settings(
    max_examples=80, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
)

POOLS = st.one_of(
    st.lists(values, min_size=1, max_size=14)
    for values in (
        st.floats(),
        st.integers(-(2**63), 2**63 - 1),
        st.integers(-3, 3) | st.none(),
        st.text("abc$<é", max_size=3).map("w{}".format) | st.none(),
        st.booleans() | st.none(),
        st.dates() | st.none(),
        st.integers(0, 3) | st.just("w"),
    )
)


@st.composite
def problems(draw):
    n = draw(st.sampled_from([2, 3, 9, 40, 300]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    hidden = rng.random(n)
    columns = {"z": hidden + rng.normal(size=n) / 3}
    for j, pool in enumerate(draw(st.lists(POOLS, min_size=1, max_size=5))):
        leaning = draw(st.sampled_from([0, 0.6, 1]))
        places = np.where(rng.random(n) < leaning, hidden, rng.random(n)) * len(pool)
        columns[f"c{j}"] = pd.Series([pool[int(place)] for place in places])
    ranks = hidden.argsort().argsort()
    y = draw(st.sampled_from([ranks * 2 // n, ranks * 5 // n, hidden, ranks == 0]))
    return pd.DataFrame(columns), y, rng


@seeded
@given(problems(), st.sampled_from(["auto", 3]))
def test_no_crash_no_nan_and_no_change_to_the_input(problem, size):
    X, y, _ = problem
    before = X.copy(), y.copy()
    for kind in MutualInfoSelector, GreedyCMISelector:
        selector = kind(size).fit(X, y)
        for values in selector.scores_, selector.mutual_info_:
            assert ((values >= 0) & (values <= (selector.target_entropy_ or 20) + 1e-9)).all()
        assert ((selector.pvalues_ >= 0) & (selector.pvalues_ <= 1)).all()
        assert selector.transform(X).shape == (len(X), selector.support_.sum())
    pd.testing.assert_frame_equal(X, before[0])
    np.testing.assert_array_equal(y, before[1])


@seeded
@given(problems(), st.sampled_from([1e-280, 1e-200, 1.0, 1e200]), st.sampled_from([1, 30, 300]))
def test_extreme_weights(problem, scale, spread):
    X, y, rng = problem
    weights = np.maximum(scale * 10 ** (-spread * rng.random(len(y))), 5e-324)
    weights[0] = scale
    for selector in MutualInfoSelector(), GreedyCMISelector(), GreedyCMISelector(3):
        selector.fit(X, y, weights)
        assert (selector.scores_ >= 0).all()
        assert ((selector.pvalues_ >= 0) & (selector.pvalues_ <= 1)).all()


@seeded
@given(problems())
def test_order_and_level_names_play_no_part(problem):
    X, y, rng = problem
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    renamed = X.apply(lambda c: "v" + c.str[::-1] if c.dtype == "str" else c)
    for kind in MutualInfoSelector, GreedyCMISelector:
        plain, other = kind().fit(X, y), kind().fit(renamed.iloc[rows], y[rows])
        np.testing.assert_array_equal(other.selection_order_, plain.selection_order_)
        np.testing.assert_allclose(other.scores_, plain.scores_, atol=1e-5)
        moved = kind().fit(X.iloc[:, columns], y)
        np.testing.assert_allclose(moved.mutual_info_, plain.mutual_info_[columns], atol=1e-9)
        if len(np.unique(plain.mutual_info_.round(9))) == X.shape[1]:  # ties go to the earlier
            assert set(moved.get_feature_names_out()) == set(plain.get_feature_names_out())
