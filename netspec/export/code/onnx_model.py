"""Prints a plan as ONNX, in standard operators. Opset 17 with IR 8 is what most runtimes load."""

from __future__ import annotations

from typing import Any, BinaryIO

import numpy as np

from netspec.base.errors import NetspecError, optional
from netspec.convert.description import describe_part, to_json
from netspec.convert.from_onnx.own_words import INPUT_BITS
from netspec.export.code.checking import checked_plan
from netspec.export.code.plan import Numbers, Plan, Step
from netspec.export.code.words import in_bits
from netspec.export.provenance import version
from netspec.export.writing import Options, check_bytes
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING, Matrix
from netspec.model.readout import NO_CLASS

_OPSET = 17
_IR_VERSION = 8
_MOST_BYTES = 2_000_000_000  # of one protocol buffer
_FLOAT64_RUNTIMES = (
    "A float64 model needs onnxruntime 1.19 or later. For any other runtime, export with --precision float32: "
    "OpenCV, for one, answers float64 models wrongly."
)


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    helper = optional("onnx", "onnx").helper
    if options.precision in ("int", "int8"):
        raise NetspecError("ONNX runtimes lack integer layers", help="use float32 or float64, or export C (.h)")
    plan, notes, _ = checked_plan(*in_bits(circuit, options))
    graph = _Graph(plan, circuit)
    check_bytes(graph.bytes, options)
    if plan.precision == "float64":
        notes.append(_FLOAT64_RUNTIMES)
    model = helper.make_model(
        graph.finished(),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="netspec",
        producer_version=version(),
        doc_string=" ".join(notes),
    )
    columns = (circuit if circuit.has_words else plan).domain.columns
    metadata = {
        "inputs": [column.name for column in columns],
        "columns": list(map(describe_part, columns)),
        "classes": plan.readout.classes,
        "outputs": [target.name for target in circuit.targets],
        "label_column": plan.readout.label,
        "label_dtype": plan.readout.label_dtype,
        **options.provenance.fields(rounds=True),
    }
    if circuit.has_words:
        metadata["words"] = list(map(describe_part, circuit.targets))
    helper.set_model_props(model, {key: to_json(value) for key, value in metadata.items()})
    file.write(model.SerializeToString())
    return (*notes, f"Its weights and other tables take {graph.bytes:,} bytes.")


class _Graph:
    """A tensor is passed around by its name. Each has a row for each row of `x`."""

    def __init__(self, plan: Plan, circuit: Circuit) -> None:
        self.plan = plan
        self.circuit = circuit
        self.onnx = optional("onnx", "onnx")
        self.float_type = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(plan.dtype))
        self.int_type = self.onnx.TensorProto.INT64
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.bytes = 0

        self.x = self._split_words() if circuit.has_words else "x"
        present, allowed = self._limits()
        blocks = [self.x if plan.features_are_columns else self._features(present)]  # then the signals of each step
        for step in plan.steps:
            blocks.append(self._step(step, self._signals_from(blocks, step.first)))
        if plan.readout.targets:
            self._outputs(self._tapped(blocks), allowed)
        else:
            self._class(self._tapped(blocks), blocks[0], allowed)

    def finished(self) -> Any:
        helper = self.onnx.helper
        targets = self.circuit.targets
        x = helper.make_tensor_value_info("x", self.float_type, ["N", len(self.circuit.domain.columns)])
        if targets:
            answer = helper.make_tensor_value_info("y", self.float_type, ["N", len(targets)])
        else:
            answer = helper.make_tensor_value_info("class", self.int_type, ["N"])
        return helper.make_graph(self.nodes, "netspec", [x], [answer], self.constants)

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return its output. Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        name = name or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: Numbers) -> str:
        value = value.astype({"f": self.plan.dtype, "b": np.bool_}.get(value.dtype.kind, np.int64))
        self.bytes += value.nbytes
        if self.bytes > _MOST_BYTES:
            raise NetspecError("this network is over ONNX's limit of 2 GB", help="use method compact")
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(value, name))
        return name

    def _as_floats(self, flags: str) -> str:
        return self.op("Cast", flags, to=self.float_type)

    def _count(self, flags: str, keepdims: int = 0) -> str:
        return self.op("ReduceSum", self._as_floats(flags), [1], keepdims=keepdims)

    def _split_words(self) -> str:
        def floor(values: str) -> str:
            nearest = self.op("Round", values)
            return self.op("Sub", nearest, self._as_floats(self.op("Greater", nearest, values)))

        splitting = words.Splitting.of(self.circuit.domain.widths)
        spread = self.op("Gather", "x", splitting.sources, axis=1)
        scaled = self.op("Mul", spread, splitting.scales)
        own = self.op("Where", splitting.lowest, scaled, floor(scaled))
        higher = self.op("Mul", floor(self.op("Mul", spread, splitting.scales / 2)), 2.0)
        return self.op("Sub", own, self.op("Where", splitting.highest, 0.0, higher), name=INPUT_BITS)

    def _limits(self) -> tuple[str, str]:
        """Which cells hold a value that is allowed, and which rows get an answer."""
        limits = self.plan.limits
        present = self.op(
            "And", self.op("GreaterOrEqual", self.x, limits.low), self.op("LessOrEqual", self.x, limits.high)
        )
        if limits.whole.any():
            is_whole = self.op("Equal", self.x, self.op("Round", self.x))
            present = self.op("And", present, self.op("Or", is_whole, ~limits.whole))
        fine = present
        if limits.gaps.any():
            fine = self.op("Or", present, self.op("And", self.op("IsNaN", self.x), limits.gaps))
        count = self._count(fine, keepdims=1 if self.plan.readout.targets else 0)
        return present, self.op("Greater", count, len(limits.low) - 0.5)

    def _features(self, present: str) -> str:
        encoding = self.plan.encoding
        filled = self.op("Where", present, self.x, encoding.fills)  # a bad code is replaced too, or Gather would fail
        parts = []
        if len(encoding.numbers):
            numbers = self.op("Gather", filled, encoding.numbers, axis=1)
            parts.append(self.op("Sub", numbers, encoding.centres) if encoding.centres.any() else numbers)
        if len(encoding.levels):
            *limits, offsets = encoding.quantisers
            counts = self._floor(self.op("Gather", filled, encoding.levels, axis=1), *limits)
            parts.append(self.op("Sub", counts, offsets))
        if len(encoding.gaps):
            parts.append(self._as_floats(self.op("IsNaN", self.op("Gather", self.x, encoding.gaps, axis=1))))
        if len(encoding.matches):
            codes = self.op("Gather", filled, encoding.matches, axis=1)
            parts.append(self._as_floats(self.op("Equal", codes, encoding.codes)))
        if len(encoding.lookups):
            codes = self.op("Cast", self.op("Gather", filled, encoding.lookups, axis=1), to=self.int_type)
            parts.append(self.op("Gather", encoding.table, self.op("Add", codes, encoding.offsets)))
        return self._side_by_side(parts)

    def _floor(self, values: str, step: Numbers | float, lowest: Numbers | float, highest: Numbers | float) -> str:
        """floor(value / step), once the value is limited. More runtimes have Round than Floor for float64."""
        limited = self.op("Min", self.op("Max", values, lowest), highest)
        nearest = self.op("Round", self.op("Mul", limited, 1 / step))
        return self.op("Sub", nearest, self._as_floats(self.op("Greater", self.op("Mul", nearest, step), limited)))

    def _side_by_side(self, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=1)

    def _signals_from(self, blocks: list[str], first: int) -> str:
        """The signals from this number on."""
        starts = (0, *self.plan.starts)
        block = int(np.searchsorted(starts, first, "right")) - 1
        joined = self._side_by_side(blocks[block:])
        skipped = first - starts[block]
        return self.op("Slice", joined, [skipped], [starts[len(blocks)]], [1]) if skipped else joined

    def _sums(self, signals: str, weights: Matrix, bias: Numbers) -> str:
        if isinstance(weights, np.ndarray):
            return self.op("Gemm", signals, weights, bias, transB=1)
        # Runtimes make a sparse constant dense. So units of similar fan-in gather their signals together, and
        # those with fewer are padded with a weight of 0.
        fan_ins = np.diff(weights.indptr)
        octaves = np.ceil(np.log2(np.maximum(fan_ins, 1)))
        groups = [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]
        padded_columns = np.append(weights.indices, 0)
        padded_weights = np.append(weights.data, 0)
        parts = []
        for units in groups:
            slots = np.arange(max(1, fan_ins[units].max()))
            entries = np.where(slots < fan_ins[units, None], weights.indptr[units, None] + slots, weights.nnz)
            gathered = self.op("Gather", signals, padded_columns[entries], axis=1)
            terms = self.op("Mul", gathered, padded_weights[entries])
            parts.append(self.op("ReduceSum", terms, [2], keepdims=0))
        in_order = self.op("Gather", self._side_by_side(parts), np.argsort(np.concatenate(groups)), axis=1)
        return self.op("Add", in_order, bias)

    def _allowance(self, step: Step, sources: str) -> str:
        assert step.allowance
        sizes = self._sums(self.op("Abs", sources), step.magnitudes, np.abs(step.bias))
        allowance = self.op("Mul", sizes, step.allowance.rate)
        if step.allowance.floors.any():
            allowance = self.op("Add", allowance, step.allowance.floors)
        if step.exact_below.any():
            allowance = self.op("Where", self.op("Less", sizes, step.exact_below), 0.0, allowance)
        return allowance

    def _step(self, step: Step, sources: str) -> str:
        sums = self._sums(sources, step.weights, step.bias)
        if step.activation == "qrelu":
            return self._floor(sums, 1.0, 0.0, float(step.top))
        if not step.threshold:
            return sums if step.activation == "identity" else self.op(step.activation.capitalize(), sums)
        least: str | float = 0.0
        if step.allowance:
            least = self.op("Mul", self._allowance(step, sources), np.where(step.strict, 1.0, -1.0))
        fires = self.op("GreaterOrEqual", sums, least)
        if step.strict.any():
            fires = self.op("Or", self.op("Greater", sums, least), self.op("And", fires, ~step.strict))
        return self.op("Where", fires, 1.0, RESTING[step.activation])

    def _tapped(self, blocks: list[str]) -> str:
        if self.plan.taps_last_step:
            return blocks[-1]
        taps = self.plan.readout.taps
        return self.op("Gather", self._signals_from(blocks, int(taps.min())), taps - taps.min(), axis=1)

    def _outputs(self, signals: str, allowed: str) -> None:
        lowest = np.where(self.plan.readout.bits, 0.0, -np.inf)
        has_words = self.circuit.has_words
        values = self.op("Where", allowed, self.op("Max", signals, lowest), np.nan, name="" if has_words else "y")
        if has_words:
            self.op("MatMul", values, words.joining(self.circuit.readout.widths), name="y")

    def _class(self, signals: str, features: str, allowed: str) -> None:
        readout = self.plan.readout
        if readout.rule != "largest":
            fired = self._count(self.op("Greater", signals, 0.0))
            if readout.rule == "binary":
                self.op("Where", allowed, self.op("Cast", fired, to=self.int_type), NO_CLASS, name="class")
                return
            allowed = self.op("And", allowed, self.op("Greater", fired, 0.5))
            if readout.rule == "only":
                allowed = self.op("And", allowed, self.op("Less", fired, 1.5))
        elif self.plan.score_ties:
            best = self.op("ReduceMax", signals, axes=[1])
            lowest_winner = self.op("Sub", best, self._allowance(self.plan.score_ties, features))
            signals = self.op("Min", signals, lowest_winner)
        first_largest = self.op("ArgMax", signals, axis=1, keepdims=0)
        self.op("Where", allowed, self.op("Gather", readout.votes, first_largest), NO_CLASS, name="class")
