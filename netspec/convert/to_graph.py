"""A circuit as a networkx graph. docs/formats.md lists the attributes.

Attributes are only str, int, float and bool, which GraphML can hold: a list is written as JSON text.
"""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import networkx as nx

from netspec.convert.description import describe, to_json
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.layer import Layer

_BIAS = -1  # in place of a column


def to_graph(circuit: Circuit) -> nx.DiGraph:
    names = circuit.signal_names
    fields = describe(circuit)
    graph = nx.DiGraph()
    for item in fields.pop("inputs"):
        graph.add_node(item.pop("name"), kind="input", layer=0, bias=0.0, activation="identity", **_flat(item))
    for index, layer in enumerate(circuit.layers):
        units = names[circuit.starts[index] :]
        sources = names[circuit.first_source(index) :]
        shared = {"kind": layer.kind, "layer": index + 1, "activation": layer.activation}
        graph.add_nodes_from(
            (name, {**shared, "bias": bias, "strict": strict})
            for name, bias, strict in zip(units, layer.bias.tolist(), layer.strict.tolist(), strict=False)
        )
        entries = zip(*(array.tolist() for array in layer.entries()), strict=True)
        graph.add_weighted_edges_from((sources[column], units[unit], value) for unit, column, value in entries)
        for unit, column, text in _long_numbers(layer):
            holder = graph.nodes[units[unit]] if column == _BIAS else graph.edges[sources[column], units[unit]]
            holder["exact"] = text
    readings: dict[int, list[tuple[int, int]]] = {}
    for place, (tap, vote) in enumerate(zip(circuit.taps.tolist(), circuit.votes.tolist(), strict=True)):
        readings.setdefault(tap, []).append((place, vote))
    for tap, found in readings.items():
        values = found[0] if len(found) == 1 else map(to_json, zip(*found, strict=True))
        graph.nodes[names[tap]].update(zip(("tap", "vote"), values, strict=True))
    if circuit.domain == Domain.of_inputs(circuit.inputs):  # so that editing the input nodes is enough
        del fields["columns"]
    if (temperature := fields.pop("temperature")) != 1:
        graph.graph["temperature"] = temperature
    graph.graph.update(_flat({**fields, "shapes": [layer.weights.shape for layer in circuit.layers]}))
    return graph


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: v if isinstance(v, str) else to_json(v) for key, v in fields.items() if v}


def _long_numbers(layer: Layer) -> Iterator[tuple[int, int, str]]:
    """The unit, column and digits of each number that its float does not tell in full."""
    for unit in range(len(layer) if layer.digits else 0):
        weights, bias = layer.written(unit)
        for column, text in (*weights.items(), (_BIAS, bias)):
            if Decimal(text) != Decimal(repr(float(text))):
                yield unit, column, text
