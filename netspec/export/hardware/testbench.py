"""A Verilog test bench that checks a module by itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate

from netspec.export.escape import verilog_string
from netspec.export.hardware.names import identifier
from netspec.export.hardware.vectors import Vectors
from netspec.export.hardware.verilog_text import Module, Port

_SHOWN = 10  # failures
_LITERAL_BITS = 1024  # some tools refuse a much longer number

_END = """\
        if (failures == 0) $display("PASS: %0d rows", rows);
        else $display("FAIL: %0d of %0d rows", failures, rows);
`ifdef __ICARUS__
        $finish_and_return(failures != 0);
`else
        $finish;
`endif
    end
endmodule"""


def testbench_lines(name: str, module: Module, vectors: Vectors) -> Iterator[str]:
    """The module's inputs are parts of `row`, and its outputs of `found`, so no name of the user's is declared."""
    inputs = sum(port.bits for port in module.inputs)
    outputs = sum(port.bits for port in module.outputs)
    yield f"module {identifier(f'{name}_tb')};"
    yield from (f"    reg [{inputs - 1}:0] row;", f"    wire [{outputs - 1}:0] found;")
    yield from ("    integer rows = 0;", "    integer failures = 0;", "")

    parts = [*_parts("row", module.inputs), *_parts("found", module.outputs)]
    yield f"    {identifier(name)} tested ("
    yield ",\n".join(f"        .{identifier(port.name)}({part})" for port, part in parts)
    yield from ("    );", "")

    yield f"    task check(input [{inputs - 1}:0] given, input [{outputs - 1}:0] expected);"
    yield from ("        begin", "            row = given;", "            #1 rows = rows + 1;")
    yield "            if (found !== expected) failures = failures + 1;"
    yield f"            if (found !== expected && failures <= {_SHOWN}) begin"
    yield from (f"                {line}" for line in _complaint(module))
    yield from ("            end", "        end", "    endtask", "", "    initial begin")
    for row, answer in zip(vectors.inputs, vectors.outputs, strict=True):
        yield f"        check({_literal(row, inputs)}, {_literal(answer, outputs)});"
    yield _END


def _parts(vector: str, ports: Sequence[Port]) -> list[tuple[Port, str]]:
    starts = accumulate((port.bits for port in ports), initial=0)
    return [
        (port, f"{vector}[{start}]" if port.bits == 1 else f"{vector}[{start + port.bits - 1}:{start}]")
        for port, start in zip(ports, starts, strict=False)
    ]


def _complaint(module: Module) -> Iterator[str]:
    """Prints the row, and each output that is wrong. A name is an argument, since a format would read its %."""

    def number(port: Port, part: str) -> str:
        return f"$signed({part})" if port.signed else part

    yield '$write("row %0d:", rows);'
    for port, part in _parts("row", module.inputs):
        yield f'$write(" %0s=%0d", {verilog_string(port.name)}, {number(port, part)});'
    yield '$write("\\n");'
    pairs = zip(_parts("found", module.outputs), _parts("expected", module.outputs), strict=True)
    for (port, found), (_, expected) in pairs:
        arguments = f"{verilog_string(port.name)}, {number(port, found)}, {number(port, expected)}"
        yield f'if ({found} !== {expected}) $display("    %0s is %0d, and should be %0d", {arguments});'


def _literal(value: int, bits: int) -> str:
    if bits <= _LITERAL_BITS:
        return f"{bits}'h{value:x}"
    starts = reversed(range(0, bits, _LITERAL_BITS))
    pieces = (_literal((value >> n) % (1 << _LITERAL_BITS), min(_LITERAL_BITS, bits - n)) for n in starts)
    return f"{{{', '.join(pieces)}}}"
