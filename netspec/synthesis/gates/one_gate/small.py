"""Functions of a few signals. A truth table is an integer, whose bit r is the value where signal n is bit n of r."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import combinations_with_replacement, pairwise
from math import gcd

import numpy as np
from numpy.typing import NDArray

from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate
from netspec.synthesis.gates.tables import every_row, packed, unpacked

MOST_INPUTS = 8
# The largest weight that is tried, by the number of inputs. Up to 6 inputs, no threshold function needs more.
_HEAVIEST = (0, 1, 1, 2, 3, 5, 9, 12, 10)


@cache
def variables(count: int) -> tuple[int, ...]:
    return tuple(map(packed, every_row(count)[::-1]))


def all_rows(count: int) -> int:
    return (1 << (1 << count)) - 1


def cofactors(truth: int, variable: int, count: int) -> tuple[int, int]:
    """The function with this variable at 0, and at 1."""
    ones = truth & variables(count)[variable]
    zeros = truth ^ ones
    return zeros | zeros << (1 << variable), ones | ones >> (1 << variable)


def truth_of(gate: Gate, values: Mapping[int, int], every: int) -> int:
    """The rows on which a gate fires, given those on which each of its signals is 1."""
    terms, threshold = gate.positive()
    if threshold <= 0:
        return every
    left = gate.total
    fires = 0
    short = {threshold: every}  # the undecided rows, by how far their sums fall short so far
    for weight, signal in terms:
        ones = values[signal] if gate.weights[signal] > 0 else every ^ values[signal]
        left -= weight
        before, short = short, {}
        for gap, rows in before.items():
            if gap <= weight:
                fires |= rows & ones
            elif gap - weight <= left:
                short[gap - weight] = short.get(gap - weight, 0) | rows & ones
            if gap <= left:
                short[gap] = short.get(gap, 0) | rows & ~ones
    return fires


@lru_cache(1 << 16)
def threshold_gate(truth: int, count: int, heaviest: int | None = None) -> Gate | None:
    """The lightest gate for a function, on the signals 0, 1 ... None if there is none among the weights tried."""
    signs = {}
    for variable in range(count):
        low, high = cofactors(truth, variable, count)
        if low & ~high and high & ~low:
            return None
        if low != high:
            signs[variable] = 1 if high & ~low else -1
    if not signs:
        return ALWAYS if truth else NEVER
    if len(signs) > MOST_INPUTS:
        return None
    # In any gate for the function, a literal that agrees with it on more rows has a larger weight.
    helping = {n: variables(count)[n] if sign > 0 else ~variables(count)[n] for n, sign in signs.items()}
    order = sorted(signs, key=lambda n: -(truth & helping[n]).bit_count())
    for heavier, lighter in pairwise(order):
        with_heavier = cofactors(truth, heavier, count)[signs[heavier] > 0]
        with_lighter = cofactors(truth, lighter, count)[signs[lighter] > 0]
        only_heavier = cofactors(with_heavier, lighter, count)[signs[lighter] < 0]
        if cofactors(with_lighter, heavier, count)[signs[heavier] < 0] & ~only_heavier:
            return None
    rows = (1 << np.array(order)) @ every_row(len(order)) ^ sum(1 << n for n in order if signs[n] < 0)
    found = _sorted_weights(packed(unpacked(truth, 1 << count)[rows]), len(order), heaviest)
    if found is None:
        return None
    weights, threshold = found
    return Gate.of_positive({n: signs[n] * weight for n, weight in zip(order, weights, strict=True)}, threshold)


@cache
def _falling_vectors(count: int) -> NDArray[np.float32]:
    vectors = np.array(list(combinations_with_replacement(range(_HEAVIEST[count], 0, -1), count)), np.float32)
    return vectors[np.lexsort((vectors[:, 0], vectors.sum(axis=1)))]


@lru_cache(1 << 14)
def _sorted_weights(truth: int, count: int, heaviest: int | None) -> tuple[list[int], int] | None:
    """For a function that rises with each input, and most with the first, in the row order of a full table."""
    x = every_row(count)
    on = unpacked(truth, 1 << count)
    flipped = on[np.arange(1 << count) ^ (1 << np.arange(count)[::-1, None])]
    lowest_on = x[:, on & ~(flipped & x).any(axis=0)].astype(np.float32)
    highest_off = x[:, ~on & (flipped | x).all(axis=0)].astype(np.float32)
    for vectors in np.split(_falling_vectors(count), [64, 512, 4096]):
        if heaviest is not None:
            vectors = vectors[vectors[:, 0] <= heaviest]
        thresholds = (vectors @ lowest_on).min(axis=1)
        if len(fits := np.flatnonzero(thresholds > (vectors @ highest_off).max(axis=1))):
            return vectors[fits[0]].astype(int).tolist(), int(thresholds[fits[0]])
    return None


def lightest(gate: Gate, heaviest: int | None = None) -> Gate:
    """The same function with smaller weights: the least for a small gate, and within `heaviest` if it can be."""
    terms, threshold = gate.positive()
    if threshold <= 0 or threshold > gate.total:
        return ALWAYS if threshold <= 0 else NEVER
    if terms[0][0] == 1:
        return gate
    weights, threshold = _lightest(tuple(weight for weight, _ in terms), threshold, heaviest)
    pairs = zip(terms, weights, strict=True)
    return Gate.of_positive({s: w if gate.weights[s] > 0 else -w for (_, s), w in pairs if w}, threshold)


@lru_cache(1 << 14)
def _lightest(given: tuple[int, ...], threshold: int, heaviest: int | None) -> tuple[list[int], int]:
    weights = list(given)
    while True:
        # A weight need be no more than enough to decide the gate alone, either way.
        slack = sum(weights) - threshold
        capped = [min(weight, threshold, slack + 1) for weight in weights]
        if slack < threshold:
            threshold = sum(capped) - slack
        common = gcd(*capped)
        if common == 1 and capped == weights:
            break
        weights = [weight // common for weight in capped]
        threshold = -(-threshold // common)
    count = len(weights)
    if count <= MOST_INPUTS:
        gate = Gate(dict(enumerate(weights)), threshold)
        truth = truth_of(gate, dict(enumerate(variables(count))), all_rows(count))
        found = threshold_gate(truth, count, heaviest) or threshold_gate(truth, count)
        if found and (found.total <= gate.total or (heaviest is not None and found.heaviest <= heaviest < weights[0])):
            return [found.weights.get(n, 0) for n in range(count)], found.threshold
    return weights, threshold


Cube = tuple[tuple[int, bool], ...]  # variables with their values


@lru_cache(1 << 14)
def small_cover(truth: int, count: int, most: int) -> list[Cube] | None:
    """Prime cubes, none of them spare, by Minato and Morreale's recursion. None if it takes more than `most`."""
    every = all_rows(count)
    cubes: list[Cube] = []

    def cover(needed: int, allowed: int, variable: int, cube: Cube) -> int:
        if not needed or len(cubes) > most:
            return needed
        if allowed == every:
            cubes.append(cube)
            return every
        needed_low, needed_high = cofactors(needed, variable, count)
        allowed_low, allowed_high = cofactors(allowed, variable, count)
        low = cover(needed_low & ~allowed_high, allowed_low, variable + 1, (*cube, (variable, False)))
        high = cover(needed_high & ~allowed_low, allowed_high, variable + 1, (*cube, (variable, True)))
        either = cover(needed_low & ~low | needed_high & ~high, allowed_low & allowed_high, variable + 1, cube)
        ones = variables(count)[variable]
        return low & ~ones | high & ones | either

    cover(truth, truth, 0, ())
    return cubes if len(cubes) <= most else None
