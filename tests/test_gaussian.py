"""The Gaussian method, against Atienza's paper, PyBNesian and a slow reference."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pybnesian import MutualInformation
from references import gaussian_entropy, gaussian_information
from scipy.stats import kstest

from skmi import GreedyCMISelector, MutualInfoSelector, entropy, g_test, mutual_info

METHODS = "gaussian", "gaussian_unbiased"
PAIRS = [("a", "b"), ("a", "u"), ("u", "a"), ("u", "v")]
GIVEN = [[], ["c"], ["w"], ["c", "d"], ["w", "t"], ["c", "w"], ["c", "d", "w", "t"]]


@pytest.fixture(scope="module")
def frame():
    """Categories a to d, and numbers t to w, all related."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(4000, 1)) * 0.6 + rng.normal(size=(4000, 8))
    table = pd.DataFrame(hidden[:, :4], columns=list("tuvw"))
    for name, size, values in zip("abcd", (2, 3, 2, 2), hidden[:, 4:].T, strict=True):
        codes = pd.qcut(values, size, labels=False)
        table[name] = pd.Categorical.from_codes(codes, pd.Index(list("pqr")[:size], dtype=object))
    return table


def columns(frame, names):
    return frame[names] if names else None


@pytest.mark.parametrize("given", GIVEN, ids="".join)
@pytest.mark.parametrize(("x", "y"), PAIRS)
def test_every_mix_of_types(frame, x, y, given):
    arguments = frame[x], frame[y], columns(frame, given)
    expected = gaussian_information(frame, [x], [y], given)
    assert mutual_info(*arguments, "gaussian") == pytest.approx(expected, abs=1e-10)
    peer, names = MutualInformation(frame, asymptotic_df=False), (x, y, *[given] * bool(given))
    assert mutual_info(*arguments, "gaussian_unbiased") == pytest.approx(peer.mi(*names), abs=1e-8)
    pvalue = g_test(*arguments, "gaussian_unbiased").pvalue
    assert pvalue == pytest.approx(peer.pvalue(*names), rel=1e-4, abs=1e-300)


def null_sample(rng, n, lx, ly, lz, k):
    x, y, z = (rng.integers(size, size=n) if size else rng.normal(size=n) for size in (lx, ly, lz))
    return x, y, pd.DataFrame(rng.normal(size=(n, k))).assign(z=z)


PAPER = {  # levels of x, y and z (0 is continuous): the df with 1 to 4 continuous parents
    (2, 4, 3): (18, 36, 63, 99),
    (2, 3, 4): (16, 32, 56, 88),
    (3, 4, 2): (24, 48, 84, 132),
    (2, 0, 3): (6, 9, 12, 15),
    (2, 0, 4): (8, 12, 16, 20),
    (3, 0, 2): (8, 12, 16, 20),
    (3, 0, 4): (16, 24, 32, 40),
    (4, 0, 2): (12, 18, 24, 30),
    (4, 0, 3): (18, 27, 36, 45),
    (0, 0, 3): (3, 3, 3, 3),
}


@pytest.mark.parametrize("levels", PAPER)
def test_degrees_of_freedom_of_the_paper(levels, rng):
    lx, ly, lz = levels
    for k, empirical in enumerate(PAPER[levels], 1):
        sample = null_sample(rng, 2000, *levels, k)
        assert g_test(*sample, "gaussian_unbiased").dof == empirical
        means = (lx - 1) * lz * ((ly - 1) * k if ly else 1) if lx else 0
        assert g_test(*sample, "gaussian").dof == empirical + means


@pytest.mark.parametrize("levels", [(2, 3, 2), (3, 0, 2), (0, 0, 3)])
def test_pvalues_are_uniform_under_a_gaussian_null(levels, rng):
    pvalues = [g_test(*null_sample(rng, 3000, *levels, 1), "gaussian").pvalue for _ in range(200)]
    assert kstest(pvalues, "uniform").pvalue > 0.01


def test_symmetry_chain_rule_and_invariance(frame):
    changed = frame.assign(u=frame["u"] * 1e3 + 1e9, w=frame["w"] / -1e6, t=frame["t"] + 1e9)
    changed["a"] = frame["a"].map({"p": "z", "q": "y"})
    for x, y, z in itertools.permutations("abuwt", 3):
        found = mutual_info(frame[x], frame[y], frame[z], "gaussian")
        assert found == pytest.approx(mutual_info(frame[y], frame[x], frame[z], "gaussian"))
        assert found == pytest.approx(
            mutual_info(changed[x], changed[y], changed[z], "gaussian"), abs=1e-6
        )
        joint = mutual_info(frame[[x, z]], frame[y], method="gaussian")
        assert joint == pytest.approx(found + mutual_info(frame[z], frame[y], method="gaussian"))


def test_entropy(frame):
    expected = gaussian_entropy(frame, list("auvc")) - gaussian_entropy(frame, list("vc"))
    assert entropy(frame[["a", "u"]], frame[["v", "c"]], method="gaussian") == pytest.approx(
        expected
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["b", "u"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_search_takes_the_highest_information_given_all_the_picks(
    frame, method, target, offset
):
    X, ddof, picked = frame.drop(columns=target), int(method != "gaussian"), []
    path = GreedyCMISelector(6, method=method).fit(X.assign(v=X["v"] + offset), frame[target]).path_
    for name, score in zip(path["feature"], path["score"], strict=True):
        gains = {
            c: gaussian_information(frame, [c], [target], picked, ddof)
            for c in X
            if c not in picked
        }
        assert name == max(gains, key=gains.get)
        assert score == pytest.approx(gains[name], abs=1e-7)
        picked.append(name)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["b", "u"])
@pytest.mark.filterwarnings("ignore:Some columns do not look")
def test_degenerate_columns_are_never_admitted(frame, method, target):
    odd = {
        "sum": frame["v"] - 2 * frame["w"],
        "a again": frame["a"],
        "constant": 3.0,
        "id": frame.index.astype(str) + "x",
        "one row": frame.index == 7,
    }
    X = frame[["v", "w", "a"]].assign(**odd)
    selector = GreedyCMISelector(method=method, include=["v", "w", "a"]).fit(X, frame[target])
    assert selector.selection_order_.tolist() == [0, 1, 2]
    assert selector.scores_[3:7].tolist() == [0] * 4
    assert np.isfinite(GreedyCMISelector(1.0, method=method).fit(X, frame[target]).scores_).all()
    assert np.isfinite(MutualInfoSelector(method=method).fit(X, frame[target]).pvalues_).all()
    assert g_test(odd["sum"], frame[target], frame[["v", "w"]], method) == (0, 0, 1)


def test_memory_follows_the_cells_that_occur(rng):
    z = pd.DataFrame(rng.integers(20, size=(300, 7)).repeat(20, axis=0)).astype(str).add_prefix("z")
    x = rng.normal(size=len(z))
    y = x + rng.normal(size=len(z))
    assert g_test(x, y, z, "gaussian").dof == 300
    selector = GreedyCMISelector(method="gaussian", include=list(z)).fit(z.assign(x=x), y)
    assert selector.path_["dof"][7:].tolist() == [300]
