"""Orders of points in which a triangulation grows quickly."""

from __future__ import annotations

from functools import cache

import numpy as np

from netspec.numeric.exact import Floats, Ints

_FEW = 64  # points, which are as quick in any order
_MOST_BITS = 16  # of a coordinate
_QUANTILES = 17
_EVEN = 256  # values are spread evenly enough if no two quantiles are nearer than their range divided by this


@cache
def _spaced(axes: int) -> Ints:
    """For each coordinate, its bits moved apart so that those of the axes interleave."""
    spaced = np.zeros(1, np.int64)
    for bit in range(_MOST_BITS):
        spaced = np.append(spaced, spaced + (1 << axes * bit))
    return spaced


def _steps(values: Floats, top: int) -> Ints:
    """Whole numbers from 0 to `top` that rise with the values, and keep most of them apart."""
    quantiles = np.quantile(values[:: 1 + len(values) // 4096], np.linspace(0, 1, _QUANTILES))
    low = values.min()
    span = values.max() - low
    if np.diff(quantiles).min() > span / _EVEN > 1e-300:
        return np.asarray((values - low) * (top / span), np.int64)
    return np.interp(values, quantiles, np.linspace(0, top, _QUANTILES)).astype(np.int64).clip(0, top)


def z_order(points: Floats) -> Ints:
    """The order of the points along a Z-order curve, on which points that follow each other are mostly near."""
    count, axes = points.shape
    if count < _FEW:
        return np.arange(count)
    # A key ends in its point's number, because sorting is several times quicker than `argsort`.
    number_bits = count.bit_length()
    top = 2 ** min(_MOST_BITS, (63 - number_bits) // axes) - 1
    keys = np.arange(count, dtype=np.int64)
    with np.errstate(all="ignore"):
        for axis, values in enumerate(points.T):
            keys |= (_spaced(axes)[: top + 1] << (number_bits + axis)).take(_steps(values, top))
    keys.sort()
    keys &= (1 << number_bits) - 1
    return keys


def coarse_to_fine(positions: Ints) -> Ints:
    """Rising positions on the curve, in rounds: ..., the other multiples of 64, the other multiples of 8, the rest.

    The early rounds keep the cavities of later points small, and the curve keeps the walk to each point short.
    """
    trailing_zeros = np.bitwise_count((positions ^ (positions - 1)).astype(np.uint64)) - 1
    return positions[np.argsort(~(trailing_zeros // 3), kind="stable")]
