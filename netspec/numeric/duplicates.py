"""Rows that stand at the same point."""

from __future__ import annotations

import numpy as np

from netspec.numeric.exact import Bools, Floats, Ints


def first_copies(x: Floats) -> Ints:
    """For each row, the position of the first row equal to it."""
    # Sorting hashes is far quicker than sorting rows, and leaves few rows to compare in full.
    multipliers = np.cumprod(np.full(x.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    hashes = np.empty(len(x), np.uint64)
    step = 1 + (1 << 16) // x.shape[1]
    for start in range(0, len(x), step):
        bits = (x[start : start + step] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        hashes[start : start + step] = (bits ^ (bits >> np.uint64(32))) @ multipliers
    first = np.arange(len(x))
    ordered = np.sort(hashes)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        suspects = np.flatnonzero(np.isin(hashes, repeated))
        rows = np.ascontiguousarray(x[suspects] + 0.0).view(f"V{8 * x.shape[1]}")[:, 0]
        _, earliest, which = np.unique(rows, return_index=True, return_inverse=True)
        first[suspects] = suspects[earliest[which]]
    return first


def settle(x: Floats, y: Ints, weights: Floats | None = None) -> tuple[Ints, Bools]:
    """One row for each point, with the class that weighs most there (of equals, the first); and which rows disagree."""
    first = first_copies(x)
    if (y == y[first]).all():
        return np.flatnonzero(first == np.arange(len(x))), np.zeros(len(x), bool)
    point_and_class = first * (y.max() + 1) + y
    _, rows, which = np.unique(point_and_class, return_index=True, return_inverse=True)
    votes = np.bincount(which, weights).round(12)  # so that rounding in the sums decides no tie
    rows = rows[np.lexsort((-votes, first[rows]))]  # by point, and the heaviest class first
    chosen = rows[np.diff(first[rows], prepend=-1) > 0]
    majority = np.empty_like(y)
    majority[first[chosen]] = y[chosen]
    return np.sort(chosen), y != majority[first]
