"""One window of a netlist, turned into arrays for the annealing kernel and back."""

from __future__ import annotations

from functools import cache

import numpy as np

from netspec.numeric.exact import Bools, Ints
from netspec.synthesis.gates.annealing.fitting_kernel import HALF, RANDOM, STATE, Gates, Scratch
from netspec.synthesis.gates.annealing.rewiring_kernel import Wiring, anneal
from netspec.synthesis.gates.annealing.windows import MOST_FANIN, Graph, Window
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.netlist import Gate
from netspec.synthesis.gates.tables import Table, every_row

_WORK_A_SECOND = 5.5e8  # in the kernel's own units
_FAR = 1 << 20  # a weight or a depth that is no limit
_WIDTH = 2 * MOST_FANIN + 1  # literals of a candidate: a gate's, those of one that it reads, and a new gate


def rewire(
    graph: Graph, window: Window, bounds: Bounds, table: Table | None, seconds: float, heat: float, seed: int
) -> None:
    """With a table, the window is the whole circuit, and is run on the table's rows."""
    if not window.gates:
        return
    signals = window.signals
    room = len(signals) + 8 + len(window.gates) // 8  # for new gates, and the candidate
    gates = _gates(graph, signals, _words(table.x) if table else _every_row(len(window.leaves)), room)
    wiring = _wiring(graph, window, bounds, table, room, gates.values.shape[1])
    scratch = _scratch(room, gates.values.shape[1], seed)
    alive = anneal(gates, wiring, scratch, len(window.gates), int(seconds * _WORK_A_SECOND), heat)

    signals += graph.new_signals(room - len(signals))
    new = {}
    for place, size, threshold, *rest in wiring.best[:alive].tolist():
        terms = zip(rest[:size], rest[_WIDTH:], strict=False)
        weights = {signals[literal >> 1]: -weight if literal & 1 else weight for literal, weight in terms}
        new[signals[place]] = Gate.of_positive(weights, threshold)
    graph.replace(window.gates, new)


def _zeros(*shape: int) -> Ints:
    return np.zeros(shape, np.int64)


def _words(rows: Bools) -> Ints:
    """64 rows to a word. The last word is filled with copies of the first rows."""
    count = -(-rows.shape[1] // 64) * 64
    filled = np.ascontiguousarray(rows[:, np.arange(count) % rows.shape[1]])
    return np.packbits(filled, axis=1, bitorder="little").view(np.int64)


@cache
def _every_row(leaves: int) -> Ints:
    return _words(every_row(leaves)) if leaves else _zeros(0, 1)


def _gates(graph: Graph, signals: list[int], given: Ints, room: int) -> Gates:
    """`given` has the values of the leaves, which are the first signals."""
    values = _zeros(2 * room, given.shape[1])
    values[: len(given)] = given
    gates = Gates(values, _zeros(room), _zeros(room, _WIDTH), _zeros(room, _WIDTH), _zeros(room), _zeros(room))
    places = {signal: place for place, signal in enumerate(signals)}
    for place, signal in enumerate(signals[len(given) :], len(given)):
        gate = graph.gates[signal]
        terms = sorted(gate.weights.items(), key=lambda term: -abs(term[1]))
        gates.literals[place, : len(terms)] = [2 * places[source] + (weight < 0) for source, weight in terms]
        gates.weights[place, : len(terms)] = [abs(weight) for _, weight in terms]
        gates.sizes[place] = len(terms)
        gates.thresholds[place] = gate.positive()[1]
    return gates


def _wiring(graph: Graph, window: Window, bounds: Bounds, table: Table | None, room: int, words: int) -> Wiring:
    signals = window.signals
    sources = len(signals) - len(window.gates)
    depth = bounds.depth or _FAR
    wiring = Wiring(
        leaves=len(window.leaves),
        sources=sources,
        max_fanin=min(bounds.fanin or _FAR, MOST_FANIN),
        max_weight=min(bounds.weight or _FAR, _FAR),
        needed=_zeros(room, words),
        readers=_zeros(room),
        prices=np.ones(room),
        levels=_zeros(room),
        deadlines=np.full(room, depth, np.int64),
        latest=_zeros(room),
        order=np.arange(sources, sources + room, dtype=np.int64),
        later=_zeros(room),
        best=_zeros(room, 3 + 2 * _WIDTH),
    )
    inside = set(window.gates)
    for place, signal in enumerate(signals):
        is_output = signal in graph.outputs
        outside = graph.readers[signal] - inside if signal in inside else ()
        wiring.readers[place] = len(graph.readers[signal]) + is_output
        wiring.prices[place] = signal >= graph.inputs and not is_output
        wiring.levels[place] = graph.levels[signal]
        wiring.deadlines[place] = depth - max((graph.heights[reader] + 1 for reader in outside), default=0)
        wiring.needed[place] = -1 if outside or (is_output and not table) else 0
    if table:
        places = {signal: place for place, signal in enumerate(signals)}
        cared = _words(table.on | table.off)
        for output, tap in graph.taps.items():
            wiring.needed[places[tap]] |= cared[output]
    return wiring


def _scratch(room: int, words: int, seed: int) -> Scratch:
    state = _zeros(STATE)
    state[RANDOM] = seed
    return Scratch(
        state=state,
        care=_zeros(words),
        divisors=_zeros(room),
        appeal=np.ones(room),
        samples=_zeros(room),
        chosen=_zeros(_WIDTH),
        fitted=_zeros(_WIDTH),
        bits=(1 << np.arange(HALF, dtype=np.int64)).astype(np.int32),
        rivals=np.zeros(HALF, np.int32),
        on_sums=np.zeros(HALF, np.int32),
        off_sums=np.zeros(HALF, np.int32),
        products=np.full((_WIDTH + 1, words), -1, np.int64),
        stack=_zeros(2 * (room + _WIDTH)),
    )
