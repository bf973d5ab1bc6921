"""Threshold gates on 0/1 signals for bit outputs: few of them, with small whole weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from netspec.base.errors import NetspecError, Place
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.spec import Spec
from netspec.model.words import buses
from netspec.numeric.duplicates import first_copies
from netspec.numeric.exact import Bools, written
from netspec.synthesis.built import Built
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.facts import facts, measured, refusal
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.refusals import Impossible, NotFound
from netspec.synthesis.gates.search import Task, design
from netspec.synthesis.gates.tables import Table
from netspec.synthesis.options import number, option, whole
from netspec.synthesis.rewriting import without_ramps


@dataclass(frozen=True)
class Options:
    effort: float = option(1.0, number("a number from 0 to 1,000", lambda value: 0 <= value <= 1000))
    max_fanin: int | None = option(None, whole(1))
    max_weight: int | None = option(None, whole(1))
    max_depth: int | None = option(None, whole(1))


def build(spec: Spec, options: Options) -> Built:
    bounds = Bounds(options.max_fanin, options.max_weight, options.max_depth)
    table, outvoted = (None, None) if spec.rows is None else _table(spec)
    conditions = without_ramps([condition for _, condition in spec.rules], spec.domain)
    roots = {position: condition for (position, _), condition in zip(spec.rules, conditions, strict=True)}
    free = bool(spec.domain.allows(np.tile([[0.0], [1.0]], len(spec.domain.columns))).all())
    words = bool(buses([each.name for each in spec.inputs]))
    try:
        found = design(Task(len(spec.inputs), table, roots, free, words), bounds, options.effort)
    except (Impossible, NotFound) as cause:
        raise refusal(spec, table, bounds, cause) from None
    circuit = _circuit(spec, found.net)
    size = measured(circuit)
    for name, actual, most in zip(Bounds._fields, size, bounds, strict=True):
        if actual and most and actual > most:
            raise NetspecError(f"the network breaks max_{name} = {most}, with {actual}; this is a fault in netspec")
    return Built(circuit, outvoted=outvoted, facts=facts(spec, table, found, size, free))


def _table(spec: Spec) -> tuple[Table, Bools | None]:
    """Where rows of a data table disagree, each output takes the commoner bit; of equals, 0."""
    rows = spec.rows
    assert rows is not None
    x = np.ascontiguousarray((rows.x == 1).T)
    if np.count_nonzero(x) != np.count_nonzero(rows.x):
        row, n = np.argwhere((rows.x != 0) & (rows.x != 1))[0]
        raise NetspecError(
            f"method gates needs inputs that are bits, but {spec.inputs[n].name} is {written(rows.x[row, n])}",
            Place(rows.file, int(rows.lines[row])) if rows.file else None,
            "use method perceptron or backprop; or give each row a class in place of outputs, and use voronoi",
        )
    on, off = (np.ascontiguousarray((rows.y == bit).T) for bit in (1, 0))
    if not spec.from_data:
        return Table(x, on, off), None
    kept, point = np.unique(first_copies(rows.x), return_inverse=True)
    ones, zeros = (np.array([np.bincount(point, column) for column in side]) for side in (on, off))
    table = Table(x.take(kept, axis=1), ones > zeros, (zeros >= ones) & (zeros > 0))
    return table, (on & table.off[:, point] | off & table.on[:, point]).any(axis=0)


def _circuit(spec: Spec, net: Netlist) -> Circuit:
    """Each gate goes in the earliest layer that it can."""
    depths = net.levels()
    order = sorted(range(len(depths)), key=depths.__getitem__)
    numbers = {signal: n for n, signal in enumerate(order)}
    # The gates mean nothing for other values, even where the columns were not declared as bits.
    domain = Domain.of_columns(replace(column, type="bit") for column in spec.domain.columns)
    builder = Builder(domain, "split the outputs between specs")
    for _, signals in groupby(order[net.inputs :], depths.__getitem__):
        gates = [net.gates[signal - net.inputs].renumbered(numbers) for signal in signals]
        builder.connect(
            "gate",
            "step",
            units=[n for n, gate in enumerate(gates) for _ in gate.weights],
            sources=[signal for gate in gates for signal in gate.weights],
            weights=[float(weight) for gate in gates for weight in gate.weights.values()],
            bias=[float(-gate.threshold) for gate in gates],
        )
    taps = np.array([numbers[net.taps[n]] for n in range(len(spec.outputs))])
    return builder.finish(spec.readout("values", taps=taps), spec.picture)
