"""The weight table as CSV: a line for each number, so that one shape serves every network."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from netspec.convert.tables.details import detail_pieces
from netspec.convert.tables.wording import CSV_HEADINGS, declaration
from netspec.export.escape import csv_cell
from netspec.export.tables.content import answer_heading, constant_heading, notes, units
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit
from netspec.model.readout import NO_CLASS


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    texts = [*circuit.signal_names, *map(str, circuit.classes), *(target.name for target in circuit.bitwise.targets)]
    texts += [*notes(circuit, options.fictive), *options.provenance.sentences]
    if not all(map(str.isascii, texts)):
        file.write("\ufeff".encode())  # without this mark, Excel does not read the file as UTF-8
    write_lines(file, _lines(circuit, options.fictive))
    write_lines(file, (f"source,,,,,,,{csv_cell(sentence)}" for sentence in options.provenance.sentences))
    write_lines(file, (f"details,,,,,,,{csv_cell(piece)}" for piece in detail_pieces(circuit)))
    return ()


def _lines(circuit: Circuit, fictive: bool) -> Iterator[str]:
    yield ",".join(CSV_HEADINGS)
    for item in circuit.inputs:
        yield f"input,0,input,,,{csv_cell(item.name)},,{csv_cell(declaration(item))}"
    for index, layer in enumerate(circuit.layers):
        shared = f"{index + 1},{csv_cell(layer.kind)},{layer.activation}"
        for unit in units(circuit, index, fictive=fictive):
            middle = f"{shared},{str(unit.strict).lower()},{csv_cell(unit.name)}"
            yield from (f"weight,{middle},{csv_cell(source)},{weight}" for source, weight in unit.weights)
            yield f"{constant_heading(fictive)},{middle},,{unit.constant}"
    answers = [csv_cell(str(label)) for label in circuit.classes or [item.name for item in circuit.bitwise.targets]]
    if circuit.rule == "binary":
        yield f"class,,,,,,,{answers[0]}"
    for tap, vote in zip(circuit.taps.tolist(), circuit.votes.tolist(), strict=True):
        answer = "" if vote == NO_CLASS else answers[1 if circuit.rule == "binary" else vote]
        yield f"{answer_heading(circuit)},,,,,{csv_cell(circuit.signal_names[tap])},,{answer}"
    yield f"rule,,,,,,,{circuit.rule}"
    yield from (f"note,,,,,,,{csv_cell(note)}" for note in notes(circuit, fictive))
