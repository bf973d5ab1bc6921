"""The weight table in CSV, also as a spreadsheet saves it again."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator

from netspec.base.errors import NetspecError, Place, nearest
from netspec.convert.description import typed
from netspec.convert.tables.answers import circuit_of
from netspec.convert.tables.details import read_details
from netspec.convert.tables.table import CONSTANTS, Table, Tap, Unit, Weight, flag, number
from netspec.convert.tables.wording import CSV_HEADINGS, unguarded
from netspec.model.circuit import Circuit

_ENTRIES = ("input", "weight", *CONSTANTS, "class", "output", "rule", "note", "source", "details")


def read(text: str, file: str) -> Circuit:
    table = Table()
    units: dict[str, Unit] = {}
    pieces = []
    for row, place in _rows(text, file):
        entry = row["entry"].strip().lower()
        value = row["value"]
        if entry in ("weight", *CONSTANTS):
            _add_number(_unit(units, row, place), row, entry, place)
        elif entry == "input":
            table.inputs.append((row["unit"], value, place))
        elif entry == "class" and not row["unit"]:
            table.first_class = value
        elif entry in ("class", "output"):
            table.taps.append(Tap(row["unit"], value or None, place))
        elif entry == "rule":
            table.rule = value.strip().lower()
        elif entry == "note":
            table.notes.append(value)
        elif entry == "details":
            pieces.append(value)
        elif entry != "source":
            raise NetspecError(
                f"a weight table has no entry {entry or 'that is empty'}", place, nearest(entry, _ENTRIES)
            )
    table.units = list(units.values())
    table.details = read_details(pieces, Place(file))
    # A cell holds any name as it is, but for one that looks as if it had been guarded.
    names = typed(table.details.get("names", {}), "the names in the details", dict)
    table.details["names"] = {key: name for key, name in names.items() if unguarded(str(name)) != name}
    return circuit_of(table)


def _rows(text: str, file: str) -> Iterator[tuple[dict[str, str], Place]]:
    """The columns may be in any order, and others may stand beside them."""
    header = re.search(r'(?i)\b(?:entry|layer)"? *([,;\t])', text)
    delimiter = header[1] if header else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = (cells for cells in reader if "".join(cells).strip())
        headings = [cell.strip().lower() for cell in next(rows, [])]
        if any(headings.count(heading) != 1 for heading in CSV_HEADINGS):
            advice = f"its first line must name the columns {','.join(CSV_HEADINGS)}"
            raise NetspecError("this is not a weight table", Place(file), advice)
        width = len(headings)
        for cells in rows:
            place = Place(file, reader.line_num)
            if len(cells) < width or "".join(cells[width:]).strip():
                raise NetspecError(f"this line has {len(cells)} cells, and the first line has {width}", place)
            row = dict(zip(headings, map(unguarded, cells), strict=False))
            if delimiter == ";" and row["entry"] in ("weight", *CONSTANTS):  # such a spreadsheet has decimal commas
                row["value"] = row["value"].replace(",", ".")
            yield row, place
    except csv.Error as error:
        raise NetspecError(f"cannot split this line: {error}", Place(file, reader.line_num)) from error


def _unit(units: dict[str, Unit], row: dict[str, str], place: Place) -> Unit:
    """Every line of a unit repeats its layer, kind, activation and strictness, and they must agree."""
    layer = number(row["layer"].replace(",", "."), place)
    if layer % 1:
        raise NetspecError(f"the layer of unit {row['unit']} is not a whole number", place)
    activation = row["activation"].strip().lower()
    stated = Unit(row["unit"], int(layer), row["kind"], activation, flag(row["strict"], place), place)
    unit = units.setdefault(stated.name, stated)
    for key in ("layer", "kind", "activation", "strict"):
        if getattr(unit, key) != getattr(stated, key):
            problem = f"the column {key} of unit {unit.name} differs from line {unit.place.line}"
            raise NetspecError(problem, place, "change it on every line of the unit")
    return unit


def _add_number(unit: Unit, row: dict[str, str], entry: str, place: Place) -> None:
    value = number(row["value"], place)
    if entry == "weight":
        unit.weights.append(Weight(row["source"], value, place))
    else:
        unit.set_constant(entry, value, place)
