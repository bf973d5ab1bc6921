"""`unit`: an activation and a weighted sum, kept exactly as written, and the layers that such units make."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple, get_args

import numpy as np

from netspec.base import limits
from netspec.base.errors import nearest
from netspec.model.builder import Builder
from netspec.model.conditions import Among, Missing, Signal
from netspec.model.layer import RESTING, Activation
from netspec.model.unfolding import CONSTANT, add_sums
from netspec.read.language import sums
from netspec.read.language.expressions import FUNCTIONS, Reader, Typed
from netspec.read.language.scope import Scope
from netspec.read.language.sums import ONE, Linear
from netspec.read.language.syntax import Call, Expression, Operation, Span, Word, as_float, unbracketed

ACTIVATIONS: dict[str, Activation] = {name: name for name in get_args(Activation)}
_SIDES = {">": 1, ">=": 1, "≥": 1, "<": -1, "<=": -1, "≤": -1}
_LARGEST = int(sys.float_info.max)
_FINEST = 10**limits.PLACES


class Unit(NamedTuple):
    activation: Activation
    weights: dict[int | str, Fraction]  # by the position of an input, or the name of a unit
    bias: Fraction
    strict: bool = False

    @property
    def threshold(self) -> bool:
        return self.activation in RESTING


class UnitReader(Reader):
    """Its numbers may be as long as those of a saved network, so that any network can be written out."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        inputs = list(enumerate(scope.domain.inputs))
        self._inputs = {item.name: n for n, item in inputs if item.is_number}
        self._categories = {item.category: n for n, item in inputs if item.category}
        self._gaps = {item.gap: n for n, item in inputs if item.gap is not None}

    def _word(self, word: Word) -> Typed:
        if word.kind == "number" and abs(as_float(word.text, limits.PLACES + limits.DIGITS)) <= _LARGEST:
            return sums.constant(Fraction(Decimal(word.text)))
        return super()._word(word)

    def _divides_words(self, dividend: Linear, divisor: Linear) -> bool:
        return False  # a weight may be any number

    def _fits(self, value: Fraction, span: Span) -> bool:
        return (value.denominator <= _FINEST and abs(value) <= _LARGEST) or super()._fits(value, span)

    def unit(self, expression: Expression) -> Unit:
        """`sign(x - 2)`, `step(x > 2)`, or a sum alone, which is an identity unit."""
        call = unbracketed(expression)
        if not isinstance(call, Call) or call.name.text in FUNCTIONS:
            return self.of_sum("identity", self._summed(expression), expression.span)
        activation = ACTIVATIONS.get(call.name.text)
        if activation is None:
            advice = nearest(call.name.text, ACTIVATIONS)
            self.document.report(f"there is no activation {call.name.text}", call.name.span, advice)
        elif len(call.arguments) > 1 or call.sets:
            self.document.report(f"{activation} takes one sum", call.span, f"write {activation}(2 * x - y + 1)")
        elif activation in RESTING:
            return self._threshold(activation, call.arguments[0])
        else:
            return self.of_sum(activation, self._summed(call.arguments[0]), call.span)
        return Unit("sign", {}, Fraction(0))  # as a number and as a condition, this causes no further reports

    def _threshold(self, activation: Activation, argument: Expression) -> Unit:
        if not (isinstance(argument, Operation) and len(argument.operators) == 1 and argument.operators[0] in _SIDES):
            return self.of_sum(activation, self._summed(argument), argument.span)
        operator = argument.operators[0]
        left, right = map(self._summed, argument.parts)
        total = sums.added([(_SIDES[operator], left), (-_SIDES[operator], right)])
        return self.of_sum(activation, total, argument.span)._replace(strict=operator in "<>")

    def _summed(self, expression: Expression) -> Linear:
        value = self.value(expression)
        if value is None or isinstance(value, dict) or unbracketed(expression) is not expression:
            return self.as_number(value, expression) or {}
        advice = "write an activation and a sum, as in sign(x - 2), or one comparison, as in sign(x > 2)"
        self.document.report("this is a condition, where a sum is needed", expression.span, advice)
        return {}

    def of_sum(self, activation: Activation, total: Linear, span: Span) -> Unit:
        columns = self.scope.domain.columns
        weights: dict[int | str, Fraction] = {}
        for term, weight in total.items():
            sources: Sequence[int | str] = []
            if isinstance(term, int):
                sources = [] if term == ONE else [self._inputs[columns[term].name]]
            elif isinstance(term, Signal):
                sources = [term.name]
            elif isinstance(term, Among):
                sources = [self._categories[columns[term.column].name, value] for value in term.categories]
            elif isinstance(term, Missing):
                sources = [self._gaps[columns[term.column].name]] if columns[term.column].gaps else []
            else:
                message = "this sum can hold only inputs, units, (input == category) and (input is missing)"
                self.document.report(message, span, "give the other part a unit of its own, such as relu(x) or step(x)")
            for source in sources:
                weights[source] = weights.get(source, 0) + weight
        bias = total.get(ONE, Fraction(0))
        if odd := next((value for value in (*weights.values(), bias) if _FINEST % value.denominator), None):
            advice = "a weight is kept as written, so round it, or multiply the whole sum by its divisor"
            self.document.report(f"the weight {float(odd):.6g}... has a decimal that does not end", span, advice)
        return Unit(activation, {source: weight for source, weight in weights.items() if weight}, bias)


def add_units(builder: Builder, units: dict[str, Unit]) -> dict[str, int]:
    """Add a layer for each depth and activation. Returns the signal of each unit."""
    depths: dict[int | str, int] = {}
    layers: dict[tuple[int, Activation], list[str]] = {}
    for name, unit in units.items():
        depths[name] = 1 + max((depths.get(source, 0) for source in unit.weights), default=0)
        layers.setdefault((depths[name], unit.activation), []).append(name)
    signals: dict[str, int] = {}
    for _, names in sorted(layers.items(), key=lambda layer: layer[0][0]):
        added = add_layer(builder, [units[name] for name in names], signals, tuple(names))
        signals.update(zip(names, added, strict=True))
    return signals


def add_layer(
    builder: Builder, units: Sequence[Unit], signals: dict[str, int], names: tuple[str, ...] | None = None
) -> list[int]:
    """Units with one activation, given the signals of the units that they read."""
    activation = units[0].activation
    kind = "linear" if activation == "identity" else "perceptron"
    totals = []
    for unit in units:
        total = {signals[source] if isinstance(source, str) else source: w for source, w in unit.weights.items()}
        totals.append(total | {CONSTANT: unit.bias})
    strict = np.array([unit.strict for unit in units])
    return list(add_sums(builder, kind, activation, totals, strict=strict, names=names).tolist())
