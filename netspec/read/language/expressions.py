"""Typing expressions: each is either a sum of terms or a condition."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from netspec.base import limits
from netspec.base.errors import counted, nearest
from netspec.model.conditions import NEVER, Condition, Logic, Signal
from netspec.read.language import habits, sums
from netspec.read.language.choices import choice, is_choice, without_gaps
from netspec.read.language.scope import LINEAR, Scope
from netspec.read.language.shapes import SHAPES, shape
from netspec.read.language.sums import ONE, Linear, all_of, negated
from netspec.read.language.syntax import Call, Expression, Operation, Span, Word, is_name, unbracketed
from netspec.read.language.word_sums import COUNT, WordSums

Typed = Linear | Condition | None  # None has been reported, and causes no further report

_LARGEST = int(limits.MAGNITUDE)
_LARGEST_DENOMINATOR = 10**limits.DIGITS
_CONNECTIVES: dict[str, Literal["and", "or", "xor"]] = {"and": "and", "or": "or", "xor": "xor"}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!="}
FUNCTIONS = ("abs", "min", "max", COUNT)


class Reader:
    """Reads expressions with the names of one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.document = scope.document
        self.words = WordSums(scope)

    def condition(self, expression: Expression) -> Condition:
        return self.as_condition(self.value(expression), expression)

    def number(self, expression: Expression) -> Linear | None:
        return self.as_number(self.value(expression), expression)

    def value(self, expression: Expression) -> Typed:
        """Worked with a stack, since the nesting that the limit allows would overflow Python's."""
        order: list[tuple[Expression, int]] = []  # each node before its operands, and how many it has
        pending = [expression]
        while pending:
            node = pending.pop()
            operands = () if isinstance(node, Word) else self._operands(node)
            order.append((node, len(operands)))
            pending += operands
        stack: list[Typed] = []
        for node, count in reversed(order):
            if isinstance(node, Word):
                stack.append(self._word(node))
            elif not count:
                stack.append(self._other_call(node) if isinstance(node, Call) else choice(self.scope, node))
            elif isinstance(node, Call):
                stack[-count:] = [self._function(node, stack[-count:])]
            else:
                stack[-count:] = [self._operation(node, stack[-count:])]
        return stack[0]

    def _operands(self, node: Operation | Call) -> Sequence[Expression]:
        """The parts that have values of their own."""
        if isinstance(node, Call):
            if node.name.text not in FUNCTIONS or node.sets:
                return ()
            if node.name.text == COUNT:
                return [part for argument in node.arguments for part in self.words.members(argument)]
            return node.arguments
        if node.operators == ("[",):
            return node.parts[1:]
        return () if is_choice(self.scope, node) else node.parts

    def _word(self, word: Word) -> Typed:
        if word.kind != "number":
            return self.scope.value(word)
        return None if self.document.number(word) is None else sums.constant(Fraction(Decimal(word.text)))

    def flag(self, value: Linear, node: Expression) -> Condition | None:
        """The condition that a lone name is too, if it names a bit or a threshold unit."""
        if not (is_name(node) and len(value) == 1):
            return None
        term = next(iter(value))
        if isinstance(term, Signal) and self.scope.signals[term.name]:
            return self.scope.fires(term.name)
        return self.scope.bits.get(term) if isinstance(term, int) else None

    def as_condition(self, value: Typed, node: Expression) -> Condition:
        if not isinstance(value, dict):
            return value or NEVER
        if flag := self.flag(value, node):
            return flag
        node = unbracketed(node)
        if isinstance(node, Word) and node.kind == "number":
            advice = "write true for 1 and false for 0, or compare the number with an input"
        elif self.scope.has_words and self.words.takes(value):
            advice = (
                "compare it, as in a != 0; take one bit, a[0]; or give an output its width: output y: uint[8] = ..."
            )
        elif value and value.keys() <= self.scope.bits.keys():
            advice = "+ and - are arithmetic: for logic write or and not; or compare the sum, as in a + b >= 1"
        elif any(isinstance(term, Signal) for term in value):
            advice = "compare it with something; only a bit, or a sign or step unit, is a condition itself"
        else:
            advice = "compare it with something, as in x >= 1; only an input of type bit is a condition itself"
        self.document.report("this is a number, where a condition is needed", node.span, advice)
        return NEVER

    def as_number(self, value: Typed, node: Expression) -> Linear | None:
        if value is None or isinstance(value, dict):
            return value
        # An output or a region that is called by its name is a bit, as an input is.
        if (isinstance(node, Operation) and node.operators == ("(",)) or (self.scope.has_words and is_name(node)):
            return {} if value is NEVER else {value: Fraction(1)}
        advice = "join conditions with and, or, xor and not; or put it in brackets, to count it as 0 or 1"
        self.document.report("this is a condition, where a number is needed", node.span, advice)
        return None

    def _numbers(self, values: list[Typed], nodes: Sequence[Expression]) -> list[Linear] | None:
        numbers = [number for number in map(self.as_number, values, nodes) if number is not None]
        return numbers if len(numbers) == len(values) else None

    def _operation(self, node: Operation, values: list[Typed]) -> Typed:
        operator = node.operators[0]
        if operator == "(":
            return values[0]
        if operator == "[":
            return self.words.bit(node, self.as_number(values[0], node.parts[1]))
        if operator in ("not", "implies") or operator in _CONNECTIVES:
            if operator != "implies" and any(map(self.words.is_word, node.parts)):
                advice = "work bit by bit, as in output y[0] = a[0] xor b[0]; or compare the word, as in a != 0"
                self.document.report(f"{operator} takes conditions, and not words", node.span, advice)
                return None
            terms = tuple(map(self.as_condition, values, node.parts))
            if operator == "implies":
                return Logic("or", (*map(negated, terms[:-1]), terms[-1]))
            return negated(terms[0]) if operator == "not" else Logic(_CONNECTIVES[operator], terms)

        if "^" in node.operators or "**" in node.operators:
            self.document.report("a power is not linear", node.span, f"{LINEAR}; for exclusive or, write xor")
            return None
        numbers = self._numbers(values, node.parts)
        if numbers is None:
            return None
        if operator in "+-":
            signs = [1 if sign == "+" else -1 for sign in node.operators]
            if len(signs) < len(numbers):  # a chain, whose first term has no sign before it
                signs.insert(0, 1)
            return self._sum(list(zip(signs, numbers, strict=True)), node.span)
        if operator in "*/":
            return self._product(node, numbers)
        if operator in ("in", "not in"):
            tests = [("==" if operator == "in" else "!=", numbers[0], option) for option in numbers[1:]]
        else:  # a chain such as 0 <= x < 5, which holds if each of its links does
            tests = [(sign, *sides) for sign, sides in zip(node.operators, pairwise(numbers), strict=True)]
        links = []
        for sign, left, right in tests:
            if (link := self._comparison(sign, left, right, node.span)) is None:
                return None
            links.append(link)
        return Logic("or", tuple(links)) if operator == "in" else all_of(links)

    def _comparison(self, operator: str, left: Linear, right: Linear, span: Span) -> Condition | None:
        difference = self._sum([(1, left), (-1, right)], span)
        if difference is None:
            return None
        operator = _SPELLINGS.get(operator, operator)
        if self.words.takes(left, right):
            return self.words.comparison(operator, left, right)
        self._check_bit_bound(difference, span)
        condition = sums.compared(operator, difference)
        # max(x, y) > 1 becomes x > 1 or y > 1, which alone would hold with a gap in just one of them.
        return without_gaps(self.scope, condition, sorted(sums.columns_in_maxima(difference)))

    def _check_bit_bound(self, difference: Linear, span: Span) -> None:
        """An input that took another's type, and is compared with a number far from 0..1, was not meant as a bit."""
        weights = {term: value for term, value in difference.items() if term != ONE}
        if not weights or not weights.keys() <= self.scope.bits.keys():
            return
        lowest = sum(value for value in weights.values() if value < 0)
        highest = sum(value for value in weights.values() if value > 0)
        # A count of several bits may well be compared with a number just beyond its reach.
        slack = highest - lowest if len(weights) > 1 else 0
        if not lowest - slack <= -difference.get(ONE, 0) <= highest + slack:
            positions = (term for term in weights if isinstance(term, int))
            self.scope.report_accidental_bit(positions, "this comparison never holds, or always does", span)

    def _fits(self, value: Fraction, span: Span) -> bool:
        fits = value.denominator <= _LARGEST_DENOMINATOR and abs(value) <= _LARGEST
        if not fits:
            self.document.report_size(span)
        return fits

    def _sum(self, parts: Sequence[tuple[Fraction | int, Linear]], span: Span) -> Linear | None:
        """As `sums.added`, but it stops at the first number past the limits, before that can grow further."""
        total: Linear = {}
        for factor, part in parts:
            for term, coefficient in part.items():
                total[term] = total.get(term, 0) + factor * coefficient
                if not self._fits(total[term], span):
                    return None
        return {term: value for term, value in total.items() if value}

    def _product(self, node: Operation, factors: list[Linear]) -> Linear | None:
        scale = Fraction(1)
        varying: Linear = {}  # the one factor that may hold inputs
        for operator, factor, part in zip(("*", *node.operators), factors, node.parts, strict=True):
            if operator == "/" and self._divides_words(varying, factor):
                self.words.refuse_division(factor, node.span)
                return None
            if not sums.is_constant(factor):
                if varying and operator == "*" and self.words.takes(varying, factor):
                    if (product := self.words.product(varying, factor, node.span)) is None:
                        return None
                    if sums.is_constant(product):  # as s * (not s) is
                        scale *= product.get(ONE, 0)
                    varying = {} if sums.is_constant(product) else product
                    continue
                if varying or operator == "/":
                    of_bits = operator == "*" and {*varying, *factor} <= self.scope.bits.keys()
                    advice = "for a product of bits, write and" if of_bits else LINEAR
                    if self.scope.has_words:
                        advice = "only words and bits can be multiplied together; any other input takes a number"
                    self.document.report("this term is not linear", node.span, advice)
                    return None
                varying = factor
            elif operator == "/" and not factor:
                self.document.report("this divides by zero", part.span, "correct the divisor")
                return None
            else:
                scale *= 1 / factor[ONE] if operator == "/" else factor.get(ONE, 0)
                if not self._fits(scale, node.span):
                    return None
        return self._sum([(scale, varying or {ONE: Fraction(1)})], node.span)

    def _divides_words(self, dividend: Linear, divisor: Linear) -> bool:
        """A circuit would round the quotient down, and a rule would not. So it has no meaning that suits both."""
        return not sums.is_constant(dividend | divisor) and self.words.takes(dividend, divisor)

    def _function(self, call: Call, values: list[Typed]) -> Linear | None:
        name = call.name.text
        if name == COUNT:
            return self.words.count(call, values)
        if (name == "abs") != (len(values) == 1):
            advice = "give it one: abs(x - y)" if name == "abs" else f"give it two or more: {name}(x, 0)"
            self.document.report(f"this {name} has {counted(len(values), 'argument')}", call.span, advice)
            return None
        numbers = self._numbers(values, call.arguments)
        if numbers is None:
            return None
        if self.words.takes(*numbers):
            return self.words.function(name, numbers)
        if name == "abs":
            return sums.absolute(numbers[0])
        return sums.maximum(numbers) if name == "max" else sums.minimum(numbers)

    def _other_call(self, call: Call) -> Condition | None:
        report = self.document.report
        name = call.name.text
        if name in SHAPES:
            return shape(self.scope, call)
        if call.sets:
            report(f"there is no shape {name}", call.name.span, nearest(name, SHAPES))
        elif advice := habits.function(name):
            report(f"there is no function {name}", call.name.span, advice)
        else:
            advice = f"a product needs *: {name} * (...)" if name in self.scope else LINEAR
            report(f"this term is not linear: there is no function {name}", call.span, advice)
        return None
