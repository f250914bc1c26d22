"""Feature selection by conditional mutual information, for raw tables and scikit-learn."""

from .selectors import GreedyCMISelector, MutualInfoSelector, mutual_info_scores

__version__ = "0.1.0"
