"""The best of several constructions from a table, with any fan-in, weight and depth."""

from __future__ import annotations

from operator import attrgetter

from netspec.base import limits
from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.from_table.cascade import cascade, products
from netspec.synthesis.gates.from_table.counting import counting
from netspec.synthesis.gates.from_table.covers import Cover, most_cubes
from netspec.synthesis.gates.from_table.pruning import lightened, pruned
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.one_gate.threshold import Verdict, Witness, decide
from netspec.synthesis.gates.tables import Table

_COST = attrgetter("cost")


def unbounded(table: Table, single: Netlist, known: Netlist | None, least: int, effort: float) -> Netlist:
    """`known` is any netlist for all the outputs, to start from. No netlist has fewer gates than `least`."""
    if len(single.taps) == len(table.on):
        return single

    # The searches below may finish only some of the outputs. The direct construction supplies the rest.
    best = direct = pruned(_direct(table, single, known, effort), table, Allowance(0.5 * effort))
    if len(best.gates) > least + len(table.x) and len(table.x) <= limits.TRUTH_INPUTS:
        grown = products(table, single, Allowance(2 * effort))
        if len(grown.taps) > len(single.taps):
            best = min(best, pruned(grown.completed(direct), table, Allowance(effort)), key=_COST)

    growing = Allowance(2.5 * effort)
    pruning = Allowance(effort)
    seed = 0
    last_gain = 0  # the seed that last saved a gate
    # Small networks settle within a few tries, and should not wait for more.
    while growing.seconds > 0 and seed - last_gain < effort * 2 * (len(best.gates) - least):
        grown = cascade(table, single, len(best.gates) + 4, seed, growing)
        if len(grown.taps) > len(single.taps):
            grown = pruned(grown.completed(direct), table, pruning)
            if len(grown.gates) < len(best.gates):
                last_gain = seed
            best = min(best, grown, key=_COST)
        seed += 1
    return lightened(best, table, single.taps, Allowance(0.7 * effort))


def single_gates(table: Table, allowance: Allowance) -> tuple[Netlist, list[Verdict]]:
    """A netlist for the outputs that are one gate each, and the verdict on every output."""
    net = Netlist(len(table.x))
    verdicts: list[Verdict] = []
    for output in range(len(table.on)):
        found = decide(table, output, allowance)
        if isinstance(found, Witness):
            verdicts.append(found)
        else:
            gate, proved_lightest = found
            net.taps[output] = net.add(gate)
            verdicts.append((gate.total, proved_lightest))
    return net.swept(), verdicts


def _direct(table: Table, single: Netlist, known: Netlist | None, effort: float) -> Netlist:
    """The smallest netlist for all outputs from counters, a two-level cover and the known one."""
    counted = single.copy()
    for output in range(len(table.on)):
        if output not in counted.taps and (gate := counting(counted, table, output)):
            counted.taps[output] = counted.add(gate)
    nets = [start.completed(known) for start in (single, counted)] if known else []
    if rest := [n for n in range(len(table.on)) if n not in counted.taps]:
        if (cover := Cover(table, rest, most_cubes(table, known), Allowance(2 * effort))).cubes is not None:
            nets.append(counted.completed(cover.netlist(Allowance(effort))))
    else:
        nets.append(counted.swept())
    return min(nets, key=_COST)
