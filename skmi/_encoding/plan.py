"""From a survey, what each column is and how it is coded."""

from dataclasses import dataclass, replace

import numpy as np

from .._input import text
from .._input.dataset import Reading
from .._input.raw import RawTable, is_discrete
from .._input.target import MAX_CLASSES, check_complete, check_values, look_like_classes
from .._kernels.compile import Array
from .._settings import FEW_VALUES, RARE_LEVEL, WIDTH
from .._tables.schema import Schema
from .._tables.threads import Threads
from .edges import Edges, find_edges
from .survey import LevelCounts, Survey
from .units import Units

_MOST_KEPT_LEVELS = 2**16 - 1
_MOST_CELLS = 2**22  # of one column's table against the classes


@dataclass(frozen=True)
class Columns:
    """What the columns are, before the weights are scaled."""

    categories: dict[int, LevelCounts]
    parsers: dict[int, text.Parser]
    sample: RawTable  # with its text parsed
    edges: Edges
    n_values: Array


@dataclass(frozen=True)
class Category:
    known: LevelCounts
    exact: Array  # the code of each known level, of all others, and of gaps; commonest first
    n_apart: int  # the codes that keep a byte of their own


@dataclass(frozen=True)
class Plan:
    schema: Schema
    parsers: dict[int, text.Parser]
    edges: Edges
    categories: dict[int, Category]
    rulers: dict[int, Array]  # for numbers with exact codes, the greatest value of each
    units: Units


def parsed(raw: RawTable, parsers: dict[int, text.Parser]) -> RawTable:
    """The table with numbers in place of the text that holds them."""
    raw = raw.copy()
    for j in parsers.keys() & raw.labels.keys():
        column = raw.labels[j]
        raw.put(j, np.append(parsers[j](column.levels), np.nan)[column.codes])
    return raw


def _is_class_target(
    known: LevelCounts, is_labels: bool, per_weight: float, reading: Reading
) -> bool:
    if is_labels and reading.target_type == "continuous":
        raise ValueError("target_type='continuous' needs numbers, but y holds labels.")
    if is_labels or reading.target_type != "auto":
        return is_labels or reading.target_type == "categorical"
    order = np.argsort(known.levels)
    return look_like_classes(np.array(known.levels, float)[order], known.counts[order] * per_weight)


def _read_target(
    j: int, survey: Survey, per_weight: float, reading: Reading
) -> tuple[LevelCounts | None, text.Parser | None]:
    """Its classes, or None for a quantity; and how to read its text as numbers, if need be."""
    assert survey.sample
    if j in survey.continuous or (reading.is_censored and j == len(reading.names)):
        return None, None
    known, is_labels = survey.levels[j], j in survey.sample.raw.labels
    if reading.class_targets is not None:
        return (
            (known, None)
            if j in reading.class_targets
            else (None, text.parse_numbers if is_labels else None)
        )
    counts = known.counts * per_weight
    if not (known.is_text and text.is_quantity(known.levels, counts, reading.target_type)):
        is_class = reading.is_censored or _is_class_target(known, is_labels, per_weight, reading)
        return known if is_class else None, None
    numbers = text.parse_numbers(known.levels)
    check_complete(numbers.repeat(np.ceil(counts).astype(int) * np.isnan(numbers)), "The target y")
    if _is_class_target(replace(known, levels=numbers), False, per_weight, reading):
        return known, None
    return None, text.parse_numbers


def read_columns(survey: Survey, reading: Reading, threads: Threads) -> Columns:
    """Settle each column's type, and warn of text that does not look like categories."""
    assert survey.sample
    assert survey.weights
    n_features = len(reading.names)
    n_rows = sum(survey.sizes)
    summary = survey.weights
    # To tell types, a row counts once; but a short table with whole weights may stand for more.
    is_short = summary.whole and n_rows <= FEW_VALUES**2
    per_weight = 1.0 if is_short else n_rows / summary.total / summary.largest
    categories, parsers, causes = {}, {}, dict[int, str]()
    for j in sorted(survey.levels.keys() | survey.continuous):
        if j >= n_features and reading.parses_text:
            known, parser = _read_target(j, survey, per_weight, reading)
        elif j >= n_features and j not in survey.sample.raw.labels:
            continue
        else:
            known, parser, cause = survey.levels[j].settled(per_weight), None, None
            if reading.parses_text and not known.forgotten:
                parsable = known.is_text and not reading.is_declared(j)
                parser, cause = text.judge(known.levels, known.counts * per_weight, parsable)
            elif known.forgotten:
                parser, cause = text.judge_examples(
                    known.examples, known.forgotten > known.counts.sum()
                )
            causes |= {j: cause} if cause else {}
        if parser:
            parsers[j] = parser
        elif known:
            categories[j] = known
    text.warn_of_text(causes, reading.names)

    sample = parsed(survey.sample.raw, parsers)
    edges = find_edges(sample, survey.sample.weights, WIDTH - 1, sample.n_rows < n_rows, threads)
    n_values = edges.n_values.copy()
    for j, known in categories.items():
        n_values[j] = len(known.levels) + bool(known.forgotten) * MAX_CLASSES + bool(known.missing)
    targets = np.arange(n_features, sample.n_columns)
    if (
        targets.size
        and reading.parses_text
        and not reading.is_censored
        and reading.class_targets is None
    ):
        check_values(n_values[targets], np.isin(targets, list(categories)))
    return Columns(categories, parsers, sample, edges, n_values)


def _n_ahead(counts: Array, most: int) -> int:
    """How many of these falling counts to keep, at `most`, without choosing among equals."""
    return len(counts) if len(counts) <= most else int((counts > counts[most] * (1 + 1e-9)).sum())


def _plan_category(
    known: LevelCounts, per_weight: float, most: int, pools: bool
) -> tuple[Category, int, int]:
    """The plan, the number of exact codes, and how many of those are common."""
    counts = np.append(known.counts, [0, known.missing]) * per_weight
    order = np.argsort(-counts.astype(np.float32), kind="stable")
    size = max(int(np.count_nonzero(np.append(known.counts, known.missing))), 1)
    falling = counts[order[:size]]
    exact = np.minimum(np.argsort(order), size).astype(np.int32)
    if pools and (size > FEW_VALUES or known.forgotten):
        falling = falling[falling >= RARE_LEVEL - 1e-6]
    n_common = _n_ahead(falling, most)
    n_apart = _n_ahead(falling[:n_common], WIDTH - 1)
    needs_exact = n_apart < size - 1 or bool(known.forgotten)
    return Category(known, exact, n_apart), (size + 1) * needs_exact, n_common * needs_exact


def _whole_values(values: Array, n_rows: int) -> Array | None:
    """The values of a column of whole numbers, if they recur enough to be codes in no order."""
    distinct = np.unique(values[np.isfinite(values)].astype(float))
    span = distinct[-1] - distinct[0] + 1
    if len(values) < n_rows and span <= min(n_rows / 10, _MOST_KEPT_LEVELS):
        return distinct[0] + np.arange(span)
    return distinct if len(distinct) <= min(n_rows / 10, len(values) / 2) else None


def make_plan(columns: Columns, units: Units, reading: Reading) -> Plan:
    n_features = len(reading.names)
    sample = columns.sample
    n_values = columns.n_values
    n_exact, n_common = np.zeros((2, sample.n_columns), np.intp)
    ordered, categories, rulers = np.ones(sample.n_columns, bool), {}, {}
    ordered[[*columns.categories, *sample.flags]] = False
    if reading.declared is not None:
        ordered[:n_features] &= ~reading.declared
    n_classes = (n_values * ~ordered)[n_features:].max(initial=0)
    most = min(_MOST_KEPT_LEVELS, _MOST_CELLS // max(n_classes, WIDTH))
    for j, known in columns.categories.items():
        planned = _plan_category(known, units.per_weight, most, j < n_features)
        categories[j], n_exact[j], n_common[j] = planned

    n = int(units.sampling.n)
    recur = n_values <= (n / 10 if sample.n_rows >= units.sampling.n_rows else 0.95 * sample.n_rows)
    may_be_codes = (ordered & columns.edges.whole & recur & (n_values >= WIDTH))[:n_features]
    for j, column in enumerate(sample.columns() if may_be_codes.any() else ()):
        is_wanted = j < n_features and may_be_codes[j]
        values = _whole_values(np.asarray(column), n) if is_wanted else None
        if values is not None and len(values) < most:
            rulers[j] = values
    event_code = None
    if reading.is_censored:
        rulers[n_features] = np.unique(np.asarray(sample.column(n_features)))
        seen = categories[n_features + 1]
        event_code = int(seen.exact[np.append(seen.known.levels, True).argmax()])
    for j, values in rulers.items():
        n_exact[j], n_common[j] = len(values) + 1, len(values)

    discrete = ~ordered | is_discrete(n_values, columns.edges.whole, n)
    described = ordered, discrete, n_values, n_exact, n_common
    schema = Schema(n_features, *described, units.sampling, event_code)
    return Plan(schema, columns.parsers, columns.edges, categories, rulers, units)
