"""From the bytes of an ONNX file to a circuit that has been checked against it."""

from __future__ import annotations

from netspec.convert.from_onnx.checking import check
from netspec.convert.from_onnx.feed_forward import FEED_FORWARD, read_feed_forward
from netspec.convert.from_onnx.graph import read_graph
from netspec.convert.from_onnx.own_graph import read_own
from netspec.convert.from_onnx.own_words import has_words, read_with_words
from netspec.model.circuit import Circuit
from netspec.model.report import Report


def read_onnx(content: bytes) -> tuple[Circuit, Report]:
    graph = read_graph(content)
    # Every export of netspec's tests its inputs, which takes operators that a feed-forward network lacks.
    is_own = "columns" in graph.metadata and any(node.operator not in FEED_FORWARD for node in graph.nodes)
    read = read_with_words if has_words(graph) else read_own
    reading = read(graph) if is_own else read_feed_forward(graph)
    notices = (*check(graph, reading), *reading.notices)
    return reading.circuit, Report(notices=notices, facts={"imported_from": "ONNX"})
