"""The exact sign of w·x + b for long decimals, such as sevenths, without Python's integers.

Times a power of ten, the sum is whole. It is added up modulo 2**196, in limbs of 28 bits. A sum that is near 0 is
far smaller than that modulus, so the remainder gives its sign.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from netspec.model.layer import Layer
from netspec.numeric.exact import SHORT, Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper
from netspec.runtime.rounding import FLOOR

UNDECIDED = 2  # in place of a sign

_BITS = 28  # so that the products of a limb's column add up within 63 bits
_LIMBS = 7
_MASK = (1 << _BITS) - 1
_PLACES = 40  # of the weights and biases
_LARGEST = 2.0 ** (_BITS * _LIMBS - 2) / 10.0**_PLACES  # of a sum, times its row's power of ten
_TENS = np.array([float(10**n) for n in range(23)])  # all that a float holds exactly
_DOUBT = 1e-9  # far more than the rounding of a remainder
_UNSEEN, _READY, _TOO_LONG = range(3)


@helper
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value (Veltkamp's split)."""
    spread = value * (2.0**27 + 1)
    head = spread - (spread - value)
    return head, value - head


@helper
def _decimal(size: float, tens: Floats) -> tuple[int, int]:
    """The shortest decimal of a float from 0 up, as digits and places. In any doubt, the places are -1."""
    if size == 0:
        return 0, 0
    if not 1e-5 < size < SHORT:
        return 0, -1
    places = 20
    while size * tens[places] >= SHORT:
        places -= 1
    whole = np.rint(size * tens[places])
    if whole / tens[places] == size:
        return int(whole), places
    mantissa = math.frexp(size)[0]
    if mantissa == 0.5:  # the floats below a power of two lie closer than those above
        return 0, -1
    half_gap = size / mantissa * 2.0**-54
    a, b = _halves(size)
    for more in range(places + 1, places + 3):  # 16 digits, and then 17
        product = size * tens[more]
        c, d = _halves(tens[more])
        lost = ((a * c - product) + a * d + b * c) + b * d  # exactly what the product rounded away (Dekker)
        whole = np.rint(product)
        rest = (product - whole) + lost
        distance = abs(rest - np.rint(rest))
        reach = half_gap * tens[more]
        if distance > 0.5 - _DOUBT or abs(distance - reach) < _DOUBT:
            break
        if distance < reach:
            return int(whole) + int(np.rint(rest)), more
    return 0, -1


@helper
def _carry(limbs: Ints, factor: int) -> None:
    """Multiply by a factor, and bring each limb back within its bits."""
    carry = 0
    for limb in range(_LIMBS):
        carry += limbs[limb] * factor
        limbs[limb] = carry & _MASK
        carry >>= _BITS


@Kernel
def _signs(
    x: Floats, units: Ints, planes: Floats, limbs: NDArray[np.int32], states: NDArray[np.int8], rate: float,
    tens: Floats, decimals: Ints, total: Ints, factor: Ints, signs: Ints,
) -> None:  # fmt: skip
    inputs = x.shape[1]
    decimals[inputs, 0] = 1  # the input of the bias
    decimals[inputs, 1] = 0
    for row in range(len(x)):
        signs[row] = UNDECIDED
        unit = units[row]
        if states[unit] != _READY:
            continue
        value = planes[unit, inputs]
        size = abs(value) + FLOOR
        most = fewest = 0
        for k in range(inputs):
            value += planes[unit, k] * x[row, k]
            size += abs(planes[unit, k] * x[row, k])
            digits, places = _decimal(abs(x[row, k]), tens)
            decimals[k, 0] = -digits if x[row, k] < 0 else digits
            decimals[k, 1] = places
            most = max(most, places)
            fewest = min(fewest, places)
        if fewest < 0 or not (abs(value) + size * rate) * tens[most] < _LARGEST:
            continue
        for limb in range(_LIMBS):
            total[limb] = 0
        for k in range(inputs + 1):
            for limb in range(_LIMBS):
                factor[limb] = (decimals[k, 0] >> min(63, limb * _BITS)) & _MASK
            for missing in range(most - decimals[k, 1], 0, -9):
                _carry(factor, int(tens[min(9, missing)]))
            for i in range(_LIMBS):
                for j in range(_LIMBS - i):
                    total[i + j] += factor[i] * limbs[unit, k, j]
            _carry(total, 1)
        bits = 0
        for limb in range(_LIMBS):
            bits |= total[limb]
        signs[row] = -1 if total[_LIMBS - 1] >> (_BITS - 1) else min(bits, 1)


class LongSums:
    """A unit's limbs are made when it is first needed. Threads that do so at once write the same numbers."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._planes = np.ascontiguousarray(layer.table())
        self._limbs = np.zeros((*self._planes.shape, _LIMBS), np.int32)
        self._states = np.full(len(layer), _UNSEEN, np.int8)

    def signs(self, x: Floats, units: Ints) -> Ints:
        """For each row and its unit, -1, 0, 1 or UNDECIDED."""
        if len(new := np.unique(units[self._states[units] == _UNSEEN])):
            self._prepare(new)
        signs = np.empty(len(x), np.int64)
        tables = self._planes, self._limbs, self._states, error_rate(x.shape[1]), _TENS
        room = np.empty((x.shape[1] + 1, 2), np.int64), np.empty(_LIMBS, np.int64), np.empty(_LIMBS, np.int64)
        _signs(np.array(x, order="C"), units.astype(np.int64), *tables, *room, signs)
        return signs

    def _prepare(self, units: Ints) -> None:
        table, places = self._layer.whole_table(units)
        shifted = table * 10**_PLACES
        numbers = shifted // 10**places
        for limb in range(_LIMBS):
            self._limbs[units, :, limb] = (numbers >> (limb * _BITS)) & _MASK
        self._states[units] = np.where((numbers * 10**places == shifted).all(axis=1), _READY, _TOO_LONG)
