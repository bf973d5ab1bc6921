"""A property in VNN-LIB, the format of neural network verifiers, as a claim about a circuit.

The file describes the *unsafe* points: those at which all its assertions hold. The claim is that there are none.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, counted, nearest, require
from netspec.base.files import AnyPath, read_text
from netspec.model.circuit import Circuit
from netspec.model.conditions import ALWAYS, NEVER, Claim, Condition, HalfSpace, Logic, Signal, Term, in_order
from netspec.model.formulas import collected

_TOKEN = re.compile(r"[()]|[^\s()]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([-+]?[0-9]+))?")
_VARIABLE = re.compile(r"([XY])_(0|[1-9][0-9]{0,8})")
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")
_COMPARISONS = ("<=", "<", ">=", ">", "=")
_CONNECTIVES = ("and", "or", "not", "=>")

Sum = dict[Term | None, Fraction]  # a coefficient for each term, and the constant under None


@dataclass
class _Node:
    """A word, or a bracket and its items."""

    word: str
    place: Place
    items: list[_Node] = field(default_factory=list)

    def error(self, message: str, help: str = "") -> NetspecError:
        return NetspecError(message, self.place, help)

    def call(self, wanted: str) -> tuple[_Node, list[_Node]]:
        """The operator and the operands."""
        if not self.items or self.items[0].word == "(":
            raise self.error(f"expected {wanted}")
        return self.items[0], self.items[1:]


def read_property(path: AnyPath, circuit: Circuit) -> Claim:
    """The assertions that read only inputs are the premise. The conclusion is that the others do not all hold."""
    file = os.fspath(path)
    require(not circuit.has_words, "VNN-LIB has no words, and this network does", "state the property with --assert")
    reader = _Reader(circuit)
    for command in _parse(read_text(path), file):
        reader.command(command)
    if not reader.assertions:
        raise NetspecError("this property asserts nothing", Place(file), "add a line such as (assert (>= Y_0 1))")
    declared = sum(isinstance(term, Signal) for term in reader.variables.values())
    if circuit.classes and 0 < declared < len(circuit.taps):
        problem = f"this property has {counted(declared, 'output')}, and the network has {len(circuit.taps):,} scores"
        advice = "declare them all: Y_0, Y_1 and so on are the scores of the classes, before any Sigmoid or Softmax"
        raise NetspecError(problem, Place(file), advice)
    premise: list[Condition] = []
    unsafe: list[Condition] = []
    for assertion in reader.assertions:
        reads_outputs = any(isinstance(part, Signal) for part in in_order([assertion]))
        (unsafe if reads_outputs else premise).append(assertion)
    conclusion = Logic("not", (Logic("and", tuple(unsafe)),))
    return Claim(os.path.basename(file), Logic("and", tuple(premise)), conclusion, Place(file))


def _parse(text: str, file: str) -> list[_Node]:
    opened = [_Node("", Place(file))]
    for number, line in enumerate(text.split("\n"), 1):
        for token in _TOKEN.finditer(line.partition(";")[0]):
            node = _Node(token[0], Place(file, number, token.start() + 1, len(token[0]), line))
            if node.word == ")":
                if len(opened) == 1:
                    raise node.error("this bracket closes nothing")
                opened.pop()
                continue
            opened[-1].items.append(node)
            if node.word == "(":
                if len(opened) > limits.NESTING:
                    raise node.error(f"brackets are nested more than {limits.NESTING} deep")
                opened.append(node)
    if len(opened) > 1:
        raise opened[1].error("this bracket is never closed")
    return opened[0].items


class _Reader:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.variables: dict[str, Term] = {}
        self.assertions: list[Condition] = []

    def command(self, node: _Node) -> None:
        head, operands = node.call("a command, such as (declare-const X_0 Real) or (assert ...)")
        if head.word == "assert":
            _need(head, operands, 1, 1)
            self.assertions.append(self._condition(operands[0]))
        elif head.word == "declare-const":
            _need(head, operands, 2, 2)
            self._declare(*operands)
        elif head.word not in _IGNORED:
            raise head.error(f"netspec does not read the command {head.word}", "it reads declare-const and assert")

    def _declare(self, name: _Node, sort: _Node) -> None:
        if not (match := _VARIABLE.fullmatch(name.word)):
            raise name.error(
                f"{name.word} is not an input or an output", "inputs are X_0, X_1, ... and outputs Y_0, Y_1, ..."
            )
        if name.word in self.variables:
            raise name.error(f"{name.word} is declared twice")
        if sort.word != "Real":
            raise sort.error(f"{name.word} must be declared Real")
        circuit = self.circuit
        position = int(match[2])
        noun, count = ("input", len(circuit.domain.columns)) if match[1] == "X" else ("output", len(circuit.taps))
        if position >= count:
            problem = f"there is no {name.word}: the network has {counted(count, noun)}, counted from {match[1]}_0"
            raise name.error(problem, "check that the property was written for this network")
        if match[1] == "X":
            self.variables[name.word] = position
        elif circuit.targets:
            self.variables[name.word] = Signal(circuit.targets[position].name)
        else:
            self.variables[name.word] = Signal(circuit.signal_names[circuit.taps[position]])

    def _condition(self, node: _Node) -> Condition:
        if node.word in ("true", "false"):
            return ALWAYS if node.word == "true" else NEVER
        head, operands = node.call("a condition, such as (<= X_0 1)")
        if head.word in _COMPARISONS:
            _need(head, operands, 2)
            sums = [self._sum(operand) for operand in operands]
            tests = [test for left, right in pairwise(sums) for test in _compared(head.word, left, right)]
            return tests[0] if len(tests) == 1 else Logic("and", tuple(tests))
        if head.word not in _CONNECTIVES:
            advice = f"a condition starts with one of: {' '.join([*_CONNECTIVES, *_COMPARISONS])}"
            raise head.error(f"netspec does not read {head.word} as a condition", advice)
        terms = tuple(map(self._condition, operands))
        if head.word == "not":
            _need(head, operands, 1, 1)
            return Logic("not", terms)
        if head.word == "=>":
            _need(head, operands, 2)
            return Logic("or", (*(Logic("not", (term,)) for term in terms[:-1]), terms[-1]))
        return Logic("and" if head.word == "and" else "or", terms)

    def _sum(self, node: _Node) -> Sum:
        if node.word != "(":
            return self._word(node)
        head, operands = node.call("a number, a variable or a sum")
        if head.word not in ("+", "-", "*", "/"):
            raise head.error(f"netspec does not read {head.word} as a number", "use + - * and /")
        _need(head, operands, 1 if head.word in "+-" else 2)
        result, *rest = map(self._sum, operands)
        if head.word == "-" and not rest:
            return _added({}, result, -1)
        for other in rest:
            if head.word in "+-":
                result = _added(result, other, 1 if head.word == "+" else -1)
                continue
            if head.word == "*" and not _is_constant(other):
                result, other = other, result
            if not _is_constant(other):
                raise head.error("this is not linear", "multiply and divide only by numbers")
            factor = other.get(None, Fraction(0))
            if head.word == "/" and not factor:
                raise head.error("this divides by zero")
            result = _added({}, result, factor if head.word == "*" else 1 / factor)
            if any(max(abs(n.numerator), n.denominator) > 10**limits.PLACES for n in result.values()):
                raise head.error(f"this gives a number of more than {limits.PLACES:,} digits")
        return result

    def _word(self, node: _Node) -> Sum:
        if match := _NUMBER.fullmatch(node.word):
            if len(node.word) > limits.DIGITS or len(match[1]) + abs(int(match[2] or 0)) > limits.DIGITS:
                raise node.error(f"this number has more than {limits.DIGITS} digits")
            return {None: Fraction(node.word)}
        if _VARIABLE.fullmatch(node.word) and node.word not in self.variables:
            raise node.error(f"{node.word} is not declared", f"put (declare-const {node.word} Real) before this")
        if node.word not in self.variables:
            raise node.error(f"{node.word} is neither a number nor a variable", nearest(node.word, self.variables))
        term = self.variables[node.word]
        if isinstance(term, int) and (column := self.circuit.domain.columns[term]).type == "category":
            problem = f"{node.word} is the column {column.name}, which holds categories and no numbers"
            raise node.error(problem, "state this property with --assert")
        return {term: Fraction(1)}


def _need(head: _Node, operands: list[_Node], least: int, most: int | None = None) -> None:
    if len(operands) < least or (most is not None and len(operands) > most):
        wanted = counted(least, "operand") if most else f"at least {counted(least, 'operand')}"
        raise head.error(f"{head.word} takes {wanted}, and has {len(operands):,}")


def _is_constant(total: Sum) -> bool:
    return all(term is None for term in total)


def _added(left: Sum, right: Sum, factor: Fraction | int) -> Sum:
    """left + factor * right, without the terms that cancel."""
    return collected([*left.items(), *((term, factor * coefficient) for term, coefficient in right.items())])


def _compared(operator: str, left: Sum, right: Sum) -> list[Condition]:
    if operator == "=":
        return [*_compared("<=", left, right), *_compared(">=", left, right)]
    excess = _added(left, right, -1) if operator.startswith(">") else _added(right, left, -1)
    constant = excess.get(None, Fraction(0))
    strict = not operator.endswith("=")
    coefficients = {term: coefficient for term, coefficient in excess.items() if term is not None}
    if not coefficients:
        return [ALWAYS if constant > 0 or (constant == 0 and not strict) else NEVER]
    return [HalfSpace(coefficients, constant, strict)]
