"""A unit as a formula: its sum, or its logic."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from fractions import Fraction

from netspec.explain.step import MOST_TERMS, Math
from netspec.export.tables.content import number_at, shortened
from netspec.model.circuit import Circuit
from netspec.numeric.exact import linear_text, negated, written

_MOST_BRACKETS = 3


def number(value: float | Fraction) -> str:
    return shortened(written(value))


def vector(values: Iterable[float | Fraction]) -> str:
    return f"({', '.join(map(number, values))})"


def locate(circuit: Circuit, signal: int) -> tuple[int, int]:
    """The position of a unit's layer, and of the unit in it."""
    position = bisect_right(circuit.starts, signal) - 1
    return position, signal - circuit.starts[position]


class Formula:
    """Puts one together, and collects the names in it."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._names: list[str] = []

    def math(self, template: str) -> Math:
        return Math(template, tuple(self._names))

    def word(self, text: str) -> str:
        self._names.append(text)
        return f"{{{len(self._names) - 1}}}"

    def name(self, signal: int) -> str:
        return self.word(self.circuit.signal_names[signal])

    def sum(self, signal: int, with_bias: bool = True) -> str:
        position, unit = locate(self.circuit, signal)
        layer = self.circuit.layers[position]
        columns = layer.row(unit)[0]
        shown = columns[:MOST_TERMS].tolist()
        *weights, bias = (Fraction(number_at(layer, unit, column)) for column in (*shown, -1))
        names = [self.name(self.circuit.first_source(position) + column) for column in shown]
        text = linear_text([*weights, bias if with_bias else 0], names, shortened)
        return f"{text} + ..." if len(columns) > len(shown) else text

    def inequality(self, signal: int) -> str:
        """Where a threshold unit fires."""
        position, unit = locate(self.circuit, signal)
        layer = self.circuit.layers[position]
        sign = ">" if layer.strict[unit] else ">="
        return f"{self.sum(signal, with_bias=False)} {sign} {shortened(negated(number_at(layer, unit, -1)))}"

    def terms(self, signal: int, joint: str, depth: int | None = None) -> str:
        """The unit's sources, with `not` before those of negative weight. With a depth, they are spelt out too."""
        position, unit = locate(self.circuit, signal)
        columns, weights = self.circuit.layers[position].row(unit)
        terms = []
        for column, weight in zip(columns[:MOST_TERMS].tolist(), weights, strict=False):
            source = self.circuit.first_source(position) + column
            term = self.name(source) if depth is None else self.logic(source, depth)
            terms.append(f"not {term}" if weight < 0 else term)
        if len(columns) > len(terms):
            terms.append(f"... ({len(columns):,} in all)")
        return joint.join(terms)

    def logic(self, signal: int, depth: int = 0) -> str:
        """An AND or OR unit in terms of the planes, within `depth` brackets."""
        position, unit = locate(self.circuit, signal)
        if position <= 0 or depth > _MOST_BRACKETS:
            return self.name(signal)
        layer = self.circuit.layers[position]
        weights = layer.row(unit)[1]
        if not len(weights):
            return "true" if layer.kind == "and" else "false"
        passes_through = len(weights) == 1 and weights[0] > 0  # then its term needs no brackets of its own
        text = self.terms(signal, f" {layer.kind} ", depth if passes_through else depth + 1)
        return f"({text})" if depth and len(weights) > 1 else text
