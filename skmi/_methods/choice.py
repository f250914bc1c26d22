"""The methods, by name."""

from collections.abc import Sequence
from typing import Any

from .._tables.table import Table
from . import Method
from .adaptive import AdaptiveMethod
from .gaussian import GaussianMethod

METHODS = ("adaptive", "gaussian", "gaussian_unbiased")


def make_method(name: str, table: Table, names: Sequence[Any]) -> Method:
    if name == "adaptive":
        return AdaptiveMethod(table)
    return GaussianMethod(table, names, unbiased=name == "gaussian_unbiased")
