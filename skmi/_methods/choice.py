"""The methods by name, and what each needs or cannot do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._input.dataset import Reading
from . import Method
from .adaptive import AdaptiveMethod
from .gaussian import GaussianMethod
from .pairwise import CRITERIA, PairwiseMethod
from .problem import Problem


@dataclass(frozen=True)
class MethodKind:
    make: Callable[[Problem, Reading], Method]
    is_general: bool = False  # it takes several or censored targets, and groups of columns
    tests: bool = True
    needs_numbers: bool = False  # unbinned, and with no gaps


METHODS = {
    "adaptive": MethodKind(lambda problem, _: AdaptiveMethod(problem), is_general=True),
    "gaussian": MethodKind(partial(GaussianMethod, unbiased=False), needs_numbers=True),
    "gaussian_unbiased": MethodKind(partial(GaussianMethod, unbiased=True), needs_numbers=True),
    **{name: MethodKind(partial(PairwiseMethod, criterion=name), tests=False) for name in CRITERIA},
}
TESTING_METHODS = [name for name, kind in METHODS.items() if kind.tests]
