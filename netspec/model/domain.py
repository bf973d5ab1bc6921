"""What a network may be asked, and how that becomes the signals of its first layer.

A *column* is what the user has: a number, a word, a flag or a category, perhaps with gaps. An *input* is a signal
that the first layer reads. A row holds one float for each column: a category is its position in the column's
`categories`, or UNKNOWN, and a gap is NaN.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import require
from netspec.base.lazy import cached_property
from netspec.model import words
from netspec.model.columns import UNKNOWN, Column, Input, Range, bit_input, check_column, require_distinct
from netspec.model.frozen import freeze
from netspec.model.quantiser import Quantiser, quantised
from netspec.numeric.exact import Bools, Floats, Ints

__all__ = ["UNKNOWN", "Column", "Domain", "Input", "Range", "bit_input", "require_distinct"]

_SEVERAL = -2  # bits that make no value of their column, which no domain allows


@dataclass(frozen=True)
class Domain:
    """The rows that have an answer, and their encoding. The runtime, the proofs and the exports all read this.

    The inputs need not use every column, or every category.
    """

    columns: tuple[Column, ...] = ()
    inputs: tuple[Input, ...] = ()

    def __post_init__(self) -> None:
        for what, items in (("columns", self.columns), ("inputs", self.inputs)):
            require(len(items) <= limits.INPUTS, f"there are {len(items):,} {what}, and the limit is {limits.INPUTS:,}")
            require_distinct([item.name for item in items], what)
        for column in self.columns:
            check_column(column)
        for item in self.inputs:
            require(item.column in self.positions, f"input {item.name} reads no column")
            self._check_input(item, self.columns[self.positions[item.column]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Domain, (self.columns, self.inputs)

    def _check_input(self, item: Input, column: Column) -> None:
        if item.is_number:
            fits = column.type != "category" and not column.width and item == column.number_input
        elif item.bit:
            fits = item in column.bit_inputs
        elif item.category:
            fits = item.gap is None and item.category in self._codes
        else:
            fits = column.gaps
        require(fits, f"input {item.name} does not fit its column, {column.name}")

    @classmethod
    def numbered(cls, count: int) -> Domain:
        """Real columns named x1, x2 and so on."""
        return cls.of_columns(Column(f"x{n}") for n in range(1, count + 1))

    @classmethod
    def of_columns(cls, columns: Iterable[Column]) -> Domain:
        """With an input for each number, bit of a word and category, and for each column that may have a gap."""
        columns = tuple(columns)
        taken = {column.name for column in columns}

        inputs = []
        for column in columns:
            if column.width:
                inputs += column.bit_inputs
            elif column.type != "category":
                inputs.append(column.number_input)
            inputs += [bit_input(column, value, taken) for value in column.categories]
            if column.gaps:
                inputs.append(bit_input(column, None, taken))
        return cls(columns, tuple(inputs))

    @classmethod
    def of_inputs(cls, inputs: Iterable[Input], known: Iterable[Column] = ()) -> Domain:
        """With the columns that these inputs read. `known` columns come first, and keep what the inputs leave open."""
        inputs = tuple(inputs)
        columns = {column.name: column for column in known}
        categories = {name: dict.fromkeys(column.categories) for name, column in columns.items()}
        for item in inputs:
            name = item.column
            column = columns.get(name) or Column(name)
            if item.category:
                categories.setdefault(name, {})[item.category[1]] = None
                columns[name] = column if column.type == "category" else replace(column, type="category")
            elif item.bit:
                columns[name] = column if item.bit[1] < column.width else Column.word(name, item.bit[1] + 1)
            elif item.is_number:
                columns[name] = column if column.quantiser else replace(column, type=item.type, range=item.range)
            else:
                columns[name] = replace(column, gaps=True)
        for name, values in categories.items():
            columns[name] = replace(columns[name], categories=tuple(values))
        return cls(tuple(columns.values()), inputs)

    def closed(self, names: Container[str]) -> Domain:
        """Without room for new categories in these columns."""
        return Domain(tuple(replace(c, others=False) if c.name in names else c for c in self.columns), self.inputs)

    def quantised(self, quantisers: Mapping[str, Quantiser | None]) -> Domain:
        """With these quantisers on the named columns. None removes one."""
        columns = {c.name: replace(c, quantiser=quantisers.get(c.name, c.quantiser)) for c in self.columns}
        inputs = (columns[item.name].number_input if item.is_number else item for item in self.inputs)
        return Domain(tuple(columns.values()), tuple(inputs))

    @cached_property
    def quantisers(self) -> dict[int, Quantiser]:
        """By the position of each input that is a level."""
        own = (self.columns[position].quantiser for position in self.sources.tolist())
        return {n: quantiser for n, quantiser in enumerate(own) if quantiser and self.inputs[n].is_number}

    @cached_property
    def _quantising(self) -> Floats:
        return np.array([quantiser.constants for quantiser in self.quantisers.values()]).T

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: n for n, column in enumerate(self.columns)}

    @cached_property
    def _codes(self) -> dict[tuple[str, str], int]:
        return {(column.name, value): n for column in self.columns for n, value in enumerate(column.categories)}

    @cached_property
    def plain(self) -> bool:
        """Whether the inputs are just the columns, so that a row needs no encoding."""
        names = [item.name for item in self.inputs if item.is_number]
        in_order = len(names) == len(self.inputs) and names == list(self.positions)
        return in_order and not self.gaps.any() and not self.quantisers

    @cached_property
    def flat(self) -> Domain:
        """The domain of encoded rows, in which each input is a column."""
        return self if self.plain else Domain.of_columns(Column(i.name, i.type, i.range) for i in self.inputs)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """For each column, its number of bits if it is a word, and else 0."""
        return tuple(column.width for column in self.columns)

    @cached_property
    def bitwise(self) -> Domain:
        """With a column for each bit of a word, in the word's place. Conditions count these columns."""
        if not any(self.widths):
            return self
        columns: list[Column] = []
        for column in self.columns:
            columns += [Column(item.name, "bit") for item in column.bit_inputs] or [column]
        return Domain(tuple(columns), tuple(replace(item, bit=None) for item in self.inputs))

    def with_words(self, model: Domain) -> Domain:
        """The reverse of `bitwise`, with the words of the model."""
        bits = {item.name: item for column in model.columns for item in column.bit_inputs}
        columns = {}
        for column in self.columns:
            if column.name in bits:
                require(not column.quantiser, "a word cannot be quantised", f"declare {bits[column.name].column}: int")
                column = model.columns[model.positions[bits[column.name].column]]
            columns[column.name] = column
        return Domain(tuple(columns.values()), tuple(bits.get(item.name, item) for item in self.inputs))

    @cached_property
    def _word_bits(self) -> tuple[Ints, NDArray[np.int32]]:
        """The inputs that are bits of words, and their places in those."""
        places = {n: item.bit[1] for n, item in enumerate(self.inputs) if item.bit}
        return _constant(list(places), np.int64), _constant(list(places.values()), np.int32)

    @cached_property
    def bounds(self) -> Floats:
        """Two rows: the lowest and the highest value of each column."""
        return _constant([column.bounds for column in self.columns], np.float64).reshape(-1, 2).T

    @cached_property
    def whole(self) -> Bools:
        """Which columns hold only whole numbers."""
        return _constant([column.type != "real" for column in self.columns], bool)

    @cached_property
    def gaps(self) -> Bools:
        return _constant([column.gaps for column in self.columns], bool)

    @cached_property
    def sources(self) -> Ints:
        """For each input, the position of its column."""
        return _constant([self.positions[item.column] for item in self.inputs], np.int64)

    @cached_property
    def codes(self) -> Floats:
        """For each input that stands for a category, that category's position; NaN for the other inputs."""
        return _constant([self._codes[i.category] if i.category else np.nan for i in self.inputs], np.float64)

    @cached_property
    def restricted(self) -> bool:
        """Whether any finite row is outside the domain."""
        return any(column.type != "real" or column.range for column in self.columns)

    def faults(self, rows: NDArray[Any]) -> Bools:
        """Which cells are outside the domain."""
        return ~self._inside(rows)

    def allows(self, rows: NDArray[Any]) -> Bools:
        """Which rows have an answer."""
        inside = self._inside(rows) if self.restricted or not self.plain else np.isfinite(rows)
        if np.count_nonzero(inside) < inside.size:  # finding the rows is the slow part
            return np.asarray(inside.all(axis=1))
        return np.ones(len(rows), bool)

    def _inside(self, rows: NDArray[Any]) -> Bools:
        low, high = self._limits
        if self._two_valued:
            inside = (rows == low) | (rows == high)
        else:
            inside = (rows >= low) & (rows <= high)  # which NaN and infinity are not
            if self._any_whole:
                inside &= (rows == np.rint(rows)) | self._real
        if self._any_gaps:
            inside |= self.gaps & np.isnan(rows)
        return np.asarray(inside)

    @cached_property
    def _limits(self) -> tuple[Floats, ...]:
        """The bounds, each as one number if all columns share it: numpy compares with that much faster."""
        return tuple(np.array(row[0] if len(set(row.tolist())) == 1 else row) for row in self.bounds)

    @cached_property
    def _real(self) -> Bools:
        return ~self.whole

    @cached_property
    def _two_valued(self) -> bool:
        """Whether each column allows only its lowest and its highest value, as a bit does."""
        low, high = self.bounds
        return bool(self.whole.all() and ((high == low) | (high / 2 - low / 2 == 0.5)).all())

    @cached_property
    def _any_whole(self) -> bool:
        return bool(self.whole.any())

    @cached_property
    def _any_gaps(self) -> bool:
        return bool(self.gaps.any())

    @cached_property
    def _categorical(self) -> Bools | None:
        """Which columns hold categories, if any does."""
        which = [column.type == "category" for column in self.columns]
        return _constant(which, bool) if any(which) else None

    def unreadable(self, rows: NDArray[Any]) -> Bools:
        """Which rows have no answer for want of a value: they hold infinity, a gap or an unknown category."""
        cells = self.unreadable_cells(rows)
        return np.asarray(cells.any(axis=1)) if np.count_nonzero(cells) else np.zeros(len(rows), bool)

    def unreadable_cells(self, rows: NDArray[Any]) -> Bools:
        suspect = ~np.isfinite(rows)
        if self._categorical is not None:
            suspect |= self._categorical
        return np.asarray(self.faults(rows) & suspect if np.count_nonzero(suspect) else suspect)

    def encode(self, rows: Floats) -> Floats:
        """The inputs of each row."""
        if self.plain:
            return rows
        x = rows.take(self.sources, axis=1).astype(np.float64, copy=False)
        if self._any_gaps:
            is_gap = np.array([item.gap is not None for item in self.inputs])
            fills = np.array([column.fill for column in self.columns])[self.sources]
            missing = np.isnan(x)
            x = np.where(is_gap, missing, np.where(missing & np.isnan(self.codes), fills, x))
        # Comparing all of x, and then putting the numbers back, is faster than choosing cell by cell.
        others = np.flatnonzero(np.isnan(self.codes))
        numbers = x[:, others]
        np.equal(x, self.codes, out=x)
        x[:, others] = numbers
        if levels := list(self.quantisers):
            x[:, levels] = quantised(x[:, levels], *self._quantising)
        bits, places = self._word_bits
        if len(bits):
            x[:, bits] = words.bits_of(x[:, bits], places)
        return x

    @cached_property
    def decodable(self) -> bool:
        """Whether the inputs tell all that the columns hold."""
        wanted = sum(len(column.categories) or column.width or 1 for column in self.columns)
        return len(self.inputs) == wanted and not self.gaps.any() and not self.quantisers

    def decode(self, x: Floats) -> Floats:
        """The reverse of `encode`, for users who give a bit for each category. It needs `decodable`."""
        if self.plain:
            return x
        rows = np.empty((len(x), len(self.columns)))
        for position, column in enumerate(self.columns):
            own = np.flatnonzero(self.sources == position)
            if column.width:
                worth = [2.0 ** bit[1] for n in own if (bit := self.inputs[n].bit)]
                rows[:, position] = np.where(np.isin(x[:, own], (0, 1)).all(axis=1), x[:, own] @ worth, _SEVERAL)
                continue
            if column.type != "category":
                rows[:, position] = x[:, own[0]]
                continue
            ones = x[:, own] == 1
            single = (ones.sum(axis=1) == 1) & (np.count_nonzero(x[:, own], axis=1) == 1)
            otherwise = np.where(x[:, own].any(axis=1), _SEVERAL, UNKNOWN)
            rows[:, position] = np.where(single, self.codes[own][ones.argmax(axis=1)], otherwise)
        return rows

    def point_text(self, row: Iterable[float]) -> str:
        return f"({', '.join(column.text(value) for column, value in zip(self.columns, row, strict=True))})"


def _constant(values: Sequence[Any], dtype: type) -> NDArray[Any]:
    array: NDArray[Any] = np.array(values, dtype)
    freeze(array)
    return array
