"""Netlists within the fan-in and the weight, for the search to start from."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from netspec.base.progress import stage
from netspec.model.conditions import Condition
from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.formulas import structure
from netspec.synthesis.gates.building.splitting import fitted, included
from netspec.synthesis.gates.building.sums import binary
from netspec.synthesis.gates.building.wiring import Wiring
from netspec.synthesis.gates.from_table.counting import counts_of
from netspec.synthesis.gates.from_table.covers import Cover, most_cubes
from netspec.synthesis.gates.from_table.factoring import formulas
from netspec.synthesis.gates.mapping.merging import merged
from netspec.synthesis.gates.mapping.restructuring import mapped
from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.one_gate.small import MOST_INPUTS
from netspec.synthesis.gates.tables import Table

_MOST_MAPPED = 6_000  # gates; mapping takes about a millisecond for each
_MOST_MERGED = 50_000
_MOST_FLAT = 200  # cubes of a cover that may take fewer gates as it is than factored


def variants(net: Netlist, bounds: Bounds) -> Iterator[Netlist]:
    """Split for few gates, and also for few levels if the depth is limited."""
    yield started(net, bounds)
    if bounds.depth is not None and not all(map(bounds.fits, net.gates)):
        yield started(net, bounds, fast=True)


def started(net: Netlist, bounds: Bounds, fast: bool = False) -> Netlist:
    """Gates are merged only as far as the window search can still change them."""
    with stage("Fitting gates to the limits"):
        net = fitted(net, bounds, fast)
        if len(net.gates) <= _MOST_MAPPED and not fast:
            net = mapped(net, bounds)
        return merged(net, bounds, MOST_INPUTS) if len(net.gates) <= _MOST_MERGED else net


def from_formulas(roots: dict[int, Condition], inputs: int, bounds: Bounds) -> Iterator[Netlist]:
    net = structure(roots, inputs, bounds)
    yield started(net, bounds)
    if bounds.depth is not None:
        fast = structure(roots, inputs, bounds, fast=True)
        if fast != net or not all(map(bounds.fits, net.gates)):
            yield started(fast, bounds, fast=True)


def from_table(table: Table, known: Netlist | None, bounds: Bounds, effort: float) -> list[Netlist]:
    """From a minimised cover, and from counters. Without a known netlist there is always one."""
    inputs = len(table.x)
    outputs = range(len(table.on))
    counted = _counted(table, bounds)
    found = []
    most = most_cubes(table, counted if len(counted.taps) == len(outputs) else known)
    if (cover := Cover(table, outputs, most, Allowance(2 * effort))).cubes is not None:
        found.append(started(structure(formulas(cover, factored=True), inputs, bounds), bounds))
        if bounds.depth is not None or len(cover.cubes) <= _MOST_FLAT:
            flat = structure(formulas(cover, factored=False), inputs, bounds)
            found.append(started(flat, bounds, fast=bounds.depth is not None))
    if counted.taps and (rest := found[0] if found else known or counted):
        found.append(started(counted.completed(rest), bounds))
    return found


def _counted(table: Table, bounds: Bounds) -> Netlist:
    """The symmetric outputs, each as a function of the binary digits of its count."""
    wiring = Wiring(len(table.x), bounds)
    outputs = {}
    for output, support in enumerate(table.supports):
        if len(support) > 3 and (counts := counts_of(table, output)):
            on, off = counts
            digits = binary(wiring, Gate(dict.fromkeys(support, 1), 0))
            x = np.array([*on, *off]) >> np.arange(len(digits))[:, None] & 1 == 1
            is_on = np.arange(x.shape[1])[None] < len(on)
            cover = Cover(Table(x, is_on, ~is_on), [0], np.inf, Allowance(0.05))
            net = structure(formulas(cover, factored=True), len(digits), bounds)
            outputs[output] = included(wiring, net, digits)[net.taps[0]]
    return wiring.finished(outputs)
