"""Turning per-output score statistics into chi-square tests, and comparing such tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._kernels.compile import Array
from .model import Model
from .sums import residual_covariance

# How a column's alpha is shared among the forms that it is tested in.
MAIN_SHARE, INTERACTION_SHARE, PAIR_SHARE = 0.75, 0.2, 0.05
KIND_SHARES = np.array([0.6, 0.2, 0.2])  # trend, curve, levels
_MEAN_AND_SPREAD = np.array([0.8, 0.2])


def surprise(statistic: Any, dof: Any, share: Any = 1.0) -> Any:
    """Close to -2 ln(p / share), but quick, and it does not underflow."""
    safe = np.maximum(dof, 1e-9)
    ratio = np.maximum(statistic / safe, 1e-9)
    size = safe * (ratio - 1 - np.log(ratio))
    return np.where(dof > 0, np.where(ratio > 1, size, -size) + 2 * np.log(share), -1e9)


@dataclass
class Views:
    """The tests made of the outputs: one for all classes, or one each for mean and spread."""

    mixing: Array  # (views, rank, outputs)
    dof_weights: Array  # (outputs, views)
    shares: Array
    shrink: float  # residuals understate the noise by the share of rows that the model has used

    @staticmethod
    def of(model: Model) -> "Views":
        n_outputs = model.family.n_outputs
        shrink = max(0.0, 1 - model.design.narrow.sum() / model.table.schema.n)
        if model.family.scores is not None:
            return Views(np.eye(2)[:, None].copy(), np.eye(2), _MEAN_AND_SPREAD, shrink)
        mixing = np.ones((1, 1))
        if n_outputs > 1:
            covariance = model.table.sum(residual_covariance, model.predictor)
            spread = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
            values, vectors = np.linalg.eigh(covariance / spread / spread[:, None])
            # Never amplify: a column's own correlations differ from these average ones.
            mixing = (vectors / np.sqrt(np.maximum(values, 1))).T
        dof_weights = np.full((n_outputs, 1), max(n_outputs - 1, 1) / n_outputs)
        return Views(np.ascontiguousarray(mixing[None]), dof_weights, np.ones(1), shrink)

    def dof(self, information: Array) -> Array:
        """Whole degrees of freedom per view, from the information per output."""
        return np.maximum(np.ceil(information @ self.dof_weights - 1e-3), 0.0)
