"""The network's graph as GraphML, which `from_graph` turns back into an equal network."""

from __future__ import annotations

import re
from typing import BinaryIO

import networkx as nx

from netspec.base.errors import NetspecError
from netspec.convert.description import to_json
from netspec.convert.to_graph import to_graph
from netspec.export.writing import Options
from netspec.model.circuit import Circuit

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    # All other text is in JSON, which spells such characters out.
    for name in (*circuit.signal_names, *(layer.kind for layer in circuit.layers), circuit.readout.label or ""):
        if _NOT_XML.search(name):
            raise NetspecError(
                f"GraphML cannot hold the control character in the name {name}",
                help="change the name, or export to another format",
            )
    graph = to_graph(circuit)
    for key, value in options.provenance.fields().items():
        graph.graph[key] = value if isinstance(value, str) else to_json(value)
    nx.write_graphml_xml(graph, file)
    return ()
