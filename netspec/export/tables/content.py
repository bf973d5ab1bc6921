"""What the weight tables share: their rows, and the notes that say how to work the network by hand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netspec.base.errors import listing
from netspec.convert.tables import wording
from netspec.convert.tables.wording import declaration
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.layer import Activation, Layer
from netspec.model.readout import RULES
from netspec.numeric.exact import negated, written, written_whole

ACTIVATIONS: dict[Activation, str] = {
    "sign": "+1 if s >= 0 (the unit fires), and otherwise -1",
    "step": "1 if s >= 0 (the unit fires), and otherwise 0",
    "identity": "s",
    "relu": "the larger of s and 0",
    "tanh": "tanh(s)",
    "qrelu": "floor(s), limited to 0..127",
}
NET_INPUT = "A unit's net input s is the exact sum of its weights times their signals, plus its bias."
FICTIVE = "A threshold is the weight of a fictive input that is always -1. It is the negative of the bias."
FICTIVE_NET_INPUT = "A unit's net input s is the exact sum of its weights times their signals, minus its threshold."
STRICT = "A unit that is marked strict fires only if s > 0."
NUMBER_HEADINGS = ("bias", "threshold")  # of the columns that are set to the right
_NARROW = 12
_SHOWN_DIGITS = 20
_SHOWN_CATEGORIES = 50


class Unit(NamedTuple):
    """A row of a table, with the numbers in full and the names not yet escaped."""

    name: str
    weights: list[tuple[str, str]]  # (source, digits)
    constant: str  # its bias, or its threshold
    strict: bool
    meaning: str | None


def units(circuit: Circuit, index: int, zeros: bool = False, fictive: bool = False) -> Iterator[Unit]:
    """The units of one layer. With `zeros`, each has a weight in every column; with `fictive`, a threshold."""
    layer = circuit.layers[index]
    names = circuit.signal_names
    first = circuit.first_source(index)
    for unit, signal in enumerate(range(*circuit.starts[index : index + 2])):
        texts, bias = layer.written(unit)
        columns = range(layer.weights.shape[1]) if zeros else texts
        weights = [(names[first + column], texts.get(column, "0")) for column in columns]
        constant = negated(bias) if fictive else bias
        yield Unit(names[signal], weights, constant, bool(layer.strict[unit]), circuit.meanings.get(signal))


def as_tuples(circuit: Circuit, index: int, narrow: int = _NARROW, sample: int = 1000) -> bool:
    """Whether to write a unit's weights as a tuple over the layer before, and not by the names of their signals."""
    layer = circuit.layers[index]
    width = layer.weights.shape[1]
    count = min(len(layer), sample)
    if width != len(circuit.layers[index - 1] if index else circuit.inputs):
        return False
    if width <= narrow:
        return True
    return layer.dense and bool(2 * np.count_nonzero(layer.weights[:count]) >= count * width)


def number_at(layer: Layer, unit: int, column: int) -> str:
    """One number of Layer.written, whose rows can be very long. Column -1 is the bias."""
    if layer.digits:
        return written_whole(layer.digits.wholes[unit, column], int(layer.digits.places[unit]))
    return written(layer.bias[unit] if column < 0 else layer.weights[unit, column])


def shortened(digits: str) -> str:
    """A number for the eye, with `...` in place of the rest of a long fraction."""
    mantissa, mark, exponent = digits.partition("e")
    keep = max(_SHOWN_DIGITS - 8, mantissa.find(".") + 2)
    if len(mantissa) <= max(_SHOWN_DIGITS, keep + 3):
        return digits
    if "." not in mantissa[:_SHOWN_DIGITS]:
        sign = "-" if mantissa.startswith("-") else ""
        whole = mantissa.lstrip("-").partition(".")[0]
        return f"{sign}{whole[0]}.{whole[1:10]}...e+{len(whole) - 1}"
    return f"{mantissa[:keep]}...{mark}{exponent}"


def constant_heading(fictive: bool) -> str:
    return "threshold" if fictive else "bias"


def answer_heading(circuit: Circuit) -> str:
    return "output" if circuit.rule == "values" else "class"


def in_table_order(circuit: Circuit) -> bool:
    """Whether `the first` output unit of the rule is also the first in the table."""
    return circuit.rule not in ("first", "largest") or bool((circuit.taps[:-1] <= circuit.taps[1:]).all())


def tap_order(circuit: Circuit) -> dict[int, int]:
    """The place of each output unit in the rule's order, from 1, by signal. Empty if that is the table's order."""
    order: dict[int, int] = {}
    if not in_table_order(circuit):
        for place, tap in enumerate(circuit.taps.tolist(), 1):
            order.setdefault(tap, place)
    return order


def short_readout_note(circuit: Circuit) -> str:
    """How the answer is read from the output units."""
    text = f"{wording.READOUT} {RULES[circuit.rule]}."
    if any(target.type != "real" for target in circuit.targets):
        text += " A bit is 1 if its unit fires, and 0 if not."
    return text


def readout_note(circuit: Circuit) -> str:
    """The same, with what a table's rows do not show."""
    text = short_readout_note(circuit)
    if words := [target.name for target in circuit.targets if target.width]:
        text += f" In {listing(words)}, bit n is worth 2 to the power n."
    if circuit.rule == "binary":
        text += f" The classes are {circuit.classes[0]} and {circuit.classes[1]}."
    return text


def column_notes(domain: Domain, most_categories: int = _SHOWN_CATEGORIES) -> Iterator[str]:
    """What the list of inputs does not say about the columns: their categories, their gaps, and those not read."""
    if domain.plain:
        return
    numbers = {item.name for item in domain.inputs if item.is_number}
    for column in domain.columns:
        name = column.name
        if column.categories:
            categories = listing(column.categories, most_categories)
            yield f"{wording.categories_opening(name)}{categories}. {wording.OTHERS[column.others]}"
            if column.gaps:
                yield f"Where {name} is missing, the inputs of its categories are all 0."
        elif column.width:
            yield f"The column {name} is {column.declaration}. Its inputs are its bits, and {name}[0] is the lowest."
        elif name not in numbers:
            yield f"{wording.unread_opening(name)}{column.declaration}, though no unit reads its value."
        elif column.gaps:
            yield f"{wording.fill_opening(name)}{written(column.fill)}."
        if column.quantiser and name in numbers:
            yield f"The units read {name} as a whole number, its level: {column.quantiser.formula(name)}."


def notes(circuit: Circuit, fictive: bool = False) -> list[str]:
    """All that a reader needs beside the numbers."""
    lines = [FICTIVE_NET_INPUT, FICTIVE] if fictive else [NET_INPUT]
    lines += [
        f"With the activation {name}, a unit's value is {ACTIVATIONS[name]}."
        for name in dict.fromkeys(layer.activation for layer in circuit.layers)
    ]
    if any(layer.strict.any() for layer in circuit.layers):
        lines.append(STRICT)
    if any(item.range for item in circuit.inputs):
        lines.append("A range includes its ends. An input outside its range gives no answer.")
    if any(item.type != "real" for item in circuit.inputs):
        lines.append("An input that is not of its type gives no answer.")
    return [*lines, *column_notes(circuit.domain), readout_note(circuit)]


class Section(NamedTuple):
    """One table of a document. A cell is a list of pieces, between which a line may break."""

    title: str
    lead: str
    headings: list[str]
    rows: Iterator[list[Sequence[str]]]


Escape = Callable[[str], str]


def sections(circuit: Circuit, text: Escape, number: Escape, fictive: bool = False) -> Iterator[Section]:
    """The inputs and each layer, for Markdown and LaTeX, which each have their way to write text and numbers."""
    yield Section("Inputs", "", ["input", "type"], ([[text(i.name)], [text(declaration(i))]] for i in circuit.inputs))
    order = tap_order(circuit)

    def rows(index: int, tuples: bool, headings: list[str]) -> Iterator[list[Sequence[str]]]:
        for signal, unit in enumerate(units(circuit, index, tuples, fictive), circuit.starts[index]):
            cells = {
                "unit": [text(unit.name)],
                "weights": _weight_pieces(unit, tuples, text, number),
                constant_heading(fictive): [number(unit.constant)],
                "strict": ["yes" if unit.strict else "no"],
                answer_heading(circuit): [text(unit.meaning or "")],
                "order": [str(order.get(signal, ""))],
            }
            yield [cells[heading] for heading in headings]

    tapped_layers = set((np.searchsorted(circuit.starts, circuit.taps, "right") - 1).tolist())
    for index, layer in enumerate(circuit.layers):
        tuples = as_tuples(circuit, index)
        lead = f"Activation: {layer.activation}. "
        if tuples:
            sources = f"the units of layer {index}" if index else "the inputs"
            lead += f"The weights are on {sources}, in order."
        else:
            lead += "Each weight follows the name of the input or unit that it is on. All other weights are 0."
        headings = ["unit", "weights", constant_heading(fictive)]
        if layer.strict.any():
            headings.append("strict")
        if index in tapped_layers:
            headings.append(answer_heading(circuit))
            if order:
                headings.append("order")
                lead += " The readout takes the output units in the order given."
        yield Section(text(f"Layer {index + 1}: {layer.kind}"), text(lead), headings, rows(index, tuples, headings))


def _weight_pieces(unit: Unit, as_tuple: bool, text: Escape, number: Escape) -> list[str]:
    """`(1,` `0)`, or `x1: 1,` `x3: 2`."""
    pieces = [number(weight) if as_tuple else f"{text(source)}: {number(weight)}" for source, weight in unit.weights]
    pieces = [f"{piece}," for piece in pieces[:-1]] + pieces[-1:]
    if as_tuple:
        pieces[0] = f"({pieces[0]}"
        pieces[-1] += ")"
    return pieces
