"""A DataFrame as rows for a network, quickly.

Which column is which, and which text is which category, is decided by the code that reads files. Here the decisions
are only remembered, so that a later call has little to do but copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.model.domain import Column, Domain
from netspec.numeric.exact import Floats
from netspec.read.tables.cells import Words, cell_text, trimmed
from netspec.read.tables.frames import Coded, Frame, Seen, Values, as_cells
from netspec.read.tables.inputs import column_values
from netspec.read.tables.table import Table, held_table

_LONG_FRAME = 50_000  # rows
_MOST_HEADERS = 16  # that are remembered for one domain
_MOST_TEXTS = 10_000  # that are remembered for one column, besides its categories


def header_of(labels: Sequence[Any]) -> list[str]:
    """The labels 0, 1, 2 and so on are what pandas gives to columns with no names."""
    if list(labels) == list(range(len(labels))):
        return [""] * len(labels)
    return [trimmed(str(label)) for label in labels]


def has_bits(table: Table, domain: Domain) -> bool:
    """Whether the categories come already spread over a column each."""
    if not domain.decodable or len(domain.inputs) == len(domain.columns):
        return False
    if table.headed:
        return {item.name for item in domain.inputs} <= set(table.names)
    return len(table.columns) == len(domain.inputs)


class NumberColumns:
    """Stands for a matrix, and makes only the rows that are asked for. A few stay in the processor's cache."""

    def __init__(self, columns: list[NDArray[Any]]) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, rows: Any) -> Floats:
        return np.array([column[rows] for column in self._columns], np.float64).T


def number_columns(frame: Frame, domain: Domain) -> NumberColumns | None:
    """For a long frame of numbers that `frame_matrix` would copy, which can take as long as a network does."""
    reader = _reader_of(domain)
    if frame.shape[0] < _LONG_FRAME or not reader.only_numbers:
        return None
    match = reader.match(frame.labels, domain)
    block = frame.block()
    if match.bits or (match.in_order and block is not None and block.dtype == np.float64):
        return None
    columns = []
    for position in match.positions:
        values = frame.column(position)
        if isinstance(values, Coded) or values.itemsize > 8:
            return None
        columns.append(values)
    return NumberColumns(columns)


def _reader_of(domain: Domain) -> _Reader:
    # It is kept as a cached property is, so it lasts as long as the domain and is never pickled.
    reader: _Reader = vars(domain).get("_frame_reader") or vars(domain).setdefault("_frame_reader", _Reader(domain))
    return reader


def frame_matrix(frame: Frame, domain: Domain) -> NDArray[Any]:
    """Float64 in Fortran order; or the frame's own memory, if that is a matrix of floats with the right columns."""
    reader = _reader_of(domain)
    match = reader.match(frame.labels, domain)
    if match.bits:
        return domain.decode(frame_matrix(frame, domain.flat))
    if reader.only_numbers and (block := frame.block()) is not None and block.itemsize <= 8:
        if match.in_order and block.dtype.kind == "f" and block.itemsize >= 4:
            return block
        return np.asfortranarray(block if match.in_order else block.T[match.positions].T, np.float64)
    columns = np.empty((len(domain.columns), frame.shape[0]))
    for out, column, position in zip(columns, reader.columns, match.positions, strict=True):
        column.write(frame.column(position, column.seen), out)
    return columns.T


class _Match(NamedTuple):
    positions: list[int]  # in the frame, of each of the domain's columns
    in_order: bool = False  # the frame has just those columns, in that order
    bits: bool = False  # the frame has the domain's inputs instead


class _Reader:
    def __init__(self, domain: Domain) -> None:
        self.columns = [_ColumnReader(column) for column in domain.columns]
        self.only_numbers = not any(column.categories for column in domain.columns)
        self._matches: dict[tuple[Any, ...], _Match] = {}

    def match(self, labels: tuple[Any, ...], domain: Domain) -> _Match:
        if (found := self._matches.get(labels)) is None:
            table = held_table(_header_for(labels, domain), [], 0)
            if has_bits(table, domain):
                found = _Match([], bits=True)
            else:
                positions = table.match(domain.columns)
                found = _Match(positions, in_order=positions == list(range(len(labels))))
            if len(self._matches) >= _MOST_HEADERS:
                self._matches = {}
            self._matches[labels] = found
        return found


def _header_for(labels: Sequence[Any], domain: Domain) -> list[str]:
    """Numbers are names too: `fit` calls the columns 0 and 1 x1 and x2, but leaves any other numbers as they are."""
    names = [trimmed(str(label)) for label in labels]
    wanted = domain.positions.keys()
    if wanted <= set(names):
        return names
    if all(name.isdecimal() for name in names):
        numbered = [f"x{int(name) + 1}" for name in names]
        # A network from an array has x1 to xn as well. If the frame is wider, its first column may be an ID.
        doubtful = len(names) > len(wanted) and f"x{len(wanted) + 1}" in numbered and _is_unbroken(list(wanted))
        if wanted <= set(numbered) and not doubtful:
            return numbered
    return header_of(labels)


def _is_unbroken(names: list[str]) -> bool:
    return names == [f"x{n + 1}" for n in range(len(names))]


class _ColumnReader:
    def __init__(self, column: Column) -> None:
        self.seen: Seen = {}
        self._column = column
        self._codes: dict[str, float] = {}  # of the texts seen so far
        self._latest: tuple[Any, Floats] = None, np.empty(0)  # the distinct values, and their codes

    def write(self, values: Values, out: Floats) -> None:
        if not self._column.categories:
            ready = isinstance(values, np.ndarray) and values.itemsize <= 8
            out[:] = values if ready else column_values(self._column, as_cells(values), len(out))
            return
        if not isinstance(values, Coded):
            distinct = np.unique(values)
            values = Coded(np.searchsorted(distinct, values), distinct.tolist())
        known, codes = self._latest  # a category type, and `seen`, give the very same object each time
        if values.values is not known:
            codes = self._lookup(values.values)
            if len(codes) <= len(self._column.categories) + _MOST_TEXTS:
                self._latest = values.values, codes
        codes.take(values.codes, out=out, mode="wrap")

    def _lookup(self, values: Any) -> Floats:
        """The code of each value, and then that of a gap."""
        listed = values if isinstance(values, list) else values.tolist()
        texts = [value if type(value) is str else cell_text(value) for value in listed]
        texts.append("")
        codes = self._codes
        if new := [text for text in texts if text not in codes]:
            found = column_values(self._column, Words.of(map(trimmed, new)), len(new))
            codes = codes | dict(zip(new, found.tolist(), strict=True))  # a new dict, as other threads may be reading
            if len(codes) <= len(self._column.categories) + _MOST_TEXTS:
                self._codes = codes
        return np.array([codes[text] for text in texts])
