"""Definitions: `const`, and the regions, classes and outputs that have conditions."""

from __future__ import annotations

from collections.abc import Container, Sequence
from fractions import Fraction

from netspec.model.complete_rows import ColumnLeftOut
from netspec.model.conditions import NEVER, OTHERWISE, Condition, Logic
from netspec.model.spec import Spec
from netspec.model.words import bit_names
from netspec.read.language.declarations import check_name
from netspec.read.language.document import Document
from netspec.read.language.expressions import Reader
from netspec.read.language.scope import Scope
from netspec.read.language.sums import ONE, Linear, is_constant
from netspec.read.language.syntax import Rule, Word


def later(rules: Sequence[Rule]) -> dict[str, tuple[str, str]]:
    """For a scope's `barred`: what to say of each name, if it is used before its definition."""
    names = (rule.name.text for rule in rules)
    return {name: (f"{name} is not defined until later", "define it before its first use") for name in names}


def not_inputs(spec: Spec) -> dict[str, tuple[str, str]]:
    """The same for the columns of a data file that are no inputs."""
    barred = {
        notice.column: (f"the column {notice.column} is not an input", f"it was left out: {notice.reason}")
        for notice in spec.notices
        if isinstance(notice, ColumnLeftOut)
    }
    if spec.label is not None:
        advice = "a rule reads the inputs; in an assert or a require, the class is called answer"
        barred[spec.label] = (f"{spec.label} is the label, and not an input", advice)
    return barred


class _ConstantScope(Scope):
    def unknown(self, name: str) -> tuple[str, str]:
        advice = "a const is made of numbers and earlier consts; for a condition on the inputs, write region"
        return self.barred.get(name, (f"there is no const named {name}", advice))


def read_constants(document: Document, rules: Sequence[Rule]) -> None:
    """Give the document the value of each `const`."""
    scope = _ConstantScope(document, barred=later(rules))
    defined: dict[str, Rule] = {}
    for rule in rules:
        name = rule.name.text
        check_name(document, rule.name)
        value = Reader(scope).value(rule.condition)
        number = value.get(ONE, Fraction(0)) if isinstance(value, dict) and is_constant(value) else None
        if value is not None and number is None:
            document.report("a const must be a number", rule.condition.span, "for a condition, write region")
        if (first := defined.setdefault(name, rule)) is not rule:
            document.report(f"{name} is defined twice", rule.span, "rename one of them", first.span)
        document.constants.setdefault(name, number)


class Definitions:
    """Reads conditions in order, and adds their names to the scope."""

    def __init__(self, scope: Scope, words: Container[str] = ()) -> None:
        """`words` are the names of the inputs that are words."""
        self.scope = scope
        self.reader = Reader(scope)
        self.firsts: dict[str, Rule] = {}
        self._input_words = words

    def condition(self, rule: Rule) -> Condition:
        body = rule.condition
        otherwise = isinstance(body, Word) and (body.text, body.kind) == ("otherwise", "name")
        condition = OTHERWISE if otherwise and rule.keyword == "class" else self.reader.condition(body)
        self.define(rule, condition)
        return condition

    def word(self, rule: Rule, width: int) -> list[tuple[Rule, Condition]]:
        """A rule and a condition for each bit of an output word."""
        scope = self.scope
        scope.has_words = True
        value = self.reader.value(rule.condition)
        number: Linear | None = value if value is None or isinstance(value, dict) else {value: Fraction(1)}
        bits = None if number is None else self.reader.words.output(number, width, rule.condition.span)
        reported = len(scope.document.problems)
        self.define(rule)
        is_new = len(scope.document.problems) == reported
        found = []
        for name, bit in zip(bit_names(rule.name.text, width), bits or [NEVER] * width, strict=True):
            found.append((rule._replace(name=Word(name, rule.name.span, "quoted")), bit))
            if is_new:
                self.define(*found[-1])
        return found

    def define(self, rule: Rule, condition: Condition | None = None) -> None:
        """Claim the rule's name. A class may share its name with anything, and is then hidden by it."""
        scope = self.scope
        report = scope.document.report
        name = rule.name.text
        check_name(scope.document, rule.name)
        first = self.firsts.setdefault(name, rule)
        if rule.keyword == "class":
            if condition and first.keyword == "class":
                scope.named[name] = condition if first is rule else Logic("or", (scope.named[name], condition))
        elif name in scope.domain.positions or name in self._input_words:
            report(f"{name} is already the name of an input", rule.span, "rename one of them")
        elif name in scope.constants:
            report(f"{name} is already the name of a const", rule.span, "rename one of them")
        elif first is not rule:
            advice = "rename one, or join them with or" if condition and first.keyword != "unit" else "rename one"
            report(f"{name} is defined twice", rule.span, advice, first.span)
        elif condition:
            scope.named[name] = condition
