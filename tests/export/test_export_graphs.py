import json
import shutil
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import circuits
import networkx as nx
import pytest

from netspec.base.errors import NetspecError
from netspec.convert.from_graph import from_graph
from netspec.export.formats import export

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def graphviz(circuit, path, form):
    export(circuit, path)
    run = subprocess.run(["dot", f"-T{form}", path], capture_output=True, encoding="utf-8", check=True)
    assert "syntax" not in run.stderr
    return run.stdout


@pytest.mark.parametrize("make", circuits.EVERY)
def test_graphml_reads_back_as_an_equal_network(make, tmp_path):
    export(make(), tmp_path / "g.graphml")
    circuits.assert_same(from_graph(nx.read_graphml(tmp_path / "g.graphml")), make())


def test_graphml_and_control_characters(tmp_path):
    path = tmp_path / "g.graphml"
    circuit = circuits.reading(circuits.renamed(circuits.xor(), "two\nlines", " tab\t"), classes=("\x00", ""))
    export(circuit, path)
    with pytest.raises(NetspecError, match=r"control character in the name a\\x1b"):
        export(circuits.renamed(circuit, "a\x1b", "b"), path)
    circuits.assert_same(from_graph(nx.read_graphml(path)), circuit)


@needs_dot
@pytest.mark.parametrize("make", [*circuits.EVERY[:-1], lambda: circuits.wide(10)])
def test_graphviz_finds_every_number_in_full(make, tmp_path):
    circuit = make()
    graph = json.loads(graphviz(circuit, tmp_path / "g.dot", "dot_json"))
    nodes = {item["_gvid"]: item for item in graph["objects"] if "rank" not in item}
    found = {(None, item["name"]): Fraction(item["bias"]) for item in nodes.values() if item.get("bias")}
    found |= {(nodes[e["tail"]]["name"], nodes[e["head"]]["name"]): Fraction(e["w"]) for e in graph["edges"]}
    wanted = {}
    for index, layer in enumerate(circuit.layers):
        for unit in range(len(layer)):
            (weights, bias), name = layer.exact(unit), f"n{circuit.starts[index] + unit}"
            wanted[None, name] = bias
            wanted |= {(f"n{circuit.first_source(index) + column}", name): w for column, w in weights.items()}
    assert found == wanted


@needs_dot
def test_graphviz_draws_names_as_typed(tmp_path):
    for circuit in (circuits.awkward(), circuits.renamed(circuits.xor(), "&amp;", "ends\\")):
        picture = ElementTree.fromstring(graphviz(circuit, tmp_path / "g.dot", "svg"))
        assert {item.text for item in picture.findall(".//{*}text")} >= set(circuit.signal_names)
