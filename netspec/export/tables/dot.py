"""The network as a Graphviz graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from netspec.convert.tables.details import detail_pieces
from netspec.convert.tables.wording import DETAILS, FICTIVE_NODE, declaration
from netspec.export.escape import dot
from netspec.export.tables.content import answer_heading, notes, shortened, tap_order, units
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    write_lines(file, _lines(circuit, options.provenance.sentences, options.fictive))
    return ()


def _lines(circuit: Circuit, provenance: list[str], fictive: bool) -> Iterator[str]:
    ids = {name: f"n{signal}" for signal, name in enumerate(circuit.signal_names)}
    order = tap_order(circuit)
    yield "digraph network {"
    yield f"  graph [rankdir=LR, ranksep=1, fontsize=10, label={dot(*notes(circuit, fictive), *provenance)}]"
    for item in circuit.inputs:
        label = dot(item.name) if declaration(item) == "real" else dot(item.name, declaration(item))
        yield f"  {ids[item.name]} [shape=box, label={label}]"
    if fictive:
        yield f'  {FICTIVE_NODE} [shape=box, style=dotted, label="-1"]'
    yield _same_rank(0, len(circuit.inputs))
    for index, layer in enumerate(circuit.layers):
        for signal, unit in enumerate(units(circuit, index, fictive=fictive), circuit.starts[index]):
            activation = f"strict {layer.activation}" if unit.strict else layer.activation
            lines = [unit.name, activation]
            if not fictive:
                lines.append(f"bias {shortened(unit.constant)}")
            if unit.meaning is not None:
                lines.append(f"{answer_heading(circuit)} {unit.meaning}")
            if signal in order:
                lines.append(f"order {order[signal]}")
            ring = "" if unit.meaning is None else ", peripheries=2"
            bias = "" if fictive else f', bias="{unit.constant}"'
            yield f"  n{signal} [label={dot(*lines)}, kind={dot(layer.kind)}{bias}{ring}]"
            yield from (_edge(ids[source], signal, weight) for source, weight in unit.weights)
            if fictive:
                yield _edge(FICTIVE_NODE, signal, unit.constant)
        yield _same_rank(*circuit.starts[index : index + 2])
    yield from (f"  // {DETAILS}{piece}" for piece in detail_pieces(circuit))
    yield "}"


def _edge(source: str, signal: int, weight: str) -> str:
    """The full number is in `w`, since `weight` steers the layout."""
    dashed = ", style=dashed" if weight.startswith("-") else ""
    return f'  {source} -> n{signal} [label="{shortened(weight)}", w="{weight}"{dashed}]'


def _same_rank(start: int, stop: int) -> str:
    return f"  {{rank=same; {'; '.join(f'n{signal}' for signal in range(start, stop))}}}"
