"""One column of a numpy array, as numbers or as labels."""

import datetime
from collections.abc import Hashable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .raw import Labels

MAX_LEVELS = 10_000_000
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}  # by name, as pandas is optional
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def read_values(values: Array, name: str) -> Array | Labels:
    kind = values.dtype.kind
    if kind in "iuf":
        return values
    if kind == "b":
        return Labels(values.astype(np.int8), np.array([False, True]))
    if kind in "mM":
        return with_gaps(values.astype(np.int64), np.isnat(values))
    if kind in "OUST":
        return _read_objects(values.tolist(), name)
    raise unsupported(name, values.dtype)


def unsupported(name: str, dtype: Any) -> Exception:
    if "complex" in str(dtype):
        return ValueError(f"Complex data not supported: {name} holds complex numbers.")
    return TypeError(f"{name} has the type {dtype}, which is neither numbers nor labels.")


def check_levels(n_levels: int, name: str) -> None:
    if n_levels > MAX_LEVELS:
        raise ValueError(
            f"{name} has {n_levels:,} distinct values, and the limit is {MAX_LEVELS:,}. "
            "If it is an identifier, drop it."
        )


def with_gaps(whole: Array, missing: Array) -> Array:
    """Whole numbers as floats, with NaN for the missing. Distinct ones stay distinct."""
    known, out = whole[~missing], np.full(len(whole), np.nan)
    if known.size and max(int(known.max()), -int(known.min())) > 2**53:
        levels, ranks = np.unique(known, return_inverse=True)
        near = levels.astype(float)
        if not np.diff(near).all():  # only now is it worth losing the origin, or even the scale
            near = (levels - levels[0]).astype(float)
        known = near[ranks] if np.diff(near).all() else ranks
    out[~missing] = known
    return out


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | Decimal | np.generic):
        return bool(value != value)
    return type(value).__name__ in _MISSING_TYPES


def _read_objects(values: list[Any], name: str) -> Array | Labels:
    types = set(map(type, values))
    if all(issubclass(t, float) for t in types):
        return np.array(values)
    if not all(issubclass(t, Hashable) and t is not tuple for t in types):
        values = [v if isinstance(v, str | Real) or _is_missing(v) else repr(v) for v in values]
    code_of = dict.fromkeys(values, -1)
    check_levels(len(code_of), name)
    levels = [value for value in code_of if not _is_missing(value)]
    code_of.update(zip(levels, range(len(levels)), strict=True))
    codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    return read_levels(codes, levels, name)


def read_levels(codes: Array, levels: list[Any], name: str) -> Array | Labels:
    """Numbers if all the distinct objects are numbers or times; otherwise labels."""
    types = set(map(type, levels))

    def all_are(*kinds: type) -> bool:
        return all(issubclass(t, kinds) for t in types)

    if any(issubclass(t, complex | np.complexfloating) for t in types):
        raise unsupported(name, "complex")
    if types and all_are(bool, np.bool_):
        return Labels(codes, levels)
    if all_are(datetime.date, np.datetime64) or all_are(datetime.timedelta, np.timedelta64):
        levels = [_microseconds(level) for level in levels]
    elif all_are(datetime.time):
        levels = [((t.hour * 60 + t.minute) * 60 + t.second) * 1e6 + t.microsecond for t in levels]
    elif types and all(t.__name__ == "Period" for t in types):
        levels = [_microseconds(level.start_time) for level in levels]
    elif not all_are(Real, Decimal, np.bool_):
        return Labels(codes, levels, is_text=True)
    if all(isinstance(level, Integral) for level in levels):
        whole = np.array([*map(int, levels), 0], object)
        return with_gaps(whole, np.arange(len(whole)) == len(levels))[codes]
    return np.array([*levels, np.nan], float)[codes]


def _microseconds(time: Any) -> int:
    if isinstance(time, datetime.datetime):
        time = (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(time, datetime.date | np.datetime64):
        time = np.array(time, "M8[us]") - np.datetime64(0, "us")
    return int(np.timedelta64(time, "us").astype(np.int64))
