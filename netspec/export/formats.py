"""The export formats, by extension. Each has one line here, and a module that loads on first use."""

from __future__ import annotations

import importlib
import io
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from netspec.base.errors import NetspecError, Place, listing, nearest
from netspec.base.files import AnyPath, replacing
from netspec.export.provenance import Provenance
from netspec.export.writing import Options
from netspec.model.circuit import Circuit
from netspec.model.footprint import TARGETS, Target
from netspec.model.reasons import Reasons
from netspec.model.report import Report
from netspec.numeric.exact import Floats

PRECISIONS = ("float64", "float32", "int", "int8")


# A module's `write`. It returns the lines to tell the user; if it raises, no file is written.
Writer = Callable[[Circuit, BinaryIO, Options], tuple[str, ...]]


class Format(NamedTuple):
    module: str
    what: str
    computes: bool = False  # it takes Options; the others hold the exact numbers
    fictive: bool = False  # it can show thresholds in place of biases


FORMATS = {
    ".csv": Format("netspec.export.tables.csv_table", "weight table", fictive=True),
    ".json": Format("netspec.export.tables.json_table", "weight table", fictive=True),
    ".md": Format("netspec.export.tables.markdown", "weight table", fictive=True),
    ".tex": Format("netspec.export.tables.latex", "weight table", fictive=True),
    ".dot": Format("netspec.export.tables.dot", "graph", fictive=True),
    ".graphml": Format("netspec.export.tables.graphml", "graph"),
    ".ns": Format("netspec.export.spec_text", "spec"),
    ".onnx": Format("netspec.export.code.onnx_model", "model", computes=True),
    ".h": Format("netspec.export.code.c_header", "header", computes=True),
    ".blif": Format("netspec.export.hardware.blif", "netlist"),
    ".v": Format("netspec.export.hardware.verilog", "module", computes=True),
}


def refuse_export_name(path: AnyPath) -> None:
    """A saved network under such a name would pass for a file of that format."""
    extension = Path(path).suffix.lower()
    if chosen := FORMATS.get(extension):
        problem = f"save writes netspec's own format, and this name is that of a {extension} {chosen.what}"
        raise NetspecError(problem, Place(os.fspath(path)), "use export for that, or end the name with .npz")


def export(
    circuit: Circuit,
    path: AnyPath,
    *,
    precision: str = "float64",
    check: Floats | None = None,
    max_bytes: int | None = None,
    target: Target | None = None,
    report: Report | None = None,
    fictive: bool = False,
    testbench: AnyPath | None = None,
) -> tuple[str, ...]:
    """Write the format that the extension names, and return the lines to tell the user."""
    extension = Path(path).suffix.lower()
    place = Place(os.fspath(path))
    if not (chosen := FORMATS.get(extension)):
        problem = f"there is no export format {extension}" if extension else "this name has no extension"
        raise NetspecError(problem, place, f"end the name with one of {listing(FORMATS, len(FORMATS))}")
    options = options_for(circuit, report or Report(), precision, check, target)
    if target is not None and extension != ".h":
        raise NetspecError(f"a {extension} {chosen.what} is not built for a target", place, "leave that option out")
    if not chosen.computes and (precision != "float64" or max_bytes is not None):
        option = "size limit" if precision == "float64" else f"precision {precision}"
        problem = f"a {extension} {chosen.what} holds the exact numbers, so it takes no {option}"
        raise NetspecError(problem, place, "leave that option out")
    if fictive and not chosen.fictive:
        advice = f"leave that option out, or write one of {listing(name for name in FORMATS if FORMATS[name].fictive)}"
        raise NetspecError(f"a {extension} {chosen.what} cannot show a fictive input", place, advice)
    if testbench is not None and extension != ".v":
        raise NetspecError(f"a {extension} {chosen.what} has no test bench", place, "end the name with .v for Verilog")
    if testbench is not None and os.path.realpath(testbench) == os.path.realpath(path):
        raise NetspecError("the module and its test bench have the same name", place, "give each a file of its own")
    write: Writer = importlib.import_module(chosen.module).write
    options = replace(options, max_bytes=max_bytes, stem=Path(path).stem, fictive=fictive)
    bench = io.BytesIO()
    with replacing(path) as file:
        remarks = write(circuit, file, options if testbench is None else replace(options, testbench=bench))
        if testbench is not None:
            file.flush()  # so that a full disk is found before either file is replaced
            with replacing(testbench) as second:
                second.write(bench.getvalue())
    return remarks


def options_for(
    circuit: Circuit, report: Report, precision: str, check: Floats | None, target: Target | None = None
) -> Options:
    """For integers, the target defaults to the one that the network was built for."""
    if precision not in PRECISIONS:
        raise NetspecError(f"there is no precision {precision}", help=nearest(str(precision), PRECISIONS))
    if target is not None and target not in TARGETS:
        raise NetspecError(f"there is no target {target}", help=nearest(str(target), TARGETS))
    options = Options(precision, check, provenance=Provenance(report.spec_hash, report.proved), target=target)
    if precision not in ("int", "int8"):
        return options
    if "max_error" in report.facts and not circuit.domain.quantisers:
        advice = "use the precision float32 or float64; a larger max_error, with no require, allows fixed point"
        raise NetspecError("this network is not in fixed point, and rounding it could break its max_error", help=advice)
    built_for = next((name for name in TARGETS if name == report.facts.get("target")), None)
    return replace(options, target=target or built_for, reasons=Reasons.of(report.reasons, circuit))
