"""Code a table that is in memory."""

from typing import Any

import numpy as np

from .._kernels.compile import Array
from .numbers import Coded, code_dense, code_sparse
from .raw import Labels, RawTable, as_labels
from .schema import Schema
from .storage import Codes, DenseCodes, ragged_range, starts_of
from .table import Block
from .threads import Threads


def code_table(
    raw: RawTable, categorical: Array, weights: Array, threads: Threads
) -> tuple[Schema, Block]:
    """Code every column. Number columns marked `categorical` keep all their values apart."""
    dense = [piece for piece in raw.numbers if isinstance(piece[1], np.ndarray)]
    sparse = [piece for piece in raw.numbers if not isinstance(piece[1], np.ndarray)]
    coded = [code_sparse(at, m, raw.fills.get(at[0], 0.0), weights, threads) for at, m in sparse]
    if dense:
        coded.append(code_dense(dense, weights, threads))
    labels = dict(raw.labels)
    for positions, _, found in coded:
        for j in positions[found.merged & categorical[positions]]:
            labels[j] = as_labels(raw.column(j))
    coded += _code_labels(labels, weights, threads)

    positions = np.concatenate([piece[0] for piece in coded])
    found = Coded.joined([piece[2] for piece in coded])
    source = np.zeros(raw.n_columns, np.intp)
    np.maximum.at(source, positions, np.arange(len(positions)))  # a later coding wins
    sizes = found.sizes[source]
    counts = found.counts[ragged_range(starts_of(found.sizes)[source], sizes)]
    schema = Schema(sizes, counts, ~categorical, found.has_gaps[source], found.merged[source])
    return schema, assemble([piece[:2] for piece in coded], raw, weights, threads)


def assemble(
    parts: list[tuple[Array, Codes]], raw: RawTable, weights: Array, threads: Threads
) -> Block:
    part_of, index_in_part = np.zeros((2, raw.n_columns), np.intp)
    for i, (positions, _) in enumerate(parts):
        part_of[positions], index_in_part[positions] = i, np.arange(len(positions))
    return Block(raw.n_rows, [part for _, part in parts], part_of, index_in_part, weights, threads)


def _code_labels(
    labels: dict[int, Labels], weights: Array, threads: Threads
) -> list[tuple[Array, Codes, Coded]]:
    def code(column: Labels) -> tuple[Array, Coded]:
        counts = column.counts(weights).astype(float)
        occurs = counts > 0
        size = occurs.sum(keepdims=True)
        renumber: Array = (np.cumsum(occurs) - 1).astype(code_type(size[0]))
        return renumber[column.codes], Coded(size, counts[occurs], occurs[-1:], np.zeros(1, bool))

    work = 10 * sum(len(column.codes) for column in labels.values())
    coded = dict(zip(labels, threads.map(code, list(labels.values()), work), strict=True))
    parts = stack_codes({j: codes for j, (codes, _) in coded.items()})
    return [(at, part, Coded.joined([coded[j][1] for j in at])) for at, part in parts]


def code_type(n_codes: int) -> type:
    return np.uint8 if n_codes <= 256 else np.uint32


def stack_codes(columns: dict[int, Array]) -> list[tuple[Array, Codes]]:
    """One dense storage for each width of code."""
    by_type: dict[Any, list[int]] = {}
    for j, codes in columns.items():
        by_type.setdefault(codes.dtype, []).append(j)
    return [
        (np.array(at), DenseCodes(np.stack([columns[j] for j in at]))) for at in by_type.values()
    ]
