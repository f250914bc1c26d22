"""A table after reading and before coding: numbers, and integer codes in place of labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.compile import Array


@dataclass
class Labels:
    """A categorical column. Code -1 is missing."""

    codes: Array
    levels: Any
    is_text: bool = False

    def counts(self, weights: Array) -> Array:
        """The weight of each level, then of the gaps."""
        size = len(self.levels) + 1
        return np.roll(np.bincount(self.codes + 1, weights if weights.size else None, size), -1)


@dataclass
class RawTable:
    """`numbers` pairs column positions with a (rows, columns) array or a CSC matrix."""

    n_rows: int
    n_columns: int
    numbers: list[tuple[Array, Any]] = field(default_factory=list)
    labels: dict[int, Labels] = field(default_factory=dict)
    fills: dict[int, float] = field(default_factory=dict)  # where unstored does not mean zero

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
        numbers = [(positions, values[rows]) for positions, values in self.numbers]
        labels = {j: Labels(c.codes[rows], c.levels, c.is_text) for j, c in self.labels.items()}
        return RawTable(len(rows), self.n_columns, numbers, labels, self.fills)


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
