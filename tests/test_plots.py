"""The displays."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from tables import mixed_table

from skmi import FeatureRankingDisplay, GreedyCMISelector, MutualInfoSelector, SelectionPathDisplay

DISPLAYS = SelectionPathDisplay, FeatureRankingDisplay
X, TARGETS = mixed_table()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def labels(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_the_path_shows_gains_total_ceiling_and_reason():
    selector, ax = GreedyCMISelector().fit(X, TARGETS["binary"]), plt.subplots()[1]
    display = SelectionPathDisplay.from_estimator(selector, ax=ax)
    assert display.ax_ is ax
    assert labels(display) == selector.path_["feature"].tolist()
    np.testing.assert_allclose([bar.get_width() for bar in display.bars_], selector.path_["score"])
    np.testing.assert_allclose(display.line_.get_xdata(), selector.path_["score"].cumsum())
    assert ax.lines[1].get_xdata()[0] == selector.target_entropy_
    assert "4 picks: nothing left" in ax.texts[0].get_text()


def test_the_ranking_shows_a_redundant_column_apart():
    display = FeatureRankingDisplay.from_estimator(GreedyCMISelector().fit(X, TARGETS["binary"]))
    row = labels(display).index("echo")
    assert (
        display.mutual_info_bars_[row].get_width()
        > 0.03
        > 10 * display.score_bars_[row].get_width()
    )
    assert display.score_bars_[row].get_facecolor() != display.score_bars_[0].get_facecolor()


@pytest.mark.parametrize("kind", DISPLAYS)
def test_names_stay_text(kind):
    names = {"amount": r"$\frac{ cost$", "count": "<b>n</b>", "region": "long " * 40 + "end"}
    display = kind.from_estimator(
        GreedyCMISelector().fit(X.rename(columns=names), TARGETS["binary"])
    )
    display.figure_.savefig(io.BytesIO(), format="svg")  # bad mathematics would raise here
    assert {names["amount"], names["count"]} <= set(labels(display))
    assert any(label.endswith("end") and len(label) < 40 for label in labels(display))


def test_many_columns_and_many_picks_stay_readable(rng):
    wide = pd.DataFrame(rng.normal(size=(50, 20_000)))
    ranking = FeatureRankingDisplay.from_estimator(MutualInfoSelector(500).fit(wide, wide[0] > 0))
    assert len(labels(ranking)) == 25
    path = SelectionPathDisplay(
        features=range(100), scores=np.ones(100), stop_reason="threshold"
    ).plot()
    assert (labels(path)[-1], path.line_.get_xdata()[-1]) == ("(70 more picks)", 100)


@pytest.mark.parametrize("kind", DISPLAYS)
def test_empty_and_unfitted_selectors(kind):
    with pytest.raises(NotFittedError):
        kind.from_estimator(GreedyCMISelector())
    display = kind.from_estimator(GreedyCMISelector().fit(X[["noise"]], TARGETS["binary"]))
    assert labels(display) == ["noise"] * (kind is FeatureRankingDisplay)
