"""Forward selection by least squares, wholly inside a Gram matrix."""

import numpy as np

from .compile import Array, helper, kernel
from .forms import evidence
from .products import take_off_earlier

# The columns of `terms`, of `prices` and of the results.
FIRST, SECOND, START, SIZE, BLOCK, IS_PAIR = range(6)
COST, EXTRA_DOF, INFLATION, MARGIN = range(4)
TERM, VIEW, EXPLAINED, ROWS_LEFT, DOF, EVIDENCE, N_NEW = range(7)
_TIE = 1e-6  # copies may differ by rounding, and the earlier must win


@helper
def _orthonormal_products(
    block: Array, own: Array, cross: Array, novelty: float, work: Array
) -> int:
    """Write to `work` the products of a block, made orthonormal, with the outputs.

    Returns its rank. Beside the products is its Cholesky factor, with the diagonal inverted.
    """
    size, q, rank = own.size, len(cross), 0
    for a in range(size):
        row, left = work[a], block[a * size + a]
        for k in range(q):
            row[k] = cross[k, own[a]]
        for b in range(a):
            earlier, row[q + b] = work[b], 0.0
            if left > novelty and earlier[q + b]:
                value = block[a * size + b]
                for c in range(b):
                    value -= row[q + c] * earlier[q + c]
                row[q + b] = value = value * earlier[q + b]
                left -= value * value
                for k in range(q):
                    row[k] -= value * earlier[k]
        row[q + a] = left**-0.5 if left > novelty else 0.0
        rank += left > novelty
        for k in range(q):
            row[k] *= row[q + a]
    return rank


@helper
def _take_function(
    f: int, gram: Array, cross: Array, views: Array, factor: Array, rank: np.intp
) -> None:
    """Add function f to the model, and leave `cross` whitened by what remains of the outputs."""
    size = np.uintp(len(gram))
    row = factor[rank]
    own = factor[-1]
    along = factor[-2]
    for g in range(size):
        row[g] = gram[f, g]
    take_off_earlier(factor, rank, f, np.uintp(0), size)
    scale = row[f] ** -0.5
    for g in range(size):
        row[g] *= scale
    for v in range(len(views)):
        low, high, explained = int(views[v, 0]), int(views[v, 1]), 1e-300
        for g in range(size):
            along[g] = 0.0
        for k in range(low, high):
            output, share = cross[k], cross[k, f] * scale
            own[k], explained = share, explained + share**2
            for g in range(size):
                output[g] -= row[g] * share
                along[g] += output[g] * share
        stretch = (max(1 - explained, 1e-6) ** -0.5 - 1) / explained
        for k in range(low, high):
            output, share = cross[k], stretch * own[k]
            for g in range(size):
                output[g] += along[g] * share


def scratch_for(cross: Array, terms: Array, n_features: int) -> tuple[Array, ...]:
    (q, size), sizes = cross.shape, terms[:, SIZE]
    widest = sizes.max(initial=1)
    work, factor = np.empty((widest, q + widest)), np.empty((size + 2, max(size, q)))
    return work, np.empty(sizes @ sizes), factor, np.empty(n_features + 1), np.empty(n_features)


@kernel
def forward_search(
    gram: Array,
    cross: Array,
    views: Array,
    members: Array,
    terms: Array,
    prices: Array,
    promise: Array,
    forced: Array,
    limits: tuple[int, int],
    settings: tuple[float, float, float, float, float, float, float],
    scratch: tuple[Array, Array, Array, Array, Array],
    path: Array,
    last: Array,
) -> int:
    """Write the terms taken to `path`, and what each term adds at the end to `last`.

    `gram` holds the functions' covariances, and `cross`, which is overwritten, each whitened
    output's with them. A view is (first output, end, rank, cost). A term is some `members`, and
    needs one or two features. A feature whose `promise` is NaN may not be picked. Returns the
    path's length.
    """
    least, most = limits
    n, novelty, bar, trust, refining_bar, worth, per_pick = settings
    n_terms, (work, blocks, factor, picked, shown) = len(terms), scratch
    for feature in range(promise.size):
        picked[feature], shown[feature] = 0, promise[feature]
    picked[-1] = 1  # the second feature of a term that has one
    for t in range(n_terms):
        own, block = members[terms[t, START] :][: terms[t, SIZE]], blocks[terms[t, BLOCK] :]
        for a in range(own.size):
            for b in range(a + 1):
                block[a * own.size + b] = gram[own[a], own[b]]
        last[t, DOF] = 1

    length = n_picked = 0
    rank, used = np.intp(0), 1.0  # a literal rank would compile a helper twice
    while True:
        refinement = best = fallback = -1
        merit, has_room = -np.inf, rank < per_pick * (n_picked + 5)
        for t in range(n_terms):
            first, second = terms[t, FIRST], terms[t, SECOND]
            n_new = 2 - picked[first] - picked[second]
            new = second if picked[first] else first
            own, block = members[terms[t, START] :][: terms[t, SIZE]], blocks[terms[t, BLOCK] :]
            last[t, TERM], last[t, N_NEW], last[t, EVIDENCE] = t, n_new, -np.inf
            if (n_new == 2) != (terms[t, IS_PAIR] == 1) or not (
                n_new or (last[t, DOF] and has_room)
            ):
                continue
            if n_new and n_picked < forced.size and (n_new == 2 or new != forced[n_picked]):
                continue
            own_rank = _orthonormal_products(block, own, cross, novelty, work)
            for v in range(len(views)):
                explained = 0.0
                for a in range(own.size):
                    for k in range(int(views[v, 0]), int(views[v, 1])):
                        explained += work[a, k] ** 2
                rows_left = max(n - used, n / 20) / prices[t, INFLATION]
                dof = (own_rank + prices[t, EXTRA_DOF] * (own_rank > 0)) * views[v, 2]
                found = evidence(rows_left * explained, dof) - prices[t, COST] - views[v, 3]
                if found > last[t, EVIDENCE]:
                    last[t, VIEW], last[t, EXPLAINED], last[t, ROWS_LEFT] = v, explained, rows_left
                    last[t, DOF], last[t, EVIDENCE] = dof, found
            found = last[t, EVIDENCE]
            if not n_new:
                beyond_chance = last[t, EXPLAINED] - last[t, DOF] / last[t, ROWS_LEFT]
                rival = refining_bar if refinement < 0 else last[refinement, EVIDENCE]
                if found > rival and beyond_chance > worth * own_rank:
                    refinement = t
                continue
            is_barred = np.isnan(promise[new]) or (n_new == 2 and np.isnan(promise[second]))
            if n_picked >= forced.size and (is_barred or n_picked + n_new > most):
                continue
            rival = last[best, EVIDENCE] / prices[best, MARGIN]
            if best < 0 or found / prices[t, MARGIN] > rival + _TIE * abs(rival):
                best = t
            if second < 0:  # past the evidence, what a column showed earlier counts as well
                shown[new] = max(shown[new], found)
                prior = trust * max(shown[new], 0.0) ** 0.5 * max(block[0], 0.0) ** 0.25
                if fallback < 0 or found + prior > merit + _TIE * abs(merit):
                    fallback, merit = t, found + prior

        if refinement >= 0:
            best = refinement
        elif best < 0:
            return length
        elif last[best, EVIDENCE] < bar:
            if n_picked >= max(least, forced.size):
                return length
            best = fallback if fallback >= 0 else best
        for column in range(last.shape[1]):
            path[length, column] = last[best, column]
        length, n_picked = length + 1, n_picked + int(last[best, N_NEW])
        picked[terms[best, FIRST]] = picked[terms[best, SECOND]] = 1
        used, last[best, DOF] = used + prices[best, EXTRA_DOF], 0
        for place in range(terms[best, SIZE]):
            if blocks[terms[best, BLOCK] + place * (terms[best, SIZE] + 1)] <= novelty:
                continue
            _take_function(members[terms[best, START] + place], gram, cross, views, factor, rank)
            row, rank, used = factor[rank], rank + 1, used + 1
            for t in range(n_terms):
                start, d, at = terms[t, START], terms[t, SIZE], terms[t, BLOCK]
                for a in range(d):
                    share = row[members[start + a]]
                    for b in range(a + 1 if blocks[at + a * d + a] > novelty else 0):
                        blocks[at + a * d + b] -= share * row[members[start + b]]
