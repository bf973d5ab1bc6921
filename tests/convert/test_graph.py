import io
import random
from decimal import Decimal
from fractions import Fraction

import circuits
import networkx as nx
import numpy as np
import pytest

from netspec.base.errors import NetspecError
from netspec.convert.from_graph import from_graph
from netspec.convert.to_graph import to_graph
from netspec.model.domain import Input
from netspec.model.readout import Output


def through_graphml(graph):
    file = io.BytesIO()
    nx.write_graphml(graph, file)
    return nx.read_graphml(io.BytesIO(file.getvalue()))


def fan(*kinds, **attributes):
    """One input, x, and the sinks u0, u1, ..."""
    graph = nx.DiGraph(**attributes)
    for n, kind in enumerate(kinds):
        graph.add_node(f"u{n}", kind=kind, bias=-n)
        graph.add_edge("x", f"u{n}", weight=n + 1)
    return graph


@pytest.mark.parametrize("make", circuits.EVERY)
def test_round_trip(make):
    graph = to_graph(make())
    assert tuple(graph) == make().signal_names
    assert all({"kind", "layer", "bias", "activation"} <= set(data) for _, data in graph.nodes(data=True))
    circuits.assert_same(from_graph(graph), make())
    circuits.assert_same(from_graph(through_graphml(graph)), make())


def test_the_reference_graph():
    graph = to_graph(circuits.xor())
    assert [layer for _, layer in graph.nodes(data="layer")] == [0, 0, 1, 1, 2, 2, 2, 2, 3, 3]
    assert list(graph.in_edges("A1", data="weight")) == [("H1", "A1", 1.0), ("H2", "A1", -1.0)]
    assert graph.nodes["O2"].items() >= {"kind": "or", "bias": 0.5, "activation": "sign", "vote": 1}.items()
    assert graph.number_of_edges() == 14


def test_an_edit_overrides_the_exact_digits_beside_it_and_no_others():
    graph = to_graph(circuits.long_digits())
    graph.edges["x1", "L4"]["weight"] = 0.1
    layer = from_graph(graph).layers[0]
    assert layer.exact(3)[0][0] == Fraction(1, 10)
    assert layer.exact(1)[0][0] == 1 + Fraction(1, 10**30)


def test_output_units_can_be_removed_and_added():
    graph = to_graph(circuits.xor())
    graph.remove_node("O1")  # A1 and A2 are now sinks, and must not become outputs
    assert [circuits.answer(from_graph(graph), p) for p in ((4, 0), (4, 4))] == [None, "S2"]
    graph.add_node("rest", kind="or", vote=0)
    graph.add_edge("O2", "rest", weight=-1)
    assert [circuits.answer(from_graph(graph), p) for p in ((4, 0), (4, 4))] == ["S1", "S2"]

    graph = to_graph(circuits.adder())
    graph.remove_node("G2")
    assert from_graph(graph).targets == (Output("carry", "bit"), Output("again", "bit"))


@pytest.mark.parametrize("seed", range(40))
def test_any_acyclic_graph_computes_what_a_walk_over_it_does(seed):
    chance = random.Random(seed)
    ids = chance.sample([*range(8), *"abcdef", "1", (0, 1), frozenset()], 14)
    nodes, edges = [(key, {"kind": "input"}) for key in ids[:3]], []
    for n, key in enumerate(ids[3:], 3):
        data = {
            "kind": chance.choice(["and", "gate", "mine"]),
            "activation": chance.choice(["sign", "step", "identity", "relu"]),
            "bias": chance.randint(-2, 2) / 10,
            "strict": chance.random() < 0.3,
        }
        nodes.append((key, data | chance.choice([{}, {"layer": chance.randint(-1, 5)}, {"layer": "top"}])))
        edges += [(s, key, chance.randint(-2, 2) / 10) for s in chance.sample(ids[:n], chance.randint(0, 3))]
    chance.shuffle(nodes)
    graph = nx.DiGraph(rule="values")
    graph.add_nodes_from(nodes)
    graph.add_weighted_edges_from(edges)
    sinks = [key for key in graph if key in ids[3:] and not graph.out_degree(key)]
    graph.graph["outputs"] = [f"y{n}" for n in range(len(sinks))]
    circuit = from_graph(graph)
    for point in circuits.points(circuit):
        values = dict(zip((key for key in graph if key in ids[:3]), point, strict=True))
        for key in ids[3:]:
            data = graph.nodes[key]
            net = sum(Fraction(str(w)) * values[s] for s, _, w in graph.in_edges(key, data="weight"))
            values[key] = circuits.activate(data["activation"], net + Fraction(str(data["bias"])), data["strict"])
        assert circuits.answer(circuit, point) == [values[key] for key in sinks]
    circuits.assert_same(from_graph(through_graphml(to_graph(circuit))), circuit)


@pytest.mark.parametrize(
    ("graph", "rule", "classes", "targets"),
    [
        (fan("perceptron"), "binary", (0, 1), ()),
        (fan("gate", classes=["no", "yes"]), "binary", ("no", "yes"), ()),
        (fan("gate", "or"), "only", ("u0", "u1"), ()),
        (fan("gate", "or", rule="First", classes="a, b"), "first", ("a", "b"), ()),
        (fan("linear", "linear"), "largest", ("u0", "u1"), ()),
        (fan("linear", "tanh", classes=np.array([5, 6])), "largest", (5, 6), ()),
        (fan("linear"), "values", (), (Output("u0"),)),
        (fan("linear", "gate", outputs=("y", "z")), "values", (), (Output("y"), Output("z", "bit"))),
        (fan("linear", "gate", outputs="u1"), "values", (), (Output("u1", "bit"),)),
    ],
)
def test_defaults(graph, rule, classes, targets):
    circuit = from_graph(graph)
    assert (circuit.rule, circuit.classes, circuit.targets) == (rule, classes, targets)
    assert circuit.inputs == (Input("x"),)


def test_classes_that_name_the_sinks_are_matched_by_name():
    circuit = from_graph(fan("linear", "linear", classes=["u1", "u0"]))
    assert [circuits.answer(circuit, [x]) for x in (0, 1, 2)] == ["u0", "u1", "u1"]


def test_numbers_of_every_type_and_parallel_edges():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from([1, "1", "c", "d"])
    graph.add_node("u", activation=" Heaviside", bias=Decimal("0.10000000000000000000001"))
    graph.add_weighted_edges_from([(1, "u", 0.1), (1, "u", "0.2"), ("1", "u", 10**20 + 1), ("c", "u", np.float32(2))])
    graph.add_edge("d", "u")
    (layer,) = from_graph(graph).layers
    assert layer.written(0) == ({0: "0.3", 1: str(10**20 + 1), 2: "2", 3: "1"}, "0.10000000000000000000001")
    assert (layer.kind, layer.activation) == ("gate", "step")


def test_new_classes_and_fewer_inputs_drop_what_no_longer_fits():
    graph = to_graph(circuits.binary())
    graph.graph["classes"] = ["off", "on"]
    graph.remove_node("x2")
    circuit = from_graph(graph)
    assert (circuit.readout.label_dtype, circuit.picture, circuits.answer(circuit, [3])) == ("object", None, "on")


def test_a_large_layer_stays_sparse():
    assert not from_graph(to_graph(circuits.wide(3000))).layers[1].dense


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.add_edge("O1", "H1"), "cycle, through .*O1"),
        (lambda g: g.add_edge("A1", "A1"), "cycle, through A1"),
        (lambda g: g.add_edge("x1", "x2"), "node x2 is an input"),
        (lambda g: g.nodes["A2"].update(activation="sigmoid"), "node A2 has the unknown activation sigmoid"),
        (lambda g: g.add_node("new", kind="nand"), "node new is of the unknown kind nand"),
        (lambda g: g.nodes["A2"].update(bias="high"), "bias of node A2"),
        (lambda g: g.nodes["A2"].update(strict="maybe"), "node A2"),
        (
            lambda g: g.nodes["A2"].update(bias=0, exact="1e-999999999"),
            "node A2 has over 3,000 decimal places",
        ),
        (lambda g: g.edges["H1", "A2"].update(weight=np.inf), "edge from H1 to A2"),
        (lambda g: g.edges["H1", "A2"].update(weight=None), "edge from H1 to A2"),
        (lambda g: g.nodes["O2"].update(activation="relu"), "O2 is not one"),
        (lambda g: g.nodes["O2"].update(vote=2), "node O2 stands for no class"),
        (lambda g: g.nodes["A1"].update(tap=2), "node A1 stands for no class"),
        (lambda g: g.nodes["x1"].update(range=(1, 0)), "range of input x1"),
        (lambda g: g.graph.update(rule="frist"), "did you mean first"),
        (lambda g: g.graph.update(classes=[None, 1]), "classes"),
        (lambda g: g.graph.update(outputs=["y"]), "no outputs"),
        (lambda g: g.clear(), "no inputs"),
        (lambda g: g.remove_nodes_from(list(g)[2:]), "only inputs"),
    ],
)
def test_errors(edit, message):
    graph = to_graph(circuits.xor())
    edit(graph)
    with pytest.raises(NetspecError, match=message):
        from_graph(graph)


def test_errors_in_graphs_built_by_hand():
    with pytest.raises(NetspecError, match=r"2 output units \(u0, u1\) for 3 classes"):
        from_graph(fan("gate", "gate", classes=[1, 2, 3]))
    with pytest.raises(NetspecError, match="DiGraph"):
        from_graph(nx.path_graph(3))


@pytest.mark.parametrize("make", [circuits.rules, circuits.adder, circuits.long_digits, circuits.binary])
def test_any_attribute_value_gives_a_circuit_or_a_netspec_error(make):
    chance = random.Random(2)
    values = [
        None,
        -1,
        10**400,
        1.5,
        np.nan,
        True,
        "",
        "[",
        "[[1]]",
        "values",
        [],
        [{}],
        {},
        np.ones(2),
        object(),
    ]
    accepted = 0
    for _ in range(400):
        graph = to_graph(make())
        data = chance.choice([graph.graph] * 4 + [*graph.nodes.values(), *graph.edges.values()])
        data[chance.choice(list(data))] = chance.choice(values)
        try:
            circuit = from_graph(graph)
        except NetspecError:
            continue
        accepted += 1
        circuits.answer(circuit, [1] * len(circuit.inputs))
    assert 40 < accepted < 400
