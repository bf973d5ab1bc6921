"""A netlist under construction. A *literal* is a gate that is one signal, its negation, or a constant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.netlist import Gate, Netlist, literal
from netspec.synthesis.gates.one_gate.small import lightest


def summed(terms: Iterable[tuple[Gate, int]], threshold: int) -> Gate:
    """The gate on a weighted sum of literals."""
    weights: dict[int, int] = {}
    for term, weight in terms:
        for signal, sign in term.weights.items():
            weights[signal] = weights.get(signal, 0) + sign * weight
        if term.threshold <= 0:  # it is 1 where its signal is 0
            threshold -= weight
    return Gate({signal: weight for signal, weight in weights.items() if weight}, threshold)


def at_least(count: int, literals: Iterable[Gate]) -> Gate:
    return summed(((each, 1) for each in literals), count)


def substituted(gate: Gate, literals: Sequence[Gate] | Mapping[int, Gate]) -> Gate:
    """The gate, reading a literal in place of each of its signals."""
    return summed(((literals[signal], weight) for signal, weight in gate.weights.items()), gate.threshold)


def literals_of(gate: Gate) -> tuple[list[tuple[Gate, int]], int]:
    """The reverse of `summed`, with weights that are positive and fall."""
    terms, threshold = gate.positive()
    return [(literal(signal, gate.weights[signal] > 0), weight) for weight, signal in terms], threshold


def _key(gate: Gate) -> tuple[object, bool]:
    """The same for a gate and its negation, with which of the two this is."""
    negated = gate.weights[min(gate.weights)] < 0
    plain = ~gate if negated else gate
    return (frozenset(plain.weights.items()), plain.threshold), negated


class Wiring:
    """It makes no gate twice, nor a gate and its negation. `fast` asks for few levels before few gates."""

    def __init__(self, inputs: int, bounds: Bounds, fast: bool = False) -> None:
        self.net = Netlist(inputs)
        self.bounds = bounds
        self.fast = fast
        self.levels = [0] * inputs
        self._made: dict[object, Gate] = {}

    @property
    def inputs(self) -> list[Gate]:
        return [literal(signal) for signal in range(self.net.inputs)]

    def arrival(self, gate: Gate) -> int:
        """The level of the latest signal that a gate reads."""
        return max(map(self.levels.__getitem__, gate.weights), default=0)

    def light(self, gate: Gate) -> Gate:
        return lightest(gate, self.bounds.weight)

    def add(self, gate: Gate) -> int:
        self.levels.append(1 + self.arrival(gate))
        return self.net.add(gate)

    def placed(self, gate: Gate) -> Gate:
        """A literal for a gate that fits."""
        gate = self.light(gate)
        if len(gate.weights) <= 1:
            return gate
        key, negated = _key(gate)
        if key not in self._made:
            self._made[key] = literal(self.add(gate), not negated)
        return ~self._made[key] if negated else self._made[key]

    def known_as(self, gates: Iterable[Gate], made: Gate) -> None:
        """From now on, placing any of these gates gives this literal."""
        for key, negated in map(_key, gates):
            self._made[key] = ~made if negated else made

    def opened(self, made: Gate) -> Gate:
        """The reverse of `placed`."""
        signal = max(made.weights, default=-1)
        if signal < self.net.inputs:
            return made
        gate = self.net.gates[signal - self.net.inputs]
        return gate if made.weights[signal] > 0 else ~gate

    def finished(self, outputs: Mapping[int, Gate]) -> Netlist:
        """The netlist whose outputs are these literals."""
        inputs = self.net.inputs
        wanted = {pair for each in outputs.values() for pair in each.weights.items()}
        # A gate that is wanted only as its negation is turned round, and its readers with it.
        turned = {signal for signal, sign in wanted if signal >= inputs and sign < 0 and (signal, 1) not in wanted}
        literals = [literal(signal, signal not in turned) for signal in range(len(self.levels))]
        net = Netlist(inputs)
        for signal, gate in enumerate(self.net.gates, inputs):
            gate = gate if turned.isdisjoint(gate.weights) else substituted(gate, literals)
            net.add(~gate if signal in turned else gate)
        for output, each in outputs.items():
            signal = max(each.weights, default=-1)
            if signal < inputs:
                net.taps[output] = net.add(each)
            elif each == literals[signal]:
                net.taps[output] = signal
            else:
                net.taps[output] = net.add(~net.gates[signal - inputs])
        return net.swept()
