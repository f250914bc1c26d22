"""Bins by exact rank, while sorting only a few of the values.

A quick monotone map throws a column's values into thousands of cells. Counting them shows which
cells hold the end of a bin, and only those need sorting. The map comes from a sample, but it
affects the speed alone: the bins are those that a full sort would give.

So that one compiled form serves every layout, the input is flat memory of 64-bit words, which are
floats if `is_float`. Column j has its values at `offsets[j] + step * i`.
"""

from typing import Any

import numpy as np

from .binning import join_runs
from .compile import Array, inlined, kernel, prefetch

COLUMNS_AT_ONCE = 32  # a few cache lines of each row
_ROWS_AT_ONCE = 128
_MOST_CELLS = 16_000  # their counts stay near the first-level cache
_SAMPLE = 31
_GAP, _BELOW = 0, 1  # the first cells; the last is for values above the sample's range

# A map is linear near its centre and logarithmic further out or, with no zoom, a shift of whole
# numbers. The centre has the middle cell to itself, so that a common value is never sorted.
_CENTRE, _ZOOM, _SCALE, _MIDDLE, _LAST, _PURE = range(6)
_NO_CELL, _MIDDLE_CELL, _INNER_CELLS = range(3)  # which cells are known to hold one value


@inlined
def _number(word: int, is_float: bool) -> float:
    return np.int64(word).view(np.float64) if is_float else np.float64(word)


@inlined
def _key(word: int, is_float: bool) -> int:
    """A whole number in the order of the values. Huge integers stay distinct."""
    return -(word & 0x7FFFFFFFFFFFFFFF) if is_float and word < 0 else word


@inlined
def _log_scale(distance: float) -> Any:
    """2**23 times the binary logarithm of 1 + distance, roughly, read off the bits of a float."""
    bits = np.float32(abs(np.float32(distance)) + np.float32(1)).view(np.int32)
    return np.float32(np.int32(bits - 0x3F800000))


@kernel
def _sort(keys: Array, companions: Array, low: int, high: int) -> None:
    """Shell's sort: no set-up for the usual handful of values, and no trouble with many."""
    gap = 1
    while gap < (high - low) // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(low + gap, high):
            key, companion, at = keys[i], companions[i], i
            while at >= low + gap and keys[at - gap] > key:
                keys[at], companions[at] = keys[at - gap], companions[at - gap]
                at -= gap
            keys[at], companions[at] = key, companion
        gap //= 3


@kernel
def _plan(sample: Array, centre: float, n_cells: int, plan: Array) -> None:
    """Choose a map for a sorted, finite `sample`. A NaN `centre` means its median."""
    centre = sample[sample.size // 2] if centre != centre else centre
    below, above = max(centre - sample[0], 0.0), max(sample[-1] - centre, 0.0)
    whole = centre == np.floor(centre) and below + above < n_cells
    for value in sample:
        whole &= value == np.floor(value) and abs(value) < 2**52
    if whole:
        below, above, zoom, scale = 2 * below + 8, 2 * above + 8, 0.0, 1.0
    else:
        zoom = 3 / max(min(below, above) or max(below, above) / 16, 1e-300)
        below, above = _log_scale(4 * below * zoom), _log_scale(4 * above * zoom)
        scale = n_cells / max(below + above, 2.0**23)
    plan[_CENTRE], plan[_ZOOM], plan[_SCALE] = centre, zoom, scale
    plan[_MIDDLE] = np.floor(below * scale) + 2
    plan[_LAST] = plan[_MIDDLE] + np.floor(above * scale) + 1
    plan[_PURE] = _INNER_CELLS if whole else _MIDDLE_CELL if abs(centre) < 2**53 else _NO_CELL


@kernel
def _map(values: Array, plan: Array, distances: Array, cells: Array) -> None:
    centre, zoom, scale = plan[_CENTRE], plan[_ZOOM], np.float32(plan[_SCALE])
    middle, last = np.int32(plan[_MIDDLE]), np.int32(plan[_LAST])
    if zoom:
        lost = 0
        for i in range(cells.size):
            distances[i] = (values[i] - centre) * zoom
            lost += (distances[i] == 0) & (values[i] != centre)
        for i in range(cells.size if lost else 0):  # too near for 32 bits, yet not the centre
            if distances[i] == 0 and values[i] != centre:
                distances[i] = 1e-30 if values[i] > centre else -1e-30
        for i in range(cells.size):
            distance = distances[i]
            step = np.int32(np.int32(_log_scale(distance) * scale) + (distance != 0))
            cell = np.int32(middle + (step if distance > 0 else -step))
            cells[i] = min(max(cell, np.int32(_BELOW)), last) if distance == distance else _GAP
        return
    fractions, shift, top = 0, plan[_MIDDLE] - centre, plan[_LAST]
    for i in range(cells.size):
        value = values[i]
        fractions += value > np.floor(value)
        place = (np.ceil(value) if value > centre else np.floor(value)) + shift
        place = place if place < top else top
        place = place if place > _BELOW else np.float64(_BELOW)
        cells[i] = np.int32(place if value == value else np.float64(_GAP))
    if fractions:
        plan[_PURE] = _MIDDLE_CELL


@kernel
def map_columns(
    words: Array,
    is_float: bool,
    offsets: Array,
    step: int,
    starts: Array,
    centre: float,
    plans: Array,
    cells: Array,
) -> None:
    """Write each column's map to `plans[j]`, and its cells to `cells[starts[j]:starts[j + 1]]`."""
    keys, picked = np.empty(_SAMPLE, np.int64), np.empty(_SAMPLE, np.intp)
    tile, sample = np.empty((COLUMNS_AT_ONCE, _ROWS_AT_ONCE + 8)), np.empty(_SAMPLE)
    distances = np.empty(_ROWS_AT_ONCE, np.float32)
    at_once = COLUMNS_AT_ONCE if step > 1 else 1
    for left in range(0, offsets.size, at_once):
        width, longest = min(at_once, offsets.size - left), 0
        for j in range(left, left + width):
            length, found = starts[j + 1] - starts[j], np.intp(0)
            for i in range(min(length, _SAMPLE)):  # golden steps, to miss any period in the rows
                word = words[offsets[j] + step * int((i * 0.618034 + 0.3) % 1 * length)]
                keys[found], picked[found] = _key(word, is_float), word
                found += abs(_number(word, is_float)) < 1e300
            _sort(keys, picked, np.intp(0), found)
            for i in range(max(int(found), 1)):
                sample[i] = _number(picked[i], is_float) if found else 0.0
            _plan(sample[: max(found, 1)], centre, min(length + 16, _MOST_CELLS), plans[j])
            longest = max(longest, length)
        for low in range(0, longest, _ROWS_AT_ONCE):
            if step > 1:  # stored by row, so a row's columns are neighbours
                for i in range(min(_ROWS_AT_ONCE, longest - low)):
                    at = offsets[left] + step * (low + i)
                    for ahead in range(0, width + 7, 8):
                        prefetch(words, at + 24 * step + ahead)
                    for j in range(width):
                        tile[j, i] = _number(words[np.uintp(at + j)], is_float)
            for j in range(width):
                own = cells[starts[left + j] + low : starts[left + j + 1]][:_ROWS_AT_ONCE]
                stored = words[offsets[left + j] + low :]
                for i in range(own.size if step == 1 else 0):
                    tile[j, i] = _number(stored[i], is_float)
                _map(tile[j], plans[left + j], distances, own)


@kernel
def _mark_cells(mass: Array, cuts: Array, max_distinct: int, marked: Array) -> int:
    """List the cells that hold the end of a bin: all that have values, if they are few."""
    total, occupied, count = 0.0, 0, 0
    for cell in range(_BELOW, mass.size):
        total, occupied = total + mass[cell], occupied + (mass[cell] > 0)
    if occupied <= max_distinct:
        for cell in range(_BELOW, mass.size):
            marked[count] = cell
            count += mass[cell] > 0
        return count
    through, end = 0.0, np.uintp(_BELOW)
    for cut in cuts:
        count += through <= cut * total
        while through <= cut * total:
            through += mass[end]
            end += np.uintp(1)
        marked[count - 1] = end - np.uintp(1)
    return count


@kernel
def bin_columns(
    words: Array,
    is_float: bool,
    offsets: Array,
    step: int,
    starts: Array,
    plans: Array,
    cells: Array,
    weights: Array,
    weight_starts: Array,
    unstored: Array,
    unstored_are_gaps: bool,
    cuts: Array,
    max_distinct: int,
    codes: Array,
    counts: Array,
    found: Array,
) -> None:
    """Write the codes of mapped columns. `unstored[j]` is further weight: at the centre, or gaps.

    `counts[j]` gets the weight of each bin and then of the gaps. `found[:, j]` gets the number of
    bins, whether any holds several values, and the code of what is not stored.
    """
    longest, room = 0, 2 * _MOST_CELLS + 32
    for j in range(offsets.size):
        longest = max(longest, starts[j + 1] - starts[j])
    tally, lookup, mass = np.empty(room, np.uint32), np.empty(room, np.uint8), np.empty(room)
    marked, ends = np.empty(512, np.intp), np.empty(512, np.intp)
    listed, rows = np.empty(longest + 1, np.uint32), np.empty(longest, np.intp)
    keys, runs = np.empty(longest, np.int64), np.empty(longest + 1024)
    bins = np.empty(longest + 1024, np.uint16)
    for j in range(offsets.size):
        own, code = cells[starts[j] : starts[j + 1]], codes[starts[j] : starts[j + 1]]
        middle, last, pure = int(plans[j, _MIDDLE]), int(plans[j, _LAST]), plans[j, _PURE]
        weight = weights[weight_starts[j] :]
        for cell in range(last + 1):
            tally[cell] = lookup[cell] = 0
        for i in range(own.size):
            tally[own[i]] += 1
        for cell in range(last + 1):
            mass[cell] = 0 if weights.size else tally[cell]
        for i in range(own.size if weights.size else 0):
            mass[own[i]] += weight[i]
        unstored_cell = _GAP if unstored_are_gaps else middle
        mass[unstored_cell] += unstored[j]
        n_marked = _mark_cells(mass[: last + 1], cuts, max_distinct, marked)

        # Gather the values of the marked cells that may hold several, cell by cell.
        n_listed = 0
        for m in range(n_marked):
            cell = marked[m]
            single = _BELOW < cell < last if pure == _INNER_CELLS else pure > 0 and cell == middle
            lookup[cell], size = not single, 0 if single else tally[cell]
            tally[cell], n_listed = n_listed, n_listed + size
            ends[m] = n_listed
        at = np.uintp(0)
        for i in range(own.size if n_listed else 0):
            listed[at] = i
            at += lookup[own[i]]
        for e in range(n_listed):
            row = listed[e]
            prefetch(words, offsets[j] + step * listed[min(e + 16, n_listed - 1)])
            place = tally[own[row]]
            tally[own[row]] += 1
            rows[place], keys[place] = row, _key(words[offsets[j] + step * row], is_float)

        # A run is a gathered value, or all the cells between two gathered ones.
        n_runs = low = np.intp(0)
        cell, skipped = _BELOW, False
        for m in range(n_marked + 1):
            between = 0.0
            for c in range(cell, marked[m] if m < n_marked else last + 1):
                between += mass[np.uintp(c)]
            runs[n_runs], skipped = between, skipped or between > 0
            n_runs += between > 0
            if m == n_marked:
                break
            cell, high = marked[m] + 1, ends[m]
            runs[n_runs], tally[m] = mass[cell - 1], n_runs
            n_runs += low == high
            if high - low > 1:
                _sort(keys, rows, low, high)
            for e in range(low, high):
                runs[n_runs] = 0.0
                n_runs += e == low or keys[e] != keys[e - 1]
                runs[n_runs - 1] += weight[rows[e]] if weights.size else 1.0
                listed[e] = n_runs - 1
            low = high
            ends[m] = n_runs
        merged = skipped or n_runs > max_distinct
        n_bins = join_runs(runs[:n_runs], cuts, merged, bins, counts[j])

        lookup[_GAP], counts[j, n_bins], cell, run = n_bins, mass[_GAP], _BELOW, 0
        for m in range(n_marked + 1):
            for c in range(cell, marked[m] if m < n_marked else last + 1):
                lookup[np.uintp(c)] = bins[run]
            if m < n_marked:
                lookup[marked[m]], cell, run = bins[tally[m]], marked[m] + 1, ends[m]
        for i in range(own.size):
            code[i] = lookup[own[i]]
        for e in range(n_listed):
            code[rows[e]] = bins[listed[e]]
        found[0, j], found[1, j], found[2, j] = n_bins, merged, lookup[unstored_cell]
