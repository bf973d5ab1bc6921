"""The weight table for a terminal. It touches only the units that it shows."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from netspec.base.errors import counted, printable
from netspec.convert.tables.wording import declaration
from netspec.export.tables.content import (
    ACTIVATIONS,
    FICTIVE,
    STRICT,
    answer_heading,
    as_tuples,
    column_notes,
    constant_heading,
    in_table_order,
    number_at,
    readout_note,
    shortened,
)
from netspec.model.circuit import PREFIXES, Circuit
from netspec.model.domain import Input
from netspec.numeric.exact import negated

_MOST_LAYERS = 12
_MOST_PADDING = 80  # a longer cell pushes the rest of its own row along, and leaves the other rows short
_MOST_LETTERS = 40
_MOST_INPUTS = 8


class Cells(NamedTuple):
    rows: list[list[str]]  # the first has the headings, and a row of one cell spans the table
    signals: list[int | None]  # for each row, its unit
    notes: list[str]


def text_table(circuit: Circuit, most_units: int = 12, most_weights: int = 8, fictive: bool = False) -> str:
    rows, _, notes = table_cells(circuit, most_units, most_weights, fictive)
    return "\n".join([*aligned(rows), "", *notes])


def table_cells(circuit: Circuit, most_units: int = 12, most_weights: int = 8, fictive: bool = False) -> Cells:
    """The first units of each layer, with the first weights of each, and then how to read them."""
    name = _namer(circuit)
    last = len(circuit.layers) - 1
    shown = [*range(min(last, _MOST_LAYERS - 1)), last]
    tuples = {index: as_tuples(circuit, index, most_weights, most_units) for index in shown}
    rows = [["layer", "unit", "weights", constant_heading(fictive), answer_heading(circuit)]]
    signals = {}
    any_cut = False
    for index in shown:
        layer = circuit.layers[index]
        if index == last and last >= _MOST_LAYERS:
            rows.append([f"... and {counted(last + 1 - _MOST_LAYERS, 'more layer')}"])
        for unit in range(min(len(layer), most_units)):
            row, is_cut = _unit_row(circuit, index, unit, name, tuples[index], most_weights, fictive)
            signals[len(rows)] = circuit.starts[index] + unit
            rows.append(row)
            any_cut |= is_cut
        if len(layer) > most_units:
            rows.append([f"... and {counted(len(layer) - most_units, 'more unit')}"])

    notes = [
        *_input_notes(circuit),
        *_weight_notes(circuit, tuples, name),
        *_activation_notes(circuit, shown, name, fictive),
    ]
    if any(circuit.layers[index].strict[:most_units].any() for index in shown):
        notes.append(STRICT)
    notes.append(readout_note(circuit))
    if not in_table_order(circuit):
        order = [name(tap) for tap in circuit.taps[:most_units].tolist()]
        if len(circuit.taps) > most_units:
            order.append("...")
        notes.append(f"The readout takes the output units in the order {', '.join(order)}.")
    if any_cut or any(len(row) == 1 for row in rows):
        notes.append("This table is cut short at each '...'. To write it in full, use netspec export.")
    return Cells(rows, [signals.get(n) for n in range(len(rows))], list(map(printable, notes)))


def _unit_row(
    circuit: Circuit,
    index: int,
    unit: int,
    name: Callable[[int], str],
    as_tuple: bool,
    most_weights: int,
    fictive: bool,
) -> tuple[list[str], bool]:
    """The cells of one unit of a layer, and whether any of its numbers are cut short or left out."""
    layer = circuit.layers[index]
    signal = circuit.starts[index] + unit
    columns = range(layer.weights.shape[1]) if as_tuple else layer.row(unit)[0]
    full = [number_at(layer, unit, int(column)) for column in (*columns[:most_weights], -1)]
    if fictive:
        full[-1] = negated(full[-1])
    short = [shortened(number) for number in full]
    *weights, bias = short
    if not as_tuple:
        sources = [_clipped(name(circuit.first_source(index) + column)) for column in columns[:most_weights]]
        weights = [f"{source}: {weight}" for source, weight in zip(sources, weights, strict=True)]
    if len(columns) > most_weights:
        weights.append(f"... {len(columns) - most_weights:,} more")
    label = _clipped(name(signal))
    if layer.strict[unit]:
        label += " (strict)"
    cell = f"({', '.join(weights)})" if as_tuple else ", ".join(weights)
    row = [_clipped(layer.kind), label, cell, bias, _clipped(circuit.meaning(signal) or "")]
    return row, short != full or len(columns) > most_weights


def _input_notes(circuit: Circuit) -> list[str]:
    def described(item: Input) -> str:
        declared = item.is_number and (item.range or item.type != "real")
        return f"{item.name} ({declaration(item)})" if declared else item.name

    note = "Inputs: " + ", ".join(map(described, circuit.inputs[:_MOST_INPUTS]))
    if len(circuit.inputs) > _MOST_INPUTS:
        note += f" and {len(circuit.inputs) - _MOST_INPUTS:,} more"
    about_columns = list(column_notes(circuit.domain, _MOST_INPUTS))
    if len(about_columns) > _MOST_INPUTS:
        about_columns[_MOST_INPUTS:] = ["... netspec export describes every column."]
    return [f"{note}.", *about_columns]


def _weight_notes(circuit: Circuit, tuples: dict[int, bool], name: Callable[[int], str]) -> list[str]:
    """`tuples` says, for each layer that is shown, whether its weights are in brackets."""
    notes = []
    if any(as_tuple for index, as_tuple in tuples.items() if index):
        notes.append(
            "Weights in brackets apply, in order, to the layer before. The inputs come before the first layer."
        )
        if any(one.kind == other.kind for one, other in pairwise(circuit.layers)):  # the table shows no break there
            firsts = ", ".join(_clipped(name(circuit.starts[index])) for index in tuples)
            notes.append(f"Each of these units starts a layer: {firsts}.")
    elif tuples[0]:
        notes.append("Weights in brackets apply to the inputs, in order.")
    if not all(tuples.values()):
        notes.append("A weight after a name applies to that input or unit. Weights that are 0 are then left out.")
    return notes


def _activation_notes(circuit: Circuit, shown: list[int], name: Callable[[int], str], fictive: bool) -> list[str]:
    if fictive:
        notes = [FICTIVE, "Each unit computes s = w.x - threshold, from its weights w and the values x that it reads."]
    else:
        notes = ["Each unit computes s = w.x + b, from its weights w, the values x that it reads, and its bias b."]
    if len({layer.activation for layer in circuit.layers}) == 1:
        return [*notes, f"Its own value is then {ACTIVATIONS[circuit.layers[0].activation]}."]

    def units(index: int) -> str:
        start, stop = circuit.starts[index : index + 2]
        if stop - start <= 2:
            return ", ".join(_clipped(name(signal)) for signal in range(start, stop))
        return f"{_clipped(name(start))} to {_clipped(name(stop - 1))}"

    for activation in dict.fromkeys(circuit.layers[index].activation for index in shown):
        layers = ", ".join(units(index) for index in shown if circuit.layers[index].activation == activation)
        notes.append(f"For {layers}, the unit's value is {ACTIVATIONS[activation]}.")
    return notes


def _namer(circuit: Circuit) -> Callable[[int], str]:
    """Circuit.signal_names, one at a time, wherever no two names can clash."""
    numbered = re.compile(f"[{''.join(PREFIXES.values())}][0-9]+")
    usual = all(layer.kind in PREFIXES and not layer.names for layer in circuit.layers)
    if not usual or any(numbered.fullmatch(item.name) for item in circuit.inputs):
        return circuit.signal_names.__getitem__

    def name(signal: int) -> str:
        if (index := bisect_right(circuit.starts, signal) - 1) < 0:
            return circuit.inputs[signal].name
        kind = circuit.layers[index].kind
        earlier = sum(len(layer) for layer in circuit.layers[:index] if layer.kind == kind)
        return f"{PREFIXES[kind]}{earlier + signal - circuit.starts[index] + 1}"

    return name


def _clipped(text: str) -> str:
    return printable(text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 3]}...")


def _width(text: str) -> int:
    """In terminal cells. An accent takes none, and a wide East Asian character two."""
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def aligned(rows: list[list[str]]) -> list[str]:
    """A row of one cell spans the table. The biases are set to the right."""
    widths = [max(map(_width, column)) for column in zip(*(row for row in rows if len(row) > 1), strict=True)]
    widths = [min(width, _MOST_PADDING) for width in widths]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = [gaps[n] + cell if n == 3 else cell + gaps[n] for n, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return lines
