"""A target as a matrix of outputs. Nothing that uses one needs to know its kind."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._kernels.information import SQUARE, TREND, entropy_of
from .._settings import NOVELTY, SHAPE_SHARE, WIDTH
from .._tables.table import Block, Table
from .algebra import combined, cross_products, orthonormalised
from .bases import AS_TREND, Bases
from .design import Design
from .unbinned import Unbinned

Tally = tuple[Array, int, Array | None]  # each row's key, the number of keys, and what is summed
Moments = tuple[
    Array, Array, int, float
]  # sums and variances by (column, output, code); rank; share


class Target:
    columns: tuple[int, ...]
    kind: str
    rank: int  # of the outputs
    classes: Array | None = None  # the weight of each, if the target is one column of classes
    is_quantity = False
    follows_model = False  # whether the outputs depend on what is conditioned on

    @property
    def parts(self) -> list["Target"]:
        return [self]

    @property
    def entropy(self) -> float | None:
        return None if self.classes is None else entropy_of(self.classes)

    @property
    def has_many_classes(self) -> bool:
        return self.classes is not None and len(self.classes) > WIDTH

    def add_outputs(self, design: Design, bases: Bases) -> list[Array]:
        """The rows of each part's outputs."""
        raise NotImplementedError

    def add_outputs_given(
        self, design: Design, bases: Bases, table: Table, model: Array, unbinned: Unbinned | None
    ) -> list[Array]:
        """The same, as exact as they can be made for a test that conditions on `model`."""
        return self.add_outputs(design, bases)


class Tabulated(Target):
    """A target of one column, against which the others can be counted."""

    n_keys: int

    def tallies(self, block: Block) -> list[Tally]:
        """What to sum by a column's codes: the counts, and their variances if those differ."""
        keys = block.levels(self.columns[0], self.is_quantity).astype(np.int32, copy=False)
        same = block.squares is block.weights
        return [(keys, self.n_keys, own) for own in [block.weights, block.squares][: 2 - same]]

    def moments(self, tables: list[Array]) -> list[Moments]:
        raise NotImplementedError


@dataclass
class Classes(Tabulated):
    """The outputs mark the classes, each scaled by its share."""

    columns: tuple[int, ...]
    classes: Array
    kind = "categorical"

    def __post_init__(self) -> None:
        self.n_keys = len(self.classes)
        self.rank = int(np.count_nonzero(self.classes)) - 1
        self.shares = np.maximum(self.classes / self.classes.sum(), 1e-30)

    def lookup(self, directions: Array | None = None) -> Array:
        """(outputs, classes), for orthonormal `directions` among the classes or for them all."""
        if directions is None:
            roots = np.sqrt(self.shares)
            directions = (
                np.eye(self.n_keys) if self.n_keys != 2 else np.array([[-roots[1], roots[0]]])
            )
        return directions / np.sqrt(self.shares) - (directions @ np.sqrt(self.shares))[:, None]

    def add_outputs(self, design: Design, bases: Bases) -> list[Array]:
        return [design.add_levels(self.columns[0], self.lookup())]

    def moments(self, tables: list[Array]) -> list[Moments]:
        if self.n_keys == 2:
            return [(*_projected(self.lookup(), tables), self.rank, 1.0)]
        shares, (counts, squares) = self.shares[:, None], (tables[0], tables[-1])
        sums, variances = counts * shares**-0.5, squares * (1 / shares - 2)
        sums -= np.einsum("k,jc->jkc", self.shares**0.5, np.einsum("jkc->jc", counts))
        variances += np.einsum("k,jc->jkc", self.shares, np.einsum("jkc->jc", squares))
        return [(sums, variances, self.rank, 1.0)]


def _projected(lookup: Array, tables: list[Array]) -> tuple[Array, Array]:
    return np.einsum("qk,jkc->jqc", lookup, tables[0]), np.einsum(
        "qk,jkc->jqc", lookup**2, tables[-1]
    )


@dataclass
class Quantity(Tabulated):
    """The output is the normal score. Alone, a column is also tested against its spread."""

    columns: tuple[int, ...]
    smooth: Array
    rank: int
    kind = "continuous"
    n_keys = WIDTH
    is_quantity = True

    def add_outputs(self, design: Design, bases: Bases) -> list[Array]:
        return [design.add_coded(bases, bases.functions(self.columns[0], AS_TREND))]

    def add_outputs_given(
        self, design: Design, bases: Bases, table: Table, model: Array, unbinned: Unbinned | None
    ) -> list[Array]:
        if unbinned is None:
            return self.add_outputs(design, bases)
        gaps = design.add_coded(bases, bases.functions(self.columns[0], AS_TREND)[1:])
        return [np.append(unbinned.add_score(design, self.columns[0]), gaps)]

    def moments(self, tables: list[Array]) -> list[Moments]:
        views = (
            (self.smooth[[row]], share) for row, share in ((TREND, 1.0), (SQUARE, SHAPE_SHARE))
        )
        return [(*_projected(own, tables), int(own.any()), share) for own, share in views]


def _risk_sums(block: Block, target: "Survival", design: Design | None, risk: Any) -> Array:
    """By time: the weight of the events, and the risk of the rows that end then."""
    weights = np.ones(block.n_rows) if block.weights is None else block.weights
    risks = weights
    if design is not None:
        tiles = block.over_tiles(
            lambda b, rows: [_risks(risk, design.plain_tile(b, rows))], design.step, 0
        )
        risks = weights * np.concatenate(tiles)
    times, size = block.exact[target.columns[0]], target.n_times
    return np.array(
        [np.bincount(times, own, size) for own in (weights * target.events(block), risks)]
    )


def _risks(coefficients: Array, tile: Array) -> Array:
    return np.exp(np.clip(combined(coefficients, tile[: coefficients.shape[1]])[0], -30, 30))


def _write_martingale(
    target: "Survival", hazard: Array, model: Any, block: Block, rows: slice, out: Array
) -> None:
    """`model` is a design and the log risk's coefficients in it, or None."""
    expected = hazard[block.exact[target.columns[0]][rows]]
    if model:
        expected = expected * _risks(model[1], model[0].plain_tile(block, rows))
    out[0] = (target.events(block)[rows] - expected) * target.scale


class Survival(Tabulated):
    """The output is the log-rank residual: the event, less the hazard lived through."""

    kind = "censored"
    rank = n_keys = 1
    follows_model = True

    def __init__(self, table: Table, event_code: int) -> None:
        self.columns, self.event_code = tuple(table.schema.targets), event_code
        self.n_times = int(table.schema.n_exact[self.columns[0]])
        events, self.hazard = self._baseline(table, None, None)
        self.scale = 1.0
        design = Design()
        self.add_outputs(design, None)
        self.scale = (table.schema.n / max(design.gram(table)[0, 0], 1e-9 * events)) ** 0.5

    def events(self, block: Block) -> Array:
        return block.remembered("events", lambda: block.column(self.columns[1]) == self.event_code)

    def _baseline(self, table: Table, design: Design | None, risk: Any) -> tuple[float, Array]:
        """The events' weight, and Breslow's cumulative hazard at each time."""
        events, ending = table.sum(_risk_sums, self, design, risk)
        return events.sum(), np.cumsum(events / np.maximum(np.cumsum(ending[::-1])[::-1], 1e-300))

    def add_outputs(self, design: Design, bases: Bases | None) -> list[Array]:
        return [design.add(1, partial(_write_martingale, self, self.hazard, None))]

    def add_outputs_given(
        self, design: Design, bases: Bases, table: Table, model: Array, unbinned: Unbinned | None
    ) -> list[Array]:
        """A Cox model's residual, or else what moves the censoring would seem to inform."""
        risk, hazard, base = np.zeros((1, design.size)), self.hazard, design.copy()

        def derivatives(block: Block, rows: slice) -> tuple[Array, Array]:
            tile = base.plain_tile(block, rows)
            expected = hazard[block.exact[self.columns[0]][rows]] * _risks(risk, tile)
            weights = 1.0 if block.weights is None else block.weights[rows]
            own = tile[model]
            pulls = np.vstack(
                [own * (expected * weights), (self.events(block)[rows] - expected) * weights]
            )
            return cross_products(own, pulls.astype(np.float32)), np.array(
                (expected * weights).sum()
            )

        for _ in range(25 * (len(model) > 1)):
            sums, n_events = table.sum(Block.over_tiles, derivatives, base.step, 2 * base.size)
            sums[:, :-1] += np.eye(len(model))  # a weak ridge, for levels that have no events
            sums[:, -1] -= risk[0, model]
            factor, basis = orthonormalised(sums, NOVELTY)
            gain = factor[:, -1] @ factor[:, -1]
            risk[0, model] += factor[:, -1] @ basis * min(1, (n_events / max(gain, 1e-300)) ** 0.5)
            hazard = self._baseline(table, base, risk)[1]
            if gain < 0.05:
                break
        return [design.add(1, partial(_write_martingale, self, hazard, (base, risk)))]

    def tallies(self, block: Block) -> list[Tally]:
        residuals = (self.events(block) - self.hazard[block.exact[self.columns[0]]]) * self.scale
        weights, squares = (1.0 if own is None else own for own in (block.weights, block.squares))
        summed = block.weights, weights * residuals, squares * residuals**2
        return [(np.zeros(block.n_rows, np.int32), 1, own) for own in summed]

    def moments(self, tables: list[Array]) -> list[Moments]:
        return [(tables[1], tables[2], 1, 1.0)]


@dataclass
class Several(Target):
    """Targets side by side. A column may inform about them together, or about any one."""

    members: list[Target]

    def __post_init__(self) -> None:
        self.columns = tuple(part.columns[0] for part in self.members)
        kinds = {part.kind for part in self.members}
        self.kind = kinds.pop() if len(kinds) == 1 else "mixed"
        self.rank = sum(part.rank for part in self.members)

    @property
    def parts(self) -> list[Target]:
        return self.members

    def add_outputs(self, design: Design, bases: Bases) -> list[Array]:
        return [part.add_outputs(design, bases)[0] for part in self.members]

    def add_outputs_given(
        self, design: Design, bases: Bases, table: Table, model: Array, unbinned: Unbinned | None
    ) -> list[Array]:
        return [p.add_outputs_given(design, bases, table, model, unbinned)[0] for p in self.members]


def column_target(table: Table, bases: Bases, j: int) -> Tabulated:
    if table.schema.ordered[j]:
        return Quantity((j,), bases.smooth[j].astype(float), int(bases.dof(slice(j, j + 1))[0, 0]))
    counts, size = bases.counts[j], table.schema.n_levels(j)
    if table.schema.n_exact[j]:
        counts = table.sum(lambda block: np.bincount(block.levels(j), block.weights, size))
    return Classes((j,), counts[: np.flatnonzero(counts)[-1] + 1].astype(float))


def make_target(table: Table, bases: Bases) -> Target:
    """`bases` must be filled in for the targets."""
    if table.schema.event_code is not None:
        return Survival(table, table.schema.event_code)
    parts: list[Target] = [column_target(table, bases, j) for j in table.schema.targets]
    varied = [part for part in parts if part.rank] or parts[:1]
    return varied[0] if len(parts) == 1 else Several(varied)
