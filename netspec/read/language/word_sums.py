"""Words in expressions. A word is the sum of its bits, each times its power of two."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce
from math import lcm

from netspec.base.errors import NetspecError
from netspec.model.adders import Sum, collected, extremes
from netspec.model.conditions import ALWAYS, NEVER, Condition, Ramp, Signal, Term
from netspec.read.language import sums
from netspec.read.language.scope import Scope
from netspec.read.language.spelling import spelt
from netspec.read.language.sums import ONE, Linear, Maximum
from netspec.read.language.syntax import Call, Expression, Operation, Span, Word, unbracketed

COUNT = "popcount"


class WordSums:
    """What a reader hands over where a sum holds only bits. None has been reported."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.report = scope.document.report

    def _bit(self, term: Term | Maximum) -> Condition | None:
        scope = self.scope
        if isinstance(term, int):
            if term == ONE:
                return ALWAYS
            return None if scope.domain.columns[term].gaps else scope.bits.get(term)
        if isinstance(term, Signal):
            return scope.fires(term.name) if term.name in scope.bit_signals else None
        return None if isinstance(term, Ramp | Maximum) else scope.arithmetic.shared(term)

    def takes(self, *numbers: Linear) -> bool:
        """Whether the spec has words, and these numbers are made of bits."""
        return self.scope.has_words and all(self._bit(term) for number in numbers for term in number)

    def _whole(self, number: Linear, scale: int = 1) -> Sum:
        return collected((self._bit(term) or NEVER, int(value * scale)) for term, value in number.items())

    def _wholes(self, numbers: Sequence[Linear]) -> tuple[list[Sum], int]:
        """The numbers, times the one factor that makes them all whole."""
        scale = lcm(*(value.denominator for number in numbers for value in number.values()))
        return [self._whole(number, scale) for number in numbers], scale

    def comparison(self, operator: str, left: Linear, right: Linear) -> Condition:
        first, second = self._wholes([left, right])[0]
        return self.scope.arithmetic.compared(operator, first, second)

    def product(self, left: Linear, right: Linear, span: Span) -> Linear | None:
        (first, second), scale = self._wholes([left, right])
        try:
            return sums.of_bits(self.scope.arithmetic.product(first, second), scale * scale)
        except NetspecError as error:
            self.report(error.problems[0].message, span, error.problems[0].help or "")
            return None

    def function(self, name: str, numbers: Sequence[Linear]) -> Linear:
        """abs, min or max."""
        arithmetic = self.scope.arithmetic
        wholes, scale = self._wholes(numbers)
        if name == "abs":
            return sums.of_bits(arithmetic.absolute(wholes[0]), scale)
        return sums.of_bits(reduce(partial(arithmetic.extreme, largest=name == "max"), wholes), scale)

    def refuse_division(self, divisor: Linear, span: Span) -> None:
        advice = "words have +, - and *; to compare a quotient, multiply the other side: a >= 3 * b"
        if sums.is_constant(divisor):
            advice += "; to halve a word, take its bits: a[1] + 2 * a[2]"
        self.report("words cannot be divided", span, advice)

    def output(self, number: Linear, width: int, span: Span) -> list[Condition] | None:
        """The low bits of a number."""
        if not self._made_of_bits(number, span, "a word"):
            return None
        if any(value.denominator > 1 for value in number.values()):
            self.report("a word is a whole number, and this has a fraction", span, "use whole numbers only")
            return None
        return self.scope.arithmetic.bits(self._whole(number), width)

    def _made_of_bits(self, number: Linear, span: Span, what: str) -> bool:
        odd = next((term for term in number if not self._bit(term)), None)
        if odd is None:
            return True
        name = "a number that is not a word"
        advice = "use words, bits, and conditions in brackets"
        if isinstance(odd, int):
            column = self.scope.domain.columns[odd]
            name = f"{column.name}, which is {column.declaration}"
            advice = f"declare it as a word, {spelt(column.name)}: uint[8]; or compare it: ({spelt(column.name)} > 0)"
        elif isinstance(odd, Signal):
            name = f"{odd.name}, which is not 0 or 1"
            advice = f"compare it: ({spelt(odd.name)} > 0)"
        self.report(f"{what} is made of bits, and cannot hold {name}", span, advice)
        return False

    def bit(self, node: Operation, index: Linear | None) -> Linear | Condition | None:
        """What a[3] stands for."""
        scope = self.scope
        word, place = node.parts
        assert isinstance(word, Word)
        if index is None:
            return None
        position = index.get(ONE, Fraction(0))
        if not sums.is_constant(index) or position.denominator > 1:
            advice = "write a[0] for the lowest bit; to choose by an input, add the choices: s * a[1] + (not s) * a[0]"
            self.report("the place of a bit must be a whole number or a const", place.span, advice)
            return None
        name = f"{word.text}[{position}]"
        if name in scope or name in scope.barred:
            scope.has_words = True
            return scope.value(Word(name, node.span, "quoted"))
        if bits := scope.word_bits(word.text):
            advice = f"its bits are {word.text}[0], the lowest, to {word.text}[{len(bits) - 1}]"
            self.report(f"{word.text} has no bit {position}", place.span, advice)
        elif members := self._array(word.text):
            advice = f"its members are called {members[0]} to {members[-1]}"
            self.report(f"{word.text} is an array, and not a word", node.span, advice)
        elif word.text in scope:
            advice = f"only a word has bits; declare one as {spelt(word.text)}: uint[8]"
            self.report(f"{word.text} is not a word", node.span, advice)
        else:
            scope.value(word)  # which reports it
        return None

    def is_word(self, node: Expression) -> bool:
        """Whether it names a word of several bits."""
        return isinstance(node, Word) and node.kind != "number" and len(self.scope.word_bits(node.text)) > 1

    def _array(self, name: str) -> list[str]:
        """The names that `name: bit[5]` declares."""
        is_member = re.compile(re.escape(name) + r"(_[0-9]+)+").fullmatch
        return [] if name in self.scope else list(filter(is_member, self.scope.domain.positions))

    def members(self, argument: Expression) -> Sequence[Expression]:
        """An argument of popcount; or the bits of a word or an array, if it names one."""
        word = unbracketed(argument)
        if not isinstance(word, Word) or word.kind == "number":
            return [argument]
        names = self.scope.word_bits(word.text) or self._array(word.text)
        return [Word(name, word.span, "quoted") for name in names] or [argument]

    def count(self, call: Call, values: Sequence[Linear | Condition | None]) -> Linear | None:
        """The bits that are set in all the values. A condition is one bit."""
        arithmetic = self.scope.arithmetic
        self.scope.has_words = True
        bits: list[Condition] = []
        for value in values:
            if value is None or (isinstance(value, dict) and not self._made_of_bits(value, call.span, COUNT)):
                return None
            if not isinstance(value, dict):
                bits.append(arithmetic.shared(value))
                continue
            low, high = extremes(self._whole(value))
            if low < 0 or any(number.denominator > 1 for number in value.values()):
                advice = "keep its low bits in an output word first, and count those"
                self.report(f"{COUNT} takes whole numbers that cannot be negative", call.span, advice)
                return None
            bits += arithmetic.bits(self._whole(value), high.bit_length())
        return sums.of_bits(collected((bit, 1) for bit in bits))
