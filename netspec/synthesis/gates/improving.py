"""Making a netlist smaller, window by window. Each window is run on all its rows, so no output ever changes."""

from __future__ import annotations

import random
from functools import cache

import numpy as np

from netspec.base.progress import stage
from netspec.numeric import jit
from netspec.numeric.exact import Bools, Ints
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.fitting_kernel import HALF, RANDOM, Gates, Scratch
from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.rewiring_kernel import Wiring, anneal
from netspec.synthesis.gates.tables import Table, every_row
from netspec.synthesis.gates.windows import MOST_FANIN, Graph, Window

P = dict(spread=0.6, wire=0.02, appeal=0.3, drop=0.7, expand=0.3, swaps=1, noise=0.6, split=0.2, attempts=12, trial=0.3, slack=1, slackp=0.02,
  hot=0.08, cold=0.02, leaves=12, gates=80, per=200_000, whole=2e8, seed=0)
_WORK_A_SECOND = 1e9  # the kernel counts its work in about nanoseconds
_SECONDS_A_GATE = 0.03
_MOST_SECONDS = 35
_PLAIN_SLOWNESS = 1000  # of the kernel where there is no numba
_FAR = 1 << 40  # a weight or a depth that is no limit


def improved(net: Netlist, bounds: Bounds, effort: float, table: Table | None = None) -> Netlist:
    """A netlist within the bounds, as this one must be, with no more gates. A table allows its don't-cares."""
    work = effort * min(_MOST_SECONDS, _SECONDS_A_GATE * len(net.gates)) * _WORK_A_SECOND
    if not work:
        return net
    if not jit.enabled():
        work /= _PLAIN_SLOWNESS
    graph = Graph(net)
    chance = random.Random(P["seed"])
    rows = table.rows if table else 1 << net.inputs
    whole = rows <= 1 << P["leaves"] and all(map(graph.is_narrow, graph.gates))
    roots: list[int] = []
    done = 0
    with stage("Rewiring gates", 100) as progress:
        while done < work:
            heat = P["hot"] + (P["cold"] - P["hot"]) * done / work
            if whole:
                window = Window(list(range(net.inputs)), [], graph.in_order(graph.gates))
                share = P["whole"]
            else:
                roots = roots or chance.sample(sorted(graph.gates), len(graph.gates))
                root = roots.pop()
                done += 1000
                if not graph.is_narrow(root):
                    continue
                window = graph.window(root, P["leaves"], P["gates"], chance)
                share = P["per"] * len(window.gates)
                done += 30_000 * (len(window.gates) + 10)
            share = int(min(share, work / 8))
            if window.gates:
                _rewire(graph, window, bounds, table if whole else None, share, heat, chance.getrandbits(62))
            done += share
            progress.done = min(100, int(100 * done / work))
    return min(_without_copies(graph.netlist(), bounds), net, key=lambda each: len(each.gates))


def _words(rows: Bools) -> Ints:
    """64 rows to a word. The last word is filled with copies of the first rows."""
    count = -(-rows.shape[1] // 64) * 64
    filled = np.ascontiguousarray(rows[:, np.arange(count) % rows.shape[1]])
    return np.packbits(filled, axis=1, bitorder="little").view(np.int64)


@cache
def _every_row(leaves: int) -> Ints:
    return _words(every_row(leaves)) if leaves else np.zeros((0, 1), np.int64)


def _rewire(graph: Graph, window: Window, bounds: Bounds, table: Table | None, work: int, heat: float, seed: int) -> None:
    signals = [*window.leaves, *window.fixed, *window.gates]
    places = {signal: n for n, signal in enumerate(signals)}
    sources = len(signals) - len(window.gates)
    room = len(signals) + 8 + len(window.gates) // 8  # for new gates
    given = _words(table.x) if table else _every_row(len(window.leaves))
    words = given.shape[1]

    def zeros(*shape: int) -> Ints:
        return np.zeros(shape, np.int64)

    gates = Gates(zeros(2 * room, words), zeros(room), zeros(room, 2 * MOST_FANIN + 1), zeros(room, 2 * MOST_FANIN + 1), zeros(room), zeros(room))
    gates.values[: len(given)] = given
    for place, signal in enumerate(signals[len(given) :], len(given)):
        gate = graph.gates[signal]
        terms = sorted(gate.weights.items(), key=lambda term: -abs(term[1]))
        gates.literals[place, : len(terms)] = [2 * places[source] + (weight < 0) for source, weight in terms]
        gates.weights[place, : len(terms)] = [abs(weight) for _, weight in terms]
        gates.sizes[place] = len(terms)
        gates.thresholds[place] = gate.threshold - sum(min(0, weight) for _, weight in terms)

    depth = bounds.depth or _FAR
    knobs = np.array([P[k] for k in "spread wire appeal drop expand swaps noise split attempts trial slack slackp".split()], float)
    wiring = Wiring(
        len(given), sources, min(bounds.fanin or _FAR, MOST_FANIN), bounds.weight or _FAR, zeros(room, words), zeros(room), np.ones(room),
        zeros(room), np.full(room, depth, np.int64), zeros(room), np.arange(sources, sources + room, dtype=np.int64), zeros(room),
        zeros(room, 3 + 2 * gates.literals.shape[1]), knobs,
    )
    inside = set(window.gates)
    for place, signal in enumerate(signals):
        outside = graph.readers[signal] - inside if place >= sources else ()
        wiring.readers[place] = len(graph.readers[signal]) + (signal in graph.outputs)
        wiring.prices[place] = signal >= graph.inputs and signal not in graph.outputs
        wiring.levels[place] = graph.levels[signal]
        wiring.deadlines[place] = depth - max((graph.heights[reader] + 1 for reader in outside), default=0)
        wiring.needed[place] = -1 if outside or (signal in graph.outputs and not table) else 0
    if table:
        for output, cared in zip(graph.taps, _words(table.on | table.off)[list(graph.taps)], strict=True):
            wiring.needed[places[graph.taps[output]]] |= cared
    width = gates.literals.shape[1]
    scratch = Scratch(zeros(8), zeros(words), zeros(room), np.ones(room), zeros(room), zeros(width), zeros(width), zeros(2 * HALF),
        np.full((width + 1, words), -1, np.int64), zeros(2 * (room + width)))
    scratch.state[RANDOM] = seed
    alive = anneal(gates, wiring, scratch, len(window.gates), work, heat, heat)

    signals += range(graph.next_signal, graph.next_signal + room - len(signals))
    graph.next_signal = signals[-1] + 1
    new = {}
    for place, size, threshold, *rest in wiring.best[:alive].tolist():
        terms = zip(rest[:size], rest[width:], strict=False)
        weights = {signals[literal >> 1]: -weight if literal & 1 else weight for literal, weight in terms}
        new[signals[place]] = Gate(weights, threshold + sum(min(0, weight) for weight in weights.values()))
    graph.replace(window.gates, new)


def _without_copies(net: Netlist, bounds: Bounds) -> Netlist:
    """An output whose gate only repeats another gate takes that one."""
    taps = dict(net.taps)
    for output, tap in taps.items():
        gate = net.gates[tap - net.inputs]
        if len(gate.weights) == 1:
            ((source, weight),) = gate.weights.items()
            if source >= net.inputs and 0 < gate.threshold <= weight:
                taps[output] = source
    return Netlist(net.inputs, net.gates, taps).swept()
