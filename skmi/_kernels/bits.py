"""Joint counts of yes/no splits of columns, 64 rows at a time."""

from .compile import Array, kernel
from .vectors import popcount


@kernel
def count_pairs(splits: Array, out: Array) -> None:
    """For b <= a, write the number of bits set in both `splits[a]` and `splits[b]`."""
    for a in range(len(splits)):
        left = splits[a]
        for b in range(a + 1):
            right, count = splits[b], 0
            for word in range(left.size):
                count += popcount(left[word] & right[word])
            out[a, b] = count


@kernel
def strongest_partners(joint: Array, sizes: Array, owners: Array, work: Array, out: Array) -> None:
    """For each split, the split of another owner whose covariance with it varies most by slice.

    `joint` is (slices, splits, splits) from `count_pairs`, and `sizes` the rows in each slice.
    `out` is (2, splits): that split's position, and a chi-square for the variation.
    `work` is (4 + slices, splits) of scratch space.
    """
    n_slices, n_splits, _ = joint.shape
    spread, overall, squares, both, shares = work[0], work[1], work[2], work[3], work[4:]
    total = 0.0
    for s in range(n_slices):
        total += sizes[s]
    for a in range(n_splits):
        spread[a] = 0.0
        for b in range(a):
            overall[b] = squares[b] = both[b] = 0.0
        for s in range(n_slices):
            own, share, per_row = joint[s, a], shares[s], 1 / max(sizes[s], 1.0)
            share[a] = own[a] * per_row
            spread[a] += own[a] * (1 - share[a]) / total
            for b in range(a):
                covariance = own[b] - own[a] * share[b]
                overall[b] += covariance
                squares[b] += covariance**2 * per_row
                both[b] += own[b]
        for b in range(a):
            # Rare splits that go together vary more than independent ones would.
            variance = max(spread[a] * spread[b], (both[b] / 4 + 1) / total)
            squares[b] = (squares[b] - overall[b] ** 2 / total) / variance
        for b in range(a):
            if squares[b] > out[1, a] and owners[a] != owners[b]:
                out[0, a], out[1, a] = b, squares[b]
