"""The statements of a spec as they were written, which both syntaxes produce."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from netspec.base import limits

Span = tuple[int, int]  # offsets of the first character and of the one after the last


class Word(NamedTuple):
    """A name, a number with its sign, or what a pair of quotes holds."""

    text: str
    span: Span
    kind: Literal["name", "quoted", "number"] = "name"


class Entry(NamedTuple):
    """A coordinate as it was written: `50`, `auto`, or with its input's name, `alt = 50`."""

    name: Word | None
    value: Word


class Point(NamedTuple):
    values: tuple[float, ...]  # from `as_float`, so not yet held to the limits
    span: Span
    entries: tuple[Entry, ...] = ()  # in place of `values`, where the point holds more than numbers

    @classmethod
    def of(cls, entries: Sequence[Entry], span: Span) -> Point:
        if any(name or value.kind != "number" for name, value in entries):
            return cls((), span, tuple(entries))
        return cls(tuple(as_float(value.text) for _, value in entries), span)


class Row(NamedTuple):
    point: Point | Word  # a word is a bitmap
    target: Point | Word


class Members(NamedTuple):
    """What a pair of braces holds: points and bitmaps."""

    points: list[Point | Word]
    span: Span


class Operation(NamedTuple):
    """A whole chain of one precedence, with an operator between each two parts; or one before one part.

    `in` and `not in` have their subject and then the choices. `is missing` and `is not missing` have their subject.
    `[` has a word and the place of one of its bits.
    """

    operators: tuple[str, ...]
    parts: tuple[Expression, ...]
    span: Span


class Call(NamedTuple):
    name: Word
    arguments: tuple[Expression, ...]
    sets: tuple[Members, ...]
    span: Span


Expression = Word | Operation | Call


CATEGORY = "{...}"  # stands for the name of the type where categories are listed


class Gaps(NamedTuple):
    """`or missing`, and the number after its `as`."""

    fill: Word | None
    span: Span


class Declaration(NamedTuple):
    name: Word
    type: Word | None = None
    shape: tuple[Word, ...] = ()
    ranges: tuple[tuple[Word, Word], ...] = ()
    categories: tuple[Word, ...] = ()  # with these, `type` is CATEGORY
    others: bool = False
    gaps: Gaps | None = None


class Declare(NamedTuple):
    keyword: str  # inputs or outputs
    items: list[Declaration]
    span: Span


class PointClass(NamedTuple):
    name: Word
    points: list[Point | Word]
    span: Span


class Rule(NamedTuple):
    keyword: str  # class, region, output, const, unit or score
    name: Word
    condition: Expression
    span: Span
    type: Declaration | None = None  # of an output that states one


class Assertion(NamedTuple):
    keyword: str  # assert or require
    condition: Expression
    span: Span
    text: str = ""  # where it is not just what the span holds, as in YAML


class Listed(NamedTuple):
    keyword: str  # table or expect
    rows: list[Row]
    span: Span


DATA_OPTIONS = ("label", "ignore", "weight", "delimiter", "decimal", "header")


class Data(NamedTuple):
    file: Word
    options: dict[str, list[Word]]  # all that was given for each of DATA_OPTIONS
    span: Span


Value = Word | list["Value"]


class MethodCall(NamedTuple):
    name: Word
    options: list[tuple[Word, Value]]
    span: Span


class NetworkFile(NamedTuple):
    file: Word
    span: Span


class ReadoutCall(NamedTuple):
    call: MethodCall  # `readout` has the syntax of `method`
    span: Span


Statement = Declare | PointClass | Rule | Assertion | Listed | Data | NetworkFile | MethodCall | ReadoutCall


def stated_rows(statements: Sequence[Statement]) -> list[Row]:
    """The points of the classes and the rows of the tables, in the order of a Spec's rows."""
    rows: list[Row] = []
    for statement in statements:
        if isinstance(statement, PointClass):
            rows += [Row(point, statement.name) for point in statement.points]
        elif isinstance(statement, Listed) and statement.keyword == "table":
            rows += statement.rows
    return rows


def unbracketed(node: Expression) -> Expression:
    while isinstance(node, Operation) and node.operators == ("(",):
        node = node.parts[0]
    return node


def is_name(node: Expression) -> bool:
    """Whether it is one word, or one bit such as a[3]."""
    node = unbracketed(node)
    return isinstance(node, Word) or (isinstance(node, Operation) and node.operators == ("[",))


def as_float(number: str, most_digits: int = limits.DIGITS) -> float:
    """NaN for a number with too many digits, where float() would quietly give 0."""
    if len(number) <= most_digits and "e" not in number.lower():
        return float(number)
    mantissa, _, exponent = number.lower().partition("e")
    digits = len(mantissa.lstrip("+-").replace(".", ""))
    return float(number) if digits + abs(float(exponent or 0)) <= most_digits else math.nan
