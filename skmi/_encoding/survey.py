"""Small summaries of parts, which add up to what is needed to code them all alike."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._input.dataset import Part, Reading
from .._input.raw import Labels, RawTable, as_labels
from .._input.target import MAX_CLASSES
from .._input.values import read_values
from .._kernels.compile import Array
from .._settings import ALL_ROWS_UP_TO, RARE_LEVEL, SAMPLE_ROWS, WIDTH
from .._tables.table import spread_rows

_MOST_LEVELS = 200_000  # that are passed from part to part


@dataclass
class LevelCounts:
    """The levels of a column with their weights, in order of appearance if weights tie."""

    levels: Any
    counts: Array
    missing: float
    is_text: bool
    forgotten: float = 0.0  # the weight of levels dropped to keep the summary small
    examples: list[Any] = field(default_factory=list)
    codes: Array | None = None  # of these levels in `source`, while there is only one part
    source: Any = None

    @staticmethod
    def of(column: Labels, weights: Array | None, by_appearance: bool = False) -> "LevelCounts":
        counts = column.counts(weights)
        codes = np.flatnonzero(counts[:-1])
        if by_appearance or len(set(counts[codes[:99]].tolist())) < len(codes):
            first = np.empty(len(counts), np.intp)
            first[column.codes[::-1]] = np.arange(len(column), 0, -1)
            codes = codes[np.argsort(first[codes])]
        levels = [column.levels[code] for code in codes.tolist()]
        known = levels, counts[codes].astype(float), counts[-1], column.is_text
        return LevelCounts(*known, 0.0, levels[:50], codes, column.levels)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"codes": None, "source": None}

    def joined(self, other: "LevelCounts", most: float) -> "LevelCounts":
        both: Counter[Any] = Counter()
        for own in self, other:
            both.update(dict(zip(own.levels, own.counts.tolist(), strict=True)))
        counts = np.fromiter(both.values(), float)
        kinds = self.missing + other.missing, self.is_text or other.is_text
        forgotten = self.forgotten + other.forgotten
        examples = self.examples or other.examples
        joined = LevelCounts(list(both), counts, *kinds, forgotten, examples)
        if len(counts) <= most:
            return joined
        return joined.without_rarer(np.partition(counts, -int(most))[-int(most)] * (1 + 1e-9))

    def without_rarer(self, least: float) -> "LevelCounts":
        kept = self.counts >= least
        levels = [self.levels[i] for i in np.flatnonzero(kept)]
        forgotten = self.forgotten + self.counts[~kept].sum()
        return LevelCounts(
            levels, self.counts[kept], self.missing, self.is_text, forgotten, self.examples
        )

    def settled(self, scale: float) -> "LevelCounts":
        """Which rare levels are still known depends on where they were, so none stays."""
        return self.without_rarer(RARE_LEVEL / scale) if self.forgotten else self


@dataclass
class WeightSummary:
    """Enough about positive weights to scale them. Sums are in units of the largest."""

    largest: float
    total: float
    squares: float
    smallest: float
    whole: bool

    @staticmethod
    def of(weights: Array | None, n_rows: int) -> "WeightSummary":
        if weights is None:
            return WeightSummary(1.0, n_rows, n_rows, 1.0, True)
        shares = weights / weights.max()
        whole = bool((weights == np.floor(weights)).all())
        return WeightSummary(weights.max(), shares.sum(), (shares**2).sum(), weights.min(), whole)

    def __add__(self, other: "WeightSummary") -> "WeightSummary":
        largest = max(self.largest, other.largest)
        a, b = self.largest / largest, other.largest / largest
        sums = a * self.total + b * other.total, a * a * self.squares + b * b * other.squares
        smallest = min(self.smallest, other.smallest)
        whole = self.whole and other.whole
        return WeightSummary(largest, *sums, smallest, whole)


@dataclass
class Survey:
    sizes: list[int]  # the rows that count, in each part
    sample: Part | None = None
    levels: dict[int, LevelCounts] = field(default_factory=dict)
    continuous: set[int] = field(default_factory=set)  # targets with too many values for classes
    groups: LevelCounts | None = None
    weights: WeightSummary | None = None

    def __add__(self, other: "Survey") -> "Survey":
        sizes = self.sizes + other.sizes
        if not (self.sample and other.sample and self.weights and other.weights):
            known = self if self.sample else other
            return replace(known, sizes=sizes)
        levels = self.levels | other.levels
        for j in self.levels.keys() & other.levels.keys():
            levels[j] = self.levels[j].joined(other.levels[j], _MOST_LEVELS)
        groups = self.groups and other.groups and self.groups.joined(other.groups, np.inf)
        share = 1 if sum(sizes) <= ALL_ROWS_UP_TO else SAMPLE_ROWS / sum(sizes)
        sample = _stacked([_thinned(s.sample, share * sum(s.sizes)) for s in (self, other)])
        continuous, weights = self.continuous | other.continuous, self.weights + other.weights
        return Survey(sizes, sample, levels, continuous, groups, weights)


def _thinned(part: Any, size: float) -> Part:
    """About `size` of the rows that count, as a part of their own."""
    size = min(int(np.ceil(size)), part.n_rows)
    if size == part.raw.n_rows:
        return part
    rows = spread_rows(part.n_rows, size)
    rows = rows if part.rows is None else part.rows[rows]
    weights = None if part.weights is None else part.weights[rows]
    raw = part.raw.take(rows)
    for j, column in raw.labels.items():
        if len(column.levels) > size:
            occurs, codes = np.unique(np.append(column.codes, -1), return_inverse=True)
            levels = [column.levels[i] for i in occurs[1:]]
            raw.labels[j] = Labels(codes[:-1] - 1, levels, column.is_text)
    return Part(raw, weights)


def _stacked(parts: list[Part]) -> Part:
    raw = RawTable(sum(part.n_rows for part in parts), 0, flags=parts[0].raw.flags)
    for pieces in zip(*(part.raw.columns() for part in parts), strict=True):
        if any(isinstance(piece, Labels) for piece in pieces):
            objects = np.concatenate([as_labels(piece).objects() for piece in pieces])
            raw.append(as_labels(read_values(objects, "")))
        else:
            raw.append(np.concatenate(pieces))
    weights = [part.weights for part in parts if part.weights is not None]
    return Part(raw, np.concatenate(weights) if weights else None)


def declared_labels(raw: RawTable, reading: Reading) -> list[int]:
    """The number columns that are categories. Sparse ones stay so while a byte holds them."""
    if reading.declared is None:
        return []
    found = []
    for positions, values in raw.numbers:
        for i in np.flatnonzero(np.isin(positions, np.flatnonzero(reading.declared))):
            dense = isinstance(values, np.ndarray)
            if dense or np.unique(values.data[slice(*values.indptr[i : i + 2])]).size >= WIDTH // 2:
                found.append(int(positions[i]))
    return found


def survey_part(part: Part, reading: Reading) -> Survey:
    if not part.n_rows:
        return Survey([0])
    raw, weights = part.raw, part.used(part.weights)
    columns = raw.labels | {j: as_labels(raw.column(j)) for j in declared_labels(raw, reading)}
    continuous = set()
    for j in set(range(len(reading.names), raw.n_columns)) - set(columns):
        head = part.used(raw.column(j))[: 4 * MAX_CLASSES]
        if reading.target_type != "categorical" and _too_varied(head):
            continuous.add(j)
        else:
            columns[j] = as_labels(raw.column(j))
    found = part.threads.map(
        lambda column: LevelCounts.of(part.used(column), weights),
        list(columns.values()),
        2 * len(columns) * part.n_rows,
    )
    groups = LevelCounts.of(part.used(part.groups), None, True) if part.groups else None
    sample = _thinned(part, part.n_rows if part.n_rows <= ALL_ROWS_UP_TO else SAMPLE_ROWS)
    summary = WeightSummary.of(weights, part.n_rows)
    levels = dict(zip(columns, found, strict=True))
    return Survey(
        [part.n_rows], Part(sample.raw, sample.weights), levels, continuous, groups, summary
    )


def _too_varied(values: Array) -> bool:
    """Whether these numbers plainly are no classes."""
    if values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < MAX_CLASSES:
        return False
    return np.unique(values).size > (MAX_CLASSES if (values == np.floor(values)).all() else 2)
