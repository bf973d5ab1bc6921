"""Making a netlist smaller, window by window. Each window is run on all its rows, so no output ever changes."""

from __future__ import annotations

import random
from collections.abc import Iterator

from netspec.base.progress import stage
from netspec.numeric import jit
from netspec.synthesis.gates.annealing.rewiring import rewire
from netspec.synthesis.gates.annealing.windows import Graph, Window
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import fitted
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.tables import Table

# Work is counted in estimated seconds, so that the result does not depend on the clock.
_SECONDS_A_GATE = 0.05
_FEW_GATES = 100  # among more, each gate has more ways to be wired, and gets more work
_MOST_SECONDS = 28  # which leaves room within a minute for compiling the kernel, and for the proof
_PLAIN_SLOWNESS = 1000  # of the kernel where there is no numba
_WHOLE_SECONDS = 0.3  # at a time, for a circuit that is one window
_WINDOW_SECONDS = 3.5e-4  # for each of its gates, at 12 leaves
_CHOOSING_SECONDS = 5e-5  # likewise

_HOT, _COLD = 0.25, 0.05  # at the start and at the end, in gates
_FEWEST_LEAVES, _MOST_LEAVES = 12, 15  # of a window, likewise
_MOST_GATES = 80
_MOST_ROWS = 1 << 13  # of a circuit that is one window


def improved(net: Netlist, bounds: Bounds, effort: float, table: Table | None = None) -> Netlist:
    """A netlist within the bounds, as this one must be, with no more gates. A table allows its don't-cares."""
    count = len(net.gates)
    seconds = effort * min(_MOST_SECONDS, _SECONDS_A_GATE * count * max(1, count / _FEW_GATES))
    if not seconds:
        return net
    if not jit.enabled():
        seconds /= _PLAIN_SLOWNESS
    graph = Graph(net)
    chance = random.Random(0)
    rows = table.rows if table else 1 << net.inputs
    whole = rows <= _MOST_ROWS and all(map(graph.is_narrow, graph.gates))
    roots = _in_turn(graph, chance)
    spent = 0.0
    with stage("Rewiring gates", 100) as progress:
        while (done := spent / seconds) < 1:
            if whole:
                window = Window(list(range(net.inputs)), [], graph.in_order(graph.gates))
                share = _WHOLE_SECONDS
            elif (root := next(roots, None)) is None:
                break
            else:
                leaves = _FEWEST_LEAVES + int((_MOST_LEAVES - _FEWEST_LEAVES + 1) * done)
                window = graph.window(root, leaves, _MOST_GATES, chance)
                share = _WINDOW_SECONDS * len(window.gates) * 1.5 ** max(0, len(window.leaves) - 12)
                spent += _CHOOSING_SECONDS * (len(window.gates) + len(window.fixed) + 10)
            share = min(share, seconds / 8)
            heat = _HOT + (_COLD - _HOT) * done
            rewire(graph, window, bounds, table if whole else None, share, heat, chance.getrandbits(62))
            spent += share
            progress.done = int(100 * done)
    rewired = graph.netlist()
    return min(filter(bounds.hold, (fitted(rewired, bounds), rewired, net)), key=lambda each: each.cost)


def _in_turn(graph: Graph, chance: random.Random) -> Iterator[int]:
    """Each gate that can be in a window, again and again."""
    while narrow := [signal for signal in sorted(graph.gates) if graph.is_narrow(signal)]:
        yield from filter(graph.is_narrow, chance.sample(narrow, len(narrow)))
