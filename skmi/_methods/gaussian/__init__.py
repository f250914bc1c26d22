"""The Gaussian method: numbers are jointly Gaussian within each cell of the categories."""

from .method import GaussianMethod

__all__ = ["GaussianMethod"]
