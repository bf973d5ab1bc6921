"""Covers as conditions. A cover is a list of cubes, and a cube has `1`, `0` or `-` for each signal that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from netspec.model.conditions import ALWAYS, NEVER, Condition, HalfSpace, Logic, Term
from netspec.numeric.exact import Bools, Ints

_WIDEST = 16  # signals of a cover whose truth table is made, to see whether it is a threshold function
_CORRECTIONS = 2_000  # of the weights, before the cover is left as it is

_Weights = tuple[list[int], int]  # and the threshold


class Covers:
    """Makes each negation, AND and OR once, so that covers share them."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, tuple[Condition, ...]], Logic] = {}
        self._weights: dict[tuple[str, ...], _Weights | None] = {}

    def negated(self, condition: Condition) -> Condition:
        if condition in (ALWAYS, NEVER):
            return NEVER if condition is ALWAYS else ALWAYS
        if isinstance(condition, Logic) and condition.operator == "not":
            return condition.terms[0]
        return self._made.setdefault(("not", (condition,)), Logic("not", (condition,)))

    def joined(self, operator: Literal["and", "or"], terms: Sequence[Condition]) -> Condition:
        neutral, decisive = (ALWAYS, NEVER) if operator == "and" else (NEVER, ALWAYS)
        kept = tuple(term for term in dict.fromkeys(terms) if term is not neutral)
        if decisive in kept:
            return decisive
        if len(kept) < 2:
            return kept[0] if kept else neutral
        return self._made.setdefault((operator, kept), Logic(operator, kept))

    def cube(self, cube: str, signals: Sequence[Condition]) -> Condition:
        read = [(symbol, signal) for symbol, signal in zip(cube, signals, strict=True) if symbol != "-"]
        return self.joined("and", [signal if symbol == "1" else self.negated(signal) for symbol, signal in read])

    def cover(self, cubes: Sequence[str], signals: Sequence[Condition]) -> Condition:
        """Holds where one of the cubes does. A threshold function becomes one comparison, unless it is AND or OR."""
        if len(cubes) > 1 and len(signals) <= _WIDEST and len({*signals, ALWAYS, NEVER}) == len(signals) + 2:
            key = tuple(cubes)
            if key not in self._weights:
                self._weights[key] = _threshold_weights(_table(cubes))
            if found := self._weights[key]:
                return self._comparison(*found, signals)
        return self.joined("or", [self.cube(cube, signals) for cube in cubes])

    def _comparison(self, weights: list[int], threshold: int, signals: Sequence[Condition]) -> Condition:
        read = {signal: weight for signal, weight in zip(signals, weights, strict=True) if weight}
        lowest = sum(weight for weight in weights if weight < 0)
        highest = sum(weight for weight in weights if weight > 0)
        if threshold in (lowest + 1, highest):
            literals = [signal if weight > 0 else self.negated(signal) for signal, weight in read.items()]
            return self.joined("and" if threshold == highest else "or", literals)
        coefficients: dict[Term, Fraction] = {signal: Fraction(weight) for signal, weight in read.items()}
        return HalfSpace(coefficients, Fraction(-threshold))


def cube_index(cube: str) -> tuple[slice | int, ...]:
    """The cube's rows, in a table that has an axis for each signal."""
    return tuple(slice(None) if symbol == "-" else int(symbol) for symbol in cube)


def _table(cubes: Sequence[str]) -> Bools:
    table = np.zeros((2,) * len(cubes[0]), bool)
    for cube in cubes:
        table[cube_index(cube)] = True
    return table


def _threshold_weights(table: Bools) -> _Weights | None:
    """None if the function is constant or no threshold function, or if its weights are not soon found."""
    signs = []
    for axis in range(table.ndim):
        low, high = table.take(0, axis), table.take(1, axis)
        signs.append(int((high > low).any()) - int((high < low).any()))
        if not signs[-1] and (high != low).any():
            return None
    if not (read := np.flatnonzero(signs).tolist()):
        return None
    rising = table[tuple(slice(None, None, sign) if sign else 0 for sign in signs)]
    if (found := _positive_weights(rising)) is None:
        return None
    weights = [0] * table.ndim
    for axis, size in zip(read, found[0], strict=True):
        weights[axis] = signs[axis] * size
    return weights, found[1] + sum(weight for weight in weights if weight < 0)


def _positive_weights(table: Bools) -> _Weights | None:
    """For a function that rises with each signal. The perceptron rule, on the rows nearest to the boundary."""
    # Signals that are 1 in equally many rows of the on-set can have equal weights (Chow), so they are one group.
    groups = np.unique([np.count_nonzero(table.take(1, axis)) for axis in range(table.ndim)], return_inverse=True)[1]
    members = (groups[:, None] == np.arange(groups.max() + 1)).astype(np.int64)
    on = _lowest_rows(table) @ members
    off = (1 - _lowest_rows(~np.flip(table))) @ members
    # The steps from each group's weight to the next are learned, so a row counts its signals from each group up.
    on, off = (np.unique(rows[:, ::-1].cumsum(axis=1)[:, ::-1], axis=0) for rows in (on, off))
    steps = np.ones(members.shape[1], np.int64)
    for _ in range(_CORRECTIONS):
        least, most = on[(on @ steps).argmin()], off[(off @ steps).argmax()]
        if least @ steps > most @ steps:
            return steps.cumsum()[groups].tolist(), int(least @ steps)
        if (least <= most).all():
            return None
        steps = np.maximum(steps + np.sign(least - most), 1)
    return None


def _lowest_rows(table: Bools) -> Ints:
    """The rows of the on-set that leave it when any 1 becomes 0."""
    lowest = table.copy()
    for axis in range(table.ndim):
        np.moveaxis(lowest, axis, 0)[1] &= ~table.take(0, axis)
    return np.argwhere(lowest)
