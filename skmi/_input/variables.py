"""The arguments of the measures: each is one column or several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.compile import Array
from .._settings import FEW_VALUES
from .._tables.counting import number_keys
from . import text
from .containers import (
    as_array,
    column_names,
    is_frame,
    is_series,
    read_column,
    read_table,
    refuse_lazy,
)
from .raw import Labels, as_labels, is_discrete


@dataclass
class Column:
    name: str
    values: Array | Labels

    def __len__(self) -> int:
        return len(self.values)


@dataclass
class Variable:
    """Some columns, sorted into categories and numbers."""

    labels: list[Labels]
    numbers: list[Array]

    def __len__(self) -> int:
        return len(self.labels) + len(self.numbers)

    def __add__(self, other: "Variable") -> "Variable":
        return Variable(self.labels + other.labels, self.numbers + other.numbers)


def joint_codes(labels: list[Labels], n_rows: int) -> tuple[Array, int]:
    """A code for each combination of levels, gaps included, and a bound on the codes."""
    codes, size = np.zeros(0 if labels else n_rows, np.intp), 1
    for column in labels:
        own, width = column.codes.astype(np.intp, copy=False), len(column.levels)
        if own.min() < 0:
            own, width = own + 1, width + 1
        codes, size = codes * width + own if size > 1 else own, size * width
        if size > n_rows:
            distinct, codes = number_keys(codes)
            size = len(distinct)
    return codes, size


def _parsed(column: Array | Labels) -> Array | Labels:
    """Numbers and dates stored as text are read as the selectors read them."""
    if not (isinstance(column, Labels) and column.is_text and len(column.levels) > FEW_VALUES):
        return column
    parser = text.judge(column.levels, column.counts()[:-1], True)[0]
    return np.append(parser(column.levels), np.nan)[column.codes] if parser else column


def read_columns(argument: Any, name: str, n_rows: int | None = None) -> list[Column]:
    if isinstance(argument, list | tuple) and argument:
        first = argument[0]
        listed = is_series(first) or isinstance(first, np.ndarray | list)
        if listed and (
            len(argument) != n_rows == len(first)
            if n_rows
            else not isinstance(first, list) and len(argument) < len(first)
        ):
            return [
                c for i, item in enumerate(argument) for c in read_columns(item, f"{name}[{i}]")
            ]
    if not (
        is_frame(argument)
        or is_series(argument)
        or scipy.sparse.issparse(argument)
        or hasattr(argument, "factorize")
    ):
        argument = as_array(argument)
    shape = argument.shape if hasattr(argument, "shape") else (len(argument),)
    if not 1 <= len(shape) <= 2 or 0 in shape:
        raise ValueError(f"{name} must be one or more columns of values, but has shape {shape}.")
    if len(shape) == 1:
        return [Column(name, _parsed(read_column(argument, name)))]
    raw = read_table(argument)
    return [
        Column(f"{name}[{c!r}]", _parsed(values))
        for c, values in zip(column_names(argument), raw.columns(), strict=True)
    ]


def read_arguments(**arguments: Any) -> list[list[Column]]:
    """The columns of each argument, checked to be equally long. None has no columns."""
    read: list[list[Column]] = []
    for name, argument in arguments.items():
        refuse_lazy(argument, name)
        n_rows = len(read[0][0]) if read else None
        absent = name == "given" and (
            argument is None or (isinstance(argument, list) and not argument)
        )
        read.append([] if absent else read_columns(argument, name, n_rows))
        for column in read[-1]:
            if len(column) != len(read[0][0]):
                raise ValueError(
                    f"{column.name} has {len(column):,} rows, but {read[0][0].name} has "
                    f"{len(read[0][0]):,}."
                )
    return read


def _as_levels(values: Array, method: str, any_whole_numbers: bool) -> Labels | None:
    head = values[:64][values[:64] == values[:64]]
    if len(set(head.tolist())) > FEW_VALUES and not (any_whole_numbers and method == "adaptive"):
        return None
    labels = as_labels(values)
    whole = bool((labels.levels == np.floor(labels.levels)).all())
    if method != "adaptive" or (any_whole_numbers and not whole):
        return labels if len(labels.levels) <= FEW_VALUES else None
    return (
        labels if any_whole_numbers or is_discrete(len(labels.levels), whole, len(values)) else None
    )


def sort_columns(columns: list[Column], method: str, any_whole_numbers: bool = False) -> Variable:
    """Numbers of few values count as categories."""
    variable = Variable([], [])
    for column in columns:
        values = column.values
        labels = (
            values if isinstance(values, Labels) else _as_levels(values, method, any_whole_numbers)
        )
        if labels is not None:
            variable.labels.append(labels)
            continue
        assert not isinstance(values, Labels)
        if method != "adaptive" and not np.isfinite(values).all():
            raise ValueError(
                f"The Gaussian method cannot use missing or infinite numbers, and {column.name} "
                "has some. Fill them in, or use method='adaptive'."
            )
        variable.numbers.append(values)
    return variable


def countable(columns: list[Column]) -> Variable:
    """Labels and whole numbers. Anything else is refused."""
    for column in columns:
        if sort_columns([column], "adaptive", True).numbers:
            raise ValueError(
                f"{column.name} is continuous, so it has no entropy to count. Bin it, or for "
                "entropy() pass method='gaussian' to get its differential entropy."
            )
    return sort_columns(columns, "adaptive", True)
