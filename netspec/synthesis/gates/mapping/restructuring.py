"""Building a netlist again from cuts and chains: with fewer gates, or with fewer levels."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import split
from netspec.synthesis.gates.building.wiring import at_least, literals_of, substituted
from netspec.synthesis.gates.mapping.chains import Chain, LookAhead
from netspec.synthesis.gates.mapping.choices import Choices
from netspec.synthesis.gates.mapping.cuts import Cut, cuts, flat, function, one_gate
from netspec.synthesis.gates.netlist import Gate, Netlist

_MOST_FLATTENED = 256  # literals of an AND that is gathered from several
_MOST_COLLAPSED = 14  # inputs of an output that is made again as one cover
_MOST_CUBES = 24  # of the cover of any other cut
_GATE_SECONDS = 4e-4  # of rebuilding one gate without its cuts
_CUT_SECONDS = 1e-4


def mapped(net: Netlist, bounds: Bounds) -> Netlist:
    """Covered by few of its cuts that are threshold functions."""
    choices = Choices(net.inputs, bounds)
    literals = choices.inputs
    widest = min(bounds.fanin or 6, 6)
    for signal, gate in enumerate(net.gates, net.inputs):
        ways = [split(choices, substituted(gate, literals))]
        for cut in cuts(net, signal, widest + 1, len, 14):
            if len(leaves := sorted(cut)) <= widest and cut != gate.weights.keys():
                found = one_gate(choices, function(net, signal, leaves), [literals[leaf] for leaf in leaves])
                ways += [found] if found else []
        literals.append(choices.either(ways))
    found_net = choices.chosen({output: literals[tap] for output, tap in net.taps.items()}, inf)
    return min(net, found_net, key=lambda each: len(each.gates))


def shallower(net: Netlist, bounds: Bounds, allowance: Allowance) -> Netlist:
    """Within the depth, or else as near as it gets.

    The rounds do not depend on the depth that is asked for, so a depth that was reached can be asked for.
    """
    assert bounds.depth is not None
    best = net
    stalled = 0
    lateness = inf
    while best.depth > bounds.depth and stalled < 2 and allowance.seconds > 0:
        speeding = _Speeding(net, bounds, allowance)
        outputs = {output: speeding.literals[tap] for output, tap in net.taps.items()}
        levels = sorted(map(speeding.choices.arrival, outputs.values()))
        net = speeding.choices.chosen(outputs, max(bounds.depth, levels[-1]))
        now = levels[-1] + levels.count(levels[-1]) / (len(levels) + 1)
        stalled = 0 if now < lateness else stalled + 1
        lateness = min(lateness, now)
        best = min(best, net, key=lambda each: each.depth)
    return best


class _Speeding:
    """One round: each gate gets other ways to make it, from signals that are ready sooner."""

    def __init__(self, net: Netlist, bounds: Bounds, allowance: Allowance) -> None:
        self.net = net
        self.levels = net.levels()
        self.choices = Choices(net.inputs, bounds)
        self.look_ahead = LookAhead(self.choices)
        self.literals = self.choices.inputs
        self.arrivals = [0] * net.inputs
        self.chains: dict[int, Chain] = {}
        self.factors: dict[tuple[int, bool], list[Gate]] = {}  # literals whose AND is a signal, or its negation
        self.allowance = allowance
        supports: list[Cut | None] = [frozenset([n]) for n in range(net.inputs)]
        outputs = set(net.taps.values())
        tries = int(max(3, min(16, allowance.seconds / 2 / _CUT_SECONDS / len(net.gates))))
        for signal, gate in enumerate(net.gates, net.inputs):
            supports.append(_support([supports[source] for source in gate.weights]))
            before = len(self.choices.levels)
            own = substituted(gate, self.literals)
            ways = [split(self.choices, own), *self._along_chain(signal, gate, own), *self._gathered(signal, gate)]
            if self.levels[signal] > 1 and allowance.seconds > 0:
                ways += self._from_cuts(signal, tries, min(map(self.choices.arrival, ways)))
                if signal in outputs and (support := supports[signal]):
                    ways += self._from_cut(signal, support, 1024, min(map(self.choices.arrival, ways)))
            self.literals.append(self.choices.either(ways))
            self.arrivals.append(self.choices.arrival(self.literals[signal]))
            allowance.charge(_GATE_SECONDS + 1e-4 * (len(self.choices.levels) - before) + 2e-5 * len(gate.weights))

    def _along_chain(self, signal: int, gate: Gate, own: Gate) -> Iterator[Gate]:
        """Each gate continues the chain of its latest signal."""
        latest = max(gate.weights, key=lambda source: (self.levels[source], self.arrivals[source]), default=-1)
        if latest in self.chains and not own.weights.keys().isdisjoint(self.literals[latest].weights):
            self.chains[signal] = self.look_ahead.extended(self.chains[latest], self.literals[latest], own)
            yield from self.look_ahead.ways(self.chains[signal])
        else:
            self.chains[signal] = self.look_ahead.started(own)

    def _gathered(self, signal: int, gate: Gate) -> Iterator[Gate]:
        """ANDs of ANDs, and ORs of ORs, as one balanced tree."""
        for plain in (True, False):
            terms, threshold = literals_of(gate if plain else ~gate)
            if not terms or threshold != gate.total:
                continue
            factors = []
            for each, _ in terms:
                ((source, sign),) = each.weights.items()
                factors += self.factors.get((source, sign > 0)) or [substituted(each, self.literals)]
            if len(factors) > _MOST_FLATTENED:
                factors = [substituted(each, self.literals) for each, _ in terms]
            self.factors[signal, plain] = factors
            if len(factors) > len(terms):
                self.allowance.charge(2e-5 * len(factors))
                found = split(self.choices, at_least(len(factors), factors))
                yield found if plain else ~found

    def _from_cuts(self, signal: int, tries: int, arrival: int) -> Iterator[Gate]:
        def lateness(cut: Cut) -> tuple[int, int]:
            return sum(3 ** self.arrivals[leaf] for leaf in cut), len(cut)

        widest = 8 if (self.choices.bounds.fanin or 8) < 8 else 10
        for cut in cuts(self.net, signal, widest, lateness, tries):
            self.allowance.charge(_CUT_SECONDS / 3)
            for way in self._from_cut(signal, cut, _MOST_CUBES, arrival):
                arrival = min(arrival, self.choices.arrival(way))
                yield way

    def _from_cut(self, signal: int, cut: Cut, most_cubes: int, arrival: int) -> Iterator[Gate]:
        """`arrival` is of the fastest way so far. One gate may be as slow, but more must be faster."""
        latest = max((self.arrivals[leaf] for leaf in cut), default=0)
        if not cut or latest > arrival:
            return
        leaves = sorted(cut, key=lambda leaf: (-self.arrivals[leaf], leaf))
        truth = function(self.net, signal, leaves)
        literals = [self.literals[leaf] for leaf in leaves]
        self.allowance.charge(_CUT_SECONDS)
        if found := one_gate(self.choices, truth, literals):
            yield found
        elif latest < arrival:
            self.allowance.charge(most_cubes * 2e-5)
            yield from flat(self.choices, truth, literals, most_cubes, arrival)


def _support(parts: list[Cut | None]) -> Cut | None:
    """The inputs that any of the parts reads. None stands for many."""
    found: Cut = frozenset()
    for part in parts:
        if part is None or len(found := found | part) > _MOST_COLLAPSED:
            return None
    return found
