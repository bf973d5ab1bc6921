"""What every format's `write` is given, and the helpers that they share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

from netspec.base.errors import NetspecError
from netspec.export.provenance import Provenance
from netspec.model.footprint import Target
from netspec.model.reasons import Reasons
from netspec.numeric.exact import Floats


@dataclass(frozen=True)
class Options:
    """All but `provenance` and `fictive` are for the formats that compute."""

    precision: str = "float64"
    check: Floats | None = None  # rows of columns that must keep their answers at that precision
    max_bytes: int | None = None  # that the exported tables may take; for int8, with their code
    stem: str = "net"  # of the file's name
    provenance: Provenance = field(default_factory=Provenance)
    target: Target | None = None  # whose costs to state
    reasons: Reasons = field(default_factory=Reasons)  # where the network's rules are
    fictive: bool = False  # write each threshold, as the weight of an input of -1, in place of the bias
    testbench: BinaryIO | None = None  # for Verilog, a second file to write


def check_bytes(size: int, options: Options) -> None:
    if options.max_bytes is not None and size > options.max_bytes:
        advice = "build a smaller network, such as by method compact with a tolerance or max_units"
        what = "its code and tables" if options.precision == "int8" else "its tables"
        if options.precision == "int8":
            advice = f"simplify the spec, or learn a table with method auto(max_bytes = {options.max_bytes})"
        elif options.precision == "float64":
            advice = f"try precision float32, or {advice}"
        elif options.precision == "float32":
            advice = f"for C, try precision int8; or {advice}"
        problem = f"{what} take {size:,} bytes, and at most {options.max_bytes:,} are allowed"
        raise NetspecError(problem, help=advice)


def write_lines(file: BinaryIO, lines: Iterable[str]) -> None:
    file.writelines(f"{line}\n".encode(errors="backslashreplace") for line in lines)
