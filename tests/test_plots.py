"""The displays."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from tables import mixed_table

from skmi import (
    FeatureRankingDisplay,
    GreedyCMISelector,
    GreedyCMISelectorCV,
    MutualInfoMatrixDisplay,
    MutualInfoSelector,
    SelectionCurveDisplay,
    SelectionPathDisplay,
)

DISPLAYS = SelectionPathDisplay, FeatureRankingDisplay
X, TARGETS = mixed_table()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def labels(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_the_path_shows_gains_total_ceiling_and_reason():
    selector, ax = GreedyCMISelector().fit(X, X["member"] | (X["count"] > 4)), plt.subplots()[1]
    display = SelectionPathDisplay.from_estimator(selector, ax=ax)
    assert display.ax_ is ax
    assert labels(display) == selector.path_["feature"].tolist()
    np.testing.assert_allclose([bar.get_width() for bar in display.bars_], selector.path_["score"])
    np.testing.assert_allclose(display.line_.get_xdata(), selector.path_["score"].cumsum())
    assert ax.lines[1].get_xdata()[0] == selector.target_entropy_
    assert "2 picks: nothing left" in ax.texts[-1].get_text()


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


def test_a_far_entropy_is_told_in_words_and_leaves_the_bars_their_room():
    selector = GreedyCMISelector().fit(X, TARGETS["binary"])
    ax = SelectionPathDisplay.from_estimator(selector).ax_
    assert ax.get_xlim()[1] < selector.target_entropy_ / 2
    assert ax.texts[0].get_text() == f"{selector.summary()['entropy_share'][0]:.1%}"


def test_every_swatch_of_the_ranking_matches_a_bar():
    display = FeatureRankingDisplay.from_estimator(GreedyCMISelector().fit(X, TARGETS["binary"]))
    swatches = {patch.get_facecolor() for patch in display.ax_.get_legend().get_patches()}
    assert swatches == {bar.get_facecolor() for bar in display.score_bars_}


def test_the_curve_shows_the_scores_and_the_choice():
    selector = GreedyCMISelectorCV().fit(X, TARGETS["binary"])
    display = SelectionCurveDisplay.from_estimator(selector)
    np.testing.assert_array_equal(
        display.line_.get_ydata(), selector.cv_results_["mean_test_score"]
    )
    assert display.ax_.lines[1].get_xdata()[0] == selector.n_features_
    with pytest.raises(TypeError, match="Only a GreedyCMISelectorCV"):
        SelectionCurveDisplay.from_estimator(GreedyCMISelector())


def test_the_heat_map_puts_redundant_columns_together():
    display = MutualInfoMatrixDisplay.from_data(X.rename(columns={"echo": r"$\frac{"}))
    display.figure_.savefig(io.BytesIO(), format="svg")
    assert abs(labels(display).index("amount") - labels(display).index(r"$\frac{")) == 1
