"""The smallest network found within the bounds: starting points, the window search, and meeting a depth."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from netspec.model.conditions import Condition
from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates import starts
from netspec.synthesis.gates.bounds import UNBOUNDED, Bounds
from netspec.synthesis.gates.building.formulas import structure
from netspec.synthesis.gates.evidence import fewest_gates, fewest_without_table
from netspec.synthesis.gates.from_table.unbounded import single_gates, unbounded
from netspec.synthesis.gates.mapping.merging import merged
from netspec.synthesis.gates.mapping.restructuring import shallower
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.one_gate.small import MOST_INPUTS
from netspec.synthesis.gates.one_gate.threshold import Verdict, Witness
from netspec.synthesis.gates.refusals import NotFound, one_level, refuse_from_netlist, refuse_from_table
from netspec.synthesis.gates.tables import Table

_COST = attrgetter("cost")
_SMALL = 40  # gates; with no limits, fewer are not worth loading numba for
_MOST_RACED = 60  # gates of a start that is tried against others
_FEW_ROWS = 1 << 12
_MOST_SPLIT = 60  # gates of a construction without limits that are worth splitting


class Task(NamedTuple):
    """It has a table, or formulas, or both."""

    inputs: int
    table: Table | None
    roots: dict[int, Condition]
    free: bool  # every combination of the inputs can occur
    words: bool  # some of the inputs are the bits of words


class Design(NamedTuple):
    net: Netlist
    verdicts: list[Verdict]  # for each output, if there is a table
    fewest: bool  # no network within the bounds has fewer gates


def design(task: Task, bounds: Bounds, effort: float) -> Design:
    """Raises `Impossible` or `NotFound` if it has no network within the bounds."""
    known = structure(task.roots, task.inputs) if task.roots else None
    # Adders of two gates a bit are hard to better, so searching them is left to an effort over 1.
    adders = known is not None and _mostly_adders(known) and bounds._replace(depth=None).hold(known)
    search = _Search(task.table, bounds, effort, max(0, effort - 1) if adders else effort)
    verdicts: list[Verdict] = []
    if task.table is None:
        assert known is not None
        own = list(starts.from_formulas(task.roots, task.inputs, search.buildable))
        if task.free:
            refuse_from_netlist(own[0], bounds)
        least = fewest_without_table(own[0], bounds) if task.free else 1
        net = search.best(own, least)
    else:
        single, verdicts = single_gates(task.table, Allowance(2 * effort))
        refuse_from_table(task.table, verdicts, bounds)
        least = fewest_gates(task.table, list(single.taps), bounds)
        hopeless = adders and task.words and task.table.rows > _FEW_ROWS
        net = _with_table(task, search, known, single, verdicts, least, hopeless)
    return Design(net, verdicts, len(net.gates) <= least)


def _with_table(
    task: Task,
    search: _Search,
    known: Netlist | None,
    single: Netlist,
    verdicts: Sequence[Verdict],
    least: int,
    hopeless: bool,
) -> Netlist:
    """`hopeless` says that the table's own constructions have no chance against the formulas' structure."""
    table, bounds, effort = search.table, search.bounds, search.effort
    assert table is not None
    if not any(isinstance(verdict, Witness) for verdict in verdicts):
        if bounds.hold(single) and (bounds == UNBOUNDED or len(single.gates) <= least):
            return single
        if 1 in (bounds.depth, bounds.fanin) and (level := one_level(table, single, bounds, effort)):
            return level
    found = list(starts.from_formulas(task.roots, task.inputs, bounds)) if known else []
    if hopeless:
        return search.best(found, least)
    usable = known if known and UNBOUNDED.hold(known) else None
    if bounds == UNBOUNDED:
        best = unbounded(table, single, usable, least, effort)
        if found and len(best.gates) > least:
            search.first_effort *= 0.8 * (2 * len(best.gates) > _SMALL)
            best = min(best, search.best(found, least), key=lambda net: len(net.gates))
        return best
    found += starts.from_table(table, found[0] if found else None, bounds, effort)
    roomy = bounds.fanin is None or bounds.fanin > min(MOST_INPUTS, task.inputs)
    if roomy or table.rows <= _FEW_ROWS:
        wide = unbounded(table, single, usable, least, effort if roomy else 0.15 * effort)
        if sum(not bounds.fits(gate) for gate in wide.gates) <= _MOST_SPLIT:
            found += starts.variants(wide, bounds)
    if 0 < len(single.taps) <= _MOST_SPLIT:
        found += starts.variants(single.completed(min(found, key=_COST)), bounds)
    search.first_effort *= 0.8
    return search.best(found, least)


def _mostly_adders(net: Netlist) -> bool:
    """An adder's sum is a gate that reads a carry, and all that the carry reads."""
    sums = 0
    for gate in net.gates:
        carry = max(gate.weights, default=0) - net.inputs
        if carry >= 0 and gate.heaviest == 2:
            sums += gate.weights.keys() - net.gates[carry].weights.keys() == {carry + net.inputs}
    return len(net.gates) > _SMALL and 4 * sums >= len(net.gates)


class _Search:
    """`first_effort` is for the window search before any depth is met."""

    def __init__(self, table: Table | None, bounds: Bounds, effort: float, first_effort: float) -> None:
        self.table = table
        self.bounds = bounds
        self.effort = effort
        self.first_effort = first_effort
        # Nothing can be split to a fan-in of 1, but the gates may all turn out to read one signal.
        self.buildable = bounds._replace(fanin=2) if bounds.fanin == 1 else bounds

    def best(self, nets: Sequence[Netlist], least: int) -> Netlist:
        bounds = self.bounds
        nets = sorted(nets, key=_COST)
        finished = [merged(net, self.buildable) for net in nets]
        for net in finished:
            if len(net.gates) <= least and bounds.hold(net):
                return net
        if bounds.fanin == 1:
            raise NotFound("fanin", 2)
        if bounds == UNBOUNDED and len(nets[0].gates) < _SMALL:
            return min(finished, key=_COST)
        smallest = self._smallest(nets, self.first_effort * (1 if bounds.depth is None else 0.3))
        finished = sorted([merged(smallest, bounds), *finished], key=_COST)
        return finished[0] if bounds.depth is None else self._within_depth(finished)

    def _improved(self, net: Netlist, bounds: Bounds, effort: float) -> Netlist:
        if not effort:
            return net
        from netspec.synthesis.gates.annealing.improving import improved

        return improved(net, bounds, effort, self.table)

    def _smallest(self, nets: Sequence[Netlist], effort: float) -> Netlist:
        """At any depth. A short search chooses among small starts."""
        bounds = self.bounds._replace(depth=None)
        rivals = [net for n, net in enumerate(nets) if net not in nets[:n] and len(net.gates) <= _MOST_RACED][:3]
        if len(rivals) < 2:
            return self._improved(nets[0], bounds, effort)
        winner = min((self._improved(net, bounds, effort / 3) for net in rivals), key=_COST)
        return self._improved(winner, bounds, effort)

    def _within_depth(self, nets: list[Netlist]) -> Netlist:
        """The netlists come smallest first. Until one meets the depth, nothing here depends on what that is."""
        bounds = self.bounds
        met = [net for net in nets if bounds.hold(net)]
        tried = [*nets[:2], min(nets, key=attrgetter("depth"))]
        reached = []
        for n, net in enumerate(tried):
            if net not in tried[:n] and all(len(net.gates) < len(other.gates) for other in met):
                found = shallower(net, bounds, Allowance(2 + 3 * self.effort))
                reached.append(found.depth)
                met += [merged(found, bounds)] if bounds.hold(found) else []
        if not met:
            raise NotFound("depth", min(reached))
        best = min(met, key=_COST)
        untouched = any(best is net for net in nets)
        return merged(self._improved(best, bounds, 0.5 * (self.first_effort if untouched else self.effort)), bounds)
