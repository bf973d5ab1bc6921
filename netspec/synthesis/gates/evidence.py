"""What any network for some outputs must have: a number of gates, and inputs that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.mapping.cuts import cone
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.tables import Table, packed

_POINTS = 32  # whose neighbours are tried together
_MOST_WORK = 30_000_000  # inputs times connections, which bounds the memory
_PATIENCE = 30  # rounds that find no new input


def fewest_gates(table: Table, single: Sequence[int], bounds: Bounds) -> int:
    """A lower bound, given the outputs that are threshold functions.

    Outputs that disagree on some row each need a gate of their own. The first gate of all reads only inputs, so
    it is one more if no output is a single gate. And an output's inputs must all reach it.
    """
    on, off = np.packbits(table.on, axis=1), np.packbits(table.off, axis=1)
    apart: list[int] = []
    for n in range(len(on)):
        if (on[apart] & off[n] | off[apart] & on[n]).any(axis=1).all():
            apart.append(n)
    least = len(apart) if single else len(apart) + 1
    if bounds.fanin is not None and bounds.fanin > 1:
        widest = max((len(table.supports[n]) for n in range(len(on)) if table.is_complete(n)), default=1)
        least = max(least, _gates_to_read(widest, bounds.fanin))
    return least


def fewest_without_table(net: Netlist, bounds: Bounds) -> int:
    """The same bounds, from some rows of a netlist. Each is worked out only where the netlist is near it."""
    least = 1
    if len(net.gates) <= 2 * len(net.taps):
        rng = np.random.default_rng(0)
        columns = net.columns(rng.random((net.inputs, 512), np.float32) < rng.random(512))
        least = len({columns[tap].tobytes() for tap in net.taps.values()})
    if bounds.fanin is not None and bounds.fanin > 1:
        widths = read_inputs(net)
        output = max(widths, key=widths.__getitem__)
        if len(net.gates) <= 2 * _gates_to_read(widths[output], bounds.fanin):
            raising, lowering = influence(net, output, widths[output] - 1, Allowance(0.3))
            least = max(least, _gates_to_read(len(raising | lowering), bounds.fanin))
    return least


def _gates_to_read(inputs: int, fanin: int) -> int:
    """g gates bring together at most g (fanin - 1) + 1 inputs."""
    return -(-(inputs - 1) // (fanin - 1))


def read_inputs(net: Netlist) -> dict[int, int]:
    """For each output, the number of inputs that have a path to it."""
    supports = [1 << n for n in range(net.inputs)]
    for gate in net.gates:
        supports.append(reduce(or_, map(supports.__getitem__, gate.weights), 0))
    return {output: supports[tap].bit_count() for output, tap in net.taps.items()}


def needed_inputs(table: Table, output: int) -> int:
    """How many inputs each are the only difference between a row that is on and one that is off."""
    if table.is_complete(output):
        return len(table.supports[output])
    on, off = (set(map(packed, table.x[:, side[output]].T)) for side in (table.on, table.off))
    fewer, more = sorted((on, off), key=len)
    return sum(any(row ^ 1 << n in more for row in fewer) for n in table.supports[output])


class Influence(NamedTuple):
    """Inputs that were seen to raise an output when they alone were raised, and to lower it."""

    raising: set[int]
    lowering: set[int]


def influence(net: Netlist, output: int, enough: int, allowance: Allowance) -> Influence:
    """Climbs towards rows where many inputs matter, until more than `enough` have."""
    tap = net.taps[output]
    gates = {signal: net.gates[signal - net.inputs] for signal in cone(net, tap)}
    inputs = sorted({source for gate in gates.values() for source in gate.weights if source < net.inputs})
    count = len(inputs)
    numbers = {signal: n for n, signal in enumerate([*inputs, *gates])}
    own = Netlist(count, [gate.renumbered(numbers) for gate in gates.values()])
    work = sum(len(gate.weights) + 2 for gate in own.gates)
    found = Influence(set(), set())
    if not count or count * work > _MOST_WORK:
        return found
    rng = np.random.default_rng(0)
    points = rng.random((_POINTS, count)) < np.linspace(0, 1, _POINTS)[:, None]
    wishes = {tap: True}  # what each signal should be, to make the output fire
    for signal, gate in reversed(gates.items()):
        for source, weight in gate.weights.items():
            wishes.setdefault(source, wishes[signal] == (weight > 0))
    points[1] = [wishes[n] for n in inputs]
    points[2] = ~points[1]
    flips = np.eye(count, count + 1, dtype=bool)  # the last column is the point itself
    idle = 0
    while idle < _PATIENCE and len(found.raising | found.lowering) <= enough and allowance.seconds > 0:
        allowance.charge(3e-4 + work * (3e-6 + 1e-8 * count) + 2e-8 * count**2)
        rows = (points.T[:, :, None] ^ flips[:, None, :]).reshape(count, -1)
        fires = own.columns(rows)[-1].reshape(_POINTS, count + 1)
        matters = fires[:, :-1] != fires[:, -1:]
        agrees = points == fires[:, -1:]
        before = len(found.raising) + len(found.lowering)
        found.raising.update(inputs[n] for n in np.flatnonzero((matters & agrees).any(axis=0)))
        found.lowering.update(inputs[n] for n in np.flatnonzero((matters & ~agrees).any(axis=0)))
        idle = idle + 1 if len(found.raising) + len(found.lowering) == before else 0
        best = matters.sum(axis=1).argmax()
        # Changing only inputs that do not matter here tends to keep those that do.
        changes = (rng.random((_POINTS, count)) < rng.random((_POINTS, 1))) & ~matters[best]
        changes[-_POINTS // 4 :] = rng.random((_POINTS // 4, count)) < 2 / count
        points = points[best] ^ changes
    return found
