"""The accelerator for the softmax, which in numpy takes several times as long as a small network does."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import fma, load, maximum, prefetch, splat, store
from netspec.runtime.layout import scratch

_LANES = 32
_LOWEST = -760.0  # e to this power rounds to 0
_LN2_HEAD = 0.6931471803691238  # ends in 21 zero bits, so that its multiples are exact
_LN2_TAIL = 1.9082149292705877e-10
_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))  # within 1e-17 of exp, up to ln(2) / 2
_HEADROOM = 128  # doublings that keep the smallest power of two a normal float; they cancel in the shares
_EXPONENT = 2.0**52 + 1023 + _HEADROOM  # a sum with this has a float's exponent field in its lowest bits


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@helper
def _times(a: Any, b: Any) -> Any:
    return fma(a, b, _all(-0.0))


@helper
def _exp(v: Any, powers: Floats, bits: Ints) -> Any:
    """exp(v) * 2**_HEADROOM, for v of at most 0. The library's function takes one value at a time."""
    v = maximum(_all(_LOWEST), v)
    shifted = fma(v, _all(1 / _LN2_HEAD), _all(_EXPONENT))
    n = fma(shifted, _all(1), _all(-_EXPONENT))
    store(powers, 0, shifted)
    for lane in range(len(bits)):  # a loop of known length would be unrolled, and not use vector instructions
        bits[lane] <<= 52
    rest = fma(n, _all(-_LN2_TAIL), fma(n, _all(-_LN2_HEAD), v))
    series = _all(_SERIES[0])
    for term in range(1, len(_SERIES)):
        series = fma(series, rest, _all(_SERIES[term]))
    return _times(series, load(powers, 0, _LANES))


@Kernel
def _softmax(scores: Floats, gain: float, shares: Floats, powers: Floats, bits: Ints) -> None:
    """`bits` is the memory of `powers`."""
    width = scores.shape[1]
    for start in range(0, len(shares), _LANES):
        best = _all(-np.inf)
        for position in range(len(scores)):
            best = maximum(load(scores, position * width + start, _LANES), best)
        total = _all(0)
        for position in range(len(scores)):
            for line in range(0, _LANES, 8):  # so that memory works during the sums
                prefetch(shares, (start + _LANES) * len(scores) + position * _LANES + line)
            behind = fma(best, _all(-1), load(scores, position * width + start, _LANES))
            odds = _exp(_times(behind, _all(gain)), powers, bits)
            store(scores, position * width + start, odds)
            total = fma(odds, _all(1), total)
        store(powers, 0, total)
        for position in range(len(scores)):
            own = scores[position, start:]
            for lane in range(len(powers)):
                own[lane] /= powers[lane]
            for lane in range(min(_LANES, len(shares) - start)):
                shares[np.uint64(start + lane), position] = own[lane]


def softmax(scores: Floats, temperature: float, shares: Floats) -> None:
    """Fill in `shares`, which has a column for each class.

    `scores` has a row for each, with room for whole vectors, and is overwritten.
    """
    powers = scratch((1, _LANES))[0]
    _softmax(scores, min(1 / temperature, sys.float_info.max), shares, powers, powers.view(np.int64))
