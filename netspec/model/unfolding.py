"""Rounding spelt out in ordinary units, for the parts of netspec that have no floor of their own.

A chain of step units finds the binary digits of floor(t), from the highest down: each compares t, less the digits
above it, with its own place value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.formulas import Sum, added
from netspec.model.layer import QRELU_TOP, Activation
from netspec.model.quantiser import Quantiser
from netspec.numeric.exact import Bools, Ints, fraction

CONSTANT = -1  # in a sum over signals
ONE: Sum = {CONSTANT: 1}


def unfolded(circuit: Circuit, qrelu: bool = False) -> Circuit:
    """The same function with no quantiser, and with `qrelu` no such unit either. Units keep their names."""
    domain = circuit.domain
    if not domain.quantisers and not (qrelu and any(layer.activation == "qrelu" for layer in circuit.layers)):
        return circuit
    units = _Units(Builder(domain.quantised(dict.fromkeys(domain.positions))), set(circuit.signal_names))
    signals: list[Sum] = [{n: 1} for n in range(len(circuit.inputs))]
    sums = [unit_sums(circuit, position) for position in range(len(circuit.layers))]

    # A threshold on one level is a threshold on its column, so trees and rules need no digits.
    def compares(position: int, total: Sum) -> bool:
        return circuit.layers[position].threshold and len(total) == 2 and max(total) in domain.quantisers

    read = {n for position, own in enumerate(sums) for total in own if not compares(position, total) for n in total}
    needed = {n: quantiser for n, quantiser in domain.quantisers.items() if n in read}
    above_lowest: list[Sum] = [{n: 1 / Fraction(q.step), CONSTANT: -q.offset - q.low} for n, q in needed.items()]
    counts = units.floors(above_lowest, [q.high - q.low for q in needed.values()])
    for (n, quantiser), count in zip(needed.items(), counts, strict=True):
        signals[n] = added([(1, count), (quantiser.low, ONE)])

    for position, layer in enumerate(circuit.layers):
        strict = layer.strict.copy()
        totals = []
        for unit, total in enumerate(sums[position]):
            if compares(position, total):
                own, strict[unit] = _comparison(total, domain.quantisers[max(total)], bool(strict[unit]))
            else:
                own = added((weight, ONE if n == CONSTANT else signals[n]) for n, weight in total.items())
            totals.append(own)
        activation = layer.activation
        if qrelu and activation == "qrelu":
            totals = units.floors(totals, [QRELU_TOP] * len(layer))
            activation = "identity"
        names = circuit.signal_names[slice(*circuit.starts[position : position + 2])]
        signals += units.add(layer.kind, activation, totals, names, strict)
    taps = np.array([max(signals[tap]) for tap in circuit.taps.tolist()])
    return units.builder.finish(replace(circuit.readout, taps=taps), circuit.picture)


def unit_sums(circuit: Circuit, position: int) -> list[Sum]:
    layer = circuit.layers[position]
    first = circuit.first_source(position)
    rows = map(layer.exact, range(len(layer)))
    return [
        {**{first + n: weight for n, weight in weights.items() if weight}, CONSTANT: bias} for weights, bias in rows
    ]


def add_sums(builder: Builder, kind: str, activation: Activation, totals: Sequence[Sum], **rest: Any) -> Ints:
    """A layer with a unit for each sum."""
    terms = [(unit, n, weight) for unit, total in enumerate(totals) for n, weight in total.items() if n != CONSTANT]
    units, sources, weights = zip(*terms, strict=True) if terms else ((), (), ())
    bias = [total.get(CONSTANT, 0) for total in totals]
    return builder.connect(kind, activation, units, sources, _numbers(weights), _numbers(bias), **rest)


def _numbers(exact: Sequence[Fraction | int]) -> Sequence[float | Fraction]:
    """Floats if those lose nothing, since a layer of fractions is stored dense."""
    short = all(-1e300 < value < 1e300 and fraction(float(value)) == value for value in set(exact))
    return list(map(float if short else Fraction, exact))


def _comparison(total: Sum, quantiser: Quantiser, strict: bool) -> tuple[Sum, bool]:
    """The sum and the strictness of a unit on the column that fires where this one, on its level, does."""
    number = max(total)
    sign = 1 if total[number] > 0 else -1
    tie = Fraction(-total[CONSTANT]) / total[number]
    upper = math.floor(tie) + 1 if strict == (sign > 0) else math.ceil(tie)  # the lowest level of the upper side
    if not quantiser.low < upper <= quantiser.high:
        return {CONSTANT: sign if upper <= quantiser.low else -sign}, False
    return {number: sign, CONSTANT: -sign * Fraction(quantiser.edge(upper))}, sign < 0


class _Units:
    def __init__(self, builder: Builder, taken: set[str]) -> None:
        self.builder = builder
        self._taken = taken

    def add(
        self,
        kind: str,
        activation: Activation,
        totals: Sequence[Sum],
        names: tuple[str, ...] = (),
        strict: Bools | None = None,
    ) -> list[Sum]:
        names = names or tuple(self._name(self.builder.signals + unit) for unit in range(len(totals)))
        signals = add_sums(self.builder, kind, activation, totals, strict=strict, names=names)
        return [{signal: 1} for signal in signals.tolist()]

    def _name(self, signal: int) -> str:
        name = f"Q{signal}"
        while name in self._taken:
            name += "_"
        return name

    def limited(self, totals: Sequence[Sum], tops: Sequence[int]) -> list[Sum]:
        """Each sum, limited to 0..top, as top - relu(top - relu(sum)). A difference of two ramps would round."""
        for _ in range(2):
            ramps = self.add("ramp", "relu", totals)
            totals = [added([(top, ONE), (-1, ramp)]) for ramp, top in zip(ramps, tops, strict=True)]
        return list(totals)

    def floors(self, totals: Sequence[Sum], tops: Sequence[int]) -> list[Sum]:
        """The whole part of each sum, limited to 0..top."""
        if not totals:
            return []
        limited = self.limited(totals, tops)
        rests = limited
        for place in reversed(range(max(tops).bit_length())):
            digits = self.add("digit", "step", [added([(1, rest), (-(2**place), ONE)]) for rest in rests])
            rests = [added([(1, rest), (-(2**place), digit)]) for rest, digit in zip(rests, digits, strict=True)]
        # What is left is in 0..1 already. Saying so gives the prover tight bounds before it knows any digit.
        fractions = self.limited(rests, [1] * len(rests))
        return [added([(1, total), (-1, fraction)]) for total, fraction in zip(limited, fractions, strict=True)]
