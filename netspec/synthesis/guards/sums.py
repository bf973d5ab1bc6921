"""Layers of units that are written as sums of signals."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.formulas import TRUE, Sum, added
from netspec.model.layer import QRELU_TOP, Activation
from netspec.model.unfolding import CONSTANT, add_sums
from netspec.numeric.exact import Floats

_KINDS: dict[Activation, str] = {"sign": "and", "step": "switch", "relu": "ramp", "identity": "sum"}
_ROOM = 0.01  # of the magnitudes of its terms: more than float32 loses in a sum of 100,000
# As in formulas.py, a sum's constant is the coefficient of TRUE, which is 0. So the key of a signal is its number + 1.
ONE: Sum = {TRUE: 1}


def signal(number: int) -> Sum:
    return {int(number) + 1: 1}


def number_of(unit: Sum) -> int:
    """The reverse of `signal`."""
    (key,) = unit
    return key - 1


def layer(builder: Builder, activation: Activation, sums: Sequence[Sum]) -> list[Sum]:
    """Add a unit for each sum, if there are any. Returns what each puts out."""
    if not sums:
        return []
    totals = [{CONSTANT if key == TRUE else key - 1: weight for key, weight in total.items()} for total in sums]
    return list(map(signal, add_sums(builder, _KINDS[activation], activation, totals)))


def fires(builder: Builder, number: int) -> Sum:
    """1 where this threshold unit fires, and else 0."""
    start = builder.signals
    for own in reversed(builder.layers):
        start -= len(own)
        if start <= number:
            break
    if own.activation == "step":
        return signal(number)
    return added([(Fraction(1, 2), signal(number)), (Fraction(1, 2), ONE)])


def negation(bit: Sum) -> Sum:
    return added([(1, ONE), (-1, bit)])


def at_least(count: int, bits: Sequence[Sum]) -> Sum:
    """The sum for a threshold unit that fires where so many of these bits are 1. It is never 0."""
    return added([*((2, bit) for bit in bits), (1 - 2 * count, ONE)])


def all_of(bits: Sequence[Sum]) -> Sum:
    return at_least(len(bits), bits)


def tap_bounds(circuit: Circuit, input_bounds: Floats) -> Floats:
    """For each tap, a magnitude that it never passes, given each input's lowest and highest value. It may be infinite.

    It holds for rounded sums too: rounding keeps numbers in order, so only the bounds' own sums need room for it.
    """
    bounds = np.hstack([input_bounds, np.outer([-1.0, 1.0], np.ones(circuit.units))])
    for position, own in enumerate(circuit.layers):
        if own.activation == "qrelu":
            bounds[1, slice(*circuit.starts[position : position + 2])] = QRELU_TOP
        if own.activation not in ("identity", "relu"):
            continue
        units, columns, weights = own.entries()
        signals = slice(*circuit.starts[position : position + 2])
        with np.errstate(all="ignore"):
            ends = np.sort(weights * bounds[:, circuit.first_source(position) + columns], axis=0)
            for side, sign in enumerate((-1, 1)):
                room = _ROOM * (np.bincount(units, np.abs(ends[side]), len(own)) + np.abs(own.bias))
                end = np.bincount(units, ends[side], len(own)) + own.bias + sign * room
                bounds[side, signals] = np.where(np.isfinite(end), end, sign * np.inf)
        if own.activation == "relu":
            bounds[:, signals] = np.maximum(bounds[:, signals], 0)
    return np.asarray(np.abs(bounds[:, circuit.taps]).max(axis=0))
