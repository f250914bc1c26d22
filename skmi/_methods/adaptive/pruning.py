"""Taking a column back out of the model."""

import numpy as np

from .evidence import surprise
from .model import Information, Model, fit
from .terms import Terms, distinct


def without_column(
    terms: Terms, null: Model, model: Model, column: int, information: Information
) -> Model:
    """The refitted model. Interactions among the other columns stay."""
    kept = [term for term in model.terms if column not in term.columns]
    rests = [sorted(set(t.columns) - {column}) for t in model.terms if column in t.columns]
    shared = [terms.joint(tuple(rest)) for rest in rests if len(rest) > 1]
    rest = model.with_terms(distinct(kept, shared))
    if rest.objective > null.objective:  # the other terms only made sense beside this column's
        return fit(null, rest.terms)
    return fit(rest, rest.terms, information)


def clearly_needed(model: Model, information: Information) -> dict[int, float]:
    """The surprise of each column's coefficients by Wald's test, which spares most a refit.

    A column that shares a term with two others is left out: the term may be theirs alone.
    """
    narrow = model.design.narrow
    gram, coefficients = information.of(model.terms), model.coefficients[narrow].T
    covariance = np.linalg.inv(
        gram + np.eye(narrow.sum()) * (model.ridge[-1] + 1e-10 * gram[:, 0, 0])[:, None, None]
    )
    owners = [term.columns for term in model.terms if not term.wide for _ in range(term.size)]
    unclear = {j for term in model.terms if len(term.columns) > 2 for j in term.columns}
    surprises = {}
    for column in {j for columns in owners for j in columns} - unclear:
        at = np.flatnonzero([column in columns for columns in owners])
        own = coefficients[:, at, None]
        statistic = np.vdot(own, np.linalg.solve(covariance[:, at[:, None], at], own))
        surprises[column] = float(surprise(statistic, own.size))
    return surprises
