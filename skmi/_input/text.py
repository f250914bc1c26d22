"""Text columns that are really numbers or dates, or that have too many values to test."""

import datetime
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._kernels.compile import Array
from .._settings import FEW_VALUES, RARE_LEVEL
from .values import read_levels

Parser = Callable[[Sequence[Any]], Array]
_PLACEHOLDERS = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_LEADING_ZERO = re.compile(r"\s*0\d")
_ISO_DATE = re.compile(r"\d{4}-(\d\d-|W)\d\d")  # plain digits would be ambiguous
_ISO_TIME = re.compile(r"\d\d:\d\d")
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


def parse_numbers(levels: Sequence[Any]) -> Array:
    return np.fromiter(map(parse_number, levels), float)


def parse_times(levels: Sequence[Any]) -> Array:
    """ISO 8601 dates or times of day, as microseconds."""
    known = [i for i, level in enumerate(levels) if not _is_placeholder(level)]
    texts = [levels[i].strip() for i in known]
    is_date = all(map(_ISO_DATE.match, texts))
    if not (is_date or all(map(_ISO_TIME.match, texts))):
        raise ValueError("not all dates, nor all times")
    times = list(map((datetime.datetime if is_date else datetime.time).fromisoformat, texts))
    parsed = np.full(len(levels), np.nan)
    parsed[known] = read_levels(np.arange(len(times)), times, "")
    return parsed


def _holds_times(levels: Sequence[Any]) -> bool:
    try:
        return all(bool(np.isfinite(parse_times(some)).any()) for some in (levels[:20], levels))
    except (AttributeError, ValueError):
        return False


def _is_mostly_rare(counts: Array) -> bool:
    """Whether so many rows have a rare level that the test sees little of the column."""
    counts = counts[counts > 0]
    return counts.size > FEW_VALUES and counts[counts >= RARE_LEVEL].sum() < counts.sum() / 2


def _holds_numbers(levels: Sequence[Any], counts: Array) -> bool:
    """Whether text should be read as numbers. Plain digits may be codes, so they need a reason."""
    try:
        numbers = parse_numbers(levels)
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


def judge(levels: Sequence[Any], counts: Array, parsable: bool) -> tuple[Parser | None, str | None]:
    """How to read these levels as numbers, if at all; and what to warn of, if anything."""
    if parsable and _holds_numbers(levels, counts):
        return parse_numbers, _READ_AS_NUMBERS if _is_mostly_rare(counts) else None
    if parsable and _holds_times(levels):
        return parse_times, None
    if _is_mostly_rare(counts):
        return None, cause_of_rarity(levels)
    return None, _misreading(levels) if parsable and len(levels) > FEW_VALUES else None


def judge_examples(examples: Sequence[Any], mostly_rare: bool) -> tuple[Parser | None, str | None]:
    """The same, for a column with too many levels to list."""
    if _holds_times(examples):
        return parse_times, None
    return None, cause_of_rarity(examples) if mostly_rare else None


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
