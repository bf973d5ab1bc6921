"""One C99 header around a plan's function: its manual, macros, names and self-test."""

from __future__ import annotations

import math
from typing import BinaryIO

import numpy as np

from netspec.base.errors import NetspecError
from netspec.export.code import c_words
from netspec.export.code.c_cost import rough_footprint
from netspec.export.code.c_function import Function
from netspec.export.code.c_names import Names
from netspec.export.code.c_text import TEST_VECTORS, block, indented, size_notes
from netspec.export.code.checking import checked_plan
from netspec.export.code.firmware import header as int8
from netspec.export.code.interpreter import Interpreter
from netspec.export.code.plan import Checked
from netspec.export.code.probes import snapped
from netspec.export.code.words import in_bits
from netspec.export.writing import Options, check_bytes, write_lines
from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats

_TEST_TOLERANCE = 1e-3  # of a real output, or of 1 if that is larger


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    if (options.precision, options.target) == ("float64", "avr"):
        raise NetspecError("an AVR has no 64-bit floats", help="use the precision int8 or float32")
    bits, options = in_bits(circuit, options)
    checked = checked_plan(bits, options, walks=True)
    if checked.plan.tree and options.precision != "int8" and options.max_bytes is not None:
        too_large = Function(checked.plan, "net").tables.bytes > options.max_bytes
        checked = checked_plan(bits, options) if too_large else checked  # layers are slower, but can be smaller
    of_bits = int8.sections if options.precision == "int8" else _sections
    sections, notes = (
        c_words.sections(circuit, checked, options, of_bits) if circuit.has_words else of_bits(checked, options)
    )
    for section in filter(None, sections):
        write_lines(file, [*section, ""])
    write_lines(file, ["#endif"])
    return tuple(notes)


def _sections(checked: Checked, options: Options) -> tuple[list[list[str]], list[str]]:
    plan, notes, examples = checked
    names = Names(plan, options.stem)
    function = Function(plan, names.prefix)
    check_bytes(function.tables.bytes, options)
    if plan.integer:
        notes.append(f"The widest accumulator needs {function.sum_bits} bits, and is an {function.sum_type}.")
    target = options.target or ("cortex_m0" if plan.precision == "float64" else "avr")
    notes += size_notes(function.tables.bytes, rough_footprint(function, target), target, "about")
    columns = [f"x[{k}]: {_column_text(function, names, k)}" for k in range(len(plan.domain.columns))]
    return [
        list(names.opening([function.signature], _manual(function, names, notes), columns, options.provenance)),
        _includes(function),
        names.counts() + _macros(function),
        list(names.enums()),
        function.tables.lines,
        function.lines,
        list(names.arrays()),
        [f"#ifdef {names.macro}_TEST", *_self_test(function, examples), "#endif"],
    ], notes


def _manual(function: Function, names: Names, notes: list[str]) -> list[str]:
    plan = function.plan
    returns = "fills y and returns 0" if plan.readout.targets else "returns the position of the class, or -1 for none"
    usage = f"It {returns}. It returns -1 if a value is not one that its column allows, as listed below."
    if not plan.integer:
        usage += " Infinity is never allowed, and NaN only as a missing value. Do not use -ffast-math."
    switches = f"{names.switches} To include it in several files, define {names.macro}_API as static inline."
    if function.uses_static_memory:
        switches += " It keeps its signals in static memory, so call it from one thread at a time."
    return [usage, " ".join(notes), switches]


def _column_text(function: Function, names: Names, position: int) -> str:
    plan = function.plan
    ends = function.number(plan.limits.low[position]), function.number(plan.limits.high[position])
    return names.column_text(position, ends if plan.domain.columns[position].range or plan.integer else None)


def _includes(function: Function) -> list[str]:
    plan = function.plan
    lines = ["#include <stdint.h>"]
    needs_nan = plan.limits.gaps.any() and not plan.integer
    if needs_nan or any(step.activation == "tanh" for step in plan.steps):
        lines.append("#include <math.h>")
    if plan.precision == "float64":
        lines += [
            "#include <float.h>",
            "",
            "#if DBL_MANT_DIG < 53",
            '#error "This network needs a 64-bit double. For this compiler, export it with --precision float32."',
            "#endif",
        ]
    return lines


def _macros(function: Function) -> list[str]:
    plan = function.plan
    macro = function.macro
    lines = []
    if plan.limits.gaps.any():
        # The cast is for compilers whose NAN is a double. No integer range includes the lowest int32_t.
        missing = "(-2147483647 - 1)" if plan.integer else f"(({function.value_type})NAN)"
        lines.append(f"#define {macro}_MISSING {missing}")
    # A header whose function is static is included in several files, so each needs its own names too.
    lines += [f"#ifdef {macro}_API", f"#define {macro}_NAMES_API static", "#else"]
    lines += [f"#define {macro}_API", f"#define {macro}_NAMES_API", "#endif"]
    return lines


def _self_test(function: Function, examples: Floats) -> list[str]:
    plan = function.plan
    outputs = len(plan.readout.targets)
    if not len(examples):
        examples = snapped(np.zeros((1, examples.shape[1])), plan.limits)
    rows = examples[:: math.ceil(len(examples) / TEST_VECTORS)]
    body = [f"static const {function.value_type} x[{len(rows)}][{rows.shape[1]}] = {{"]
    body += indented(f"{{{', '.join(map(function.number, row))}}}," for row in rows.tolist())
    body.append("};")
    if outputs:
        body.append(f"{function.value_type} y[{outputs}];")
    body.append("int failures = 0;")
    for n, answer in enumerate(Interpreter(plan).run(rows).answers.tolist()):
        if not outputs:
            body.append(f"failures += {function.prefix}_predict(x[{n}]) != {answer};")
            continue
        tolerance = 0 if plan.integer else _TEST_TOLERANCE * max(1, *map(abs, answer))
        failures = [f"{function.prefix}_outputs(x[{n}], y) != 0"]
        for k, value in enumerate(answer):
            failures.append(f"y[{k}] < {function.number(value - tolerance)}")
            failures.append(f"y[{k}] > {function.number(value + tolerance)}")
        body.append(f"failures += {' || '.join(failures)};")
    return block(f"{function.macro}_API int {function.prefix}_self_test(void)", *body, "return failures;")
