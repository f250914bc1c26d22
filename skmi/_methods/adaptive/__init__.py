"""The default method: count exactly while the rows allow, and model the target beyond that."""

from .method import AdaptiveMethod

__all__ = ["AdaptiveMethod"]
