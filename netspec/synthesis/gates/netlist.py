"""Threshold gates on 0/1 signals. Signals are numbered in one sequence: the inputs, then the gates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Bools

Columns = Sequence[Bools] | Bools  # for each signal, its value on every row


class Gate(NamedTuple):
    """Fires when the weighted sum of signals is at least the threshold."""

    weights: dict[int, int]
    threshold: int

    @property
    def total(self) -> int:
        return sum(map(abs, self.weights.values()))

    @property
    def heaviest(self) -> int:
        return max(map(abs, self.weights.values()), default=0)

    def positive(self) -> tuple[list[tuple[int, int]], int]:
        """Each weight's size with its signal, largest first; and the threshold if negative weights read negations."""
        terms = sorted(((abs(weight), signal) for signal, weight in self.weights.items()), reverse=True)
        return terms, self.threshold - sum(weight for weight in self.weights.values() if weight < 0)

    @staticmethod
    def of_positive(weights: dict[int, int], threshold: int) -> Gate:
        """From signed weights, and the threshold that `positive` gives."""
        return Gate(weights, threshold + sum(weight for weight in weights.values() if weight < 0))

    def __invert__(self) -> Gate:
        return Gate({signal: -weight for signal, weight in self.weights.items()}, 1 - self.threshold)

    def renumbered(self, numbers: Sequence[int] | dict[int, int]) -> Gate:
        return Gate({numbers[signal]: weight for signal, weight in self.weights.items()}, self.threshold)

    def fires(self, columns: Columns) -> Bools:
        whole = np.min_scalar_type(-1 - self.total).type  # narrow sums are several times faster
        sums = np.zeros(len(columns[0]), whole)
        for signal, weight in self.weights.items():
            sums += columns[signal].view(np.int8) * whole(weight)
        return np.asarray(sums >= self.threshold)


NEVER = Gate({}, 1)
ALWAYS = ~NEVER


def literal(signal: int, value: bool = True) -> Gate:
    return Gate({signal: 1}, 1) if value else Gate({signal: -1}, 0)


def any_of(literals: Iterable[Gate], gate: Gate = NEVER) -> Gate:
    """One gate for the OR of literals and one other gate: each literal outweighs all that can hold it back."""
    weights = dict(gate.weights)
    threshold = gate.threshold
    push = max(0, threshold - sum(min(0, weight) for weight in weights.values()))
    for each in literals:
        ((signal, sign),) = each.weights.items()
        weights[signal] = weights.get(signal, 0) + sign * push
        if sign < 0:
            threshold -= push
    return Gate({signal: weight for signal, weight in weights.items() if weight}, threshold)


def all_of(literals: Iterable[Gate], gate: Gate = ~NEVER) -> Gate:
    return ~any_of((~each for each in literals), ~gate)


@dataclass
class Netlist:
    """A gate reads only earlier signals. `taps` has the signal of each output that is made, always a gate's."""

    inputs: int
    gates: list[Gate] = field(default_factory=list)
    taps: dict[int, int] = field(default_factory=dict)

    @property
    def cost(self) -> tuple[int, int]:
        return len(self.gates), sum(gate.total for gate in self.gates)

    @property
    def depth(self) -> int:
        return max(self.levels(), default=0)

    def levels(self) -> list[int]:
        """For each signal, the gates on the longest path to it, itself included."""
        levels = [0] * self.inputs
        for gate in self.gates:
            levels.append(1 + max((levels[signal] for signal in gate.weights), default=0))
        return levels

    def copy(self) -> Netlist:
        return Netlist(self.inputs, list(self.gates), dict(self.taps))

    def add(self, gate: Gate) -> int:
        self.gates.append(gate)
        return self.inputs + len(self.gates) - 1

    def columns(self, x: Columns) -> list[Bools]:
        columns = list(x)
        for gate in self.gates:
            columns.append(gate.fires(columns))
        return columns

    def completed(self, other: Netlist) -> Netlist:
        """With the other's gates for the outputs that this one lacks."""
        numbers = [*range(self.inputs), *(self.inputs + len(self.gates) + n for n in range(len(other.gates)))]
        gates = self.gates + [gate.renumbered(numbers) for gate in other.gates]
        return Netlist(self.inputs, gates, {n: numbers[tap] for n, tap in other.taps.items()} | self.taps).swept()

    def swept(self) -> Netlist:
        """Without copies of a gate, or gates that no output needs. Gates that nothing reads come last."""
        same = list(range(self.inputs))  # for each signal, the first that is equal to it
        first: dict[object, int] = {}
        gates = {}
        for signal, gate in enumerate(self.gates, self.inputs):
            weights: dict[int, int] = {}
            for source, weight in gate.weights.items():
                weights[same[source]] = weights.get(same[source], 0) + weight
            gates[signal] = Gate({s: w for s, w in sorted(weights.items()) if w}, gate.threshold)
            same.append(first.setdefault((*gates[signal].weights.items(), gate.threshold), signal))
        tapped = {same[tap] for tap in self.taps.values()}
        read: set[int] = set()
        for signal in reversed(gates):
            if signal in read or signal in tapped:
                read.update(gates[signal].weights)
        order = [*range(self.inputs), *(s for s in gates if s in read), *sorted(tapped - read)]
        numbers = {signal: n for n, signal in enumerate(order)}
        kept = [gates[signal].renumbered(numbers) for signal in order[self.inputs :]]
        return Netlist(self.inputs, kept, {n: numbers[same[tap]] for n, tap in self.taps.items()})
