"""A netlist in which a signal may have several gates, and the choice of few of them that meet a depth."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import fitted
from netspec.synthesis.gates.building.wiring import Wiring
from netspec.synthesis.gates.netlist import NEVER, Gate, Netlist, literal

_MOST_FOLLOWED = 60  # gates that are counted in the price of one choice


class Choices(Wiring):
    """A signal's level is that of its fastest gate."""

    def __init__(self, inputs: int, bounds: Bounds) -> None:
        super().__init__(inputs, bounds, fast=True)
        self._ways: dict[int, list[Gate]] = {}

    def either(self, gates: Iterable[Gate]) -> Gate:
        """A literal for gates that fit and are all the same function."""
        ways = list({(frozenset(way.weights.items()), way.threshold): way for way in map(self.light, gates)}.values())
        narrowest = min(ways, key=lambda way: len(way.weights))
        if len(ways) == 1 or len(narrowest.weights) <= 1:
            return self.placed(narrowest)
        signal = self.add(min(ways, key=self.arrival))
        self._ways[signal] = ways
        self.known_as(ways, literal(signal))
        return literal(signal)

    def chosen(self, outputs: Mapping[int, Gate], depth: float) -> Netlist:
        """Each output is ready by this depth, or else as soon as it can be."""
        inputs = self.net.inputs
        ways = [[NEVER]] * inputs + [self._ways.get(s, [gate]) for s, gate in enumerate(self.net.gates, inputs)]
        due = {signal: max(depth, self.levels[signal]) for each in outputs.values() for signal in each.weights}
        choice = _Choice(inputs, ways, [*[NEVER] * inputs, *self.net.gates], due)
        for exact in (False, False, True, True):
            choice.improve(exact)
        self.net.gates[:] = choice.gates[inputs:]
        return fitted(self.finished(outputs), self.bounds, fast=True)


class _Choice:
    """Area recovery, as in technology mapping: each signal in turn takes its cheapest gate that is in time."""

    def __init__(self, inputs: int, ways: Sequence[list[Gate]], gates: list[Gate], due: dict[int, float]) -> None:
        self.inputs = inputs
        self.ways = ways
        self.gates = gates
        self.due = due
        self.readers = [0] * len(gates)
        self.sharing = [0.0] * len(gates)  # a guess at each signal's readers, first from the original gates
        for own in ways:
            for source in own[0].weights:
                self.sharing[source] += 1
        for signal in due:
            self.sharing[signal] += 1

    def _deadlines(self) -> list[float]:
        """It also counts the readers."""
        deadlines = [self.due.get(signal, inf) for signal in range(len(self.gates))]
        self.readers = [int(signal in self.due) for signal in range(len(self.gates))]
        for signal in reversed(range(self.inputs, len(self.gates))):
            if self.readers[signal]:
                for source in self.gates[signal].weights:
                    self.readers[source] += 1
                    deadlines[source] = min(deadlines[source], deadlines[signal] - 1)
        return deadlines

    def _count(self, gate: Gate, step: int, changed: list[int], most: float = inf) -> int:
        """Add a reader to the gate's signals, or take one away. Returns the gates that come into use or leave it."""
        pending = [gate]
        gates = 0
        while pending and gates < most:
            for source in pending.pop().weights:
                self.readers[source] += step
                changed.append(source)
                if self.readers[source] == (step > 0) and source >= self.inputs:
                    gates += 1
                    pending.append(self.gates[source])
        return gates

    def _price(self, signal: int, way: Gate) -> int:
        """The gates that a change to this way would add."""
        raised: list[int] = []
        lowered: list[int] = []
        price = self._count(way, 1, raised, _MOST_FOLLOWED)
        if self.readers[signal] and price < _MOST_FOLLOWED:
            price -= self._count(self.gates[signal], -1, lowered, _MOST_FOLLOWED)
        for sources, step in ((raised, -1), (lowered, 1)):
            for source in sources:
                self.readers[source] += step
        return price

    def improve(self, exact: bool) -> None:
        """Prices are exact, or else each gate's is shared among its readers."""
        deadlines = self._deadlines()
        levels = [0] * len(self.gates)
        shares = [0.0] * len(self.gates)

        def level(way: Gate) -> int:
            return 1 + max(map(levels.__getitem__, way.weights), default=0)

        def flow(way: Gate) -> float:
            return 1 + sum(map(shares.__getitem__, way.weights))

        for signal in range(self.inputs, len(self.gates)):
            best = self.gates[signal]
            if len(self.ways[signal]) > 1:
                ways = [way for way in self.ways[signal] if level(way) <= deadlines[signal]]
                best = min(ways, key=lambda way: (self._price(signal, way) if exact else 0, flow(way), level(way)))
                if exact and self.readers[signal]:
                    self._count(best, 1, [])
                    self._count(self.gates[signal], -1, [])
                self.gates[signal] = best
            levels[signal] = level(best)
            shares[signal] = flow(best) / max(1, self.sharing[signal])
        self._deadlines()
        self.sharing = [(guess + 2 * count) / 3 for guess, count in zip(self.sharing, self.readers, strict=True)]
