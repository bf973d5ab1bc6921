"""The .ns syntax: text in, statements out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal

from lark import Lark, Token, UnexpectedInput

from netspec.base import limits
from netspec.read.language.document import Document, plain
from netspec.read.language.grammar import load_parser
from netspec.read.language.spelling import unquoted
from netspec.read.language.syntax import (
    CATEGORY,
    DATA_OPTIONS,
    Assertion,
    Call,
    Data,
    Declaration,
    Declare,
    Entry,
    Gaps,
    Listed,
    Members,
    MethodCall,
    NetworkFile,
    Operation,
    Point,
    PointClass,
    ReadoutCall,
    Row,
    Rule,
    Span,
    Statement,
    Value,
    Word,
)

Parts = list[Any]  # a rule's tokens, and what was built from the rules inside it

_DEPTH = {"LPAR": 1, "RPAR": -1, "LSQB": 1, "RSQB": -1}


def parse_ns(document: Document) -> list[Statement]:
    statements: list[Statement] = parse_piece(document, document.text, "spec")
    return statements


def parse_piece(document: Document, text: str, start: str, locate: Callable[[int], int] = int) -> Any:
    """Read text by one rule of the grammar. `locate` turns its offsets into those of the document."""
    text = plain(text)
    parser: Any = _parser().parse_interactive(text, start)
    seen: list[tuple[Token, Span]] = []  # each token, with its span in `text`
    depth = 0
    try:
        for token in parser.iter_parse():
            first, end = _span(token)
            seen.append((token, (first, end)))
            token.start_pos = locate(first)
            token.end_pos = locate(end - 1) + 1
            depth += _DEPTH.get(token.type, 0)
            if depth > limits.NESTING:
                raise document.too_deep(_span(token))
            if token.type in ("POINTS", "ROWS"):
                run: Parts = list(_run(token, first, locate))
                token.value = run if token.type == "POINTS" else list(map(Row, run[::2], run[1::2]))
        return _value(parser.feed_eof())
    except UnexpectedInput as error:
        from netspec.read.language.ns_errors import describe

        accepted = parser.accepts()
        refused = getattr(error, "token", None)
        if refused is not None and refused.type == "$END":
            at = len(text)
        elif seen and refused is seen[-1][0]:  # the lexer took it, and the parser did not
            at = seen.pop()[1][0]
        else:
            at = error.pos_in_stream or 0
        before = [Token(token.type, str(token), first, end_pos=end) for token, (first, end) in seen]
        message, (first, end), advice = describe(text, at, accepted, before, start)
        raise document.fatal(message, (locate(first), locate(end - 1) + 1), advice) from None


def _run(token: Token, offset: int, locate: Callable[[int], int]) -> Iterator[Point | Word]:
    """The points and targets in one token, whose form the grammar has already checked."""
    for match in re.finditer(r"#.*|\(([^)]*)\)|-> *([^\s,(#]+)", token):
        numbers, name = match.groups()
        end = locate(offset + match.end() - 1) + 1
        if numbers:
            yield Point(tuple(map(float, numbers.split(","))), (locate(offset + match.start()), end))
        elif name:
            kind: Literal["name", "number"] = "number" if name[0] in "+-0123456789" else "name"
            yield Word(name, (locate(offset + match.start(2)), end), kind)


@cache
def _parser() -> Lark:
    return load_parser(_Builder())


def _span(first: Any, last: Any = None) -> Span:
    """From the start of one part to the end of another. A part is a token, or something with a `span`."""
    if last is None:
        last = first
    start = first.start_pos if isinstance(first, Token) else first.span[0]
    end = last.end_pos if isinstance(last, Token) else last.span[1]
    return start or 0, end or 0


def _value(part: Any) -> Any:
    """A name, string or number as a Word; anything else as it is."""
    if not isinstance(part, Token):
        return part
    if part.type == "STRING":
        return Word(unquoted(part), _span(part), "quoted")
    return Word(str(part), _span(part), "number" if part.type == "NUMBER" else "name")


def _values(parts: Parts) -> Parts:
    """The parts without their keywords and punctuation, and with runs spread out."""
    values: Parts = []
    for part in parts:
        if not isinstance(part, Token) or part.type in ("NAME", "STRING", "NUMBER"):
            values.append(_value(part))
        elif part.type in ("POINTS", "ROWS"):
            values += part.value
    return values


class _Builder:
    """A method for each rule of the grammar."""

    def spec(self, parts: Parts) -> Parts:
        return _values(parts)

    declarations = shape = settings = rows = row_list = spec

    def inputs(self, parts: Parts) -> Declare:
        keyword, items = parts
        return Declare(str(keyword), items, _span(keyword))

    outputs = inputs

    def declaration(self, parts: Parts) -> Declaration:
        name, *rest = _values(parts)
        typed = Declaration(name)
        if rest and isinstance(rest[-1], Declaration):
            typed = rest.pop()
        elif rest and isinstance(rest[-1], Gaps):
            typed = Declaration(name, gaps=rest.pop())
        return typed._replace(name=name, ranges=(*rest, *typed.ranges))

    def type(self, parts: Parts) -> Declaration:
        """The declaration that the type would make, with the type's own name standing in."""
        gaps = parts.pop() if isinstance(parts[-1], Gaps) else None
        name, *rest = _values(parts)
        if isinstance(name, Members):
            word = Word(CATEGORY, name.span)
            return Declaration(word, word, categories=tuple(_values(name.points)), others=len(parts) > 1, gaps=gaps)
        shape = rest.pop(0) if rest and isinstance(rest[0], list) else ()
        return Declaration(name, name, tuple(shape), tuple(rest), gaps=gaps)

    def gaps(self, parts: Parts) -> Gaps:
        return Gaps(parts[2] if parts[1:] else None, _span(parts[0], parts[-1]))

    def range(self, parts: Parts) -> tuple[Word, Word]:
        _, low, _, high = parts
        return low, high

    def constant(self, parts: Parts) -> Word:
        return Word("".join(parts), _span(parts[0], parts[-1]))

    def point_class(self, parts: Parts) -> PointClass:
        return self.bare_class(parts[1:])

    def bare_class(self, parts: Parts) -> PointClass:
        name, _, members = parts
        return PointClass(_value(name), members.points, _span(name))

    def rule(self, parts: Parts) -> Rule:
        keyword, name, _, condition = parts
        return Rule(str(keyword), _value(name), _value(condition), _span(name))

    def output(self, parts: Parts) -> Rule:
        name = _value(parts[1])
        condition = _value(parts[-1])
        if parts[2] == "[":  # one bit of a word
            name = Word(f"{name.text}[{parts[3]}]", _span(name, parts[4]), "quoted")
        typed = parts[3]._replace(name=name) if parts[2] == ":" else None
        return Rule("output", name, condition, name.span, typed)

    def assertion(self, parts: Parts) -> Assertion:
        keyword, condition = parts
        return Assertion(str(keyword), _value(condition), _span(condition))

    def listed(self, parts: Parts) -> Listed:
        keyword, rows = parts
        return Listed(str(keyword), rows, _span(keyword))

    def data(self, parts: Parts) -> Data:
        options: dict[str, list[Word]] = {keyword: [] for keyword in DATA_OPTIONS}
        for keyword, words in parts[2:]:
            options[keyword] += words
        last = parts[-1][1][-1] if parts[2:] else parts[1]
        return Data(_value(parts[1]), options, _span(parts[0], last))

    def data_option(self, parts: Parts) -> tuple[str, list[Word]]:
        return str(parts[0]), _values(parts)

    def method_statement(self, parts: Parts) -> Any:
        return parts[1]

    def network(self, parts: Parts) -> NetworkFile:
        return NetworkFile(_value(parts[1]), _span(*parts))

    def readout(self, parts: Parts) -> ReadoutCall:
        return ReadoutCall(parts[1], _span(*parts))

    def method(self, parts: Parts) -> MethodCall:
        name, *options = _values(parts)
        return MethodCall(name, options, name.span)

    def option(self, parts: Parts) -> tuple[Word, Value]:
        name, _, setting = parts
        return _value(name), _value(setting)

    def set(self, parts: Parts) -> Members:
        return Members(_values(parts), _span(parts[0], parts[-1]))

    choices = set

    def row(self, parts: Parts) -> Row:
        return Row(*_values(parts))

    def point(self, parts: Parts) -> Point:
        entries = [part if isinstance(part, Entry) else Entry(None, part) for part in _values(parts)]
        return Point.of(entries, _span(parts[0], parts[-1]))

    def entry(self, parts: Parts) -> Entry:
        return Entry(*_values(parts))

    def number(self, parts: Parts) -> Word:
        return Word("".join(parts), _span(parts[0], parts[-1]), "number")

    def condition(self, parts: Parts) -> Operation:
        operands = tuple(map(_value, parts[::2]))
        operators = tuple(map(str, parts[1::2]))
        return Operation(operators, operands, _span(parts[0], parts[-1]))

    disjunction = exclusive = conjunction = comparison = sum = product = condition

    def membership(self, parts: Parts) -> Operation:
        subject, operator, choices = parts
        return Operation((" ".join(operator.split()),), (_value(subject), *choices.points), _span(subject, choices))

    def gap_test(self, parts: Parts) -> Operation:
        return Operation((" ".join(parts[1:]),), (_value(parts[0]),), _span(parts[0], parts[-1]))

    def prefix(self, parts: Parts) -> Operation:
        operator, operand = parts
        return Operation((str(operator),), (_value(operand),), _span(operator, operand))

    def bracketed(self, parts: Parts) -> Operation:
        opening, inner, closing = parts
        return Operation(("(",), (_value(inner),), _span(opening, closing))

    def indexed(self, parts: Parts) -> Operation:
        name, _, place, closing = parts
        return Operation(("[",), (_value(name), _value(place)), _span(name, closing))

    def call(self, parts: Parts) -> Call:
        name, *rest = _values(parts)
        sets = tuple(part for part in rest if isinstance(part, Members))
        arguments = tuple(part for part in rest if not isinstance(part, Members))
        return Call(name, arguments, sets, _span(parts[0], parts[-1]))
