"""A netlist that can be changed in place, and the choice of small parts of it to work on."""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from netspec.synthesis.gates.netlist import Gate, Netlist

MOST_FANIN = 8  # of a gate in a window: running one costs as much as it has least sets of inputs
_BUSY = 40  # a signal with more readers, such as a select line, does not draw them into a window


class Window(NamedTuple):
    """Its gates read only each other and its leaves. Each list has a gate after those that it reads."""

    leaves: list[int]
    fixed: list[int]  # these lead to a leaf, so a change to them could close a loop
    gates: list[int]

    @property
    def signals(self) -> list[int]:
        return [*self.leaves, *self.fixed, *self.gates]


class Graph:
    """A signal's *level* is the most gates on a path to it, and its *height* the most on a path from it."""

    def __init__(self, net: Netlist) -> None:
        self.inputs = net.inputs
        self.taps = dict(net.taps)
        self.outputs = set(net.taps.values())
        self.gates: dict[int, Gate] = {}
        self.readers: dict[int, set[int]] = {signal: set() for signal in range(net.inputs)}
        self.levels = dict.fromkeys(range(net.inputs), 0)
        self.heights = dict(self.levels)
        self._next_signal = net.inputs + len(net.gates)
        self.replace((), dict(enumerate(net.gates, net.inputs)))

    def netlist(self) -> Netlist:
        order = [*range(self.inputs), *self.in_order(self.gates)]
        numbers = {signal: n for n, signal in enumerate(order)}
        gates = [self.gates[signal].renumbered(numbers) for signal in order[self.inputs :]]
        return Netlist(self.inputs, gates, {output: numbers[tap] for output, tap in self.taps.items()})

    def new_signals(self, count: int) -> range:
        self._next_signal += count
        return range(self._next_signal - count, self._next_signal)

    def in_order(self, signals: Iterable[int]) -> list[int]:
        return sorted(signals, key=lambda signal: (self.levels[signal], signal))

    def replace(self, old: Iterable[int], new: Mapping[int, Gate]) -> None:
        """`new` has each gate after those that it reads. Whatever is then unread goes too."""
        touched = set()
        for signal in old:
            touched |= self._disconnect(signal)
        for signal, gate in new.items():
            self.gates[signal] = gate
            self.readers.setdefault(signal, set())
            self.heights.setdefault(signal, 0)
            self.levels.setdefault(signal, -1)
            for source in gate.weights:
                self.readers[source].add(signal)
            touched.update(gate.weights)
        unread = sorted(touched | new.keys())
        while unread:
            signal = unread.pop()
            if signal in self.gates and not self.readers[signal] and signal not in self.outputs:
                sources = self._disconnect(signal)
                touched |= sources
                unread += sorted(sources)
        self._settle_levels([signal for signal in new if signal in self.gates])
        self._settle_heights(touched & self.gates.keys())

    def _disconnect(self, signal: int) -> set[int]:
        sources = set(self.gates.pop(signal).weights)
        for source in sources:
            self.readers[source].discard(signal)
        return sources

    def _settle_levels(self, changed: list[int]) -> None:
        later: list[tuple[int, int]] = []
        queued: set[int] = set()  # so that a gate is not settled once for each source that has moved

        def settle(signal: int) -> None:
            level = 1 + max(map(self.levels.__getitem__, self.gates[signal].weights), default=0)
            if level != self.levels[signal]:
                self.levels[signal] = level
                for reader in self.readers[signal] - queued:
                    queued.add(reader)
                    heapq.heappush(later, (self.levels[reader], reader))

        for signal in changed:
            settle(signal)
        while later:
            signal = heapq.heappop(later)[1]
            queued.remove(signal)
            settle(signal)

    def _settle_heights(self, changed: set[int]) -> None:
        earlier = sorted((-self.levels[signal], signal) for signal in changed)
        while earlier:
            signal = heapq.heappop(earlier)[1]
            height = max((self.heights[reader] + 1 for reader in self.readers[signal]), default=0)
            if height != self.heights[signal]:
                self.heights[signal] = height
                for source in self.gates[signal].weights.keys() & self.gates.keys():
                    heapq.heappush(earlier, (-self.levels[source], source))

    def is_narrow(self, signal: int) -> bool:
        return signal in self.gates and len(self.gates[signal].weights) <= MOST_FANIN

    def window(self, root: int, most_leaves: int, most_gates: int, chance: random.Random) -> Window:
        """Grow from a gate, backwards and forwards, always by the gate that adds the fewest leaves."""
        inside: set[int] = set()
        leaves: set[int] = set()
        candidates = {root: 0.0}  # with a random number that settles ties
        forwards = chance.uniform(-0.5, 1.5)  # what a gate that is no leaf costs beside its new leaves
        # A leaf above the root may depend on it. Most windows stay clear of those, so that their gates may change.
        ceiling = self.levels[root] + chance.choice([0, 0, 1, 2, math.inf])

        def enter(signal: int) -> None:
            for reader in sorted(self.readers[signal]) if len(self.readers[signal]) <= _BUSY else ():
                if reader not in inside and self.is_narrow(reader):
                    candidates.setdefault(reader, chance.random())

        def growth(gate: int) -> int:
            sources = self.gates[gate].weights
            return sum(source not in inside and source not in leaves for source in sources) - (gate in leaves)

        def cost(gate: int) -> float:
            added = growth(gate)
            if added <= 0:
                return added - 2
            if any(self.levels[source] > ceiling and source not in inside for source in self.gates[gate].weights):
                return math.inf
            touches = gate in leaves or not inside.isdisjoint(self.gates[gate].weights)
            return added + candidates[gate] + (0 if gate in leaves else forwards) + (0 if touches else 1)

        while candidates and len(inside) < most_gates:
            costs = {gate: cost(gate) for gate in candidates}
            free = [gate for gate, value in costs.items() if value <= -2]
            for gate in free[: most_gates - len(inside)] or [min(costs, key=costs.__getitem__)]:
                if costs[gate] == math.inf or len(leaves) + growth(gate) > most_leaves:
                    return self._ordered(leaves, inside)
                del candidates[gate]
                inside.add(gate)
                if gate not in leaves:
                    enter(gate)
                leaves.discard(gate)
                for source in self.gates[gate].weights:
                    if source not in inside and source not in leaves:
                        leaves.add(source)
                        enter(source)
                        if self.is_narrow(source):
                            candidates.setdefault(source, chance.random())
        return self._ordered(leaves, inside)

    def _ordered(self, leaves: set[int], inside: set[int]) -> Window:
        lowest = min(map(self.levels.__getitem__, inside))
        before = set(leaves)  # the signals that lead to a leaf, as far back as the window reaches
        pending = list(leaves)
        while pending:
            signal = pending.pop()
            if self.levels[signal] > lowest:
                sources = self.gates[signal].weights.keys() - before
                before |= sources
                pending += sources
        return Window(sorted(leaves), self.in_order(inside & before), self.in_order(inside - before))
