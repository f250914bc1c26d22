"""Score tests of a few terms, net of what the model and its guards already span."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from ..._kernels.compile import Array
from ..._kernels.screen import FULL_INFORMATION
from .. import chi2_pvalue
from .evidence import Views, surprise
from .model import Information, Model
from .terms import Term, distinct

_COLLINEAR = 0.05
_JITTER = 1e-10


@dataclass(eq=False)
class Proposal:
    """Terms that could join the model, and what testing them gave."""

    column: int  # the one it brings in, or for a refinement the one it is credited to
    tested: tuple[Term, ...]
    share: float = 1.0  # of the column's alpha
    given: tuple[Term, ...] = ()  # selected columns' terms that must not pass for its effect
    partner: int = -1
    statistic: float = 0.0
    dof: float = 0.0
    view_share: float = 1.0
    surprise: float = -1e9
    novelty: float = 1.0  # the share of its variation that the model does not span
    counted: bool = False  # tested by counting and not through the model

    @property
    def pvalue(self) -> float:
        """Corrected for the other forms that the column is tested in."""
        return min(1.0, float(chi2_pvalue(self.statistic, self.dof)) / self.share / self.view_share)

    def record(self, statistic: float, dof: float) -> None:
        self.statistic, self.dof = statistic, dof
        self.surprise = float(surprise(statistic, dof, self.share * self.view_share))


def run_score_tests(
    model: Model,
    views: Views,
    information: Information,
    refinements: Sequence[Proposal],
    candidates: Sequence[Proposal],
) -> None:
    """Test refinements net of the model, and candidates net of the model and the refinements.

    A noisy copy of a selected column can look useful by patching the model's misfit. Netting out
    the refinements takes that away from it, whether or not they are worth keeping.
    """
    guards = distinct(model.terms, *(p.tested for p in refinements), *(p.given for p in candidates))
    terms = distinct(guards, *(p.tested for p in candidates))
    sums = dict(zip(terms, model.sums_for(terms), strict=True))
    narrow = [term for term in terms if not term.wide]
    gram, gradient = information.of(narrow), np.concatenate([sums[t] for t in narrow])[:, ::2].T
    if information.deviance != model.deviance:
        gram *= (model.sums[0, 1::2] / np.maximum(gram[:, 0, 0], 1e-300))[:, None, None]
    places, start = {}, 0
    for term in narrow:
        places[term] = range(start, start := start + term.size)

    for proposals, base in ((refinements, model.terms), (candidates, guards)):
        n_base = sum(term.size for term in base if not term.wide)
        shrink = max(0.0, 1 - n_base / model.table.schema.n)
        by_size: dict[int, list[tuple[Proposal, list[int]]]] = {}
        for proposal in proposals:
            if wide := [term for term in proposal.tested if term.wide]:
                white = _whiten_cells(sums[wide[-1]])
                _record([proposal], *white, views, shrink)
            else:
                at = [place for term in proposal.tested for place in places[term]]
                by_size.setdefault(len(at), []).append((proposal, at))
        if by_size:
            reach = 1 + max(max(at) for members in by_size.values() for _, at in members)
            net = _NetOfBase(gram[:, :reach, :reach], gradient[:, :reach], min(n_base, reach))
            for members in by_size.values():
                group, own = zip(*members, strict=True)
                _test_together(group, np.array(own), net, views, shrink)


class _NetOfBase:
    """Covariances and gradients, once the first `n_base` coefficients are fitted freely."""

    def __init__(self, gram: Array, gradient: Array, n_base: int) -> None:
        self.gram, self.n_base, diagonal = gram, n_base, np.arange(n_base)
        base = gram[:, :n_base, :n_base].copy()
        base[:, diagonal, diagonal] += (
            _JITTER * (base[:, diagonal, diagonal] + gram[:, :1, 0]) + 1e-12
        )
        # Row 0 is the gradient. A base coefficient is all spanned, so it needs no row.
        self.spanned = np.concatenate(
            [gradient[:, None, :n_base], gram[:, n_base:, :n_base]], axis=1
        )
        for own, rows in zip(base, self.spanned, strict=True):
            factor = dpotrf(own.T, lower=True, overwrite_a=True, clean=False)[0]
            rows[:] = dtrtrs(factor, rows.T, lower=True)[0].T
        self.gradient = gradient

    def of(self, at: Array) -> tuple[Array, Array]:
        """For `at`, (proposals, coefficients): the covariance blocks and the gradients."""
        free = at >= self.n_base
        spanned = self.spanned[:, (at - self.n_base + 1) * free]
        blocks = self.gram[:, at[:, :, None], at[:, None]] - spanned @ spanned.swapaxes(2, 3)
        gradient = self.gradient[:, at] - (spanned @ self.spanned[:, :1, :, None])[..., 0]
        return blocks * (free[:, :, None] & free[:, None]), gradient * free


def _test_together(
    proposals: Sequence[Proposal], at: Array, net: _NetOfBase, views: Views, shrink: float
) -> None:
    (blocks, gradient), gram = net.of(at), net.gram
    values, vectors = np.linalg.eigh(blocks)
    values[values < 1e3 * _JITTER * gram[:, :1, :1] + 1e-9] = 0
    # Little variance counts as a fraction of a degree of freedom, which is right for a rare cell.
    # What is left between nearly collinear terms would add a whole one to the statistic.
    unnetted = (gram[:, at, at][:, :, None] @ vectors**2)[:, :, 0]
    values[values < np.minimum(_COLLINEAR * unnetted, FULL_INFORMATION)] = 0
    along = (gradient[:, :, None] @ vectors)[:, :, 0]
    along *= np.where(values > 0, values, np.inf) ** -0.5
    # The symmetric root, so that outputs can be mixed whatever the order of a column's levels.
    white = (vectors @ along[..., None])[..., 0]
    _record(proposals, white, np.minimum(values / FULL_INFORMATION, 1).sum(axis=2), views, shrink)
    total = np.maximum(gram[:, :1, :1], 1e-300)
    variation = (gram[:, at, at] - gram[:, 0][:, at] ** 2 / total).sum(axis=(0, 2))
    novelty = values.sum(axis=(0, 2)) / np.maximum(variation, 1e-300)
    for proposal, share in zip(proposals, novelty.tolist(), strict=True):
        proposal.novelty = min(share, 1.0)


def _whiten_cells(sums: Array) -> tuple[Array, Array]:
    """For a wide term, which is not netted out: that errs on the side of caution."""
    gradient, variance = sums[:, ::2].T, np.maximum(sums[:, 1::2].T, 1e-12)
    mean = gradient.sum(axis=1, keepdims=True) / variance.sum(axis=1, keepdims=True)
    information = np.minimum(variance / FULL_INFORMATION, 1).sum(axis=1, keepdims=True) - 1
    return ((gradient - mean * variance) / np.sqrt(variance))[:, None], information


def _record(
    proposals: Sequence[Proposal], white: Array, information: Array, views: Views, shrink: float
) -> None:
    """`white` is (outputs, proposals, coefficients) and `information` (outputs, proposals)."""
    mixed = views.mixing @ white.reshape(len(white), -1)
    statistic = shrink * (mixed**2).sum(axis=1).reshape(-1, *white.shape[1:]).sum(axis=2).T
    dof = views.dof(information.T)
    shares = np.array([proposal.share for proposal in proposals])[:, None] * views.shares
    surprises = surprise(statistic, dof, shares)
    for i, (proposal, view) in enumerate(zip(proposals, surprises.argmax(axis=1), strict=True)):
        proposal.statistic, proposal.dof = float(statistic[i, view]), float(dof[i, view])
        proposal.surprise, proposal.view_share = float(surprises[i, view]), views.shares[view]
