"""Code one part by the plan."""

import numpy as np
import scipy.sparse

from .._input.dataset import Part
from .._input.raw import RawTable, as_labels
from .._kernels.compile import Array
from .._kernels.histogram import relabel
from .._tables.storage import Codes, DenseCodes, SparseCodes, starts_of
from .._tables.table import Block
from .._tables.threads import Threads
from .edges import bin_dense, bin_sparse
from .plan import Plan, parsed
from .units import level_lookup


def _measured(values: Array, ruler: Array) -> Array:
    """The place of each value on the ruler. Gaps fall off its end."""
    span = ruler[-1] - ruler[0]
    if not span <= len(values) or (ruler != np.floor(ruler)).any():
        return np.searchsorted(ruler, values).astype(np.int32)
    lookup = np.searchsorted(ruler, ruler[0] + np.arange(span + 2)).astype(np.int32)
    steps = np.maximum(np.fmin(np.ceil(values - ruler[0]), span + 1), 0)
    return lookup.take(steps.astype(np.intp))


def _code_dense(
    raw: RawTable, plan: Plan, places: Array, threads: Threads
) -> tuple[Array, dict[int, Array]]:
    """The byte codes of the columns that have a place, and all the exact codes."""
    codes, exact = np.empty((places.max() + 1, raw.n_rows), np.uint8), {}
    pieces = [(places[at], values) for at, values in raw.numbers if isinstance(values, np.ndarray)]
    bin_dense(pieces, plan.edges.take(places >= 0), codes, threads)

    def code(j: int) -> None:
        if j in plan.rulers:
            exact[j] = _measured(np.asarray(raw.column(j), float), plan.rulers[j])
            return
        category, column = plan.categories[j], as_labels(raw.column(j))
        lookup = category.exact[np.append(level_lookup(category.known, column.levels), -1)]
        relabel(column.codes, np.minimum(lookup, category.n_apart), codes[places[j]])
        if plan.schema.n_exact[j]:
            exact[j] = lookup[column.codes]

    columns = [*plan.categories, *plan.rulers]
    threads.map(code, columns, 2 * len(columns) * raw.n_rows)
    return codes, exact


def _code_columns(raw: RawTable, plan: Plan, threads: Threads) -> tuple[Codes, dict[int, Array]]:
    """If any column is sparse, all are stored so."""
    sparse = [piece for piece in raw.numbers if not isinstance(piece[1], np.ndarray)]
    is_dense = np.ones(raw.n_columns, bool)
    for positions, _ in sparse:
        is_dense[positions] = False
    is_dense[list(plan.categories)] = True
    codes, exact = _code_dense(raw, plan, np.where(is_dense, is_dense.cumsum() - 1, -1), threads)
    if not sparse:
        return DenseCodes(codes), exact

    blocks, fills = [], []
    for positions, matrix in sparse:
        stored, own = bin_sparse(positions, matrix, raw.fills.get(positions[0], 0.0), plan.edges)
        blocks.append(scipy.sparse.csc_array((stored, matrix.indices, matrix.indptr), matrix.shape))
        fills.append(own)
    blocks.append(scipy.sparse.csr_array(codes).T)
    fills.append(np.zeros(len(codes), np.uint8))
    source = np.empty(raw.n_columns, np.intp)
    every = [*(positions for positions, _ in sparse), np.flatnonzero(is_dense)]
    for positions, start in zip(every, starts_of([len(at) for at in every]), strict=False):
        source[positions] = start + np.arange(len(positions))
    joined = SparseCodes.of(scipy.sparse.hstack(blocks, "csc"), np.concatenate(fills))
    return joined if (np.diff(source) == 1).all() else joined.take_columns(source), exact


def encode_part(part: Part, plan: Plan, first_row: int = 0, held: set[int] | None = None) -> Block:
    """`held` names the only columns whose unbinned values the block keeps."""
    part, unit_weights = plan.units.arranged(part)
    raw, rows = parsed(part.raw, plan.parsers), part.rows
    if rows is not None and 3 * len(rows) < raw.n_rows:
        raw, rows = raw.take(rows), None
    codes, exact = _code_columns(raw, plan, part.threads)
    if rows is not None:
        codes = codes.take_rows(rows)
        exact = {j: own[rows] for j, own in exact.items()}
    if held is not None:
        every, raw = raw, RawTable(raw.n_rows, raw.n_columns)
        for j, column in enumerate(every.columns() if held else ()):
            if j in held:
                raw.put(j, np.array(column))
    block = Block(part.n_rows, codes, exact, raw, rows, threads=part.threads)
    plan.units.attach(block, part, unit_weights, first_row)
    return block
