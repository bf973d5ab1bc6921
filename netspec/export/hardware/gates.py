"""A network of logic as threshold gates on 0/1 signals, with whole weights. BLIF and Verilog both print this.

The numbers are Python integers, since a gate's weights may be longer than the floats of a `Plan` can hold.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from netspec.model.circuit import Circuit
from netspec.model.columns import Column
from netspec.model.formulas import Sum, added
from netspec.model.layer import RESTING
from netspec.model.readout import Label
from netspec.model.unfolding import CONSTANT, ONE, unit_sums

MOST_SCORES = 200  # each pair of them takes a gate
CLASS_NOTE = "There is an output for each class, which is 1 for the answer. For no class, all are 0."


class Gate(NamedTuple):
    """It puts out 1 if the weights of its sources that are 1 add up to at least the threshold."""

    name: str
    weights: dict[int, int]  # by signal
    threshold: int


@dataclass
class Logic:
    """The signals are the inputs, and then the gates."""

    inputs: list[str]
    gates: list[Gate] = field(default_factory=list)
    outputs: list[tuple[str, int]] = field(default_factory=list)  # each name, and its signal

    def add(self, name: str, total: Sum, strict: bool = False) -> int:
        """A gate that fires where a sum of signals is at least 0, or above 0. Returns its signal."""
        terms = {signal: weight for signal, weight in sorted(total.items()) if weight and signal != CONSTANT}
        scale = math.lcm(*(weight.denominator for weight in terms.values()))
        weights = {signal: weight.numerator * (scale // weight.denominator) for signal, weight in terms.items()}
        divisor = math.gcd(*weights.values()) or 1
        tie = Fraction(-total.get(CONSTANT, 0) * scale, divisor)
        threshold = math.floor(tie) + 1 if strict else math.ceil(tie)
        self.gates.append(Gate(name, {signal: weight // divisor for signal, weight in weights.items()}, threshold))
        return len(self.inputs) + len(self.gates) - 1

    def all_of(self, name: str, ones: Iterable[int], zeros: Iterable[int]) -> int:
        total = dict.fromkeys(ones, 1)
        least = len(total)
        return self.add(name, added([(1, total), (-1, dict.fromkeys(zeros, 1)), (-least, ONE)]))

    def any_of(self, name: str, signals: list[int]) -> int:
        return signals[0] if len(signals) == 1 else self.add(name, {**dict.fromkeys(signals, 1), CONSTANT: -1})


def obstacle(circuit: Circuit) -> str | None:
    """Why the network is not one of logic, if it is not."""
    circuit = circuit.bitwise
    for column in circuit.domain.columns:
        if not _is_bit(column):
            kind = "quantised" if column.quantiser else column.declaration
            return f"the column {column.name} is {kind}, and not a bit"
    for layer in circuit.layers:
        if not layer.threshold and layer.activation != "identity":
            return f"it has {layer.activation} units, which are not threshold gates"
    for target in circuit.targets:
        if target.type != "bit":
            return f"the output {target.name} is a number, and not a bit"
    if circuit.rule == "largest" and len(circuit.taps) > MOST_SCORES:
        return f"it compares {len(circuit.taps):,} scores, and the limit for gates is {MOST_SCORES}"
    return None


def _is_bit(column: Column) -> bool:
    return column.type in ("bit", "int") and column.bounds == (0, 1) and not column.gaps and not column.quantiser


def logic_of(circuit: Circuit) -> Logic:
    """For a circuit with no `obstacle`. Each threshold unit is one gate, and a linear unit joins those that read it."""
    circuit = circuit.bitwise
    logic = Logic([column.name for column in circuit.domain.columns])
    values: list[Sum] = [{position: 1} for position in circuit.domain.sources.tolist()]  # of the circuit's signals
    gates: dict[int, int] = {}  # for each threshold unit
    for position, layer in enumerate(circuit.layers):
        for own, strict in zip(unit_sums(circuit, position), layer.strict.tolist(), strict=True):
            total = added((weight, ONE if signal == CONSTANT else values[signal]) for signal, weight in own.items())
            if layer.threshold:
                gate = gates[len(values)] = logic.add(circuit.signal_names[len(values)], total, strict)
                total = {gate: 2, CONSTANT: -1} if RESTING[layer.activation] else {gate: 1}
            values.append(total)

    taps = circuit.taps.tolist()
    if circuit.targets:
        logic.outputs = [(target.name, gates[tap]) for target, tap in zip(circuit.targets, taps, strict=True)]
        return logic
    names = list(map(_class_name, circuit.classes))
    if circuit.rule == "binary":
        logic.outputs = [(names[0], logic.all_of("first", [], [gates[taps[0]]])), (names[1], gates[taps[0]])]
        return logic
    if circuit.rule == "largest":
        winners = _largest(logic, [values[tap] for tap in taps])
    else:
        winners = _firing(logic, [gates[tap] for tap in taps], alone=circuit.rule == "only")
    voters: dict[int, list[int]] = {}
    for winner, vote in zip(winners, circuit.votes.tolist(), strict=True):
        voters.setdefault(vote, []).append(winner)
    logic.outputs = [(name, logic.any_of(f"class{k}", voters.get(k, []))) for k, name in enumerate(names)]
    return logic


def _class_name(label: Label) -> str:
    return label if isinstance(label, str) and label[:1].isalpha() else f"class_{label}"


def _largest(logic: Logic, scores: list[Sum]) -> list[int]:
    """For each score, a gate that fires if it is the first of the largest."""
    beats = {
        (a, b): logic.add(f"beats{a + 1}_{b + 1}", added([(1, scores[a]), (-1, scores[b])]))
        for a, b in combinations(range(len(scores)), 2)
    }
    winners = []
    for own in range(len(scores)):
        later = [beats[own, rival] for rival in range(own + 1, len(scores))]
        winners.append(logic.all_of(f"wins{own + 1}", later, [beats[rival, own] for rival in range(own)]))
    return winners


def _firing(logic: Logic, taps: list[int], alone: bool) -> list[int]:
    """For each of these gates, one that fires if it is the first to fire, or the only one."""
    if alone:
        several = logic.add("several", added([*((1, {tap: 1}) for tap in taps), (-2, ONE)]))
        return [logic.all_of(f"wins{n}", [tap], [several]) for n, tap in enumerate(taps, 1)]
    winners = taps[:1]
    earlier = taps[0]
    for n, tap in enumerate(taps[1:], 2):
        winners.append(logic.all_of(f"wins{n}", [tap], [earlier]))
        if n < len(taps):
            earlier = logic.any_of(f"any{n}", [earlier, tap])
    return winners
