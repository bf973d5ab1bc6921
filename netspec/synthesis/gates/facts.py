"""What the summary says of a network of gates, and what an error says of limits that are not met."""

from __future__ import annotations

from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, Place
from netspec.model.circuit import Circuit
from netspec.model.spec import Spec
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.netlist import Gate
from netspec.synthesis.gates.one_gate.threshold import Witness
from netspec.synthesis.gates.refusals import Impossible, NotFound
from netspec.synthesis.gates.search import Design
from netspec.synthesis.gates.tables import Table


def measured(circuit: Circuit) -> Bounds:
    """The largest fan-in and weight. Each gate is in the earliest layer that it can be, so the layers are the depth."""
    entries = [layer.entries() for layer in circuit.layers]
    fanin = max(int(np.bincount(units).max(initial=0)) for units, _, _ in entries)
    weight = max(int(np.abs(weights).max(initial=0)) for _, _, weights in entries)
    return Bounds(fanin, weight, len(circuit.layers))


def facts(spec: Spec, table: Table | None, found: Design, size: Bounds, free: bool) -> dict[str, Any]:
    """`free` says that every combination of the inputs can occur."""
    net = found.net
    single = []
    witnesses = []
    for n, output in enumerate(spec.outputs):
        gate = net.gates[net.taps[n] - net.inputs]
        on_inputs = all(signal < net.inputs for signal in gate.weights)
        verdict = found.verdicts[n] if table else None
        if table and isinstance(verdict, Witness):
            witnesses.append(f"{output.name}: {_witness_text(verdict, table)}")
        elif on_inputs:
            least = verdict == (gate.total, True) if table else free and _needs_each(gate)
            single.append(f"{output.name}: {_weight_text(gate.total, least)}")
        elif verdict and not isinstance(verdict, Witness):
            single.append(f"{output.name}: {_weight_text(*verdict)} as one gate, but built from several")
    return {
        "gates": len(net.gates),
        "gate_count": "proved least" if found.fewest else "best found",
        "largest_fanin": size.fanin,
        "largest_weight": size.weight,
        "depth": size.depth,
    } | {name: texts for name, texts in (("threshold", single), ("not_threshold", witnesses)) if texts}


def _needs_each(gate: Gate) -> bool:
    """A gate that counts literals, and is not constant, depends on every one."""
    return not gate.weights or (gate.heaviest == 1 and 0 < gate.positive()[1] <= gate.total)


def _weight_text(total: int, least: bool) -> str:
    return f"total weight {total} ({'proved least' if least else 'best found'})"


def _witness_text(witness: Witness, table: Table) -> str:
    def sum_text(rows: dict[int, int]) -> str:
        texts = {"".join("01"[bit] for bit in table.x[:, row].tolist()): times for row, times in rows.items()}
        return " + ".join(f"{texts[t]} x {t}" if texts[t] > 1 else t for t in sorted(texts, reverse=True))

    return f"{sum_text(witness.on)} (on) = {sum_text(witness.off)} (off)"


def refusal(spec: Spec, table: Table | None, bounds: Bounds, cause: Impossible | NotFound) -> NetspecError:
    given = {name: f"max_{name} = {value}" for name, value in bounds._asdict().items() if value is not None}

    def place(limit: str) -> Place | None:
        return spec.method.places.get(f"max_{limit}", spec.method.place) if spec.method else None

    if isinstance(cause, NotFound):
        others = [f"max_{name}" for name in given if name != cause.limit] if cause.limit == "depth" else []
        message = (
            f"netspec found no network with {given[cause.limit]}, though there may be one; "
            f"the least that it reached is {cause.reached}"
        )
        # Without a table of rows, no search looks for weights that give an output in a single gate.
        if table or 1 not in (bounds.depth, bounds.fanin):
            others.append("effort")
        advice = f"use max_{cause.limit} = {cause.reached}"
        if others:
            advice += f", or try a larger {' or '.join(others)}"
        return NetspecError(message, place(cause.limit), advice)
    *firsts, last = (given[name] for name in cause.limits)
    limits = f"{', '.join(firsts)} and {last} are impossible together" if firsts else f"{last} is impossible"
    message = f"{limits}: {spec.outputs[cause.output].name} {cause.reason}"
    if table and cause.witness:
        message += f": {_witness_text(cause.witness, table)}"
    if not cause.least_depth:
        return NetspecError(message, place("fanin"), "use a max_fanin of 2 or more")
    advice = f"it takes a max_depth of at least {cause.least_depth}"
    if others := [f"max_{name}" for name in cause.limits if name != "depth"]:
        advice += f", or a larger {' or '.join(others)}"
    return NetspecError(message, place("depth"), advice)
