"""One combinational Verilog-2001 module: a network's gates, or its integer plan."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

from netspec.base.errors import NetspecError
from netspec.export.code.checking import checked_plan
from netspec.export.code.firmware.exact import NotWhole, exact_plan
from netspec.export.code.firmware.lowering import Shape
from netspec.export.code.words import in_bits
from netspec.export.escape import verilog_quotation
from netspec.export.hardware.gates import CLASS_NOTE, logic_of, obstacle
from netspec.export.hardware.names import for_verilog, identifier
from netspec.export.hardware.testbench import testbench_lines
from netspec.export.hardware.vectors import gate_vectors, integer_vectors
from netspec.export.hardware.verilog_gates import gate_module
from netspec.export.hardware.verilog_integers import integer_module
from netspec.export.writing import Options, write_lines
from netspec.model import words
from netspec.model.circuit import Circuit

_LINE_WIDTH = 110
_PRECISIONS = "export it with --precision int8, which rounds it; or with --precision int, if its inputs are whole"


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    """The precision float64 is the default of every export, and here means the network as it is."""
    if options.precision == "float32":
        raise NetspecError("Verilog computes in integers", help="leave the precision out, or use int8 or int")
    if options.max_bytes is not None:
        raise NetspecError("a .v module has no tables, so it takes no size limit", help="leave that option out")
    is_exact = options.precision == "float64"
    buses = _words(circuit)
    if options.check is not None:
        rows = options.check[circuit.domain.allows(options.check)]
        options = replace(options, check=words.unpacked(rows, circuit.domain.widths))
    circuit = circuit.bitwise
    if (is_exact or buses) and not obstacle(circuit):  # a plan has no words, and gates keep them as buses
        is_exact = True
        plan = None
        module = gate_module(logic_of(circuit), buses)
        module.notes += [CLASS_NOTE] if circuit.classes else []
    else:
        circuit, options = in_bits(circuit, options, any_width=True)
        if is_exact:
            _require_integers(circuit)
        plan, notes, _ = checked_plan(circuit, replace(options, precision="int8") if is_exact else options, walks=True)
        module = integer_module(plan)
        module.notes[:0] = notes

    name = for_verilog(options.stem)
    origin = options.provenance.lines(verilog_quotation, rounds=not is_exact)
    manual = _wrapped([*module.manual, " ".join(module.notes)])
    write_lines(file, [*_comment([*manual, *module.legend, *module.names.comments, *origin]), *module.lines(name)])
    notes = [*module.notes, *module.names.notes]
    if identifier(name) != options.stem:
        notes.append(f"The file's name is not a plain name in Verilog, so the module is {identifier(name).strip()}.")
    if options.testbench:
        if plan:
            vectors = integer_vectors(circuit, plan, module, options.check)
        else:
            vectors = gate_vectors(circuit, module, options.check)
        manual = _wrapped([" ".join([*vectors.notes, "It prints PASS or FAIL."])])
        write_lines(options.testbench, _comment([*manual, options.provenance.origin]))
        write_lines(options.testbench, testbench_lines(name, module, vectors))
        notes += vectors.notes
    return tuple(notes)


def _words(circuit: Circuit) -> set[str]:
    columns = {column.name for column in circuit.domain.columns if column.width}
    return columns | {target.name for target in circuit.targets if target.width}


def _require_integers(circuit: Circuit) -> None:
    try:
        exact_plan(Shape.of(circuit))
    except NotWhole as reason:
        raise NetspecError(
            f"Verilog computes in integers, and {reason.problems[0].message}", help=_PRECISIONS
        ) from None


def _wrapped(paragraphs: Iterable[str]) -> Iterator[str]:
    for paragraph in paragraphs:
        yield from (*textwrap.wrap(paragraph, _LINE_WIDTH), "")


def _comment(lines: Iterable[str]) -> Iterator[str]:
    return (f"// {line}".rstrip() for line in lines)
