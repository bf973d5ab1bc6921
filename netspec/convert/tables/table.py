"""A weight table as the texts that its file holds, and the one way from there to a circuit."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, listing, located, nearest, require
from netspec.convert.description import items, pair, read_column, read_input, typed
from netspec.convert.tables import wording
from netspec.convert.tables.wording import shown
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain, Input
from netspec.model.layer import Activation
from netspec.model.readout import Readout

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,6})?")

CONSTANTS = ("bias", "threshold")

Number = float | Fraction  # a Fraction only where a float would lose digits


class Weight(NamedTuple):
    source: str
    value: Number
    place: Place


@dataclass
class Unit:
    name: str
    layer: int
    kind: str
    activation: str
    strict: bool
    place: Place
    bias: Number | None = None
    weights: list[Weight] = field(default_factory=list)

    def set_constant(self, heading: str, value: Number, place: Place) -> None:
        """Take its bias, or its threshold: the weight of a fictive input of -1."""
        if self.bias is not None:
            raise NetspecError(f"unit {self.name} has two biases or thresholds", place, "keep one of them")
        self.bias = -value if heading == "threshold" else value


class Tap(NamedTuple):
    """An output unit, and the class or output that it stands for."""

    unit: str
    answer: str | None  # None is "no class"
    place: Place


@dataclass
class Table:
    inputs: list[tuple[str, str, Place]] = field(default_factory=list)  # name and declaration
    units: list[Unit] = field(default_factory=list)
    taps: list[Tap] = field(default_factory=list)  # in the rule's order
    rule: str = ""
    first_class: str | None = None  # for the rule binary, the class that has no unit
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def true_name(self, name: str) -> str:
        names = typed(self.details.get("names", {}), "the names in the details", dict)
        return str(names.get(shown(name), name))


def number(text: str, place: Place) -> Number:
    """With all its digits."""
    text = text.strip().replace("−", "-")
    if not _NUMBER.fullmatch(text) or not math.isfinite(nearest_float := float(text)):
        problem = f"{text[:50]} is not a finite number" if text else "a number is missing"
        raise NetspecError(problem, place, "write a decimal, such as -1.5 or 2e-3")
    full = Decimal(text)
    if full == Decimal(repr(nearest_float)):
        return nearest_float
    if int(full.as_tuple().exponent) < -limits.PLACES:
        raise NetspecError(f"this number has over {limits.PLACES:,} decimal places", place)
    return Fraction(full)


def flag(text: str, place: Place) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0", ""):
        raise NetspecError(f"strict must be true or false, or yes or no, and is {text}", place)
    return word in ("true", "yes", "1")


def add_units(builder: Builder, units: list[Unit], details: dict[str, Any]) -> dict[str, int]:
    """Add the layers, and return the number of each signal. Units of another kind or activation start a layer."""
    signals = {item.name: n for n, item in enumerate(builder.domain.inputs)}
    in_order = sorted(units, key=lambda unit: unit.layer)
    layers = [list(run) for _, run in groupby(in_order, lambda unit: (unit.layer, unit.kind, unit.activation))]
    widths = items(details.get("widths", ()), "the widths", int)
    for index, layer in enumerate(layers):
        for unit in layer:
            with located(unit.place):
                _check_unit(unit, signals)
        has_width = len(widths) == len(layers) and widths[index] <= builder.signals
        with located(layer[0].place):
            added = builder.connect(
                layer[0].kind,
                cast(Activation, layer[0].activation),
                units=[n for n, unit in enumerate(layer) for _ in unit.weights],
                sources=[signals[weight.source] for unit in layer for weight in unit.weights],
                weights=[weight.value for unit in layer for weight in unit.weights],
                bias=[unit.bias or 0.0 for unit in layer],
                strict=np.array([unit.strict for unit in layer]),
                names=tuple(unit.name for unit in layer),
                first=builder.signals - widths[index] if has_width else None,
            )
        for unit, signal in zip(layer, added.tolist(), strict=True):
            if unit.name in signals:
                raise NetspecError(f"the name {unit.name} is used twice", unit.place, "give each unit its own name")
            signals[unit.name] = signal
    return signals


def _check_unit(unit: Unit, earlier: dict[str, int]) -> None:
    known = unit.activation in get_args(Activation)
    require(known, f"there is no activation {unit.activation}", f"choose from {listing(get_args(Activation), 9)}")
    require(unit.bias is not None, f"unit {unit.name} has no bias or threshold", "give it one, even if that is 0")
    read = set()
    for source, _, place in unit.weights:
        if source not in earlier:
            problem = f"unit {unit.name} reads {source}, which is neither an input nor a unit of an earlier layer"
            raise NetspecError(problem, place, nearest(source, earlier))
        if source in read:
            raise NetspecError(f"unit {unit.name} has two weights on {source}", place, "keep one of them")
        read.add(source)
    unit.weights = [weight for weight in unit.weights if weight.value]


def finish(builder: Builder, readout: Readout, details: dict[str, Any]) -> Circuit:
    picture = pair(details.get("picture"), "the picture", int)
    return builder.finish(readout, picture if picture and math.prod(picture) == len(builder.inputs) else None)


def domain_of(table: Table) -> Domain:
    recorded = {item.name: item for item in map(read_input, items(table.details.get("inputs", ()), "inputs", dict))}
    inputs = []
    for name, text, place in table.inputs:
        item = recorded.get(name)
        with located(place):
            unchanged = item and shown(wording.declaration(item)) == shown(text)
            inputs.append(item if item and unchanged else wording.declared_input(name, text.strip()))
    columns = map(read_column, items(table.details.get("columns", ()), "the columns", dict))
    return Domain.of_inputs(inputs, _as_edited(list(columns), inputs, [shown(note) for note in table.notes]))


def _as_edited(columns: list[Column], inputs: list[Input], notes: list[str]) -> Iterator[Column]:
    """The recorded columns, with what the notes say of them. One that the table no longer names was renamed, or cut."""
    read = dict.fromkeys(item.column for item in inputs)
    recorded = {column.name for column in columns}
    new_names = (name for name in read if name not in recorded)

    def noted(opening: str) -> str | None:
        opening = shown(opening)
        return next((note.removeprefix(opening) for note in notes if note.startswith(f"{opening} ")), None)

    for column in columns:
        about = noted(wording.categories_opening(column.name)) if column.categories else None
        if column.name not in read and not about and not noted(wording.unread_opening(column.name)):
            if (name := next(new_names, None)) is None:
                continue
            column = replace(column, name=name)
        for others, sentence in wording.OTHERS.items():
            if about and about.endswith(sentence):
                column = replace(column, others=others)
        if column.gaps and (fill := noted(wording.fill_opening(column.name))):
            text = fill.strip().removesuffix(".")
            require(_NUMBER.fullmatch(text), f"the note on missing values in {column.name} does not end with a number")
            column = replace(column, fill=float(text))
        yield column
