"""Products of tiles, and least squares inside a Gram matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._kernels import products
from .._kernels.compile import Array
from .._kernels.vectors import aligned_empty
from .._settings import NOVELTY

_ROUNDING = 1e-5  # a ridge above the error of float32 products, for functions that overlap
_NOTHING = 1e-30
_POWER_STEPS = 6


def times(left: Array, right: Array) -> Array:
    """left @ right without BLAS, whose threads would spin on the pool's cores long afterwards."""
    return np.einsum("ij,jk->ik", left, right)


def as_float32(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


def combined(coefficients: Array, tile: Array) -> Array:
    """coefficients @ tile."""
    out = aligned_empty(len(coefficients), tile.shape[1])
    products.combine(as_float32(coefficients).ravel(), tile, out)
    return out


def _fours(size: int) -> int:
    return (size + 3) // 4


def cross_products(left: Array, right: Array) -> Array:
    """left @ right.T."""
    down, across = _fours(len(left)), _fours(len(right))
    out = np.zeros((down * across, 16))
    products.square_products(left, right, np.arange(down * across), out)
    whole = out.reshape(down, across, 4, 4).swapaxes(1, 2).reshape(4 * down, 4 * across)
    return whole[: len(left), : len(right)]


@dataclass(frozen=True)
class Squares:
    """Some 4 x 4 squares of a Gram matrix's lower triangle, numbered row by row."""

    size: int
    numbers: Array

    @staticmethod
    @lru_cache(64)
    def from_row(size: int, first: int) -> "Squares":
        wanted = np.tri(_fours(size), dtype=bool)
        wanted[: first // 4] = False
        return Squares(size, np.flatnonzero(wanted))

    @staticmethod
    def within(size: int, subsets: Iterable[Array]) -> "Squares":
        """Those that hold the products within each subset of the functions."""
        wanted = np.zeros((_fours(size), _fours(size)), bool)
        for rows in subsets:
            own = np.zeros(len(wanted), bool)
            own[rows // 4] = True
            wanted[own] |= own
        return Squares(size, np.flatnonzero(np.tril(wanted)))

    def of(self, tiles: Iterable[Array]) -> Array:
        out = np.zeros((len(self.numbers), 16))
        for tile in tiles:
            products.square_products(tile, tile, self.numbers, out)
        return out

    def symmetric(self, sums: Array) -> Array:
        """With these sums in the squares and their mirror images, and zeros elsewhere."""
        side, sums = _fours(self.size), sums.reshape(-1, 4, 4)
        whole = np.zeros((side, 4, side, 4))
        down, across = np.divmod(self.numbers, side)
        whole[down, :, across], whole[across, :, down] = sums, sums.swapaxes(1, 2)
        return whole.reshape(4 * side, -1)[: self.size, : self.size]


def orthonormalised(sums: Array, tolerance: float, least: float = _NOTHING) -> tuple[Array, Array]:
    """`sums` starts with the Gram matrix of some functions. Returns the products of an orthonormal
    basis of them with the later columns, and that basis in terms of the functions."""
    size, both = len(sums), np.zeros((len(sums), sum(sums.shape)))
    both[:, : sums.shape[1]] = sums
    np.fill_diagonal(both[:, sums.shape[1] :], 1)
    products.factorise(both, tolerance, least, False)
    return both[:, size : sums.shape[1]], both[:, sums.shape[1] :]


def residualised(gram: Array, given: Array, own: Array) -> tuple[Array, Array, int]:
    """The combinations of all the functions that leave of `own` what `given` do not span.

    Returns them, their Gram matrix, and the rank of `given`.
    """
    sums, size = gram[given].take(np.append(given, own), axis=1), len(given)
    diagonal, cross = sums.diagonal().copy(), sums[:, size:].copy()
    np.fill_diagonal(sums, diagonal * (1 + _ROUNDING))
    # The ridge leaves at least itself new, so anything less is rounding, and would blow up.
    products.factorise(sums, _ROUNDING, _NOTHING, True)
    coefficients = np.zeros((len(own), len(gram)))
    coefficients[:, given] = -sums[:, size:].T
    coefficients[np.arange(len(own)), own] += 1
    left = gram[own][:, own] - times(cross.T, sums[:, size:])
    return coefficients, left, int((sums.diagonal() ** 2 > NOVELTY * diagonal).sum())


def whitening(covariance: Array, least: float) -> Array:
    """Uncorrelated combinations of variance 1, one for each function with `least` variance new.

    The first comes last. Among classes it is the commonest, which the others span most exactly.
    """
    basis = orthonormalised(covariance[::-1, ::-1], 0.0, least)[1][::-1, ::-1]
    return basis[basis.diagonal() > 0]


def principal_directions(rows: Array, start: Array, avoided: Array) -> Array:
    """As many orthonormal directions as `start` has, at right angles to the unit vector `avoided`,
    which hold about as much of `rows` as any can. `rows` must have no singular value above 1.

    By subspace iteration: LAPACK would wake BLAS's threads, which halves the next pass's speed.
    """
    found = start
    for _ in range(_POWER_STEPS):
        found = times(times(found, rows.T), rows) + _ROUNDING * found
        found -= np.outer((found * avoided).sum(axis=1), avoided)
        found = times(orthonormalised(times(found, found.T), 0.0)[1], found)
    return found


def principal_whitening(covariance: Array, least: float) -> Array:
    """The same along the principal directions, the one of least variance first."""
    variances, directions = np.linalg.eigh(covariance)
    return directions[:, variances > least].T / np.sqrt(variances[variances > least])[:, None]
