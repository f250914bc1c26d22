"""Progress, through the callbacks of scikit-learn 1.9 and later."""

import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skmi import GreedyCMISelector, GreedyCMISelectorCV

callback = pytest.importorskip("sklearn.callback")


class StopAfter(callback.FitCallback):
    def __init__(self, steps):
        self.left = steps

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context):
        self.left -= context.task_name == "step"
        return self.left <= 0


def test_a_callback_can_stop_the_search(cancer):
    selector = GreedyCMISelector(10).set_callbacks(StopAfter(2)).fit(*cancer)
    assert (selector.support_.sum(), selector.stop_reason_) == (2, "callback")


@pytest.mark.parametrize("inside", ["nothing", "pipeline", "search"])
def test_progress_bar(cancer, kind, inside, capsys):
    estimator = kind(3)
    if inside != "nothing":
        estimator = make_pipeline(estimator, StandardScaler(), LogisticRegression())
    if inside == "search":
        estimator = GridSearchCV(estimator, {"logisticregression__C": [1.0]}, cv=2)
    clone(estimator).fit(*cancer)
    assert capsys.readouterr() == ("", "")
    estimator.set_callbacks(callback.ProgressBar(max_propagation_depth=None)).fit(*cancer)
    shown = capsys.readouterr().out
    assert "100%" in shown
    assert kind.__name__ in shown


def test_a_callback_can_stop_the_cross_validation(cancer):
    selector = GreedyCMISelectorCV().set_callbacks(StopAfter(1)).fit(*cancer)
    assert selector.cv_results_["n_features"].max() == 16
