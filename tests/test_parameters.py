"""What each parameter does, what the summary says, and how bad input is refused."""

import inspect
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from tables import USEFUL, kept, mixed_table

from skmi import GreedyCMISelector, MutualInfoSelector

X, TARGETS = mixed_table()
Y = TARGETS["binary"]


@pytest.mark.parametrize(
    ("parameters", "count", "reason"),
    [
        ({"n_features_to_select": 6}, 6, "n_features_to_select"),
        ({"n_features_to_select": 0.25}, 2, "n_features_to_select"),
        ({"n_features_to_select": 99}, 8, "n_features_to_select"),
        ({"max_features": 2}, 2, "max_features"),
        ({"min_features": 7}, 7, "nothing_left"),
        ({"threshold": 0.08}, 1, "threshold"),
    ],
)
def test_how_many_are_kept(parameters, count, reason):
    greedy = GreedyCMISelector(**parameters).fit(X, Y)
    assert (len(greedy.path_["feature"]), greedy.stop_reason_) == (count, reason)
    for selector in greedy, MutualInfoSelector(**parameters).fit(X, Y):
        assert selector.support_.sum() == count
        assert selector.ranking_[selector.selection_order_].tolist() == list(range(1, count + 1))
        assert sorted(selector.ranking_) == list(range(1, 9))


def test_looser_corrections_keep_more(kind, rng):
    noise, y = rng.normal(size=(300, 200)), rng.integers(2, size=300)
    assert not kind().fit(noise, y).support_.any()
    assert kind(correction=None).fit(noise, y).support_.any()


@pytest.mark.parametrize("include", [["echo", "noise"], [4, 0]])
def test_included_columns_come_first_and_are_conditioned_on(include):
    selector = GreedyCMISelector(include=include).fit(X, Y)
    assert selector.path_["feature"][:2].tolist() == ["echo", "noise"]
    assert kept(selector) == USEFUL | {"echo", "noise"}
    assert selector.scores_[1] < 0.7 * GreedyCMISelector().fit(X, Y).scores_[1]


@pytest.mark.parametrize("chosen", [["count"], [3], X.columns == "count"])
def test_categorical_features(kind, chosen):
    read = kind(categorical_features=chosen).fit(X, Y).is_categorical_
    assert set(X.columns[read]) == {"count", "colour", "region", "member"}


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rng: rng.integers(2, size=2000) * 1.5, "categorical"),
        (lambda rng: rng.choice([10, 20, 70], 2000), "categorical"),
        (lambda rng: rng.integers(100, size=2000), "categorical"),
        (lambda rng: rng.integers(50, size=2000).astype(str), "categorical"),
        (lambda rng: rng.poisson(6, 2000), "continuous"),
        (lambda rng: rng.integers(100, 900, 2000) * 500, "continuous"),
        (lambda rng: rng.random(2000), "continuous"),
    ],
    ids=["two values", "few codes", "many codes", "text", "counts", "prices", "fractions"],
)
def test_the_type_of_the_target(make, expected, rng):
    assert MutualInfoSelector(1).fit(X[:2000], make(rng)).target_type_ == expected


def test_summary():
    table = X.assign(same=1)
    rows = pd.DataFrame(GreedyCMISelector(3).fit(table, Y).summary()).set_index("feature")
    assert rows.index[0] == "amount"
    assert rows["status"].value_counts().to_dict() == {
        "selected": 3, "uninformative": 3, "not_needed": 1, "redundant": 1, "untestable": 1,
    }  # fmt: skip
    assert rows["redundant_with"].dropna().to_dict() == {"echo": "amount"}
    assert rows.loc[["region", "count"], "read_as"].tolist() == ["categorical", "numeric"]


def test_an_empty_selection_is_legal_and_explained(kind):
    with pytest.warns(UserWarning, match="No column was selected: no column.*min_features"):
        selector = kind().fit(X[["noise", "colour"]], Y)
    assert selector.transform(X[["noise", "colour"]]).shape == (len(X), 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": 0}, "'alpha'"),
        ({"n_features_to_select": 0}, "'n_features_to_select'"),
        ({"method": "knn"}, "'method'"),
        ({"min_features": 3, "max_features": 2}, "min_features=3 is more"),
        ({"categorical_features": ["size"]}, "categorical_features has 'size'"),
        ({"categorical_features": [True]}, "mask of 1 entries"),
        ({"include": [8]}, "include has 8"),
        ({"include": [0, 1], "max_features": 1}, "max_features allows 1"),
        ({"target_type": "continuous"}, "y holds labels"),
        ({"method": "gaussian"}, "missing numbers.*'gappy'"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        GreedyCMISelector(**parameters).fit(X, Y)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X, Y[1:]), "X has 3,000 rows, but y has 2,999"),
        ((X, None), "requires y"),
        ((X, np.ones(3000)), "constant"),
        ((X, [None, None, *"ab" * 1499]), "2 missing values"),
        ((X, np.append(TARGETS["continuous"][1:], np.nan)), "1 missing value"),
        ((X, np.ones((3000, 2, 2))), "one column"),
        ((X, np.eye(3000, 201)), "201 columns, and the limit is 200"),
        ((X, np.arange(3000).astype(str)), "3,000 classes, and the limit is 2,000"),
        ((X[:0], Y[:0]), "0 sample"),
        ((X[[]], Y), "0 feature"),
        ((X["amount"], Y), "2D"),
        ((X.assign(z=1j), Y), "'z' holds complex"),
        ((X, Y, -np.ones(3000)), "3,000 negative"),
        ((X, Y, np.zeros(3000)), "zero"),
        ((X, Y, np.ones(5)), "5 entries"),
    ],
)
def test_bad_data_is_refused_and_leaves_nothing_fitted(kind, data, message):
    selector = kind().fit(X, Y)
    with pytest.raises(ValueError, match=message):
        selector.fit(*data)
    with pytest.raises(NotFittedError):
        selector.get_support()


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr("skmi._input.values.MAX_LEVELS", 1000)
    with pytest.raises(ValueError, match="'id' has 3,000 distinct values"):
        MutualInfoSelector().fit(X.assign(id=np.arange(3000).astype(str)), Y)


@pytest.mark.parametrize("share", [0.3, 0], ids=["common", "rare"])
def test_the_stack_does_not_grow_with_the_picks(share, rng):
    X, y = rng.random((3000, 151)) < share, rng.random(3000) < 0.5
    X[np.arange(150), np.arange(150)] = True
    X[:, -1] = y ^ (rng.random(3000) < 0.2)
    selector, limit = GreedyCMISelector(include=range(150)).fit(X, y), sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack()) + 130)
    try:
        assert selector.fit(X, y).support_.all()
    finally:
        sys.setrecursionlimit(limit)
