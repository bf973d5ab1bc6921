"""What `inputs`, `outputs` and `method` declare."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import product
from typing import Literal, NamedTuple

from netspec.base import limits
from netspec.base.errors import nearest
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output
from netspec.model.spec import Method, Setting
from netspec.model.words import WIDEST, bit_names
from netspec.read.language import habits
from netspec.read.language.document import Document
from netspec.read.language.syntax import CATEGORY, Declaration, MethodCall, Rule, Span, Value, Word

Picture = tuple[int, int]

_NUMBERS: dict[str, Literal["real", "int", "bit"]] = {"real": "real", "int": "int", "bit": "bit"}
WORD = "uint"
TYPES = (*_NUMBERS, WORD)


def check_name(document: Document, name: Word) -> None:
    is_odd = not name.text.strip() or "\n" in name.text
    if is_odd and "\\u{" not in document.text[slice(*name.span)]:  # an escape shows that it is meant
        document.report("a name cannot be blank or hold a line break", name.span, "give it a name")


def shaped(name: str, shape: tuple[int, ...]) -> list[str]:
    """pixel_1_1, pixel_1_2 and so on, row by row."""
    return ["_".join([name, *map(str, at)]) for at in product(*(range(1, size + 1) for size in shape))]


def typed(items: list[Declaration]) -> list[Declaration]:
    """One statement's declarations, with each type spread over the names before it, up to one that has a range."""
    covered: list[Declaration] = []
    for item in reversed(items):
        if covered and covered[-1].type and not (item.type or item.ranges or item.gaps):
            item = covered[-1]._replace(name=item.name, ranges=())
        covered.append(item)
    return covered[::-1]


class Inputs(NamedTuple):
    domain: Domain
    picture: Picture | None  # the height and width, if the inputs are one two-dimensional array
    items: list[Declaration]  # that made each column


def declared_inputs(document: Document, items: list[Declaration]) -> Inputs:
    columns: dict[str, Column] = {}
    origins = []
    picture = None
    for item, shape, names, width in _expanded(document, items):
        if len(items) == 1 and len(shape) == 2:
            picture = shape[0], shape[1]
        column = Column("", "bit") if width else _column(document, item)
        if 0 < width <= WIDEST:
            column = Column.word(item.name.text, width)
        origins += [item] * len(names)
        for name in names:
            while name in columns:  # it has been reported, and keeping its place avoids further errors
                name += "'"
            columns[name] = replace(column, name=name)
    count = sum((len(column.categories) or column.width or 1) + column.gaps for column in columns.values())
    if count > limits.INPUTS:
        message = f"with the bits for categories and missing values, this makes more than {limits.INPUTS:,} inputs"
        raise document.fatal(message, items[-1].name.span, "declare fewer")
    return Inputs(Domain.of_columns(columns.values()), picture if count == len(columns) else None, origins)


def _column(document: Document, item: Declaration) -> Column:
    name = item.name.text
    gaps = item.gaps is not None
    fill = item.gaps.fill if item.gaps else None
    if item.categories:
        seen: dict[str, Word] = {}
        for word in item.categories:
            if (first := seen.setdefault(word.text, word)) is not word:
                document.report(f"the category {word.text} is here twice", word.span, "remove one", first.span)
        if item.ranges:
            document.report("categories have no range", item.ranges[0][0].span, "remove the range")
        if fill:
            document.report("no number stands in for a missing category", fill.span, "write just: or missing")
        return Column(name, "category", categories=tuple(seen), others=item.others, gaps=gaps)
    column = Column(name, _NUMBERS.get(item.type.text if item.type else "", "real"), _range(document, item))
    if item.gaps is None:
        return column
    low, high = column.bounds
    value = (document.number(fill) or 0.0) if fill else min(max(0.0, low), high)
    if low <= value <= high and (column.type == "real" or value % 1 == 0):
        return replace(column, gaps=True, fill=value)
    message = f"the number that stands in for a missing value in {name} must be {column.declaration}"
    document.report(message, item.gaps.span, "choose a number that the input allows")
    return column


def declared_outputs(
    document: Document, items: list[Declaration], default: Literal["real", "bit"]
) -> dict[Output, Span]:
    """Each output, and where it is declared. `default` is the type of one that states none."""
    outputs: dict[Output, Span] = {}
    for item, _, names, width in _expanded(document, items):
        if width:
            words = [Output(names[0], "uint", width)] if width <= WIDEST else [Output(name, "bit") for name in names]
            outputs |= dict.fromkeys(words, item.name.span)
            continue
        kind = item.type.text if item.type else default
        if item.type and kind == "int":
            document.report(
                "an output cannot be an int", item.type.span, "make it real, bit, or a word such as uint[8]"
            )
        if item.type and item.categories:
            document.report("an output cannot be a category", item.type.span, "use classes in place of outputs")
        if item.gaps:
            document.report("an output cannot be missing", item.gaps.span, "remove this")
        if item.ranges:
            document.report("an output has no range", item.ranges[0][0].span, "remove the range")
        outputs |= {Output(name, "bit" if kind == "bit" else "real"): item.name.span for name in names}
    first = next(iter(outputs), None)
    for output, span in outputs.items():
        if first and (output.type == "real") != (first.type == "real"):
            advice = "give all the outputs one type, or make two specs"
            document.report("bit and real outputs cannot be mixed", span, advice, outputs[first])
            break
    return outputs


def word_width(document: Document, item: Declaration) -> int:
    """0 for a declaration of anything but a word."""
    if not item.type or item.type.text != WORD:
        return 0
    advice = f"write uint[8] for a word of 8 bits, which holds 0..255; the limit is {limits.WORD_BITS} bits"
    if len(item.shape) != 1:
        raise document.fatal("a word needs one width", item.type.span, advice)
    width = _size(document, item.shape[0])
    if not 1 <= width <= limits.WORD_BITS:
        message = f"the width of a word must be a whole number from 1 to {limits.WORD_BITS}"
        raise document.fatal(message, item.shape[0].span, advice)
    if item.ranges:
        advice = "remove the range; for a number in a range, write int"
        document.report("a word has the range of its width, and no other", item.ranges[0][0].span, advice)
    if item.gaps:
        document.report("a word cannot be missing", item.gaps.span, "remove this")
    return int(width)


def word_widths(document: Document, items: Iterable[Declaration]) -> dict[str, int]:
    return {item.name.text: width for item in items if (width := word_width(document, item))}


def output_words(document: Document, declared: list[Declaration], rules: list[Rule]) -> dict[str, int]:
    """The width of each output word, from `outputs` or from its own statement."""
    widths = word_widths(document, declared)
    stated = {item.name.text for item in declared}
    for item in (rule.type for rule in rules if rule.type):
        name = item.name.text
        width = word_width(document, item)
        assert item.type
        if not width and item != Declaration(item.name, item.type._replace(text="bit")):
            advice = habits.type_name(item.type.text) if item.type.text not in TYPES else ""
            advice = advice if "uint" in advice else "write uint[8] for a word of 8 bits, or no type for a bit"
            raise document.fatal("this output must be a bit or a word", item.type.span, advice)
        if name in stated and widths.get(name, 0) != width:
            raise document.fatal(f"{name} is declared with another type", item.type.span, "give it its type once")
        if width:
            widths.setdefault(name, width)
    return widths


def _size(document: Document, word: Word) -> float:
    """A number or a const; 0 if it is not whole."""
    if word.kind == "number":
        return float(word.text) if word.text.isdigit() else 0
    value = document.constants.get(word.text)
    return float(value) if value and value.denominator == 1 else 0


class _Expanded(NamedTuple):
    item: Declaration
    shape: tuple[int, ...]
    names: list[str]  # of the columns or outputs that it makes
    width: int  # of a word


def _expanded(document: Document, items: list[Declaration]) -> Iterator[_Expanded]:
    seen: dict[str, Span] = {}
    count = 0.0
    for item in items:
        check_name(document, item.name)
        if item.type and item.type.text not in (*TYPES, CATEGORY):
            advice = habits.type_name(item.type.text) or nearest(item.type.text, TYPES)
            document.report(f"there is no type {item.type.text}", item.type.span, advice)
        width = word_width(document, item)
        for size in item.shape:
            if _size(document, size) < 1:
                raise document.fatal("a size must be a whole number above 0", size.span, "write bit[5, 5]")
        count += math.prod(_size(document, size) for size in item.shape)
        if count > limits.INPUTS or len(item.shape) > limits.NESTING:
            message = f"this declares more than {limits.INPUTS:,} values, or {limits.NESTING} dimensions"
            span = (item.shape[0].span[0], item.shape[-1].span[1]) if item.shape else item.name.span
            raise document.fatal(message, span, "use a smaller shape, or fewer names")
        shape = () if width else tuple(int(_size(document, size)) for size in item.shape)
        names = shaped(item.name.text, shape)
        bits = bit_names(item.name.text, width)
        if twice := next((name for name in (*names, *bits) if name in seen), None):
            document.report(f"{twice} is declared twice", item.name.span, "rename one of them", seen[twice])
            if width or twice.endswith("]"):  # its bits cannot keep their places under other names
                raise document.error()
        seen |= dict.fromkeys((*names, *bits), item.name.span)
        yield _Expanded(item, shape, bits if width > WIDEST else names, width)


def _range(document: Document, item: Declaration) -> tuple[float, float] | None:
    if not item.ranges:
        return None
    first, last = item.ranges[-1]
    span = (first.span[0], last.span[1])
    advice = "each end of a range is a number or a const, as in 0..9; an input with no bounds needs no range"
    low = document.number_or_constant(first, advice)
    high = document.number_or_constant(last, advice)
    if len(item.ranges) > 1:
        document.report(f"{item.name.text} has two ranges", span, "keep one of them")
    elif low is not None and high is not None:
        if low <= high:
            return low, high
        document.report("this range is empty", span, f"put the lower end first: {last.text}..{first.text}")
    return None


def declared_method(document: Document, call: MethodCall) -> Method:
    def setting(value: Value) -> Setting:
        if isinstance(value, list):
            return tuple(map(setting, value))
        if value.kind == "number":
            too_large = document.number(value) is None  # that is reported, and 1 causes no further errors
            return Decimal(1 if too_large else value.text)
        if value.kind == "name" and value.text.lower() in ("true", "false"):
            return value.text.lower() == "true"
        return value.text

    spans: dict[str, Span] = {}
    for name, _ in call.options:
        first = spans.setdefault(name.text, name.span)
        if first != name.span:
            document.report(f"the option {name.text} is set twice", name.span, "keep one of them", first)
    options = {name.text: setting(value) for name, value in call.options}
    places = {name: document.place(span) for name, span in spans.items()}
    return Method(call.name.text, options, document.place(call.span), places)
