"""The weight table in JSON, which has its whole description in plain sight."""

from __future__ import annotations

import json
from decimal import Decimal
from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, Place, nearest, require
from netspec.convert.description import items, read_column, read_input, read_readout, typed
from netspec.convert.tables.table import CONSTANTS, Number, Unit, Weight, add_units, finish, number
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.validation import fits_dtype


def read(text: str, file: str) -> Circuit:
    place = Place(file)
    try:
        fields = typed(json.loads(text), "a weight table", dict)
        layers = json.loads(text, parse_float=Decimal, object_pairs_hook=_without_repeats).get("layers")
    except json.JSONDecodeError as error:
        line = text.split("\n")[error.lineno - 1]
        raise NetspecError(f"this is not JSON: {error.msg}", Place(file, error.lineno, error.colno, 1, line)) from error
    except NetspecError:
        raise
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise NetspecError("this JSON is not a weight table", place) from error
    columns = tuple(map(read_column, items(fields.get("columns", ()), "the columns", dict)))
    inputs = tuple(map(read_input, items(fields.get("inputs"), "the inputs", dict)))
    builder = Builder(Domain(columns, inputs) if columns else Domain.of_inputs(inputs), "use a smaller table")
    units = [
        _unit(unit, layer, depth, place)
        for depth, layer in enumerate(items(layers, "the layers", dict))
        for unit in items(layer.get("units"), f"the units of layer {depth + 1}", dict)
    ]
    signals = add_units(builder, units, fields)
    taps = items(fields.get("taps"), "the taps", str)
    votes = items(fields.get("votes"), "the votes", int)
    require(taps and len(votes) == len(taps), "there must be some taps, and a vote for each")
    require(max(map(abs, votes)) < 1 << 62, "a vote is for no class")
    for name in taps:
        if name not in signals:
            raise NetspecError(f"the tap {name} is not a unit", help=nearest(name, signals))
    if not fits_dtype(
        items(fields.get("classes"), "the classes", str, int, float, bool), str(fields.get("label_dtype"))
    ):
        fields["label_dtype"] = "object"
    readout = read_readout(fields, np.array([signals[name] for name in taps]), np.array(votes))
    return finish(builder, readout, fields)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the last of two weights on one signal, and say nothing."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        require(key not in found, f"an object has the key {key} twice", "keep one of them")
        found[key] = value
    return found


def _unit(fields: dict[str, Any], layer: dict[str, Any], depth: int, place: Place) -> Unit:
    name = typed(fields.get("name"), "a unit's name", str)

    def exact(value: Any, what: str) -> Number:
        require(type(value) in (int, Decimal), f"{what} of unit {name} is not a finite number")
        return number(str(value), place)

    weights = typed(fields.get("weights"), f"the weights of unit {name}", dict)
    unit = Unit(
        name,
        depth,
        typed(layer.get("kind"), f"the kind of layer {depth + 1}", str),
        typed(layer.get("activation"), f"the activation of layer {depth + 1}", str),
        typed(fields.get("strict", False), f"strict, of unit {name},", bool),
        place,
        weights=[Weight(source, exact(value, "a weight"), place) for source, value in weights.items()],
    )
    for heading in fields.keys() & CONSTANTS or ["bias"]:
        unit.set_constant(heading, exact(fields.get(heading), f"the {heading}"), place)
    return unit
