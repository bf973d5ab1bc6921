"""Threshold gates on 0/1 signals for bit outputs: few of them, with small whole weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, Place
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.spec import Spec
from netspec.numeric.duplicates import first_copies
from netspec.numeric.exact import Bools, written
from netspec.synthesis.built import Built
from netspec.synthesis.gates.formulas import structure
from netspec.synthesis.gates.netlist import Netlist
from netspec.synthesis.gates.search import Design, design
from netspec.synthesis.gates.tables import Table
from netspec.synthesis.gates.threshold import Witness
from netspec.synthesis.options import number, option
from netspec.synthesis.rewriting import without_ramps


@dataclass(frozen=True)
class Options:
    effort: float = option(1.0, number("a number from 0 to 1,000", lambda value: 0 <= value <= 1000))


def build(spec: Spec, options: Options) -> Built:
    conditions = without_ramps([condition for _, condition in spec.rules], spec.domain)
    roots = {position: condition for (position, _), condition in zip(spec.rules, conditions, strict=True)}
    known = structure(roots, len(spec.inputs)) if roots else None
    if spec.rows is None:
        if known is None:
            raise NetspecError("these formulas have too many inputs for a truth table, and no gates of their own")
        weight = max(gate.heaviest for gate in known.gates)
        return Built(_circuit(spec, known), facts={"gates": len(known.gates), "largest_weight": weight})
    table, outvoted = _table(spec)
    found = design(table, known, options.effort)
    return Built(_circuit(spec, found.net), outvoted=outvoted, facts=_facts(spec, table, found))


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


def _facts(spec: Spec, table: Table, found: Design) -> dict[str, Any]:
    def sum_text(rows: dict[int, int]) -> str:
        texts = {"".join("01"[bit] for bit in table.x[:, row].tolist()): times for row, times in rows.items()}
        return " + ".join(f"{texts[t]} x {t}" if texts[t] > 1 else t for t in sorted(texts, reverse=True))

    gates = found.net.gates
    facts: dict[str, Any] = {
        "gates": len(gates),
        "gate_count": "proved least" if found.fewest else "best found",
        "largest_weight": max((abs(weight) for gate in gates for weight in gate.weights.values()), default=0),
    }
    single = []
    witnesses = []
    for n, (output, verdict) in enumerate(zip(spec.outputs, found.verdicts, strict=True)):
        if isinstance(verdict, Witness):
            witnesses.append(f"{output.name}: {sum_text(verdict.on)} (on) = {sum_text(verdict.off)} (off)")
        else:
            total = gates[found.net.taps[n] - found.net.inputs].total
            single.append(f"{output.name}: total weight {total} ({'proved least' if verdict else 'best found'})")
    return facts | {name: texts for name, texts in (("threshold", single), ("not_threshold", witnesses)) if texts}
