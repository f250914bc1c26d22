"""The model of the target given the selected columns, and how it is fitted."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from ..._kernels.compile import Array
from ..._kernels.histogram import add_product
from ..._tables.counting import cell_weights
from ..._tables.table import Table
from .sums import Family, Predictor, gram_matrices, residuals_by_cell
from .terms import INTERCEPT, Design, Term, Terms, distinct

RIDGE = 0.25  # a prior of two logits on every coefficient
_SPREAD_RIDGE = 4.0  # a variance fitted freely to a few rows collapses
_NOTABLE_CHANGE = 0.02
_MAX_ITERATIONS = 60
_REFRESH_AFTER = 12


class Model:
    """Coefficients, (coefficients, outputs), for the terms of a design; and how well they fit."""

    def __init__(
        self, table: Table, family: Family, design: Design, coefficients: Array, dispersion: Array
    ) -> None:
        self.table, self.family, self.dispersion = table, family, dispersion
        self._set_terms(design, coefficients)
        effects = np.zeros((design.cell_starts[-1], family.n_outputs))
        add_product(design.cells, design.coefficients, design.values, coefficients, effects)
        self.predictor = Predictor(
            family, design.groupings, design.cell_starts, effects, dispersion
        )
        self.deviance, (squares, expected, self.curvature), self.sums = self._evaluate(design)
        # Residuals smaller than the model expects are overfitting, and no cause for confidence.
        self.dispersion = np.maximum(squares / np.maximum(expected, 1e-300), 1.0)
        self.predictor.dispersion = self.dispersion
        self._other_sums: dict[Term, Array] = {}

    def _set_terms(self, design: Design, coefficients: Array) -> None:
        self.design, self.terms, self.coefficients = design, design.terms, coefficients
        self.ridge = np.full(coefficients.shape, RIDGE)
        if self.family.scores is not None:
            self.ridge[:, 1] = _SPREAD_RIDGE
        self.ridge[0] = 1e-6
        self._pull = self.ridge * coefficients

    def _evaluate(self, design: Design) -> tuple[float, Array, Array]:
        deviance, totals, sums = self.table.sum(
            residuals_by_cell, self.predictor, design.groupings, design.cell_starts
        )
        projected = np.zeros((design.starts[-1], sums.shape[1]))
        add_product(design.coefficients, design.cells, design.values, sums, projected)
        return deviance, totals, projected

    @property
    def objective(self) -> float:
        """The penalised deviance."""
        return self.deviance + float(np.vdot(self._pull, self.coefficients))

    @property
    def ascent(self) -> Array:
        """The gradient of the penalised log-likelihood."""
        return self.sums[:, ::2] - self._pull

    @property
    def unexplained(self) -> float:
        """The scale on which a change of deviance is large or small."""
        return max(self.deviance, 1.0) if self.family.scores is None else self.table.schema.n

    def differs_from(self, deviance: float) -> bool:
        """Whether screens and variances made at that deviance are out of date."""
        return abs(deviance - self.deviance) > _NOTABLE_CHANGE * self.unexplained

    def sums_for(self, terms: Sequence[Term]) -> list[Array]:
        """For each term, (coefficients, 2 * outputs): gradients and, if it is wide, variances."""
        own, others = self.design.places, self._other_sums
        if missing := [term for term in terms if term not in own and term not in others]:
            design = Design(missing)
            sums = self._evaluate(design)[2]
            others.update((term, sums[place]) for term, place in design.places.items())
        return [self.sums[own[term]] if term in own else others[term] for term in terms]

    def moved(self, step: Array) -> "Model":
        return Model(
            self.table, self.family, self.design, self.coefficients + step, self.dispersion
        )

    def with_terms(self, terms: Sequence[Term]) -> "Model":
        """The same coefficients, and zeros for new terms. Only dropping one costs a pass."""
        design = Design(terms)
        coefficients = np.zeros((design.starts[-1], self.family.n_outputs))
        if design.terms[: len(self.terms)] == self.terms:
            coefficients[: len(self.coefficients)] = self.coefficients
            model = copy(self)
            model.sums = np.concatenate([self.sums, *self.sums_for(terms[len(self.terms) :])])
            model._set_terms(design, coefficients)
            return model
        for term, place in self.design.places.items():
            if term in design.places:
                coefficients[design.places[term]] = self.coefficients[place]
        return Model(self.table, self.family, design, coefficients, self.dispersion)


def null_model(terms: Terms) -> Model:
    table, schema = terms.table, terms.schema
    target, counts = terms.by_code(schema.target), schema.of(schema.counts, schema.target)
    class_weights, mean_square = np.ones(len(counts)), 1.0
    if not table.repeats:
        rows, squares = (table.sum(cell_weights, target, power) for power in (0, 2))
        class_weights, mean_square = counts / rows, squares.sum() / rows.sum()
    if schema.n_classes:
        scores, logs = None, np.log(counts)
        start = logs[1:] - logs[0] if len(counts) == 2 else logs - logs.mean()
    else:
        scores = schema.scores(schema.target)
        scores /= np.sqrt(counts @ scores**2 / schema.n)
        start = np.zeros(2)
    family = Family(target, len(start), scores, table.repeats, class_weights, mean_square)
    return Model(table, family, Design([INTERCEPT]), start[None], np.ones(len(start)))


class Information:
    """The covariance of the gradients of some terms under one model, for each output.

    It serves twice: as the variance in score tests, and as the curvature that guides a fit. If an
    `earlier` one was made under much the same model, only the terms that it lacks are added to it.
    """

    def __init__(
        self, model: Model, terms: Sequence[Term] = (), earlier: "Information | None" = None
    ) -> None:
        narrow = [term for term in distinct(model.terms, terms) if not term.wide]
        self.predictor: Predictor = model.predictor
        self.deviance: float = model.deviance
        old = np.empty((model.family.n_outputs, 0, 0))
        if earlier is not None and not model.differs_from(earlier.deviance):
            kept = [term for term in narrow if term in earlier._places]
            if 2 * sum(term.size for term in kept) > sum(term.size for term in narrow):
                self.predictor, self.deviance = earlier.predictor, earlier.deviance
                narrow, old = distinct(kept, narrow), earlier.of(kept)
        self._places: dict[Term, range] = {}
        size, known = 0, old.shape[1]
        for term in narrow:
            self._places[term] = range(size, size := size + term.size)
        self.gram = np.empty((len(old), size, size))
        self.gram[:, :known, :known] = old
        if known < size:
            design = [term.grouping for term in narrow], [term.basis for term in narrow]
            self.gram[:, known:] = model.table.sum(gram_matrices, self.predictor, *design, known)
            self.gram[:, :known, known:] = self.gram[:, known:, :known].transpose(0, 2, 1)

    def covers(self, terms: Sequence[Term]) -> bool:
        return all(term.wide or term in self._places for term in terms)

    def places(self, terms: Sequence[Term]) -> list[int]:
        return [place for term in terms if not term.wide for place in self._places[term]]

    def of(self, terms: Sequence[Term]) -> Array:
        places = self.places(terms)
        return self.gram.take(places, 1).take(places, 2)


class _NewtonGuess:
    """An approximate inverse Hessian: one block per output, and a diagonal for wide terms."""

    def __init__(self, model: Model, information: Information) -> None:
        self.narrow = model.design.narrow
        gram = information.of(model.terms)
        self.total = np.maximum(gram[:, 0, 0], 1e-9)
        diagonal = np.arange(gram.shape[1])
        gram[:, diagonal, diagonal] += model.ridge[self.narrow].T + 1e-10 * self.total[:, None]
        self.inverse = np.linalg.inv(gram)

    def __call__(self, model: Model, gradient: Array) -> Array:
        step = gradient / (np.abs(model.sums[:, 1::2]) + model.ridge)
        solved = (self.inverse @ gradient[self.narrow].T[:, :, None])[:, :, 0].T
        step[self.narrow] = solved * np.clip(self.total / (model.curvature + 1e-9), 0.02, 3)
        return step


def fit(
    start: Model, terms: Sequence[Term], information: Information | None = None, slack: float = 0.0
) -> Model:
    """The best model with exactly these terms, by preconditioned L-BFGS from `start`.

    It may stop `slack` short of the least deviance.
    """
    model = start.with_terms(terms)
    if information is None or not information.covers(terms):
        information = Information(model, earlier=information)
    guess, first = _NewtonGuess(model, information), model.objective
    history: list[tuple[Array, Array, float]] = []
    ascent = model.ascent
    for iteration in range(1, _MAX_ITERATIONS):
        if iteration % _REFRESH_AFTER == 0:
            guess, history = _NewtonGuess(model, Information(model)), []
        step = _two_loops(ascent, history, guess, model)
        expected_drop = float(np.vdot(step, ascent))
        if expected_drop < 0.02 + slack + 1e-4 * (first - model.objective):
            break
        better = _line_search(model, step, expected_drop)
        if better is None:
            break
        moved, previous = better.coefficients - model.coefficients, ascent
        model, ascent = better, better.ascent
        if (bend := float(np.vdot(moved, previous - ascent))) > 1e-12:
            history.append((moved, previous - ascent, bend))
    return model


def _two_loops(
    ascent: Array, history: list[tuple[Array, Array, float]], guess: _NewtonGuess, model: Model
) -> Array:
    shares = []
    for moved, change, bend in reversed(history):
        shares.append(np.vdot(moved, ascent) / bend)
        ascent = ascent - shares[-1] * change
    step = guess(model, ascent)
    for (moved, change, bend), share in zip(history, reversed(shares), strict=True):
        step += (share - np.vdot(change, step) / bend) * moved
    return step


def _line_search(model: Model, step: Array, expected_drop: float) -> Model | None:
    length = 1.0
    while length > 1e-6:
        trial = model.moved(length * step)
        drop = model.objective - trial.objective
        if drop > 0.05 * length * expected_drop:
            return trial
        # The minimum of the parabola through what is known, kept within reason.
        length *= np.clip(length * expected_drop / (2 * length * expected_drop - drop), 0.1, 0.6)
    return None
