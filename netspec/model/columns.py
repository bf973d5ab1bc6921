"""A column, which is what the user has, and an input, which is a signal that the first layer reads."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from netspec.base.errors import listing, require
from netspec.model import words
from netspec.model.quantiser import Quantiser
from netspec.numeric.exact import written

UNKNOWN = -1  # a category that is none of the known ones
_LARGEST = sys.float_info.max

NumberType = Literal["real", "int", "bit"]
Range = tuple[float, float]  # ends included


@dataclass(frozen=True)
class Column:
    name: str
    type: NumberType | Literal["category"] = "real"
    range: Range | None = None
    categories: tuple[str, ...] = ()
    others: bool = False  # whether a category that is not listed is allowed
    gaps: bool = False  # whether a missing value is allowed
    fill: float = 0.0  # the number that stands in for one
    unit: str = ""  # that its numbers were written with, as in 12 kg
    quantiser: Quantiser | None = None  # with one, the column's input is its level, and not its number
    width: int = 0  # of a word, which is an int whose inputs are its bits

    @classmethod
    def word(cls, name: str, width: int) -> Column:
        require(1 <= width <= words.WIDEST, f"the width of {name} must be from 1 to {words.WIDEST}")
        return cls(name, "int", (0.0, 2.0**width - 1), width=width)

    @property
    def bit_inputs(self) -> list[Input]:
        """Those of a word, from the lowest bit."""
        names = words.bit_names(self.name, self.width)
        return [Input(name, "bit", bit=(self.name, n)) for n, name in enumerate(names)]

    @property
    def number_input(self) -> Input:
        if self.quantiser:
            return Input(self.name, "int", (float(self.quantiser.low), float(self.quantiser.high)))
        assert self.type != "category"
        return Input(self.name, self.type, self.range)

    @property
    def bounds(self) -> Range:
        """The lowest and the highest value that is allowed. They are whole unless the column is real."""
        if self.type == "category":
            return float(UNKNOWN if self.others else 0), len(self.categories) - 1.0
        low, high = self.range or (-_LARGEST, _LARGEST)
        if self.type == "bit":
            low, high = max(low, 0), min(high, 1)
        if self.type != "real":
            low, high = math.ceil(low), math.floor(high)
        return float(low), float(high)

    @property
    def declaration(self) -> str:
        """As a spec has it: `int in 0..9`, `{manual, auto}`."""
        if self.width:
            return f"uint[{self.width}]"
        text: str = self.type
        if self.type == "category":
            text = "{" + listing(self.categories, len(self.categories)) + "}" + (" or another" if self.others else "")
        if self.range:
            text += f" in {written(self.range[0])}..{written(self.range[1])}"
        return f"{text} or missing" if self.gaps else text

    def fault(self, value: float) -> str:
        """Why a cell that `Domain.unreadable` finds cannot be read."""
        if math.isnan(value):
            return "NaN or a missing value"
        return "an unknown category" if self.type == "category" else "infinity"

    def broken_part(self, value: float) -> tuple[str, str]:
        """For a number that is not allowed: whether it breaks the "type" or the "range", and what that asks for."""
        if self.type == "bit" and value not in (0, 1):
            return "type", "0 or 1"
        if self.type == "int" and value % 1:
            return "type", "a whole number"
        low, high = self.range or self.bounds
        return "range", f"in {written(low)}..{written(high)}"

    def text(self, value: float) -> str:
        """A value as the user would write it."""
        if math.isnan(value):
            return "missing"
        if self.type != "category":
            return written(value)
        return self.categories[int(value)] if value in range(len(self.categories)) else "another"


@dataclass(frozen=True)
class Input:
    """With no `category`, `gap` or `bit`, it is the number, or the level, of the column of the same name."""

    name: str
    type: NumberType = "real"
    range: Range | None = None
    category: tuple[str, str] | None = None  # (column, value): 1 where that column has that value, else 0
    gap: str | None = None  # a column: 1 where that column has a gap, else 0
    bit: tuple[str, int] | None = None  # (column, place): that bit of a word, where 0 is the lowest

    @property
    def column(self) -> str:
        if self.category:
            return self.category[0]
        if self.bit:
            return self.bit[0]
        return self.name if self.gap is None else self.gap

    @property
    def is_number(self) -> bool:
        return self.category is None and self.gap is None and self.bit is None


def bit_input(column: Column, category: str | None, taken: set[str]) -> Input:
    """The input for a category, or with None for the column's gaps. Its name is new, and is added to `taken`."""
    name = f"{column.name} is missing" if category is None else f"{column.name}={category}"
    while name in taken:
        name += "'"
    taken.add(name)
    if category is None:
        return Input(name, "bit", gap=column.name)
    return Input(name, "bit", category=(column.name, category))


def require_distinct(names: Sequence[object], what: str) -> None:
    if len(set(texts := list(map(repr, names)))) < len(texts):
        require(False, f"{Counter(texts).most_common(1)[0][0]} is among the {what} twice")


def check_column(column: Column) -> None:
    name = column.name
    require(column.type in ("real", "int", "bit", "category"), f"the type of {name} must be real, int or bit")
    if column.width:
        is_word = column == Column.word(name, column.width)
        require(is_word, f"the word {name} must be an int with the whole range of its width, and no missing values")
    if column.type == "category":
        require(column.categories and not column.range, f"the column {name} needs categories, and no range")
        require(not column.quantiser, f"the column {name} holds categories, so it cannot have a quantiser")
        require_distinct(column.categories, f"categories of {name}")
        return
    require(not column.categories and not column.others, f"the column {name} holds both numbers and categories")
    if column.range:
        in_order = -_LARGEST <= column.range[0] <= column.range[1] <= _LARGEST
        require(in_order, f"the range of input {name} must be two finite numbers, the lower first")
    if column.gaps:
        low, high = column.bounds
        fits = low <= column.fill <= high and (column.type == "real" or column.fill % 1 == 0)
        require(fits, f"the number that stands in for a missing value in {name} is not {column.declaration}")
