"""Scores against textbook values, and the bounds that they must keep."""

import numpy as np
import pandas as pd
import pytest
from references import conditional_g_test
from scipy.stats import entropy
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import mutual_info_score
from tables import USEFUL, kept, mixed_table

from skmi import GreedyCMISelector, MutualInfoSelector


@pytest.mark.parametrize("n", [12, 200, 5000])
@pytest.mark.filterwarnings("ignore:Some columns do not look")
def test_categorical_information_is_the_textbook_value(kind, n, rng):
    y = np.arange(n) % 3
    X = pd.DataFrame(
        {k: (y * rng.integers(2, size=n) + rng.integers(k, size=n)) % k for k in (2, 5, 40, 900)}
    )
    found = kind().fit(X.astype("category"), y).mutual_info_
    np.testing.assert_allclose(found, [mutual_info_score(X[k], y) for k in X], atol=1e-12)


@pytest.mark.parametrize("n", [20_000, 400_000], ids=["a look per pick", "a shared look"])
def test_steps_are_textbook_tests_while_the_table_is_filled(n, rng):
    X = pd.DataFrame(rng.integers([2, 3, 2, 4] * 8, size=(n, 32))).add_prefix("c")
    signal = 1.5 * X["c0"] + 0.9 * (X["c1"] == 1) - 0.5 * X["c2"] - 0.8
    frame = X.assign(y=signal + rng.logistic(size=n) > 0)
    path = GreedyCMISelector(categorical_features=list(X)).fit(X, frame["y"]).path_
    assert path["feature"].tolist() == ["c0", "c1", "c2"]
    for step, name in enumerate(path["feature"]):
        expected = conditional_g_test(frame, name, "y", list(path["feature"][:step]))
        found = [path[key][step] for key in ("statistic", "dof", "pvalue")]
        np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("rho", [0, 0.2, 0.5, -0.7, 0.9])
def test_gaussian_pairs(rho, rng):
    x, noise = rng.normal(size=(2, 10_000))
    found = MutualInfoSelector().fit(x[:, None], rho * x + np.sqrt(1 - rho**2) * noise).mutual_info_
    assert found[0] == pytest.approx(-np.log(1 - rho**2) / 2, abs=0.02, rel=0.05)


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_constant_and_empty_columns_score_zero(kind, target):
    X, targets = mixed_table(500)
    selector = kind().fit(X.assign(one=1.5, word="a", gaps=np.nan, nones=None), targets[target])
    assert selector.scores_[-4:].tolist() == selector.mutual_info_[-4:].tolist() == [0] * 4
    assert selector.pvalues_[-4:].tolist() == [1] * 4
    assert selector.summary()["status"][-4:].tolist() == ["untestable"] * 4


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_scores_never_pass_the_entropy_of_the_classes(load):
    X, y = load(return_X_y=True)
    ceiling = entropy(np.bincount(y)) + 1e-12
    assert 0.5 < GreedyCMISelector(1.0).fit(X, y).path_["score"].sum() <= ceiling
    leaky = np.column_stack([X, y])
    assert 0.9 * ceiling < MutualInfoSelector().fit(leaky, y).scores_.max() <= ceiling
    assert GreedyCMISelector(1.0).fit(leaky, y).path_["score"].sum() <= ceiling


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
@pytest.mark.parametrize("n", [1500, 50_000])
def test_copies_are_not_selected(target, n):
    X, targets = mixed_table(n)
    copies = {
        "amount again": X["amount"],
        "amount, falling": -np.log(X["amount"]),
        "count squared": X["count"] ** 2,
        "region renamed": X["region"].str.upper(),
    }
    selector = GreedyCMISelector().fit(X.assign(**copies), targets[target])
    assert sorted(name.split()[0].strip(",") for name in kept(selector)) == sorted(USEFUL)


@pytest.mark.parametrize("target", ["binary", "continuous"])
def test_an_identifier_never_outranks_a_signal(kind, target, rng):
    X, targets = mixed_table(2000)
    X = X.assign(id=[f"u{i}" for i in range(len(X))], serial=rng.permutation(len(X)))
    X = X.assign(shop=pd.Categorical(rng.integers(300, size=len(X))))
    with pytest.warns(UserWarning, match="'id': identifiers"):
        ranks = pd.Series(kind().fit(X, targets[target]).ranking_, X.columns)
    assert ranks[list(USEFUL)].max() < ranks[["id", "serial", "shop"]].min()


def test_monotone_changes_of_scale_change_nothing(kind):
    X, targets = mixed_table()
    plain = kind().fit(X, targets["continuous"])
    bent = kind().fit(
        X.assign(amount=1 / X["amount"], echo=X["echo"] ** 3), np.exp(targets["continuous"])
    )
    np.testing.assert_allclose(bent.scores_, plain.scores_, rtol=1e-3, atol=1e-4)
