import numpy as np
import pytest

from skmi import GreedyCMISelector, MutualInfoSelector


@pytest.fixture(params=[MutualInfoSelector, GreedyCMISelector], ids=["rank", "greedy"])
def kind(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
