"""Prints an integer plan as a Verilog module: the same plan as C's, with every unit computed at once.

All its arithmetic is signed. Each variable is as wide as the range of its value needs, and a sum that fits is
right even if a partial sum wraps around.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from netspec.export.code.firmware.layout import input_size_of, refused_code
from netspec.export.code.plan import Entries, Plan, Step, Tree
from netspec.export.escape import verilog_string
from netspec.export.hardware.names import as_word, identifier
from netspec.export.hardware.verilog_text import Module, Port, bits_for, joined, signed, statement, total
from netspec.model.layer import RESTING
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import written
from netspec.runtime.branching import leaf

_LEVELS = (
    "Each input is the q that the C header's quantize function gives for its column. A number's q is its level, by "
    "the formula beside its port. If any column has a value that it does not allow, the first input is {refused}, "
    "and there is no answer."
)
_WHOLES = "Each input is its column's own whole number. A value outside the range beside its port gets no answer."
_CLASSES = "The last port is the position of the class, or -1 for none. Of equal scores, the first wins."
_OUTPUTS = "The last port is 1 if there is an answer. If there is none, every output is 0."


class Value(NamedTuple):
    """A signed expression that needs no brackets, and its range."""

    text: str
    low: int
    high: int


def _number(value: int) -> Value:
    return Value(signed(value), value, value)


def gap_code(port: Port, plan: Plan) -> int:
    """What a port holds for a missing value."""
    return -(1 << port.bits - 1) + (plan.precision == "int8")


def integer_module(plan: Plan) -> Module:
    return _Printer(plan).module


class _Printer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.module = module = Module()
        self.widest = 0
        readout = plan.readout
        columns = [column.name for column in plan.domain.columns]
        wishes = [*columns, *(target.name for target in readout.targets)]
        *names, last = module.names.ports([*wishes, "valid" if readout.targets else "position"])
        module.inputs = [self._input(k, name) for k, name in enumerate(names[: len(columns)])]

        values = list(map(self._read, module.inputs))
        answered = module.names.fresh("allowed")
        # The block reads this wire, and so runs even if the network is constant.
        module.declarations += statement(f"wire {answered} = {self._allowed(values)};")
        signals = self._features(values)
        for number, step in enumerate(plan.steps[:1] if plan.tree else plan.steps, 1):
            module.steps.append(f"        // Layer {number}")
            signals += self._units(step, f"u{number}", signals)
        module.steps.append("        // The answer")
        answers = self._walks(plan.tree, signals[plan.starts[0] :]) if plan.tree else self._readout(signals)

        if readout.targets:
            for k, (name, answer) in enumerate(zip(names[len(columns) :], answers, strict=True)):
                self._output(name, self._choice(answered, answer, _number(0)), self._scale(k))
            module.outputs.append(Port(last))
            module.assignments.append(f"    assign {last} = {answered};")
        else:
            position = self._choice(answered, answers[0], _number(NO_CLASS))
            self._output(last, position._replace(high=len(readout.classes) - 1))
            module.legend += [f"class {k}: {verilog_string(str(label))}" for k, label in enumerate(readout.classes)]
        refused = gap_code(module.inputs[0], plan) - 1
        usage = _LEVELS.format(refused=refused) if plan.precision == "int8" else _WHOLES
        module.manual += [usage, _OUTPUTS if readout.targets else _CLASSES]
        module.notes.append(f"Its widest signal has {self.widest} bits.")

    def _input(self, position: int, name: str) -> Port:
        plan = self.plan
        column = plan.domain.columns[position]
        if plan.precision == "int8":
            port = Port(name, 8 * input_size_of(plan), signed=True, lowest=0)
            own = column.quantiser
            parts = [f"x is {column.declaration}"] if own and (column.type != "real" or column.range) else []
            parts += [f"q is {own.formula('x')}"] if own else []
        else:
            low, high = int(plan.limits.low[position]), int(plan.limits.high[position])
            if column.gaps or low < 0:
                port = Port(name, bits_for(min(low, 0) - column.gaps, high), signed=True, lowest=0)
            else:
                port = Port(name, max(high.bit_length(), 1), lowest=0 if high > 1 else None)
            parts = [f"from {low} to {high}"]
        if column.categories:
            parts = ["the code of a category, as listed above", *["-1 for any other"] * column.others]
            codes = enumerate(column.categories)
            self.module.legend += [f"{verilog_string(column.name)} {k}: {verilog_string(text)}" for k, text in codes]
        if column.gaps:
            parts.append(f"{gap_code(port, plan)} if it is missing")
        return port._replace(comment="; ".join(parts))

    @staticmethod
    def _read(port: Port) -> Value:
        """Its range is all that the port can hold, so that no input at all makes a sum overflow."""
        if port.signed:
            return Value(identifier(port.name), -(1 << port.bits - 1), (1 << port.bits - 1) - 1)
        return Value(f"$signed({{1'b0, {identifier(port.name)}}})", 0, (1 << port.bits) - 1)

    def _output(self, name: str, value: Value, comment: str = "") -> None:
        self.module.outputs.append(Port(name, max(2, bits_for(value.low, value.high)), True, 0, comment))
        self.module.assignments.append(
            f"    assign {identifier(name)} = {self._variable(f'{name}_value', value).text};"
        )

    def _scale(self, position: int) -> str:
        if not (fixed := self.plan.fixed) or (fixed.scales[position], fixed.offsets[position]) == (1, 0):
            return ""
        return f"stands for itself times {written(fixed.scales[position])}, plus {written(fixed.offsets[position])}"

    def _variable(self, wish: str, value: Value) -> Value:
        """Here the text may be any expression."""
        name = self.module.names.fresh(as_word(wish))
        bits = bits_for(value.low, value.high)
        self.widest = max(self.widest, bits)
        self.module.declarations.append(f"    reg signed [{bits - 1}:0] {name};")
        self.module.steps += statement(f"{name} = {value.text};", depth=2)
        return value._replace(text=name)

    @staticmethod
    def _choice(condition: str, yes: Value, no: Value) -> Value:
        """For `_variable` or `_output`."""
        return Value(f"{condition} ? {yes.text} : {no.text}", min(yes.low, no.low), max(yes.high, no.high))

    def _flag(self, wish: str, condition: str, yes: int, no: int = 0) -> Value:
        return self._variable(wish, self._choice(condition, _number(yes), _number(no)))

    def _sum(self, wish: str, terms: Sequence[tuple[int, Value]], bias: int) -> Value:
        low = bias + sum(weight * (value.low if weight > 0 else value.high) for weight, value in terms)
        high = bias + sum(weight * (value.high if weight > 0 else value.low) for weight, value in terms)
        bits = bits_for(low, high)
        texts = [
            {1: value.text, -1: f"-{value.text}"}.get(weight) or f"{signed(weight, bits)} * {value.text}"
            for weight, value in terms
        ]
        if bias or not terms:
            texts.append(signed(bias, bits))
        return self._variable(wish, Value(total(texts), low, high))

    def _ramp(self, wish: str, value: Value, shift: int, low: int, high: int) -> Value:
        """floor(value / 2**shift), limited to low..high."""
        text = f"{value.text} >>> {shift}" if shift else value.text
        if value.high >> shift > high:
            text = f"{value.text} >= {signed(high + 1 << shift)} ? {signed(high)} : {text}"
        if value.low >> shift < low:
            text = f"{value.text} < {signed(low << shift)} ? {signed(low)} : {text}"
        ends = (min(max(end >> shift, low), high) for end in (value.low, value.high))
        return self._variable(wish, Value(text, *ends))

    def _is_gap(self, position: int, value: Value) -> str:
        return f"{value.text} == {signed(gap_code(self.module.inputs[position], self.plan))}"

    def _allowed(self, values: list[Value]) -> str:
        plan = self.plan
        if plan.precision == "int8":
            return f"{values[0].text} != {signed(refused_code(input_size_of(plan)))}"
        tests = []
        for k, value in enumerate(values):
            low, high = int(plan.limits.low[k]), int(plan.limits.high[k])
            ends = [f"{value.text} >= {signed(low)}"] if value.low < low else []
            ends += [f"{value.text} <= {signed(high)}"] if value.high > high else []
            tests += [f"({self._is_gap(k, value)} || {joined('&&', ends)})"] if plan.limits.gaps[k] else ends
        return joined("&&", tests) or "1'b1"

    def _features(self, values: list[Value]) -> list[Value]:
        """In the order of `Encoding`."""
        plan = self.plan
        encoding = plan.encoding
        names = [column.name for column in plan.domain.columns]

        def filled(k: int) -> Value:
            if not plan.limits.gaps[k]:
                return values[k]
            own = plan.domain.columns[k].quantiser
            fill = own.levels([encoding.fills[k]])[0] if own else encoding.fills[k]
            choice = self._choice(self._is_gap(k, values[k]), _number(int(fill)), values[k])
            return self._variable(f"{names[k]}_filled", choice)

        def match(k: int, code: int, value: int) -> Value:
            return self._flag(f"{names[k]}_is_{code}", f"{values[k].text} == {signed(code)}", value)

        features = list(map(filled, encoding.numbers.tolist()))
        for k, (step, lowest, highest, offset) in zip(encoding.levels.tolist(), encoding.quantisers.T, strict=True):
            level = filled(k)
            if plan.precision == "int":  # the port holds the number itself
                ends = int(lowest // step), int(highest // step)
                steps = self._ramp(f"{names[k]}_steps", level, int(step).bit_length() - 1, *ends)
                level = self._sum(f"{names[k]}_level", [(1, steps)], -int(offset))
            features.append(level)
        for k in encoding.gaps.tolist():
            features.append(self._flag(f"{names[k]}_missing", self._is_gap(k, values[k]), encoding.one))
        for k, code in zip(encoding.matches.tolist(), encoding.codes.tolist(), strict=True):
            features.append(match(k, int(code), encoding.one))
        for k, offset in zip(encoding.lookups.tolist(), encoding.offsets.tolist(), strict=True):
            table = list(map(int, encoding.table[offset : offset + len(plan.domain.columns[k].categories)]))
            cases = [f"({values[k].text} == {signed(code)} ? {signed(n)} : 1'sd0)" for code, n in enumerate(table)]
            features.append(self._variable(f"{names[k]}_weight", Value(total(cases), min(0, *table), max(0, *table))))
        return features

    def _units(self, step: Step, prefix: str, signals: list[Value]) -> list[Value]:
        terms: list[list[tuple[int, Value]]] = [[] for _ in range(len(step))]
        for unit, column, weight in zip(*(part.tolist() for part in Entries.of(step.weights)), strict=True):
            terms[unit].append((int(weight), signals[step.first + column]))
        units = []
        for unit, (own, bias) in enumerate(zip(terms, step.bias.tolist(), strict=True)):
            name = f"{prefix}_{unit + 1}"
            value = self._sum(name if step.activation == "identity" else f"{name}_sum", own, int(bias))
            if step.threshold:
                fires = f"{value.text} {'>' if step.strict[unit] else '>='} 0"
                value = self._flag(name, fires, step.fired, int(RESTING[step.activation]) * step.fired)
            elif step.activation == "qrelu":
                value = self._ramp(name, value, step.shift, 0, step.top)
            elif step.activation == "relu":
                value = self._ramp(name, value, 0, 0, max(value.high, 0))
            units.append(value)
        return units

    def _walks(self, tree: Tree, planes: list[Value]) -> list[Value]:
        """Each node chooses between the two that it goes to."""
        nodes: list[Value] = []

        def reached(place: int) -> Value:
            if place >= 0:
                return nodes[place]
            return _number(leaf(place) if tree.constants is None else int(tree.constants[leaf(place)]))

        for number, (plane, yes, no) in enumerate(tree.nodes.tolist(), 1):
            choice = self._choice(f"{planes[plane].text} > 0", reached(yes), reached(no))
            nodes.append(self._variable(f"node{number}", choice))
        if tree.constants is None:
            return [reached(tree.roots[0])]
        value = self._sum("total", [(1, reached(root)) for root in tree.roots], tree.start)
        if self.plan.readout.targets:
            return [value]
        first, second = self.plan.readout.votes.tolist()
        return [self._flag("winner", f"{value.text} > 0", second, first)]

    def _readout(self, signals: list[Value]) -> list[Value]:
        readout = self.plan.readout
        taps = [signals[tap] for tap in readout.taps.tolist()]
        if readout.targets:
            pairs = zip(taps, readout.bits, strict=True)
            return [self._flag("fired", f"{tap.text} > 0", 1) if is_bit else tap for tap, is_bit in pairs]
        if readout.rule == "binary":
            return [self._flag("winner", f"{taps[0].text} > 0", 1)]
        votes = list(map(_number, readout.votes.tolist()))
        if readout.rule == "largest":
            return [self._largest(taps, votes)]
        fired = [self._flag("fired", f"{tap.text} > 0", 1) for tap in taps]
        count = self._sum("count", [(1, each) for each in fired], 0)
        answered = f"{count.text} > 0" if readout.rule == "first" else f"{count.text} == 1"
        return [self._variable("winner", self._choice(answered, self._largest(fired, votes), _number(NO_CLASS)))]

    def _largest(self, scores: list[Value], votes: list[Value]) -> Value:
        """The vote of the first of the largest scores, by a knockout in which the earlier side wins a tie."""

        def best(start: int, stop: int) -> tuple[Value, Value]:
            if stop - start == 1:
                return scores[start], votes[start]
            middle = (start + stop) // 2
            early, early_vote = best(start, middle)
            late, late_vote = best(middle, stop)
            span = f"{start + 1}_{stop}"
            later = self.module.names.fresh(f"later{span}")
            self.module.declarations.append(f"    reg {later};")
            self.module.steps.append(f"        {later} = {late.text} > {early.text};")
            is_final = stop - start == len(scores)
            score = early if is_final else self._variable(f"best{span}", self._choice(later, late, early))
            return score, self._variable(f"vote{span}", self._choice(later, late_vote, early_vote))

        return best(0, len(scores))[1]
