"""Text columns that are really numbers, or that have too many values to test."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._tables.schema import FEW_VALUES, RARE_LEVEL

_PLACEHOLDERS = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_LEADING_ZERO = re.compile(r"\s*0\d")
_CAUSES = {
    "dates stored as text (convert them to dates)": re.compile(
        r"\s*\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b"
    ),
    "numbers stored as text (convert them to numbers)": re.compile(
        r"\W*\d+[.,'][\d.,' ]+\W*$|\W+\d+\W*$|\d+\W+$"
    ),
}
_READ_AS_NUMBERS = "numbers stored as text (they were read as numbers)"
_DIGITS = "identifiers or numbers stored as text, too varied to test (drop or convert them)"
_IDENTIFIERS = "identifiers or free text, too varied to test (drop them, or derive features)"


def _is_placeholder(level: Any) -> bool:
    return isinstance(level, str) and level.strip().lower() in _PLACEHOLDERS


def parse_number(level: Any) -> float:
    return np.nan if _is_placeholder(level) else float(level)


def _is_mostly_rare(counts: Array) -> bool:
    """Whether so many rows have a rare level that the test sees little of the column."""
    counts = counts[counts > 0]
    return counts.size > FEW_VALUES and counts[counts >= RARE_LEVEL].sum() < counts.sum() / 2


def _holds_numbers(levels: Sequence[Any], counts: Array) -> bool:
    """Whether text should be read as numbers. Plain digits may be codes, so they need a reason."""
    try:
        numbers = np.fromiter(map(parse_number, levels), float)
    except (TypeError, ValueError):
        return False
    known = numbers[np.isfinite(numbers)]
    if not known.size or any(_LEADING_ZERO.match(v) or "_" in v for v in map(str, levels)):
        return False
    if (known != np.floor(known)).any():
        return True
    if np.abs(known).max() > 2**53:
        return False
    return known.size < numbers.size or (_is_mostly_rare(counts) and counts.max() > 1)


def _is_number(level: str) -> bool:
    try:
        parse_number(level)
    except ValueError:
        return False
    return True


def _misreading(levels: Sequence[Any]) -> str | None:
    """What the levels look like, if not like categories."""
    sample = [str(level) for level in levels[:200]]
    odd = [level for level in sample if not _is_number(level)]
    if len(odd) < len(sample) / 10:
        stray = next((level for level in map(str, levels) if not _is_number(level)), None)
        if stray is not None:
            return f"numbers mixed with text such as {stray[:20]!r} (convert them to numbers)"
    for cause, pattern in _CAUSES.items():
        if odd and sum(bool(pattern.match(level)) for level in sample) > len(sample) / 2:
            return cause
    return None


def cause_of_rarity(levels: Sequence[Any]) -> str:
    digits = all(str(level).strip().isdigit() for level in levels[:50])
    return _misreading(levels) or (_DIGITS if digits else _IDENTIFIERS)


def judge(levels: Sequence[Any], counts: Array, parsable: bool) -> tuple[bool, str | None]:
    """Whether to read these levels as numbers; and what to warn of, if anything."""
    if parsable and _holds_numbers(levels, counts):
        return True, _READ_AS_NUMBERS if _is_mostly_rare(counts) else None
    if _is_mostly_rare(counts):
        return False, cause_of_rarity(levels)
    return False, _misreading(levels) if parsable and len(levels) > FEW_VALUES else None


def is_quantity(levels: Sequence[Any], counts: Array, target_type: str) -> bool:
    """Whether a text target should be read as numbers."""
    if target_type == "continuous":
        return all(map(_is_number, map(str, levels)))
    return target_type == "auto" and len(levels) > FEW_VALUES and _holds_numbers(levels, counts)


def warn_of_text(causes: dict[int, str], names: Sequence[Any]) -> None:
    """One warning for all the columns."""
    if not causes:
        return
    lines = [
        f"{', '.join(repr(names[j]) for j in sorted(causes) if causes[j] == cause)}: {cause}"
        for cause in dict.fromkeys(causes.values())
    ]
    message = "Some columns do not look like categories. "
    warnings.warn(message + "; ".join(lines) + ".", UserWarning, stacklevel=2)
