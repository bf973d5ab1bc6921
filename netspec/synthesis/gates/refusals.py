"""Limits that cannot be met. `Impossible` is raised only with a proof."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from netspec.base.lazy import has_library
from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.solve.integer import bounded_weights
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.evidence import influence, needed_inputs, read_inputs
from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate, Netlist, literal
from netspec.synthesis.gates.one_gate.fitting import Goal
from netspec.synthesis.gates.one_gate.threshold import Verdict, Witness, gate_of
from netspec.synthesis.gates.tables import Table

_MOST_WEIGHT = 10_000  # of an integer program that is trusted to say that it has no solution
_MOST_SOLVED = 64  # its inputs
_NO_GATE = "is not a threshold function, so no single gate gives it"


@dataclass
class Impossible(Exception):
    output: int
    limits: tuple[str, ...]  # the fields of `Bounds` that together rule it out
    reason: str  # it follows the output's name
    least_depth: int = 0  # that the same proof does not rule out
    witness: Witness | None = None


@dataclass
class NotFound(Exception):
    limit: str
    reached: int


def _reach(bounds: Bounds, inputs: int) -> int:
    """The most inputs that can affect one output."""
    if bounds.fanin is None:
        return inputs
    return int(min(inputs, bounds.fanin ** min(bounds.depth or 64, 64)))


def _refuse_needs(output: int, needed: int, exactly: bool, bounds: Bounds) -> None:
    if needed <= (reach := _reach(bounds, needed)):
        return
    depends = f"depends on {'' if exactly else 'at least '}{needed:,} inputs"
    if bounds.fanin == 1:
        raise Impossible(output, ("fanin",), f"{depends}, and gates that read one signal cannot combine them")
    least = next(depth for depth in range(1, 65) if _reach(bounds._replace(depth=depth), needed) == needed)
    raise Impossible(output, ("fanin", "depth"), f"{depends}, and at most {reach:,} can reach it", least)


def refuse_from_table(table: Table, verdicts: Sequence[Verdict], bounds: Bounds) -> None:
    reach = _reach(bounds, len(table.x))
    if reach < len(table.x):
        needs = {n: needed_inputs(table, n) for n, support in enumerate(table.supports) if len(support) > reach}
        if needs:
            output = max(needs, key=needs.__getitem__)
            _refuse_needs(output, needs[output], table.is_complete(output), bounds)
    for output, verdict in enumerate(verdicts):
        if isinstance(verdict, Witness) and bounds.fanin == 1:
            raise Impossible(output, ("fanin",), "is not a constant, an input or its negation")
        if isinstance(verdict, Witness) and bounds.depth == 1:
            raise Impossible(output, ("depth",), _NO_GATE, 2, verdict)


def refuse_from_netlist(net: Netlist, bounds: Bounds) -> None:
    """By rows that show which inputs matter. It may miss some, and then the search is left to try."""
    reach = _reach(bounds, net.inputs)
    if reach == net.inputs and bounds.depth != 1:
        return
    levels = net.levels()
    allowance = Allowance(3)
    for output, width in sorted(read_inputs(net).items(), key=lambda pair: -pair[1]):
        suspect = width > reach or (bounds.depth == 1 and levels[net.taps[output]] > 1)
        if suspect and allowance.seconds > 0:
            # At depth 1 it goes on when every input has mattered, in case one does so both ways.
            raising, lowering = influence(net, output, width if bounds.depth == 1 else width - 1, allowance)
            needed = len(raising | lowering)
            _refuse_needs(output, needed, needed == width, bounds)
            if bounds.depth == 1 and raising & lowering:
                raise Impossible(output, ("depth",), f"{_NO_GATE}: one input can both raise it and lower it", 2)


def one_level(table: Table, single: Netlist, bounds: Bounds, effort: float) -> Netlist | None:
    """A gate within the bounds for each output, given one for each without them. None if that is left undecided."""
    net = Netlist(single.inputs)
    allowance = Allowance(2 + 5 * effort)
    for output, tap in single.taps.items():
        gate: Gate | None = single.gates[tap - single.inputs]
        if gate and not bounds.fits(gate):
            gate = _literal(table, output) if bounds.fanin == 1 else _bounded_gate(table, output, bounds, allowance)
        if gate:
            net.taps[output] = net.add(gate)
    return net.swept() if len(net.taps) == len(single.taps) else None


def _literal(table: Table, output: int) -> Gate:
    goal = Goal(table.on[output], table.off[output])
    for gate in (NEVER, ALWAYS, *(literal(n, value) for n in range(len(table.x)) for value in (True, False))):
        if goal.met_by(gate, table.x, Allowance()):
            return gate
    raise Impossible(output, ("fanin",), "is not a constant, an input or its negation")


def _bounded_gate(table: Table, output: int, bounds: Bounds, allowance: Allowance) -> Gate | None:
    signals = table.supports[output] if table.is_complete(output) else list(range(len(table.x)))
    if len(signals) > _MOST_SOLVED or not has_library("scipy"):
        return None
    fanin = min(bounds.fanin or len(signals), len(signals))
    # Muroga's bound on the weights that a threshold function needs.
    heaviest = min(bounds.weight or np.inf, np.ceil((fanin + 1) ** ((fanin + 1) / 2) / 2**fanin))
    goal = Goal(table.on[output], table.off[output], 32)
    with suppress(OutOfTime):
        while True:
            found = bounded_weights(goal.signed(table.x, signals), int(min(heaviest, _MOST_WEIGHT)), fanin, allowance)
            if found is False and heaviest <= _MOST_WEIGHT:
                limits = tuple(name for name, value in bounds._asdict().items() if value is not None)
                raise Impossible(output, limits, "is a threshold function, but no gate within these limits gives it", 2)
            if isinstance(found, bool):
                return None
            gate = gate_of(signals, found[:-1], -found[-1])
            if goal.met_by(gate, table.x, allowance) and bounds.fits(gate):
                return gate
    return None
