"""Threshold gates as a Verilog module, with one statement for each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Sequence

from netspec.base.errors import counted
from netspec.export.hardware.covers import constant
from netspec.export.hardware.gates import Gate, Logic
from netspec.export.hardware.names import as_word
from netspec.export.hardware.verilog_text import Module, Port, statement, total

_BUS_BIT = re.compile(r"(.+)\[(0|[1-9][0-9]{0,7})\]")
_MANUAL = (
    "Each comparison is one threshold gate. Its positive weights are on the left, and its negative ones on the "
    "right. Its numbers are as wide as the largest that either side can be, so no sum overflows."
)


def gate_module(logic: Logic, words: Container[str]) -> Module:
    """`words` names those that are buses even if they have one bit."""
    module = Module(manual=[_MANUAL], notes=[f"It has {counted(len(logic.gates), 'gate')}."])
    inputs = _ports(logic.inputs, words)
    outputs = _ports([name for name, _ in logic.outputs], words)
    # Tools call a bit of a bus a[0], so no single port may have that name.
    for port in inputs + outputs:
        for place in range(port.bits) if port.lowest is not None else ():
            module.names.fresh(f"{port.name}[{(port.lowest or 0) + place}]")
    names = module.names.ports([port.name for port in inputs + outputs])
    ports = [port._replace(name=name) for port, name in zip(inputs + outputs, names, strict=True)]
    module.inputs = ports[: len(inputs)]
    module.outputs = ports[len(inputs) :]

    signals = _bits(module.inputs)
    variables = []
    for gate in logic.gates:
        name = module.names.fresh(as_word(gate.name))
        signals.append(name)
        if (value := constant(list(gate.weights.values()), gate.threshold)) is None:
            variables.append(name)
            module.steps += statement(f"{name} = {_comparison(gate, signals)};", depth=2)
        else:  # a block that read nothing would never run
            module.declarations.append(f"    wire {name} = 1'b{value:d};")
    if variables:
        module.declarations += statement(f"reg {', '.join(variables)};")
    for bit, (_, signal) in zip(_bits(module.outputs), logic.outputs, strict=True):
        module.assignments.append(f"    assign {bit} = {signals[signal]};")
    return module


def _ports(names: Sequence[str], words: Container[str]) -> list[Port]:
    """Two or more bits such as a[0] and a[1] are a bus, if none is missing between them, and nothing else is `a`."""
    runs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, name in enumerate(names):
        if match := _BUS_BIT.fullmatch(name):
            runs[match[1]].append((int(match[2]), place))
    scalars = set(names)
    ports = {place: Port(name, places=[place]) for place, name in enumerate(names)}
    for name, run in runs.items():
        indices, places = zip(*sorted(run), strict=True)
        is_whole = indices == tuple(range(indices[0], indices[0] + len(run)))
        if is_whole and (len(run) > 1 or name in words) and name not in scalars:
            for place in places:
                del ports[place]
            ports[min(places)] = Port(name, len(run), lowest=indices[0], places=places)
    return [ports[place] for place in sorted(ports)]


def _bits(ports: Sequence[Port]) -> list[str]:
    """The text of each input or output, in their own order."""
    texts = {place: port.bit(n) for port in ports for n, place in enumerate(port.places)}
    return [texts[place] for place in range(len(texts))]


def _comparison(gate: Gate, signals: Sequence[str]) -> str:
    """Verilog computes both sides of a comparison in the width of its widest operand, and one is always a literal."""
    left = {signal: weight for signal, weight in gate.weights.items() if weight > 0}
    right = {signal: -weight for signal, weight in gate.weights.items() if weight < 0}
    left_constant = max(-gate.threshold, 0)
    right_constant = max(gate.threshold, 0)
    bits = max(sum(left.values()) + left_constant, sum(right.values()) + right_constant).bit_length()

    def terms(weights: dict[int, int]) -> list[str]:
        return [signals[n] if weight == 1 else f"{bits}'d{weight} * {signals[n]}" for n, weight in weights.items()]

    left_terms = terms(left)
    right_terms = terms(right)
    if left_constant or not left:
        left_terms.append(f"{bits}'d{left_constant}")
    else:
        right_terms.append(f"{bits}'d{right_constant}")
    return f"{total(left_terms)} >= {total(right_terms)}"
