"""Combinational BLIF, with a `.names` for each gate."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from netspec.base.errors import NetspecError, counted
from netspec.export.escape import verilog_quotation
from netspec.export.hardware.covers import MOST_CUBES, Node, by_adders, constant, cover_of
from netspec.export.hardware.gates import CLASS_NOTE, Logic, logic_of, obstacle
from netspec.export.hardware.names import Names, for_blif
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit

_LINE_WIDTH = 110


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    if reason := obstacle(circuit):
        advice = "declare inputs and outputs that are only 0 or 1 as `bit`; Verilog (.v) also takes integer networks"
        raise NetspecError(f"BLIF cannot hold this network: {reason}", help=advice)
    logic = logic_of(circuit)
    names = Names(for_blif)
    signals, outputs = _named(logic, names)

    nodes: list[Node] = []
    split = 0
    for gate, name in zip(logic.gates, signals[len(logic.inputs) :], strict=True):
        sources = [signals[signal] for signal in gate.weights]
        weights = tuple(gate.weights.values())
        if (value := constant(weights, gate.threshold)) is not None:
            nodes.append(Node([], name, ("1",) if value else ()))
        elif cover := cover_of(weights, gate.threshold):
            nodes.append(Node(sources, name, cover))
        else:
            *adders, last = by_adders(sources, weights, gate.threshold, partial(names.fresh, f"{gate.name}_part"))
            nodes += [*adders, last._replace(name=name)]
            split += 1
    defined = set(signals)
    for name, (_, signal) in zip(outputs, logic.outputs, strict=True):
        if name not in defined:
            nodes.append(Node([signals[signal]], name, ("1 1",)))

    notes = [f"It has {counted(len(nodes), 'node')} for {counted(len(logic.gates), 'gate')}."]
    if split:
        notes.append(f"Adders stand for {counted(split, 'gate')} with over {MOST_CUBES:,} cubes.")
    if circuit.classes:
        notes.append(CLASS_NOTE)
    comments = [*options.provenance.lines(verilog_quotation, rounds=False), *notes, *names.comments]
    write_lines(file, (f"# {comment}" for comment in comments))
    write_lines(file, [f".model {for_blif(options.stem)}"])
    write_lines(file, [_listed(".inputs", signals[: len(logic.inputs)]), _listed(".outputs", outputs)])
    for node in nodes:
        write_lines(file, ["\n".join([" ".join([".names", *node.sources, node.name]), *node.cover])])
    write_lines(file, [".end"])
    return (*notes, *names.notes)


def _named(logic: Logic, names: Names) -> tuple[list[str], list[str]]:
    """The names of the signals and of the outputs. A gate takes the name of the first output that it gives."""
    inputs = len(logic.inputs)
    positions = {name: position for position, name in enumerate(logic.inputs)}
    # BLIF lets an input be an output too, under its one name.
    passed = {}
    for place, (name, signal) in enumerate(logic.outputs):
        gate = logic.gates[signal - inputs]
        if name in positions and (gate.weights, gate.threshold) == ({positions[name]: 1}, 1):
            passed[place] = positions.pop(name)
    ports = names.ports([*logic.inputs, *(name for n, (name, _) in enumerate(logic.outputs) if n not in passed)])
    others = iter(ports[inputs:])
    outputs = [ports[passed[place]] if place in passed else next(others) for place in range(len(logic.outputs))]

    given: dict[int, str] = {}
    for place, (_, signal) in enumerate(logic.outputs):
        if place not in passed:
            given.setdefault(signal, outputs[place])
    gates = [given.get(signal) or names.fresh(gate.name) for signal, gate in enumerate(logic.gates, inputs)]
    return [*ports[:inputs], *gates], outputs


def _listed(keyword: str, names: Iterable[str]) -> str:
    lines = textwrap.wrap(" ".join([keyword, *names]), _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return " \\\n ".join(lines)
