"""The diagram of a network: a column for each layer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.base.errors import counted
from netspec.export.tables.content import short_readout_note
from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats
from netspec.pictures.scenes import placing
from netspec.pictures.scenes.parts import Box, Edge, Layout, Node, Title
from netspec.pictures.scenes.placing import ALONG, BOX_HEIGHT, BOX_WIDTH, RADIUS, Places
from netspec.pictures.scenes.wiring import Column, Wire, columns_of, wires_into
from netspec.pictures.scenes.words import bias_text, name, number

_MOST_LABELS = 36  # weights that are written in one layer
_MOST_CAPTIONS = 20  # a taller layer whose weights are not written goes without its biases too
_FEW_WEIGHTS = 48  # in a whole diagram; with more, those of 1 and -1 are not written where they are the rule


class _Feed(NamedTuple):
    """What goes into a column, and what is written of it."""

    wires: list[Wire]
    labels: list[str]  # for each wire
    captions: dict[int, str]  # for each unit that has one
    sized: bool  # the weights are too many to write, and are shown as widths


def layout(circuit: Circuit, fictive: bool = False) -> Layout:
    """With `fictive`, each layer has an input of -1, whose weights are the thresholds."""
    columns = columns_of(circuit)
    wires = [wires_into(circuit, columns, column) for column in columns[1:]]
    every_one = sum(wire.weight is not None for own in wires for wire in own) <= _FEW_WEIGHTS
    feeds = [_Feed([], [], {}, False)]
    feeds += [_feed(circuit, columns[n], n, own, every_one, fictive) for n, own in enumerate(wires, 1)]
    captions = {signal: text for feed in feeds for signal, text in feed.captions.items()}
    inner = {signal for column in columns[:-1] for signal in column.items if signal in circuit.meanings}
    written = [sum(map(bool, feed.labels)) for feed in feeds]
    places = placing.placed(columns, [feed.wires for feed in feeds], written, inner, captions)

    nodes: list[Node] = []
    boxes = []
    for n, (column, x, ys) in enumerate(zip(columns, places.xs, places.ys, strict=True)):
        first = column.signals.start
        if column.boxed:
            boxes.append(
                Box(first, column.signals.stop, x, ys[first], BOX_WIDTH, BOX_HEIGHT, _summary(circuit, column))
            )
        else:
            for signal in column.signals:
                bias = float(circuit.layers[column.layers.start].bias[signal - first]) if column.layers else None
                texts = captions.get(signal, ""), circuit.meanings.get(signal)
                nodes.append(Node(signal, circuit.signal_names[signal], x, ys[signal], bias, *texts, signal in inner))
        if (signal := -(n + 1)) in ys:
            nodes.append(Node(signal, "−1", x, ys[signal], None, "", None, False))

    heights = [y for own in places.ys for y in own.values()]
    reach = BOX_HEIGHT / 2 + 0.1 if boxes or inner else 0.5
    top = max(heights) + reach + 0.3
    titles = tuple(_title(circuit, column, x, top) for column, x in zip(columns, places.xs, strict=True))
    names = [] if columns[0].boxed else [item.name for item in circuit.inputs]
    beside = max(map(len, names), default=0) > 3
    meanings = [node.meaning for node in nodes if node.meaning and not node.inner]
    low = -_room(names if beside else []), min(heights) - reach
    high = places.xs[-1] + _room(meanings), top + 0.35
    edges = _edges(places, feeds)
    notes = _notes(circuit, edges, fictive)
    return Layout(np.array([low, high]), RADIUS, beside, tuple(nodes), tuple(boxes), titles, edges, notes)


def _feed(circuit: Circuit, column: Column, position: int, wires: list[Wire], every_one: bool, fictive: bool) -> _Feed:
    written = _labels(wires, every_one)
    sized = written is None
    labels = written or [""] * len(wires)
    unwritten = sized or all(wire.weight is None for wire in wires)
    if column.boxed or (unwritten and len(column.signals) > _MOST_CAPTIONS and not fictive):
        return _Feed(wires, labels, {}, sized)
    # Where a layer is crowded, a threshold is easier to find under its unit than on its wire.
    on_wires = fictive and len(wires) <= _MOST_LABELS / 2
    layer = circuit.layers[column.layers.start]
    captions = {}
    for signal, bias, strict in zip(column.signals, layer.bias.tolist(), layer.strict.tolist(), strict=True):
        if fictive:
            wires = [*wires, Wire(-position, signal, -bias + 0.0, position - 1)]
            labels.append(number(-bias) if on_wires else "")
        parts = ["" if on_wires else bias_text(bias, fictive), "strict" if strict else ""]
        if any(parts):
            captions[signal] = ", ".join(filter(None, parts))
    return _Feed(wires, labels, captions, sized)


def _labels(wires: list[Wire], every_one: bool) -> list[str] | None:
    """What is written on each of a layer's wires, or None if that would be too much."""
    weights = [wire.weight for wire in wires if wire.weight is not None]
    others = sum(abs(weight) != 1 for weight in weights)
    if others > _MOST_LABELS:
        return None
    with_ones = len(weights) <= _MOST_LABELS and (every_one or 2 * others > len(weights))
    unwritten = (None,) if with_ones else (None, 1, -1)
    return ["" if wire.weight in unwritten else number(wire.weight or 0) for wire in wires]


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


def _edges(places: Places, feeds: list[_Feed]) -> tuple[Edge, ...]:
    routes = [placing.routes(places, feed.wires, end) for end, feed in enumerate(feeds)]
    # By column, the heights of the wires that are on their way to a later one. Wires share their lanes.
    passing: list[dict[bytes, Floats]] = [{} for _ in feeds]
    for feed, own in zip(feeds, routes, strict=True):
        for wire, route in zip(feed.wires, own, strict=True):
            for n, heights in enumerate(route[: -len(ALONG), 1].reshape(-1, len(ALONG)), wire.start + 1):
                passing[n][heights.tobytes()] = heights
    edges = []
    for end, feed in enumerate(feeds):
        hops = np.array([route[-len(ALONG) :] for route in routes[end]])
        spots = placing.label_spots(hops, feed.labels, np.reshape(list(passing[end].values()), (-1, len(ALONG))))
        largest = max((abs(wire.weight or 0) for wire in feed.wires if wire.source >= 0), default=0) or 1
        for wire, route, label, spot in zip(feed.wires, routes[end], feed.labels, spots, strict=True):
            strength = None
            if feed.sized and wire.weight is not None and wire.source >= 0:
                strength = abs(wire.weight) / largest
            points = route[[0, -1]] if wire.start == end - 1 else route
            edges.append(Edge(wire.source, wire.target, wire.weight, points, strength, label, spot))
    return tuple(edges)


def _notes(circuit: Circuit, edges: tuple[Edge, ...], fictive: bool) -> tuple[str, ...]:
    weights = [edge for edge in edges if edge.weight is not None and edge.source >= 0]
    notes = []
    if weights:
        bias = "" if fictive else " b: the bias."
        notes.append(f"Solid blue: a positive weight. Dashed red: a negative one.{bias}")
    if any(edge.source < 0 for edge in edges):
        notes.append("Grey: a unit's threshold θ, which is the weight of a fictive input of −1.")
    sized = any(edge.strength is not None for edge in weights)
    if sized:
        notes.append("Where weights are too many to write, a thicker line is a larger weight.")
    if any(edge.strength is None and not edge.label for edge in weights):
        notes.append(f"{'Elsewhere, a' if sized else 'A'} weight that is not written is 1 or −1.")
    return *notes, short_readout_note(circuit)
