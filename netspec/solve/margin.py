"""The widest-margin plane between two convex hulls, without listing a facet of either.

Its normal is the shortest w with w·(a - b) >= 1 for every a of one set and b of the other. The dual active-set
method of Goldfarb and Idnani finds that from the few pairs that matter, in floats or in long decimals.
"""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats, Ints, error_rate
from netspec.solve import margin_kernel

Numbers = NDArray[Any]  # floats, or Decimals

# Sizes of the active set, in numbers held.
_QUICK_IN_DECIMALS = 1_100  # up to this, long decimals are used at once
_BEARABLE_IN_DECIMALS = 20_000  # up to this, they are used when floats fail
_MOST_TIED = 500  # rows to compare in decimals: on a grid, half of all rows may lie on the margin
_FLOAT_TOLERANCE = 1e-9


class _ActiveSet:
    """The pairs a - b whose constraints hold with equality. The normal is their sum, times their multipliers."""

    def __init__(self, capacity: int, like: Numbers) -> None:
        self.count = 0
        self.pairs = np.zeros((capacity, len(like)), like.dtype)
        self.inverse = np.zeros_like(self.pairs)  # the pseudo-inverse of the pairs, transposed
        self.multipliers = np.zeros(capacity, like.dtype)

    def project(self, pair: Numbers) -> tuple[Numbers, Numbers]:
        """A vector's coordinates in the active pairs, and its part that is orthogonal to them."""
        pairs = self.pairs[: self.count]
        inverse = self.inverse[: self.count]
        coordinates = inverse @ pair
        orthogonal = pair - coordinates @ pairs
        correction = inverse @ orthogonal  # a second projection removes what rounding left of the first
        return coordinates + correction, orthogonal - correction @ pairs

    def add(self, pair: Numbers, multiplier: Any, coordinates: Numbers, orthogonal: Numbers) -> None:
        new = self.count
        self.pairs[new] = pair
        self.multipliers[new] = multiplier
        self.inverse[new] = orthogonal / (orthogonal @ orthogonal)
        self.inverse[:new] -= coordinates[:, None] * self.inverse[new]
        self.count += 1

    def remove(self, position: int) -> None:
        inverse = self.inverse[: self.count]
        removed = inverse[position].copy()
        inverse -= (inverse @ removed / (removed @ removed))[:, None] * removed
        self.count -= 1
        for array in (self.pairs, self.inverse, self.multipliers):
            array[position] = array[self.count]


def _most_steps(capacity: int) -> int:
    return 200 + 40 * capacity


def _shortest(worst_pair: Callable[[Numbers], Numbers], w: Numbers, rows: int, tolerance: Any) -> Numbers | None:
    """From w = 0, where `worst_pair` gives the a - b with the least w·(a - b). None if the hulls meet."""
    capacity = min(rows, len(w))
    active = _ActiveSet(capacity, w)
    for _ in range(_most_steps(capacity)):
        pair = worst_pair(w)
        if 1 - pair @ w < tolerance:
            accurate = (abs(active.pairs[: active.count] @ w - 1) < 1000 * tolerance).all()
            return w if accurate else None
        multiplier = 0
        while True:
            # Step until the new constraint holds, or until an active one's multiplier reaches 0 and it leaves.
            coordinates, orthogonal = active.project(pair)
            square = orthogonal @ orthogonal
            independent = active.count < capacity and square > tolerance * tolerance * (pair @ pair)
            step = (1 - pair @ w) / square if independent else None
            leaving = None
            if len(shrinking := np.flatnonzero(coordinates > 0)):
                limits = active.multipliers[shrinking] / coordinates[shrinking]
                if step is None or limits.min() < step:
                    step = limits.min()
                    leaving = shrinking[limits.argmin()]
            if step is None:
                return None
            active.multipliers[: active.count] -= step * coordinates
            multiplier += step
            if independent:
                w = w + step * orthogonal
            if leaving is None:
                break
            active.remove(leaving)
        active.add(pair, multiplier, coordinates, orthogonal)
    return None


def float_normal(a: Floats, b: Floats, compiled: bool = False) -> Floats | None:
    """The normal, towards a. None if the hulls meet, or are too close for floats to tell."""
    if compiled:
        return _compiled_normal(np.ascontiguousarray(a), np.ascontiguousarray(b))

    def worst_pair(w: Floats) -> Floats:
        difference: Floats = a[(a @ w).argmin()] - b[(b @ w).argmax()]
        return difference

    with np.errstate(all="ignore"):
        return _shortest(worst_pair, np.zeros(a.shape[1]), len(a) + len(b), _FLOAT_TOLERANCE)


def _compiled_normal(a: Floats, b: Floats) -> Floats | None:
    inputs = a.shape[1]
    capacity = min(len(a) + len(b), inputs)
    w = np.zeros(inputs)
    room = [np.empty(shape) for shape in ((capacity, inputs), (capacity, inputs), capacity, capacity, inputs, inputs)]
    found = margin_kernel.shortest(a, b, w, _most_steps(capacity), _FLOAT_TOLERANCE, *room)
    return w if found else None


def lowest_candidates(x: Floats, w: Floats, sizes: Floats) -> Ints:
    """The rows that may have the least exact w·x, where w is rounded and `sizes` bounds each column."""
    values = x @ w
    # `error_rate` bounds each sum's error, and a comparison has two sums. The last term covers underflow.
    error = 2 * error_rate(len(w)) * (sizes @ np.abs(w)) + 1e-290
    return np.flatnonzero(~(values > values.min() + error))


def _decimal_normal(a: Floats, b: Floats) -> Numbers | None:
    sizes = np.maximum(np.abs(a).max(axis=0), np.abs(b).max(axis=0))
    smallest = min(np.abs(x).min(where=x != 0, initial=sizes.max()) for x in (a, b))
    digits = 30 + int(np.log10(sizes.max()) - np.log10(smallest))  # every digit of every coordinate, and a reserve

    @cache
    def point(side: int, row: int) -> Numbers:
        return np.array([Decimal(repr(value)) for value in (a, b)[side][row].tolist()])

    def lowest_point(side: int, w: Numbers) -> Numbers:
        if not (largest := abs(w).max()):
            return point(side, 0)
        x = (a, b)[side]
        rounded = (w / largest).astype(float)
        rows = lowest_candidates(x, rounded, sizes)
        rows = rows[np.argsort(x[rows] @ rounded, kind="stable")[:_MOST_TIED]]
        return min((point(side, row) for row in rows.tolist()), key=w.dot)

    def worst_pair(w: Numbers) -> Numbers:
        return np.asarray(lowest_point(0, w) - lowest_point(1, -w))

    with localcontext(Context(prec=3 * digits)):
        w = _shortest(worst_pair, np.full(a.shape[1], Decimal(0)), len(a) + len(b), Decimal(10) ** -digits)
        return None if w is None else w / abs(w).max()


def widest_normal(a: Floats, b: Floats) -> Numbers | None:
    """As `float_normal`, for raw points: however thin the margin, and however unlike the columns' sizes."""
    work = a.shape[1] * min(a.shape[1], len(a) + len(b))
    if work <= _QUICK_IN_DECIMALS:
        return _decimal_normal(a, b)
    near_a = a - a[0]
    near_b = b - a[0]
    spans = np.maximum(np.abs(near_a).max(axis=0), np.abs(near_b).max(axis=0)) + 1e-200
    # Whether hulls meet does not depend on the metric, so ask where floats do best.
    if (scaled := float_normal(near_a / spans, near_b / spans)) is None:
        return None
    w = float_normal(near_a, near_b)
    if w is None and work <= _BEARABLE_IN_DECIMALS:
        w = _decimal_normal(a, b)
    return scaled / spans if w is None else w
