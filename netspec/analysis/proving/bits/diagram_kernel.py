"""The AND of two decision diagrams.

An edge is twice the number of a test, plus 1 if it is negated. Test 0 is false, so the edges 0 and 1 are constants.
A test holds the place of an input in the order, its edge for 0, which is never negated, and its edge for 1.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Ints
from netspec.numeric.jit import Kernel, helper

UNFINISHED = -1
TESTS, STEPS = range(2)  # the counts
_ONE, _OTHER, _PLACE, _LOW = range(4)  # the fields of a pair that waits for its two halves
FIELDS = 4

_Table = NDArray[np.int32]


@helper
def _slot(first: int, second: int, third: int, size: int) -> int:
    mixed = first * 1_000_003 + second * 2_654_435_761 + third * 3_266_489_917
    return (mixed ^ mixed >> 17 ^ mixed >> 31) & size - 1


@helper
def edge_of(place: int, low: int, high: int, tests: _Table, numbers: _Table, counts: Ints) -> int:
    """The edge of such a test, which is added if it is new. `numbers` is a hash table of the tests."""
    if low == high:
        return low
    flip = low & 1
    low, high = low ^ flip, high ^ flip
    slot = _slot(place, low, high, len(numbers))
    while numbers[slot]:
        number = int(numbers[slot])
        if tests[number, 0] == place and tests[number, 1] == low and tests[number, 2] == high:
            return 2 * number + flip
        slot = slot + 1 & len(numbers) - 1
    number = int(counts[TESTS])
    counts[TESTS] += 1
    numbers[slot] = number
    tests[number, 0], tests[number, 1], tests[number, 2] = place, low, high
    return 2 * number + flip


@helper
def _half(edge: int, place: int, value: int, tests: _Table) -> int:
    """The edge, given the value of the input at this place."""
    return int(tests[edge >> 1, 1 + value]) ^ edge & 1 if tests[edge >> 1, 0] == place else edge


@Kernel
def both(
    one: int, other: int, tests: _Table, numbers: _Table, known: _Table, waiting: Ints, counts: Ints, stop: int
) -> int:
    """UNFINISHED if the steps reach `stop`, or the tests are full. `known` remembers recent pairs and their ANDs."""
    depth = 0
    while True:
        one, other = min(one, other), max(one, other)
        slot = _slot(0, one, other, len(known))
        if one <= 1 or one ^ other <= 1:
            found = other if one == 1 or one == other else 0
        elif known[slot, 0] == one and known[slot, 1] == other:
            found = int(known[slot, 2])
        elif counts[STEPS] >= stop or counts[TESTS] + len(waiting) >= len(tests):
            return UNFINISHED
        else:
            counts[STEPS] += 1
            place = int(min(tests[one >> 1, 0], tests[other >> 1, 0]))
            pair = waiting[depth]
            pair[_ONE], pair[_OTHER], pair[_PLACE], pair[_LOW] = one, other, place, UNFINISHED
            depth += 1
            one, other = _half(one, place, 0, tests), _half(other, place, 0, tests)
            continue
        while depth and waiting[depth - 1, _LOW] != UNFINISHED:
            depth -= 1
            pair = waiting[depth]
            found = edge_of(int(pair[_PLACE]), int(pair[_LOW]), found, tests, numbers, counts)
            slot = _slot(0, int(pair[_ONE]), int(pair[_OTHER]), len(known))
            known[slot, 0], known[slot, 1], known[slot, 2] = pair[_ONE], pair[_OTHER], found
        if not depth:
            return found
        pair = waiting[depth - 1]
        pair[_LOW] = found
        place = int(pair[_PLACE])
        one, other = _half(int(pair[_ONE]), place, 1, tests), _half(int(pair[_OTHER]), place, 1, tests)
