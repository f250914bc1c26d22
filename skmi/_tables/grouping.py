"""Cells made from the codes of a few columns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from .._kernels.compile import Array
from .._kernels.histogram import add_lookup


@dataclass(frozen=True, eq=False)
class Grouping:
    """A row's cell is the sum of `lookups[i][code in columns[i]]`. Equal keys mean equal cells."""

    key: Hashable
    n_cells: int
    columns: tuple[int, ...] = ()
    lookups: tuple[Array, ...] = ()
    renumber: Array | None = None

    @staticmethod
    def by(key: Hashable, column: int, groups: Array) -> "Grouping":
        return Grouping(
            (key, column), int(groups.max()) + 1, (column,), (groups.astype(np.uint16),)
        )

    def __mul__(self, other: "Grouping") -> "Grouping":
        """Every combination of cells, with those of `other` varying fastest."""
        lookups = (*(lookup * np.uint16(other.n_cells) for lookup in self.lookups), *other.lookups)
        n_cells = self.n_cells * other.n_cells
        return Grouping((self.key, other.key), n_cells, self.columns + other.columns, lookups)

    def restricted_to(self, occurs: Array) -> "Grouping":
        """The same cells, numbered without those that have no rows."""
        renumber = np.maximum(np.cumsum(occurs) - 1, 0).astype(np.uint16)
        key = (self.key, "occurring")
        return Grouping(key, int(occurs.sum()), self.columns, self.lookups, renumber)

    def write_cells(self, codes_of: Callable[[int], Array], out: Array) -> None:
        out[:] = 0
        for column, lookup in zip(self.columns, self.lookups, strict=True):
            add_lookup(codes_of(column), lookup, out)
        if self.renumber is not None:
            out[:] = self.renumber[out]


ALL_ROWS = Grouping("all rows", 1)


class CellCache:
    """The cells of the groupings in recent use, as rows of one array that kernels can index."""

    def __init__(self, n_rows: int) -> None:
        # Pages that are never written cost no memory, so the first guess can be generous.
        self._cells = np.empty((64, n_rows), np.uint16)
        self._slots: dict[Hashable, int] = {}
        self._keeps = max(8, 2**20 // max(n_rows, 1))

    def get(
        self, groupings: Sequence[Grouping], codes_of: Callable[[int], Array]
    ) -> tuple[Array, Array]:
        """The array of cells, and each grouping's row in it."""
        missing = {g.key: g for g in groupings if g.key not in self._slots}
        if missing:
            wanted = {g.key for g in groupings}
            idle = [key for key in self._slots if key not in wanted]
            for key, grouping in missing.items():
                reuse = len(idle) > self._keeps
                slot = self._slots.pop(idle.pop(0)) if reuse else len(self._slots)
                if slot == len(self._cells):
                    old, self._cells = (
                        self._cells,
                        np.empty_like(self._cells, shape=(2 * slot, self._cells.shape[1])),
                    )
                    self._cells[:slot] = old
                grouping.write_cells(codes_of, self._cells[slot])
                self._slots[key] = slot
        return self._cells, np.array([self._slots[g.key] for g in groupings], np.intp)
