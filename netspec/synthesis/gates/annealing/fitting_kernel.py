"""Finding a threshold gate for a function with don't-cares, among many signals.

A candidate is fitted to a sample of 32 rows that must fire and 32 that must not, so that a signal's values are one
integer. It is then run on all rows, and a row that it gets wrong joins the sample.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import helper

Halves = NDArray[np.int32]

HALF = 32  # rows of each side of the sample: those that must fire are the low bits
_ON = (1 << HALF) - 1
_STEPS = 40  # of the perceptron rule, for one set of literals
_NOISE = 0.4  # the share of its score that a literal may lose by chance

# The entries of `Scratch.state`, and last their number.
RANDOM, NEXT_ON, NEXT_OFF, HARD_ROWS, DIVISORS, WORK, STATE = range(7)


class Gates(NamedTuple):
    """A *literal* is twice a signal, plus 1 if negated. A gate has positive weights on literals, largest first."""

    values: Ints  # for each signal, a bit for each row; then the same again, for trials
    shifts: Ints  # for each signal: 0, or what takes it to its trial values
    literals: Ints
    weights: Ints
    sizes: Ints
    thresholds: Ints


class Scratch(NamedTuple):
    state: Ints
    care: Ints  # the rows on which the gate matters
    divisors: Ints  # the signals that it may read
    appeal: Floats  # for each signal, how gladly it is read
    samples: Ints  # for each signal, its values on the sample
    chosen: Ints  # literals
    fitted: Ints  # their weights
    bits: Halves  # 1, 2, 4, ...
    rivals: Halves  # these three have an entry for each row of one side of the sample
    on_sums: Halves
    off_sums: Halves
    products: Ints  # rows of words, for `evaluate`
    stack: Ints


@helper
def below(state: Ints, count: Any) -> Any:
    """A random whole number, by Knuth's 64-bit congruential generator."""
    state[RANDOM] = state[RANDOM] * 6364136223846793005 + 1442695040888963407
    return (((state[RANDOM] >> 33) & 0x7FFFFFFF) * count) >> 31


@helper
def chance(state: Ints) -> Any:
    return below(state, 1 << 30) / (1 << 30)


@helper
def _ones(half: Any) -> Any:
    """Of 32 bits."""
    half -= (half >> 1) & 0x55555555
    half = (half & 0x33333333) + ((half >> 2) & 0x33333333)
    return ((((half + (half >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF


@helper
def evaluate(gates: Gates, scratch: Scratch, gate: Any, into: Any) -> None:
    """The OR of each least set of literals that reaches the threshold, found depth first."""
    values, products, stack = gates.values, scratch.products, scratch.stack
    words = values.shape[1]
    lacking = gates.thresholds[gate]
    for word in range(words):
        values[into, word] = -1 if lacking <= 0 else 0
    left = 0  # the weight of the literals from `at` on
    for at in range(gates.sizes[gate]):
        left += gates.weights[gate, at]
    depth = at = 0
    while lacking > 0:
        if left < lacking:
            if depth == 0:
                break
            depth -= 1
            at, left = stack[2 * depth], stack[2 * depth + 1]
            lacking += gates.weights[gate, at - 1]
            continue
        literal, weight = gates.literals[gate, at], gates.weights[gate, at]
        source = (literal >> 1) + gates.shifts[literal >> 1]
        flip = -(literal & 1)
        at += 1
        left -= weight
        scratch.state[WORK] += 4 + words // 4
        if weight >= lacking:
            for word in range(words):
                values[into, word] |= products[depth, word] & (values[source, word] ^ flip)
        else:
            for word in range(words):
                products[depth + 1, word] = products[depth, word] & (values[source, word] ^ flip)
            stack[2 * depth], stack[2 * depth + 1] = at, left
            depth += 1
            lacking -= weight


@helper
def learn_wrong_row(gates: Gates, scratch: Scratch, wanted: Any, given: Any, fill: bool) -> bool:
    """Put a row where `given` is wrong into the sample, if there is one. With `fill`, it takes its whole side."""
    values, state = gates.values, scratch.state
    words = values.shape[1]
    first = below(state, words)
    for step in range(words):
        word = first + step - (words if first + step >= words else 0)
        wrong = (values[wanted, word] ^ values[given, word]) & scratch.care[word]
        if wrong:
            bit = below(state, 64)
            while not (wrong >> bit) & 1:
                bit = (bit + 1) & 63
            side = NEXT_ON if (values[wanted, word] >> bit) & 1 else NEXT_OFF
            state[side] = (state[side] + 1) % HALF
            slots = (np.int64(_ON) if fill else np.int64(1) << state[side]) << (0 if side == NEXT_ON else HALF)
            for n in range(state[DIVISORS]):
                signal = scratch.divisors[n]
                value = -((values[signal, word] >> bit) & 1)
                scratch.samples[signal] = (scratch.samples[signal] & ~slots) | (value & slots)
            state[WORK] += 20 + state[DIVISORS]
            return True
    return False


@helper
def _sample(scratch: Scratch, literal: Any) -> Any:
    return scratch.samples[literal >> 1] ^ -(literal & 1)


@helper
def is_monotone(scratch: Scratch, count: Any) -> bool:
    """No positive weights will do if a row that must rest has every literal of one that must fire."""
    rivals = scratch.rivals  # for each row that must fire: those that must rest, and have all its literals
    for row in range(HALF):
        rivals[row] = -1
    for n in range(count):
        sample = _sample(scratch, scratch.chosen[n])
        on = np.int32(sample)
        off = np.int32(sample >> HALF)
        for row in range(HALF):
            rivals[row] &= off if on & scratch.bits[row] else np.int32(-1)
    hard_on = hard_off = np.int32(0)
    for row in range(HALF):
        hard_on = np.int32(hard_on | (scratch.bits[row] if rivals[row] else np.int32(0)))
        hard_off = np.int32(hard_off | rivals[row])
    scratch.state[HARD_ROWS] = (np.int64(hard_on) & _ON) | (np.int64(hard_off) << HALF)
    scratch.state[WORK] += 30 + 10 * count
    return not hard_on


@helper
def _add(scratch: Scratch, n: Any, change: Any) -> None:
    """Add to the sum of each row on which a chosen literal holds."""
    sample = _sample(scratch, scratch.chosen[n])
    on = np.int32(sample)
    off = np.int32(sample >> HALF)
    step = np.int32(change << 6)
    for row in range(HALF):
        scratch.on_sums[row] += step if on & scratch.bits[row] else np.int32(0)
        scratch.off_sums[row] += step if off & scratch.bits[row] else np.int32(0)


@helper
def fit(scratch: Scratch, count: Any, max_weight: Any, afresh: bool) -> Any:
    """Find weights for the chosen literals that are right on the sample, and return the threshold.

    If there are none, note the rows that are hard, and return 0.
    """
    state, fitted = scratch.state, scratch.fitted
    for row in range(HALF):  # the low bits say which row has the least or the largest sum
        scratch.on_sums[row] = row
        scratch.off_sums[row] = HALF + row
    for n in range(count):
        if afresh:
            fitted[n] = 0
        elif fitted[n]:
            _add(scratch, n, fitted[n])
    for step in range(_STEPS):
        least, most = scratch.on_sums[0], scratch.off_sums[0]
        for row in range(HALF):
            least = min(least, scratch.on_sums[row])
            most = max(most, scratch.off_sums[row])
        state[WORK] += 50
        if least >> 6 > most >> 6:
            return (most >> 6) + 1 + below(state, (least >> 6) - (most >> 6))
        if step >= _STEPS // 2:
            state[HARD_ROWS] |= (np.int64(1) << (least & 63)) | (np.int64(1) << (most & 63))
        # The perceptron rule, for the worst pair of rows. At first one weight rises at a time, which leaves some at 0.
        first = below(state, count)
        alone = afresh and step < count
        for turn in range(count):
            n = first + turn - (count if first + turn >= count else 0)
            sample = _sample(scratch, scratch.chosen[n])
            change = ((sample >> (least & 63)) & 1) - ((sample >> (most & 63)) & 1)
            if change and 0 <= fitted[n] + change <= max_weight and (change > 0 or not alone):
                fitted[n] += change
                _add(scratch, n, change)
                if alone:
                    break
    return 0


@helper
def write_fitted(gates: Gates, scratch: Scratch, count: Any, threshold: Any, into: Any) -> None:
    size = 0
    for n in range(count):
        weight = scratch.fitted[n]
        if weight:
            at = size
            while at and gates.weights[into, at - 1] < weight:
                gates.weights[into, at] = gates.weights[into, at - 1]
                gates.literals[into, at] = gates.literals[into, at - 1]
                at -= 1
            gates.weights[into, at] = weight
            gates.literals[into, at] = scratch.chosen[n]
            size += 1
    gates.sizes[into] = size
    gates.thresholds[into] = threshold


@helper
def helpful_literal(scratch: Scratch, count: Any, barred: Any) -> Any:
    """One that holds on many of the hard rows that must fire, and on few of the others. -1 if none helps."""
    state = scratch.state
    on, off = state[HARD_ROWS] & _ON, (state[HARD_ROWS] >> HALF) & _ON
    ons, offs = _ones(on), _ones(off)
    best, best_score = -1, 0.0
    for n in range(state[DIVISORS]):
        signal = scratch.divisors[n]
        sample = scratch.samples[signal]
        high_on, high_off = _ones(sample & on), _ones((sample >> HALF) & off)
        plain, negated = high_on * (offs - high_off), (ons - high_on) * high_off
        score = max(plain, negated) * scratch.appeal[signal]
        if score > best_score and signal != barred:
            score *= 1 - _NOISE * chance(state)
            for at in range(count):
                score = 0.0 if scratch.chosen[at] >> 1 == signal else score
            if score > best_score:
                best, best_score = 2 * signal + (negated > plain), score
    state[WORK] += 20 + 4 * state[DIVISORS]
    return best
