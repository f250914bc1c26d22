import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from skmi import GreedyCMISelector, MutualInfoSelector


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    """rich fixes its width at first use, so whichever test draws a bar first sets it for all."""
    monkeypatch.setenv("COLUMNS", "250")


@pytest.fixture(params=[MutualInfoSelector, GreedyCMISelector], ids=["rank", "greedy"])
def kind(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def cancer():
    return load_breast_cancer(return_X_y=True, as_frame=True)
