"""All of a circuit but its layers, as JSON values: shared by saved files, graphs and the JSON table."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from netspec.base.errors import require
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain, Input, Range
from netspec.model.quantiser import Quantiser
from netspec.model.readout import Output, Readout, bitwise_outputs, with_words
from netspec.model.words import WIDEST
from netspec.numeric.exact import Ints

# Of a layer whose source names only its activation.
USUAL_KIND = {"sign": "perceptron", "step": "gate", "identity": "linear"}
USUAL_KIND |= dict.fromkeys(("relu", "tanh", "qrelu"), "hidden")


def describe(circuit: Circuit) -> dict[str, Any]:
    readout = circuit.readout
    return {
        "columns": list(map(describe_part, circuit.domain.columns)),
        "inputs": list(map(describe_part, circuit.inputs)),
        "rule": readout.rule,
        "classes": readout.classes,
        "outputs": list(map(describe_part, readout.targets)),
        "picture": circuit.picture,
        "label_column": readout.label,
        "label_dtype": readout.label_dtype,
        "temperature": readout.temperature,
    }


def describe_part(part: Column | Input | Output) -> dict[str, Any]:
    """The fields that few networks need are left out of the others."""
    return {key: value for key, value in asdict(part).items() if value or key not in ("quantiser", "width", "bit")}


def plain(value: Any) -> Any:
    """numpy's values as Python's own."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def to_json(value: object) -> str:
    """In ASCII, which passes through any file format unchanged."""
    return json.dumps(value, default=lambda item: item.tolist())


def typed(value: Any, what: str, *types: type) -> Any:
    """The value, which must be of exactly one of these types: True is no int here."""
    require(type(value) in types, f"{what} must be of type {' or '.join(kind.__name__ for kind in types)}")
    return value


def items(values: Any, what: str, *types: type) -> tuple[Any, ...]:
    require(isinstance(values, list | tuple), f"{what} must be a list")
    for value in {type(value): value for value in values}.values():
        typed(value, f"each item of {what}", *types)
    return tuple(values)


def pair(values: Any, what: str, *types: type) -> tuple[Any, Any] | None:
    if values is None:
        return None
    found = items(values, what, *types)
    require(len(found) == 2, f"{what} must have two items")
    return found[0], found[1]


def _range(fields: dict[str, Any], name: str) -> Range | None:
    ends = pair(fields.get("range"), f"the range of input {name}", int, float)
    return ends and (_float(ends[0]), _float(ends[1]))


def _float(number: float) -> float:
    """An int that no float can hold becomes infinite, which validation then refuses by name."""
    return float(number) if abs(number) <= sys.float_info.max else math.inf


def read_column(fields: dict[str, Any]) -> Column:
    name = typed(fields.get("name"), "a column's name", str)
    return Column(
        name,
        typed(fields.get("type", "real"), f"the type of column {name}", str),
        _range(fields, name),
        items(fields.get("categories", ()), f"the categories of column {name}", str),
        typed(fields.get("others", False), f"others, of column {name},", bool),
        typed(fields.get("gaps", False), f"gaps, of column {name},", bool),
        _float(typed(fields.get("fill", 0.0), f"the fill of column {name}", int, float)),
        typed(fields.get("unit", ""), f"the unit of column {name}", str),
        _quantiser(typed(fields.get("quantiser"), f"the quantiser of column {name}", dict, type(None)), name),
        typed(fields.get("width", 0), f"the width of column {name}", int),
    )


def _quantiser(fields: dict[str, Any] | None, name: str) -> Quantiser | None:
    if fields is None:
        return None
    keys = ("exponent", "offset", "low", "high")
    return Quantiser(*(typed(fields.get(key), f"the {key} of the quantiser of {name}", int) for key in keys))


def read_input(fields: dict[str, Any]) -> Input:
    name = typed(fields.get("name"), "an input's name", str)
    kind: Any = str(fields.get("type", "real"))
    require(kind in ("real", "int", "bit"), f"the type of input {name} must be real, int or bit")
    category = pair(fields.get("category"), f"the category of input {name}", str)
    gap = typed(fields.get("gap"), f"the gap of input {name}", str, type(None))
    if bit := pair(fields.get("bit"), f"the bit of input {name}", str, int):
        bit = typed(bit[0], f"the word of input {name}", str), typed(bit[1], f"the place of input {name}", int)
    return Input(name, kind, _range(fields, name), category, gap, bit)


def read_output(fields: dict[str, Any]) -> Output:
    name = typed(fields.get("name"), "an output's name", str)
    kind: Any = str(fields.get("type"))
    require(kind in ("real", "bit", "uint"), f"the type of output {name} must be real, bit or uint")
    width = typed(fields.get("width", 0), f"the width of output {name}", int)
    require(0 <= width <= WIDEST, f"the width of output {name} must be from 1 to {WIDEST}")
    return Output(name, kind, width)


def split_outputs(outputs: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Described outputs, with each word as its bits. A table or a graph shows those."""
    found: list[dict[str, Any]] = []
    for item in outputs:
        found += map(describe_part, bitwise_outputs([read_output(item)])) if item.get("width") else [item]
    return found


def joined_outputs(readout: Readout, outputs: Iterable[dict[str, Any]]) -> Readout:
    """The readout with the words among the described outputs, wherever it still has their bits."""
    widths = {word.name: word.width for word in (read_output(item) for item in outputs if item.get("width"))}
    return replace(readout, targets=with_words(readout.targets, widths))


def read_domain(fields: dict[str, Any]) -> Domain:
    """Columns that are not described follow from the inputs."""
    columns = map(read_column, items(fields.get("columns") or (), "the columns", dict))
    return Domain.of_inputs(map(read_input, items(fields.get("inputs"), "the inputs", dict)), columns)


def read_readout(fields: dict[str, Any], taps: Ints, votes: Ints) -> Readout:
    return Readout(
        typed(fields.get("rule"), "the rule", str),
        items(fields.get("classes"), "the classes", str, int, float, bool),
        tuple(map(read_output, items(fields.get("outputs"), "the outputs", dict))),
        taps,
        votes,
        typed(fields.get("label_column"), "the label column", str, type(None)),
        typed(fields.get("label_dtype"), "label_dtype", str),
        _float(typed(fields.get("temperature", 1.0), "the temperature", int, float)),
    )
