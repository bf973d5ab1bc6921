"""A network that the spec writes out: its units, and the classes, scores or outputs that read them."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np

from netspec.base.errors import NetspecError, nearest
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.conditions import OTHERWISE, Condition
from netspec.model.readout import NO_CLASS, Output, Readout
from netspec.read.language.declarations import Picture, check_name
from netspec.read.language.hooks import Hooks
from netspec.read.language.readouts import declared_readout
from netspec.read.language.rules import Definitions
from netspec.read.language.spelling import position_among
from netspec.read.language.syntax import Call, ReadoutCall, Rule, Span, Word, unbracketed
from netspec.read.language.units import ACTIVATIONS, Unit, UnitReader, add_layer, add_units

# What gives a class, a score or an output: the unit of this name, a unit of its own, or a condition to be built.
_Source = str | Unit | Condition

# The readout rules that suit each keyword. The first is the default.
_RULES = {"class": ("first", "only", "binary"), "score": ("largest",), "output": ("values",)}


class Writing:
    def __init__(
        self,
        definitions: Definitions,
        rules: list[Rule],
        declared: dict[Output, Span],
        typed: bool,
        widths: dict[str, int],
    ) -> None:
        """`typed` says whether the declared outputs state their type. `widths` are those of the output words."""
        scope = definitions.scope
        self.widths = widths
        self.document = scope.document
        self.declared = declared
        self.typed = typed
        self.thresholds: dict[str, bool] = {}
        scope.signals = self.thresholds
        self.scope = scope
        self.reader = UnitReader(scope)
        self.definitions = definitions
        self.units: dict[str, Unit] = {}
        self.taps: list[tuple[Rule, _Source]] = []
        self.last = rules[-1].span if rules else (0, 0)
        for rule in sorted(rules, key=lambda rule: rule.keyword != "unit"):
            self._read(rule)

    def _read(self, rule: Rule) -> None:
        name = rule.name.text
        body = unbracketed(rule.condition)
        lone = body.text if isinstance(body, Word) and body.kind != "number" and body.text in self.units else None
        if rule.keyword == "unit":
            self.units[name] = self.reader.unit(rule.condition)
            self.thresholds[name] = self.units[name].threshold
            if self.units[name].activation == "step":
                self.scope.bit_signals.add(name)
            self.definitions.define(rule)
        elif rule.keyword == "output" and name in self.widths:
            firing = {self.scope.fires(unit): unit for unit, threshold in self.thresholds.items() if threshold}
            self.taps += [(own, firing.get(bit, bit)) for own, bit in self.definitions.word(rule, self.widths[name])]
        elif rule.keyword == "region":
            self.definitions.condition(rule)
        elif rule.keyword == "class":
            condition = self.definitions.condition(rule)
            self.taps.append((rule, lone or condition))
        elif rule.keyword == "score":
            check_name(self.document, rule.name)
            self.taps.append((rule, lone or self.reader.unit(rule.condition)))
        else:
            self.taps.append((rule, self._output(rule, lone)))

    def _output(self, rule: Rule, lone: str | None) -> _Source:
        body = unbracketed(rule.condition)
        condition = None
        source: _Source
        if isinstance(body, Call) and body.name.text in ACTIVATIONS:
            source = self.reader.unit(body)
        elif isinstance(value := self.reader.value(body), dict) and not self.reader.flag(value, body):
            source = lone or self.reader.of_sum("identity", value, body.span)
        else:
            condition = self.reader.as_condition(value, body)
            source = lone or condition
        if rule.name.text not in self.scope.domain.positions:  # else the input hides it, which does no harm here
            self.definitions.define(rule, condition)
        return source

    def circuit(self, statement: ReadoutCall | None, picture: Picture | None, hooks: Hooks) -> Circuit:
        document = self.document
        if not self.taps:
            advice = "say how the units give an answer: class A = H1, score A = H1 + 1, or output y = H1"
            raise document.fatal("this network has no class, score or output", self.last, advice)
        readout = self._readout(statement)
        if document.problems:
            raise document.error()
        builder = Builder(self.scope.domain, "write a smaller network")
        try:
            taps = self._add_taps(builder, add_units(builder, self.units), hooks)
            return builder.finish(replace(readout, taps=np.array(taps)), picture)
        except NetspecError as error:
            problem = error.problems[0]
            span = statement.span if statement else self.last
            raise document.fatal(problem.message, span, problem.help or "correct this, or leave it out") from None

    def _readout(self, statement: ReadoutCall | None) -> Readout:
        keyword = self.taps[0][0].keyword
        readout = Readout("first" if keyword == "class" else "largest" if keyword == "score" else "values")
        if statement:
            readout = declared_readout(self.document, statement, readout)
            if readout.rule not in _RULES[keyword]:
                message = f"the readout {readout.rule} does not go with {keyword} statements"
                raise self.document.fatal(message, statement.span, f"use {' or '.join(_RULES[keyword])}")
        if keyword == "output":
            return replace(readout, targets=self._targets())
        if statement and readout.rule == "binary":
            return self._binary(statement, readout)
        names = [rule.name for rule, _ in self.taps]
        # Only `largest` can vote for no class, and quotes make `none` an ordinary name.
        refuses = [keyword == "score" and (name.text, name.kind) == ("none", "name") for name in names]
        voted = dict.fromkeys(name.text for name, refusal in zip(names, refuses, strict=True) if not refusal)
        if not (classes := readout.classes or tuple(voted)):
            raise self.document.fatal("no score is for a class", self.last, "add one: score A = ...")
        positions = {str(label): position for position, label in enumerate(classes)}
        votes = []
        for name, refusal in zip(names, refuses, strict=True):
            vote = NO_CLASS if refusal else positions.get(name.text)
            if vote is None and (vote := position_among(name.text, classes)) is None:
                message = f"{name.text} is not among the classes of the readout"
                self.document.report(message, name.span, nearest(name.text, positions))
            votes.append(vote or 0)
        return replace(readout, classes=classes, votes=np.array(votes))

    def _binary(self, statement: ReadoutCall, readout: Readout) -> Readout:
        """One unit decides, so the class that has `otherwise` needs none."""
        names = [rule.name.text for rule, _ in reversed(self.taps)]
        classes = readout.classes or tuple(names)
        in_order = [position_among(name, classes) for name in names] == [0, 1]
        if not (in_order and self.taps.pop()[1] is OTHERWISE):
            message = "a binary readout needs the second class with a condition, and then the first with otherwise"
            raise self.document.fatal(message, statement.span, "write class B = H1, and then class A = otherwise")
        return replace(readout, classes=classes)

    def _targets(self) -> tuple[Output, ...]:
        """An output is a bit if a condition or a threshold unit gives it. This puts the taps in the declared order."""
        report = self.document.report
        declared = {output.name: output for output in self.declared}
        order = {name: position for position, name in enumerate(declared)}
        self.taps.sort(key=lambda tap: order.get(tap[0].name.text, 0))
        targets = {}
        for rule, source in self.taps:
            name = rule.name.text
            unit = self.units[source] if isinstance(source, str) else source
            own = Output(name, "real" if isinstance(unit, Unit) and not unit.threshold else "bit")
            targets[name] = declared.get(name, own) if self.typed else own
            if declared and name not in declared:
                report(f"{name} is not among the declared outputs", rule.span, nearest(name, declared))
            elif targets[name] != own and not (isinstance(unit, Unit) and unit.threshold):
                message = f"{name} is declared {targets[name].type}, but this gives a {own.type}"
                report(message, rule.condition.span, f"declare it as a {own.type}")
        for output, span in self.declared.items():
            if output.name not in targets:
                report(f"{output.name} has no value", span, f"add: output {output.name} = ...")
        return tuple(targets.values())

    def _add_taps(self, builder: Builder, signals: dict[str, int], hooks: Hooks) -> list[int]:
        """The signal of each output unit, which is added unless it is one of the spec's own."""
        taps: dict[int, int] = {}
        units: dict[str, dict[int, Unit]] = {}  # by activation, and then by the position of the tap
        conditions: dict[int, Condition] = {}
        for position, (_, source) in enumerate(self.taps):
            if source is OTHERWISE:
                source = Unit("sign", {}, Fraction(1))
            if isinstance(source, str):
                taps[position] = signals[source]
            elif isinstance(source, Unit):
                units.setdefault(source.activation, {})[position] = source
            else:
                conditions[position] = source
        if conditions:
            added = hooks.add_conditions(builder, list(conditions.values()), signals)
            taps.update(zip(conditions, added.tolist(), strict=True))
        for layer in units.values():
            taps.update(zip(layer, add_layer(builder, list(layer.values()), signals), strict=True))
        return [taps[position] for position in range(len(self.taps))]
