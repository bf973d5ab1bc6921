"""What each unit is, and how its numbers follow from that. Every sentence is derived from the unit's own weights."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor

import numpy as np

from netspec.analysis.construction import construction, logic_of
from netspec.base.errors import counted, listing, printable
from netspec.base.lazy import cached_property
from netspec.explain.formulas import Formula, locate, number, vector
from netspec.explain.step import Line, Math
from netspec.model.circuit import Circuit
from netspec.model.spec import Spec
from netspec.numeric.exact import fraction, point_text

_MOST_UNITS = 1000  # that get a sentence
_MOST_COORDINATES = 8  # a longer point is named by its class and its line
_MOST_POINTS = 6  # in one sentence
_MOST_PAIRS = 3
_OUTPUTS = {"identity": "{}", "relu": "max(0, {})", "tanh": "tanh({})", "qrelu": "min(127, max(0, floor({})))"}


def unit_sentences(circuit: Circuit, spec: Spec | None) -> dict[int, str]:
    """A short sentence for each of the first 1,000 units, by signal."""
    working = Working(circuit, spec)
    signals = range(circuit.starts[0], circuit.starts[-1])[:_MOST_UNITS]
    return {signal: printable(working.sentence(signal)) for signal in signals}


class Working:
    def __init__(self, circuit: Circuit, spec: Spec | None, fictive: bool = False) -> None:
        self.circuit = circuit
        self.spec = spec
        self.fictive = fictive
        self.found = construction(circuit, spec)

    def sentence(self, signal: int) -> Line:
        """The most telling thing that can be said of a unit."""
        if role := self.role(signal):
            return role
        line = self.logic(signal) or self.count(signal) or self.behaviour(signal)
        meaning = self.circuit.meanings.get(signal)
        return Line(*line.pieces, f" It stands for {meaning}.") if meaning else line

    def name(self, signal: int) -> Math:
        return Math("{0}", [self.circuit.signal_names[signal]])

    def names(self, signals: Sequence[int]) -> str:
        return _joined([self.circuit.signal_names[signal] for signal in signals])

    def point(self, position: int) -> str:
        point = self.found.points[position]
        label = self.circuit.classes[self.found.labels[position]]
        if self.found.means:
            return f"{label}'s mean" + (f" {point_text(point)}" if len(point) <= _MOST_COORDINATES else "")
        if len(point) <= _MOST_COORDINATES:
            return point_text(point)
        assert self.spec is not None and self.spec.rows is not None
        return f"{label} ({'line' if self.spec.rows.file else 'row'} {self.spec.rows.lines[position]})"

    def points(self, positions: Sequence[int]) -> str:
        return _joined(list(dict.fromkeys(map(self.point, positions))))

    def role(self, signal: int) -> Line | None:
        """The unit's part in a construction from points."""
        found = self.found
        if signal in found.bisects:
            return self._bisector(signal)
        if signal in self._sides:
            firing, resting = self._sides[signal]
            text = f" has {self.names(firing)} on the side that fires, and {self.names(resting)} on the other."
            return Line(self.name(signal), text)
        if signal not in found.members:
            return None
        answer = f"for class {self.circuit.classes[found.classes[signal]]}"
        winner = self.circuit.lone_winner_layer
        if sites := found.sites.get(signal):
            verb = "is the largest in the cell" if winner else "is the cell" if len(sites) == 1 else "joins the cells"
            return Line(self.name(signal), f" {verb} of {self.points(sites)}, {answer}.")
        if not (members := found.members[signal]):
            return None
        verb = "is the largest at" if winner else "contains"
        return Line(self.name(signal), f" {verb} {self.points(members)}, {answer}.")

    def arithmetic(self, signal: int) -> Line | None:
        """How the unit's numbers follow from its points, or from its logic."""
        if signal in self.found.bisects:
            return self._from_two_points(signal)
        if signal in self.found.sites and self.circuit.lone_winner_layer:
            return self._from_one_point(signal)
        return self._from_terms(signal)

    def is_logic(self, signal: int) -> bool:
        return self._kind(signal) is not None

    def logic(self, signal: int) -> Line | None:
        if not (kind := self._kind(signal)):
            return None
        formula = Formula(self.circuit)
        terms = formula.terms(signal, f" {kind} ") or ("true" if kind == "and" else "false")
        return Line(formula.math(f"{formula.name(signal)} = {terms}"), ".")

    def count(self, signal: int) -> Line | None:
        """For a threshold unit on bits whose weights have one size: how many of its terms must hold."""
        position, unit = locate(self.circuit, signal)
        layer = self.circuit.layers[position]
        if not layer.threshold or len(np.unique(np.abs(layer.row(unit)[1]))) != 1:  # quick, in floats
            return None
        if not all(map(self._is_bit, self._sources(signal))):
            return None
        weights, bias = layer.exact(unit)
        if len(sizes := set(map(abs, weights.values()))) != 1:
            return None
        # A negative weight on x adds as much as a positive one on "not x", less that weight's size.
        least = sum(weight < 0 for weight in weights.values()) - bias / sizes.pop()
        needed = floor(least) + 1 if layer.strict[unit] else ceil(least)
        formula = Formula(self.circuit)
        if not 1 <= needed <= len(weights):
            return Line(self.name(signal), " always fires." if needed < 1 else " never fires.")
        if needed in (1, len(weights)):
            terms = formula.terms(signal, " or " if needed == 1 else " and ")
            return Line(self.name(signal), " fires where ", formula.math(terms), " holds.")
        terms = formula.terms(signal, ", ")
        return Line(self.name(signal), f" fires where at least {needed} of these hold: ", formula.math(terms), ".")

    def behaviour(self, signal: int) -> Line:
        layer = self.circuit.layers[locate(self.circuit, signal)[0]]
        formula = Formula(self.circuit)
        if layer.threshold:
            return Line(self.name(signal), " fires where ", formula.math(formula.inequality(signal)), ".")
        output = _OUTPUTS[layer.activation].format(formula.sum(signal))
        return Line(formula.math(f"{formula.name(signal)} = {output}"), ".")

    def _sources(self, signal: int) -> list[int]:
        position, unit = locate(self.circuit, signal)
        columns = self.circuit.layers[position].row(unit)[0]
        return [self.circuit.first_source(position) + column for column in columns.tolist()]

    def _activation(self, signal: int) -> str | None:
        position = locate(self.circuit, signal)[0]
        return self.circuit.layers[position].activation if position >= 0 else None

    def _is_bit(self, signal: int) -> bool:
        if signal >= self.circuit.starts[0]:
            return self._activation(signal) == "step"
        domain = self.circuit.domain
        item = domain.inputs[signal]
        column = domain.columns[domain.sources[signal]]
        # A gap may be filled with a share, and a quantiser gives other levels.
        return item.type == "bit" and not (item.is_number and (column.gaps or column.quantiser))

    def _kind(self, signal: int) -> str | None:
        position, unit = locate(self.circuit, signal)
        kind = logic_of(self.circuit.layers[position], unit)
        return kind if kind and all(self._activation(source) == "sign" for source in self._sources(signal)) else None

    @cached_property
    def _sides(self) -> dict[int, tuple[list[int], list[int]]]:
        """For each plane between the cells of a construction, the cells that it bounds on either side."""
        if not self.found.members or self.circuit.lone_winner_layer:
            return {}
        planes, cells = self.circuit.starts[:2]
        sides: dict[int, tuple[list[int], list[int]]] = {}
        for cell, plane, side in zip(*(part.tolist() for part in self.circuit.layers[1].entries()), strict=True):
            sides.setdefault(planes + plane, ([], []))[side < 0].append(cells + cell)
        return {plane: both for plane, both in sides.items() if all(both)}

    def _bisector(self, signal: int) -> Line:
        (firing, resting), *others = self.found.bisects[signal]
        scaled = " on the standardised axes" if self.found.metric else ""
        text = f" bisects {self.point(resting)} and {self.point(firing)}{scaled}"
        text += f", and fires on the side of {self.point(firing)}."
        pairs = [f"{self.point(second)} and {self.point(first)}" for first, second in others[:_MOST_PAIRS]]
        if len(others) > len(pairs):
            pairs.append(f"and {counted(len(others) - len(pairs), 'more pair')}")
        return Line(self.name(signal), text + (f" It also bisects {'; '.join(pairs)}." if pairs else ""))

    def _numbers(self, signal: int) -> tuple[list[Fraction], Fraction]:
        """A first-layer unit's weight on each input, and its bias."""
        weights, bias = self.circuit.layers[0].exact(signal - self.circuit.starts[0])
        return [weights.get(column, Fraction(0)) for column in range(len(self.circuit.inputs))], bias

    def _constant(self, threshold_working: str, bias_working: str, bias: Fraction) -> list[str | Math]:
        if self.fictive:
            return ["its threshold is ", Math(f"{threshold_working} = {number(-bias)}"), "."]
        return ["its bias is ", Math(f"{bias_working} = {number(bias)}"), "."]

    def _from_two_points(self, signal: int) -> Line | None:
        if len(self.circuit.inputs) > _MOST_COORDINATES:
            return None
        weights, bias = self._numbers(signal)
        firing, resting = (list(map(fraction, self.found.points[n])) for n in self.found.bisects[signal][0])
        steps = [p - q for p, q in zip(firing, resting, strict=True)]
        direction = f"{vector(firing)} - {vector(resting)}"
        if metric := self.found.metric:
            direction = ", ".join(_product(m, step) for m, step in zip(metric, steps, strict=True))
            steps = [m * step for m, step in zip(metric, steps, strict=True)]
        factor = next(weight / step for weight, step in zip(weights, steps, strict=True) if step)
        if factor != 1 or metric:
            direction = f"({direction})"
        if factor.numerator != 1:
            direction = f"{number(Fraction(factor.numerator))} * {direction}"
        if factor.denominator != 1:
            direction += f" / {number(Fraction(factor.denominator))}"
        middle = [(p + q) / 2 for p, q in zip(firing, resting, strict=True)]
        total = " + ".join(_product(weight, value) for weight, value in zip(weights, middle, strict=True))
        return Line(
            "Its weights are ",
            Math(f"{direction} = {vector(weights)}"),
            f". It passes through the midpoint {vector(middle)}, so ",
            *self._constant(total, f"-({total})", bias),
        )

    def _from_one_point(self, signal: int) -> Line | None:
        """Nothing, where the units were scaled or shifted."""
        if len(self.circuit.inputs) > _MOST_COORDINATES:
            return None
        weights, bias = self._numbers(signal)
        site = list(map(fraction, self.found.points[self.found.sites[signal][0]]))
        if weights != site or bias != -sum(value**2 for value in site) / 2:
            return None
        half = f"({' + '.join(f'{_factor(value)}^2' for value in site)}) / 2"
        return Line("Its weights are that point's coordinates, and ", *self._constant(half, f"-{half}", bias))

    def _from_terms(self, signal: int) -> Line | None:
        kind = self._kind(signal)
        if not kind or not (count := len(self._sources(signal))):
            return None
        if count == 1:
            sums = "Its one term is 1 where it holds, and -1 elsewhere"
        elif kind == "and":
            sums = f"Its {count} terms add up to {count} where all hold, and to at most {count - 2} elsewhere"
        else:
            sums = f"Its {count} terms add up to {-count} where none holds, and to at least {2 - count} elsewhere"
        if kind == "and":
            return Line(f"{sums}, so ", *self._constant(f"{count} - 0.5", f"0.5 - {count}", Fraction(1, 2) - count))
        return Line(f"{sums}, so ", *self._constant(f"1.5 - {count}", f"{count} - 1.5", count - Fraction(3, 2)))


def _factor(value: Fraction | int) -> str:
    text = number(Fraction(value))
    return f"({text})" if value < 0 or "e" in text else text


def _product(first: Fraction | int, second: Fraction) -> str:
    return f"{_factor(first)} * {_factor(second)}"


def _joined(texts: Sequence[str]) -> str:
    """`a, b and c`."""
    if len(texts) > _MOST_POINTS or len(texts) == 1:
        return listing(texts, _MOST_POINTS)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"
