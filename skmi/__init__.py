"""Feature selection by conditional mutual information, for raw tables and scikit-learn."""

from .measures import (
    GTestResult,
    cross_entropy,
    entropy,
    g_test,
    interaction_information,
    kl_divergence,
    mutual_info,
    realized_information,
)
from .plots import FeatureRankingDisplay, SelectionPathDisplay
from .selectors import GreedyCMISelector, MutualInfoSelector, mutual_info_scores

__version__ = "0.1.0"

__all__ = [
    "FeatureRankingDisplay",
    "GTestResult",
    "GreedyCMISelector",
    "MutualInfoSelector",
    "SelectionPathDisplay",
    "cross_entropy",
    "entropy",
    "g_test",
    "interaction_information",
    "kl_divergence",
    "mutual_info",
    "mutual_info_scores",
    "realized_information",
]
