"""The diagram of a network: a column for each layer."""

from __future__ import annotations

import numpy as np

from netspec.base.errors import counted
from netspec.model.circuit import Circuit
from netspec.model.readout import RULES
from netspec.numeric.exact import Floats
from netspec.pictures.scenes import placing
from netspec.pictures.scenes.parts import Box, Edge, Layout, Node, Title
from netspec.pictures.scenes.placing import ALONG, BOX_HEIGHT, BOX_WIDTH, RADIUS, Places
from netspec.pictures.scenes.wiring import Column, Wire, columns_of, wires_into
from netspec.pictures.scenes.words import bias_text, name, number

_MOST_LABELS = 36  # weights that are written in one layer
_FEW_WEIGHTS = 48  # in a whole diagram; with more, those of 1 and -1 go without saying


def layout(circuit: Circuit, fictive: bool = False) -> Layout:
    """With `fictive`, each layer has an input of -1, whose weights are the thresholds."""
    columns = columns_of(circuit)
    wires = [[], *(wires_into(circuit, columns, column) for column in columns[1:])]
    every_one = sum(wire.weight is not None for own in wires for wire in own) <= _FEW_WEIGHTS
    texts = [_labels(own, every_one) for own in wires]
    sized = [own is None for own in texts]
    labels = [own or [""] * len(wires[n]) for n, own in enumerate(texts)]
    ones = any(
        wire.weight is not None and not label
        for n, own in enumerate(wires)
        if not sized[n]
        for wire, label in zip(own, labels[n], strict=True)
    )
    # Where a layer is crowded, a threshold is easier to find under its unit than on its wire.
    captioned = [not fictive or sized[n] or len(wires[n]) > _MOST_LABELS / 2 for n in range(len(columns))]
    for n, column in enumerate(columns):
        if fictive and column.layers and not column.boxed:
            for signal, bias in zip(column.signals, circuit.layers[column.layers.start].bias.tolist(), strict=True):
                wires[n].append(Wire(-n, signal, -bias + 0.0, n - 1))
                labels[n].append("" if captioned[n] else number(-bias))

    sources = {wire.source for own in wires for wire in own}
    inner = {signal for column in columns[:-1] for signal in column.items if signal in circuit.meanings}
    places = placing.placed(columns, wires, inner, [sum(map(bool, own)) for own in labels])
    nodes: list[Node] = []
    boxes = []
    for n, column in enumerate(columns):
        x = places.xs[n]
        if column.boxed:
            first = column.signals.start
            lines = _summary(circuit, column)
            boxes.append(Box(first, column.signals.stop, x, places.ys[n][first], BOX_WIDTH, BOX_HEIGHT, lines))
        else:
            for unit, signal in enumerate(column.signals):
                bias, caption = _bias(circuit, column, unit, fictive, captioned[n])
                own = circuit.signal_names[signal], x, places.ys[n][signal], bias, caption
                nodes.append(Node(signal, *own, circuit.meanings.get(signal), signal in inner))
        if -(n + 1) in sources:
            nodes.append(Node(-(n + 1), "−1", x, places.ys[n][-(n + 1)], None, "", None, False))

    heights = [y for own in places.ys for y in own.values()]
    reach = BOX_HEIGHT / 2 + 0.1 if boxes or inner else 0.5
    top = max(heights) + reach + 0.3
    titles = tuple(_title(circuit, column, x, top) for column, x in zip(columns, places.xs, strict=True))
    names = [] if columns[0].boxed else [item.name for item in circuit.inputs]
    beside = max(map(len, names), default=0) > 3
    meanings = [node.meaning for node in nodes if node.meaning and not node.inner]
    low = -_room(names if beside else []), min(heights) - reach
    high = places.xs[-1] + _room(meanings), top + 0.35
    edges = _edges(places, wires, labels, sized)
    notes = _notes(circuit, edges, fictive, ones)
    return Layout(np.array([low, high]), RADIUS, beside, tuple(nodes), tuple(boxes), titles, edges, notes)


def _labels(wires: list[Wire], every_one: bool) -> list[str] | None:
    """What is written on each of a layer's wires, or None if that would be too much."""
    for unwritten in ((None,), (None, 1, -1)) if every_one else ((None, 1, -1),):
        if sum(wire.weight not in unwritten for wire in wires) <= _MOST_LABELS:
            return ["" if wire.weight in unwritten else number(wire.weight or 0) for wire in wires]
    return None


def _bias(circuit: Circuit, column: Column, unit: int, fictive: bool, captioned: bool) -> tuple[float | None, str]:
    if not column.layers:
        return None, ""
    layer = circuit.layers[column.layers.start]
    bias = float(layer.bias[unit])
    parts = [bias_text(bias, fictive)] if captioned else []
    if layer.strict[unit]:
        parts.append("strict")
    return bias, ", ".join(parts)


def _summary(circuit: Circuit, column: Column) -> tuple[str, ...]:
    lines = [counted(len(column.signals), "unit" if column.layers else "input")]
    if column.layers:
        lines.append(counted(sum(circuit.layers[n].connections for n in column.layers), "weight"))
    if outputs := {text for tap, text in circuit.meanings.items() if tap in column.signals}:
        lines.append(f"for {counted(len(outputs), 'output' if circuit.targets else 'class')}")
    return tuple(lines)


def _title(circuit: Circuit, column: Column, x: float, y: float) -> Title:
    if len(column.layers) == 1:
        layer = circuit.layers[column.layers.start]
        return Title(x, y, name(layer.kind, 16), layer.activation)
    return Title(x, y, f"{len(column.layers):,} layers" if column.layers else "inputs", "")


def _room(texts: list[str]) -> float:
    """From the centre of a node to the far end of the longest of the texts beside such nodes."""
    return max(0.9, 0.6 + 0.1 * max((len(name(text)) for text in texts), default=0))


def _edges(places: Places, wires: list[list[Wire]], labels: list[list[str]], sized: list[bool]) -> tuple[Edge, ...]:
    routes = [placing.routes(places, own, end) for end, own in enumerate(wires)]
    passing: list[list[Floats]] = [[] for _ in wires]  # by column, the heights of wires on their way to a later one
    for own, ways in zip(wires, routes, strict=True):
        for wire, route in zip(own, ways, strict=True):
            for n, heights in enumerate(route[: -len(ALONG), 1].reshape(-1, len(ALONG)), wire.start + 1):
                passing[n].append(heights)
    edges = []
    for end, own in enumerate(wires):
        hops = np.array([route[-len(ALONG) :] for route in routes[end]])
        spots = placing.label_spots(hops, labels[end], np.reshape(passing[end], (-1, len(ALONG))))
        largest = max((abs(wire.weight or 0) for wire in own if wire.source >= 0), default=0) or 1
        for wire, route, label, spot in zip(own, routes[end], labels[end], spots, strict=True):
            strength = None
            if sized[end] and wire.weight is not None and wire.source >= 0:
                strength = abs(wire.weight) / largest
            straight = wire.start == end - 1
            edges.append(
                Edge(
                    wire.source, wire.target, wire.weight, route[[0, -1]] if straight else route, strength, label, spot
                )
            )
    return tuple(edges)


def _notes(circuit: Circuit, edges: tuple[Edge, ...], fictive: bool, ones: bool) -> tuple[str, ...]:
    notes = []
    if any(edge.weight is not None and edge.source >= 0 for edge in edges):
        notes.append(
            "Solid blue: a positive weight. Dashed red: a negative one." + ("" if fictive else " b: the bias.")
        )
    if any(edge.source < 0 for edge in edges):
        notes.append("Grey: a unit's threshold θ, which is the weight of a fictive input of −1.")
    sized = any(edge.strength is not None for edge in edges)
    if sized:
        notes.append("Where weights are too many to write, a thicker line is a larger weight.")
    if ones:
        notes.append(f"{'Elsewhere, a' if sized else 'A'} weight that is not written is 1 or −1.")
    return *notes, f"The rule: {RULES[circuit.rule]}."
