"""The active-set method of `margin.py` as a compiled loop over floats, for callers with thousands of problems."""

from __future__ import annotations

import numpy as np

from netspec.numeric import jit
from netspec.numeric.exact import Floats


@jit.reordering_helper
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@jit.helper
def _add(target: Floats, factor: float, vector: Floats) -> None:
    for k in range(len(target)):
        target[k] += factor * vector[k]


@jit.helper
def _lowest(x: Floats, w: Floats, sign: float) -> int:
    """The row with the least sign * w·x."""
    least = np.inf
    lowest = 0
    for row in range(len(x)):
        value = sign * _dot(x[row], w)
        if value < least:
            least = value
            lowest = row
    return lowest


@jit.reordering_kernel
def shortest(
    a: Floats, b: Floats, w: Floats, steps: int, tolerance: float, pairs: Floats, inverse: Floats,
    multipliers: Floats, coordinates: Floats, pair: Floats, orthogonal: Floats,
) -> bool:  # fmt: skip
    """Move w from 0 to the normal, and say whether it was found. The arrays after it are room to work in."""
    count = 0
    for _ in range(steps):
        from_a = _lowest(a, w, 1.0)
        from_b = _lowest(b, w, -1.0)
        for k in range(len(w)):
            pair[k] = a[from_a, k] - b[from_b, k]
        if 1 - _dot(pair, w) < tolerance:
            accurate = True
            for held in range(count):
                accurate &= abs(_dot(pairs[held], w) - 1) < 1000 * tolerance
            return accurate
        multiplier = 0.0
        while True:
            for k in range(len(w)):
                orthogonal[k] = pair[k]
            for held in range(count):
                coordinates[held] = 0.0
            for _ in range(2):  # a second projection removes what rounding left of the first
                for held in range(count):
                    share = _dot(inverse[held], orthogonal)
                    coordinates[held] += share
                    _add(orthogonal, -share, pairs[held])
            square = _dot(orthogonal, orthogonal)
            independent = count < len(pairs) and square > tolerance * tolerance * _dot(pair, pair)
            step = (1 - _dot(pair, w)) / square if independent else np.inf
            leaving = -1
            for held in range(count):
                if coordinates[held] > 0 and multipliers[held] / coordinates[held] < step:
                    step = multipliers[held] / coordinates[held]
                    leaving = held
            if not step < np.inf:
                return False
            for held in range(count):
                multipliers[held] -= step * coordinates[held]
            multiplier += step
            if independent:
                _add(w, step, orthogonal)
            if leaving < 0:
                break
            removed = inverse[leaving]
            removed_square = _dot(removed, removed)
            for held in range(count):
                if held != leaving:
                    _add(inverse[held], -_dot(inverse[held], removed) / removed_square, removed)
            count -= 1
            multipliers[leaving] = multipliers[count]
            for k in range(len(w)):
                pairs[leaving, k] = pairs[count, k]
                inverse[leaving, k] = inverse[count, k]
        multipliers[count] = multiplier
        for k in range(len(w)):
            pairs[count, k] = pair[k]
            inverse[count, k] = orthogonal[k] / square
        for held in range(count):
            _add(inverse[held], -coordinates[held], inverse[count])
        count += 1
    return False
