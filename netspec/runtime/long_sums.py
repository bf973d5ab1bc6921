"""w·x + b with no rounding for long decimals, such as sevenths, and without Python's integers.

Times a power of ten, the sum is whole, and it is added up modulo 2**128. Floats have already shown that it is near 0,
or near another such sum. The difference is then far smaller than the modulus, so the remainder gives its sign.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from netspec.model.layer import Layer
from netspec.numeric.exact import SHORT, Floats, Ints, error_rate, powers_of_ten
from netspec.numeric.jit import helper, signed
from netspec.numeric.lanes import load, store
from netspec.numeric.wide import halves, multiply_add, widened

MOST_WEIGHTS = 1 << 22  # of a layer, once dense

_ROW_PLACES = 22
_TENS = np.array([float(10**n) for n in range(_ROW_PLACES + 1)])  # all that a float holds exactly
_SHIFTS = halves(np.array([10**n for n in range(_ROW_PLACES, -1, -1)], object))  # by a decimal's places
_DOUBT = 1e-9  # far more than the rounding of a remainder
_HEADROOM = 1e5  # how much larger than a unit's largest number the terms of a sum may be
_UNSEEN, _WANTED, _READY, _TOO_LONG = range(4)  # the states of a unit
_MEMO_BITS = 10
_FLOAT, _REFUSED, _WHOLE = range(3)  # the columns of a memo; the whole number takes two


@helper
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value (Veltkamp's split)."""
    spread = value * (2.0**27 + 1)
    head = spread - (spread - value)
    return head, value - head


@helper
def _decimal(size: float) -> tuple[int, int]:
    """The shortest decimal of a float from 0 up, as digits and places. In any doubt, the places are -1."""
    if size == 0:
        return 0, 0
    if not 1e-5 < size < SHORT:
        return 0, -1
    places = 20
    while size * _TENS[places] >= SHORT:
        places -= 1
    whole = np.rint(size * _TENS[places])
    if whole / _TENS[places] == size:
        return int(whole), places
    mantissa = math.frexp(size)[0]
    if mantissa == 0.5:  # the floats below a power of two lie closer than those above
        return 0, -1
    half_gap = size / mantissa * 2.0**-54
    a, b = _halves(size)
    for more in range(places + 1, places + 3):  # 16 digits, and then 17
        product = size * _TENS[more]
        c, d = _halves(_TENS[more])
        lost = ((a * c - product) + a * d + b * c) + b * d  # exactly what the product rounded away (Dekker)
        whole = np.rint(product)
        rest = (product - whole) + lost
        distance = abs(rest - np.rint(rest))
        reach = half_gap * _TENS[more]
        if distance > 0.5 - _DOUBT or abs(distance - reach) < _DOUBT:
            break
        if distance < reach:
            return int(whole) + int(np.rint(rest)), more
    return 0, -1


def _note(value: float, memo: Ints, slot: int) -> None:
    digits, places = _decimal(abs(value))
    memo[slot, _REFUSED] = places < 0
    shift = load(_SHIFTS, 2 * max(0, places), 2)
    store(memo, 4 * slot + _WHOLE, multiply_add(widened(-digits if value < 0 else digits), shift, widened(0)))


helper(_note, inline=False)


@helper
def whole_input(value: float, memo: Ints) -> tuple[bool, Any]:
    """Whether an input's decimal is within reach, and that decimal as a wide number.

    Finding a decimal is slow, so `memo` keeps recent ones. The rows of a lattice have few.
    """
    bits = np.float64(value).view(np.int64)
    slot = (np.uint64(bits) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _MEMO_BITS)
    if memo[slot, _FLOAT] != bits:
        memo[slot, _FLOAT] = bits
        _note(value, memo, signed(slot))
    return not memo[slot, _REFUSED], load(memo, 4 * signed(slot) + _WHOLE, 2)


def new_memo() -> Ints:
    """Zeros are a true entry: the one for 0."""
    return np.zeros((1 << _MEMO_BITS, 4), np.int64)


@helper
def is_ready(states: Ints, unit: int) -> bool:
    """Whether a unit has its wide numbers. If nobody has asked for them yet, this does."""
    state = states[np.uint64(unit)]
    if state == _UNSEEN:
        states[np.uint64(unit)] = _WANTED
    return bool(state == _READY)


class LongUnits:
    """A layer's weights and biases as wide numbers, which are made only for the units that kernels ask for.

    Threads that make a unit's at once write the same numbers.
    """

    def __init__(self, layer: Layer, largest: Floats, inputs: int) -> None:
        """The layer reads the last of so many inputs. A unit's scale follows from its `largest` number alone."""
        self._layer = layer
        spare_digits = math.log10(2.0**126 / (_HEADROOM * error_rate(inputs))) - np.log10(np.maximum(largest, 1))
        self._places = np.maximum(spare_digits - _ROW_PLACES, 0).astype(np.int64)  # of each unit's weights
        reach = 2.0**126 / 10.0 ** (self._places + _ROW_PLACES)  # the largest difference whose sign comes out right
        self._wholes = np.zeros((len(layer), inputs + 1, 2), np.int64)
        self._states = np.full(len(layer), _UNSEEN, np.int64)
        self.tables = (reach, self._wholes, self._states)

    def repeat(self, kernel: Callable[[], int]) -> None:
        """Run a kernel, which counts the rows that it leaves, until it leaves none or asks for no more units."""
        made = self._supply()
        while kernel() and (now := self._supply()) != made:
            made = now

    def _supply(self) -> int:
        """Make the numbers that were asked for, and count all the units that have had their turn."""
        if len(units := np.flatnonzero(self._states == _WANTED)):
            table, places = self._layer.whole_table(units)
            shifted = table * powers_of_ten(self._places[units])[:, None]
            shifted[:, -1] *= 10**_ROW_PLACES
            numbers = shifted // 10**places
            self._wholes[units, -table.shape[1] :] = halves(numbers)
            self._states[units] = np.where((numbers * 10**places == shifted).all(axis=1), _READY, _TOO_LONG)
        return int(np.count_nonzero(self._states >= _READY))
