"""The adaptive method: least squares on functions of the columns, inside a working set."""

from .method import AdaptiveMethod

__all__ = ["AdaptiveMethod"]
