"""Rows that are identical where chance cannot explain it, as after oversampling or a join."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from .._input.dataset import Part
from .._input.raw import RawTable
from .._kernels.compile import Array
from .._settings import ALL_ROWS_UP_TO

_PRIVATE_SHARE = 0.9  # of the distinct rows, which half of the columns must tell apart


@cache
def _salts(size: int) -> Array:
    return np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64) * 2 + 1


def _words(values: Array) -> Array:
    """Equal values as equal 64-bit words, with zero for zero."""
    if values.dtype.kind != "f":
        return values.view(np.uint64) if values.dtype == np.int64 else values.astype(np.uint64)
    words = np.add(values, 0.0, dtype=np.float64)
    words[words != words] = np.nan
    words = words.view(np.uint64)
    words ^= words >> np.uint64(32)
    return words


def _pieces(raw: RawTable, rows: Any, by_name: bool) -> Iterator[tuple[Array, Any]]:
    """Some columns' positions and their values in `rows()`, a few at first and then more."""
    for positions, values in raw.numbers:
        if not isinstance(values, np.ndarray):
            yield positions, values[rows()] if isinstance(rows(), np.ndarray) else values
            continue
        low = 0
        step = 1 if values.dtype.kind == "f" and raw.n_rows > ALL_ROWS_UP_TO else 32
        while low < len(positions):
            yield positions[low : low + step], values[rows(), low : low + step]
            low, step = low + step, min(2 * step, max(2**22 // raw.n_rows, 8))
    for j, column in raw.labels.items():
        codes = column.codes[rows(), None]
        if by_name:  # parts number their levels differently
            names = (str(level).encode() for level in [*column.levels, None])
            codes = np.array([zlib.crc32(name) << 31 ^ zlib.adler32(name) for name in names])[codes]
        yield np.array([j]), codes


def _hashed(values: Any, salts: Array) -> Array:
    if isinstance(values, np.ndarray):
        return np.einsum("ij,j->i", _words(values), salts)
    return type(values)((_words(values.data), values.indices, values.indptr), values.shape) @ salts


def _has_fraction(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return np.count_nonzero(values > np.floor(values), axis=1) > 0
    rows = values.indices[values.data > np.floor(values.data)]
    return np.bincount(rows, minlength=values.shape[0]) > 0


def has_identical_rows(part: Part) -> bool:
    """Usually the first few columns tell all the rows apart, and the rest need not be read."""
    rows: Any = slice(None) if part.rows is None else part.rows
    hashes = np.zeros(part.n_rows, np.uint64)
    salts = _salts(part.raw.n_columns)
    n_read = 0
    next_look = 1
    for positions, values in _pieces(part.raw, lambda: rows, False):  # noqa: B023
        hashes += _hashed(values, salts[positions])
        n_read += len(positions)
        if n_read >= min(next_look, part.raw.n_columns):
            next_look, ordered = 2 * n_read, np.sort(hashes)
            repeated = ordered[1:][ordered[1:] == ordered[:-1]]
            if not repeated.size:
                return False
            if repeated.size < len(hashes) / 16:
                tied = np.isin(hashes, repeated, kind="sort")
                rows, hashes = np.arange(part.raw.n_rows)[rows][tied], hashes[tied]
    return True


@dataclass
class Fingerprints:
    """Per row. Those of parts add up, keeping the `most` rows whose hashes are least."""

    whole: Array
    half: Array  # the hash of every other column
    has_fraction: Array
    weights: Array
    most: float = np.inf

    @staticmethod
    def of(part: Part, by_name: bool, most: float = np.inf) -> "Fingerprints":
        rows = slice(None) if part.rows is None else part.rows
        halves = np.zeros((2, part.n_rows), np.uint64)
        salts = _salts(part.raw.n_columns)
        has_fraction = np.zeros(part.n_rows, bool)
        for positions, values in _pieces(part.raw, lambda: rows, by_name) if part.n_rows else ():
            for parity, half in enumerate(halves):
                if (own := np.flatnonzero(positions % 2 == parity)).size:
                    half += _hashed(values[:, own], salts[positions[own]])
            if values.dtype.kind == "f":
                has_fraction |= _has_fraction(values)
        weights = np.ones(part.n_rows) if part.weights is None else part.weights[rows]
        return Fingerprints(halves.sum(axis=0), halves[0], has_fraction, weights, most)._trimmed()

    def _arrays(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "most"}

    def _trimmed(self) -> "Fingerprints":
        if len(self.whole) <= self.most:
            return self
        kept = np.argpartition(self.whole, int(self.most))[: int(self.most)]
        return replace(self, **{name: own[kept] for name, own in self._arrays().items()})

    def __add__(self, other: "Fingerprints") -> "Fingerprints":
        joined: Any = {
            name: np.append(own, vars(other)[name]) for name, own in self._arrays().items()
        }
        return replace(self, **joined)._trimmed()


@dataclass(frozen=True)
class Copies:
    """The hashes of rows that stand several times as one unit, and each unit's weight."""

    hashes: Array
    weights: Array
    n_spare: int  # the rows in them, less one for each
    own_squares: float  # of the weights of the rows in them, in units of the largest

    def merged(self, part: Part, by_name: bool) -> tuple[Part, Array]:
        """The part with only the first of each row's copies, which takes their weight; and the
        weight of each remaining row's unit, which may reach into other parts."""
        prints = Fingerprints.of(part, by_name)
        rows = part.used(np.arange(part.raw.n_rows))
        at = np.minimum(np.searchsorted(self.hashes, prints.whole), len(self.hashes) - 1)
        copied = np.flatnonzero(self.hashes[at] == prints.whole)
        leaders = np.arange(len(rows))
        _, firsts, owners = np.unique(at[copied], return_index=True, return_inverse=True)
        leaders[copied] = copied[firsts][owners]
        kept = np.unique(leaders)
        weights = np.zeros(part.raw.n_rows)
        totals = prints.weights.copy()
        weights[rows] = np.bincount(leaders, prints.weights, len(rows))
        totals[copied] = self.weights[at[copied]]
        return replace(part, weights=weights, rows=rows[kept]), totals[kept]


def find_copies(prints: Fingerprints) -> Copies | None:
    """Copies agree in a half of the columns whose values do not otherwise recur."""
    n_rows = len(prints.whole)
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(prints.whole)))
    if n_distinct == n_rows or n_distinct**2 <= n_rows:
        return None
    options: Any = dict.fromkeys(["return_index", "return_inverse", "return_counts"], True)
    hashes, firsts, owners, sizes = np.unique(prints.whole, **options)
    private = np.zeros(n_distinct, bool)
    for half in prints.half[firsts], hashes - prints.half[firsts]:
        _, _, keys, shared = np.unique(half, **options)
        n_tied = n_distinct - len(shared)
        if n_tied <= min((1 - _PRIVATE_SHARE) * n_distinct, n_rows - n_distinct):
            private |= shared[keys] == 1
    # A great many rows of the same whole numbers are a default, such as all zeros, and no copies.
    copied = private & (sizes > 1) & ((sizes**2 <= n_rows) | prints.has_fraction[firsts])
    if not copied.any():
        return None
    squares = ((prints.weights[copied[owners]] / prints.weights.max()) ** 2).sum()
    return Copies(
        hashes[copied],
        np.bincount(owners, prints.weights)[copied],
        int((sizes[copied] - 1).sum()),
        squares,
    )
