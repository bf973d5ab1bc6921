"""A C header for a network with words: the code for its bits under a prefix of its own, and functions around that."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from netspec.export.code.c_names import Names
from netspec.export.code.c_text import TEST_VECTORS, block, count_up, float32_literal, indented, plus, prefixed
from netspec.export.code.interpreter import Interpreter
from netspec.export.code.plan import Checked, Limits, Plan
from netspec.export.writing import Options
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats, written

Sections = tuple[list[list[str]], list[str]]  # a header's lines, and the sentences to tell the user

_TYPES = {"float64": "double", "float32": "float", "int": "int32_t", "int8": "float"}
_USAGE = "A word is one whole number. A row gets -1 if a value is not one that its column allows, as listed below."
_INT8_USAGE = (
    "$_quantize turns a float for each column into q, in which a word is still its number. The rest uses only "
    "integers, so a program may fill q itself."
)
_SIZES = "These figures leave out the loops that split and join the words, and their array of bits."


def sections(circuit: Circuit, checked: Checked, options: Options, of_bits: Callable[..., Sections]) -> Sections:
    """`checked` is for the circuit's bits, and `of_bits` gives its sections."""
    domain = circuit.domain
    low, high = domain.bounds
    limits = Limits(low, high, domain.whole, domain.gaps)
    names = Names(replace(checked.plan, domain=domain, limits=limits, readout=circuit.readout), options.stem)
    (_, includes, *inner), notes = of_bits(checked, replace(options, stem=f"{names.prefix}_bits"))
    notes = [*notes, _SIZES]
    wrapper = _Wrapper(circuit, checked.plan)
    functions = wrapper.int8_functions() if options.precision == "int8" else wrapper.functions()

    def own(*lines: str) -> list[str]:
        return [prefixed(line, names.prefix) for line in lines]

    usage = [_USAGE, *[own(_INT8_USAGE)[0]] * (options.precision == "int8"), "Do not use -ffast-math."]
    row = "columns" if options.precision == "int8" else "x"
    ends = [column.range and (written(column.range[0]), written(column.range[1])) for column in domain.columns]
    columns = [f"{row}[{k}]: {names.column_text(k, pair)}" for k, pair in enumerate(ends)]
    paragraphs = [" ".join(usage), " ".join(notes), names.switches]
    return [
        list(names.opening(own(*functions), paragraphs, columns, options.provenance)),
        includes,
        names.counts() + own(*wrapper.macros()),
        list(names.enums()),
        *inner[:-2],  # without its arrays of names and its self-test
        *(own(f"@_API {head};", *block(f"@_API {head}", *body)) for head, body in functions.items()),
        list(names.arrays()),
        own("#ifdef @_TEST", *wrapper.self_test(checked.examples), "#endif"),
    ], notes


def _runs(widths: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """For each column or output: its position, that of its first bit, and its width."""
    first = 0
    for position, width in enumerate(widths):
        yield position, first, width
        first += width or 1


class _Wrapper:
    """In its text, `$` stands for the header's prefix, and `@` for the same in capitals."""

    def __init__(self, circuit: Circuit, plan: Plan) -> None:
        self.circuit = circuit
        self.plan = plan
        self.type = _TYPES[plan.precision]
        self.is_int8 = plan.precision == "int8"
        self.word_type = "uint64_t" if max(0, *circuit.domain.widths, *circuit.readout.widths) > 32 else "uint32_t"
        self.locals = [f"{self.word_type} word;", "int k;"]

    def macros(self) -> list[str]:
        if self.is_int8:
            lines = ["#ifndef @_API", "#define @_API static inline", "#endif", "#define @_NAMES_API static"]
            lines.append("typedef int32_t $_input_t;")
        else:
            lines = ["#ifdef @_API", "#define @_NAMES_API static", "#else", "#define @_API", "#define @_NAMES_API"]
            lines += ["#endif", "#define @_BITS_API static"]
        if self.circuit.domain.gaps.any():
            lines += ["#define @_MISSING @_BITS_MISSING", *["#define @_GAP @_BITS_GAP"] * self.is_int8]
        return lines

    def _split(self, row: str, row_type: str, bit_type: str) -> Iterator[str]:
        """Fills the array `bits`."""
        for position, first, width in _runs(self.circuit.domain.widths):
            cell = f"{row}[{position}]"
            if not width:
                yield f"bits[{first}] = ({bit_type}){cell};"
                continue
            yield f"if (!({cell} >= 0 && {cell} <= {2**width - 1})) return -1;"
            yield f"word = ({self.word_type}){cell};"
            if row_type != "int32_t":
                yield f"if (({row_type})word != {cell}) return -1;"
            yield f"{count_up('k', width)} bits[{plus(first, 'k')}] = ({bit_type})(word >> k & 1);"
        if row == "q":
            yield from self._levels()

    def _join(self, value_type: str) -> Iterator[str]:
        """Fills y from the array `answers`."""
        for position, first, width in _runs(self.circuit.readout.widths):
            if not width:
                yield f"y[{position}] = answers[{first}];"
                continue
            yield "word = 0;"
            yield f"{count_up('k', width)} word |= ({self.word_type})(answers[{plus(first, 'k')}] > 0) << k;"
            yield f"y[{position}] = ({value_type})word;"

    def _outputs(self, row: str, value_type: str, bit_type: str) -> list[str]:
        return [
            f"{bit_type} bits[@_BITS_COLUMNS];",
            f"{value_type} answers[@_BITS_OUTPUTS];",
            *self.locals,
            *self._split(row, value_type, bit_type),
            "if ($_bits_outputs(bits, answers)) return -1;",
            *self._join(value_type),
            "return 0;",
        ]

    def functions(self) -> dict[str, list[str]]:
        """The body for each signature."""
        own = self.type
        if self.circuit.targets:
            return {f"int $_outputs(const {own} *x, {own} *y)": self._outputs("x", own, own)}
        body = [f"{own} bits[@_BITS_COLUMNS];", *self.locals, *self._split("x", own, own)]
        return {f"int $_predict(const {own} *x)": [*body, "return $_bits_predict(bits);"]}

    def int8_functions(self) -> dict[str, list[str]]:
        widths = self.circuit.domain.widths
        quantize = ["float bits[@_BITS_COLUMNS];", "$_bits_input_t levels[@_BITS_COLUMNS];", *self.locals * any(widths)]
        quantize += ["q[0] = @_BITS_REFUSED;", *self._split("columns", "float", "float")]
        quantize.append("if ($_bits_quantize(bits, levels)) return -1;")
        for position, first, width in _runs(widths):
            quantize.append(f"q[{position}] = " + (f"(int32_t)columns[{position}];" if width else f"levels[{first}];"))
        found = {"int $_quantize(const float *columns, $_input_t *q)": [*quantize, "return 0;"]}
        if self.circuit.targets:
            found["int $_outputs(const $_input_t *q, int32_t *y)"] = self._outputs("q", "int32_t", "$_bits_input_t")
            found["void $_dequantize(const int32_t *y, float *values)"] = list(self._dequantize())
            return found
        start = ["$_bits_input_t bits[@_BITS_COLUMNS];", *self.locals]
        split = list(self._split("q", "int32_t", "$_bits_input_t"))
        found["int $_predict(const $_input_t *q)"] = [*start, *split, "return $_bits_predict(bits);"]
        classify = [*start, "*margin = 0;", *split, "return $_bits_classify(bits, margin);"]
        return found | {"int $_classify(const $_input_t *q, int32_t *margin)": classify}

    def _levels(self) -> Iterator[str]:
        """Turns the bits of the words into their levels, where those differ."""
        names = {item.name for column in self.circuit.domain.columns for item in column.bit_inputs}
        for n, column in enumerate(self.plan.domain.columns):
            if column.name in names and column.quantiser:
                zero, one = map(int, column.quantiser.levels([0, 1]))
                if zero != one and (zero, one) != (0, 1):  # nothing reads a column with one level
                    yield f"bits[{n}] = bits[{n}] ? {one} : {zero};"

    def _dequantize(self) -> Iterator[str]:
        fixed = self.plan.fixed
        assert fixed is not None
        for k, first, width in _runs(self.circuit.readout.widths):
            scaling = f" * {float32_literal(fixed.scales[first])} + {float32_literal(fixed.offsets[first])}"
            yield f"values[{k}] = (float)y[{k}]{'' if width else scaling};"

    def self_test(self, examples: Floats) -> list[str]:
        circuit = self.circuit
        examples = examples[~np.isnan(examples).any(axis=1)]
        if not len(examples):
            examples = np.clip(np.zeros((1, examples.shape[1])), self.plan.limits.low, self.plan.limits.high)
        bits = examples[:: math.ceil(len(examples) / TEST_VECTORS)]
        answers = Interpreter(replace(self.plan, fixed=None)).answers(bits)
        rows = words.packed(bits, circuit.domain.widths).tolist()
        literal = float32_literal if self.type == "float" else written
        body = [f"static const {self.type} x[{len(rows)}][@_COLUMNS] = {{"]
        body += [*indented(f"{{{', '.join(map(literal, row))}}}," for row in rows), "};"]
        body += ["$_input_t q[@_COLUMNS];"] * self.is_int8
        if circuit.targets:
            widths = circuit.readout.widths
            in_word = np.repeat(widths, np.maximum(widths, 1)) > 0
            answers = words.packed(np.where(in_word, answers > 0, answers), widths)
            body.append(f"{'int32_t' if self.is_int8 else self.type} y[@_OUTPUTS];")
        body.append("int failures = 0;")
        exact = [k for k, target in enumerate(circuit.targets) if target.type != "real"]
        for n, answer in enumerate(answers.tolist()):
            row = "q" if self.is_int8 else f"x[{n}]"
            body += [f"$_quantize(x[{n}], q);"] * self.is_int8
            if circuit.targets:
                wrong = [f"$_outputs({row}, y) != 0", *(f"y[{k}] != {int(answer[k])}" for k in exact)]
                body.append(f"failures += {' || '.join(wrong)};")
            else:
                body.append(f"failures += $_predict({row}) != {answer};")
        return block("@_API int $_self_test(void)", *body, "return failures;")
