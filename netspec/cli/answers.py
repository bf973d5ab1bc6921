"""The CSV that `run` writes, a batch at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

from netspec.base.errors import NetspecError, Place, counted, listing, located, printable
from netspec.base.limits import RADIUS_SECONDS
from netspec.base.progress import stage
from netspec.cli.display import tell
from netspec.convert.tables.wording import is_formula
from netspec.export.escape import csv_cell, csv_quoted
from netspec.model.domain import UNKNOWN, Column, Domain
from netspec.network import Network
from netspec.numeric.exact import Bools, Floats, Ints, written
from netspec.read.data import Batch
from netspec.read.tables.cells import MISSING, TRUTHS, Words, number_and_unit
from netspec.read.tables.dates import is_date
from netspec.read.tables.inputs import column_values

_EMPTY = '""'  # a line with nothing on it is one that most readers skip
_CELLS_AT_ONCE = 1 << 18  # of the output, so that memory does not grow with the number of classes
_LINES_SHOWN = 10


class Extras(NamedTuple):
    """The columns after the answer."""

    probabilities: bool = False
    why: bool = False
    norm: str | None = None  # of a radius
    seconds: float | None = None  # for each radius


def read_point(text: str, network: Network) -> Floats:
    """The row that `--point` gives: numbers, or the value itself for a text column."""
    columns = network.columns
    plain = text.strip().removeprefix("(").removesuffix(")")
    if network.circuit.picture and set(plain) <= set("#. \n"):
        plain = ",".join("1" if pixel == "#" else "0" for pixel in "".join(plain.split()))
    cells = [cell.strip() for cell in (plain.split(",") if "," in plain or len(columns) == 1 else plain.split())]
    if len(cells) != len(columns):
        names = listing(column.name for column in columns)
        message = f"this point has {counted(len(cells), 'value')}, but the inputs are {names}"
        raise NetspecError(message, Place("--point"))
    return np.array([[_read_cell(cell, column) for cell, column in zip(cells, columns, strict=True)]])


def _read_cell(text: str, column: Column) -> float:
    if text in column.categories:
        return column.categories.index(text)
    if column.categories:
        return np.nan if text in MISSING else UNKNOWN
    if text in MISSING and (text or column.gaps):
        return np.nan
    if text.lower() in TRUTHS or (column.unit and (is_date(text) or number_and_unit(text)[1])):
        with located(Place("--point")):
            return float(column_values(column, Words.of([text]), 1)[0])
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise NetspecError(f"{column.name} must be a number, not {text!r}", Place("--point")) from None


def write_answers(
    network: Network, batches: Iterable[Batch], file: BinaryIO, extras: Extras, raw: bool = False
) -> list[str]:
    """Write a header and a line for each row. Return the notices about the rows and cells that were written."""
    names = [target.name for target in network.targets] or ["class"]
    if extras.probabilities:
        if network.targets:
            raise NetspecError("this network has outputs, not classes, so it gives no probabilities")
        names += [f"p({label})" for label in network.classes]
    why = None
    if extras.why:
        from netspec.explain.why import Why

        why = Why(network.engine, network.reasons)
        names.append("why")
    if extras.norm:
        if network.targets:
            raise NetspecError("this network has outputs, not classes, so it gives no radius")
        names.append("radius")
    writer = _CellWriter(raw, file.isatty())
    domain = network.circuit.domain
    open_columns = [n for n, column in enumerate(domain.columns) if column.others]
    unanswered = _Tally()
    unknown = _Tally()
    outside: dict[str, _Tally] = {}
    step = max(1, _CELLS_AT_ONCE // len(names))
    with stage("Running the network"):
        for number, batch in enumerate(batches):
            tell(batch.notices)
            if number == 0:
                _write_lines(file, [",".join(map(writer.cell, [*(name for name, _ in batch.kept), *names]))])
            for start in range(0, len(batch.x), step):
                part = slice(start, start + step)
                columns = [writer.column(cells[part]) for _, cells in batch.kept]
                x = batch.x[part]
                columns += _answers(network, x, writer, extras.probabilities, alone=len(names) + len(columns) == 1)
                if why:
                    columns.append(writer.texts(why.texts(x).tolist()))
                if extras.norm:
                    columns.append(_numbers(_radii(network, x, extras.norm, extras.seconds)[:, None], ""))
                _write_lines(file, columns[0] if len(columns) == 1 else map(",".join, zip(*columns, strict=True)))
            unreadable = domain.unreadable(batch.x)
            unanswered.add(batch.lines[unreadable])
            for rule, rows in _broken_rules(domain, batch.x, unreadable):
                outside.setdefault(rule, _Tally()).add(batch.lines[rows])
            if open_columns:
                unknown.add(batch.lines[(batch.x[:, open_columns] == UNKNOWN).any(axis=1) & ~unreadable])
    return [
        *unanswered.notices("no answer for {} with a missing value, NaN, infinity or an unknown category"),
        *(
            notice
            for rule, tally in list(outside.items())[:_LINES_SHOWN]
            for notice in tally.notices("no answer for {} where " + rule)
        ),
        *unknown.notices("answered {} with a category that the network has never seen"),
        *writer.notices(),
    ]


def _broken_rules(domain: Domain, x: Floats, unreadable: Bools) -> Iterator[tuple[str, Bools]]:
    """Each type or range that readable rows break, as in `alt is not real in 0..500`, and those rows."""
    if not domain.restricted or (domain.allows(x) | unreadable).all():
        return
    faults = domain.faults(x) & ~unreadable[:, None]
    for position in np.flatnonzero(faults.any(axis=0)):
        column = domain.columns[position]
        yield f"{column.name} is not {column.declaration.removeprefix('real ')}", faults[:, position]


def _radii(network: Network, x: Floats, norm: str, seconds: float | None) -> Floats:
    from netspec.analysis.proving.radius import radii

    return radii(network.engine, x, norm, seconds or RADIUS_SECONDS)


def _write_lines(file: BinaryIO, lines: Iterable[str]) -> None:
    file.write(("\n".join(lines) + "\n").encode(errors="backslashreplace"))


def _answers(network: Network, x: Floats, writer: _CellWriter, probabilities: bool, alone: bool) -> list[list[str]]:
    """Columns of text, one of which may hold several cells for each row. If `alone`, a line has just one cell."""
    empty = _EMPTY if alone else ""
    if network.targets:
        return [_numbers(network.engine.values(x), empty)]
    positions = network.engine.classify(x)
    labels = writer.column(Words(positions + 1, ["", *map(str, network.classes)]), empty)  # NO_CLASS is -1
    return [labels, _numbers(network.engine.probabilities(x).round(9), empty)] if probabilities else [labels]


def _numbers(values: Floats, empty: str) -> list[str]:
    distinct, which = np.unique(values, return_inverse=True)
    texts = np.array([empty if math.isnan(value) else written(value) for value in distinct.tolist()], object)
    cells = texts[which.reshape(values.shape)]
    return list(cells[:, 0] if values.shape[1] == 1 else map(",".join, cells.tolist()))


@dataclass
class _CellWriter:
    """Quotes text for CSV. Unless `raw`, it also guards what a spreadsheet would run as a formula."""

    raw: bool
    to_terminal: bool
    guarded: str | None = None  # the first text that needed the guard

    def cell(self, text: str) -> str:
        if text.isalnum():
            return text
        if self.to_terminal:
            text = printable(text)
        if not self.raw and self.guarded is None and is_formula(text):
            self.guarded = text
        return csv_quoted(text) if self.raw else csv_cell(text)

    def column(self, cells: Words, empty: str = "") -> list[str]:
        texts = np.empty(len(cells.values), object)
        used = np.flatnonzero(np.bincount(cells.codes)).tolist()
        texts[used] = [self.cell(cells.values[code]) or empty for code in used]
        column: list[str] = texts[cells.codes].tolist()
        return column

    def texts(self, cells: list[str]) -> list[str]:
        quoted = {text: self.cell(text) for text in dict.fromkeys(cells)}
        return [quoted[text] for text in cells]

    def notices(self) -> list[str]:
        if self.guarded is None:
            return []
        return [
            f"{self.guarded} is written as '{self.guarded}, and so is any text that a spreadsheet would run as a "
            "formula; --raw leaves out the apostrophe"
        ]


@dataclass
class _Tally:
    """A count of rows, and the lines of the first few."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, lines: Ints) -> None:
        self.count += len(lines)
        self.lines += lines[: _LINES_SHOWN - len(self.lines)].tolist()

    def notices(self, template: str) -> list[str]:
        if not self.count:
            return []
        notice = template.replace("{}", counted(self.count, "row"), 1)
        if any(self.lines):  # a row from --point has no line
            more = ", ..." if self.count > _LINES_SHOWN else ""
            notice += f" ({'line' if self.count == 1 else 'lines'} {listing(self.lines)}{more})"
        return [notice]
