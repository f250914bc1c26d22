"""The terms in play, and the Gram matrix of their functions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from ..._kernels import forward
from ..._kernels.compile import Array
from ..._settings import NOISE_FLOOR, RICHER_MARGIN
from ..._statistics.algebra import Squares, times, whitening
from ..._statistics.bases import CONSTANT, Function
from ..._statistics.chi2 import cost_of
from ..._statistics.design import Design
from ..._statistics.targets import Classes
from ..._tables.storage import starts_of
from ..problem import Problem
from .terms import PROFILE, Term


@dataclass(frozen=True)
class WorkingSet:
    """The design's rows are the constant, the outputs and then the functions."""

    problem: Problem
    outputs: list[Array]  # the rows of each of the target's parts; none for many classes
    design: Design
    gram: Array
    by_class: Array  # for many classes, each row's sums by class
    rows: dict[Function, int]
    terms: tuple[Term, ...] = ()
    profiles: tuple[Array, ...] = ()  # functions of a column's exact levels

    @staticmethod
    def empty(problem: Problem) -> "WorkingSet":
        design = Design()
        design.add_coded(problem.bases, [CONSTANT])
        outputs = [] if problem.sums_by_class else problem.target.add_outputs(design, problem.bases)
        n_classes = len(problem.target.classes) * problem.sums_by_class if not outputs else 0  # type: ignore[arg-type]
        nothing = np.empty((0, 0)), np.empty((0, n_classes))
        return WorkingSet(problem, outputs, design, *nothing, {CONSTANT: 0})

    @cached_property
    def keys(self) -> set[tuple[tuple[Function, ...], bool]]:
        return {term.key for term in self.terms}

    @cached_property
    def features(self) -> Array:
        return np.unique([term.first for term in self.terms]).astype(np.intp)

    def places(self, functions: Iterable[Function]) -> Array:
        return np.array([self.rows[f] for f in functions], np.intp)

    def add_functions(self, design: Design, functions: Sequence[Function]) -> Array:
        first = design.size
        for column, own in groupby(functions, lambda f: f[0] if f[2] == PROFILE else None):
            if column is None:
                design.add_coded(self.problem.bases, list(own))
            else:
                design.add_levels(column, np.array([self.profiles[f[1]] for f in own]))
        return np.arange(first, design.size)

    def extended(self, terms: Iterable[Term], profiles: Sequence[Array] = ()) -> "WorkingSet":
        """With these terms too. One pass adds their functions to the Gram matrix."""
        new = {term.key: term for term in terms if term.functions and term.key not in self.keys}
        if not new and self.gram.size:
            return self
        grown = replace(
            self, terms=(*self.terms, *new.values()), profiles=(*self.profiles, *profiles)
        )
        return grown.holding([f for term in new.values() for f in term.functions])

    def holding(self, functions: Sequence[Function]) -> "WorkingSet":
        new = [f for f in dict.fromkeys(functions) if f not in self.rows]
        design = self.design.copy()
        if not new and self.gram.size:
            return self
        rows = dict(zip(new, self.add_functions(design, new).tolist(), strict=True))
        return replace(self, design=design, rows=self.rows | rows)._summed(len(self.gram))

    def filtered(self, whitener: Array) -> "WorkingSet":
        return replace(self, design=replace(self.design, whitener=whitener))._summed(0)

    def _summed(self, known: int) -> "WorkingSet":
        design, table, by_class = self.design, self.problem.table, self.by_class
        gram = design.gram(table, Squares.from_row(design.size, known))
        gram[:known, :known] = self.gram[:known, :known]
        if not self.outputs:
            j = self.problem.target.columns[0]
            sums = design.level_sums(table, lambda block: block.levels(j), by_class.shape[1], known)
            by_class = np.vstack([by_class, sums])
        return replace(self, gram=gram, by_class=by_class)

    @cached_property
    def covariance(self) -> Array:
        """Scaled so that, under a filter too, each function has a variance of 1."""
        centred = np.einsum("a,b->ab", self.gram[0] / -max(self.gram[0, 0], 1e-300), self.gram[0])
        centred += self.gram
        centred *= 1 / self.problem.schema.n
        if self.design.whitener is not None:
            centred /= np.outer(self.scales, self.scales)
        return centred

    @cached_property
    def scales(self) -> Array:
        if self.design.whitener is None:
            return np.ones(len(self.gram))
        return np.sqrt(np.maximum(self.gram.diagonal() / self.problem.schema.n, 1e-12))

    @cached_property
    def views(self) -> tuple[Array, Array]:
        """The functions' covariances with whitened outputs, and the views as the kernel wants them.

        The first view is of all the outputs. Several targets also have one each.
        """
        target, n = self.problem.target, self.problem.schema.n
        if isinstance(target, Classes) and not self.outputs:
            centred = self.by_class - np.outer(self.gram[0], target.shares)
            blocks, ranks = [centred / np.sqrt(target.shares) / n], [target.rank]
        else:
            parts = [np.concatenate(self.outputs), *(self.outputs if len(self.outputs) > 1 else ())]
            whiteners = (whitening(self.covariance[np.ix_(own, own)], 1e-5) for own in parts)
            blocks = [
                times(self.covariance[:, own], w.T) for own, w in zip(parts, whiteners, strict=True)
            ]
            ranks = [block.shape[1] for block in blocks]
        starts = starts_of([block.shape[1] for block in blocks])
        n_parts = len(blocks) - 1
        costs = cost_of(np.array([0.5, *[0.5 / n_parts] * n_parts] if n_parts else [1.0]))
        views = np.column_stack([starts[:-1], starts[1:], ranks, costs])
        return np.hstack(blocks) * (1 - NOISE_FLOOR) ** 0.5, views

    @cached_property
    def packed(self) -> tuple[Array, Array, Array]:
        """The terms' functions, layout and prices, as the kernel wants them."""
        members = self.places(f for term in self.terms for f in term.functions)
        sizes = np.array([len(term.functions) for term in self.terms], np.intp)
        layout = np.empty((len(sizes), 6), np.intp)
        prices = np.ones((len(sizes), 4))
        needs = np.array([(t.first, t.second) for t in self.terms], np.intp).reshape(-1, 2)
        layout[:, [forward.FIRST, forward.SECOND]] = np.where(
            needs < 0, -1, self.features.searchsorted(needs)
        )
        layout[:, forward.START] = starts_of(sizes)[:-1]
        layout[:, forward.SIZE] = sizes
        layout[:, forward.BLOCK] = starts_of(sizes**2)[:-1]
        layout[:, forward.IS_PAIR] = [term.is_pair for term in self.terms]
        prices[:, forward.COST] = [term.cost for term in self.terms]
        prices[:, forward.EXTRA_DOF] = [term.extra_dof for term in self.terms]
        prices[:, forward.MARGIN] = [RICHER_MARGIN if term.is_rich else 1 for term in self.terms]
        return members, layout, prices
