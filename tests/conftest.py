import numpy as np
import pytest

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
