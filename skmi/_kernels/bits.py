"""Joint counts of yes/no splits of columns, 64 rows at a time."""

import numpy as np

from .compile import Array, kernel, popcount


@kernel
def add_joint_counts(planes: Array, rows: Array, multiple: float, out: Array) -> None:
    """For each a in `rows` and b <= a, count the bits set in both `planes[a]` and `planes[b]`."""
    for a in rows:
        left = planes[a]
        for b in range(a + 1):
            right, count = planes[b], 0
            for word in range(left.size):
                count += popcount(left[word] & right[word])
            out[a, b] += multiple * count


@kernel
def association_contrasts(joint: Array, sizes: Array, owners: Array) -> tuple[Array, Array]:
    """For each split, the split of another column whose correlation with it varies most by group.

    `joint` is (groups, splits, splits) from `add_joint_counts`, and `sizes` the rows per group.
    Returns that split's position and a chi-square for the variation.
    """
    n_groups, n_splits, _ = joint.shape
    partner, best = np.zeros(n_splits, np.intp), np.zeros(n_splits)
    shares, spread = np.empty((n_groups, n_splits)), np.empty(n_splits)
    total = 0.0
    for g in range(n_groups):
        total += sizes[g]
    for a in range(n_splits):
        variance = 0.0
        for g in range(n_groups):
            shares[g, a] = joint[g, a, a] / sizes[g]
            variance += joint[g, a, a] * (1 - shares[g, a])
        spread[a] = variance / total
    for a in range(n_splits):
        for b in range(a):
            overall = squares = both = 0.0
            for g in range(n_groups):
                covariance = joint[g, a, b] - joint[g, a, a] * shares[g, b]
                overall += covariance
                squares += covariance**2 / sizes[g]
                both += joint[g, a, b]
            # Rare splits that go together vary more than independent ones would.
            variance = max(spread[a] * spread[b], both / total / 4, 1 / total)
            contrast = (squares - overall**2 / total) / variance
            if owners[a] != owners[b] and contrast > best[a]:
                partner[a], best[a] = b, contrast
    return partner, best
