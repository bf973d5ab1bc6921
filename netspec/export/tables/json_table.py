"""The weight table as JSON. It is put together as text, since `json` cannot write a number in full."""

from __future__ import annotations

from collections.abc import Iterator
from json import dumps
from typing import BinaryIO

from netspec.convert.description import describe, to_json
from netspec.convert.tables.details import widths
from netspec.export.tables.content import constant_heading, notes, units
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    write_lines(file, _lines(circuit, options))
    return ()


def _lines(circuit: Circuit, options: Options) -> Iterator[str]:
    taps = [circuit.signal_names[tap] for tap in circuit.taps.tolist()]
    fields = {"notes": notes(circuit, options.fictive), **describe(circuit), "taps": taps, "votes": circuit.votes}
    fields |= {"widths": widths(circuit), **options.provenance.fields()}
    yield "{"
    yield from (f'  "{key}": {to_json(value)},' for key, value in fields.items())
    yield '  "layers": ['
    for index, layer in enumerate(circuit.layers):
        yield f'    {{"kind": {dumps(layer.kind)}, "activation": "{layer.activation}", "units": ['
        for count, unit in enumerate(units(circuit, index, fictive=options.fictive), 1):
            weights = ", ".join(f"{dumps(source)}: {weight}" for source, weight in unit.weights)
            rest = f'"{constant_heading(options.fictive)}": {unit.constant}, "strict": {str(unit.strict).lower()}'
            comma = "," if count < len(layer) else ""
            yield f'      {{"name": {dumps(unit.name)}, "weights": {{{weights}}}, {rest}}}{comma}'
        yield "    ]}," if index + 1 < len(circuit.layers) else "    ]}"
    yield "  ]\n}"
