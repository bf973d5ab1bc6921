"""A model with words that netspec exported: its first nodes split the words, and its last joins them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.convert.description import describe_part, items, read_column, read_output, to_json
from netspec.convert.from_onnx.feed_forward import Reading
from netspec.convert.from_onnx.graph import Graph
from netspec.convert.from_onnx.own_domain import metadata
from netspec.convert.from_onnx.own_graph import read_own
from netspec.convert.from_onnx.patterns import Patterns, changed
from netspec.model import words
from netspec.model.domain import Domain
from netspec.model.readout import bitwise_outputs
from netspec.numeric.exact import Floats

INPUT_BITS = "bits"  # the tensor of the columns, with the words split


def has_words(graph: Graph) -> bool:
    return "words" in graph.metadata


def read_with_words(graph: Graph) -> Reading:
    """The graph between the splitting and the joining is that of a network of bits."""
    domain = Domain.of_columns(map(read_column, items(metadata(graph, "columns"), "the metadata's columns", dict)))
    outputs = tuple(map(read_output, items(metadata(graph, "words"), "the metadata's words", dict)))
    look = Patterns(graph)
    try:
        split = _check_splitting(graph, look, words.Splitting.of(domain.widths))
        (last,) = graph.outputs
        if outputs:
            bits, matrix = look.expect(last, "MatMul")
            look.need_value(matrix, words.joining([output.width for output in outputs]))
            last = bits
    except ValueError as error:
        raise changed("somewhere") from error
    fields = {
        "columns": to_json([describe_part(column) for column in domain.bitwise.columns]),
        "outputs": to_json([output.name for output in bitwise_outputs(outputs)]),
    }
    feed = graph.feeds[0]._replace(name=INPUT_BITS, shape=(1, len(domain.bitwise.columns)))
    nodes = graph.nodes[split : -1 if outputs else None]
    reading = read_own(replace(graph, nodes=nodes, feeds=[feed], outputs=[last], metadata=graph.metadata | fields))
    if reading.circuit.domain != domain.bitwise or reading.circuit.targets != bitwise_outputs(outputs):
        raise changed("in what its columns and outputs hold,")
    circuit = reading.circuit.with_words(domain, outputs)
    return reading._replace(circuit=circuit, values=tuple(graph.outputs) if outputs else ())


def _check_splitting(graph: Graph, look: Patterns, wanted: words.Splitting) -> int:
    """Returns the number of nodes that it takes."""

    def floored(name: str) -> str:
        nearest, above = look.expect(name, "Sub")
        (value,) = look.expect(nearest, "Round")
        look.need(look.expect(look.expect(above, "Cast", **look.to_float)[0], "Greater") == (nearest, value), name)
        return value

    def need_scaled(name: str, scales: Floats) -> None:
        spread, factors = look.expect(name, "Mul")
        x, sources = look.expect(spread, "Gather", axis=1)
        look.need(x == graph.feeds[0].name, spread)
        look.need_value(sources, wanted.sources)
        look.need(np.array_equal(graph.constants.get(factors, []), scales), factors)

    own, higher = look.expect(INPUT_BITS, "Sub")
    lowest, scaled, floor = look.expect(own, "Where")
    look.need_value(lowest, wanted.lowest)
    look.need(floored(floor) == scaled, floor)
    need_scaled(scaled, wanted.scales)
    highest, zero, twice = look.expect(higher, "Where")
    look.need_value(highest, wanted.highest)
    look.need_value(zero, 0)
    half, two = look.expect(twice, "Mul")
    look.need_value(two, 2)
    need_scaled(floored(half), wanted.scales / 2)
    return 1 + graph.nodes.index(look.makers[INPUT_BITS])
