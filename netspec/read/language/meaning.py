"""The one pass from statements, of either syntax, to a Spec. Parts that few specs need load on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from netspec.base.errors import Problem, listing, nearest
from netspec.model.circuit import Circuit
from netspec.model.conditions import Condition
from netspec.model.readout import Output, bitwise_outputs, with_words
from netspec.model.spec import Method, Rows, Spec
from netspec.model.words import WIDEST, bit_names, word_and_bit
from netspec.read.language.declarations import (
    Inputs,
    check_name,
    declared_inputs,
    declared_method,
    declared_outputs,
    output_words,
    typed,
    word_widths,
)
from netspec.read.language.document import Document
from netspec.read.language.examples import example_rows
from netspec.read.language.files import read_network, with_data
from netspec.read.language.hooks import Hooks
from netspec.read.language.mixing import compatible, is_by_hand
from netspec.read.language.points import implied_inputs
from netspec.read.language.spelling import position_among
from netspec.read.language.syntax import (
    Assertion,
    Data,
    Declaration,
    Declare,
    Listed,
    MethodCall,
    NetworkFile,
    PointClass,
    ReadoutCall,
    Row,
    Rule,
    Span,
    Statement,
    Word,
    as_float,
    stated_rows,
)

if TYPE_CHECKING:
    from netspec.read.language.rules import Definitions
    from netspec.read.language.scope import Scope

MethodCheck = Callable[[Method], list[Problem]]
_S = TypeVar("_S", bound=Statement)


def interpret(
    document: Document,
    statements: list[Statement],
    encoding: str | None,
    check_method: MethodCheck | None,
    hooks: Hooks,
    group: str | None = None,  # a column of the data file, as for `read_data`
) -> Spec:
    """The spec that the statements make. Every problem that can be found is raised in one error."""
    return _Meaning(document, compatible(document, statements), hooks, group).spec(encoding, check_method)


def _in_order(labels: dict[str, Word]) -> tuple[str, ...]:
    """As they first appear; but 1 follows 0 or -1, so that a perceptron fires for 1, as in the textbooks."""
    values = {as_float(word.text): text for text, word in labels.items() if word.kind == "number"}
    if len(labels) == 2 and values.keys() in ({0, 1}, {-1, 1}):
        return values[min(values)], values[1]
    return tuple(labels)


def _with_network(spec: Spec, network: Circuit) -> Spec:
    readout = network.readout
    spec = replace(spec, network=network, domain=network.domain, picture=network.picture, outputs=readout.targets)
    return replace(spec, classes=readout.classes, label=readout.label, label_dtype=readout.label_dtype)


class _Meaning:
    def __init__(self, document: Document, statements: list[Statement], hooks: Hooks, group: str | None) -> None:
        self.document = document
        self.hooks = hooks
        self.group = group
        self.statements = statements
        self.nothing_dropped = not document.problems
        self.rules = [rule for rule in self.every(Rule) if rule.keyword != "const"]
        self.assertions = self.every(Assertion)
        self.input_words: dict[str, int] = {}  # the width of each that is declared
        self.output_words: dict[str, int] = {}

    def spec(self, encoding: str | None, check_method: MethodCheck | None) -> Spec:
        document = self.document
        call = self.only(MethodCall, "method")
        data = self.only(Data, "data file")
        network = self.only(NetworkFile, "network file")
        method = declared_method(document, call) if call else None
        if method and check_method:
            document.problems += check_method(method)
        inputs, outputs = self.declarations()

        spec = Spec(inputs.domain, outputs=tuple(outputs), picture=inputs.picture)
        by_hand = is_by_hand(self.statements)
        if data:
            untyped = {item.name.text for item in inputs.items if not (item.type or item.ranges or item.gaps)}
            spec = with_data(
                document, spec, data, self.hooks, untyped=untyped, encoding=encoding, method=method, group=self.group
            )
            spec = replace(spec, rule_places=(document.place(data.span),) * len(spec.rules))
        elif network:
            spec = self.from_file(spec, network, inputs, outputs)
        elif not by_hand and (not self.rules or stated_rows(self.statements)):
            spec = self.from_examples(spec)
        if by_hand or self.rules or self.assertions:
            spec = self.with_conditions(spec, outputs, by_hand)
        if spec.network and (rows := stated_rows(self.statements)):
            spec = replace(spec, rows=self.rows(rows, spec))

        expects = [row for each in self.every(Listed) if each.keyword == "expect" for row in each.rows]
        # An expect has a value for the group's column too, and folds check no expects.
        if expects and spec.inputs and (spec.classes or spec.outputs) and self.group is None:
            spec = replace(spec, expects=self.rows(expects, spec, expected=True))
        if document.problems:
            raise document.error()
        listed = tuple(column.name for column in inputs.domain.columns if column.categories and not column.others)
        spec = replace(spec, declared=listed)
        return replace(spec, method=method or spec.method, files=(document.file, *spec.files), digest=document.digest)

    def declarations(self) -> tuple[Inputs, dict[Output, Span]]:
        document = self.document
        constants = [rule for rule in self.every(Rule) if rule.keyword == "const"]
        if constants:
            from netspec.read.language.rules import read_constants

            read_constants(document, constants)
        inputs = declared_inputs(document, self.declared("inputs"))
        has_formulas = any(rule.keyword == "output" for rule in self.rules)
        outputs = declared_outputs(document, self.declared("outputs"), "bit" if has_formulas else "real")
        self.input_words = word_widths(document, inputs.items)
        self.output_words = output_words(document, self.declared("outputs"), self.rules)
        taken = {*inputs.domain.positions, *inputs.domain.bitwise.positions, *self.input_words}
        for output, span in outputs.items():
            if output.name in taken:
                document.report(f"{output.name} is both an input and an output", span, "rename one of them")
        return inputs, outputs

    def rows(self, rows: list[Row], spec: Spec, *, expected: bool = False) -> Rows:
        if wide := {name: width for name, width in (self.input_words | self.output_words).items() if width > WIDEST}:
            from netspec.read.language.word_rows import with_wide_words

            rows = with_wide_words(self.document, rows, spec, wide)
        return example_rows(self.document, rows, spec, expected=expected)

    def every(self, kind: type[_S]) -> list[_S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def declared(self, keyword: str) -> list[Declaration]:
        return [item for each in self.every(Declare) if each.keyword == keyword for item in typed(each.items)]

    def only(self, kind: type[_S], noun: str) -> _S | None:
        """The statement of a kind that a spec may have once."""
        found = self.every(kind)
        for extra in found[1:]:
            self.document.report(f"a spec has only one {noun}", extra.span, "keep one of them", found[0].span)
        return found[0] if found else None

    def missing(self, message: str, span: Span, advice: str) -> None:
        """Report that something is missing, unless it may have been in a statement that was dropped as faulty."""
        if self.nothing_dropped:
            self.document.report(message, span, advice)

    def check_signs(self, labels: Iterable[Word]) -> None:
        """`+1` and `1` are surely meant as one class."""
        numbers = {label.text: label for label in labels if label.kind == "number"}
        for text, label in numbers.items():
            if text.startswith("+") and (other := numbers.get(text[1:])):
                message = f"{text} and {other.text} would be two classes"
                self.document.report(message, label.span, "write them alike", other.span)

    def from_examples(self, spec: Spec) -> Spec:
        rows = stated_rows(self.statements)
        names: dict[str, Word] = {}
        for statement in self.statements:
            if isinstance(statement, PointClass):
                names.setdefault(statement.name.text, statement.name)
            elif isinstance(statement, Listed) and statement.keyword == "table":
                for _, target in statement.rows:
                    if isinstance(target, Word) and not spec.outputs:
                        names.setdefault(target.text, target)
        if not (rows or names):
            span = self.statements[-1].span if self.statements else (0, 0)
            advice = "add classes of points, a table of rows, conditions or a data file"
            self.missing("this spec does not say what the network must do", span, advice)
            return spec

        self.check_signs(names.values())
        used = {row.target.text for row in rows if isinstance(row.target, Word)}
        for name in names.values():
            check_name(self.document, name)
            if name.text not in used:
                self.missing(f"the class {name.text} has no points", name.span, "give it one, or remove it")
            elif len(names) == 1:
                advice = "add a second class to tell it from"
                self.missing(f"there is only one class, {name.text}", name.span, advice)
        if not spec.inputs:
            domain, picture = implied_inputs(self.document, rows)
            spec = replace(spec, domain=domain, picture=picture)
        spec = replace(spec, classes=_in_order(names))
        return replace(spec, rows=self.rows(rows, spec))

    def from_file(self, spec: Spec, statement: NetworkFile, inputs: Inputs, outputs: dict[Output, Span]) -> Spec:
        from netspec.read.language import adoption

        network, path = read_network(self.document, statement, self.hooks)
        if inputs.items:
            network = adoption.with_inputs(self.document, network, inputs)
        if outputs:
            network = adoption.with_outputs(self.document, network, outputs)
        if readout := self.only(ReadoutCall, "readout"):
            network = adoption.with_readout(self.document, network, readout)
        return replace(_with_network(spec, network), files=(path,))

    def with_conditions(self, spec: Spec, outputs: dict[Output, Span], by_hand: bool) -> Spec:
        """The spec with its rules or its units, and its claims."""
        from netspec.read.language.claims import claim_scope, read_claim
        from netspec.read.language.rules import Definitions

        if not spec.inputs:
            if self.rules or by_hand:
                span = (self.rules or self.statements)[0].span
                self.missing("conditions need declared inputs", span, "name them first: inputs x, y")
            return spec
        scope = self.scope(spec)
        definitions = Definitions(scope, {*self.input_words, *(c.name for c in spec.domain.columns if c.width)})
        # The rules give a word bit by bit, and its bits are joined afterwards.
        bits = {bit: span for output, span in outputs.items() for bit in bitwise_outputs([output])}
        narrow = {name: width for name, width in self.output_words.items() if width <= WIDEST}
        if by_hand:
            from netspec.read.language.by_hand import Writing

            is_typed = any(item.type for item in self.declared("outputs"))
            writing = Writing(definitions, self.rules, bits, is_typed, self.output_words)
            network = writing.circuit(self.only(ReadoutCall, "readout"), spec.picture, self.hooks)
            spec = _with_network(spec, network.with_words(spec.domain, with_words(network.targets, narrow)))
        elif self.rules:
            spec = self.with_rules(spec, definitions, bits)
            spec = replace(spec, outputs=with_words(spec.outputs, narrow))
        if not (self.assertions and (spec.classes or spec.outputs)):
            return spec
        scope = claim_scope(scope, spec.classes, spec.outputs, None if spec.rules else spec.network)
        return replace(spec, claims=tuple(read_claim(scope, each) for each in self.assertions))

    def scope(self, spec: Spec) -> Scope:
        from netspec.read.language.rules import later, not_inputs
        from netspec.read.language.scope import Scope

        for rule in self.every(Rule):
            if rule.keyword == "const" and rule.name.text in (*spec.domain.positions, *self.input_words):
                self.document.report(
                    f"{rule.name.text} is already the name of an input", rule.span, "rename one of them"
                )
        stated = [item for each in self.every(Declare) for item in each.items]
        untyped = {item.name.text for item in stated if not item.type} - {
            item.name.text for item in self.declared("inputs") if not item.type
        }
        barred = not_inputs(spec) | later(self.rules)
        has_words = spec.has_words or bool(self.input_words or self.output_words)
        return Scope(self.document, spec.domain.bitwise, barred=barred, untyped=untyped, has_words=has_words)

    def with_rules(self, spec: Spec, definitions: Definitions, declared: dict[Output, Span]) -> Spec:
        conditions: list[tuple[Rule, Condition]] = []
        for rule in self.rules:
            width = self.output_words.get(rule.name.text) if rule.keyword == "output" else None
            conditions += definitions.word(rule, width) if width else [(rule, definitions.condition(rule))]
        self.check_signs(rule.name for rule in definitions.firsts.values())
        stated = [(rule, condition) for rule, condition in conditions if rule.keyword != "region"]
        if not stated and (spec.rows is not None or spec.network or spec.rules):
            return spec
        if not (stated or declared):
            advice = f"use it: class inside = {self.rules[-1].name.text}"
            self.missing("this spec has regions, but no class or output", self.rules[-1].span, advice)

        has_classes = any(rule.keyword == "class" for rule in self.rules)
        if has_classes and spec.outputs:
            message = f"a class cannot stand in front of the outputs {listing(each.name for each in spec.outputs)}"
            advice = "make classes of them with: readout largest(classes = (A, B))" if spec.network else "name a label"
            raise self.document.fatal(message, stated[0][0].span, advice)
        names = [*spec.classes, *(output.name for output in declared)]
        positions = {str(name): position for position, name in enumerate(names)}
        for rule, _ in stated:
            name = rule.name.text
            if name not in positions:
                if declared and not rule.type:
                    self.document.report(
                        f"{name} is not among the declared outputs", rule.span, nearest(name, positions)
                    )
                same = position_among(name, spec.classes) if spec.classes else None
                positions[name] = len(names) if same is None else same
                names += [name] if same is None else []
        # A map's own rules come after those of the spec.
        rules = (*((positions[rule.name.text], condition) for rule, condition in stated), *spec.rules)
        places = (*(self.document.place(rule.span) for rule, _ in stated), *spec.rule_places)
        spec = replace(spec, rules=rules, rule_places=places)
        if has_classes:
            label_dtype = spec.label_dtype if len(names) == len(spec.classes) else "object"
            return replace(spec, classes=tuple(names), label_dtype=label_dtype)
        self.check_outputs(declared, {rule.name.text for rule, _ in stated})
        return replace(spec, outputs=tuple(Output(str(name), "bit") for name in names))

    def check_outputs(self, declared: dict[Output, Span], given: set[str]) -> None:
        for output, span in declared.items():
            if output.type != "bit":
                self.document.report(f"{output.name} is real, but a condition gives a bit", span, "declare it as a bit")
            elif output.name not in given:
                name = (word_and_bit(output.name) or (output.name, 0))[0]
                if name not in self.output_words or given.intersection(bit_names(name, self.output_words[name])):
                    name = output.name  # and else the whole word is missing, which is said once
                self.missing(f"{name} has no condition", span, f"add: output {name} = ...")
