"""Any network as a spec of `unit` statements, which compiles to a network with the same answers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from netspec.base import limits
from netspec.base.errors import printable, require
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Input
from netspec.model.readout import NO_CLASS, Label, Output
from netspec.model.unfolding import unfolded
from netspec.numeric.exact import written
from netspec.read.language.declarations import shaped
from netspec.read.language.spelling import spelt

_WIDTH = 120  # a longer statement goes on in the next line
_UNFOLDED = "A spec has no quantisers, so units do their work. The answers are the same, but for int8 keep the .npz."
_INSTEAD = "save it as .npz, or export a weight table"


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    _check(circuit)
    notes = (_UNFOLDED,) if circuit.domain.quantisers else ()
    circuit = unfolded(circuit)
    names = _signal_names(circuit)
    write_lines(file, (f"# {printable(sentence)}" for sentence in options.provenance.sentences))
    write_lines(file, _declarations(circuit))
    write_lines(file, _units(circuit, names))
    write_lines(file, _readout(circuit, names))
    return notes


def _check(circuit: Circuit) -> None:
    """Refuse the few things that a spec cannot say."""
    columns = circuit.domain.columns
    labels = list(map(str, circuit.classes))
    names = [*circuit.domain.positions, *labels, *(output.name for output in circuit.targets)]
    require(all(names), "a spec cannot hold an empty name", _INSTEAD)
    require(len(set(labels)) == len(labels), "two classes would be written alike", _INSTEAD)
    largest = max(abs(number) for column in columns for number in (*(column.range or ()), column.fill))
    require(largest <= limits.MAGNITUDE, f"a spec cannot declare a number beyond {limits.MAGNITUDE:g}", _INSTEAD)


def _name(name: str) -> str:
    """An escape shows that a blank name is meant."""
    return spelt(name) if name.strip() or not name else '"' + "".join(f"\\u{{{ord(c):x}}}" for c in name) + '"'


def _signal_names(circuit: Circuit) -> list[str]:
    """How a sum calls each signal. A unit is renamed if a column or an output has its name."""
    names = list(map(_input, circuit.inputs))
    reserved = {
        "",
        *circuit.domain.positions,
        *(output.name for output in (*circuit.targets, *circuit.bitwise.targets)),
    }
    taken = reserved | set(circuit.signal_names)
    for name in circuit.signal_names[len(names) :]:
        if name in reserved:
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(_name(name))
    return names


def _input(item: Input) -> str:
    column = _name(item.column)
    if item.bit:
        return f"{column}[{item.bit[1]}]"
    if item.category:
        return f"({column} == {spelt(item.category[1])})"
    return column if item.is_number else f"({column} is missing)"


def _wrapped(pieces: Sequence[str]) -> Iterator[str]:
    line = pieces[0]
    for piece in pieces[1:]:
        if len(line) + len(piece) >= _WIDTH:
            yield line
            line = "   "
        line += f" {piece}"
    yield line


def _listed(opening: str, items: Sequence[str], closing: str) -> list[str]:
    pieces = [*(f"{item}," for item in items[:-1]), items[-1] + closing]
    return [opening + pieces[0], *pieces[1:]]


def _declarations(circuit: Circuit) -> Iterator[str]:
    columns = circuit.domain.columns
    first = columns[0]
    stem = first.name.removesuffix("_1_1")
    is_uniform = not first.categories and all(replace(column, name=first.name) == first for column in columns)
    if circuit.picture and is_uniform and stem and list(circuit.domain.positions) == shaped(stem, circuit.picture):
        yield f"inputs {_name(stem)}: {first.type}{list(circuit.picture)}{_limits(first)}"
        return
    for column in columns:
        head = f"inputs {_name(column.name)}: "
        if column.categories:
            yield from _wrapped(_listed(head + "{", list(map(spelt, column.categories)), "}" + _limits(column)))
        else:
            yield head + (column.declaration if column.width else column.type + _limits(column))


def _limits(column: Column) -> str:
    text = f" in {written(column.range[0])}..{written(column.range[1])}" if column.range else ""
    if column.others:
        text += " or another"
    if column.gaps:
        text += " or missing" if column.categories else f" or missing as {written(column.fill)}"
    return text


def _units(circuit: Circuit, names: list[str]) -> Iterator[str]:
    for position, layer in enumerate(circuit.layers):
        yield ""
        first = circuit.first_source(position)
        for unit in range(len(layer)):
            weights, bias = layer.written(unit)
            pieces = _sum([(weight, names[first + column]) for column, weight in weights.items()], bias)
            pieces[0] = f"unit {names[circuit.starts[position] + unit]} = {layer.activation}({pieces[0]}"
            pieces[-1] += " > 0)" if layer.strict[unit] else ")"
            yield from _wrapped(pieces)


def _sum(terms: list[tuple[str, str]], bias: str) -> list[str]:
    """`2 * x`, `- y`, `+ 1`, from the digits of each weight and its signal."""
    products = [weight[:-1] + name if weight in ("1", "-1") else f"{weight} * {name}" for weight, name in terms]
    if bias != "0" or not products:
        products.append(bias)
    return [products[0], *(f"- {text[1:]}" if text.startswith("-") else f"+ {text}" for text in products[1:])]


def _class(label: Label) -> str:
    text = str(label)
    return text if re.fullmatch(r"-?[0-9]{1,15}", text) else _name(text)


def _readout(circuit: Circuit, names: list[str]) -> Iterator[str]:
    yield ""
    taps = [names[tap] for tap in circuit.taps.tolist()]
    classes = list(map(_class, circuit.classes))
    votes = circuit.votes.tolist()
    if circuit.rule == "values":
        is_threshold = [layer.threshold for layer in circuit.layers for _ in range(len(layer))]
        steps = _step_units(circuit)
        remaining = iter(circuit.taps.tolist())
        for output in circuit.targets:
            if output.width:
                yield from _word(output, [(names[n], n in steps) for n in islice(remaining, output.width)])
                continue
            tap = next(remaining)
            # A threshold unit alone would make the output a bit.
            factor = "1 * " if output.type == "real" and is_threshold[tap - len(circuit.inputs)] else ""
            yield f"output {_name(output.name)} = {factor}{names[tap]}"
        return
    if circuit.rule == "binary":
        votes = [0, 1]
        yield f"class {classes[1]} = {taps[0]}"
        yield f"class {classes[0]} = otherwise"
    else:
        keyword = "score" if circuit.rule == "largest" else "class"
        for vote, tap in zip(votes, taps, strict=True):
            yield f"{keyword} {'none' if vote == NO_CLASS else classes[vote]} = {tap}"
    options = _options(circuit, [vote for vote in dict.fromkeys(votes) if vote != NO_CLASS])
    if options:
        options[-1] = options[-1].removesuffix(",") + ")"
        yield from _wrapped([f"readout {circuit.rule}({options[0]}", *options[1:]])
    elif circuit.rule in ("only", "binary"):
        yield f"readout {circuit.rule}"


def _step_units(circuit: Circuit) -> set[int]:
    layers = zip(circuit.layers, circuit.starts, strict=False)
    return {start + n for layer, start in layers if layer.activation == "step" for n in range(len(layer))}


def _word(output: Output, units: list[tuple[str, bool]]) -> Iterator[str]:
    """From the name of each bit's unit, and whether that puts out 0 or 1."""
    terms = [(str(1 << n), name if is_step else f"({name} > 0)") for n, (name, is_step) in enumerate(units)]
    first, *rest = _sum(terms, "0")
    return _wrapped([f"output {_name(output.name)}: {output.declaration} = {first}", *rest])


def _options(circuit: Circuit, implied: list[int]) -> list[str]:
    """What the statements leave unsaid, in pieces that end in commas. `implied` is the order they give the classes."""
    readout = circuit.readout
    is_typed = readout.label_dtype != "object" or not all(isinstance(label, str) for label in readout.classes)
    pieces = []
    if is_typed or implied != list(range(len(readout.classes))):
        labels = [spelt(label) if isinstance(label, str) else str(label).lower() for label in readout.classes]
        pieces += _listed("classes = (", labels, "),")
    if is_typed:
        pieces.append(f"type = {spelt(readout.label_dtype)},")
    if readout.label is not None:
        pieces.append(f"label = {spelt(readout.label)},")
    if readout.temperature != 1:
        pieces.append(f"temperature = {written(readout.temperature)},")
    return pieces
