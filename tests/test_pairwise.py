"""mRMR, JMI and CMIM against their definitions."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import mutual_info_score as information
from tables import USEFUL, assert_same_fit, kept, mixed_table

from skmi import GreedyCMISelector

CRITERIA = {
    "mrmr": lambda x, y, picks: information(x, y) - np.mean([information(x, s) for s in picks]),
    "jmi": lambda x, y, picks: sum(information(x * 100 + s, y) for s in picks),
    "cmim": lambda x, y, picks: min(
        information(x, y), *(information(x * 100 + s, y) - information(s, y) for s in picks)
    ),
}
pytestmark = pytest.mark.parametrize("method", CRITERIA)


@pytest.mark.parametrize("lazy", [False, True])
def test_picks_and_values(method, lazy, rng, monkeypatch):
    monkeypatch.setattr("skmi._methods.pairwise._SMALL_TABLE", 0 if lazy else np.inf)
    hidden = rng.normal(size=(600, 1)) + rng.normal(size=(600, 13))
    X = (
        hidden.argsort(axis=0).argsort(axis=0) * [2, 3, 4, 2, 5, 3, 14, 2, 3, 45, 2, 4, 3] // 600
    ).T
    X, y, picks = X[:-1], X[-1], []
    path = (
        GreedyCMISelector(7, method=method, categorical_features=list(range(12))).fit(X.T, y).path_
    )
    for name, score in zip(path["feature"], path["score"], strict=True):
        values = {
            j: CRITERIA[method](x, y, X[picks]) if picks else information(x, y)
            for j, x in enumerate(X)
            if j not in picks
        }
        picks.append(max(values, key=values.get))
        assert (name, score) == (f"x{picks[-1]}", pytest.approx(values[picks[-1]]))


@pytest.mark.parametrize("target", ["binary", "continuous"])
def test_raw_tables(method, target):
    X, targets = mixed_table()
    assert kept(GreedyCMISelector(5, method=method).fit(X, targets[target])) > USEFUL


def test_sparse_and_weighted(method, rng):
    X, weights = rng.poisson(0.4, size=(500, 8)), rng.integers(1, 4, size=500)
    y = X[:, :3].sum(axis=1) > 1
    selector = GreedyCMISelector(4, method=method, weight_type="frequency")
    repeated = GreedyCMISelector(**selector.get_params()).fit(
        X.repeat(weights, 0), y.repeat(weights)
    )
    assert_same_fit(selector.fit(scipy.sparse.csr_array(X), y, weights), repeated)


def test_a_number_is_needed(method):
    with pytest.raises(ValueError, match="no test to stop by"):
        GreedyCMISelector(method=method).fit([[0], [1]], [0, 1])
