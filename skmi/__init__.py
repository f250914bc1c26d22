"""Feature selection by conditional mutual information, for raw tables and scikit-learn."""

from .cross_validation import GreedyCMISelectorCV
from .measures import (
    GTestResult,
    cross_entropy,
    entropy,
    g_test,
    interaction_information,
    kl_divergence,
    mutual_info,
    mutual_info_matrix,
    realized_information,
)
from .plots import (
    FeatureRankingDisplay,
    MutualInfoMatrixDisplay,
    SelectionCurveDisplay,
    SelectionPathDisplay,
)
from .selectors import GreedyCMISelector, MutualInfoSelector, mutual_info_scores

__version__ = "0.2.0"

__all__ = [
    "FeatureRankingDisplay",
    "GTestResult",
    "GreedyCMISelector",
    "GreedyCMISelectorCV",
    "MutualInfoMatrixDisplay",
    "MutualInfoSelector",
    "SelectionCurveDisplay",
    "SelectionPathDisplay",
    "cross_entropy",
    "entropy",
    "g_test",
    "interaction_information",
    "kl_divergence",
    "mutual_info",
    "mutual_info_matrix",
    "mutual_info_scores",
    "realized_information",
]
