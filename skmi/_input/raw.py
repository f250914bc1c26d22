"""A table after reading and before coding: numbers, and integer codes in place of labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._kernels.histogram import count_labels
from .._settings import FEW_VALUES


@dataclass
class Labels:
    """A categorical column. Code -1 is missing."""

    codes: Array
    levels: Any
    is_text: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.is_text)

    def counts(self, weights: Array | None = None) -> Array:
        """The weight of each level, then of the gaps."""
        counts = np.zeros(len(self.levels) + 1, np.intp if weights is None else float)
        count_labels(self.codes, weights, counts)
        return counts

    def objects(self) -> Array:
        """Each row's level, or None."""
        levels = self.levels.tolist() if hasattr(self.levels, "tolist") else self.levels
        return np.fromiter([*levels, None], object)[self.codes]


@dataclass
class RawTable:
    """`numbers` pairs column positions with a (rows, columns) array or a CSC matrix."""

    n_rows: int
    n_columns: int
    numbers: list[tuple[Array, Any]] = field(default_factory=list)
    labels: dict[int, Labels] = field(default_factory=dict)
    fills: dict[int, float] = field(default_factory=dict)  # where unstored does not mean zero
    flags: list[int] = field(default_factory=list)  # sparse bools: categories, held as numbers

    @property
    def n_bytes(self) -> int:
        return sum(getattr(values, "nbytes", 0) for _, values in self.numbers)

    def copy(self) -> "RawTable":
        """The same columns, in a table that can be changed alone."""
        return replace(self, numbers=[*self.numbers], labels={**self.labels})

    def append(self, column: Array | Labels) -> None:
        self.n_columns += 1
        self.put(self.n_columns - 1, column)

    def put(self, position: int, column: Array | Labels) -> None:
        if isinstance(column, Labels):
            self.labels[position] = column
        else:
            self.labels.pop(position, None)
            self.numbers.append((np.array([position]), column[:, None]))

    def column(self, position: int) -> Array | Labels:
        if position in self.labels:
            return self.labels[position]
        positions, values = next(piece for piece in self.numbers if position in piece[0])
        at = np.flatnonzero(positions == position)
        if isinstance(values, np.ndarray):
            return values[:, at[0]]
        stored = values[:, at]
        fill = self.fills.get(position)
        column = np.zeros(self.n_rows, values.dtype) if fill is None else np.full(self.n_rows, fill)
        column[stored.indices] = stored.data
        return column

    def columns(self) -> Iterator[Array | Labels]:
        """Every column in order, without a search for each."""
        dense = {
            j: v[:, i]
            for at, v in self.numbers
            if isinstance(v, np.ndarray)
            for i, j in enumerate(at.tolist())
        }
        for j in range(self.n_columns):
            yield dense[j] if j in dense and j not in self.labels else self.column(j)

    def shifted_numbers(self) -> list[tuple[Array, Any]]:
        """`numbers`, with sparse columns moved so that what is not stored is zero."""
        pieces = []
        for positions, values in self.numbers:
            if fill := self.fills.get(positions[0]):
                values = values.astype(float)
                values.data -= fill
            pieces.append((positions, values))
        return pieces

    def take(self, rows: Array) -> "RawTable":
        numbers = [(positions, _rows_of(values, rows)) for positions, values in self.numbers]
        labels = {j: column[rows] for j, column in self.labels.items()}
        return replace(self, n_rows=len(rows), numbers=numbers, labels=labels)


def _rows_of(values: Any, rows: Array) -> Any:
    """`take` is several times as fast as indexing, but copies a matrix in another order."""
    is_by_row = isinstance(values, np.ndarray) and values.flags.c_contiguous
    return values.take(rows, axis=0) if is_by_row else values[rows]


def is_discrete(n_values: Any, is_whole: Any, n_rows: int) -> Any:
    """Whether a number column is counted. A few fractions that never recur are a short sample."""
    return (n_values <= FEW_VALUES) & (is_whole | (n_values <= max(2, n_rows / 2)))


def as_labels(column: Array | Labels) -> Labels:
    """Give each distinct number a code."""
    if isinstance(column, Labels):
        return column
    if column.dtype.kind in "iu" and int(column.max()) - int(column.min()) <= len(column):
        low = column.min()
        offsets = np.subtract(column, low, dtype=np.intp, casting="unsafe")
        occurs = np.bincount(offsets) > 0
        codes = offsets if occurs.all() else (np.cumsum(occurs) - 1)[offsets]
        return Labels(codes, np.flatnonzero(occurs).astype(column.dtype) + low)
    levels, codes = np.unique(column, return_inverse=True)
    if levels[-1] != levels[-1]:
        codes[codes == len(levels) - 1] = -1
        levels = levels[:-1]
    return Labels(codes, levels)
