"""Making a netlist smaller by solving its gates again from other signals."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from netspec.numeric.exact import Bools
from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.one_gate.fitting import Goal
from netspec.synthesis.gates.tables import Table

_MOST_SIGNALS = 160  # that a gate is solved from


def _columns(net: Netlist, table: Table, allowance: Allowance) -> list[Bools]:
    allowance.spend(sum(len(gate.weights) + 20 for gate in net.gates) * (2e-6 + 2.5e-10 * table.rows))
    return net.columns(table.x)


def _goal(net: Netlist, table: Table, columns: list[Bools], signal: int) -> Goal:
    """What a gate must keep doing. Only one that nothing reads may use its outputs' don't-cares."""
    if any(signal in gate.weights for gate in net.gates):
        return Goal(columns[signal], ~columns[signal])
    outputs = [n for n, tap in net.taps.items() if tap == signal]
    return Goal(table.on[outputs].max(axis=0, initial=False), table.off[outputs].max(axis=0, initial=False))


def pruned(net: Netlist, table: Table, allowance: Allowance) -> Netlist:
    """Without each hidden gate whose readers can all do without it."""
    net = net.copy()
    with suppress(OutOfTime):
        columns = _columns(net, table, allowance)
        hidden = [signal for signal in range(net.inputs, len(columns)) if signal not in net.taps.values()]
        removed: set[int] = set()
        goals: dict[int, Goal] = {}
        for signal in hidden:
            allowance.spend(2e-7 * len(net.gates))
            readers = {n: gate for n, gate in enumerate(net.gates, net.inputs) if signal in gate.weights}
            for reader in readers.keys() - removed:
                if reader not in goals:
                    allowance.spend(2e-4 + 3e-9 * table.rows)
                    goals[reader] = _goal(net, table, columns, reader)
                # A gate that nothing reads may differ from its column by now, so it stays unread.
                usable = [
                    n for n in range(reader) if n not in removed and n != signal and not _has_dont_cares(goals.get(n))
                ]
                if len(usable) > _MOST_SIGNALS:
                    usable = [n for n in usable if n < net.inputs or n in readers[reader].weights]
                found = goals[reader].solve(columns, usable, allowance) if len(usable) <= _MOST_SIGNALS else None
                if not isinstance(found, Gate):
                    break
                readers[reader] = found
            else:
                removed.add(signal)
                for reader, gate in readers.items():
                    net.gates[reader - net.inputs] = gate
                    for source in gate.weights:
                        goals.setdefault(source, Goal(columns[source], ~columns[source]))
    return net.swept()


def _has_dont_cares(goal: Goal | None) -> bool:
    return goal is not None and not (goal.on | goal.off).all()


def lightened(net: Netlist, table: Table, settled: Collection[int], allowance: Allowance) -> Netlist:
    """With fewer and smaller weights, heaviest gate first. The gates of `settled` outputs stay as they are."""
    net = net.copy()
    with suppress(OutOfTime):
        columns = _columns(net, table, allowance)
        kept = {net.taps[n] for n in settled}
        for signal, gate in sorted(enumerate(net.gates, net.inputs), key=lambda pair: -pair[1].total):
            if signal not in kept:
                allowance.spend(2e-4 + 3e-9 * table.rows)
                net.gates[signal - net.inputs] = _goal(net, table, columns, signal).lightened(gate, columns, allowance)
    return net.swept()
